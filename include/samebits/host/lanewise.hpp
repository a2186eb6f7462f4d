#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "samebits/graph/product_loops.hpp"
#include "samebits/host/lanes.hpp"

// The loops of a `lanewise_row`, for floats and for bytes.

namespace samebits::detail {

/// For fewer channels than a vector has lanes.
template <class A, class B>
void lanewise_one_by_one(const lanewise_row& row) {
  using sum_type = std::conditional_t<std::same_as<A, float>, float, std::uint32_t>;
  for (std::int64_t i = 0; i < row.pixels * row.channels; ++i) {
    sum_type sum = 0;
    for (const lanewise_row::term& t : row.terms) {
      const A a =
          reinterpret_cast<const A*>(t.a + i / row.channels * t.pixel_bytes)[i % row.channels];
      const B b = reinterpret_cast<const B*>(t.b)[i % row.channels];
      if constexpr (std::same_as<A, float>) sum = std::fma(a, b, sum);
      if constexpr (!std::same_as<A, float>) sum += static_cast<sum_type>(a * b);
    }
    reinterpret_cast<sum_type*>(row.sums)[i] = sum == 0 ? 0 : canonical(sum);
  }
}

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/lanewise.inc"
#undef SAMEBITS_LANES
}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/lanewise.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

/// Null if no vector would be full.
template <class A, class B>
lanewise_loop lanewise_loop_for(vectors unit, std::int64_t channels) {
#if defined(__x86_64__)
  if (unit == vectors::wide && channels >= std::int64_t{wide_lanes::lanes})
    return &wide_lanes::lanewise<A, B>::run;
#endif
  if (unit == vectors::none || channels < std::int64_t{narrow_lanes::lanes}) return nullptr;
  return &narrow_lanes::lanewise<A, B>::run;
}

}  // namespace samebits::detail
