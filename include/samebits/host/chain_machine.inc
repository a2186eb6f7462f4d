// The loop of chain_machine.hpp, for one vector unit.

/// `x` is already divided by the scale. Adding 1.5 * 2^23 rounds it, and leaves it in the low bits.
SAMEBITS_LANES inline floats quantized(floats x, floats zero, float lowest) {
  const floats offset = __builtin_convertvector(reinterpret_cast<ints>(zero), floats);
  const floats inside = lesser(greater(x == x ? x : 0, lowest - offset), lowest + 255 - offset);
  return with_bits(bits_of(inside + 0x1.8p23F) + (bits_of(zero) - bits_of(all(0x1.8p23F))));
}

SAMEBITS_LANES inline floats as_float(words x) {
  return __builtin_convertvector(reinterpret_cast<ints>(x), floats);
}

/// Each instruction is a case of its own, so no compiler can contract two of them.
template <int Registers>
SAMEBITS_LANES void run_chain(const chain_instruction* program, const chain_place* places,
                              std::int64_t first, std::int64_t stop) {
  constexpr float nan = canonical(std::numeric_limits<float>::quiet_NaN());
  floats accumulator[Registers] = {};
  const chain_instruction* next = program;

// Runs a statement on each register x, whose operands are at m and n.
#define SAMEBITS_ON_EACH(...)                                                \
  _Pragma("GCC unroll 8") for (int r = 0; r < Registers; ++r, m += m_step) { \
    floats& x = accumulator[r];                                              \
    __VA_ARGS__;                                                             \
  }
#define SAMEBITS_CASE(name, value)         \
  case opcode::name:                       \
    SAMEBITS_ON_EACH(x = with_bits(value)) \
    continue
#define SAMEBITS_CASE_OF_THREE(name, value)               \
  case opcode::name: {                                    \
    const chain_place& other = places[next++->place];     \
    const std::byte* n = other.data + first * other.size; \
    SAMEBITS_ON_EACH(x = (value), n += other.step)        \
    continue;                                             \
  }

  while (true) {
    const chain_instruction now = *next++;
    std::byte* m = places[now.place].data + first * places[now.place].size;
    const std::int64_t m_step = places[now.place].step;
    switch (now.code) {
      SAMEBITS_CASE(subtract, x - load(m));
      SAMEBITS_CASE(subtract_from, load(m) - x);
      SAMEBITS_CASE(divide, x / load(m));
      SAMEBITS_CASE(divide_into, load(m) / x);
      SAMEBITS_CASE(subtract_integer, bits_of(x) - load<words>(m));
      SAMEBITS_CASE(subtract_integer_from, load<words>(m) - bits_of(x));
      SAMEBITS_CASE(less, (x < load(m)) & 1);
      SAMEBITS_CASE(greater, (x > load(m)) & 1);
      SAMEBITS_CASE(less_equal, (x <= load(m)) & 1);
      SAMEBITS_CASE(greater_equal, (x >= load(m)) & 1);
      SAMEBITS_CASE(add, x + load(m));
      SAMEBITS_CASE(multiply, x * load(m));
      SAMEBITS_CASE(minimum, minimum(x, load(m)));
      SAMEBITS_CASE(maximum, maximum(x, load(m)));
      SAMEBITS_CASE(add_integer, bits_of(x) + load<words>(m));
      SAMEBITS_CASE(multiply_integer, bits_of(x) * load<words>(m));
      SAMEBITS_CASE(equal, (x == load(m)) & 1);
      SAMEBITS_CASE(not_equal, (x != load(m)) & 1);
      SAMEBITS_CASE(negate, -x);
      SAMEBITS_CASE(abs, magnitude(x));
      SAMEBITS_CASE(isnan, (x != x) & 1);
      SAMEBITS_CASE(integer_to_float, as_float(bits_of(x)));
      SAMEBITS_CASE(round_to_byte, quantized(x, floats{}, 0));
      SAMEBITS_CASE_OF_THREE(fma, fma(x, load(m), load(n)))
      SAMEBITS_CASE_OF_THREE(fma_onto, fma(load(m), load(n), x))
      SAMEBITS_CASE_OF_THREE(where, bits_of(x) != 0 ? load(m) : load(n))
      SAMEBITS_CASE(quantize_unsigned, quantized(x, load(m), 0));
      SAMEBITS_CASE(quantize_signed, quantized(x, load(m), -128));
      SAMEBITS_CASE_OF_THREE(dequantize, as_float(bits_of(x) - load<words>(n)) * load(m))
      SAMEBITS_CASE(load, load(m));
      SAMEBITS_CASE(load_unsigned_bytes, load_bytes<false>(m));
      SAMEBITS_CASE(load_signed_bytes, load_bytes<true>(m));
      SAMEBITS_CASE(load_halves, load_halves(m));
      SAMEBITS_CASE(load_bfloat16s, load_shorts(m) << 16);
      case opcode::keep: SAMEBITS_ON_EACH(store(m, x)) continue;
      case opcode::none:
      case opcode::widen:
      case opcode::operand: continue;
      case opcode::store_floats: SAMEBITS_ON_EACH(store(m, x == x ? x : nan)) break;
      case opcode::store_words: SAMEBITS_ON_EACH(store(m, x)) break;
      case opcode::store_bytes: SAMEBITS_ON_EACH(store_bytes(m, reinterpret_cast<ints>(x))) break;
    }
    first += Registers * std::int64_t{lanes};
    if (first == stop) return;
    next = program;
  }

#undef SAMEBITS_CASE_OF_THREE
#undef SAMEBITS_CASE
#undef SAMEBITS_ON_EACH
}
