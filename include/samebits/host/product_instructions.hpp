#pragma once

#include <atomic>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "samebits/core/dtype.hpp"
#include "samebits/core/multipliers.hpp"
#include "samebits/host/epilogue.hpp"
#include "samebits/host/weight_formats.hpp"
#include "samebits/support/vector_units.hpp"

// What a product's loops need of each kind of vector unit. The multiply-adds are named
// instructions, since no compiler can be relied on to find them at -O2.

// NOLINTBEGIN(bugprone-macro-parentheses): attributes and templates cannot be put in parentheses.
namespace samebits::detail::product_units {

using signs = product_loops::signs;

/// Whether `unit` may use vectors of this width for dot products of four bytes. The setting is read
/// once, since packed weights depend on it.
inline bool multiplies_quads(vectors unit, vectors width) {
  static constinit std::atomic<int> allowed = -1;
  if (allowed < 0) allowed = allowed_multipliers() > multipliers::plain ? 1 : 0;
  if (allowed == 0 || unit < width) return false;
#if defined(__x86_64__)
  if (width == vectors::wide) return __builtin_cpu_supports("avx512vnni");
#endif
  return has_byte_dot_products();
}

// A unit's vectors have `bytes`, and six rows of `in_a_row` of them fill its registers. Its plain
// arithmetic is compiled under its `attributes` too: g++ would otherwise take the vectors apart
// before it inlines it. `run` compiles a whole loop for the unit.
#define SAMEBITS_VECTOR_UNIT(name, bytes, in_a_row, attributes)                            \
  template <class Word>                                                                    \
  struct name {                                                                            \
    using part = Word;                                                                     \
    using word = Word;                                                                     \
    using vector = typename vector_of<Word, (bytes) / sizeof(Word)>::type;                 \
    static constexpr int vectors_in_a_row = in_a_row;                                      \
                                                                                           \
    attributes static void broadcast(vector& to, Word x) { to = x - vector{}; }            \
    attributes static void add(vector& sum, const vector& x) { sum += x; }                 \
    attributes static void add_times_256(vector& sum, const vector& x) { sum += x * 256; } \
    attributes static void add_product(vector& sum, const vector& a, const vector& b) {    \
      sum += a * b;                                                                        \
    }                                                                                      \
    attributes static void make_final(vector& x) {                                         \
      const vector nan = canonical(std::numeric_limits<Word>::quiet_NaN()) - vector{};     \
      x = x == x ? x + vector{} : nan;                                                     \
    }                                                                                      \
    template <class Loop, class Job>                                                       \
    attributes static void run(const Job& job) {                                           \
      Loop::compute(job);                                                                  \
    }                                                                                      \
  }

SAMEBITS_VECTOR_UNIT(vectors_of_16, 16, 4, [[gnu::flatten]]);
#if defined(__x86_64__)
SAMEBITS_VECTOR_UNIT(vectors_of_32, 32, 2, SAMEBITS_NARROW_FLOAT_VECTORS);
SAMEBITS_VECTOR_UNIT(vectors_of_64, 64, 4, SAMEBITS_WIDE_VECTORS);
#endif

#undef SAMEBITS_VECTOR_UNIT

/// Whatever the program was compiled for. On 64-bit Arm that has NEON.
template <class Word, class Base = vectors_of_16<Word>>
struct portable : Base {
  using vector = typename Base::vector;
#if !defined(__x86_64__)
  using formats = narrow_lanes::formats;
  using epilogue = narrow_lanes::epilogue;
#endif

  SAMEBITS_WITHIN_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    if constexpr (std::integral<Word>) {
      Base::add_product(sum, a, b);
    } else {
#if defined(__aarch64__)
      if constexpr (sizeof(Word) == 4)
        __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
      if constexpr (sizeof(Word) == 8)
        __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(sum) : "w"(a), "w"(b));
#else
      for (std::size_t l = 0; l < sizeof(vector) / sizeof(Word); ++l)
        sum[l] = std::fma(a[l], b[l], sum[l]);
#endif
    }
  }
};

/// A word holds two terms of 16 bits.
template <bool LanesAreSigned>
struct portable_bytes : vectors_of_16<std::uint32_t> {
  using part = std::int16_t;
  static constexpr signs needs = signs::any;
#if !defined(__x86_64__)
  using bytes = narrow_lanes::byte_pairs<LanesAreSigned>;
#endif

