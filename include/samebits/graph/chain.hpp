#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "samebits/support/vector_units.hpp"

// A *chain* is several cheap element-wise operators that `sb::cpu` runs in one pass. It is a
// program for a machine with one accumulator, which is eight vector registers wide, so values stay
// in registers from one operator to the next. Every value has a 32-bit lane: a float, an integer,
// or a bool as 0 or 1.

namespace samebits::detail {

/// With the accumulator x, and the operands m and n in memory.
enum class opcode : std::uint8_t {
  none,

  // x = x op m. Each is followed by its mirror image, x = m op x, unless the two are equal.
  subtract,
  subtract_from,
  divide,
  divide_into,
  subtract_integer,
  subtract_integer_from,
  less,
  greater,
  less_equal,
  greater_equal,
  add,
  multiply,
  minimum,
  maximum,
  add_integer,
  multiply_integer,
  equal,
  not_equal,

  negate,
  abs,
  isnan,
  integer_to_float,
  round_to_byte,  ///< To the nearest unsigned one.
  widen,          ///< From a 16-bit float. Loading it has done that.

  fma,       ///< x * m + n
  fma_onto,  ///< m * n + x
  where,     ///< x ? m : n
  quantize_unsigned,
  quantize_signed,
  dequantize,  ///< (x - n) * m

  load,
  load_unsigned_bytes,
  load_signed_bytes,
  load_halves,
  load_bfloat16s,
  keep,     ///< It stores x as m, for a later instruction.
  operand,  ///< It names n for the instruction before it.

  // One of these ends a chain.
  store_floats,
  store_words,
  store_bytes,
};

/// `place` counts a chain's operands, and then the values that it keeps.
struct chain_instruction {
  opcode code;
  std::uint8_t place = 0;
};

struct chain_call {
  static constexpr std::size_t most_operators = 24;
  static constexpr std::size_t most_operands = 2 * most_operators + 1;
  static constexpr std::size_t most_kept = most_operators + most_operands;

  std::span<const chain_instruction> program;
  std::byte* out;  ///< It may be an operand of its own size.
  std::int64_t out_size;
  const void** operands;

  /// Of each operand's elements. It is negated if the operand has just one, which serves all.
  std::span<const std::int64_t> sizes;
  std::int64_t count;
};

/// An operator as an instruction of a chain.
struct chain_link {
  opcode code = opcode::none;
  void (*run)(const chain_call&, vectors) = nullptr;
};

}  // namespace samebits::detail
