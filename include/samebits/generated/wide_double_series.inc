// Made from kernels/elementary/wide_double_series.cl by cmake/embed.cmake. Do not edit.
// Made by tools/constants.cpp. Do not edit.

inline constexpr auto sb_wide_exp_series_error = 6.0f;

// e^x.
[[gnu::always_inline]] inline sb_wide sb_wide_exp_series(sb_wide x) {
  double p = 0x1.28a2e423b0e62p-22;
  p = fma(p, x, 0x1.72fb2564ce3eap-19);
  p = fma(p, x, 0x1.a019a6485972bp-16);
  p = fma(p, x, 0x1.a01978938b589p-13);
  p = fma(p, x, 0x1.6c16c17f4e67cp-10);
  p = fma(p, x, 0x1.1111112de6a14p-7);
  p = fma(p, x, 0x1.5555555552088p-5);
  p = fma(p, x, 0x1.555555554b6ep-3);
  p = fma(p, x, 0x1.0000000000005p-1);
  p = fma(p, x, 0x1.000000000001ep+0);
  p = fma(p, x, 0x1p+0);
  return p;
}

inline constexpr auto sb_wide_expm1_series_error = 16.0f;

// (e^x - 1) / x.
[[gnu::always_inline]] inline sb_wide sb_wide_expm1_series(sb_wide x) {
  double p = 0x1.28919ccaf9211p-22;
  p = fma(p, x, 0x1.72e1382ee1ff3p-19);
  p = fma(p, x, 0x1.a019b8f9792eep-16);
  p = fma(p, x, 0x1.a019949f940cap-13);
  p = fma(p, x, 0x1.6c16c17890eb4p-10);
  p = fma(p, x, 0x1.11111123c9907p-7);
  p = fma(p, x, 0x1.5555555553d56p-5);
  p = fma(p, x, 0x1.5555555550d52p-3);
  p = fma(p, x, 0x1.0000000000001p-1);
  p = fma(p, x, 0x1.0000000000006p+0);
  return p;
}

inline constexpr auto sb_wide_log_series_error = 4.0f;

// 2 atanh(s) / s, where x = s^2.
[[gnu::always_inline]] inline sb_wide sb_wide_log_series(sb_wide x) {
  double p = 0x1.58d9517bdbb08p-3;
  p = fma(p, x, 0x1.7322d86a2abcbp-3);
  p = fma(p, x, 0x1.c722cf1b772bep-3);
  p = fma(p, x, 0x1.249240b49f584p-2);
  p = fma(p, x, 0x1.999999a43b048p-2);
  p = fma(p, x, 0x1.5555555552d35p-1);
  p = fma(p, x, 0x1.0000000000001p+1);
  return p;
}

inline constexpr auto sb_wide_sin_series_error = 5.0f;

// sin(pi f) / f, where x = f^2.
[[gnu::always_inline]] inline sb_wide sb_wide_sin_series(sb_wide x) {
  double p = -0x1.62903d02bb153p-16;
  p = fma(p, x, 0x1.e89f6fe44fe7bp-12);
  p = fma(p, x, -0x1.e30631bdf732dp-8);
  p = fma(p, x, 0x1.5078327046959p-4);
  p = fma(p, x, -0x1.32d2cce1ea145p-1);
  p = fma(p, x, 0x1.466bc677522bdp+1);
  p = fma(p, x, -0x1.4abbce625bd83p+2);
  p = fma(p, x, 0x1.921fb54442d17p+1);
  return p;
}

inline constexpr auto sb_wide_erf_series_error = 45.0f;

// erf(a) / a, where x = a^2 / 8 - 1.
[[gnu::always_inline]] inline sb_wide sb_wide_erf_series(sb_wide x) {
  double p = 0x1.827d5492ac908p-23;
  p = fma(p, x, -0x1.ef27401722366p-22);
  p = fma(p, x, 0x1.f5eaaff935f86p-22);
  p = fma(p, x, -0x1.01e4fa459125bp-19);
  p = fma(p, x, 0x1.fd78099323aefp-18);
  p = fma(p, x, -0x1.443e72481be24p-16);
  p = fma(p, x, 0x1.89eae5cf188d9p-15);
  p = fma(p, x, -0x1.ea6ae1c922d61p-14);
  p = fma(p, x, 0x1.21a9b5165bb1bp-12);
  p = fma(p, x, -0x1.41a0046f99b48p-11);
  p = fma(p, x, 0x1.52c0bb9228cd2p-10);
  p = fma(p, x, -0x1.51e79232d949p-9);
  p = fma(p, x, 0x1.3e174e1504686p-8);
  p = fma(p, x, -0x1.1a02bd08c30dap-7);
  p = fma(p, x, 0x1.d634e5a5c0725p-7);
  p = fma(p, x, -0x1.7034ed96ed66bp-6);
  p = fma(p, x, 0x1.0ed52e8ec148dp-5);
  p = fma(p, x, -0x1.76e86553076eep-5);
  p = fma(p, x, 0x1.ea97f1116d781p-5);
  p = fma(p, x, -0x1.3215d8b131655p-4);
  p = fma(p, x, 0x1.717efc7998a43p-4);
  p = fma(p, x, -0x1.b92e95c1c3823p-4);
  p = fma(p, x, 0x1.0dabaf0610da7p-3);
  p = fma(p, x, -0x1.69a0ccda3dbbfp-3);
  p = fma(p, x, 0x1.6a040781a49aep-2);
  return p;
}

