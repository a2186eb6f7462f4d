#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/graph/views.hpp"
#include "samebits/ops/elementwise/elementary.hpp"
#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/indexing/assembly.hpp"

// Random numbers that depend on the seed, the stream and the element's row-major index alone. The
// functions are templates only so that a file compiles those that it calls.
namespace samebits {

SAMEBITS_RULE(random_key, x.is_integer(), "a seed or a stream is an integer");

namespace detail::ops {

/// Philox4x32-10. Each number holds two words, the first in its low bits.
constexpr std::pair<std::uint64_t, std::uint64_t> philox_block(std::uint64_t low,
                                                               std::uint64_t high,
                                                               std::uint64_t key) {
  constexpr std::uint64_t word = 0xffffffff;
#pragma GCC unroll 10
  for (std::uint64_t turn = 0; turn < 10; ++turn) {
    const std::uint64_t of_low = (low & word) * 0xd2511f53;
    const std::uint64_t of_high = (high & word) * 0xcd9e8d57;
    low = of_high << 32 | (((of_high ^ low) >> 32 ^ (key + turn * 0x9e3779b9)) & word);
    high = of_low << 32 | (((of_low ^ high) >> 32 ^ ((key >> 32) + turn * 0xbb67ae85)) & word);
  }
  return {low, high};
}

/// Piece i of the bits of Philox4x32-10, where a piece is one word or two.
template <class Piece>
struct philox {
  using u64 = std::uint64_t;
  using signature = Piece(std::int64_t, u64, u64);
  static constexpr std::string_view name = "random_bits";
  static constexpr int cost_in_additions = 16;

  static std::string opencl(std::string_view i, std::string_view seed, std::string_view stream) {
    return format("sb_philox_{}({}, {}, {})", sizeof(Piece) == 4 ? "word" : "pair", i, seed,
                  stream);
  }

  static auto reference(const auto& i, const auto& seed, const auto& stream) {
    return each(
        [](std::int64_t n, u64 key, u64 high) { return piece(static_cast<u64>(n), key, high); }, i,
        seed, stream);
  }

 private:
  static Piece piece(u64 i, u64 key, u64 stream) {
    constexpr u64 in_half = 8 / sizeof(Piece);
    const auto [low, high] = philox_block(i / in_half / 2, stream, key);
    const u64 takes_high = 0 - (i / in_half & 1);
    return static_cast<Piece>(((high & takes_high) | (low & ~takes_high)) >> i % in_half * 32);
  }
};

}  // namespace detail::ops

namespace detail {

/// The top 24 bits, as a fraction.
template <class Bits>
expr<float> unit_fraction(const Bits& bits) {
  return cast<float>(cast<std::int32_t>(bits >> 8U)) * 0x1p-24F;
}

/// A seed or a stream that is read at run time: one integer, modulo 2^64.
template <class Word, argument X>
expr<Word> philox_key(std::string_view who, const X& x) {
  if constexpr (any_operand<X>) {
    require<rules::random_key>(who, dtype_in(x));
    if (x.size() != 1)
      fail(who, "a seed or a stream is one integer, not of shape {}", x.shape().str());
    return reshape(cast_if_needed<Word>(x), {});
  } else {
    return constant(static_cast<Word>(x));
  }
}

/// Integers, of which at least one is a tensor or an expression.
template <class Seed, class Stream>
concept run_time_keys = (any_operand<Seed> && (any_operand<Stream> || std::integral<Stream>)) ||
                        (std::integral<Seed> && any_operand<Stream>);

// In these two, the seed and the stream may be scalars or expressions.

template <class Word, class Key>
expr<Word> philox_words(const shape& shape, const Key& seed, const Key& stream) {
  const auto index = reshape(arange<std::int64_t>(shape.count()), shape);
  return samebits::apply<ops::philox<Word>>(index, seed, stream);
}

template <class T, class Key>
expr<T> philox_normals(const shape& shape, const Key& seed, const Key& stream) {
  using word = bits_t<T>;
  const auto index = expand_dims(arange<std::int64_t>(divide_up(shape.count(), 2)), 1);
  const auto pair = samebits::apply<ops::philox<deferred<std::uint64_t, T>>>(index, seed, stream);
  const auto radius = sqrt(-2.F * log((cast<T>(cast<word>(pair)) + 1.F) * 0x1p-32F));
  const auto angle = unit_fraction(cast<word>(pair >> 32U)) * 6.2831855F;
  const auto both = radius * where(arange<bool>(2), sin(angle), cos(angle));
  return reshape(slice(reshape(both, {-1}), 0, 0, shape.count()), shape);
}

}  // namespace detail

/// Element i is word i % 4 of Philox4x32-10 with the counter (i / 4, stream) and the key `seed`.
template <std::same_as<std::uint32_t> T = std::uint32_t>
expr<T> random_bits(const shape& shape, std::uint64_t seed, std::uint64_t stream = 0) {
  return detail::philox_words<T>(shape, seed, stream);
}

/// Multiples of 2^-24, from 0 up to 1.
template <std::same_as<float> T = float>
expr<T> random_uniform(const shape& shape, std::uint64_t seed, std::uint64_t stream = 0) {
  return detail::unit_fraction(random_bits<detail::bits_t<T>>(shape, seed, stream));
}

/// Of mean 0 and variance 1, by Box and Muller's transform of each pair of words.
template <std::same_as<float> T = float>
expr<T> random_normal(const shape& shape, std::uint64_t seed, std::uint64_t stream = 0) {
  return detail::philox_normals<T>(shape, seed, stream);
}

// The same with a seed or a stream that is a tensor or an expression, such as a count of steps. One
// configured function then draws new numbers at each run.

template <class Seed, class Stream = int>
requires detail::run_time_keys<Seed, Stream>
auto random_bits(const shape& shape, const Seed& seed, const Stream& stream = 0) {
  using key = detail::deferred<std::uint64_t, Seed>;
  return detail::philox_words<std::uint32_t>(shape, detail::philox_key<key>("random_bits", seed),
                                             detail::philox_key<key>("random_bits", stream));
}

template <class Seed, class Stream = int>
requires detail::run_time_keys<Seed, Stream>
auto random_uniform(const shape& shape, const Seed& seed, const Stream& stream = 0) {
  return detail::unit_fraction(random_bits(shape, seed, stream));
}

template <class Seed, class Stream = int>
requires detail::run_time_keys<Seed, Stream>
auto random_normal(const shape& shape, const Seed& seed, const Stream& stream = 0) {
  using key = detail::deferred<std::uint64_t, Seed>;
  return detail::philox_normals<float>(shape, detail::philox_key<key>("random_normal", seed),
                                       detail::philox_key<key>("random_normal", stream));
}

}  // namespace samebits
