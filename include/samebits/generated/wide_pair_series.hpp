// Made from kernels/elementary/wide_pair_series.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view wide_pair_series = R"cl(// Made by tools/constants.cpp. Do not edit.

#define sb_wide_exp_series_error 19.0f

// e^x.
static inline sb_wide sb_wide_exp_series(sb_wide x) {
  float tail = 0x1.72e138p-19f;
  tail = fma(tail, x.high, 0x1.a17e34p-16f);
  tail = fma(tail, x.high, 0x1.a01994p-13f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.6c162cp-10f, -0x1.004caap-35f);
  p = sb_wide_step(p, x, 0x1.111112p-7f, -0x1.b86cep-32f);
  p = sb_wide_step(p, x, 0x1.555556p-5f, -0x1.dcaba8p-31f);
  p = sb_wide_step(p, x, 0x1.555556p-3f, -0x1.555e56p-28f);
  p = sb_wide_step(p, x, 0x1p-1f, -0x1.8c366cp-38f);
  p = sb_wide_step(p, x, 0x1p+0f, 0x1.628f36p-50f);
  p = sb_wide_step(p, x, 0x1p+0f, 0x1.e7b0ap-47f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_expm1_series_error 8.0f

// (e^x - 1) / x.
static inline sb_wide sb_wide_expm1_series(sb_wide x) {
  float tail = 0x1.28919cp-22f;
  tail = fma(tail, x.high, 0x1.72e138p-19f);
  tail = fma(tail, x.high, 0x1.a019b8p-16f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.a01994p-13f, 0x1.3f281ap-38f);
  p = sb_wide_step(p, x, 0x1.6c16c2p-10f, -0x1.0ede2ap-35f);
  p = sb_wide_step(p, x, 0x1.111112p-7f, -0x1.b86cep-32f);
  p = sb_wide_step(p, x, 0x1.555556p-5f, -0x1.555856p-30f);
  p = sb_wide_step(p, x, 0x1.555556p-3f, -0x1.555e56p-28f);
  p = sb_wide_step(p, x, 0x1p-1f, 0x1.d89da8p-54f);
  p = sb_wide_step(p, x, 0x1p+0f, 0x1.628f36p-50f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_log_series_error 14.0f

// 2 atanh(s) / s, where x = s^2.
static inline sb_wide sb_wide_log_series(sb_wide x) {
  float tail = 0x1.91964ap-3f;
  tail = fma(tail, x.high, 0x1.c620b4p-3f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.249438p-2f, 0x1.8f2046p-27f);
  p = sb_wide_step(p, x, 0x1.999996p-2f, 0x1.53c96ep-29f);
  p = sb_wide_step(p, x, 0x1.555556p-1f, -0x1.531c2ep-26f);
  p = sb_wide_step(p, x, 0x1p+1f, -0x1.dcf0fp-45f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_sin_series_error 19.0f

// sin(pi f) / f, where x = f^2.
static inline sb_wide sb_wide_sin_series(sb_wide x) {
  float tail = -0x1.62903ep-16f;
  tail = fma(tail, x.high, 0x1.e89f7p-12f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, -0x1.e30632p-8f, 0x1.082334p-34f);
  p = sb_wide_step(p, x, 0x1.507832p-4f, 0x1.c11a56p-30f);
  p = sb_wide_step(p, x, -0x1.32d2ccp-1f, -0x1.c3d428p-26f);
  p = sb_wide_step(p, x, 0x1.466bc6p+1f, 0x1.dd48bp-25f);
  p = sb_wide_step(p, x, -0x1.4abbcep+2f, -0x1.896f6p-24f);
  p = sb_wide_step(p, x, 0x1.921fb4p+1f, 0x1.4442d2p-23f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_erf_series_error 93.0f

// erf(a) / a, where x = a^2 / 8 - 1.
static inline sb_wide sb_wide_erf_series(sb_wide x) {
  float tail = -0x1.38b542p-21f;
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.83050ep-20f, 0x1.85b3bp-46f);
  p = sb_wide_cancelling_step(p, x, -0x1.5ea2b8p-20f, 0x1.d6236ap-46f);
  p = sb_wide_step(p, x, 0x1.621a9ep-18f, 0x1.769538p-46f);
  p = sb_wide_step(p, x, -0x1.5af984p-16f, 0x1.9b6e48p-41f);
  p = sb_wide_step(p, x, 0x1.a484cap-15f, -0x1.ee3202p-48f);
  p = sb_wide_step(p, x, -0x1.e34ba4p-14f, 0x1.7dd46ep-39f);
  p = sb_wide_step(p, x, 0x1.1ec392p-12f, -0x1.543768p-38f);
  p = sb_wide_step(p, x, -0x1.425308p-11f, 0x1.ba3aep-36f);
  p = sb_wide_step(p, x, 0x1.532bfcp-10f, 0x1.7713bep-35f);
  p = sb_wide_step(p, x, -0x1.51d0b4p-9f, -0x1.08ef7ap-34f);
  p = sb_wide_step(p, x, 0x1.3e0cecp-8f, 0x1.0e1954p-34f);
  p = sb_wide_step(p, x, -0x1.1a04a6p-7f, 0x1.8173aep-34f);
  p = sb_wide_step(p, x, 0x1.d63638p-7f, 0x1.c768e4p-31f);
  p = sb_wide_step(p, x, -0x1.7034b8p-6f, -0x1.57f7a2p-30f);
  p = sb_wide_step(p, x, 0x1.0ed52p-5f, 0x1.675752p-30f);
  p = sb_wide_step(p, x, -0x1.76e868p-5f, -0x1.71edb8p-30f);
  p = sb_wide_step(p, x, 0x1.ea97fp-5f, 0x1.33f58ep-28f);
  p = sb_wide_step(p, x, -0x1.3215d8p-4f, -0x1.23d1e8p-29f);
  p = sb_wide_step(p, x, 0x1.717fp-4f, -0x1.c77ddp-27f);
  p = sb_wide_step(p, x, -0x1.b92e98p-4f, 0x1.1e9a1ep-27f);
  p = sb_wide_step(p, x, 0x1.0dabbp-3f, -0x1.f3b304p-28f);
  p = sb_wide_step(p, x, -0x1.69a0dp-3f, 0x1.92e1c6p-26f);
  p = sb_wide_step(p, x, 0x1.6a0408p-2f, -0x1.f96db8p-28f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_erfc_series_error 46.0f

// e^(a^2) erfc(a) / q, where x + 1/2 = q = 3 / (a + 3).
static inline sb_wide sb_wide_erfc_series(sb_wide x) {
  float tail = -0x1.f3262ep-8f;
  tail = fma(tail, x.high, 0x1.378c6cp-7f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.c3fd86p-7f, 0x1.d5e9p-36f);
  p = sb_wide_step(p, x, -0x1.770bccp-6f, 0x1.4cb8p-30f);
  p = sb_wide_step(p, x, -0x1.58c9dcp-6f, -0x1.04ee36p-30f);
  p = sb_wide_step(p, x, 0x1.2c33bp-5f, -0x1.408f4ep-33f);
  p = sb_wide_step(p, x, 0x1.8337ap-5f, 0x1.c78af8p-30f);
  p = sb_wide_cancelling_step(p, x, -0x1.7f4788p-5f, -0x1.5f143p-35f);
  p = sb_wide_step(p, x, -0x1.091fap-3f, -0x1.f28232p-28f);
  p = sb_wide_cancelling_step(p, x, -0x1.a7c54p-6f, -0x1.7a87ecp-29f);
  p = sb_wide_step(p, x, 0x1.250664p-2f, 0x1.1e052cp-26f);
  p = sb_wide_step(p, x, 0x1.4663f6p-1f, 0x1.e39c6ap-30f);
  p = sb_wide_step(p, x, 0x1.a7e42cp-1f, 0x1.4e68cp-27f);
  p = sb_wide_step(p, x, 0x1.92ede2p-1f, -0x1.35e9d8p-27f);
  p = sb_wide_step(p, x, 0x1.2d883p-1f, -0x1.306c98p-26f);
  p = sb_wide_step(p, x, 0x1.6e9828p-2f, -0x1.6eb184p-29f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_rsqrt_series_error 5.0f

// (1 + x)^(-1/2).
static inline sb_wide sb_wide_rsqrt_series(sb_wide x) {
  float tail = 0x1.80015ap-2f;
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, -0x1p-1f, 0x1.44b44ap-36f);
  p = sb_wide_step(p, x, 0x1p+0f, -0x1.6c9dep-59f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_asin_series_error 27.0f

// asin(s) / s, where x = s^2.
static inline sb_wide sb_wide_asin_series(sb_wide x) {
  float tail = 0x1.05af6ap-5f;
  tail = fma(tail, x.high, -0x1.766338p-9f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.315f92p-6f, -0x1.8dd5a6p-33f);
  p = sb_wide_step(p, x, 0x1.0de3acp-6f, -0x1.16e538p-33f);
  p = sb_wide_step(p, x, 0x1.70310ap-6f, -0x1.c39c9ep-35f);
  p = sb_wide_step(p, x, 0x1.f1aa2ep-6f, 0x1.92cddp-33f);
  p = sb_wide_step(p, x, 0x1.6db76cp-5f, 0x1.01ce4ep-31f);
  p = sb_wide_step(p, x, 0x1.333332p-4f, -0x1.d5ad1cp-31f);
  p = sb_wide_step(p, x, 0x1.555556p-3f, -0x1.528bb4p-28f);
  p = sb_wide_step(p, x, 0x1p+0f, -0x1.c93a92p-45f);
  return sb_wide_ordered_sum(p.high, p.low);
}

#define sb_wide_atan_series_error 19.0f

// atan(t) / t, where x = t^2.
static inline sb_wide sb_wide_atan_series(sb_wide x) {
  float tail = 0x1.f65316p-6f;
  tail = fma(tail, x.high, -0x1.e13946p-5f);
  sb_wide p = sb_wide_of(tail);
  p = sb_wide_step(p, x, 0x1.35cea8p-4f, -0x1.52ae52p-29f);
  p = sb_wide_step(p, x, -0x1.73d9c4p-4f, -0x1.dc23f4p-29f);
  p = sb_wide_step(p, x, 0x1.c714d4p-4f, -0x1.315af8p-29f);
  p = sb_wide_step(p, x, -0x1.249228p-3f, -0x1.16b39ep-27f);
  p = sb_wide_step(p, x, 0x1.999998p-3f, 0x1.11b472p-27f);
  p = sb_wide_step(p, x, -0x1.555556p-2f, 0x1.56342p-27f);
  p = sb_wide_step(p, x, 0x1p+0f, -0x1.e2dacp-46f);
  return sb_wide_ordered_sum(p.high, p.low);
}

// 1 / ln 2.
static inline sb_wide sb_wide_log2_e(void) {
  const sb_wide a = {0x1.715476p+0f, 0x1.4ae0cp-26f};
  return a;
}

// pi / 4.
static inline sb_wide sb_wide_quarter_pi(void) {
  const sb_wide a = {0x1.921fb6p-1f, -0x1.777a5cp-26f};
  return a;
}
)cl";
}  // namespace samebits::kernels
