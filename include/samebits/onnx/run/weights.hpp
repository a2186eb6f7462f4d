#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "samebits/onnx/file/tensor_reader.hpp"
#include "samebits/onnx/operators/constants.hpp"
#include "samebits/onnx/run/block_weights.hpp"
#include "samebits/transforms/panels.hpp"
#include "samebits/transforms/weight_layouts.hpp"

namespace samebits::detail::importer {

/// Takes a model's weights to the backend, once.
///
/// Those of a product are laid out on the way as its kernels read them best, in panels or with
/// their axes in another order, so that no run has to copy them. An operator still sees the file's
/// order, as a view, and so that takes no memory and suits any other reader too. Only weights that
/// are packed for fixed16 or for `quantized_matmul` become other values.
class weight_loader {
 public:
  /// A value for each slot, which is empty unless it is a weight's. A node learns if its weights
  /// are packed.
  static std::vector<value> load(linked_model& model, const model_files& files,
                                 const tensor_store& store) {
    weight_loader loader(files, store);
    std::vector<value> by_slot = block_weight_packer::pack(model, files, store.on());
    loader.find_readers(model.main);
    for (const weight& w : model.weights) {
      by_slot[w.home].tensor = w.sparse ? densified(*w.sparse)
                               : w.narrow != nullptr
                                   ? loader.loaded({w.home, w.narrow->unpacked(w.data, w.shape)})
                                   : loader.loaded(w);
    }
    return by_slot;
  }

 private:
  static constexpr i64 piece_bytes = 1 << 20;

  weight_loader(const model_files& files, const tensor_store& store)
      : files_(files), store_(store) {}

  /// How a model's products take a weight.
  struct reading {
    weight_input::role as = weight_input::none;  // for the first of them
    i64 groups = 1;
    bool is_fixed16 = false;
    bool all_readers_agree = true;

    friend bool operator==(const reading&, const reading&) = default;
  };

  static reading reading_by(const instruction& user) {
    const weight_input& weights = user.op->weights;
    const bool is_fixed16 = weights.can_be_packed && user.takes_in_fixed16(weights.index);
    if (weights.are == weight_input::blocks) return {};
    if (user.integer("transB", 0) != 0) return {weight_input::transposed_matrix, 1, is_fixed16};
    return {weights.are, user.integer("group", 1), is_fixed16};
  }

  void note_reader(slot x, const reading& now) {
    const auto [first, is_new] = readers_.try_emplace(x, now);
    if (is_new || first->second == now) return;
    first->second.as = first->second.as != weight_input::none ? first->second.as : now.as;
    first->second.all_readers_agree = false;
  }

  void find_readers(procedure& graph) {
    for (instruction& user : graph.code) {
      for (std::size_t i = 0; i < user.inputs.size(); ++i) {
        const reading now = i == user.op->weights.index ? reading_by(user) : reading();
        note_reader(user.inputs[i], now);
        if (now.is_fixed16) fixed16_products_[user.inputs[i]].push_back(&user);
      }
      for (procedure& body : user.bodies) find_readers(body);
    }
    for (const slot x : graph.outputs) note_reader(x, {});
  }

  /// The axes of a weight, slowest first.
  dims order_for(const weight& w) const {
    const std::size_t rank = w.data.layout.rank();
    const auto reader = readers_.find(w.home);
    const weight_input::role as = reader != readers_.end() ? reader->second.as : weight_input::none;
    if (as == weight_input::none || as == weight_input::transposed_matrix || rank < 2)
      return axes_from(0, rank);
    const dims taps = axes_from(2, rank);
    const weight_axes axes =
        as == weight_input::matrix    ? weight_axes{axes_from(0, rank - 2), {rank - 1}, {rank - 2}}
        : as == weight_input::filters ? weight_axes{{}, {0}, followed_by(taps, {1})}
                                      : weight_axes{{}, {1}, followed_by(taps, {0})};
    return preferred_order(store_.preferences(), axes, w.data.shape(), w.data.type,
                           as == weight_input::filters);
  }

  any_expr loaded(const weight& w) {
    const any_tensor in_file = as_tensor(w.data);
    if (const auto reader = readers_.find(w.home); reader != readers_.end()) {
      if (const auto bytes = packed(w, reader->second)) return *bytes;
      if (const auto panels = in_panels(in_file, reader->second)) return *panels;
    }
    const dims order = order_for(w);
    if (in_file.size() > 0 && !w.data.layout.transposed(order).is_dense())
      return copied(in_file, order);
    if (in_file.size() <= most_kept_on_host) return as_tensor(owned_copy(w.data));
    return reshape(copied(reshape(in_file, {-1}), {0}), in_file.shape());
  }

