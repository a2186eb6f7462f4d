// The loops of loops.hpp, for one vector unit. A lane has one column.

/// Word j + 4 h of a block's levels, for the columns that `from` points to.
template <int Bits>
SAMEBITS_LANES words read_levels(const std::byte* from, int j, int h) {
  if constexpr (Bits == 8) return load<words>(from + (j + 4 * h) * 128);
  words x = load<words>(from + j * 128) >> 4 * h & 0x0f0f0f0fU;
  if constexpr (Bits == 5) x |= load<words>(from + 512) >> (j + 4 * h) << 4 & 0x10101010U;
  if constexpr (Bits == 6) x |= load<words>(from + 512 + h * 128) >> 2 * j << 4 & 0x30303030U;
  return x;
}

SAMEBITS_LANES inline floats as_floats(ints x) { return __builtin_convertvector(x, floats); }

SAMEBITS_LANES inline ints load_nibbles(const std::byte* from, std::size_t column) {
  return load_bytes<false>(from + column % 16) >> static_cast<int>(column / 16 * 4) & 15;
}

/// Decodes the scales of block `b` of the group at `head` into the lines of one block of a run.
SAMEBITS_LANES inline void read_scales(float* scales, float* others, const weight_format& format,
                                       const std::byte* head, std::int64_t b) {
  using enum weight_format::scaling;
  constexpr std::size_t panel = weight_format::panel;
#pragma GCC unroll 2
  for (std::size_t c = 0; c < panel; c += lanes) {
    if (format.is == six_bit_steps) {
      const std::byte* const steps = head + 128 + 48 * b;
      const ints both = load_bytes<false>(steps + c);
      store(scales + c, load_halves(head + 2 * c) * as_floats(both & 63));
      store(others + c, -load_halves(head + 64 + 2 * c) *
                            as_floats((both >> 6 << 4) | load_nibbles(steps + 32, c)));
    } else if (format.is == byte_steps) {
      for (std::size_t at = c; at < 2 * panel; at += panel)
        store(scales + at,
              load_halves(head + 2 * c) * as_floats(load_bytes<true>(head + 64 + 64 * b + at)));
    } else {
      for (std::size_t set = 0, at = c; set < static_cast<std::size_t>(format.sets());
           ++set, at += panel) {
        store(scales + at,
              format.has_float_scales ? load(head + 4 * at) : load_halves(head + 2 * at));
        if (format.is != zero_points) continue;
        const std::byte* const zeros = head + format.past_scales();
        store(others + at, as_floats(-(format.bits == 8 ? load_bytes<false>(zeros + at)
                                                        : load_nibbles(zeros + 16 * set, c))));
      }
      if (format.is == offsets) store(others + c, load_halves(head + 64 + 2 * c));
    }
  }
}

template <int Bits>
SAMEBITS_LANES void prepare_run(const run_to_prepare& job) {
  const weight_format format = job.format;
  weight_run& run = job.made;
  const std::int64_t in_group = format.blocks_in_group();
  const std::int64_t head_bytes = format.head_bytes();
  const std::int64_t group_bytes = format.group_bytes();
  const std::byte* head =
      job.panel +
      (job.first_block >> std::countr_zero(static_cast<std::uint64_t>(in_group))) * group_bytes;
  for (std::int64_t i = 0, b = job.first_block & (in_group - 1), count = run.blocks; i < count;
       ++i, ++b) {
    if (b == in_group) {
      head += group_bytes;
      b = 0;
    }
    const std::byte* const levels = head + head_bytes + b * 128 * Bits;
    run.levels[i] = levels;
    run.heads[i] = {head, b};
    if (!job.unpacks) continue;
    read_scales(run.scales[2 * i], run.others[2 * i], format, head, b);
    if (Bits == 8) continue;
    run.levels[i] = run.unpacked[i];
    for (std::size_t at = 0; at < 128; at += sizeof(words)) {
#pragma GCC unroll 8
      for (int n = 0; n < 8; ++n)
        store(run.unpacked[i] + n * 128 + at, read_levels<Bits>(levels + at, n % 4, n / 4));
    }
  }
}

