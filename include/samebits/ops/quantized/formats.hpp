#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "samebits/graph/kinds/weight_format.hpp"

namespace samebits {

/// The quantized types of GGUF files, with the numbers that they have there.
enum class gguf_type : std::uint8_t {
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
};

/// The blocks of ONNX's MatMulNBits.
struct onnx_blocks {
  std::int64_t bits = 4;         ///< 4 or 8.
  std::int64_t block_size = 32;  ///< A power of two, from 16 on.
};

namespace detail {

/// In a file, a group of such a type takes as many bytes as it does in a panel.
struct gguf_format {
  gguf_type type;
  std::string_view name;
  weight_format format;

  std::int64_t group_bytes() const { return format.group_bytes() / weight_format::panel; }
};

/// Null if there is no such type.
inline const gguf_format* find_gguf_format(std::int64_t number) {
  using enum weight_format::scaling;
  static constexpr std::array<gguf_format, 8> all{{
      {gguf_type::q4_0, "Q4_0", {4, centred}},
      {gguf_type::q4_1, "Q4_1", {4, offsets}},
      {gguf_type::q5_0, "Q5_0", {5, centred}},
      {gguf_type::q5_1, "Q5_1", {5, offsets}},
      {gguf_type::q8_0, "Q8_0", {8, centred}},
      {gguf_type::q4_k, "Q4_K", {4, six_bit_steps, 256}},
      {gguf_type::q5_k, "Q5_K", {5, six_bit_steps, 256}},
      {gguf_type::q6_k, "Q6_K", {6, byte_steps, 256}},
  }};
  for (const gguf_format& known : all) {
    if (static_cast<std::int64_t>(known.type) == number) return &known;
  }
  return nullptr;
}

}  // namespace detail
}  // namespace samebits
