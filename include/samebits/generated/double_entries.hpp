// Made from kernels/elementary/double_entries.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view double_entries = R"cl(// The entry points of the functions of double. sb_NAME_double_quick has no branch, and returns the
// correctly rounded result or, rarely, the marker. For those inputs, sb_NAME_double makes a second
// try with longer series, and then takes the slow path. See docs/elementary.md.

static inline double sb_exp_double_quick(double x) { return sb_dd_exp(x, false); }

static __attribute__((noinline)) double sb_exp_double(double x) {
  const double tried = sb_dd_exp(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_exp_plus(x, 0.0) : tried;
}

static inline double sb_expm1_double_quick(double x) { return sb_dd_expm1(x, false); }

static __attribute__((noinline)) double sb_expm1_double(double x) {
  const double tried = sb_dd_expm1(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_exp_plus(x, -1.0) : tried;
}

static inline double sb_log_double_quick(double x) { return sb_dd_log(x, false); }

static __attribute__((noinline)) double sb_log_double(double x) {
  const double tried = sb_dd_log(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_log_of_sum(x, 0.0) : tried;
}

static inline double sb_log1p_double_quick(double x) { return sb_dd_log1p(x, false); }

static __attribute__((noinline)) double sb_log1p_double(double x) {
  const double tried = sb_dd_log1p(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_log_of_sum(x, 1.0) : tried;
}

static inline double sb_pow_double_quick(double x, double y) { return sb_dd_pow(x, y, false); }

static __attribute__((noinline)) double sb_pow_double(double x, double y) {
  const double tried = sb_dd_pow(x, y, true);
  return sb_double_is_unsettled(tried) ? sb_mp_pow(x, y) : tried;
}

static inline double sb_sin_double_quick(double x) { return sb_dd_sin(x); }

static __attribute__((noinline)) double sb_sin_double(double x) {
  const double tried = sb_mp_fine_sine(x, 0.0);
  return sb_double_is_unsettled(tried) ? sb_mp_sine(x, 0.0) : tried;
}

static inline double sb_cos_double_quick(double x) { return sb_dd_cos(x); }

static __attribute__((noinline)) double sb_cos_double(double x) {
  const double tried = sb_mp_fine_sine(x, 0.5);
  return sb_double_is_unsettled(tried) ? sb_mp_sine(x, 0.5) : tried;
}

static inline double sb_tanh_double_quick(double x) { return sb_dd_tanh(x, false); }

static __attribute__((noinline)) double sb_tanh_double(double x) {
  const double tried = sb_dd_tanh(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_tanh(x) : tried;
}

static inline double sb_erf_double_quick(double x) { return sb_dd_erf(x, false); }

static __attribute__((noinline)) double sb_erf_double(double x) {
  const double tried = sb_dd_erf(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_error_function(x, false) : tried;
}

static inline double sb_erfc_double_quick(double x) { return sb_dd_erfc(x, false); }

static __attribute__((noinline)) double sb_erfc_double(double x) {
  const double tried = sb_dd_erfc(x, true);
  return sb_double_is_unsettled(tried) ? sb_mp_error_function(x, true) : tried;
}

static inline double sb_rsqrt_double_quick(double x) { return sb_dd_rsqrt(x); }

static __attribute__((noinline)) double sb_rsqrt_double(double x) { return sb_mp_rsqrt(x); }
)cl";
}  // namespace samebits::kernels
