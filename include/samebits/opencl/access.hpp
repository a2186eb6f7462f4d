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

/// Writes loads: whole aligned chunks on a GPU, and loops that vectorise on a CPU.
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

  std::string set(const std::string& element) const {
    return format(from_.type == dtype::b8 ? "{} = {} != 0;\n" : "{} = {};\n", result_.at(),
                  element);
  }

  std::string clamped(const std::string& position) const {
    return set(format("{}[sb_clamp({}, {})]", from_.name, position, last(1)));
  }

  std::string in_a_loop() const {
    const std::string position = "at + " + run_.place_text(in_);
    const std::string start = in_.text(run_.start);
    const std::string limit = in_.source().number("last", from_.last - (run_.length - 1));
    const std::string edge = repeat("l", run_.inside.lanes, clamped(position), "sb_rarely");
    const std::string whole =
        format("sb_prefetch({} + at, {});\n", from_.name, run_.length * size_) +
        repeat(run_.inside, set(format("{}[{}]", from_.name, position)));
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
    return code + repeat(run_.inside, set(format("as_{}(sb_get{}(w, {}))", facts(from_.type).opencl,
                                                 size_, run_.place_text(in_, lead))));
  }

  frame& in_;
  const pointer& from_;
  std::int64_t size_;
  affine at_;
  bool gpu_;
  run run_;
  value result_;
};

/// Writes one store. Whole runs go at once, and the rest of a block element by element.
class storer {
 public:
  /// `over` are the rows and lanes that have positions of their own.
  storer(frame& in, const tiling& tiles, const pointer& to, const value& x, const affine& at,
         const spread& over)
      : in_(in), tiles_(tiles), to_(to), x_(x), at_(at), over_(over) {}

  std::string emit(bool gpu) {
    const block_index index = in_.split(at_);
    const bool one_axis = tiles_.row_axis == tiles_.lane_axis;
    const bool packed = gpu && !one_axis && index.rows == 1 && index.lanes == over_.rows &&
                        over_.rows <= run_stride &&
                        in_.split(in_.resolve(tiles_.row_axis)).base == affine();
    std::vector<std::string> row_test;
    std::vector<std::string> lane_test;
    if (over_.rows > 1 && !packed && (!one_axis || over_.lanes == 1)) {
      row_test.push_back(in_.inside(tiles_.row_axis));
    }
    if (over_.lanes > 1) lane_test.push_back(in_.inside(tiles_.lane_axis));
    const std::string element = x_.exact(x_.within(over_));
    const std::string single = format("{}[{}] = {};\n", to_.name, in_.text(at_), element);
    const spread inside{packed ? over_.rows : 1, over_.lanes};

    std::string code = repeat(inside, when(lane_test, single));
    if (over_.lanes > 1) {
      std::string whole = gpu ? in_chunks(run(in_, at_, packed), element) : "";
      if (whole.empty()) whole = repeat(inside, single);
      if (!gpu && index.lanes == 1) {
        whole += format("sb_prefetch({} + ({}), {});\n", to_.name,
                        in_.text(run(in_, at_, false).start), over_.lanes * size_of(to_.type));
      }
      code = format("if ({}) {\n{}} else {\n{}}\n", all_lanes_inside(), whole, code);
    }
    return repeat({over_.rows / inside.rows, 1}, when(row_test, code));
  }

 private:
  std::string all_lanes_inside() {
    affine first = in_.resolve(tiles_.lane_axis);
    first.set(lane_atom, 0);
    return format(tiles_.skewed ? "{0} >= 0 && {0} + {1} <= {2}" : "{0} + {1} <= {2}",
                  in_.text(first), over_.lanes, in_.bound(tiles_.lane_axis));
  }

  /// Empty unless the run is dense and aligned.
  std::string in_chunks(const run& dense, const std::string& element) const {
    const std::int64_t size = size_of(to_.type);
    if (dense.inside.lanes != over_.lanes || dense.length != dense.inside.count()) return {};
    for (std::int64_t chunk = to_.grain; chunk >= 4 && chunk > size; chunk /= 2) {
      const std::int64_t per_chunk = chunk / size;
      if (dense.length % per_chunk != 0 || in_.residue(dense.start, per_chunk) != 0) continue;
      const std::string_view bits = facts(bits_of_size(facts(to_.type).size)).opencl;
      return format("uint w[{}] = {0u};\n", dense.length * size / 4) +
             repeat(dense.inside, format("sb_put{}(w, {}, as_{}({}));\n", size,
                                         dense.place_text(in_), bits, element)) +
             repeat("k", dense.length / per_chunk,
                    format("sb_store{}({} + ({}), k, w + k * {});\n", chunk, to_.name,
                           in_.text(dense.start), chunk / 4));
    }
    return {};
  }

  frame& in_;
  const tiling& tiles_;
  const pointer& to_;
  const value& x_;
  affine at_;
  spread over_;
};

}  // namespace samebits::detail
