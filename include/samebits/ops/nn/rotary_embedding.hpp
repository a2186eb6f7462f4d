#pragma once

#include <cstdint>
#include <string_view>

#include "samebits/ops/indexing/arrangement.hpp"

namespace samebits {

SAMEBITS_RULE(rotary_embedding, x.is_floating(),
              "rotary_embedding is for floats; cast<float>() first");
SAMEBITS_RULE(rotary_table, y == x || y == any_dtype::of<float>(),
              "cos and sin have the input's dtype, or float");

struct rotary_options {
  bool interleaved = false;  ///< Pair i is the features 2i and 2i + 1, and not i and n + i.
};

/// Rotates n pairs (a, b) of the features along x's last axis to (cos * a - sin * b, sin * a +
/// cos * b), and keeps any features after the first 2n. `cos` and `sin` have one shape, (..., n),
/// whose other axes broadcast to x's. 16-bit floats work in float, and round once.
template <detail::any_operand X, detail::any_operand Cos, detail::any_operand Sin>
detail::expr_like<X, Cos, Sin> rotary_embedding(const X& x, const Cos& cos, const Sin& sin,
                                                const rotary_options& options = {}) {
  using namespace detail;
  constexpr std::string_view who = "rotary_embedding";
  require<rules::rotary_embedding>(who, dtype_in(x));
  const std::int64_t n = cos.rank() == 0 ? 0 : cos.shape()[cos.rank() - 1];
  if (x.rank() == 0 || cos.rank() == 0 || cos.shape() != sin.shape() ||
      2 * n > x.shape()[x.rank() - 1] ||
      !broadcasts_to(cos.shape(), x.shape().with(x.rank() - 1, n))) {
    fail(who,
         "shapes {}, {} and {} do not fit: cos and sin need one shape, with an angle for each pair "
         "of features, and must broadcast along the other axes",
         x.shape().str(), cos.shape().str(), sin.shape().str());
  }
  const auto w = to_working(x);
  const auto table = [&](const auto& given) {
    require<rules::rotary_table>(who, dtype_in(x), dtype_in(given));
    return cast_if_needed(given, dtype_in(w));
  };
  const auto c = table(cos);
  const auto s = table(sin);
  const bool pairs = options.interleaved;
  const auto a = pairs ? slice(w, -1, 0, 2 * n, 2) : slice(w, -1, 0, n);
  const auto b = pairs ? slice(w, -1, 1, 2 * n, 2) : slice(w, -1, n, 2 * n);
  const auto both = stack(pairs ? -1 : -2, c * a - s * b, s * a + c * b);
  const auto y =
      concatenate(-1, reshape(both, x.shape().with(x.rank() - 1, 2 * n)), slice(w, -1, 2 * n, end));
  return from_working(dtype_in(x), make_composite({.name = who, .flag = pairs}, y.untyped(),
                                                  {w.untyped(), c.untyped(), s.untyped()}));
}

}  // namespace samebits
