// The difference of two quantized images, each with its own scale and zero point. The floats
// between them never reach memory.
#include "check.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;

sb::expr<u8> quantized_difference(const sb::expr<u8>& a, const sb::expr<u8>& b) {
  const auto difference = sb::dequantize(a, 0.02F, u8{10}) - sb::dequantize(b, 0.015F, u8{3});
  return sb::quantize<u8>(difference, 0.03F, u8{128});
}

std::uint64_t subtract_mirror_image(const sb::backend& b) {
  const auto photo = b.upload(examples::camera());
  return examples::digest_of(b, b.eval(quantized_difference(photo, sb::flip(photo, 1))));
}

int main() { return examples::check(subtract_mirror_image, 0xe94063baf854fc55); }
