// Made from kernels/elementary/elementary_angles.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view elementary_angles = R"cl(// The tangent, and the functions that give an angle. elementary_functions.cl has the rules.

// sin(pi f), for f in [2^-32, 1/2]. Error: the series, and (5 + 3 + 6) eps as in sb_wide_sine.
static inline sb_wide sb_wide_folded_sine(sb_math_angle folded) {
  const sb_wide f = sb_wide_of_angle(folded);
  return sb_wide_mul(f, sb_wide_sin_series(sb_wide_mul(f, f)));
}

// The angle folds to f in [0, 1/2], and |tan x| = sin(pi f) / sin(pi (1/2 - f)). No float has a
// cosine below 2^-30. Error: both sines', and 20 eps for the quotient.
static inline float sb_wide_tan(float x) {
  const float bounded = sb_math_at_most(sb_math_at_least(fabs(x), 0x1p-12f), 0x1.fffffep127f);
  const sb_math_angle a = sb_math_half_turns(bounded);
  const uint mirror = 0u - (a.high >> 30 & 1u);
  const sb_math_angle f = {(a.high ^ mirror) & 0x3fffffffu, a.middle ^ mirror, a.low ^ mirror};
  const sb_math_angle rest = {f.high ^ 0x3fffffffu, ~f.middle, ~f.low};
  const sb_wide ratio = sb_wide_ratio(sb_wide_folded_sine(f), sb_wide_folded_sine(rest));
  const float y = sb_wide_round(ratio, 2.0f * (sb_wide_sin_series_error + 14.0f) + 20.0f);
  const float finite = sb_math_if(fabs(x) < 0x1p-12f, x, sb_math_signed(y, mirror ^ as_uint(x)));
  return sb_math_if(fabs(x) < sb_math_infinity(), finite, sb_math_nan());
}

// eighths * pi / 4 + a. The first term has (1 + 3) eps.
static inline sb_wide sb_wide_rotated(float eighths, sb_wide a) {
  return sb_wide_add(sb_wide_times(sb_wide_quarter_pi(), eighths), a);
}

// eighths * pi / 4 + factor * asin(sqrt z), rounded, where z is a^2 up to a = 1/2 and (1 - a) / 2
// beyond. Both are exact. An a below 2^-27 counts as 2^-27, whose arc cosine rounds as pi / 2 does.
// The second term has the errors of the root and the series, and (6 + 3) eps for the products. The
// terms are at most 3 and 2 times their sum, which makes 12 eps for the first and 15 for the sum.
static inline float sb_wide_arc(float a, float eighths, float factor) {
  const float b = sb_math_at_most(sb_math_at_least(a, 0x1p-27f), 1.0f);
  const sb_wide z =
      sb_wide_times(sb_wide_of(sb_math_if(b > 0.5f, 1.0f - b, b)), sb_math_at_most(b, 0.5f));
  const sb_wide arc = sb_wide_mul(sb_wide_sqrt(z), sb_wide_asin_series(z));
  const float error = 2.0f * (sb_wide_sqrt_error() + sb_wide_asin_series_error + 9.0f) + 27.0f;
  const float y = sb_wide_round(sb_wide_rotated(eighths, sb_wide_times(arc, factor)), error);
  return sb_math_if(a <= 1.0f, y, sb_math_nan());
}

// Beyond 1/2, asin a = pi / 2 - 2 asin(sqrt((1 - a) / 2)).
static inline float sb_wide_asin(float x) {
  const bool is_far = fabs(x) > 0.5f;
  const float y =
      sb_wide_arc(fabs(x), sb_math_if(is_far, 2.0f, 0.0f), sb_math_if(is_far, -2.0f, 1.0f));
  return sb_math_if(fabs(x) < 0x1p-12f, x, sb_math_signed(y, as_uint(x)));
}

