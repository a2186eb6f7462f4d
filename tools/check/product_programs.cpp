#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

/// It has three runs, and ragged tiles.
template <class T>
outputs matrix_products(inputs& in) {
  const auto a = in.moderate<T>({19, 1100});
  return outputs_of(matmul(a, in.moderate<T>({1100, 21})));
}

outputs product_of_edge_cases(inputs& in) {
  const auto a = in.any<float>({40, 2});
  return outputs_of(matmul(a, in.any<float>({2, 40})));
}

outputs row_times_stored_weights(inputs& in) {
  const auto row = in.moderate<float>({560});
  const auto scales = in.moderate<float>({33});
  const auto weights = dequantize(transpose(in.any<std::int8_t>({33, 560})), scales, 0);
  return outputs_of(matmul(row, weights) + matmul<float>(row, in.moderate<half>({560, 33})));
}

outputs byte_products(inputs& in) {
  const auto a = in.any<std::uint8_t>({35, 144});
  return outputs_of(matmul<std::int32_t>(a, transpose(in.any<std::int8_t>({37, 144}))));
}

outputs convolution_layer(inputs& in) {
  const auto x = in.moderate<float>({1, 60, 5, 8});
  const auto bias = in.moderate<float>({17, 1, 1});
  const conv_options halving{.stride = {1, 2}, .before = {1, 1}, .after = {1, 1}};
  return outputs_of(relu(conv(x, in.moderate<float>({17, 60, 3, 3}), halving) + bias));
}

outputs depthwise_convolution(inputs& in) {
  const auto x = in.moderate<half>({2, 6, 14, 22});
  return outputs_of(conv(x, in.moderate<half>({6, 1, 3, 3}),
                         {.before = {1, 1}, .dilation = {2, 1}, .groups = 6}));
}

outputs transposed_convolution(inputs& in) {
  const auto x = in.moderate<float>({1, 12, 40});
  return outputs_of(
      conv_transpose(x, in.moderate<float>({12, 18, 5}), {.stride = {2}, .before = {1}}));
}

outputs causal_attention(inputs& in) {
  const auto q = in.moderate<float>({2, 20, 16});
  const auto k = in.moderate<float>({2, 37, 16});
  return outputs_of(
      attention(q, k, in.moderate<float>({2, 37, 16}), {.scale = 0.03F, .causal = true}));
}

outputs attention_over_a_cache(inputs& in) {
  const auto q = in.moderate<half>({2, 4, 3, 24});
  const auto k = in.moderate<half>({2, 2, 600, 24});
  const auto counts = arange<std::int32_t>(2) * 500 + 70;
  return outputs_of(
      attention(q, k, in.moderate<half>({2, 2, 600, 24}),
                {.scale = 0.03F, .causal = true, .window = 530, .key_counts = counts}));
}

/// One row and many take different loops.
outputs frozen_weights(inputs& in) {
  const auto x = in.moderate<float>({11, 530});
  const auto row = slice(x, 0, 0, 1);
  const auto halves = in.moderate<half>({530, 70});
  const auto bytes = in.any<std::int8_t>({530, 70});
  const auto codes = in.any<std::uint8_t>({11, 530});
  const auto image = in.moderate<float>({1, 6, 9, 20});
  const auto filters = in.moderate<float>({20, 1, 3, 3});
  const auto in_float = [](auto a, auto w) { return gelu(matmul<float>(a, w) * 0.01F); };
  const auto in_bytes = [](auto a, auto w) { return matmul<std::int32_t>(a, w); };
  const auto depthwise = [](auto a, auto w) {
    return conv(transpose(a, {0, 3, 1, 2}), w, {.before = {1, 1}, .groups = 20});
  };
  const auto from_halves = in.with_frozen(x, halves, in_float);
  const auto from_bytes = in.with_frozen(codes, bytes, in_bytes);
  return outputs_of(from_halves + in.with_frozen(row, halves, in_float),
                    from_bytes + in.with_frozen(slice(codes, 0, 0, 1), bytes, in_bytes),
                    in.with_frozen(image, filters, depthwise));
}

/// Many rows and few take different kernels, and so do many terms under a small result.
outputs fixed16_products(inputs& in) {
  const auto a = in.moderate<float>({70, 600});
  const auto b = in.moderate<float>({600, 75});
  const auto long_rows = in.moderate<half>({9, 4200});
  const auto layer = [](auto x, auto w) { return matmul(x, w, fixed16); };
  return outputs_of(relu(matmul(a, b, fixed16)), in.with_frozen(slice(a, 0, 0, 1), b, layer),
                    matmul<float>(long_rows, transpose(long_rows), fixed16));
}

outputs fixed16_of_edge_cases(inputs& in) {
  const auto a = in.any<float>({40, 3});
  return outputs_of(matmul(a, in.any<float>({3, 40}), fixed16));
}

/// One row, a few and many take different kernels.
outputs quantized_products(inputs& in) {
  const auto x = in.moderate<float>({70, 768});
  const auto row = rms_norm(slice(x, 0, 0, 1), {-1}, 1e-5F, slice(x, 0, 1, 2));
  const auto of_row = quantized_matmul(row, in.quantized(gguf_type::q4_k, {40, 768}));
  const auto of_few = quantized_matmul(slice(x, 0, 0, 3), in.quantized(gguf_type::q6_k, {40, 768}));
  return outputs_of(of_row, of_few, quantized_matmul(x, in.quantized(gguf_type::q8_0, {33, 768})));
}

}  // namespace

programs product_programs() {
  return {
      {"float matmul", matrix_products<float>, 0x8ec78577d910a131},
      {"double matmul", matrix_products<double>, 0x04c4e1142f672b5a},
      {"float matmul of edge cases", product_of_edge_cases, 0x0c806661712451da},
      {"float row times half and int8 weights", row_times_stored_weights, 0x10e403abbe65e7f8},
      {"int8 matmul", byte_products, 0x5b0b27a5e3be39d6},
      {"float conv, bias, relu", convolution_layer, 0xe66a6dc50e5fa862},
      {"half depthwise conv", depthwise_convolution, 0xdbdd53ac090160b1},
      {"float conv_transpose", transposed_convolution, 0xcaeaf0d7457ae4fd},
      {"float causal attention", causal_attention, 0x6118574856414e0e},
      {"half attention over a cache", attention_over_a_cache, 0x625142c63f0c0044},
      {"frozen weights", frozen_weights, 0x958f4f59e8e55078},
      {"fixed16 matmul", fixed16_products, 0xdc682033f7b93a14},
      {"fixed16 matmul of edge cases", fixed16_of_edge_cases, 0x1a402b8bc0c5fb83},
      {"quantized matmul", quantized_products, 0x7202e484e5f2aed2},
  };
}

}  // namespace samebits::check