  SAMEBITS_WITHIN_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    using with_sign = vector_of<std::int32_t, 4>::type;
    const auto high = [](const vector& x) { return reinterpret_cast<with_sign>(x) >> 16; };
    sum += reinterpret_cast<vector>(high(a) * high(b) + high(a << 16) * high(b << 16));
  }
};

#if defined(__x86_64__)

#define SAMEBITS_X86_UNIT(name, base, lanes, attributes)                                 \
  template <class Word>                                                                  \
  struct name : base<Word> {                                                             \
    using vector = typename base<Word>::vector;                                          \
    using formats = lanes::formats;                                                      \
    using epilogue = lanes::epilogue;                                                    \
                                                                                         \
    attributes static void multiply_add(vector& sum, const vector& a, const vector& b) { \
      vector x = sum;                                                                    \
      if constexpr (std::integral<Word>) {                                               \
        base<Word>::add_product(x, a, b);                                                \
      } else if constexpr (sizeof(Word) == 4) {                                          \
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(x) : "v"(a), "v"(b));                    \
      } else {                                                                           \
        __asm__("vfmadd231pd %2, %1, %0" : "+v"(x) : "v"(a), "v"(b));                    \
      }                                                                                  \
      sum = x;                                                                           \
    }                                                                                    \
  }

SAMEBITS_X86_UNIT(avx2, vectors_of_32, narrow_lanes, SAMEBITS_NARROW_FLOAT_VECTORS);
SAMEBITS_X86_UNIT(avx512, vectors_of_64, wide_lanes, SAMEBITS_WIDE_VECTORS);

#undef SAMEBITS_X86_UNIT

/// A word holds two terms of 16 bits. The instruction for bytes would saturate their pairs.
template <bool LanesAreSigned>
struct avx2_bytes : vectors_of_32<std::uint32_t> {
  using part = std::int16_t;
  using bytes = narrow_lanes::byte_pairs<LanesAreSigned>;
  static constexpr signs needs = signs::any;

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
struct avx512_vnni : vectors_of_64<std::uint32_t> {
  using part = std::uint8_t;
  using bytes = wide_lanes::byte_quads;
  static constexpr signs needs = signs::opposite;

  SAMEBITS_WIDE_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    vector x = sum;
    __asm__("vpdpbusd %2, %1, %0"
            : "+v"(x)
            : "v"(LanesAreSigned ? a : b), "v"(LanesAreSigned ? b : a));
    sum = x;
  }
};

/// The same instruction in narrow vectors, for processors without AVX-512.
template <bool LanesAreSigned>
struct avx_vnni : vectors_of_32<std::uint32_t> {
  using part = std::uint8_t;
  using bytes = narrow_lanes::byte_quads;
  static constexpr signs needs = signs::opposite;

  SAMEBITS_NARROW_FLOAT_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    vector x = sum;
    __asm__("%{vex%} vpdpbusd %2, %1, %0"
            : "+x"(x)
            : "x"(LanesAreSigned ? a : b), "x"(LanesAreSigned ? b : a));
    sum = x;
  }
};

#elif defined(__aarch64__)

/// A word holds four bytes, and those of both operands are signed or else unsigned.
template <bool LanesAreSigned>
struct neon_dot : vectors_of_16<std::uint32_t> {
  using part = std::uint8_t;
  using bytes = narrow_lanes::byte_quads;
  static constexpr signs needs = signs::equal;

  /// `sdot` or `udot`. An assembler for Armv8.0 refuses both, so they are encoded here, from the
  /// numbers in the registers' names.
  SAMEBITS_WITHIN_VECTORS
  static void multiply_add(vector& sum, const vector& a, const vector& b) {
    __asm__(
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"
        "31\n.set .Lsb_v\\n,\\n\n.endr\n"
        ".inst %c3 | .Lsb_%0 | (.Lsb_%1 << 5) | (.Lsb_%2 << 16)"
        : "+w"(sum)
        : "w"(a), "w"(b), "i"(LanesAreSigned ? 0x4e809400 : 0x6e809400));
  }
};

#endif

}  // namespace samebits::detail::product_units
// NOLINTEND(bugprone-macro-parentheses)
