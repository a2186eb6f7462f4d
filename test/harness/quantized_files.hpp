#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/quantized.hpp"

namespace test {

/// Seeded weights as a file would have them: random bytes, but for scales of a moderate size.
class quantized_file {
 public:
  /// GGUF's types come first, and then ONNX's blocks in their variants.
  static constexpr unsigned gguf_kinds = 8;
  static constexpr unsigned kinds = 16;

  /// GGUF's rows are rounded up to whole blocks.
  quantized_file(unsigned kind, s64 outputs, s64 inputs, unsigned seed)
      : kind_(kind), random_(seed) {
    if (kind >= gguf_kinds) {
      make_onnx(outputs, inputs);
      return;
    }
    const sb::detail::gguf_format& of = gguf();
    shape = {outputs, sb::detail::round_up(inputs, of.format.group)};
    name = of.name;
    bytes = random_bytes(shape.count() / of.format.group * of.group_bytes());
    for (s64 at = 0; at < std::ssize(bytes); at += of.group_bytes()) {
      const sb::half scales[] = {sb::half(scale() / (of.format.group > 32 ? 32 : 1)),
                                 sb::half(scale())};
      std::memcpy(bytes.data() + at + (of.type == sb::gguf_type::q6_k ? 208 : 0), scales,
                  of.format.has_offsets() ? 4 : 2);
    }
  }

  sb::shape shape;
  std::string name;
  std::vector<u8> bytes;

  const sb::detail::gguf_format& gguf() const {
    constexpr int numbers[] = {2, 3, 6, 7, 8, 12, 13, 14};
    return *sb::detail::find_gguf_format(numbers[kind_]);
  }

  sb::quantized_weights on(const sb::backend& backend) const {
    if (kind_ < gguf_kinds)
      return sb::quantized_weights::from_gguf(backend, gguf().type, std::as_bytes(std::span(bytes)),
                                              shape);
    return sb::quantized_weights::from_onnx(backend, blocks_, shape, sb::view(bytes), scales_,
                                            zero_points_);
  }

 private:
  float scale() { return static_cast<float>(static_cast<int>(random_() % 20001) - 10000) * 1e-6F; }

  std::vector<u8> random_bytes(s64 count) {
    std::vector<u8> made(static_cast<std::size_t>(count));
    for (u8& x : made) x = static_cast<u8>(random_() >> 8);
    return made;
  }

  void make_onnx(s64 outputs, s64 inputs) {
    constexpr s64 block_sizes[] = {32, 16, 16, 128, 16, 64, 1024, 16};
    blocks_ = {(kind_ & 1) != 0 ? 8 : 4, block_sizes[kind_ % 8]};
    shape = {outputs, inputs};
    name = sb::format("ONNX's variant {}", kind_ % 8);
    const s64 count = sb::detail::divide_up(inputs, blocks_.block_size);
    bytes = random_bytes(outputs * count * blocks_.block_size * blocks_.bits / 8);
    const auto floats = generate<float>({outputs, count}, [&](s64) { return scale(); });
    scales_ = (kind_ & 4) != 0 ? sb::any_tensor(cpu().eval(sb::cast<sb::half>(floats))) : floats;
    if ((kind_ & 2) != 0)
      zero_points_ = tensor(random_bytes(outputs * sb::detail::divide_up(count * blocks_.bits, 8)));
  }

  unsigned kind_;
  std::minstd_rand random_;
  sb::onnx_blocks blocks_;
  sb::any_tensor scales_;
  std::optional<sb::any_tensor> zero_points_;
};

}  // namespace test
