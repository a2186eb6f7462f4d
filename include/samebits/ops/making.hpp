#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "samebits/core/float_environment.hpp"
#include "samebits/ops/arrangement.hpp"

// NumPy's functions that make a tensor from a few numbers. None takes memory until it is evaluated.

namespace samebits {
namespace detail {

/// It is a template, so that only a program that calls it compiles its operators.
template <class Caller>
expr<bool> diagonal_mask(const shape& extents, std::int64_t k) {
  using index = deferred<std::int64_t, Caller>;
  return arange<index>(extents[1]) - expand_dims(arange<index>(extents[0]), 1) == k;
}

template <class W>
expr<W> evenly_spaced(double start, double stop, std::int64_t count, bool endpoint) {
  if (count < 0) fail("linspace", "the count {} is negative", count);
  const auto step_of = [](double a, double b, std::int64_t steps) {
    return steps > 0 ? (b - a) / static_cast<double>(steps) : 0;
  };
  const double step = in_default_environment(step_of, start, stop, endpoint ? count - 1 : count);
  expr<W> points = arange<W>(count) * step + start;
  if (!endpoint || count < 2) return points;
  return where(arange<deferred<std::int64_t, W>>(count) == count - 1, stop, points);
}

}  // namespace detail

template <element T>
expr<T> zeros(const shape& shape) {
  return expr<T>(detail::make_constant(detail::dtype_for<T>, 0, shape));
}

template <element T>
expr<T> ones(const shape& shape) {
  return detail::cast_if_needed<T>(constant(true, shape));
}

/// Ones where column - row is k, and zeros elsewhere. By default it is square.
template <element T>
expr<T> eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0) {
  return detail::cast_if_needed<T>(detail::diagonal_mask<T>({rows, columns.value_or(rows)}, k));
}

/// `count` evenly spaced floats from `start` to `stop`, which is left out unless `endpoint`.
template <floating T>
expr<T> linspace(double start, double stop, std::int64_t count, bool endpoint = true) {
  return detail::cast_if_needed<T>(
      detail::evenly_spaced<detail::working_t<T>>(start, stop, count, endpoint));
}

}  // namespace samebits
