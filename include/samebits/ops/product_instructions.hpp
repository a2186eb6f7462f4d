#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "samebits/core/vector_units.hpp"

// What a product's loops need of a vector unit: its vectors, how many of them make a row of a tile
// so that six rows fill its registers, one multiply-add, and `run`, which compiles a loop for it.
// The instructions are named, since no compiler can be relied on to find them at -O2.

namespace samebits::detail::product_units {

template <class Word, std::size_t Bytes, int VectorsInARow>
struct unit {
  using word = Word;
  using vector = typename vector_of<Word, Bytes / sizeof(Word)>::type;
  static constexpr int vectors_in_a_row = VectorsInARow;
};

/// Whatever the program was compiled for. On 64-bit Arm that has NEON.
template <class Word>
struct portable : unit<Word, 16, 4> {
  using vector = typename portable::unit::vector;

  SAMEBITS_WITHIN_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    if constexpr (std::integral<Word>) {
      sum += a * b;
    } else {
#if defined(__aarch64__)
      if constexpr (sizeof(Word) == 4) __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
      if constexpr (sizeof(Word) == 8) __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(sum) : "w"(a), "w"(b));
#else
      for (std::size_t l = 0; l < sizeof(vector) / sizeof(Word); ++l)
        sum[l] = std::fma(a[l], b[l], sum[l]);
#endif
    }
  }

  template <class Loop, class Job>
  [[gnu::flatten]] static void run(const Job& job) {
    Loop::compute(job);
  }
};

/// A word holds two terms of 16 bits.
struct portable_bytes : portable<std::uint32_t> {
  using part = std::int16_t;

  SAMEBITS_WITHIN_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    using with_sign = vector_of<std::int32_t, 4>::type;
    const auto high = [](const vector& x) { return reinterpret_cast<with_sign>(x) >> 16; };
    sum += reinterpret_cast<vector>(high(a) * high(b) + high(a << 16) * high(b << 16));
  }
};

#if defined(__x86_64__)

#define SAMEBITS_X86_UNIT(name, bytes, vectors_in_a_row, attributes)                            \
  template <class Word>                                                                         \
  struct name : unit<Word, bytes, vectors_in_a_row> {                                           \
    using vector = typename name::unit::vector;                                                 \
                                                                                                \
    attributes static void multiply_add(vector& sum, const vector& a, const vector& b) {        \
      vector x = sum;                                                                           \
      if constexpr (std::integral<Word>) {                                                      \
        x += a * b;                                                                             \
      } else if constexpr (sizeof(Word) == 4) {                                                 \
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(x) : "v"(a), "v"(b));                           \
      } else {                                                                                  \
        __asm__("vfmadd231pd %2, %1, %0" : "+v"(x) : "v"(a), "v"(b));                           \
      }                                                                                         \
      sum = x;                                                                                  \
    }                                                                                           \
                                                                                                \
    template <class Loop, class Job>                                                            \
    attributes static void run(const Job& job) {                                                \
      Loop::compute(job);                                                                       \
    }                                                                                           \
  }

SAMEBITS_X86_UNIT(avx2, 32, 2, SAMEBITS_NARROW_FLOAT_VECTORS);
SAMEBITS_X86_UNIT(avx512, 64, 4, SAMEBITS_WIDE_VECTORS);

#undef SAMEBITS_X86_UNIT

/// A word holds two terms of 16 bits. The instruction for bytes would saturate their pairs.
struct avx2_bytes : avx2<std::uint32_t> {
  using part = std::int16_t;

  SAMEBITS_NARROW_FLOAT_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    vector x = sum;
    vector pairs;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(x), "=&x"(pairs) : "x"(a), "x"(b));
    sum = x;
  }
};

/// A word holds four bytes. One operand's are unsigned, and the other's signed.
template <bool LanesAreSigned>
struct vnni_bytes : avx512<std::uint32_t> {
  using part = std::uint8_t;

  SAMEBITS_WIDE_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    vector x = sum;
    __asm__("vpdpbusd %2, %1, %0" : "+v"(x) : "v"(LanesAreSigned ? a : b), "v"(LanesAreSigned ? b : a));
    sum = x;
  }
};

#endif

}  // namespace samebits::detail::product_units
