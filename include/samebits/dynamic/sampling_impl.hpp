#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "samebits/dynamic/indexing.hpp"

// These operators work in float or in double whatever their operands are, so each converts those
// and is compiled once or twice.
namespace samebits::detail {

/// f(W()), where W is `interpolated_t` of x's dtype.
template <class F>
any_expr by_interpolated(const any_expr& x, const F& f) {
  return x.dtype() == any_dtype::of<double>() ? f(double{}) : f(float{});
}

template <class W, class Unused>
expr<W> converted_to(const any_expr& x) {
  return any_casts<Unused>::cast_if_needed(x, any_dtype::of<W>()).template as<W>();
}

/// `from_interpolated`, for a dtype that is a value.
template <class Unused>
any_expr rounded_to(any_dtype to, const any_expr& x) {
  if (!to.is_integer()) return any_casts<Unused>::cast_if_needed(x, to);
  return any_casts<Unused>::cast(x, to, saturate, nearest_even);
}

template <class Unused>
any_expr any_sampling<Unused>::resize(const any_expr& x, const resize_options& options) {
  return by_interpolated(x, [&]<class W>(W) {
    const expr<W> outside = full<W>({}, options.extrapolation_value);
    if (!interpolates("resize", options.mode, x.dtype()))
      return with_untyped(
          x, resized<W>(x.untyped(), options, rounded_to<Unused>(x.dtype(), outside).untyped()));
    return rounded_to<Unused>(x.dtype(), samebits::resize(converted_to<W, Unused>(x), options));
  });
}

template <class Unused>
any_expr any_sampling<Unused>::grid_sample(const any_expr& x, const any_expr& grid,
                                           const grid_sample_options& options) {
  require<rules::grid>("grid_sample", grid.dtype());
  return by_interpolated(x, [&]<class W>(W) {
    const expr<W> points = converted_to<W, Unused>(grid);
    if (!interpolates("grid_sample", options.mode, x.dtype()))
      return with_untyped(x, sampled(x.untyped(), points, options));
    return rounded_to<Unused>(x.dtype(),
                              samebits::grid_sample(converted_to<W, Unused>(x), points, options));
  });
}

template <class Unused>
any_expr any_sampling<Unused>::roi_align(const any_expr& x, const any_expr& regions,
                                         const any_expr& images, const roi_align_options& options) {
  require<rules::boxes>("roi_align", x.dtype(), regions.dtype());
  const expr<std::int64_t> indices = long_indices<Unused>("roi_align", images);
  return rounded_to<Unused>(
      x.dtype(), samebits::roi_align(converted_to<float, Unused>(x),
                                     converted_to<float, Unused>(regions), indices, options));
}

template <class Unused>
any_expr any_sampling<Unused>::non_max_suppression(const any_expr& boxes, const any_expr& scores,
                                                   const suppression_options& options) {
  require<rules::boxes>("non_max_suppression", boxes.dtype(), scores.dtype());
  return samebits::non_max_suppression(converted_to<float, Unused>(boxes),
                                       converted_to<float, Unused>(scores), options);
}

template <class Unused>
std::array<any_expr, 3> any_sampling<Unused>::recurrent(
    cell kind, const any_expr& x, const any_expr& w, const any_expr& r,
    const recurrent_options<any_expr>& options) {
  require<rules::recurrent>(name_of(kind), x.dtype());
  const auto wide = [&](const any_expr& y) {
    require<rules::same_dtype>(name_of(kind), x.dtype(), y.dtype());
    return converted_to<float, Unused>(y);
  };
  const auto [y, h, c] =
      detail::recurrent(kind, wide(x), wide(w), wide(r), options.converted(wide));
  return {rounded_to<Unused>(x.dtype(), y), rounded_to<Unused>(x.dtype(), h),
          rounded_to<Unused>(x.dtype(), c)};
}

template <class Unused>
any_expr any_sampling<Unused>::fft(const any_expr& x, std::int64_t axis) {
  return by_dtype<rules::fourier>("fft", x.dtype(),
                                  [&]<class T>(T) { return samebits::fft(x.as<T>(), axis); });
}

template <class Unused>
any_expr any_sampling<Unused>::ifft(const any_expr& x, std::int64_t axis) {
  return by_dtype<rules::fourier>("ifft", x.dtype(),
                                  [&]<class T>(T) { return samebits::ifft(x.as<T>(), axis); });
}

template <class Unused>
any_expr any_sampling<Unused>::rfft(const any_expr& x, std::int64_t axis) {
  return by_dtype<rules::fourier>("rfft", x.dtype(),
                                  [&]<class T>(T) { return samebits::rfft(x.as<T>(), axis); });
}

template <class Unused>
any_expr any_sampling<Unused>::irfft(const any_expr& x, std::int64_t axis,
                                     std::optional<std::int64_t> n) {
  return by_dtype<rules::fourier>("irfft", x.dtype(),
                                  [&]<class T>(T) { return samebits::irfft(x.as<T>(), axis, n); });
}

}  // namespace samebits::detail
