#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <span>

#include "samebits/cpu/attention_rows.hpp"
#include "samebits/cpu/tiles/loops.hpp"

// The routine of attention on `sb::cpu`. It takes a few blocks of rows at a time, so that their
// scores stay in the caches, and shares out each of four steps: the scores by runs of keys, their
// exponentials by rows, the sums over the values by runs again, and the results by rows. So one
// query over a long cache keeps all threads reading.

namespace samebits::detail {

class host_attention {
 public:
  host_attention(const node& x, const routine_call& call)
      : call_(call),
        in_(x, call),
        by_(*in_.job.arithmetic),
        loops_(by_.dot->loops(call.unit, dtype::f32)),
        pitch_(round_up(in_.most_keys_of_a_block(), 64) + 16),
        runs_(divide_up(pitch_ - 16, run_length)),
        sums_pitch_(round_up(in_.value_width, loops_.vector_lanes)) {}

  void run() {
    constexpr std::int64_t cached_scores = 128 << 10;  // for each thread
    const std::int64_t each =
        in_.rows_in_a_block * (pitch_ + runs_ * sums_pitch_ + in_.key_width + 1);
    const std::int64_t together =
        std::clamp<std::int64_t>(call_.threads * cached_scores / each, 1, in_.blocks());
    const std::shared_ptr<storage> memory = allocate_host(together * each * 4);
    const std::int64_t most_rows = together * in_.rows_in_a_block;
    scores_ = reinterpret_cast<float*>(memory->host);
    sums_ = scores_ + most_rows * pitch_;
    queries_ = sums_ + most_rows * runs_ * sums_pitch_;
    totals_ = queries_ + most_rows * in_.key_width;
    for (std::int64_t first = 0; first < in_.blocks(); first += together) {
      blocks_.clear();
      for (std::int64_t n = first; n < std::min(first + together, in_.blocks()); ++n)
        blocks_.push_back(in_.block_at(n));
      by_rows(in_.key_width, &host_attention::copy_query);
      by_runs(in_.key_width, &host_attention::find_scores);
      by_rows(32 * pitch_, &host_attention::find_weights);
      by_runs(in_.value_width, &host_attention::add_values);
      by_rows(runs_ * sums_pitch_, &host_attention::finish);
    }
  }

 private:
  using block = attention_rows::block;

  /// Keys or values are taken so many at a time.
  static constexpr std::int64_t lines = 64;

  /// One thread's loops and scratch memory.
  struct worker {
    tile_loops passes;
    std::shared_ptr<storage> memory;

    float* spare() const { return reinterpret_cast<float*>(memory->host); }
  };

  /// A step on one block, whose first row has this number among those under way, and one of its
  /// rows or runs.
  using part = void (host_attention::*)(worker&, const block&, std::int64_t base,
                                        std::int64_t i) const;

  void share(std::int64_t each, double additions, part f, bool are_rows) const {
    call_.share(std::ssize(blocks_) * each, additions, [&](std::int64_t first, std::int64_t stop) {
      const std::int64_t widest = std::max(in_.key_width, sums_pitch_);
      worker own{{call_.unit, 0}, allocate_host(4 * std::max(2 * lines * widest, pitch_))};
      for (std::int64_t n = first; n < stop; ++n) {
        const block& rows = blocks_[static_cast<std::size_t>(n / each)];
        if (!are_rows || n % each < rows.count)
          (this->*f)(own, rows, n / each * in_.rows_in_a_block, n % each);
      }
    });
  }

  void by_rows(std::int64_t additions, part f) const {
    share(in_.rows_in_a_block, static_cast<double>(additions), f, true);
  }

  void by_runs(std::int64_t width, part f) const {
    const std::int64_t terms = std::min(run_length, pitch_) * width;
    share(runs_, static_cast<double>(terms * std::max<std::int64_t>(in_.rows_in_a_block / 4, 2)), f,
          false);
  }

  /// A block's scores are all counted from its first row's first key.
  float* score(const block& rows, std::int64_t base, std::int64_t row, std::int64_t key) const {
    return scores_ + (base + row) * pitch_ + (key - in_.keys_of(rows, 0).start);
  }

  float* sums(std::int64_t row, std::int64_t run) const {
    return sums_ + (row * runs_ + run) * sums_pitch_;
  }

  void copy_query(worker& /*own*/, const block& rows, std::int64_t base, std::int64_t row) const {
    std::copy_n(in_.query(rows, row), in_.key_width, queries_ + (base + row) * in_.key_width);
  }

  /// The place in `row_counts` of the most rows that `loops` can take, out of `left`.
  static std::size_t kind_for(const product_loops::by_rows& loops, std::int64_t left) {
    std::size_t kind = 0;
    while (product_loops::row_counts[kind] > left || loops[kind] == nullptr) ++kind;
    return kind;
  }

