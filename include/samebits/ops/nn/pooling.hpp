#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/ops/indexing/assembly.hpp"
#include "samebits/ops/reduce/integer_mean.hpp"
#include "samebits/ops/reduce/make_window.hpp"

// A window's sum starts from +0 and adds one by one in ascending row-major order, skipping what
// lies outside the tensor.
namespace samebits {

SAMEBITS_RULE(max_pool, x.is_number(), "max_pool is for integers and floats; cast() first");
SAMEBITS_RULE(avg_pool, x.is_number(), "avg_pool is for integers and floats; cast<float>() first");

namespace detail {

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
template <class Dtype>
auto window_counts(Dtype type, const window_geometry& geometry, std::size_t rank,
                   bool count_padding) {
  using index = deferred<std::int64_t, Dtype>;
  const auto all_full = [&](const window_axis& along) {
    return count_padding ? along.last_padded_size() == along.size : along.all_taps_inside();
  };
  if (std::all_of(geometry.begin(), geometry.end(), all_full)) {
    return expr_as("avg_pool", type, largest_count(geometry, count_padding));
  }
  const shape ones = std::vector<int>(rank, 1);
  expr<index> counts = constant<index>(1);
  for (const window_axis& along : geometry) {
    if (count_padding) {
      const auto window =
          reshape(arange<index>(along.windows), ones.with(along.axis, along.windows));
      counts = counts * where(window < along.windows - 1, along.size, along.last_padded_size());
    } else {
      counts =
          counts * window_sum({along}, constant<index>(1, ones.with(along.axis, along.extent)));
    }
  }
  return cast_to(counts, type);
}

}  // namespace detail

/// NaN propagates, and -0 < +0. Padding never wins.
template <detail::any_operand X>
detail::expr_like<X> max_pool(const X& x, const pool_options& options) {
  using namespace detail;
  const window_geometry geometry = pool_geometry("max_pool", x.shape(), options);
  return in_working_type<rules::max_pool>(
      "max_pool", x, [&](const auto& w) { return fold_windows(max_fold(w), geometry, w); });
}

/// Of integers it is a float: the exact quotient, rounded once.
template <detail::any_operand X>
detail::derived_expr<detail::mean_dtype, X> avg_pool(const X& x, const pool_options& options) {
  using namespace detail;
  auto type = dtype_in(x);
  require<rules::avg_pool>("avg_pool", type);
  const window_geometry geometry = pool_geometry("avg_pool", x.shape(), options);
  const std::int64_t most = largest_count(geometry, options.count_padding);
  const auto w = to_working(x);
  const auto sum = [&](const auto& terms) { return window_sum(geometry, terms); };
  const auto count = [&](auto in) {
    return window_counts(in, geometry, x.rank(), options.count_padding);
  };
  if constexpr (may_be<is_integer, decltype(type)>) {
    if (is_integer(type)) return integer_mean(w, most, sum, count);
  }
  if constexpr (may_be<is_real, decltype(type)>)
    return from_working(type, (sum(w) / count(dtype_in(w))).untyped());
  return {};
}

}  // namespace samebits
