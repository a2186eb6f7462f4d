#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/onnx/operators/constants.hpp"
#include "samebits/transforms/weight_layouts.hpp"

namespace samebits::detail::importer {

/// Takes a model's weights to the backend, once.
///
/// Those of a product are *packed* on the way: their axes are put in the order in which its kernels
/// read them best, so that no run has to copy them. An operator still sees the file's order, as a
/// view, and so packing takes no memory and suits any other reader too.
class weight_loader {
 public:
  /// A value for each slot, which is empty unless it is a weight's.
  static std::vector<value> load(const linked_model& model, const model_files& files,
                                 const tensor_store& store) {
    weight_loader loader(files, store);
    loader.find_readers(model.main);
    std::vector<value> by_slot(model.slots);
    for (const weight& w : model.weights)
      by_slot[w.home].tensor = w.sparse ? densified(*w.sparse) : any_expr(loader.loaded(w));
    return by_slot;
  }

 private:
  static constexpr i64 piece_bytes = 1 << 20;

  weight_loader(const model_files& files, const tensor_store& store)
      : files_(files), store_(store) {}

  void find_readers(const procedure& graph) {
    for (const instruction& user : graph.code) {
      const weight_input& weights = user.op->weights;
      if (weights.are != weight_input::none && weights.index < user.inputs.size())
        readers_.emplace(user.inputs[weights.index], weights.are);
      for (const procedure& body : user.bodies) find_readers(body);
    }
  }

  /// The axes of a weight, slowest first.
  dims order_for(const weight& w) const {
    const std::size_t rank = w.data.layout.rank();
    const auto reader = readers_.find(w.home);
    if (reader == readers_.end() || rank < 2) return axes_from(0, rank);
    const dims taps = axes_from(2, rank);
    const weight_axes axes = reader->second == weight_input::matrix
                                 ? weight_axes{axes_from(0, rank - 2), {rank - 1}, {rank - 2}}
                             : reader->second == weight_input::filters
                                 ? weight_axes{{}, {0}, followed_by(taps, {1})}
                                 : weight_axes{{}, {1}, followed_by(taps, {0})};
    return preferred_order(store_.preferences(), axes, w.data.shape(), w.data.type,
                           reader->second == weight_input::filters);
  }

  any_tensor loaded(const weight& w) {
    const any_tensor in_file = as_tensor(w.data);
    const dims order = order_for(w);
    if (in_file.size() > 0 && !w.data.layout.transposed(order).is_dense())
      return copied(in_file, order);
    if (in_file.size() <= most_kept_on_host) return as_tensor(owned_copy(w.data));
    return reshape(copied(reshape(in_file, {-1}), {0}), in_file.shape());
  }

  /// It goes piece by piece, so that the file and the copy are never both in memory.
  any_tensor copied(const any_tensor& in_file, const dims& order) {
    constexpr i64 least_rows = 16;  // to fill the cache lines of a transposed matrix
    any_tensor whole = transpose(
        store_.on().empty(in_file.dtype(), transpose(in_file, order).shape()), inverse_of(order));

    // A device takes only pieces that are dense there.
    const i64 rows = in_file.shape()[0];
    const i64 step = store_.is_device() && order[0] != 0
                         ? rows
                         : std::max(piece_bytes / (in_file.untyped().bytes() / rows), least_rows);
    for (i64 first = 0; first < rows; first += step) {
      const any_tensor piece = as_tensor(staged(slice(in_file, 0, first, first + step).untyped()));
      interruption::point();
      files_.page_out();
      store_.on().upload_untyped(transpose(slice(whole, 0, first, first + step), order).untyped(),
                                 transpose(piece, order).untyped());
    }
    return whole;
  }

  /// An aligned copy, which lasts until the next. A new one each time would leave a gap in the heap
  /// beside every weight.
  array staged(const array& in_file) {
    if (in_file.bytes() > staging_.bytes()) {
      staging_ = allocate_dense(dtype::u8, {std::max(in_file.bytes(), piece_bytes)});
    }
    std::memcpy(staging_.data(), in_file.data(), static_cast<std::size_t>(in_file.bytes()));
    return {staging_.memory, layout::dense(in_file.shape()), in_file.type};
  }

  const model_files& files_;
  const tensor_store& store_;
  std::unordered_map<slot, weight_input::role> readers_;  // what the first product takes it as
  array staging_ = allocate_dense(dtype::u8, {0});
};

}  // namespace samebits::detail::importer
