#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/ops/reduce/folds.hpp"

// The mean of integers is their exact sum over their count, rounded once to float.

namespace samebits::detail {

/// A float holds every integer of up to this magnitude.
inline constexpr int exact_in_float = 1 << 24;

namespace ops {

/// (high * 2^64 + low) / count, rounded once. The count is from 1 to 2^56.
template <class Float = float>
struct exact_mean : flush_proof {
  using signature = Float(std::int64_t, std::uint64_t, std::uint64_t);
  static constexpr std::string_view name = "mean";
  static constexpr int cost_in_additions = costs::hard_elementary;

  static std::string opencl(std::string_view high, std::string_view low, std::string_view count) {
    return format("sb_exact_mean({}, {}, {})", high, low, count);
  }
  static auto reference(const auto& high, const auto& low, const auto& count) {
    return each([](std::int64_t a, std::uint64_t b, std::uint64_t n) { return of(a, b, n); }, high,
                low, count);
  }

  /// A quotient of 26 bits or more, made odd if it is inexact, rounds as the exact one does.
  static float of(std::int64_t high, std::uint64_t low, std::uint64_t count) {
    const int128 total = int128{high} << 64 | low;
    const auto magnitude = static_cast<uint128>(total < 0 ? -total : total);
    int scale = 0;
    while (magnitude != 0 && magnitude << scale >> 88 == 0) scale += 32;
    const uint128 quotient = (magnitude << scale) / count;
    const bool inexact = quotient * count != magnitude << scale;
    const float mean = std::ldexp(static_cast<float>(quotient | inexact), -scale);
    return total < 0 ? -mean : mean;
  }
};

}  // namespace ops

/// What the sum of a few integers fits in.
constexpr any_dtype short_sum_dtype(any_dtype x) {
  return x.size() <= 2 ? any_dtype::of<std::int32_t>() : accumulator_dtype(x);
}

/// The means of groups of at most `most` elements of `x`. `add_up(e)` gives the sum of each group
/// of an expression of x's shape, and `count(dtype)` the size of each group in that dtype.
template <any_operand X>
expr<float> integer_mean(const X& x, std::int64_t most, auto add_up, auto count) {
  using u64 = deferred<std::uint64_t, X>;
  const any_dtype type = dtype_in(x);
  const int width = 8 * static_cast<int>(type.size());

  // While the sum and the count are floats exactly, one division rounds once.
  const std::int64_t few =
      width > 16 ? 0 : exact_in_float / (type.is_unsigned() ? (1 << width) - 1 : 1 << (width - 1));
  if (most <= few) {
    const auto sums = add_up(cast_if_needed(x, derive<short_sum_dtype>(dtype_in(x))));
    return cast_to(sums, as_dtype<float>) / count(as_dtype<float>);
  }

  // Each element is cut into limbs so narrow that no sum of limbs passes 64 bits. The highest limb
  // has the sign, and Horner's rule joins the sums into 128 bits.
  const auto wide = cast_if_needed(x, derive<accumulator_dtype>(dtype_in(x)));
  const int limb = 64 - static_cast<int>(std::bit_width(static_cast<u64>(most - 1)));
  int below = (width - 1) / limb * limb;
  const auto highest_sum = add_up(below == 0 ? wide : wide >> below);
  expr<u64> low = cast_if_needed<u64>(highest_sum);
  expr<u64> high = type.is_unsigned() ? constant(u64{0}) : cast_if_needed<u64>(highest_sum >> 63);
  while ((below -= limb) >= 0) {
    const expr<u64> next = add_up((cast_if_needed<u64>(wide) >> below) & ((u64{1} << limb) - 1));
    const expr<u64> joined = (low << limb) + next;
    high = ((high << limb) | (low >> (64 - limb))) + cast<u64>(joined < next);
    low = joined;
  }
  return samebits::apply<ops::exact_mean<>>(cast<std::int64_t>(high), low, count(as_dtype<u64>));
}

}  // namespace samebits::detail
