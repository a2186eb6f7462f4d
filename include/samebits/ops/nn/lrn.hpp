#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/reduce/make_window.hpp"

namespace samebits {

SAMEBITS_RULE(lrn, x.is_floating(), "lrn is for floats; cast<float>() first");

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
auto plain_pow(const any_operand auto& x, float y) {
  return elementary_or<"plain_pow", math::pow_quick, math::pow_slow, ops::pow_of_double>(x, y);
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

template <class Real>
Real lrn_coefficient(const lrn_options& options) {
  const std::int64_t count =
      options.scaled ? options.size * (options.axes.size() == 2 ? options.size : 1) : 1;
  return in_default_environment([](float alpha, Real n) { return alpha / n; }, options.alpha,
                                nearest_real<Real>(count));
}

}  // namespace detail

/// Local response normalization: x / (the window's sum of x * x, * coeff + bias)^beta.
template <detail::any_operand X>
detail::expr_like<X> lrn(const X& x, const lrn_options& options = {}) {
  const detail::window_geometry geometry = detail::lrn_geometry(x.shape(), options);
  return detail::in_working_type<detail::rules::lrn>("lrn", x, [&](const auto& w) {
    const auto coefficient = detail::constant_like(w, detail::lrn_coefficient<float>(options),
                                                   detail::lrn_coefficient<double>(options));
    const auto base = detail::window_sum(geometry, w * w) * coefficient + options.bias;
    if (options.beta != 0.75F) return w / detail::plain_pow(base, options.beta);
    const auto root = sqrt(base);
    return w / (root * sqrt(root));
  });
}

}  // namespace samebits