// acos x = pi / 2 - asin x, with the multiples of pi / 2 taken together first.
static inline float sb_wide_acos(float x) {
  const bool is_far = fabs(x) > 0.5f;
  const float eighths = sb_math_if(is_far, sb_math_if(x < 0.0f, 4.0f, 0.0f), 2.0f);
  return sb_wide_arc(fabs(x), eighths,
                     sb_math_flipped(sb_math_if(is_far, 2.0f, -1.0f), as_uint(x)));
}

// The angle of the point (d, n), for 0 <= n <= d and d in [1, 2^28]. It is mirrored in the diagonal
// if `steep`, and then in the vertical axis if `behind`. Past pi / 8 it is measured from the
// diagonal, with t = (n - d) / (n + d), so that |t| < 0.41423.
// atan t has the error of the series, and (22 + 3 + 6) eps from t, t^2 and the product. The terms
// are at most 2 and 1 times their sum, which makes 8 eps for the first and 9 for the sum.
static inline sb_wide sb_wide_direction(float n, float d, bool steep, bool behind) {
  const bool diagonal = n > 0.41422f * d;
  const sb_wide across = sb_wide_plus(sb_wide_of(n), sb_math_if(diagonal, -d, 0.0f));
  const sb_wide along = sb_wide_plus(sb_wide_of(d), sb_math_if(diagonal, n, 0.0f));
  const sb_wide t = sb_wide_ratio(sb_wide_negate_if(steep != behind, across), along);
  const float ahead = sb_math_if(diagonal, 1.0f, sb_math_if(steep, 2.0f, 0.0f));
  return sb_wide_rotated(sb_math_if(behind, 4.0f - ahead, ahead),
                         sb_wide_mul(t, sb_wide_atan_series(sb_wide_mul(t, t))));
}

static inline float sb_wide_direction_error(void) { return sb_wide_atan_series_error + 48.0f; }

// From 2^28 on, the result rounds as pi / 2 does.
static inline float sb_wide_atan(float x) {
  const float a = sb_math_at_most(fabs(x), 0x1p28f);
  const sb_wide angle =
      sb_wide_direction(sb_math_at_most(a, 1.0f), sb_math_at_least(a, 1.0f), a > 1.0f, false);
  const float y = sb_wide_round(angle, sb_wide_direction_error());
  return sb_math_if(fabs(x) >= 0x1p-12f, sb_math_signed(y, as_uint(x)), x);
}

// The smaller operand is taken to lie at most 32 binades below the larger. Beside pi / 2 or pi that
// changes no rounding. Otherwise the result is scaled back, and is the exact quotient less a
// relative 2^-68 to 2^-63. The true angle lies below the quotient by still less, and both round
// alike: a quotient of floats is a tie between subnormals, or else a relative 2^-49 or more
// from any tie.
static inline float sb_wide_atan2(float y, float x) {
  const bool steep = fabs(y) > fabs(x);
  const bool behind = as_uint(x) >> 31 != 0;
  const float smaller = sb_math_if(steep, fabs(x), fabs(y));
  const float larger = sb_math_if(steep, fabs(y), fabs(x));
  const sb_math_parts n = sb_math_split(smaller, 1.0f);
  const sb_math_parts d = sb_math_split(larger, 1.0f);
  const uint apart = (uint)(d.exponent - n.exponent);
  const uint kept = sb_math_bits_if(apart < 32u, apart, 32u);
  const bool on_axis = (smaller == 0.0f) | ((larger == sb_math_infinity()) & (smaller != larger));
  const bool unordered = (x != x) | (y != y);
  const float scaled =
      sb_math_if(on_axis | unordered, 0.0f, n.significand * sb_math_exp2(-(int)kept));
  const sb_wide angle = sb_wide_direction(scaled, d.significand, steep, behind);
  const int exponent = -(int)sb_math_bits_if(steep | behind | on_axis, 0u, apart - kept);
  const float magnitude = sb_wide_round_scaled(angle, exponent, sb_wide_direction_error());
  return sb_math_if(unordered, sb_math_nan(), sb_math_signed(magnitude, as_uint(y)));
}
)cl";
}  // namespace samebits::kernels
