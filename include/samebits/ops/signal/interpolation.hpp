#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/signal/resize_geometry.hpp"

// What `resize` and `grid_sample` share.
namespace samebits::detail {

/// Whether a checked mode computes values, rather than picks them.
inline bool interpolates(std::string_view who, interpolation mode, any_dtype of) {
  if (mode > interpolation::cubic)
    fail(who, "{} is none of the three modes", static_cast<int>(mode));
  if (mode != interpolation::nearest && !of.is_number())
    fail(who, "only integers and floats can be interpolated; cast() first, or take the nearest");
  return mode != interpolation::nearest;
}

/// What elements are interpolated in.
constexpr any_dtype interpolated_dtype(any_dtype x) {
  return x == any_dtype::of<double>() ? x : any_dtype::of<float>();
}

constexpr rounding interpolated_rounding(any_dtype x) {
  return x.is_fixed() ? nearest_away : nearest_even;
}

/// An interpolated value in this dtype. An integer is rounded to nearest, ties to even, and
/// saturates.
template <class Dtype, class W>
auto from_interpolated(Dtype type, const expr<W>& x) {
  return cast_if_needed(x, type, always<saturate>, derive<interpolated_rounding>(type));
}

/// f(W()), for the float in which `x` is interpolated.
template <any_operand X, class F>
expr_like<X> interpolating(const X& x, const F& f) {
  return with_dtype_of(
      x, with_type<rules::one_of<float, double>>(derive<interpolated_dtype>(dtype_in(x)), f));
}

/// Keys' cubic at a distance of up to 1, and at one from 1 to 2.
template <class W>
expr<W> near_cubic(const expr<W>& d, float a) {
  return ((constant<W>(a) + 2) * d - (constant<W>(a) + 3)) * d * d + 1;
}

template <class W>
expr<W> far_cubic(const expr<W>& d, float a) {
  return (((d - 5) * d + 8) * d - 4) * a;
}

/// The tree of `sum`, over one, two or four terms.
template <class W>
expr<W> sum_of_taps(std::span<const expr<W>> terms) {
  if (terms.size() == 1) return terms[0];
  const std::size_t half = terms.size() / 2;
  return sum_of_taps(terms.first(half)) + sum_of_taps(terms.subspan(half));
}

}  // namespace samebits::detail