/// `Rows` rows times a run whose levels lie as those of `Bits` bits do. `Dot` multiplies bytes, and
/// takes levels with `Bias` taken off. With `Streams` it reads the scales as it comes to them, and
/// so all memory in order.
template <class Dot, int Bias, int Bits, int Rows, bool Streams = false>
SAMEBITS_LANES void multiply_run(const quantized_tile& tile) {
  constexpr int across = std::min<int>(weight_format::panel / lanes, Rows == 1 ? 4 : 2);
  weight_run& run = tile.run;
  const weight_format format = tile.format;
  const bool has_parts = format.parts() == 2;
  const bool has_offsets = format.has_offsets();
  const bool has_zero_points = format.has_zero_points();
  const auto shift = static_cast<std::int32_t>(Bias - format.centre());
  for (std::size_t column = 0; column < weight_format::panel; column += across * lanes) {
    floats sums[Rows * across]{};
    for (std::int64_t b = 0; b < run.blocks; ++b) {
      const std::byte* const levels = run.levels[b] + 4 * column;
      const auto row = [&](int r) SAMEBITS_LAMBDA_WITHIN_VECTORS -> const row_block& {
        return tile.rows[r * tile.row_pitch + b];
      };
      if (Streams && column == 0) {
        // With one row, all the time goes to waiting for the weights.
        constexpr int bytes_ahead = 12 << 10;
#pragma GCC unroll 18
        for (int line = 0; line < 128 * Bits + 128; line += 64)
          prefetch<cache_level::first>(levels, bytes_ahead + line);
        read_scales(run.scales[2 * b], run.others[2 * b], format, run.heads[b].group,
                    run.heads[b].block);
      }
      words totals[Rows * across]{};
#pragma GCC unroll 2
      for (int h = 0; h < 2; ++h) {
        const auto sum_of = [&](int r) SAMEBITS_LAMBDA_WITHIN_VECTORS {
          const std::int32_t* const of = row(r).sums;
          return !has_parts ? of[0] : h == 0 ? of[1] : of[0] - of[1];
        };
        if (h == 0 || has_parts) {
#pragma GCC unroll 12
          for (int i = 0; i < Rows * across; ++i)
            totals[i] = words{} + static_cast<std::uint32_t>(shift * sum_of(i / across));
        }
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) {
          words w[across];
#pragma GCC unroll 4
          for (int v = 0; v < across; ++v)
            w[v] = read_levels<Bits>(levels + v * sizeof(words), j, h) ^ Bias * 0x01010101U;
#pragma GCC unroll 6
          for (int r = 0; r < Rows; ++r) {
            const words a = words{} + load<std::uint32_t>(row(r).bytes + 16 * h + 4 * j);
#pragma GCC unroll 4
            for (int v = 0; v < across; ++v) Dot::multiply_add(totals[r * across + v], a, w[v]);
          }
        }
        if (h == 0 && !has_parts) continue;
        const std::int64_t line = 2 * b + (has_parts ? h : 0);
        floats whole[Rows * across];
#pragma GCC unroll 12
        for (int i = 0; i < Rows * across; ++i)
          whole[i] = as_floats(reinterpret_cast<ints>(totals[i]));
        if (has_zero_points) {
#pragma GCC unroll 12
          for (int i = 0; i < Rows * across; ++i)
            whole[i] = fma(load(run.others[line] + column + i % across * lanes),
                           all(static_cast<float>(sum_of(i / across))), whole[i]);
        }
#pragma GCC unroll 12
        for (int i = 0; i < Rows * across; ++i)
          sums[i] = fma(whole[i] * load(run.scales[line] + column + i % across * lanes),
                        all(row(i / across).scale), sums[i]);
      }
      if (!has_offsets) continue;
#pragma GCC unroll 12
      for (int i = 0; i < Rows * across; ++i)
        sums[i] = fma(load(run.others[2 * b] + column + i % across * lanes),
                      all(row(i / across).scaled_sum), sums[i]);
    }
#pragma GCC unroll 12
    for (int i = 0; i < Rows * across; ++i) {
      float* const to = tile.sums + i / across * tile.pitch + column + i % across * lanes;
      const floats total = (tile.is_first ? floats{} : load(to)) + sums[i];
      store(to, total == total ? total : all(std::numeric_limits<float>::quiet_NaN()));
    }
  }
}

SAMEBITS_LANES inline void round_row(const row_to_round& row) { round_row_in_any_unit(row); }

/// `Small` multiplies levels of up to 6 bits, and `Whole` those of 8, with `Bias` taken off.
template <class Small, class Whole, int Bias>
quantized_loops quantized_loops_of(std::int64_t bits) {
  constexpr int most_rows = lanes == 8 ? 4 : 6;
  const auto for_bits = []<int Bits, class Dot = Small, int Off = 0>() {
    return quantized_loops{&round_row,
                           &prepare_run<Bits>,
                           &multiply_run<Dot, Off, Bits, 1, true>,
                           most_rows,
                           &multiply_run<Dot, Off, 8, most_rows>,
                           &multiply_run<Dot, Off, 8, 2>,
                           &multiply_run<Dot, Off, 8, 1>};
  };
  return bits == 4   ? for_bits.template operator()<4>()
         : bits == 5 ? for_bits.template operator()<5>()
         : bits == 6 ? for_bits.template operator()<6>()
                     : for_bits.template operator()<8, Whole, Bias>();
}
