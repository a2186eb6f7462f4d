#pragma once

#include <cstdint>
#include <string_view>

#include "../inputs.hpp"

// The 21 programs that this release added to samebits-check. Its other 43 are those of 0.1.0, with
// their corrected digests.

namespace released {

using u64 = std::uint64_t;

/// Moderate numbers, and then any bits.
template <class T>
expr<T> mixture(inputs& in) {
  const auto moderate = in.moderate<T>({512});
  return concatenate(0, moderate, in.any<T>({509}));
}

template <class T>
u64 remainders(inputs& in) {
  const auto a = mixture<T>(in), b = mixture<T>(in);
  return in.digest_of(fmod(a, b), remainder(a, b));
}

inline u64 angles(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(tan(x), asin(x), acos(x), atan(x), atan2(x, mixture<float>(in)));
}

inline u64 hyperbolic_and_binary(inputs& in) {
  const auto x = mixture<float>(in);
  return in.digest_of(sinh(x), cosh(x), asinh(x), acosh(x), atanh(x), exp2(x), log2(x));
}

/// It has three runs, and ragged tiles.
template <class T>
u64 matrix_products(inputs& in) {
  const auto a = in.moderate<T>({19, 1100});
  return in.digest_of(matmul(a, in.moderate<T>({1100, 21})));
}

inline u64 product_of_edge_cases(inputs& in) {
  const auto a = in.any<float>({40, 2});
  return in.digest_of(matmul(a, in.any<float>({2, 40})));
}

inline u64 row_times_stored_weights(inputs& in) {
  const auto row = in.moderate<float>({560});
  const auto scales = in.moderate<float>({33});
  const auto weights = dequantize(transpose(in.any<std::int8_t>({33, 560})), scales, 0);
  return in.digest_of(matmul(row, weights) + matmul<float>(row, in.moderate<half>({560, 33})));
}

inline u64 byte_products(inputs& in) {
  const auto a = in.any<std::uint8_t>({35, 144});
  return in.digest_of(matmul<std::int32_t>(a, transpose(in.any<std::int8_t>({37, 144}))));
}

inline u64 convolution_layer(inputs& in) {
  const auto x = in.moderate<float>({1, 60, 5, 8});
  const auto bias = in.moderate<float>({17, 1, 1});
  const conv_options halving{.stride = {1, 2}, .before = {1, 1}, .after = {1, 1}};
  return in.digest_of(relu(conv(x, in.moderate<float>({17, 60, 3, 3}), halving) + bias));
}

inline u64 depthwise_convolution(inputs& in) {
  const auto x = in.moderate<half>({2, 6, 14, 22});
  return in.digest_of(conv(x, in.moderate<half>({6, 1, 3, 3}),
                           {.before = {1, 1}, .dilation = {2, 1}, .groups = 6}));
}

inline u64 transposed_convolution(inputs& in) {
  const auto x = in.moderate<float>({1, 12, 40});
  return in.digest_of(
      conv_transpose(x, in.moderate<float>({12, 18, 5}), {.stride = {2}, .before = {1}}));
}

inline u64 causal_attention(inputs& in) {
  const auto q = in.moderate<float>({2, 20, 16});
  const auto k = in.moderate<float>({2, 37, 16});
  return in.digest_of(
      attention(q, k, in.moderate<float>({2, 37, 16}), {.scale = 0.03F, .causal = true}));
}

inline u64 lookups_and_borders(inputs& in) {
  const auto table = in.any<std::uint8_t>({256});
  const auto image = take(table, in.any<std::uint8_t>({9, 21}), 0);
  return in.digest_of(take(pad(image, 1, 2, 3, border::reflect), in.any<std::int8_t>({12}) % 9, 0));
}

inline u64 counts_and_their_sums(inputs& in) {
  return in.digest_of(cumsum(bincount(in.any<std::uint8_t>(), 256), 0));
}

inline u64 running_sums(inputs& in) {
  return in.digest_of(cumsum(in.moderate<float>({2, 150}), 1));
}

inline u64 sorted_edge_cases(inputs& in) {
  const auto [values, indices] = top_k(in.any<float>({3, 40}), 30, 1);
  return in.digest_of(values, indices);
}

inline u64 scattered_sums(inputs& in) {
  const auto x = in.moderate<float>({7});
  const auto indices = in.any<std::int8_t>({60}) % 7;
  return in.digest_of(scatter(x, indices, in.moderate<float>({60}), 0, combine::add));
}

inline u64 resized_image(inputs& in) {
  return in.digest_of(
      resize(in.moderate<float>({14, 9}),
             {.size = {5, 13}, .mode = interpolation::cubic, .antialias = antialiasing::onnx}));
}

inline u64 transforms(inputs& in) { return in.digest_of(rfft(in.moderate<float>({2, 96}), 1)); }

inline u64 random_numbers(inputs& in) {
  return in.digest_of(random_normal({202}, 0x0123456789abcdef, 5));
}

struct program {
  std::string_view name;
  u64 (*run)(inputs&);
  u64 digest;
};

inline constexpr program programs[] = {
    {"tan, asin, acos, atan, atan2", angles, 0xe2e551ef1e2c27cc},
    {"sinh, cosh, asinh, acosh, atanh, exp2, log2", hyperbolic_and_binary, 0x1b9cb6fefb25d8e4},
    {"float remainders", remainders<float>, 0xc9bb28e2ad8769e6},
    {"double remainders", remainders<double>, 0xcbde93be60432aa1},
    {"float matmul", matrix_products<float>, 0x8ec78577d910a131},
    {"double matmul", matrix_products<double>, 0x04c4e1142f672b5a},
    {"float matmul of edge cases", product_of_edge_cases, 0x0c806661712451da},
    {"float row times half and int8 weights", row_times_stored_weights, 0x10e403abbe65e7f8},
    {"int8 matmul", byte_products, 0x5b0b27a5e3be39d6},
    {"float conv, bias, relu", convolution_layer, 0xe66a6dc50e5fa862},
    {"half depthwise conv", depthwise_convolution, 0xdbdd53ac090160b1},
    {"float conv_transpose", transposed_convolution, 0xcaeaf0d7457ae4fd},
    {"float causal attention", causal_attention, 0x6118574856414e0e},
    {"uint8 take and borders", lookups_and_borders, 0xa938d02238f0243c},
    {"uint8 bincount and cumsum", counts_and_their_sums, 0x7f1b137a392aedb0},
    {"float cumsum", running_sums, 0x9c9b10a552bbcb71},
    {"float top_k of edge cases", sorted_edge_cases, 0x6df74bfc269e06d4},
    {"float scatter that adds", scattered_sums, 0x05e193025a397678},
    {"float cubic resize", resized_image, 0x83c6c8742cbc91d4},
    {"float rfft", transforms, 0x15791ad9837c311d},
    {"float random_normal", random_numbers, 0x3efbbe1ddf8e9b5c},
};

}  // namespace released
