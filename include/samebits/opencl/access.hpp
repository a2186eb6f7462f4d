#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "samebits/opencl/frame.hpp"

namespace samebits::detail {

/// A kernel's view of a buffer.
struct pointer {
  std::string name;
  dtype type;
  std::int64_t last;   ///< The highest position of the tensor.
  std::int64_t grain;  ///< Aligned chunks of up to this many bytes lie within the buffer.
};

/// The part of a block that is close together in memory.
struct run {
  spread inside;   ///< Its rows and lanes.
  spread outside;  ///< The runs of a block.
  affine start;    ///< Its lowest position.
  affine place;    ///< Of an element, from `start`.
  std::int64_t length = 1;

  /// `rows_too` lets a run span rows.
  run(const frame& in, const affine& at, bool rows_too) : start(at) {
    const block_index index = in.split(at);
    const spread scattered = in.spread_of(index.base);
    const auto take = [&](variable_id a, std::int64_t stride, std::int64_t count) {
      if (stride == 0 || std::abs(stride) > run_stride) return std::int64_t{1};
      const std::int64_t lowest = std::min<std::int64_t>(stride * (count - 1), 0);
      start.set(a, 0);
      start.offset += lowest;
      place.add(affine::of(a, stride)).offset -= lowest;
      length += std::abs(stride) * (count - 1);
      return count;
    };
    if (scattered.lanes == 1) inside.lanes = take(lane_atom, index.lanes, in.block.lanes);
    if (scattered.rows == 1 && rows_too) inside.rows = take(row_atom, index.rows, in.block.rows);
    outside = in.spread_of(start);
  }

  /// `place`, plus `lead`, in literal numbers.
  std::string place_text(const frame& in, std::int64_t lead = 0) const {
    affine steps = place;
    steps.offset = 0;
    lead += place.offset;
    return lead == 0 ? in.text(steps) : format("{} + {}", in.text(steps), lead);
  }
};

/// The statement that sets an element of `x` to what was read from memory.
inline std::string loaded(const value& x, const std::string& element) {
  return format(x.type == dtype::b8 ? "{} = {} != 0;\n" : "{} = {};\n", x.at(), element);
}

/// The same, from element `place` of the words `w`.
inline std::string unpacked(const value& x, const std::string& place) {
  return loaded(x, format("as_{}(sb_get{}(w, {}))", facts(x.type).opencl, size_of(x.type), place));
}

/// Writes loads: whole aligned chunks on a GPU, and loops that vectorise on a CPU. They need no
/// guard, since they stay within the buffer, but they may read elements that the block does not
/// use.
class loader {
 public:
  loader(frame& in, const pointer& from, const affine& at, bool gpu)
      : in_(in), from_(from), size_(size_of(from.type)), at_(at), gpu_(gpu), run_(in, at, gpu) {}

  value emit(std::string& code) {
    result_ = in_.source().declare(code, from_.type, in_.spread_of(at_), false);
    std::string each_run;
    if (run_.length > 1) each_run = gpu_ ? in_words() : in_a_loop();
    code += each_run.empty()
                ? repeat(result_.spread, clamped(in_.text(at_)))
                : repeat(run_.outside,
                         run_.outside.count() > 1 ? each_run : format("{\n{}}\n", each_run));
    return result_;
  }

 private:
  std::string last(std::int64_t per_chunk) const {
    return in_.source().number("last", from_.last / per_chunk);
  }

  std::string clamped(const std::string& position) const {
    return loaded(result_, format("{}[sb_clamp({}, {})]", from_.name, position, last(1)));
  }

  std::string in_a_loop() const {
    const std::string position = "at + " + run_.place_text(in_);
    const std::string start = in_.text(run_.start);
    const std::string limit = in_.source().number("last", from_.last - (run_.length - 1));
    const std::string edge = repeat("l", run_.inside.lanes, clamped(position), "sb_rarely");
    const std::string whole =
        format("sb_prefetch({} + at, {});\n", from_.name, run_.length * size_) +
        repeat(run_.inside, loaded(result_, format("{}[{}]", from_.name, position)));
    return format("const sb_index at = {};\nif (at >= 0 && at <= {}) {\n{}} else {\n{}}\n", start,
                  limit, whole, edge);
  }

