#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "samebits/codegen/writers/indexer.hpp"

// What loads and stores share.

namespace samebits::detail {

/// A kernel's view of a buffer.
struct kernel_buffer {
  std::string name;
  dtype type;
  std::int64_t last;       ///< The highest position of the tensor.
  std::int64_t alignment;  ///< Aligned chunks of up to this many bytes lie within the buffer.
};

/// The part of a block that is close together in memory, and so is moved at once.
struct memory_run {
  block_shape inside;   ///< Its rows and lanes.
  block_shape outside;  ///< The runs of a block.
  affine start;         ///< Its lowest position.
  affine place;         ///< Of an element, from `start`.
  std::int64_t length = 1;

  memory_run(const indexer& in, const affine& at, bool may_span_rows) : start(at) {
    const block_index index = in.split(at);
    const block_shape scattered = in.shape_of(index.base);
    if (scattered.lanes == 1) inside.lanes = take(lane_counter, index.lanes, in.block.lanes);
    if (scattered.rows == 1 && may_span_rows)
      inside.rows = take(row_counter, index.rows, in.block.rows);
    outside = in.shape_of(start);
  }

  /// `place`, plus `lead`, in literal numbers.
  std::string place_text(const indexer& in, std::int64_t lead = 0) const {
    affine steps = place;
    steps.offset = 0;
    lead += place.offset;
    return lead == 0 ? in.text(steps) : format("{} + {}", in.text(steps), lead);
  }

 private:
  /// Takes the `count` rows or lanes into the run if they are close. Returns how many it took.
  std::int64_t take(variable_id which, std::int64_t stride, std::int64_t count) {
    if (stride == 0 || std::abs(stride) > run_stride) return 1;
    const std::int64_t lowest = std::min<std::int64_t>(stride * (count - 1), 0);
    start.set(which, 0);
    start.offset += lowest;
    place.add(affine::of(which, stride)).offset -= lowest;
    length += std::abs(stride) * (count - 1);
    return count;
  }
};

/// The statement that sets an element of `x` to what was read from memory.
inline std::string loaded(const block_value& x, const std::string& element) {
  return assignment(x.at(), x.type == dtype::b8 ? element + " != 0" : element);
}

/// The same, from element `place` of the words `w`.
inline std::string unpacked(const block_value& x, const std::string& place) {
  return loaded(x, format("as_{}(sb_get{}(w, {}))", facts(x.type).opencl, size_of(x.type), place));
}

}  // namespace samebits::detail
