// Made from kernels/scalar/philox.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view philox = R"cl(// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. Its counter is `block` and then the stream, and
// its key is the seed. A compiler finds that neighbours ask for the same block, and computes it
// once.
static inline uint4 sb_philox(ulong block, ulong seed, ulong stream) {
  uint a = block;
  uint b = block >> 32;
  uint c = stream;
  uint d = stream >> 32;
#pragma unroll
  for (uint turn = 0; turn < 10; ++turn) {
    const ulong low = (ulong)a * 0xd2511f53u;
    const ulong high = (ulong)c * 0xcd9e8d57u;
    a = (uint)(high >> 32) ^ b ^ ((uint)seed + turn * 0x9e3779b9u);
    b = high;
    c = (uint)(low >> 32) ^ d ^ ((uint)(seed >> 32) + turn * 0xbb67ae85u);
    d = low;
  }
  return (uint4)(a, b, c, d);
}

static inline uint sb_philox_word(long i, ulong seed, ulong stream) {
  const uint4 words = sb_philox(i >> 2, seed, stream);
  return i & 2 ? (i & 1 ? words.w : words.z) : (i & 1 ? words.y : words.x);
}

// Words 2 i and, above it, 2 i + 1.
static inline ulong sb_philox_pair(long i, ulong seed, ulong stream) {
  const uint4 words = sb_philox(i >> 1, seed, stream);
  return (ulong)(i & 1 ? words.w : words.y) << 32 | (i & 1 ? words.z : words.x);
}
)cl";
}  // namespace samebits::kernels
