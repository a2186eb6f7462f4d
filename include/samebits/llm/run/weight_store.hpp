#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/llm/families/architecture.hpp"
#include "samebits/llm/files/stored_tensor.hpp"
#include "samebits/ops/quantized/operators.hpp"

namespace samebits::detail::decoder {

/// Tensors of a file that the backend keeps as one: some vectors, or the rows of some matrices.
struct weight {
  enum class form : std::uint8_t {
    gains,
    biases,
    floats,   ///< A matrix in its own dtype.
    fixed16,  ///< One that is packed for such products.
    quantized,
  };

  form is;
  std::vector<const stored_tensor*> pieces;
  samebits::shape extents;
  array data;  ///< It has its dtype and shape at once, and its memory once it is loaded.

  const gguf_format& quantization() const { return *pieces[0]->quantized; }
};

/// A model's weights. They are first all named and checked, and only then loaded.
class weight_store {
 public:
  weight_store(const backend& on, stored_tensors in_files, const architecture& model, precision in)
      : on_(on), in_files_(std::move(in_files)), model_(model), precision_(in) {}

  bool has(const std::string& name) const { return in_files_.contains(name); }
  bool wants_fixed16() const { return precision_ == fixed16; }

  const stored_tensor& stored(const std::string& name, const shape& wanted) {
    const auto found = in_files_.find(name);
    if (found == in_files_.end()) refuse_file("it has no tensor {}", in_quotes(name));
    const stored_tensor& x = found->second;
    if (!x.floats && (x.quantized == nullptr || wanted.size() != 2)) {
      refuse_file(
          "tensor {} has the type {}, and we read F32, F16, BF16 and matrices of Q4_0, Q4_1, Q5_0, "
          "Q5_1, Q8_0, Q4_K, Q5_K and Q6_K",
          in_quotes(name), in_quotes(x.type));
    }
    if (x.shape != wanted)
      refuse_file("tensor {} has shape {}, but the settings ask for {}", in_quotes(name),
                  x.shape.str(), wanted.str());
    used_.insert(&x);
    return x;
  }

  const weight& vector(weight::form is, const std::vector<const stored_tensor*>& pieces) {
    return find(is, pieces);
  }

  /// The pieces have one type. A matrix that is only looked up in is never rounded.
  const weight& matrix(const std::vector<const stored_tensor*>& pieces, bool is_multiplied) {
    using enum weight::form;
    const bool packs =
        is_multiplied && wants_fixed16() && target().is != packing_target::reader::none;
    return find(pieces[0]->quantized != nullptr ? quantized : packs ? fixed16 : floats, pieces);
  }

  /// A tensor that nothing reads would mean that the model computes something else.
  void require_all_used(function_ref<bool(const std::string&)> may_be_idle) const {
    for (const auto& [name, x] : in_files_) {
      if (!used_.contains(&x) && !may_be_idle(name))
        refuse_file("it has a tensor {}, which its family does not", in_quotes(name));
    }
  }

  std::int64_t bytes() const {
    std::int64_t all = 0;
    for (const auto& [key, w] : weights_) all += w.data.bytes();
    return all;
  }

  /// Calls `after_each` with the bytes that are loaded so far.
  void load(function_ref<void(std::int64_t)> after_each) {
    std::int64_t done = 0;
    for (auto& [key, w] : weights_) {
      interruption::point();
      w.data = loaded(w);
      after_each(done += w.data.bytes());
    }
  }

  /// A vector's values, in host memory.
  static tensor<float> floats_of(const stored_tensor& x) {
    const cpu host;
    return host.eval(cast<float>(uploaded(host, {&x}, x.shape)).as<float>());
  }

 private:
  packing_target target() const { return backend_access::preferences(on_).packs_for; }

  node_ptr in_fixed16(const any_expr& matrix) const {
    return packed_in_fixed16(expand_dims(to_working(matrix), 0).untyped(), 1, target());
  }

  const weight& find(weight::form is, const std::vector<const stored_tensor*>& pieces) {
    if (const auto known = weights_.find({is, pieces}); known != weights_.end())
      return known->second;
    weight made{is, pieces, pieces[0]->shape.with(0, 0), {}};
    for (const stored_tensor* piece : pieces)
      made.extents = made.extents.with(0, made.extents[0] + piece->shape[0]);
    made.data = {nullptr, layout::dense(made.extents),
                 is == weight::form::floats ? pieces[0]->floats.value() : dtype::f32};
    if (is == weight::form::quantized) {
      const std::int64_t panels = divide_up(made.extents[0], weight_format::panel);
      made.data = {
          nullptr,
          layout::dense({panels * made.quantization().format.panel_bytes(made.extents[1])})};
    } else if (is == weight::form::fixed16) {
      made.data = {nullptr, layout::dense(in_fixed16(zeros<float>(made.extents))->shape)};
    }
    return weights_.try_emplace({is, pieces}, std::move(made)).first->second;
  }

  /// It moves bytes, since a file need not align its tensors.
  static any_tensor uploaded(const backend& to, const std::vector<const stored_tensor*>& pieces,
                             const shape& extents) {
    any_tensor made = to.empty(any_dtype(pieces[0]->floats.value()), extents);
    std::int64_t at = 0;
    for (const stored_tensor* piece : pieces) {
      const layout bytes = layout::dense({std::ssize(piece->bytes)});
      to.upload_untyped({made.untyped().memory, {bytes.shape, bytes.strides, at}},
                        {borrow_host(piece->bytes.data()), bytes});
      at += std::ssize(piece->bytes);
    }
    return made;
  }

  array loaded(const weight& w) const {
    if (w.is == weight::form::floats) return uploaded(on_, w.pieces, w.extents).untyped();
    if (w.is == weight::form::fixed16)
      return on_.eval_untyped({in_fixed16(uploaded(on_, w.pieces, w.extents))})[0];
    if (w.is == weight::form::quantized) {
      std::vector<std::span<const std::byte>> rows;
      for (const stored_tensor* piece : w.pieces) rows.push_back(piece->bytes);
      return joined_from_gguf(on_, w.quantization().type, rows, w.extents)
          .untyped()
          ->as<leaf_node>()
          ->data;
    }
    std::vector<tensor<float>> parts;
    for (const stored_tensor* piece : w.pieces) parts.push_back(floats_of(*piece));
    const expr<float> values = concatenate(0, parts);
    return on_
        .upload(cpu().eval(w.is == weight::form::gains && model_.adds_one_to_gains ? values + 1.F
                                                                                   : values))
        .untyped();
  }

  const backend& on_;
  const stored_tensors in_files_;
  const architecture& model_;
  precision precision_;
  std::set<const stored_tensor*> used_;
  std::map<std::pair<weight::form, std::vector<const stored_tensor*>>, weight> weights_;
};

}  // namespace samebits::detail::decoder
