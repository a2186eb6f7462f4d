#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/codegen/writers/memory_run.hpp"

namespace samebits::detail {

/// Writes an access that touches the work item's own elements and no others: every store, and the
/// load of an input that the kernel overwrites. Whole runs go at once, and the rest of a block
/// element by element.
class exact_access {
 public:
  /// `over` are the rows and lanes that have positions of their own.
  exact_access(indexer& in, const tiling& tiles, const kernel_buffer& memory, const affine& at,
               const block_shape& over)
      : in_(in), tiles_(tiles), memory_(memory), at_(at), over_(over), size_(size_of(memory.type)) {
    const block_index index = in_.split(at_);
    // A block that holds every channel of its pixels needs no test of its rows.
    has_whole_pixels_ = !tiles_.rows_follow_lanes() && index.rows == 1 &&
                        index.lanes == over_.rows && over_.rows <= run_stride &&
                        in_.split(in_.resolve(tiles_.row_axis)).base == affine();
    if (over_.rows > 1 && !has_whole_pixels_ && (!tiles_.rows_follow_lanes() || over_.lanes == 1)) {
      row_test_.push_back(in_.inside(tiles_.row_axis));
    }
    if (over_.lanes > 1) lane_test_.push_back(in_.inside(tiles_.lane_axis));
    one_run_ = {has_whole_pixels_ ? over_.rows : 1, over_.lanes};
  }

  std::string store(const block_value& x) {
    const std::string element = x.exact(x.within(over_));
    const std::string single = assignment(format("{}[{}]", memory_.name, in_.text(at_)), element);
    std::string code = repeat(one_run_, when(lane_test_, single));
    if (over_.lanes > 1) {
      const std::int64_t chunk = chunk_size();
      std::string whole = chunk > 0 ? store_chunks(chunk, element) : over_whole_run(single);
      whole += prefetch();
      code = either(all_lanes_inside(), whole, code);
    }
    return repeat({over_.rows / one_run_.rows, 1}, when(row_test_, code));
  }

  /// Elements that are outside, or in a block for which one of `conditions` fails, load as 0.
  block_value load(vector<std::string> conditions, std::string& code) {
    block_value x = in_.source().declare(code, memory_.type, over_, false);
    conditions.append(row_test_);
    const auto all_and = [&](const vector<std::string>& more) {
      vector<std::string> tests = conditions;
      tests.append(more);
      return tests.empty() ? "true" : join(tests, " && ");
    };
    const std::string element = format("{}[{}]", memory_.name, in_.text(at_));
    std::string each_run =
        repeat(one_run_, loaded(x, format("({} ? {} : 0)", all_and(lane_test_), element)));
    if (over_.lanes > 1) {
      const std::int64_t chunk = chunk_size();
      std::string whole = chunk > 0 ? load_chunks(chunk, x) : over_whole_run(loaded(x, element));
      whole += prefetch();
      each_run = either(all_and({all_lanes_inside()}), whole, each_run);
    }
    code += repeat({over_.rows / one_run_.rows, 1}, each_run);
    return x;
  }

 private:
  bool is_for_gpu() const { return in_.source().is_for_gpu; }
  memory_run run() const { return {in_, at_, has_whole_pixels_}; }

  std::string over_whole_run(const std::string& statement) const {
    return is_for_gpu() ? repeat(one_run_, statement) : repeat_interleaved(one_run_, statement);
  }

  std::string all_lanes_inside() {
    affine first = in_.resolve(tiles_.lane_axis);
    first.set(lane_counter, 0);
    const std::string extent = in_.extent_of(tiles_.lane_axis);
    return format(tiles_.starts_early ? "{0} >= 0 && {0} + {1} <= {2}" : "{0} + {1} <= {2}",
                  in_.text(first), over_.lanes, extent);
  }

  std::string prefetch() const {
    if (is_for_gpu() || !in_.prefetches || in_.split(at_).lanes != one_run_.rows) return {};
    return format("sb_prefetch({} + ({}), {});\n", memory_.name, in_.text(run().start),
                  one_run_.count() * size_);
  }

  /// The bytes of each chunk in which a GPU moves a run, or 0 unless the run is dense and aligned.
  std::int64_t chunk_size() const {
    const memory_run dense = run();
    if (!is_for_gpu() || dense.inside.lanes != over_.lanes || dense.length != dense.inside.count())
      return 0;
    for (std::int64_t chunk = memory_.alignment; chunk >= 4 && chunk > size_; chunk /= 2) {
      const std::int64_t per_chunk = chunk / size_;
      if (dense.length % per_chunk == 0 && in_.residue(dense.start, per_chunk) == 0) return chunk;
    }
    return 0;
  }

  std::string store_chunks(std::int64_t chunk, const std::string& element) const {
    const memory_run dense = run();
    const std::string_view bits = facts(bits_of_size(facts(memory_.type).size)).opencl;
    const std::string pack =
        format("sb_put{}(w, {}, as_{}({}));\n", size_, dense.place_text(in_), bits, element);
    const std::string write = format("sb_store{}({} + ({}), k, w + k * {});\n", chunk, memory_.name,
                                     in_.text(dense.start), chunk / 4);
    return format("uint w[{}] = {0u};\n", dense.length * size_ / 4) + repeat(dense.inside, pack) +
           repeat("k", dense.length * size_ / chunk, write);
  }

  std::string load_chunks(std::int64_t chunk, const block_value& x) const {
    const memory_run dense = run();
    const std::string read = format("sb_load{}(w + k * {}, {} + ({}), k);\n", chunk, chunk / 4,
                                    memory_.name, in_.text(dense.start));
    return format("uint w[{}];\n", dense.length * size_ / 4) +
           repeat("k", dense.length * size_ / chunk, read) +
           repeat(dense.inside, unpacked(x, dense.place_text(in_)));
  }

  indexer& in_;
  const tiling& tiles_;
  const kernel_buffer& memory_;
  affine at_;
  block_shape over_;
  std::int64_t size_;
  bool has_whole_pixels_;  // Its rows lie between its lanes.
  block_shape one_run_;
  vector<std::string> row_test_;
  vector<std::string> lane_test_;
};

}  // namespace samebits::detail
