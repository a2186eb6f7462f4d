// Made from kernels/elementary/double_slow.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view double_slow = R"cl(// The slow path of the functions of double: their Taylor series, in multiple precision. Each result
// is good to a relative 2^-280 before it is rounded. They take the arguments that
// double_functions.cl can leave unsettled: finite ones, whose results are neither known at once nor
// out of range.

// t becomes e^t = 2^k e^r. The series is cut off at 2^-620, which erfc needs.
static __attribute__((noinline)) void sb_mp_exponentiate(sb_mp* t) {
  const double k = sb_double_whole(sb_mp_round(t, 0), sb_double_log2_e);
  sb_mp r;
  sb_mp_load(&r, sb_mp_ln2, 0);
  sb_mp_times(&r, &r, -k, 0);
  sb_mp_add(&r, &r, t);
  sb_mp_series(t, &r, 94, 0, 1, 0, 1, 0);
  sb_mp_times(t, t, 1.0, (int)k);
}

// x becomes its logarithm, e ln 2 + 2 atanh(s). The series is cut off at 2^-330.
static __attribute__((noinline)) void sb_mp_logarithm(sb_mp* x) {
  const double e = sb_double_split_around_one(sb_mp_round(x, 0)).exponent;
  sb_mp s;
  sb_mp_times(x, x, 1.0, -(int)e);
  sb_mp_plus(&s, x, -1.0);
  sb_mp_plus(x, x, 1.0);
  sb_mp_div(&s, &s, x);
  sb_mp_mul(x, &s, &s);
  sb_mp_series(x, x, 64, 2, -1, 0, 2, 1);
  sb_mp_mul(&s, &s, x);
  sb_mp_add(&s, &s, &s);
  sb_mp_load(x, sb_mp_ln2, 0);
  sb_mp_times(x, x, e, 0);
  sb_mp_add(x, x, &s);
}

// e^x + addend.
static double sb_mp_exp_plus(double x, double addend) {
  sb_mp y;
  sb_mp_set(&y, x, 0);
  sb_mp_exponentiate(&y);
  sb_mp_plus(&y, &y, addend);
  return sb_mp_round(&y, 0);
}

// log(x + addend).
static double sb_mp_log_of_sum(double x, double addend) {
  sb_mp y;
  sb_mp_set(&y, x, 0);
  sb_mp_plus(&y, &y, addend);
  sb_mp_logarithm(&y);
  return sb_mp_round(&y, 0);
}

static double sb_mp_tanh(double x) {
  sb_mp above, below;
  sb_mp_set(&above, x, 1);
  sb_mp_exponentiate(&above);
  sb_mp_plus(&below, &above, 1.0);
  sb_mp_plus(&above, &above, -1.0);
  sb_mp_div(&above, &above, &below);
  return sb_mp_round(&above, 0);
}

// No precision settles a tie, so a power that could be one is multiplied out, which is then exact.
// Let |x| = odd * 2^e and y = n / 2^k in lowest terms. The power has finitely many bits only if |x|
// has an exact 2^k-th root, and n >= 0 or odd = 1. A tie has at most 54 bits, so odd >= 3 means
// k <= 5 and n <= 34. With odd = 1 the only tie is 2^-1075, which rounds to 0.
static double sb_mp_magnitude_of_pow(double x, double y) {
  const sb_double_parts parts = sb_double_split(x, 1.0);
  if (parts.significand == 1.0 && fma(parts.exponent, y, 1075.0) == 0.0) return 0.0;
  double root = x;
  double n = y;
  for (int k = 0; k < 5 && !sb_double_is_integer(n); ++k) {
    const double next = sqrt(root);
    const double scale = root < 1.0 ? 0x1p200 : 1.0;  // so that no difference underflows
    if (fma(next * scale, next, -root * scale) != 0.0) break;
    root = next;
    n += n;
  }
  sb_mp power;
  if (sb_double_is_integer(n) && n > 0.0 && n <= 34.0) {
    sb_mp_set(&power, 1.0, 0);
    for (int i = 0; i < (int)n; ++i) sb_mp_times(&power, &power, root, 0);
  } else {
    sb_mp_set(&power, x, 0);
    sb_mp_logarithm(&power);
    sb_mp_times(&power, &power, y, 0);
    sb_mp_exponentiate(&power);
  }
  return sb_mp_round(&power, 0);
}