  /// A matrix that only products in fixed16 read is rounded now, and its floats are not kept.
  std::optional<any_expr> packed(const weight& w, const reading& read) {
    const any_tensor in_file = as_tensor(w.data);
    const packing_target target = store_.preferences().packs_for;
    if (!read.is_fixed16 || !read.all_readers_agree || !is_up_to_float(in_file.dtype()) ||
        in_file.rank() != 2 || in_file.size() <= most_kept_on_host ||
        target.is == packing_target::reader::none)
      return std::nullopt;
    if (in_file.shape()[read.as == weight_input::matrix ? 1 : 0] < fewest_fixed16_columns)
      return std::nullopt;
    const any_expr floats = widened(copied(in_file, {0, 1}));
    const any_expr columns = read.as == weight_input::matrix ? transpose(floats) : floats;
    for (instruction* user : fixed16_products_.at(w.home))
      user->packed = {w.data.shape(), w.data.type};
    return store_.on().eval(
        as_expr(packed_in_fixed16(expand_dims(columns, 0).untyped(), 1, target)));
  }

  /// The arithmetic of products with such weights, as far as their panels depend on it.
  static const dot_product* arithmetic_for(any_dtype type) {
    if (is_up_to_float(type)) return &plain_dot_product<float>::value;
    return type.is_integer() && type.size() == 1
               ? &dot_product_of<std::uint8_t, std::int8_t, std::int32_t>::value
               : nullptr;
  }

  /// Nothing unless the backend wants panels, and the weight has no reader that would not.
  std::optional<any_expr> in_panels(const any_tensor& in_file, const reading& read) {
    const bool are_filters = read.as == weight_input::filters && in_file.rank() > 2;
    const bool is_matrix = read.as == weight_input::matrix;
    const dot_product* const by = arithmetic_for(in_file.dtype());
    if (!read.all_readers_agree || read.is_fixed16 || by == nullptr ||
        in_file.size() <= most_kept_on_host ||
        !(are_filters ||
          ((is_matrix || read.as == weight_input::transposed_matrix) && in_file.rank() == 2)) ||
        read.groups != 1)
      return std::nullopt;
    const dims order =
        is_matrix ? dims{1, 0} : followed_by(followed_by({0}, axes_from(2, in_file.rank())), {1});
    const auto as_matrix = [&](const any_expr& x) {
      return reshape(transpose(x, order), {1, x.shape()[is_matrix ? 1 : 0], -1});
    };
    const auto format = panel_format::choose(*by, store_.preferences().panels_for,
                                             in_file.untyped().type, as_matrix(in_file).shape());
    if (!format) return std::nullopt;

    // A piece is whole words of a matrix, and whole panels of the others.
    const any_tensor panels = store_.on().empty(in_file.dtype(), format->packed_shape());
    const i64 unit = is_matrix ? format->terms_in_word() : format->lanes();
    for_each_piece(in_file, unit, [&](const any_tensor& piece, i64 first) {
      const any_expr packed = as_expr(format->packed(as_matrix(piece).untyped()));
      const std::size_t axis = is_matrix ? 2 : 1;
      store_.on().assign(slice(panels, axis, first / unit, first / unit + packed.shape()[axis]),
                         packed);
    });
    const any_expr values = as_expr(format->as_weights(make_leaf(panels.untyped())));
    return transpose(reshape(values, transpose(in_file, order).shape()), inverse_of(order));
  }

  /// Calls f(piece, its first row) for pieces of a multiple of `unit` rows. So the file and the
  /// copy are never both in memory.
  void for_each_piece(const any_tensor& in_file, i64 unit,
                      function_ref<void(const any_tensor&, i64)> f) {
    const i64 rows = in_file.shape()[0];
    const i64 step =
        round_up(std::max<i64>(piece_bytes / (in_file.untyped().bytes() / rows), 1), unit);
    for (i64 first = 0; first < rows; first += step) {
      const any_tensor piece = as_tensor(staged(slice(in_file, 0, first, first + step).untyped()));
      interruption::point();
      files_.page_out();
      f(piece, first);
    }
  }

  any_tensor copied(const any_tensor& in_file, const dims& order) {
    constexpr i64 least_rows = 16;  // to fill the cache lines of a transposed matrix
    any_tensor whole = transpose(
        store_.on().empty(in_file.dtype(), transpose(in_file, order).shape()), inverse_of(order));

    // A device takes only pieces that are dense there.
    const i64 unit = store_.is_device() && order[0] != 0 ? in_file.shape()[0] : least_rows;
    for_each_piece(in_file, unit, [&](const any_tensor& piece, i64 first) {
      const any_tensor part = slice(whole, 0, first, first + piece.shape()[0]);
      store_.on().upload_untyped(transpose(part, order).untyped(),
                                 transpose(piece, order).untyped());
    });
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
  std::unordered_map<slot, reading> readers_;
  std::unordered_map<slot, std::vector<instruction*>> fixed16_products_;  // by their weights
  array staging_ = allocate_dense(dtype::u8, {0});
};

}  // namespace samebits::detail::importer
