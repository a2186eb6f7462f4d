#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "samebits/codegen/routines/routine_kernel.hpp"
#include "samebits/generated/attention.hpp"
#include "samebits/generated/one_query.hpp"
#include "samebits/generated/rotation.hpp"

// Writes the kernels of kernels/routines/attention.cl. No source depends on a length.

namespace samebits::detail {

class attention_writer {
 public:
  explicit attention_writer(device_stage& of)
      : of_(of),
        job_(of.job<attention_job>()),
        strides_(of.strides()),
        keys_(shape_of_keys()),
        heads_(of.value.shape[1] / keys_[1]),
        queries_(of.value.shape[2]),
        width_(of.value.shape[3]),
        rows_(std::min<std::int64_t>(power_of_two_from(heads_ * queries_), most_rows(of.device))),
        pitch_(job_.most_keys(keys_[2])),
        runs_(divide_up(pitch_, run_length)),
        group_(std::clamp<std::int64_t>(of.group(), 1, 128)),
        keys_each_(group_ > 1 ? 1 : 8),
        parts_(divide_up(pitch_ + rows_, group_ * keys_each_)) {}

  /// The tiles go in slices, whose scores take turns with one buffer.
  void write() {
    constexpr std::int64_t most_floats = 1 << 24;
    of_.texts = {kernels::rotation, kernels::attention, kernels::one_query};
    const std::int64_t tiles = keys_[0] * keys_[1] * divide_up(heads_ * queries_, rows_);
    const std::int64_t of_a_tile = rows_ * (pitch_ + parts_ + runs_ * (width_ + 1));
    const std::int64_t slice =
        divide_up(tiles, divide_up(tiles, std::max<std::int64_t>(most_floats / of_a_tile, 1)));
    largest_index_ = std::max(slice * of_a_tile, of_.value.count());
    for (std::size_t k = 0; k < strides_.size(); ++k) {
      const auto [low, high] = layout{of_.value.operands[k]->shape, strides_[k]}.span();
      largest_index_ = std::max(largest_index_, high - low + std::abs(of_.operand(k).offset));
    }
    if (is_short()) return attend_at_once();
    const routine_buffer scores = of_.scratch(dtype::f32, slice * rows_ * pitch_);
    const routine_buffer maxima = of_.scratch(dtype::f32, slice * rows_ * parts_);
    const routine_buffer partial = of_.scratch(dtype::f32, slice * rows_ * runs_ * (width_ + 1));
    for (first_ = 0; first_ < tiles; first_ += slice) {
      tiles_ = std::min(slice, tiles - first_);
      find_scores(scores, maxima);
      has_one_query() ? add_values_by_rows(scores, maxima, partial)
                      : add_values(scores, maxima, partial);
      finish(partial);
    }
  }

 private:
  std::int64_t page() const { return job_.is_paged ? of_.value.operands[1]->shape[2] : 0; }

  /// As if each sequence had its own.
  shape shape_of_keys() const {
    const shape& stored = of_.value.operands[1]->shape;
    if (!job_.is_paged) return stored;
    const shape& pages = of_.value.operands[4]->shape;
    return stored.with(0, pages[0]).with(2, pages[2] * page());
  }

  /// With more than one, a work item's exponentials would pass llvmpipe's limit on loops.
  static std::int64_t most_rows(const device_profile& device) { return device.is_llvmpipe ? 1 : 8; }

  bool is_aligned(std::size_t operand, std::int64_t bytes) const {
    const routine_buffer x = of_.operand(operand);
    const auto is_whole = [&](std::int64_t count) { return count * size_of(x.type) % bytes == 0; };
    const dims& strides = strides_[operand];
    return x.is_aligned && is_whole(of_.value.operands[operand]->shape[3]) &&
           std::all_of(strides.begin(), strides.end() - 1, is_whole);
  }

  bool has_mask() const { return strides_.size() > 4 && !job_.is_paged; }

