#pragma once

#include <cstdint>

#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/reduce/reduced_axes.hpp"

namespace samebits {

SAMEBITS_RULE(softmax, x.is_floating(), "softmax is for floats; cast<float>() first");
SAMEBITS_RULE(log_softmax, x.is_floating(), "log_softmax is for floats; cast<float>() first");

template <detail::any_operand X>
detail::expr_like<X> softmax(const X& x, std::int64_t axis) {
  const detail::reduction over("softmax", x.shape(), axis, keepdims);
  return detail::composite<detail::rules::softmax>({"softmax", over.axes()}, x, [&](const auto& w) {
    const auto e = exp(w - over.max(w));
    return e / over.sum(e);
  });
}

template <detail::any_operand X>
detail::expr_like<X> log_softmax(const X& x, std::int64_t axis) {
  const detail::reduction over("log_softmax", x.shape(), axis, keepdims);
  return detail::composite<detail::rules::log_softmax>({"log_softmax", over.axes()}, x,
                                                       [&](const auto& w) {
                                                         const auto d = w - over.max(w);
                                                         return d - log(over.sum(exp(d)));
                                                       });
}

}  // namespace samebits
