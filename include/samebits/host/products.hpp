#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "samebits/graph/op.hpp"
#include "samebits/host/lanewise.hpp"
#include "samebits/host/product_instructions.hpp"
#include "samebits/host/product_tiles.hpp"

// The loops of graph/product_loops.hpp, for each kind of vector unit.

namespace samebits::detail {

/// Puts `Terms` bytes into each word, each as a `Part`.
template <class Part, int Terms = sizeof(std::uint32_t) / sizeof(Part)>
struct word_maker {
  SAMEBITS_WITHIN_VECTORS
  static void compute(const bytes_to_words& job) {
    // Inverting the top bit and taking it off again extends the sign.
    const int sign = job.is_signed && sizeof(Part) > 1 ? 0x80 : 0;
    const int flip = job.flips ? 0x80 : sign;
    const auto part = [=](std::uint8_t x) { return static_cast<Part>((x ^ flip) - sign); };
    const std::size_t length =
        (static_cast<std::size_t>(job.length) + vector_block - 1) / vector_block * vector_block;
    const std::int64_t pitch = job.byte_pitch;
    for (std::int64_t line = 0; line < job.lines; line += job.along_terms ? 1 : Terms) {
      const auto* from = reinterpret_cast<const std::uint8_t*>(job.bytes) + line * pitch;
      auto* to = reinterpret_cast<Part*>(job.words) +
                 (job.along_terms ? line * Terms : line) * job.word_pitch;
      if (job.along_terms) {
        SAMEBITS_INDEPENDENT_TURNS
        for (std::size_t i = 0; i < length; ++i) to[i] = part(from[i]);
        continue;
      }
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
        for (int t = 0; t < Terms; ++t) to[i * Terms + t] = part((from + t * pitch)[i]);
      }
    }
  }
};

template <class Unit, class Format>
struct unpacker {
  struct job {
    std::byte* words;
    const std::byte* packed;
    std::int64_t vectors;
  };

  SAMEBITS_WITHIN_VECTORS
  static void compute(const job& all) {
    const job own = all;
    for (std::int64_t i = 0; i < own.vectors; ++i) {
      typename Unit::vector x;
      Format().read_packed(x, own.packed + i * std::int64_t{sizeof x / 2});
      std::memcpy(own.words + i * std::int64_t{sizeof x}, &x, sizeof x);
    }
  }

  static void run(std::byte* words, const std::byte* packed, std::int64_t vectors) {
    Unit::template run<unpacker>(job{words, packed, vectors});
  }
};

/// The loops for one to `MostRows` rows.
template <class Unit, int MostRows, int Vectors, class Format = whole_words<Unit>,
          lanes_lie Lie = lanes_lie::packed>
constexpr product_loops::by_rows loops_by_rows() {
  const auto loop = []<int Rows>(std::integral_constant<int, Rows>) -> product_loops::loop {
    if constexpr (Rows > MostRows) {
      return nullptr;
    } else {
      return &Unit::template run<tile_of_sums<Unit, Rows, Vectors, Format, Lie>>;
    }
  };
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return product_loops::by_rows{
        loop(std::integral_constant<int, product_loops::row_counts[K]>())...};
  }
  (std::make_index_sequence<product_loops::row_counts.size()>());
}

template <class Unit, class Format, int MostRows = 2>
constexpr product_loops::in_place loops_in_place() {
  using enum lanes_lie;
  constexpr int widest = Unit::vectors_in_a_row;
  product_loops::in_place loops{2 * sizeof(typename Unit::vector) / sizeof(typename Unit::word),
                                loops_by_rows<Unit, MostRows, 2, Format, transposed>()};
  if constexpr (requires { &Format::read; })
    loops.side_by_side = loops_by_rows<Unit, MostRows, widest, Format, side_by_side>();
  if constexpr (Format::parts == 2) {
    // With one term in a word, a packed operand lies side by side.
    if constexpr (Format::element_bytes == 2) loops.packed = loops.side_by_side;
    if constexpr (Format::element_bytes == 1)
      loops.packed = loops_by_rows<Unit, MostRows, widest, Format, packed>();
    loops.unpack = &unpacker<Unit, Format>::run;
  }
  return loops;
}

