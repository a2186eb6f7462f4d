#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/onnx/operators/microsoft/fused.hpp"
#include "samebits/onnx/operators/norms.hpp"

// Norms of a sum: that of a skip connection, or of BERT's embeddings.

namespace samebits::detail::importer::microsoft {

inline float small_epsilon(const call& c) { return c.real("epsilon", 1e-12F); }

/// The last output is the sum itself.
template <bool Centred>
void skip_norm(call& c) {
  const any_expr x = plus_input(c, plus_input(c, widened(c.with_rank(0, 1)), 1), Centred ? 4 : 3);
  const dims axes{x.rank() - 1};
  const float eps = small_epsilon(c);
  c.give_rounded(Centred ? plus_input(c, layer_norm(x, axes, eps) * c.wide(2), 3)
                         : rms_norm(x, axes, eps) * c.wide(2));
  if (!Centred) c.give(zeros(x.shape().with(x.rank() - 1, 1), float_dtype));
  if (c.wants(1) || c.wants(2)) {
    give_statistics(c, x, axes, eps, Centred);
  } else {
    for (int unwanted = Centred ? 2 : 1; unwanted > 0; --unwanted) c.give(value());
  }
  c.give_rounded(x);
}

/// Gives the norm of the embeddings and the length of each sentence, and returns their sum. The
/// function `floats` makes floats of a part of the input with a number.
template <class Floats>
any_expr give_embedded(call& c, const any_expr& positions, any_dtype result, Floats floats) {
  const any_expr& ids = c.with_rank(0, 2, 2);
  const auto rows = [&](std::size_t table, const any_expr& at) {
    return floats(take(c.with_rank(table, 2, 2), at, 0), table);
  };
  any_expr x = rows(2, ids) + rows(3, positions);
  if (c.has(1)) x += rows(4, c.in(1));
  c.give(converted(layer_norm(x, {2}, small_epsilon(c)) * floats(c.in(5), 5) + floats(c.in(6), 6),
                   result));
  const any_dtype lengths = any_dtype::of<std::int32_t>();
  c.give(c.has(7) ? cast(sum(c.in(7) == 1, {1}), lengths) : zeros({ids.shape()[0]}, lengths));
  return x;
}

inline any_expr first_positions(const call& c) { return arange(extent_of(c.in(), 1), index_dtype); }

inline void embed_and_norm(call& c) {
  const auto floats = [](const any_expr& x, std::size_t) { return widened(x); };
  c.give_rounded(give_embedded(c, c.has(8) ? c.in(8) : first_positions(c), c.in(2).dtype(), floats),
                 2);
}

/// Inputs 2 to 6 are bytes, whose scales are 6 inputs further on, and their zero points 11.
inline void embed_bytes_and_norm(call& c) {
  give_embedded(c, first_positions(c), float_dtype, [&](const any_expr& x, std::size_t i) {
    return dequantize(x, reshape(c.in(i + 6), {}), reshape(c.in(i + 11), {}));
  });
}

inline operator_table norm_operators() {
  return {
      {"EmbedLayerNormalization",
       {.compute = embed_and_norm, .dtype_input = 2, .attributes = "epsilon mask_index_type"}},
      {"QEmbedLayerNormalization", {.compute = embed_bytes_and_norm, .attributes = "epsilon"}},
      {"SkipLayerNormalization",
       {.compute = skip_norm<true>, .is_slow_to_plan = true, .attributes = "epsilon"}},
      {"SkipSimplifiedLayerNormalization", {.compute = skip_norm<false>, .attributes = "epsilon"}},
  };
}

}  // namespace samebits::detail::importer::microsoft
