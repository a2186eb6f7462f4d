// Bias, ReLU, local response normalization and pooling, on the shapes of AlexNet's first two
// layers. A photograph's gradients stand in for the convolutions' outputs.
#include "check.hpp"
#include "jobs.hpp"

namespace sb = samebits;

sb::tensor<float> layer(const sb::backend& b, int channels, int side) {
  const auto pixels = sb::reshape(b.upload(examples::chelsea()), {-1});
  const auto from = [&](int first) {
    return sb::reshape(sb::slice(pixels, 0, first, first + channels * side * side),
                       {1, channels, side, side});
  };
  const auto features = b.eval(sb::subtract<float>(from(30), from(0)));
  const auto bias = b.eval(sb::arange<float>(channels) * 0.125F - 4.F);
  return b.eval(jobs::alexnet_block(features, sb::reshape(bias, {channels, 1, 1})));
}

std::uint64_t both_layers(const sb::backend& b) {
  const auto first = layer(b, 96, 55);
  const auto second = layer(b, 256, 27);
  examples::require(first.shape() == sb::shape{1, 96, 27, 27}, "55 x 55 pools to 27 x 27");
  examples::require(second.shape() == sb::shape{1, 256, 13, 13}, "27 x 27 pools to 13 x 13");
  return examples::digest_of(b, first, second);
}

int main() { return examples::check(both_layers, 0x3e1e4303f63adfaa); }
