#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

outputs gradients_of_a_decoder(inputs& in) {
  const auto table = in.moderate<float>({11, 16});
  const auto mixing = in.moderate<float>({16, 16});
  const auto tokens = in.any<std::uint8_t>({2, 270}) % 11;
  const auto x = layer_norm(take(table, tokens, 0), {-1}, 1e-5F);
  const auto h = gelu(matmul(attention(x, x, x, {.causal = true}), mixing, fixed16) / 16);
  const auto likelihoods = log_softmax(matmul(h, transpose(table)) / 16, -1);
  const auto [of_table, of_mixing] =
      grad(mean(take_along_axis(likelihoods, expand_dims(tokens, -1), -1)), table, mixing);
  return outputs_of(of_table, of_mixing);
}

outputs gradients_of_convolutions(inputs& in) {
  const auto x = in.moderate<float>({3, 16, 15, 15});
  const auto w = in.moderate<float>({6, 16, 3, 3});
  const auto depthwise = in.moderate<float>({6, 1, 3, 3});
  const auto y = conv(x, w, {.before = {1, 1}, .after = {1, 1}});
  const auto z =
      batch_norm(y, mean(y, {0, 2, 3}, keepdims), variance(y, {0, 2, 3}, keepdims), 1e-5F);
  const auto pooled = max_pool(relu(z), {.axes = {2, 3}, .size = {3, 3}, .stride = {2, 2}});
  const auto [of_x, of_w, of_depthwise] =
      grad(stddev(conv(pooled, depthwise, {.groups = 6})), x, w, depthwise);
  return outputs_of(of_x, of_w, of_depthwise);
}

}  // namespace

programs gradient_programs() {
  return {
      {"gradients of a decoder", gradients_of_a_decoder, 0x286ada362c363420},
      {"gradients of convolutions", gradients_of_convolutions, 0xb44a3591916c2e3a},
  };
}

}  // namespace samebits::check
