#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "../inputs.hpp"

// The 43 programs of the release's samebits-check, which cover every operator.

namespace released {

using u8 = std::uint8_t;
using s8 = std::int8_t;
using u16 = std::uint16_t;
using s16 = std::int16_t;
using u32 = std::uint32_t;
using s32 = std::int32_t;
using u64 = std::uint64_t;
using s64 = std::int64_t;

template <class T>
u64 integer_arithmetic(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto small = b >> (4 * sizeof(T) + 1);
  return in.digest_of(-a, abs(a, saturate), a + b, add(a, b, saturate), a - b,
                      subtract(a, b, saturate), a * b, multiply(a, small, saturate), a / small,
                      divide(a, small, nearest_even), a % small, remainder(a, small), absdiff(a, b),
                      sign(a), a << (b & 127), clamp(a, small, b));
}

inline u64 bits_and_comparisons(inputs& in) {
  const auto a = in.any<u16>(), b = in.any<u16>();
  return in.digest_of(~a, a & b, a | b, a ^ b, a == b, a != b, a <= b, a >= b, relu(in.any<s8>()),
                      where(logical_and(a < b, logical_not(a > 999)), a, b),
                      logical_or(a == 0, b == 0));
}

inline u64 mixed_types(inputs& in) {
  const auto a = in.any<u8>();
  const auto b = in.any<s16>();
  const auto c = in.any<u32>();
  const auto d = in.any<s64>();
  return in.digest_of(subtract<s16>(a, b), subtract<s16>(a, b, saturate), add<u64>(c, d, saturate),
                      multiply<s32>(b, c, saturate), cast<s8>(c), cast<u16>(d, saturate),
                      cast<bool>(b), cast<s32>(a > 9));
}

template <class Q>
u64 fixed_arithmetic(inputs& in) {
  const auto a = in.any<Q>(), b = in.any<Q>();
  return in.digest_of(negate(a, saturate), abs(a), a + b, subtract(a, b, saturate), a * b,
                      multiply(a, b, saturate), minimum(a, b), a < b);
}

inline u64 scaled_products(inputs& in) {
  const auto a = in.any<u8>(), b = in.any<u8>();
  const auto c = in.any<s16>(), d = in.any<s16>();
  constexpr float per_255 = 1.F / 255;
  return in.digest_of(multiply(a, b, per_255, saturate, nearest_even), multiply<s16>(a, b, 0.5F),
                      multiply(c, d, per_255, wrap, nearest_up),
                      multiply(c, d, 0x1p-15F, saturate, downward),
                      multiply(c, d, 1e-4F, saturate, nearest_away));
}

inline u64 quantization(inputs& in) {
  const auto x = in.moderate<float>({3, 341});
  const auto scale = abs(in.moderate<float>({3, 1}));
  const auto zero = in.any<s8>({3, 1});
  return in.digest_of(quantize<s8>(x, scale, zero), quantize<u8>(x, 0.1F, 128),
                      dequantize(in.any<s8>({3, 341}), scale, zero));
}

inline u64 views(inputs& in) {
  const auto x = in.any<u8>({37, 45, 3});
  const auto crop = slice(slice(x, 0, 1, -3), 1, 5, end, 2);
  return in.digest_of(transpose(flip(crop, 2), {2, 0, 1}),
                      reshape(transpose(x), {-1, 15}) + broadcast_to(in.any<u8>({15}), {333, 15}));
}

inline u64 creation(inputs& in) {
  const auto x = in.any<s32>({5, 33});
  const auto row = expand_dims(arange<s32>(33), 0);
  return in.digest_of(pad(concatenate(0, x, row, full<s32>({2, 33}, -7)), 1, 3, 4, 9));
}

/// Moderate numbers, and then any bits.
template <class T>
expr<T> mixture(inputs& in) {
  const auto moderate = in.moderate<T>({512});
  return concatenate(0, moderate, in.any<T>({509}));
}

template <class T>
u64 float_arithmetic(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto c = in.moderate<T>(), d = in.moderate<T>();
  return in.digest_of(-a, a + b, a - b, a * b, a / b, c * d + c, c / d, sqrt(abs(a)), a * 0.1F,
                      minimum(a, b), maximum(a, b), where(a < b, c, a));
}

template <class T>
u64 rounding_and_classes(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto c = in.moderate<T>();
  return in.digest_of(floor(a), ceil(a), trunc(c), round(c), sign(a), isnan(a), isinf(a), a == b,
                      absdiff(a, b), fma(a, b, c), fma(c, c, -(c * c)), multiply(a, c, 0.3F));
}

inline u64 float_casts(inputs& in) {
  const auto a = in.any<float>(), b = in.moderate<float>();
  return in.digest_of(
      cast<half>(a), cast<bfloat16>(a), cast<std::int32_t>(a), cast<std::uint64_t>(a, nearest_up),
      cast<std::uint8_t>(b * 20.F, nearest_even), cast<std::int16_t>(b, downward), cast<qs8<4>>(b),
      cast<bool>(a), cast<float>(in.any<half>()), cast<float>(cast<qs16<9>>(b)));
}

inline u64 wide_integer_casts(inputs& in) {
  const auto a = in.any<std::int64_t>();
  return in.digest_of(cast<float>(a), cast<bfloat16>(a), cast<float>(in.any<std::uint32_t>()));
}

inline u64 double_casts(inputs& in) {
  const auto a = in.any<double>(), b = in.moderate<double>();
  return in.digest_of(cast<float>(a), cast<half>(b), cast<std::int64_t>(a, nearest_away),
                      cast<double>(in.any<std::uint64_t>()));
}

inline u64 exponentials(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(exp(x), expm1(x), tanh(x));
}

inline u64 logarithms(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(log(x), log1p(x), rsqrt(x));
}

inline u64 powers(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(pow(x, round(in.moderate<float>() * 4.F) / 4.F));
}

inline u64 sines(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(sin(x), cos(x));
}

inline u64 error_functions(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(erf(x), erfc(x));
}

inline u64 activations(inputs& in) {
  const auto x = in.moderate<float>();
  return in.digest_of(relu(x), leaky_relu(x, 0.01F), hard_swish(x), sigmoid(x), elu(x, 1.5F));
}

inline u64 half_activations(inputs& in) {
  const auto x = in.any<half>();
  return in.digest_of(silu(x), gelu(x), softplus(x));
}

inline u64 integer_reductions(inputs& in) {
  const auto x = in.any<std::int16_t>({7, 301});
  return in.digest_of(sum(x, {1}), prod(x | 1, {1}), min(x, {1}), max(x, {1}), argmin(x, 1),
                      any(x == 7 << 8, {1}), all(x != 1, {1}));
}

template <class T>
u64 row_reductions(inputs& in) {
  const auto x = in.moderate<T>({7, 301});
  return in.digest_of(sum(x, {1}), prod(1.F + x / 64.F, {1}), mean(x, {1}), variance(x, {1}));
}

inline u64 column_sums(inputs& in) { return in.digest_of(sum(in.moderate<float>({301, 19}), {0})); }

inline u64 whole_sum(inputs& in) { return in.digest_of(sum(in.moderate<float>({70'001}))); }

template <class T>
u64 extremes(inputs& in) {
  const auto x = in.any<T>({203, 5});
  return in.digest_of(min(x, {1}), max(x, {1}), argmin(x, 1), argmax(x, 1));
}

inline u64 softmaxes(inputs& in) {
  const auto x = in.moderate<float>({7, 130});
  return in.digest_of(softmax(x, 1), log_softmax(x, 1));
}

template <class T>
u64 norms(inputs& in) {
  const auto x = in.moderate<T>({7, 130}), gamma = in.moderate<T>({130});
  const auto beta = in.moderate<float>({130});
  return in.digest_of(layer_norm(x, {1}, 1e-5F, gamma, beta), rms_norm(x, {1}, 1e-6F),
                      l2_normalize(x, {1}, 1e-12F), batch_norm(x, beta, abs(gamma), 1e-5F));
}

inline u64 lrn_across_channels(inputs& in) {
  return in.digest_of(lrn(in.moderate<float>({2, 9, 5, 13}), {.alpha = 0.01F}));
}

inline u64 lrn_within_maps(inputs& in) {
  return in.digest_of(
      lrn(in.moderate<half>({3, 9, 13}), {.axes = {1, 2}, .size = 4, .alpha = 0.3F, .beta = 0.6F}));
}

inline pool_options pooling() {
  return {.axes = {1, 2}, .size = {3, 3}, .stride = {2, 2}, .before = {1, 0}, .ceil_mode = true};
}

inline u64 integer_pooling(inputs& in) {
  return in.digest_of(max_pool(in.any<std::uint8_t>({3, 14, 22}), pooling()));
}

inline u64 float_pooling(inputs& in) {
  const auto x = in.moderate<float>({3, 14, 22});
  return in.digest_of(avg_pool(x, pooling()), max_pool(in.any<float>(x.shape()), pooling()));
}

struct program {
  std::string_view name;
  u64 (*run)(inputs&);
  u64 digest;
  std::optional<u64> corrected{};  ///< Where CHANGELOG.md lists a result as wrong.
};

inline constexpr program programs[] = {
    {"uint8 arithmetic", integer_arithmetic<u8>, 0xd86c0383b7b52cea},
    {"int16 arithmetic", integer_arithmetic<s16>, 0x5c8467978cd2ceb1},
    {"uint32 arithmetic", integer_arithmetic<u32>, 0xa38f12c1ff41f18f},
    {"int64 arithmetic", integer_arithmetic<s64>, 0xbb82a71ce6dc36c7},
    {"bits and comparisons", bits_and_comparisons, 0x9a7fe661c4785482},
    {"mixed integers", mixed_types, 0x88798ad86ebec1dc},
    {"qs8 arithmetic", fixed_arithmetic<qs8<4>>, 0xcb54c5c8e692c130},
    {"qs16 arithmetic", fixed_arithmetic<qs16<9>>, 0x582cbad7205fe699},
    {"scaled products", scaled_products, 0x011eebfe16dc2e2e},
    {"quantization", quantization, 0xe4f810d1373c4463},
    {"views", views, 0xc8f544eed1516cae},
    {"creation", creation, 0x3349bed545c99682},
    {"half arithmetic", float_arithmetic<half>, 0xe21d8b4192b6686f},
    {"bfloat16 arithmetic", float_arithmetic<bfloat16>, 0xc17ba87a85250172},
    {"float arithmetic", float_arithmetic<float>, 0xd38e9c468372ccbe},
    {"double arithmetic", float_arithmetic<double>, 0x4686be9510e8b848},
    {"float rounding and fma", rounding_and_classes<float>, 0xb484e7b1041a4151},
    {"double rounding and fma", rounding_and_classes<double>, 0x650c1cf213addd99},
    {"float casts", float_casts, 0x65e61fa5721904a3},
    {"wide integer casts", wide_integer_casts, 0x19bb82416692aa69},
    {"double casts", double_casts, 0x2e479297ca79c96f},
    {"exp, expm1, tanh", exponentials, 0xb8249696baa110bd},
    {"log, log1p, rsqrt", logarithms, 0x71dc3c8b62768ed7},
    {"pow", powers, 0xf8b36b6479a1d1e4},
    {"sin, cos", sines, 0xa3a35ac0c5b29892},
    {"erf, erfc", error_functions, 0x6adc7e5c3f7699ea},
    {"float activations", activations, 0x8c8b8bb0af6e3a46},
    // Its inputs include -inf, whose silu and gelu were NaN.
    {"half activations", half_activations, 0x2a65d1f3fa8c85d0, 0x7bc439ad10e2fbb4},
    {"int16 reductions", integer_reductions, 0x63fc9a6ec5dcfec8},
    {"half row reductions", row_reductions<half>, 0xaa830ae950411ca4},
    {"float row reductions", row_reductions<float>, 0x9b73e8e52fadda8e},
    {"double row reductions", row_reductions<double>, 0x666e37a755a9333f},
    {"float column sums", column_sums, 0x6d59353e31016e13},
    {"float whole sum", whole_sum, 0x44ffaf289e8ec12f},
    {"float extremes", extremes<float>, 0x3dc7d83adc5346cc},
    {"double extremes", extremes<double>, 0x8d2529bbf0759d19},
    {"softmax, log_softmax", softmaxes, 0xfd07fec90256ec50},
    {"half norms", norms<half>, 0x3b5c7d3c5e73eb51},
    {"float norms", norms<float>, 0x53e4be84e7f12dd9},
    {"float lrn across channels", lrn_across_channels, 0x4eb6e45312b960a4},
    {"half lrn within maps", lrn_within_maps, 0x49faee0c7105b49b},
    {"uint8 max_pool", integer_pooling, 0x0e463b6cc285b22b},
    {"float pooling", float_pooling, 0x241cf300e6eb8994},
};

}  // namespace released
