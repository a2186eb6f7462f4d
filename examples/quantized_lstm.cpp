// An LSTM whose weights, inputs and outputs are bytes, and whose cell state has 16 bits. Its matrix
// product is exact, on the integer path.
#include <tuple>
#include <utility>

#include "check.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;

constexpr float data_scale = 1.F / 128;  // of inputs and outputs, whose zero is 128
constexpr float weight_scale = 1.F / 256;
constexpr float cell_scale = 1.F / 2048;

/// One step. `weights` are (4 * H, inputs + H), for the gates i, o, f and c.
std::pair<sb::expr<u8>, sb::expr<s16>> step(const sb::expr<u8>& x, const sb::expr<u8>& h,
                                            const sb::expr<s16>& c,
                                            const sb::expr<std::int8_t>& weights,
                                            const sb::expr<s32>& bias) {
  const auto centred = sb::subtract<std::int8_t>(sb::concatenate(1, x, h), sb::constant(u8{128}));
  const auto sums = sb::matmul<s32>(centred, sb::transpose(weights)) + bias;
  const auto gates = sb::split(sb::cast<float>(sums) * (data_scale * weight_scale), 4, 1);
  const auto kept = sb::sigmoid(gates[2]) * sb::dequantize(c, cell_scale, 0);
  const auto cell =
      sb::quantize<s16>(kept + sb::sigmoid(gates[0]) * sb::tanh(gates[3]), cell_scale, 0);
  const auto output = sb::sigmoid(gates[1]) * sb::tanh(sb::dequantize(cell, cell_scale, 0));
  return {sb::quantize<u8>(output, data_scale, 128), cell};
}

std::uint64_t run_sequence(const sb::backend& b) {
  constexpr int steps = 10, batch = 2, inputs = 8, hidden = 16;
  const auto x = b.eval(sb::cast<u8>(sb::random_bits({steps, batch, inputs}, 1)));
  const auto weights =
      b.eval(sb::cast<std::int8_t>(sb::random_bits({4 * hidden, inputs + hidden}, 2)));
  const auto bias = b.eval(sb::cast<s32>(sb::random_bits({4 * hidden}, 3) >> 18U));

  const auto h = b.eval(sb::full<u8>({batch, hidden}, 128));
  const auto c = b.eval(sb::full<s16>({batch, hidden}, 0));
  for (int t = 0; t < steps; ++t) {
    const auto [next_h, next_c] =
        step(sb::squeeze(sb::slice(x, 0, t, t + 1), 0), h, c, weights, bias);
    b.assign(std::tie(h, c), std::tuple(next_h, next_c));
  }

  // The same layer in float.
  const sb::cpu cpu;
  const auto on_host = [&](const auto& tensor) { return cpu.upload(b.download(tensor)); };
  const auto parts =
      sb::split(sb::expand_dims(sb::dequantize(on_host(weights), weight_scale, 0), 0), {inputs}, 2);
  const auto biases =
      sb::expand_dims(sb::cast<float>(on_host(bias)) * (data_scale * weight_scale), 0);
  const auto exact =
      std::get<1>(sb::lstm(sb::dequantize(on_host(x), data_scale, 128), parts[0], parts[1],
                           {.bias = sb::pad(biases, 1, 0, 4 * hidden, 0)}));
  examples::require(
      cpu.item(sb::max(sb::abs(exact - sb::dequantize(on_host(h), data_scale, 128)))) < data_scale,
      "the output is within one step of the float layer's");
  return examples::digest_of(b, h, c);
}

int main() { return examples::check(run_sequence, 0xd0e3fc0cd6412efb); }