  /// The loops over the most vectors that `lanes` need.
  std::size_t vectors_for(std::int64_t lanes) const {
    std::size_t count = std::min(static_cast<std::size_t>(divide_up(lanes, loops_.vector_lanes)),
                                 loops_.of_vectors.size());
    while (loops_.of_vectors[count - 1].back() == nullptr) --count;
    return count;
  }

  void find_scores(worker& own, const block& rows, std::int64_t base, std::int64_t run) const {
    const std::int64_t start = in_.keys_of(rows, 0).start + run * run_length;
    const std::int64_t stop =
        std::min(start + run_length, in_.keys_of(rows, rows.count - 1).stop());
    const std::int64_t width = in_.key_width;
    for (std::int64_t key = start; key < stop; key += lines) {
      const std::int64_t count = std::min(lines, stop - key);
      const float_lines keys =
          in_.lines(attention_rows::keys, rows, {key, count}, 1, loops_, own.spare());
      // Many rows are worth a panel of the keys.
      float* const panel = own.spare() + lines * width;
      const bool packs = rows.count > 12 && count >= 8 && width >= 4 && call_.unit != vectors::none;
      if (packs && count < lines) std::fill_n(panel, lines * width, 0.F);
      if (packs) transpose_words(as_bytes(panel), 4 * lines, keys.data, keys.pitch, count, width);
      const std::int64_t lanes = packs ? loops_.tile_lanes : loops_.of_own.transposed_lanes;
      const product_loops::by_rows& loops =
          packs ? loops_.of_vectors[vectors_for(lanes) - 1] : loops_.of_own.transposed;
      for (std::int64_t row = 0; row < rows.count;) {
        const std::size_t kind = kind_for(loops, rows.count - row);
        for (std::int64_t j = 0; j < count; j += lanes) {
          for (std::int64_t term = 0; term < width; term += run_length) {
            loops[kind](
                {.rows = as_bytes(queries_ + (base + row) * width + term),
                 .row_stride = width,
                 .row_term_stride = 1,
                 .lanes = packs ? as_bytes(panel + term * lines + j)
                                : keys.data + j * keys.pitch + 4 * term,
                 .lane_term_bytes = 4 * lines,
                 .depth = std::min(run_length, width - term),
                 .bytes_ahead = !packs && row == 0 && keys.is_in_place ? lanes * keys.pitch : 0,
                 .line_bytes = keys.pitch,
                 .lines = count - j,
                 .sums = as_bytes(score(rows, base, row, key + j)),
                 .pitch = pitch_,
                 .joins = term > 0 ? 1 : 0});
          }
        }
        row += product_loops::row_counts[kind];
      }
    }
  }

  /// x = function(x, other), or function(x), over `count` floats.
  static void apply(worker& own, const op& function, float* x, std::int64_t count,
                    const float* other = nullptr) {
    const void* operands[] = {x, other};
    constexpr std::array<std::int64_t, 2> sizes{4, 4};
    own.passes.apply(function, as_bytes(x), operands,
                     std::span(sizes).first(other != nullptr ? 2 : 1), count);
  }

  static void apply(worker& own, const op& function, float* x, std::int64_t count, float other) {
    constexpr std::int64_t stretch = 256;
    own.passes.fill(dtype::f32, as_bytes(own.spare()), to_bits(other), std::min(stretch, count));
    for (std::int64_t at = 0; at < count; at += stretch)
      apply(own, function, x + at, std::min(stretch, count - at), own.spare());
  }

  static float tree(worker& own, const fold& by, const float* xs, std::int64_t count) {
    return *reinterpret_cast<const float*>(
        own.passes.fold_middle(by, as_bytes(xs), 1, count, 1, as_bytes(own.spare())));
  }

  void find_weights(worker& own, const block& rows, std::int64_t base, std::int64_t row) const {
    const interval keys = in_.keys_of(rows, row);
    totals_[base + row] = 0;
    if (keys.count == 0) return;
    float* const s = score(rows, base, row, keys.start);
    apply(own, *by_.multiply, s, keys.count, std::bit_cast<float>(in_.job.scale));
    if (const auto cap = std::bit_cast<float>(in_.job.cap); cap > 0) {
      apply(own, *by_.divide, s, keys.count, cap);
      apply(own, *by_.tanh, s, keys.count);
      apply(own, *by_.multiply, s, keys.count, cap);
    }
    if (const std::byte* mask = in_.mask(rows, row, keys.start);
        mask != nullptr && in_.has_float_mask) {
      apply(own, *by_.dot->sum.function, s, keys.count, reinterpret_cast<const float*>(mask));
    } else if (mask != nullptr) {
      for (std::int64_t j = 0; j < keys.count; ++j)
        s[j] = mask[j] != std::byte{0} ? s[j] : -std::numeric_limits<float>::infinity();
    }
    const float most =
        std::max(tree(own, by_.max, s, keys.count), std::numeric_limits<float>::lowest());
    apply(own, *by_.subtract, s, keys.count, most);
    apply(own, *by_.exp, s, keys.count);
    totals_[base + row] = tree(own, by_.dot->sum, s, keys.count);
  }

