#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

outputs integer_reductions(inputs& in) {
  const auto x = in.any<std::int16_t>({7, 301});
  return outputs_of(sum(x, {1}), prod(x | 1, {1}), min(x, {1}), max(x, {1}), argmin(x, 1),
                    any(x == 7 << 8, {1}), all(x != 1, {1}));
}

template <class T>
outputs row_reductions(inputs& in) {
  const auto x = in.moderate<T>({7, 301});
  return outputs_of(sum(x, {1}), prod(1.F + x / 64.F, {1}), mean(x, {1}), variance(x, {1}));
}

outputs column_sums(inputs& in) { return outputs_of(sum(in.moderate<float>({301, 19}), {0})); }

outputs whole_sum(inputs& in) { return outputs_of(sum(in.moderate<float>({70'001}))); }

template <class T>
outputs extremes(inputs& in) {
  const auto x = in.any<T>({203, 5});
  return outputs_of(min(x, {1}), max(x, {1}), argmin(x, 1), argmax(x, 1));
}

outputs softmaxes(inputs& in) {
  const auto x = in.moderate<float>({7, 130});
  return outputs_of(softmax(x, 1), log_softmax(x, 1));
}

template <class T>
outputs norms(inputs& in) {
  const auto x = in.moderate<T>({7, 130}), gamma = in.moderate<T>({130});
  const auto beta = in.moderate<float>({130});
  return outputs_of(layer_norm(x, {1}, 1e-5F, gamma, beta), rms_norm(x, {1}, 1e-6F),
                    l2_normalize(x, {1}, 1e-12F), batch_norm(x, beta, abs(gamma), 1e-5F));
}

outputs lrn_across_channels(inputs& in) {
  return outputs_of(lrn(in.moderate<float>({2, 9, 5, 13}), {.alpha = 0.01F}));
}

outputs lrn_within_maps(inputs& in) {
  return outputs_of(
      lrn(in.moderate<half>({3, 9, 13}), {.axes = {1, 2}, .size = 4, .alpha = 0.3F, .beta = 0.6F}));
}

pool_options pooling() {
  return {.axes = {1, 2}, .size = {3, 3}, .stride = {2, 2}, .before = {1, 0}, .ceil_mode = true};
}

outputs integer_pooling(inputs& in) {
  return outputs_of(max_pool(in.any<std::uint8_t>({3, 14, 22}), pooling()));
}

outputs float_pooling(inputs& in) {
  const auto x = in.moderate<float>({3, 14, 22});
  return outputs_of(avg_pool(x, pooling()), max_pool(in.any<float>(x.shape()), pooling()));
}

}  // namespace

programs reduction_programs() {
  return {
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
}

}  // namespace samebits::check