  /// Empty if single elements are as good.
  std::string in_words() const {
    const std::int64_t bytes = run_.length * size_;
    for (std::int64_t chunk = std::min(from_.grain, power_of_two_from(bytes));
         chunk >= 4 && chunk > size_; chunk /= 2) {
      // A lead is part of the program. A window's is fixed by its size; a crop's could be any.
      const auto lead = in_.residue(run_.start, chunk / size_);
      if (lead && (*lead == 0 || in_.slid)) return chunks(chunk, *lead, false);
    }
    return size_ < 4 && bytes >= 4 && from_.grain >= 4 ? chunks(4, 0, true) : std::string();
  }

  /// `shifted` is for a run that starts anywhere within a word.
  std::string chunks(std::int64_t chunk, std::int64_t lead, bool shifted) const {
    const std::int64_t per_chunk = chunk / size_;
    const std::int64_t count = divide_up(lead + run_.length, per_chunk) + (shifted ? 1 : 0);
    std::string code =
        format("const sb_index at = {};\nuint w[{}];\n", in_.text(run_.start), count * chunk / 4);
    code +=
        repeat("k", count,
               format("sb_load{}(w + k * {}, {}, sb_clamp((at >> {}) + k, {}));\n", chunk,
                      chunk / 4, from_.name,
                      std::countr_zero(static_cast<std::uint64_t>(per_chunk)), last(per_chunk)));
    if (shifted) {
      code += repeat(
          "k", count - 1,
          format("w[k] = sb_funnel(w[k], w[k + 1], (at & {}) * {});\n", per_chunk - 1, 8 * size_));
    }
    return code + repeat(run_.inside, unpacked(result_, run_.place_text(in_, lead)));
  }

  frame& in_;
  const pointer& from_;
  std::int64_t size_;
  affine at_;
  bool gpu_;
  run run_;
  value result_;
};

/// Writes an access that touches the work item's own elements and no others: every store, and the
/// load of an input that the kernel overwrites. Whole runs go at once, and the rest of a block
/// element by element.
class exact_access {
 public:
  /// `over` are the rows and lanes that have positions of their own.
  exact_access(frame& in, const tiling& tiles, const pointer& memory, const affine& at,
               const spread& over, bool gpu)
      : in_(in), tiles_(tiles), memory_(memory), at_(at), over_(over), gpu_(gpu) {
    const block_index index = in_.split(at_);
    const bool one_axis = tiles_.row_axis == tiles_.lane_axis;
    packed_ = gpu && !one_axis && index.rows == 1 && index.lanes == over_.rows &&
              over_.rows <= run_stride && in_.split(in_.resolve(tiles_.row_axis)).base == affine();
    if (over_.rows > 1 && !packed_ && (!one_axis || over_.lanes == 1)) {
      row_test_.push_back(in_.inside(tiles_.row_axis));
    }
    if (over_.lanes > 1) lane_test_.push_back(in_.inside(tiles_.lane_axis));
    inside_ = {packed_ ? over_.rows : 1, over_.lanes};
  }

  std::string store(const value& x) {
    const std::string element = x.exact(x.within(over_));
    const std::string single = format("{}[{}] = {};\n", memory_.name, in_.text(at_), element);
    std::string code = repeat(inside_, when(lane_test_, single));
    if (over_.lanes > 1) {
      const std::int64_t chunk = chunk_size();
      std::string whole = chunk > 0 ? store_chunks(chunk, element) : repeat(inside_, single);
      whole += prefetch();
      code = format("if ({}) {\n{}} else {\n{}}\n", all_lanes_inside(), whole, code);
    }
    return repeat({over_.rows / inside_.rows, 1}, when(row_test_, code));
  }

