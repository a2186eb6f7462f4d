#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "samebits/core/dtype.hpp"
#include "samebits/graph/chain.hpp"
#include "samebits/host/lanes.hpp"

// The interpreter of graph/chain.hpp.

namespace samebits::detail {

/// Where the values of an operand, or of the result, lie.
struct chain_place {
  std::byte* data;
  std::int64_t size;  ///< Of an element. It is 0 if every block is at `data`.
  std::int64_t step;  ///< From one vector to the next, in bytes.
};

/// Runs a program on the elements from `first` up to `stop`, which are whole blocks.
using chain_loop = void (*)(const chain_instruction* program, const chain_place* places,
                            std::int64_t first, std::int64_t stop);

namespace narrow_lanes {
#define SAMEBITS_LANES SAMEBITS_NARROW_FLOAT_VECTORS
#include "samebits/host/chain_machine.inc"
#undef SAMEBITS_LANES
}  // namespace narrow_lanes

#if defined(__x86_64__)
namespace wide_lanes {
#define SAMEBITS_LANES SAMEBITS_WIDE_VECTORS
#include "samebits/host/chain_machine.inc"
#undef SAMEBITS_LANES
}  // namespace wide_lanes
#endif

/// One call of a chain. It is a template only so that a file compiles it if it is used.
template <int Registers = 8>
class chain_machine {
 public:
  static void run(const chain_call& call, [[maybe_unused]] vectors unit) {
#if defined(__x86_64__)
    if (unit == vectors::wide) {
      return chain_machine(call, wide_lanes::lanes)
          .run(wide_lanes::run_chain<Registers>, wide_lanes::run_chain<1>);
    }
#endif
    chain_machine(call, narrow_lanes::lanes)
        .run(narrow_lanes::run_chain<Registers>, narrow_lanes::run_chain<1>);
  }

 private:
  static constexpr std::size_t widest = 64;  // in bytes

  // NOLINTNEXTLINE(*-member-init): each call fills what it uses.
  chain_machine(const chain_call& call, std::int64_t lanes) : call_(call), lanes_(lanes) {
    const std::size_t operands = call.sizes.size();
    for (std::size_t k = 0; k < operands; ++k) {
      const std::int64_t size = call.sizes[k];
      auto* const data = static_cast<std::byte*>(const_cast<void*>(call.operands[k]));
      places_[k] = size > 0 ? chain_place{data, size, size * lanes} : chain_place{single_[k], 0, 0};
      if (size < 0) repeat(single_[k], data, -size);
    }
    // The last instruction names the place after all others.
    for (std::size_t k = operands; k < call.program.back().place; ++k)
      places_[k] = {kept_[k - operands], 0, 4 * lanes};
    out() = {call.out, call.out_size, call.out_size * lanes};
  }

  static void repeat(std::byte* to, const std::byte* element, std::int64_t size) {
    std::uint32_t word = 0;
    std::memcpy(&word, element, 1);
    if (size >= 2) std::memcpy(&word, element, 2);
    if (size == 4) std::memcpy(&word, element, 4);
    word *= size == 1 ? 0x01010101 : size == 2 ? 0x00010001 : 1;
    const auto words = vector_of<std::uint32_t, widest / 4>::type{} + word;
    std::memcpy(to, &words, widest);
  }

  chain_place& out() { return places_[call_.program.back().place]; }

  void run(chain_loop of_blocks, chain_loop of_vectors) {
    const std::int64_t in_vectors = call_.count & -lanes_;
    const std::int64_t in_blocks = call_.count & -(Registers * lanes_);
    if (in_blocks > 0 && call_.count > in_blocks + lanes_)
      return run_with_last_block(of_blocks, in_blocks);
    if (in_blocks > 0) of_blocks(call_.program.data(), places_, 0, in_blocks);
    if (in_vectors > in_blocks) of_vectors(call_.program.data(), places_, in_blocks, in_vectors);
    if (in_vectors == call_.count) return;

    // The last few elements are copied to a vector of their own, with zeros after them.
    const auto bytes_left = [&](const chain_place& x) {
      return static_cast<std::size_t>((call_.count - in_vectors) * x.size);
    };
    for (std::size_t k = 0; k < call_.sizes.size(); ++k) {
      chain_place& x = places_[k];
      if (x.size == 0) continue;
      std::memset(single_[k], 0, widest);
      std::memcpy(single_[k], x.data + in_vectors * x.size, bytes_left(x));
      x.data = single_[k];
    }
    out().data = single_[call_.sizes.size()];
    of_vectors(call_.program.data(), places_, 0, lanes_);
    std::memcpy(call_.out + in_vectors * call_.out_size, out().data, bytes_left(out()));
  }

  /// The rest is computed as the last whole block: first and apart, since the result may overwrite
  /// an operand.
  void run_with_last_block(chain_loop of_blocks, std::int64_t in_blocks) {
    alignas(widest) std::byte last[Registers * widest];
    const std::int64_t first = call_.count - Registers * lanes_;
    const chain_place whole = std::exchange(out(), {last, 0, out().step});
    of_blocks(call_.program.data(), places_, first, call_.count);
    out() = whole;
    of_blocks(call_.program.data(), places_, 0, in_blocks);
    std::memcpy(whole.data + first * whole.size, last,
                static_cast<std::size_t>(Registers * whole.step));
  }

  alignas(widest) std::byte single_[chain_call::most_operands + 1][widest];
  alignas(widest) std::byte kept_[chain_call::most_kept][Registers * widest];
  chain_place places_[chain_call::most_operands + chain_call::most_kept + 1];
  const chain_call& call_;
  std::int64_t lanes_;
};

}  // namespace samebits::detail
