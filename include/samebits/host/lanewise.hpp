#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "samebits/host/epilogue.hpp"

// The loops of a `lanewise_row`, for floats and for bytes.

namespace samebits::detail {

/// For a tile with fewer channels than a vector has lanes.
template <class A, class B>
void lanewise_bytes_one_by_one(const lanewise_row& row, const lanewise_taps& taps) {
  for (std::int64_t i = 0; i < row.pixels * row.channels; ++i) {
    const std::byte* const* const inputs = row.inputs + i / row.channels * taps.stride;
    std::uint32_t sum = 0;
    for (std::int64_t t = 0; t < std::ssize(row.weights); ++t) {
      const std::byte* const a = inputs[t / taps.count * row.pitch + t % taps.count];
      const std::byte* const b = row.weights[static_cast<std::size_t>(t)];
      sum += static_cast<std::uint32_t>(reinterpret_cast<const A*>(a)[i % row.channels] *
                                        reinterpret_cast<const B*>(b)[i % row.channels]);
    }
    reinterpret_cast<std::uint32_t*>(row.sums)[i] = sum;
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

/// Null if there is none for such taps, or if no vector would be full.
template <class A, class B>
lanewise_loop lanewise_loop_for(vectors unit, const lanewise_taps& taps, std::int64_t channels) {
#if defined(__x86_64__)
  if (unit == vectors::wide && channels >= std::int64_t{wide_lanes::lanes})
    return wide_lanes::lanewise_loop_for<A, B>(taps);
#endif
  if (unit == vectors::none || channels < std::int64_t{narrow_lanes::lanes}) return nullptr;
  return narrow_lanes::lanewise_loop_for<A, B>(taps);
}

}  // namespace samebits::detail