  /// Whether the values suit kernels/routines/one_query.cl. Where there are many runs, heads are
  /// better off sharing what they read.
  bool has_one_query() const {
    constexpr std::int64_t group = 256;
    constexpr std::int64_t most_runs = 2048;
    return of_.group() == group && of_.device.local_bytes >= 40 << 10 && !of_.device.is_llvmpipe &&
           queries_ == 1 && width_ <= group && is_aligned(2, chunk_bytes) &&
           (runs_ <= 2 || keys_[0] * keys_[1] * rows_ * runs_ <= most_runs);
  }

  /// Whether three launches would take longer than the work, as for a decoder's first tokens.
  bool is_short() const {
    return has_one_query() && runs_ <= 2 && keys_[3] == width_ && !has_mask() && job_.cap == 0 &&
           of_.operand(1).type == of_.operand(2).type && is_aligned(1, chunk_bytes);
  }

  /// A kernel with all the macros that the file needs, for reading this operand so many bytes at a
  /// time.
  routine_kernel kernel_over(std::size_t operand, std::int64_t each, std::int64_t bytes) const {
    const routine_buffer x = of_.operand(operand);
    routine_kernel k(of_, largest_index_);
    k.define("ROWS", rows_)
        .define("IS_CAUSAL", job_.is_causal)
        .define("PAGE", page())
        .define("PAIRING", static_cast<int>(job_.rotates))
        .define("EACH", each)
        .define_type("ELEMENT", x.as_bits().type)
        .define("WIDEN", x.type == dtype::f16 ? "sb_half_to_float" : "sb_bfloat16_to_float")
        .define("IS_ALIGNED", is_aligned(operand, bytes));
    return k;
  }

  /// The statements that find a tile, and call `function` with it and with the kernel's arguments.
  std::string call(routine_kernel& k, const std::string& tile, std::string_view function) const {
    const auto number = [&](std::int64_t n) { return k.source.number("number", n); };
    const std::int64_t window = job_.window > 0 ? std::min(job_.window, keys_[2]) : keys_[2];
    const std::string counts = k.pointer(of_.operand(3), false);
    const std::string pages = job_.is_paged ? k.pointer(of_.operand(4), false) : counts;
    const std::string angles =
        job_.rotates != pairing::none ? k.pointer(of_.operand(5), false) : "0";
    return format("sb_tile tile;\nsb_find_tile(&tile, {}, {});\n{}{});\n", tile,
                  join({counts, number(strides_[3][0]), number(strides_[3][1]), number(first_),
                        number(keys_[1]), number(heads_), number(queries_), number(window), pages,
                        number(strides_[job_.is_paged ? 4 : 3][0]), angles,
                        job_.rotates != pairing::none ? number(strides_[5][0]) : "0"},
                       ", "),
                  function, k.arguments());
  }

  void reads_strided(routine_kernel& k, std::size_t operand, bool as_bits) const {
    const dims& by = strides_[operand];
    k.reads(as_bits ? of_.operand(operand).as_bits() : of_.operand(operand))
        .numbers(by[0], by[1], by[2]);
  }

  void share_slabs(routine_kernel& k) const {
    k.define("GROUP", of_.group()).define("WIDTH", width_);
    k.shares(dtype::u32, 32 * of_.group())
        .shares(dtype::f32, 2 * run_length)
        .shares(dtype::f32, of_.group() + 16);
  }

  void add_values_by_rows(const routine_buffer& scores, const routine_buffer& maxima,
                          const routine_buffer& partial) const {
    routine_kernel k = kernel_over(2, 1, chunk_bytes);
    reads_strided(k, 2, true);
    share_slabs(k.reads(scores).reads(maxima).writes(partial).numbers(pitch_, parts_,
                                                                      group_ * keys_each_, runs_));
    const std::string tile = "get_group_id(0) / " + k.source.number("runs", rows_ * runs_);
    k.run_in_groups(call(k, tile, "sb_add_values_of_row(&tile, "), tiles_ * rows_ * runs_,
                    of_.group());
  }

