// Made from kernels/elementary/gpu_rough_series.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view gpu_rough_series = R"cl(// Made by tools/constants.cpp. Do not edit.

#define sb_wide_rough_exp_series_error 9618.0f

// e^x.
static inline sb_wide sb_wide_rough_exp_series(sb_wide x) {
  double p = 0x1.a15a8b818f713p-16;
  p = fma(p, x, 0x1.a1aaca018167p-13);
  p = fma(p, x, 0x1.6c164dc9135e4p-10);
  p = fma(p, x, 0x1.1110807802124p-7);
  p = fma(p, x, 0x1.555555743a253p-5);
  p = fma(p, x, 0x1.555555a29931ep-3);
  p = fma(p, x, 0x1.fffffffff7165p-2);
  p = fma(p, x, 0x1.ffffffffd36adp-1);
  p = fma(p, x, 0x1p+0);
  return p;
}

#define sb_wide_rough_log_series_error 38316.0f

// 2 atanh(s) / s, where x = s^2.
static inline sb_wide sb_wide_rough_log_series(sb_wide x) {
  double p = 0x1.e3ad08bdab91ap-3;
  p = fma(p, x, 0x1.2432d6dd9d9a8p-2);
  p = fma(p, x, 0x1.999a9c1770eap-2);
  p = fma(p, x, 0x1.555554db364dap-1);
  p = fma(p, x, 0x1.00000000049b1p+1);
  return p;
}

#define sb_wide_rough_erfc_series_error 14543.0f

// e^(a^2) erfc(a) / x, where x = 1 / (a + 3).
static inline sb_wide sb_wide_rough_erfc_series(sb_wide x) {
  double p = 0x1.0a6af84d49f32p+16;
  p = fma(p, x, -0x1.5c9a05a997382p+17);
  p = fma(p, x, 0x1.819a721c5f5cdp+17);
  p = fma(p, x, -0x1.cf5acc001d6d1p+16);
  p = fma(p, x, 0x1.5034c967e9c2dp+15);
  p = fma(p, x, -0x1.5bccf2c835193p+13);
  p = fma(p, x, 0x1.19c5edb320428p+11);
  p = fma(p, x, -0x1.3c92bca17f5d1p+7);
  p = fma(p, x, 0x1.7d6cba9bbb704p+6);
  p = fma(p, x, 0x1.ce334422e9c24p+4);
  p = fma(p, x, 0x1.996212f14ac2cp+3);
  p = fma(p, x, 0x1.32b74e70dcd35p+2);
  p = fma(p, x, 0x1.b14ffb1744024p+0);
  p = fma(p, x, 0x1.20dd667512b73p-1);
  return p;
}
)cl";
}  // namespace samebits::kernels