static double sb_mp_pow(double x, double y) {
  return sb_double_signed_pow(x, y, sb_mp_magnitude_of_pow(fabs(x), y));
}

// Sets r in [-pi / 2, pi / 2] so that sin r = sin(x + turn * pi), to within 2^-500. This is Payne
// and Hanek's reduction: the limbs of 1 / pi before the window add only whole turns.
static __attribute__((noinline)) void sb_mp_reduce_angle(sb_mp* r, double x, double turn) {
  sb_mp other;
  sb_mp_set(r, fabs(x), 0);
  const int skipped = r->exponent > 3 ? r->exponent - 3 : 0;
  sb_mp_load(&other, sb_mp_inverse_pi + skipped, -skipped);
  sb_mp_mul(r, r, &other);
  sb_mp_plus(r, r, turn + 0.5);
  const int flips = (int)(sb_mp_limb_at(r, 0) & 1u) ^ (int)(x < 0.0 && turn == 0.0);
  const int whole = r->exponent + 1;
  sb_mp_pack(&other, r->limb + whole, sb_mp_limbs - whole, -1, 0);
  sb_mp_plus(r, &other, -0.5);
  sb_mp_load(&other, sb_mp_pi, 1);
  sb_mp_mul(r, r, &other);
  r->negative ^= flips;
}

// The series is cut off at 2^-340. No double comes within 2^-62 of a multiple of pi / 2.
static double sb_mp_sine(double x, double turn) {
  sb_mp r, y;
  sb_mp_reduce_angle(&r, x, turn);
  sb_mp_mul(&y, &r, &r);
  sb_mp_series(&y, &y, 40, 0, -1, 4, 2, 0);
  sb_mp_mul(&y, &y, &r);
  return sb_mp_round(&y, 0);
}

// The second try at the same, which takes any finite x.
static double sb_mp_fine_sine(double x, double turn) {
  sb_mp r;
  sb_mp_reduce_angle(&r, x, turn);
  const double high = sb_mp_round(&r, 0);
  sb_mp_plus(&r, &r, -high);
  return sb_dd_sine_of(sb_dd_of(high, sb_mp_round(&r, 0)), 0, 0.0, true);
}

// erf x = 2 x e^(-x^2) / sqrt(pi) (1 + 2 x^2 / 3 + ...). Up to 14.5 that is cut off at 2^-620, and
// erfc's difference loses 309 bits. From there on erfc x = e^(-x^2) / (x sqrt(pi)) (1 - 1 / (2 x^2)
// + ...), whose error is below the first term that is left out, 2^-302.
static double sb_mp_error_function(double x, bool complement) {
  const bool is_far = x > 14.5;
  sb_mp y, z;
  sb_mp_set(&z, x, 0);
  sb_mp_times(&y, &z, -x, 0);
  sb_mp_times(&z, &y, -2.0, 0);
  sb_mp_exponentiate(&y);
  if (is_far) {
    sb_mp_div(&y, &y, &z);
    sb_mp one;
    sb_mp_set(&one, 1.0, 0);
    sb_mp_div(&z, &one, &z);
    sb_mp_series(&z, &z, 209, -2, 1, 0, 0, 1);
  } else {
    sb_mp_series(&z, &z, 130 + (int)(46.0 * fabs(x)), 0, 1, 0, 2, 1);
  }
  sb_mp_mul(&y, &y, &z);
  sb_mp_load(&z, sb_mp_two_over_root_pi, 1);
  sb_mp_mul(&y, &y, &z);
  sb_mp_times(&y, &y, complement && !is_far ? -x : x, 0);
  sb_mp_plus(&y, &y, complement && !is_far ? 1.0 : 0.0);
  return sb_mp_round(&y, 0);
}

// Three steps of Newton's method, from 51 bits.
static double sb_mp_rsqrt(double x) {
  sb_mp g, factor;
  sb_mp_set(&g, 1.0 / sqrt(x), 0);
  for (int step = 0; step < 3; ++step) {
    sb_mp_mul(&factor, &g, &g);
    sb_mp_times(&factor, &factor, -x, -1);
    sb_mp_plus(&factor, &factor, 1.5);
    sb_mp_mul(&g, &g, &factor);
  }
  return sb_mp_round(&g, 0);
}
)cl";
}  // namespace samebits::kernels
