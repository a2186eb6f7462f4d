#pragma once

#include <cstdint>
#include <samebits/cpu.hpp>

/// Four whole jobs, as plain functions of expressions that run on any backend.
namespace jobs {

namespace sb = samebits;
using i8 = std::int8_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;

struct motion {
  sb::expr<u8> mask;               ///< 255 where the frame has moved.
  sb::expr<std::uint64_t> counts;  ///< The moving pixels of each zone.
  sb::expr<u8> background;         ///< The old one, an eighth of the way to the frame.
};

/// Compares a grey frame with the running background. Zones must divide the frame evenly.
inline motion detect_motion(const sb::expr<u8>& frame, const sb::expr<u8>& background,
                            std::int64_t zone_height, std::int64_t zone_width) {
  const auto moving = sb::absdiff(frame, background) > 25;
  const auto zones =
      sb::reshape(moving, {frame.shape()[0] / zone_height, zone_height, -1, zone_width});
  const auto blend = sb::cast<float>(background) * 0.875F + sb::cast<float>(frame) * 0.125F;
  return {sb::where(moving, u8{255}, u8{0}), sb::sum(zones, {1, 3}),
          sb::cast<u8>(blend, sb::nearest_even)};
}

/// The mean of a stack of frames.
inline sb::expr<u16> mean_frame(const sb::expr<u16>& stack) {
  return sb::cast<u16>(sb::mean(stack, {0}), sb::nearest_even);
}

/// Transmission in ten-thousandths, and 0 at a pixel that does not answer to light.
inline sb::expr<u16> correct_flat_field(const sb::expr<u16>& raw, const sb::expr<u16>& dark,
                                        const sb::expr<u16>& flat) {
  const auto signal = sb::cast<float>(sb::subtract(raw, dark, sb::saturate));
  const auto gain = sb::cast<float>(sb::subtract(flat, dark, sb::saturate));
  return sb::cast<u16>(sb::where(gain == 0.F, 0.F, signal / gain) * 10000.F, sb::nearest_even);
}

/// The middle 224 x 224 of a BGR image (height, width, 3), as normalized RGB planes. `mean` and
/// `deviation` have shape (3, 1, 1).
inline sb::expr<float> classifier_input(const sb::expr<u8>& bgr, const sb::expr<float>& mean,
                                        const sb::expr<float>& deviation) {
  const std::int64_t top = (bgr.shape()[0] - 224) / 2;
  const std::int64_t left = (bgr.shape()[1] - 224) / 2;
  const auto crop = sb::slice(sb::slice(bgr, 0, top, top + 224), 1, left, left + 224);
  const auto planes = sb::transpose(sb::flip(crop, 2), {2, 0, 1});
  return (sb::cast<float>(planes) / 255.F - mean) / deviation;
}

struct classes {
  sb::expr<float> probabilities;
  sb::expr<std::int64_t> best;
};

/// From quantized logits (batch, classes).
inline classes classifier_output(const sb::expr<i8>& logits, float scale, i8 zero) {
  const auto probabilities = sb::softmax(sb::dequantize(logits, scale, zero), 1);
  return {probabilities, sb::argmax(probabilities, 1)};
}

/// What follows a convolution in AlexNet. `x` is (batch, channels, height, width), and `bias`
/// (channels, 1, 1).
inline sb::expr<float> alexnet_block(const sb::expr<float>& x, const sb::expr<float>& bias) {
  const auto normalized = sb::lrn(sb::relu(x + bias), {.size = 5, .alpha = 1e-4F, .beta = 0.75F});
  return sb::max_pool(normalized, {.axes = {2, 3}, .size = {3, 3}, .stride = {2, 2}});
}

}  // namespace jobs
