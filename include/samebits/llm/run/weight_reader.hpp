#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/llm/run/weight_store.hpp"

namespace samebits::detail::decoder {

/// A module, as the two formats call it.
struct weight_name {
  std::string_view in_gguf;
  std::string_view in_folder;
};

/// The operators that take weights, for a function that is being traced. Each weight becomes a
/// parameter, so that one program serves all layers that are alike.
class weight_reader {
 public:
  struct projection {
    weight_name name;
    std::int64_t outputs;
  };

  /// Each name has `prefix` before it.
  weight_reader(weight_store& store, const architecture& of, std::string prefix)
      : model(of), store_(store), prefix_(std::move(prefix)) {}

  const architecture& model;

  /// The weights that were read so far, and the parameters that stand for them.
  std::vector<const weight*> weights;
  std::vector<node_ptr> parameters;

  /// Over the last axis.
  expr<float> rms_norm(const weight_name& name, const expr<float>& x) {
    const stored_tensor& gains = store_.stored(full(name, ".weight"), {x.shape()[x.rank() - 1]});
    return samebits::rms_norm(x, {-1}, model.eps,
                              expr<float>(parameter(store_.vector(weight::form::gains, {&gains}))));
  }

  /// The rows of x times each matrix, plus its biases if it has any, side by side. Neighbours of
  /// one type are one product.
  expr<float> linear(const std::vector<projection>& all, const expr<float>& x) {
    std::vector<expr<float>> results;
    std::vector<const stored_tensor*> matrices;
    std::vector<const stored_tensor*> biases;
    const auto multiply = [&] {
      results.push_back(product(x, store_.matrix(std::exchange(matrices, {}), true)));
      if (!biases.empty())
        results.back() +=
            expr<float>(parameter(store_.vector(weight::form::biases, std::exchange(biases, {}))));
    };
    for (const auto& [name, outputs] : all) {
      const stored_tensor& matrix = store_.stored(full(name, ".weight"), {outputs, x.shape()[1]});
      const bool has_biases = store_.has(full(name, ".bias"));
      if (!matrices.empty() && (matrix.type != matrices[0]->type || has_biases == biases.empty()))
        multiply();
      matrices.push_back(&matrix);
      if (has_biases) biases.push_back(&store_.stored(full(name, ".bias"), {outputs}));
    }
    multiply();
    return concatenate(1, results);
  }

  expr<float> linear(const weight_name& name, const expr<float>& x, std::int64_t outputs) {
    return linear({{name, outputs}}, x);
  }

  const weight& table(const weight_name& name) {
    return store_.matrix({&store_.stored(full(name, ".weight"), {model.vocabulary, model.width})},
                         false);
  }

 private:
  std::string full(const weight_name& name, std::string_view suffix) const {
    return format("{}{}{}", prefix_, model.is_gguf ? name.in_gguf : name.in_folder, suffix);
  }

  node_ptr parameter(const weight& w) {
    weights.push_back(&w);
    return parameters.emplace_back(make_parameter(w.data.type, w.data.shape(), {}));
  }

  expr<float> product(const expr<float>& x, const weight& w) {
    const node_ptr own = parameter(w);
    if (w.is == weight::form::quantized)
      return quantized_matmul(x, {own, w.quantization().format, w.extents});
    if (w.is == weight::form::fixed16) {
      const product_node packed{.arithmetic = &fixed16_arithmetic<>::value,
                                .scaled_terms = w.extents[1]};
      return expr<float>(
          make_product(packed, x.shape().with(1, w.extents[0]), expand_dims(x, 1).untyped(), own));
    }
    const expr<float> columns =
        transpose(to_working(any_expr(own, any_dtype(own->type))).as<float>());
    return store_.wants_fixed16() ? matmul(x, columns, fixed16) : matmul(x, columns);
  }

  weight_store& store_;
  std::string prefix_;
};

}  // namespace samebits::detail::decoder