/// `Transposing` is the unit for words that lie along the terms. Sixteen lines at a time would not
/// fit in one set of the first-level cache, where lines of 1024 floats all fall.
template <class Unit, class Transposing>
constexpr product_loops loops_of_unit() {
  using word = typename Unit::word;
  constexpr std::int64_t lanes = sizeof(typename Unit::vector) / sizeof(word);
  constexpr int widest = Unit::vectors_in_a_row;
  constexpr bool has_bytes = sizeof(typename Unit::part) < sizeof(word);
  product_loops loops{lanes, lanes * widest};
  loops.of_vectors[widest - 1] = loops_by_rows<Unit, 6, widest>();
  loops.of_vectors[0] = loops_by_rows<Unit, 8, 1>();
  loops.has_epilogue = takes_epilogue<Unit>;
  // Networks have many layers of 24 to 48 channels.
  if constexpr (lanes == 16) {
    if constexpr (has_bytes || std::same_as<word, float>) {
      loops.of_vectors[1] = loops_by_rows<Unit, 8, 2>();
      loops.of_vectors[2] = loops_by_rows<Unit, 8, 3>();
    }
  }
  if constexpr (has_bytes) {
    if constexpr (requires { typename Unit::bytes; })
      loops.of_own = loops_in_place<Unit, typename Unit::bytes>();
    loops.terms_in_word = sizeof(word) / sizeof(typename Unit::part);
    loops.to_words = &Unit::template run<word_maker<typename Unit::part>>;
    loops.needs = Unit::needs;
  } else {
    loops.of_own = loops_in_place<Transposing, whole_words<Transposing>, 6>();
  }
  if constexpr (std::same_as<word, float> && requires { typename Unit::formats; }) {
    loops.of_halves = loops_in_place<Unit, typename Unit::formats::halves>();
    loops.of_bfloat16s = loops_in_place<Unit, typename Unit::formats::bfloat16s>();
    loops.of_quantized = loops_in_place<Unit, typename Unit::formats::quantized>();
  }
  return loops;
}

template <class Unit, class Transposing = Unit>
inline constexpr product_loops loops_of = loops_of_unit<Unit, Transposing>();

template <bool LanesAreSigned>
const product_loops& loops_of_bytes([[maybe_unused]] vectors unit) {
  using namespace product_units;
#if defined(__x86_64__)
  if (multiplies_quads(unit, vectors::wide)) return loops_of<avx512_vnni<LanesAreSigned>>;
  if (multiplies_quads(unit, vectors::narrow)) return loops_of<avx_vnni<LanesAreSigned>>;
  if (unit != vectors::none) return loops_of<avx2_bytes<LanesAreSigned>>;
#elif defined(__aarch64__)
  if (multiplies_quads(unit, vectors::narrow)) return loops_of<neon_dot<LanesAreSigned>>;
#endif
  return loops_of<portable_bytes<LanesAreSigned>>;
}

/// The members are defined outside their class, so that ops/compiled/common.inc can leave them to a
/// library.
template <class Sum, class Element>
struct product_loops_of {
  static const product_loops& choose(vectors unit, dtype in_lanes);
  static lanewise_loop lanewise(vectors unit, dtype a, dtype b, const lanewise_taps& taps,
                                std::int64_t channels);
};

template <class Sum, class Element>
const product_loops& product_loops_of<Sum, Element>::choose([[maybe_unused]] vectors unit,
                                                            [[maybe_unused]] dtype in_lanes) {
  using namespace product_units;
  if constexpr (sizeof(Element) == 1) {
    return in_lanes == dtype::s8 ? loops_of_bytes<true>(unit) : loops_of_bytes<false>(unit);
  } else {
#if defined(__x86_64__)
    if (unit == vectors::wide) return loops_of<avx512<Sum>, avx2<Sum>>;
    if (unit == vectors::narrow) return loops_of<avx2<Sum>>;
#endif
    return loops_of<portable<Sum>>;
  }
}

template <class Sum, class Element>
lanewise_loop product_loops_of<Sum, Element>::lanewise([[maybe_unused]] vectors unit,
                                                       [[maybe_unused]] dtype a,
                                                       [[maybe_unused]] dtype b,
                                                       [[maybe_unused]] const lanewise_taps& taps,
                                                       [[maybe_unused]] std::int64_t channels) {
  using u8 = std::uint8_t;
  using s8 = std::int8_t;
  if constexpr (std::same_as<Element, float>) {
    return lanewise_loop_for<float, float>(unit, taps, channels);
  } else if constexpr (sizeof(Element) == 1) {
    if (a == dtype::s8)
      return (b == a ? lanewise_loop_for<s8, s8> : lanewise_loop_for<s8, u8>)(unit, taps, channels);
    return (b == a ? lanewise_loop_for<u8, u8> : lanewise_loop_for<u8, s8>)(unit, taps, channels);
  } else {
    return nullptr;
  }
}

}  // namespace samebits::detail