inline constexpr auto sb_wide_erfc_series_error = 40.0f;

// e^(a^2) erfc(a) / q, where x + 1/2 = q = 3 / (a + 3).
[[gnu::always_inline]] inline sb_wide sb_wide_erfc_series(sb_wide x) {
  double p = 0x1.a94574f6a2efep-9;
  p = fma(p, x, -0x1.09072c74767d3p-9);
  p = fma(p, x, -0x1.7c7e310cd1b76p-7);
  p = fma(p, x, 0x1.c03954745aae6p-7);
  p = fma(p, x, 0x1.b857a2b1c5436p-7);
  p = fma(p, x, -0x1.8524be50f38a1p-6);
  p = fma(p, x, -0x1.55039cc9f871dp-6);
  p = fma(p, x, 0x1.2cc0fae8d18f8p-5);
  p = fma(p, x, 0x1.82feb64f60cf2p-5);
  p = fma(p, x, -0x1.7f4c3b1e4519ep-5);
  p = fma(p, x, -0x1.091ee263513a2p-3);
  p = fma(p, x, -0x1.a7c52a450d983p-6);
  p = fma(p, x, 0x1.250662b486266p-2);
  p = fma(p, x, 0x1.4663f610bd5b2p-1);
  p = fma(p, x, 0x1.a7e42c5701c31p-1);
  p = fma(p, x, 0x1.92ede1b27f73fp-1);
  p = fma(p, x, 0x1.2d882f67c6e74p-1);
  p = fma(p, x, 0x1.6e9827d229d2p-2);
  return p;
}

inline constexpr auto sb_wide_rsqrt_series_error = 2.0f;

// (1 + x)^(-1/2).
[[gnu::always_inline]] inline sb_wide sb_wide_rsqrt_series(sb_wide x) {
  double p = 0x1.80015a08b3b3fp-2;
  p = fma(p, x, -0x1.ffffffffaed2fp-2);
  p = fma(p, x, 0x1p+0);
  return p;
}

inline constexpr auto sb_wide_asin_series_error = 37.0f;

// asin(s) / s, where x = s^2.
[[gnu::always_inline]] inline sb_wide sb_wide_asin_series(sb_wide x) {
  double p = 0x1.020e5719c5813p-5;
  p = fma(p, x, -0x1.df0360c9eff2ep-8);
  p = fma(p, x, 0x1.25abfcc6d7da8p-6);
  p = fma(p, x, 0x1.9b40462754959p-7);
  p = fma(p, x, 0x1.1f8a3aaac973dp-6);
  p = fma(p, x, 0x1.6e427ba0e0592p-6);
  p = fma(p, x, 0x1.f1cb1bb1bd8fbp-6);
  p = fma(p, x, 0x1.6db6cb38d4b4bp-5);
  p = fma(p, x, 0x1.33333354bc76p-4);
  p = fma(p, x, 0x1.555555553a61p-3);
  p = fma(p, x, 0x1.000000000000ep+0);
  return p;
}

inline constexpr auto sb_wide_atan_series_error = 10.0f;

// atan(t) / t, where x = t^2.
[[gnu::always_inline]] inline sb_wide sb_wide_atan_series(sb_wide x) {
  double p = -0x1.9ebd689e50419p-6;
  p = fma(p, x, 0x1.9b9ca8dd52b76p-5);
  p = fma(p, x, -0x1.0a7b885468974p-4);
  p = fma(p, x, 0x1.3a4ebef43e055p-4);
  p = fma(p, x, -0x1.744e9ea4de9bep-4);
  p = fma(p, x, 0x1.c71bca84247b6p-4);
  p = fma(p, x, -0x1.249246f6007a7p-3);
  p = fma(p, x, 0x1.999999922acd4p-3);
  p = fma(p, x, -0x1.555555555067dp-2);
  p = fma(p, x, 0x1.ffffffffffff7p-1);
  return p;
}

// 1 / ln 2.
[[gnu::always_inline]] inline sb_wide sb_wide_log2_e(void) {
  const sb_wide a = 0x1.71547652b82fep+0;
  return a;
}

// pi / 4.
[[gnu::always_inline]] inline sb_wide sb_wide_quarter_pi(void) {
  const sb_wide a = 0x1.921fb54442d18p-1;
  return a;
}