  /// Elements that are outside, or in a block for which one of `conditions` fails, load as 0.
  value load(std::vector<std::string> conditions, std::string& code) {
    value x = in_.source().declare(code, memory_.type, over_, false);
    conditions.insert(conditions.end(), row_test_.begin(), row_test_.end());
    const auto all_and = [&](std::vector<std::string> tests) {
      tests.insert(tests.begin(), conditions.begin(), conditions.end());
      return tests.empty() ? "true" : join(tests, " && ");
    };
    const std::string element = format("{}[{}]", memory_.name, in_.text(at_));
    std::string each_run =
        repeat(inside_, loaded(x, format("({} ? {} : 0)", all_and(lane_test_), element)));
    if (over_.lanes > 1) {
      const std::int64_t chunk = chunk_size();
      std::string whole = chunk > 0 ? load_chunks(chunk, x) : repeat(inside_, loaded(x, element));
      whole += prefetch();
      each_run =
          format("if ({}) {\n{}} else {\n{}}\n", all_and({all_lanes_inside()}), whole, each_run);
    }
    code += repeat({over_.rows / inside_.rows, 1}, each_run);
    return x;
  }

 private:
  std::string all_lanes_inside() {
    affine first = in_.resolve(tiles_.lane_axis);
    first.set(lane_atom, 0);
    return format(tiles_.skewed ? "{0} >= 0 && {0} + {1} <= {2}" : "{0} + {1} <= {2}",
                  in_.text(first), over_.lanes, in_.bound(tiles_.lane_axis));
  }

  std::string prefetch() const {
    if (gpu_ || in_.split(at_).lanes != 1) return {};
    return format("sb_prefetch({} + ({}), {});\n", memory_.name,
                  in_.text(run(in_, at_, false).start), over_.lanes * size_of(memory_.type));
  }

  /// The bytes of each chunk in which a GPU moves a run, or 0 unless the run is dense and aligned.
  std::int64_t chunk_size() const {
    const run dense(in_, at_, packed_);
    const std::int64_t size = size_of(memory_.type);
    if (!gpu_ || dense.inside.lanes != over_.lanes || dense.length != dense.inside.count())
      return 0;
    for (std::int64_t chunk = memory_.grain; chunk >= 4 && chunk > size; chunk /= 2) {
      const std::int64_t per_chunk = chunk / size;
      if (dense.length % per_chunk == 0 && in_.residue(dense.start, per_chunk) == 0) return chunk;
    }
    return 0;
  }

  std::string store_chunks(std::int64_t chunk, const std::string& element) const {
    const run dense(in_, at_, packed_);
    const std::int64_t size = size_of(memory_.type);
    const std::string_view bits = facts(bits_of_size(facts(memory_.type).size)).opencl;
    return format("uint w[{}] = {0u};\n", dense.length * size / 4) +
           repeat(dense.inside, format("sb_put{}(w, {}, as_{}({}));\n", size, dense.place_text(in_),
                                       bits, element)) +
           repeat("k", dense.length * size / chunk,
                  format("sb_store{}({} + ({}), k, w + k * {});\n", chunk, memory_.name,
                         in_.text(dense.start), chunk / 4));
  }

  std::string load_chunks(std::int64_t chunk, const value& x) const {
    const run dense(in_, at_, packed_);
    const std::int64_t bytes = dense.length * size_of(memory_.type);
    return format("uint w[{}];\n", bytes / 4) +
           repeat("k", bytes / chunk,
                  format("sb_load{}(w + k * {}, {} + ({}), k);\n", chunk, chunk / 4, memory_.name,
                         in_.text(dense.start))) +
           repeat(dense.inside, unpacked(x, dense.place_text(in_)));
  }

  frame& in_;
  const tiling& tiles_;
  const pointer& memory_;
  affine at_;
  spread over_;
  bool gpu_;
  bool packed_;    // rows lie between the lanes, as a pixel's channels do
  spread inside_;  // one run
  std::vector<std::string> row_test_;
  std::vector<std::string> lane_test_;
};

}  // namespace samebits::detail
