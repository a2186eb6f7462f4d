#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/graph/views.hpp"
#include "samebits/ops/assembly.hpp"
#include "samebits/ops/elementary.hpp"
#include "samebits/ops/integer_mean.hpp"
#include "samebits/ops/make_window.hpp"
#include "samebits/ops/real.hpp"

// A window's sum starts from +0 and adds one by one in ascending row-major order, skipping what
// lies outside the tensor.

namespace samebits {

struct lrn_options {
  dims axes = {1};        ///< One or two. Channels first is {1}, and channels last {-1}.
  std::int64_t size = 5;  ///< The window reaches (size - 1) / 2 back and size / 2 ahead.
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1.F;
  bool scaled = true;  ///< Divide alpha by the number of elements in a full window.
};

namespace detail {

/// `pow`, which on a device is quickest for a positive base and a moderate result.
auto plain_pow(const operand auto& x, float y) {
  return elementary<"plain_pow", math::pow_quick, math::pow_slow>(x, y);
}

template <class T>
expr<T> window_sum(const window_geometry& geometry, const expr<T>& x) {
  return fold_windows(sum_from_zero_fold<T>, geometry, x);
}

/// No window counts more elements than this.
inline std::int64_t largest_count(const window_geometry& geometry, bool count_padding) {
  std::int64_t count = 1;
  for (const window_axis& along : geometry) {
    const std::int64_t taps = count_padding ? along.size : std::min(along.size, along.extent);
    if (count > max_elements / taps) fail("avg_pool", "a padded window has more than 2^56 taps");
    count *= taps;
  }
  return count;
}

/// The number of elements in each window, in a shape that broadcasts against the windows.
template <class W>
expr<W> window_counts(const window_geometry& geometry, std::size_t rank, bool count_padding) {
  const auto all_full = [&](const window_axis& along) {
    return count_padding ? along.last_padded_size() == along.size : along.all_taps_inside();
  };
  if (std::all_of(geometry.begin(), geometry.end(), all_full)) {
    return full<W>({}, largest_count(geometry, count_padding));
  }
  const shape ones = std::vector<int>(rank, 1);
  expr<std::int64_t> counts = constant<std::int64_t>(1);
  for (const window_axis& along : geometry) {
    if (count_padding) {
      const auto window =
          reshape(arange<std::int64_t>(along.windows), ones.with(along.axis, along.windows));
      counts = counts * where(window < along.windows - 1, along.size, along.last_padded_size());
    } else {
      counts = counts *
               window_sum({along}, constant<std::int64_t>(1, ones.with(along.axis, along.extent)));
    }
  }
  return cast<W>(counts);
}

inline window_geometry lrn_geometry(const shape& x, const lrn_options& options) {
  const std::int64_t size = options.size;
  if (options.axes.empty() || options.axes.size() > 2) {
    fail("lrn", "axes {} must name one or two axes", options.axes.str());
  }
  if (size < 1 || size > max_window_parameter) {
    fail("lrn", "size {} must be from 1 to {}", size, max_window_parameter);
  }
  window_geometry geometry;
  for (const std::int64_t given : checked_axes("lrn", options.axes, x.size())) {
    const auto axis = static_cast<std::size_t>(given);
    geometry.push_back({axis, x[axis], size, 1, 1, (size - 1) / 2, size / 2, x[axis]});
  }
  return geometry;
}

inline float lrn_coefficient(const lrn_options& options) {
  if (!options.scaled) return options.alpha;
  const std::int64_t count = options.size * (options.axes.size() == 2 ? options.size : 1);
  return in_default_environment([](float alpha, float n) { return alpha / n; }, options.alpha,
                                nearest_real<float>(count));
}

}  // namespace detail

/// Local response normalization: x / (the window's sum of x * x, * coeff + bias)^beta.
template <operand X>
expr<dtype_of<X>> lrn(const X& x, const lrn_options& options = {}) {
  detail::rules::lrn::require<dtype_of<X>>();
  const detail::window_geometry geometry = detail::lrn_geometry(x.shape(), options);
  return detail::in_working_type(x, [&](const auto& w) {
    const auto base =
        detail::window_sum(geometry, w * w) * detail::lrn_coefficient(options) + options.bias;
    if (options.beta != 0.75F) return w / detail::plain_pow(base, options.beta);
    const auto root = sqrt(base);
    return w / (root * sqrt(root));
  });
}

/// NaN propagates, and -0 < +0. Padding never wins.
template <operand X, class T = dtype_of<X>>
expr<T> max_pool(const X& x, const pool_options& options) {
  detail::rules::max_pool::require<T>();
  const detail::window_geometry geometry = detail::pool_geometry("max_pool", x.shape(), options);
  return detail::in_working_type(x, [&](const auto& w) {
    return detail::fold_windows(detail::max_fold<detail::working_t<T>>, geometry, w);
  });
}

/// Of integers it is a float: the exact quotient, rounded once.
template <operand X, class T = dtype_of<X>>
expr<detail::mean_t<T>> avg_pool(const X& x, const pool_options& options) {
  detail::rules::avg_pool::require<T>();
  const detail::window_geometry geometry = detail::pool_geometry("avg_pool", x.shape(), options);
  const std::int64_t most = detail::largest_count(geometry, options.count_padding);
  const auto sum = [&](const auto& terms) { return detail::window_sum(geometry, terms); };
  const auto count = [&]<class W>(W) {
    return detail::window_counts<W>(geometry, x.rank(), options.count_padding);
  };
  if constexpr (integer<T>) {
    return detail::integer_mean(expr<T>(x), most, sum, count);
  } else {
    return detail::in_working_type(
        x, [&](const auto& w) { return sum(w) / count(detail::working_t<T>()); });
  }
}

}  // namespace samebits
