#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "samebits/codegen/writers/memory_run.hpp"

namespace samebits::detail {

/// Writes one load: whole aligned chunks on a GPU, and loops that vectorise on a CPU. It needs no
/// guard, since it is clamped into the tensor, but it may read elements that the block does not
/// use.
class load_writer {
 public:
  load_writer(indexer& in, const kernel_buffer& from, const affine& at)
      : in_(in),
        from_(from),
        size_(size_of(from.type)),
        at_(at),
        run_(in, at, in.source().is_for_gpu || has_channels_between_lanes(in, at)) {}

  block_value write(std::string& code) {
    result_ = in_.source().declare(code, from_.type, in_.shape_of(at_), false);
    std::string each_run;
    if (run_.length > 1) each_run = in_.source().is_for_gpu ? in_words() : in_a_loop();
    if (is_transposed_square()) {
      code += in_transposed_lines();
    } else if (each_run.empty() && gathers_bytes_on_cpu()) {
      code +=
          has_pixels() ? in_pixels() : repeat(result_.shape, clamped(in_.text(at_)), loop::scalar);
    } else if (each_run.empty()) {
      code += repeat(result_.shape, clamped(in_.text(at_)));
    } else {
      code +=
          repeat(run_.outside, run_.outside.count() > 1 ? each_run : format("{\n{}}\n", each_run));
    }
    return result_;
  }

 private:
  static constexpr std::int64_t square = 16;
  static constexpr std::int64_t word = 4;  // in bytes

  static bool has_channels_between_lanes(const indexer& in, const affine& at) {
    const block_index index = in.split(at);
    return std::abs(index.lanes) <= run_stride &&
           std::abs(index.rows) * (in.block.rows - 1) < std::abs(index.lanes);
  }

  /// The number of the tensor's last chunk.
  std::string last(std::int64_t per_chunk) const {
    return in_.source().number("last", from_.last / per_chunk);
  }

  std::string clamped(const std::string& position) const {
    return loaded(result_, format("{}[sb_clamp({}, {})]", from_.name, position, last(1)));
  }

  /// Only a run at an end of the tensor clamps each element. The others count from a pointer, since
  /// a compiler does not take elements for neighbours if a sum of 32 bits might wrap between them.
  std::string in_a_loop() const {
    const std::string place = run_.place_text(in_);
    const std::string start = in_.text(run_.start);
    const std::string limit = in_.source().number("last", from_.last - (run_.length - 1));
    const std::string edge = repeat(run_.inside, clamped("at + " + place), loop::rare);
    const std::string whole =
        prefetch() + repeat_interleaved(
                         run_.inside, loaded(result_, format("({} + at)[{}]", from_.name, place)));
    return format("const sb_index at = {};\n", start) +
           either("at >= 0 && at <= " + limit, whole, edge);
  }

  std::string prefetch() const {
    const std::int64_t bytes = run_.length * size_;
    if (in_.prefetches) return format("sb_prefetch({} + at, {});\n", from_.name, bytes);
    const affine ahead(in_.rows_ahead * in_.split(at_).rows);
    if (ahead.offset == 0) return {};
    return format("sb_prefetch_far({} + at, {}, {});\n", from_.name, in_.text(ahead), bytes);
  }

  bool gathers_bytes_on_cpu() const {
    return !in_.source().is_for_gpu && size_ == 1 && in_.shape_of(in_.split(at_).base).lanes > 1;
  }

  /// Whether the rows of each lane are a pixel's channels, which one word can hold.
  bool has_pixels() const {
    const block_index index = in_.split(at_);
    return index.rows == 1 && in_.shape_of(index.base).rows == 1 && result_.shape.rows > 1 &&
           result_.shape.rows <= word && from_.last >= word - 1;
  }