  /// Each row's runs are counted from its own first key. Neighbouring rows take the keys that they
  /// share together, and each the rest alone.
  void add_values(worker& own, const block& rows, std::int64_t base, std::int64_t run) const {
    std::array<interval, attention_rows::most_rows> terms;
    std::int64_t stop = 0;
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const interval keys = in_.keys_of(rows, row);
      const interval part{keys.start + run * run_length,
                          std::clamp<std::int64_t>(keys.count - run * run_length, 0, run_length)};
      terms[static_cast<std::size_t>(row)] = part;
      if (part.count > 0) stop = std::max(stop, part.stop());
      std::fill_n(sums(base + row, run), sums_pitch_, 0.F);
    }
    for (std::int64_t key = terms[0].start; key < stop; key += lines) {
      const std::int64_t end = std::min(key + lines, stop);
      const float_lines values = in_.lines(attention_rows::values, rows, {key, end - key},
                                           loops_.vector_lanes, loops_, own.spare());
      const auto add = [&](std::int64_t row, std::size_t kind, std::int64_t from, std::int64_t to) {
        for (std::int64_t column = 0; from < to && column < sums_pitch_;) {
          const std::size_t vectors = vectors_for(sums_pitch_ - column);
          float* const out = sums(base + row, run) + column;
          loops_.of_vectors[vectors - 1][kind](
              {.rows = as_bytes(score(rows, base, row, from)),
               .row_stride = pitch_,
               .row_term_stride = 1,
               .lanes = values.data + (from - key) * values.pitch + 4 * column,
               .lane_term_bytes = values.pitch,
               .depth = to - from,
               .bytes_ahead = row == 0 && values.is_in_place ? lines * values.pitch : 0,
               .start = as_bytes(out),
               .start_pitch = runs_ * sums_pitch_,
               .sums = as_bytes(out),
               .pitch = runs_ * sums_pitch_});
          column += static_cast<std::int64_t>(vectors) * loops_.vector_lanes;
        }
      };
      for (std::int64_t row = 0; row < rows.count;) {
        constexpr std::size_t alone = product_loops::row_counts.size() - 1;
        const std::size_t kind =
            kind_for(loops_.of_vectors[vectors_for(sums_pitch_) - 1], rows.count - row);
        const std::span some(terms.data() + row,
                             static_cast<std::size_t>(product_loops::row_counts[kind]));
        const std::int64_t from = std::clamp(some.back().start, key, end);
        std::int64_t to = end;
        for (const interval& each : some) to = std::clamp(each.stop(), from, to);
        const auto add_each = [&](std::int64_t low, std::int64_t high) {
          for (std::size_t r = 0; r < some.size(); ++r)
            add(row + static_cast<std::int64_t>(r), alone, std::max(low, some[r].start),
                std::min(high, some[r].stop()));
        };
        add_each(key, from);
        add(row, kind, from, to);
        add_each(to, end);
        row += std::ssize(some);
      }
    }
  }

  /// Runs of no terms are +0, and change no sum but for a zero's sign, which is dropped anyway.
  void finish(worker& own, const block& rows, std::int64_t base, std::int64_t row) const {
    float* const out = in_.result(rows, row);
    const float total = totals_[base + row];
    if (total == 0) return void(std::fill_n(out, in_.value_width, 0.F));
    std::byte* const all = as_bytes(sums(base + row, 0));
    std::memcpy(out, own.passes.fold_middle(by_.dot->sum, all, 1, runs_, sums_pitch_, all),
                static_cast<std::size_t>(4 * in_.value_width));
    apply(own, *by_.dot->sum.function, out, in_.value_width, 0.F);
    apply(own, *by_.divide, out, in_.value_width, total);
  }

  static std::byte* as_bytes(float* x) { return reinterpret_cast<std::byte*>(x); }
  static const std::byte* as_bytes(const float* x) { return reinterpret_cast<const std::byte*>(x); }

  const routine_call& call_;
  const attention_rows in_;
  const attention_arithmetic& by_;
  const product_loops& loops_;
  std::int64_t pitch_;  // of the scores
  std::int64_t runs_;
  std::int64_t sums_pitch_;

  // Those under way.
  vector<block> blocks_;
  float* scores_ = nullptr;
  float* sums_ = nullptr;  // by row and run
  float* queries_ = nullptr;
  float* totals_ = nullptr;
};

SAMEBITS_INLINE host_routine attention_on_cpu(const node& x) {
  return [&x](const routine_call& call) { host_attention(x, call).run(); };
}

}  // namespace samebits::detail
