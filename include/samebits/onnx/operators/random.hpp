#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "samebits/onnx/operators/helpers.hpp"

// Random nodes draw floats, whatever dtype they give.

namespace samebits::detail::importer {

/// Dropout's seed is an integer, and that of the others a float.
inline std::optional<std::uint64_t> own_seed(const call& c) {
  const proto::attribute* seed = c.attribute("seed");
  if (seed == nullptr) return std::nullopt;
  if (!seed->integers.empty()) return c.integer("seed");
  return std::bit_cast<std::uint32_t>(c.real("seed"));
}

inline any_expr uniform_draws(call& c, const shape& extents) {
  const auto [seed, stream] = c.seed_and_stream(own_seed(c));
  return unit_fraction(philox_words<std::uint32_t>(extents, seed, stream));
}

inline any_expr normal_draws(call& c, const shape& extents) {
  const auto [seed, stream] = c.seed_and_stream(own_seed(c));
  return philox_normals<float>(extents, seed, stream);
}

/// The shape and the dtype are attributes, or else those of the input.
template <bool Normal>
void random_tensor(call& c) {
  const shape extents = c.has(0) ? c.in().shape() : shape(c.ints("shape", {}));
  const any_dtype to = c.dtype("dtype", c.has(0) ? c.in().dtype() : float_dtype);
  const auto attribute = [&](const char* name, float usual) {
    return constant(c.real(name, usual));
  };
  const any_expr y =
      Normal ? normal_draws(c, extents) * attribute("scale", 1) + attribute("mean", 0)
             : uniform_draws(c, extents) * (attribute("high", 1) - attribute("low", 0)) +
                   attribute("low", 0);
  c.give(converted(y, to));
}

inline void bernoulli(call& c) {
  const any_expr p = c.wide();
  c.give(cast(converted(uniform_draws(c, p.shape()), p.dtype()) < p,
              c.dtype("dtype", c.in().dtype())));
}

/// The first class whose running share passes a random one.
inline void multinomial(call& c) {
  const any_expr x = widened(c.with_rank(0, 2, 2));
  const any_expr running = expand_dims(cumsum(exp(x - max(x, {1}, keepdims)), 1), 1);
  const any_expr drawn = uniform_draws(c, {x.shape()[0], c.integer("sample_size", 1), 1});
  const any_expr passed = slice(running, 2, 0, -1) <= drawn * slice(running, 2, -1, end);
  c.give(cast(sum(passed, {2}), c.dtype("dtype", any_dtype::of<std::int32_t>())));
}

/// Before opset 10, the mask has the input's dtype.
inline void dropout(call& c) {
  const any_expr x = c.wide();
  if (!c.flag("is_test", true) && c.real("ratio", 0.5F) != 0)
    reject("samebits trains with it only from opset 12 on; set is_test to 1");
  if (!c.has(2) || !c.scalar<bool>(2)) {
    c.give(c.any_input(0));
    return c.give_fixed(converted(constant(true, x.shape()),
                                  c.opset() < 10 ? c.in().dtype() : any_dtype::of<bool>()));
  }
  const any_expr ratio = converted(c.has(1) ? reshape(c.in(1), {}) : constant(0.5F), x.dtype());
  const any_expr kept = converted(uniform_draws(c, x.shape()), x.dtype()) >= ratio;
  c.give_rounded(cast(kept, x.dtype()) * x * (1 / (1 - ratio)));
  c.give(kept);
}

inline operator_table random_operators() {
  return {
      {"Bernoulli", {.compute = bernoulli, .is_random = true}},
      {"Dropout", {.compute = dropout, .is_random = true}},
      {"Multinomial", {.compute = multinomial, .is_random = true}},
      {"RandomNormal", {.compute = random_tensor<true>, .is_random = true}},
      {"RandomNormalLike", {.compute = random_tensor<true>, .is_random = true}},
      {"RandomUniform", {.compute = random_tensor<false>, .is_random = true}},
      {"RandomUniformLike", {.compute = random_tensor<false>, .is_random = true}},
  };
}

}  // namespace samebits::detail::importer
