#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/support/float_environment.hpp"

// NumPy's functions that make a tensor from a few numbers. None takes memory until it is evaluated.

namespace samebits {

SAMEBITS_RULE(linspace, x.is_floating(), "linspace gives floats; cast<T>() its result");

namespace detail {

/// It is a template, so that only a program that calls it compiles its operators.
template <class Caller>
expr<bool> diagonal_mask(const shape& extents, std::int64_t k) {
  using index = deferred<std::int64_t, Caller>;
  return arange<index>(extents[1]) - expand_dims(arange<index>(extents[0]), 1) == k;
}

template <class Dtype>
auto evenly_spaced(Dtype type, double start, double stop, std::int64_t count, bool endpoint) {
  require<rules::linspace>("linspace", type);
  if (count < 0) fail("linspace", "the count {} is negative", count);
  const auto step_of = [](double a, double b, std::int64_t steps) {
    return steps > 0 ? (b - a) / static_cast<double>(steps) : 0;
  };
  const double step = in_default_environment(step_of, start, stop, endpoint ? count - 1 : count);
  const auto index = arange<deferred<std::int64_t, Dtype>>(count);
  auto points = cast_to(index, derive<working_dtype>(type)) * step + start;
  if (endpoint && count > 1) points = where(index == count - 1, stop, points);
  return from_working(type, points.untyped());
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
  return detail::evenly_spaced(detail::as_dtype<T>, start, stop, count, endpoint);
}

// The same, with a dtype that is a value.

inline any_expr zeros(const shape& shape, any_dtype type) {
  return {detail::make_constant(type.untyped(), 0, shape), type};
}

template <std::same_as<any_dtype> Dtype>
any_expr ones(const shape& shape, Dtype type) {
  return detail::cast_if_needed(constant(true, shape), type);
}

template <std::same_as<any_dtype> Dtype>
any_expr eye(std::int64_t rows, std::int64_t columns, std::int64_t k, Dtype type) {
  return detail::cast_if_needed(detail::diagonal_mask<Dtype>({rows, columns}, k), type);
}

template <std::same_as<any_dtype> Dtype>
any_expr linspace(double start, double stop, std::int64_t count, bool endpoint, Dtype type) {
  return detail::evenly_spaced(type, start, stop, count, endpoint);
}

}  // namespace samebits