  void attend_at_once() {
    rows_ = 1;
    routine_kernel k = kernel_over(1, 1, chunk_bytes);
    reads_strided(k, 0, false);
    reads_strided(k, 1, true);
    reads_strided(k, 2, true);
    share_slabs(k.writes(of_.result()).word(job_.scale));
    k.run_in_groups(call(k, "get_group_id(0)", "sb_attend_at_once(&tile, "),
                    keys_[0] * keys_[1] * heads_, of_.group());
  }

  void find_scores(const routine_buffer& scores, const routine_buffer& maxima) const {
    routine_kernel k = kernel_over(1, keys_each_, chunk_bytes);
    const std::size_t mask = has_mask() ? 4 : 0;  // The queries stand in for none.
    const bool is_bool = of_.operand(mask).type == dtype::b8;
    k.define("GROUP", group_)
        .define("HAS_TWO_RUNS", keys_[3] > run_length)
        .define_type("MASK", of_.operand(mask).type)
        .define("MASKED(s, m)", mask == 0 ? "(s)"
                                : is_bool ? "(m ? s : -INFINITY)"
                                          : "sb_add_float(s, m)")
        .define(
            "CAPPED(s, cap)",
            job_.cap == 0 ? "(s)" : "sb_multiply_float(sb_tanh_of(sb_divide_float(s, cap)), cap)");
    reads_strided(k, 0, false);
    reads_strided(k, 1, true);
    reads_strided(k, mask, false);
    k.writes(scores)
        .writes(maxima)
        .numbers(keys_[3], pitch_, parts_)
        .word(job_.scale)
        .word(job_.cap)
        .shares(dtype::u32, 36 * group_ * keys_each_)
        .shares(dtype::f32, 64 * rows_);
    const std::string tile = "get_group_id(0) / " + k.source.number("parts", parts_);
    k.run_in_groups(call(k, tile, "sb_find_scores(&tile, "), tiles_ * parts_, group_);
  }

  void add_values(const routine_buffer& scores, const routine_buffer& maxima,
                  const routine_buffer& partial) const {
    const std::int64_t size = size_of(of_.operand(2).type);
    const std::int64_t words_each = group_ > 1 ? 1 : 2 * size;
    const std::int64_t group = group_ > 1 ? std::clamp(power_of_two_from(width_ * size / 4),
                                                       std::min<std::int64_t>(64, group_), group_)
                                          : 1;
    routine_kernel k = kernel_over(2, words_each, 4 * words_each);
    k.define("GROUP", group);
    reads_strided(k, 2, true);
    k.reads(scores)
        .reads(maxima)
        .writes(partial)
        .numbers(width_, pitch_, parts_, group_ * keys_each_, runs_)
        .shares(dtype::f32, (run_length + rows_) * rows_)
        .shares(dtype::f32, 16 * rows_);
    const std::string tile = "get_group_id(0) / " + k.source.number("runs", runs_);
    k.run_in_groups(call(k, tile, "sb_add_values(&tile, "), tiles_ * runs_, group);
  }

  void finish(const routine_buffer& partial) const {
    routine_kernel k(of_, largest_index_);
    k.define("ROWS", rows_).define("IS_CAUSAL", job_.is_causal);
    k.reads(partial).writes(of_.result()).numbers(keys_[1], width_, runs_);
    const std::string tile = "item / " + k.source.number("results", rows_ * width_);
    k.run_for_each(call(k, tile, "sb_finish_attention(&tile, item, "), tiles_ * rows_ * width_, 32);
  }

  device_stage& of_;
  const attention_job& job_;
  vector<dims> strides_;
  shape keys_;
  std::int64_t heads_;  // in a group
  std::int64_t queries_;
  std::int64_t width_;  // of a value
  std::int64_t rows_;   // in a tile
  std::int64_t pitch_;  // of the scores
  std::int64_t runs_;
  std::int64_t group_;
  std::int64_t keys_each_;
  std::int64_t parts_;  // into which the groups that find scores cut a tile's keys
  std::int64_t largest_index_ = 0;

  // The slice.
  std::int64_t first_ = 0;
  std::int64_t tiles_ = 0;
};

SAMEBITS_INLINE void write_attention(device_stage& of) { attention_writer(of).write(); }

}  // namespace samebits::detail