  /// Loads each pixel as one word, and takes those apart in vectors. A word that would stick out of
  /// the tensor is loaded from just inside, and its bytes are rotated into place.
  std::string in_pixels() const {
    affine pixel = at_;
    pixel.set(row_counter, 0);
    const block_shape lanes{1, result_.shape.lanes};
    const std::string limit = in_.source().number("last", from_.last - (word - 1));
    std::string code = format("sb_unsigned at[{0}];\nuint moved[{0}], w[{0}];\n", lanes.lanes);
    code += repeat(lanes, format("const sb_index pixel = {};\n"
                                 "at[l] = sb_clamp(pixel < 0 ? 0 : pixel, {});\n"
                                 "moved[l] = 8 * ((sb_unsigned)pixel - at[l]);\n",
                                 in_.text(pixel), limit));
    code +=
        repeat(lanes, format("w[l] = as_uint(vload4(0, {} + at[l]));\n", from_.name), loop::scalar);
    code += repeat(lanes, "w[l] = w[l] >> moved[l] | w[l] << -moved[l];\n");
    code +=
        repeat(result_.shape,
               loaded(result_, format("as_{}((uchar)(w[l] >> 8 * r))", facts(from_.type).opencl)));
    return format("{\n{}}\n", code);
  }

  /// Whether a CPU's block is a square of words that lies in memory lane by lane.
  bool is_transposed_square() const {
    const block_index index = in_.split(at_);
    return !in_.source().is_for_gpu && size_ == 4 && in_.block.rows == square &&
           in_.block.lanes == square && index.rows == 1 && index.lanes > run_stride &&
           in_.shape_of(index.base).count() == 1;
  }

  /// Shuffles are several times as quick as gathers.
  std::string in_transposed_lines() const {
    const block_index index = in_.split(at_);
    const std::string line = in_.text(affine::of(lane_counter, index.lanes));
    const std::string start = in_.text(index.base);
    const std::int64_t reach = (square - 1) * (index.lanes + 1);
    const std::string limit = in_.source().number("last", from_.last - reach);
    const std::string edge = repeat(in_.block, clamped(format("at + {} + r", line)), loop::rare);
    const std::string whole = format(
        "{0}16 x[16];\nsb_taps(l, 16) x[l] = vload16(0, {1} + at + {2});\n"
        "sb_transpose({0}16, x)\nsb_taps(r, 16) vstore16(x[r], r, {3});\n",
        facts(from_.type).opencl, from_.name, line, result_.name);
    return format("{\nconst sb_index at = {};\n{}}\n", start,
                  either("at >= 0 && at <= " + limit, whole, edge));
  }

  /// Empty if single elements are as good.
  std::string in_words() const {
    const std::int64_t bytes = run_.length * size_;
    for (std::int64_t chunk = std::min(from_.alignment, power_of_two_from(bytes));
         chunk >= word && chunk > size_; chunk /= 2) {
      // The elements before the run, in its first chunk, are part of the program. A window's size
      // fixes how many they are, but a crop could have any number.
      const auto lead = in_.residue(run_.start, chunk / size_);
      if (lead && (*lead == 0 || in_.covers_taps)) {
        return load_chunks(chunk, divide_up(*lead + run_.length, chunk / size_)) + unpack(*lead);
      }
    }
    if (size_ >= word || bytes < word || from_.alignment < word) return {};

    // The run starts anywhere within a word, so one more is read and all are shifted down.
    const std::int64_t words = divide_up(bytes, word);
    const std::string shift =
        format("w[k] = sb_funnel(w[k], w[k + 1], (at & {}) * {});\n", word / size_ - 1, 8 * size_);
    const std::string load = load_chunks(word, words + 1);
    return load + repeat("k", words, shift) + unpack(0);
  }

  /// Reads `count` aligned chunks into the words `w`.
  std::string load_chunks(std::int64_t chunk, std::int64_t count) const {
    const std::int64_t per_chunk = chunk / size_;
    const std::string head =
        format("const sb_index at = {};\nuint w[{}];\n", in_.text(run_.start), count * chunk / 4);
    return head +
           repeat("k", count,
                  format("sb_load{}(w + k * {}, {}, sb_clamp((at >> {}) + k, {}));\n", chunk,
                         chunk / 4, from_.name,
                         std::countr_zero(static_cast<std::uint64_t>(per_chunk)), last(per_chunk)));
  }

  std::string unpack(std::int64_t lead) const {
    return repeat(run_.inside, unpacked(result_, run_.place_text(in_, lead)));
  }

  indexer& in_;
  const kernel_buffer& from_;
  std::int64_t size_;
  affine at_;
  memory_run run_;
  block_value result_;
};

}  // namespace samebits::detail
