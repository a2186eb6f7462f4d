#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

#include "samebits/codegen/writers/kernel_text.hpp"
#include "samebits/plan/routine_body.hpp"

namespace samebits::detail {

/// Dense memory that a routine's kernels use.
struct routine_buffer {
  buffer_id id;
  dtype type;
  std::int64_t offset = 0;
  bool is_aligned = true;  ///< To a chunk.

  routine_buffer as_bits() const {
    return {id, bits_of_size(facts(type).size), offset, is_aligned};
  }
};

/// A stage that is being lowered, and the kernels that it has so far.
class device_stage {
 public:
  device_stage(const kernel_context& of, stage& lowered)
      : context(of), device(of.device), value(*lowered.targets[0].value), stage_(lowered) {}

  const kernel_context& context;
  const device_profile& device;
  const node& value;
  vector<kernel> kernels;
  vector<std::string_view> texts;  ///< The files of kernels/ that a routine's kernels call.

  /// What the stage's routine does.
  template <class Job>
  const Job& job() const {
    return std::get<Job>(stage_.routine()->does);
  }

  routine_buffer operand(std::size_t k) const {
    const step& load = stage_.body.steps[k];
    return buffer(stage_.reads.at(k), *load.source, load.at.offset);
  }

  /// Of each operand, for a routine that takes any.
  vector<dims> strides() const { return strides_of_operands(value, stage_.body); }

  /// Whether the result takes the place of the first operand.
  bool is_in_place() const {
    const buffer_id& first = stage_.reads.at(0);
    if (first.is != buffer_id::role::input) return false;
    const sharing& shared = context.where.inputs[first.index].shared;
    return shared.how == overlap::aligned &&
           stage_.writes[0] == buffer_id{buffer_id::role::output, shared.output};
  }

  routine_buffer result() const { return buffer(stage_.writes[0], value, 0); }

  routine_buffer scratch(dtype type, std::int64_t count) {
    return {stage_.add_scratch(std::max<std::int64_t>(count, 1) * size_of(type)), type};
  }

  /// The most items of a work group that shares local memory, or 0 where each item works alone.
  std::int64_t group() const {
    const bool has_warps = device.gpu() && device.usual_group >= warp;
    return has_warps ? std::min<std::int64_t>(device.usual_group, 256) : 0;
  }

  static constexpr std::int64_t warp = 32;

 private:
  routine_buffer buffer(const buffer_id& id, const node& holding, std::int64_t offset) const {
    const bool is_aligned = context.placement_of(id, holding).alignment == chunk_bytes &&
                            offset * size_of(holding.type) % chunk_bytes == 0;
    return {id, holding.type, offset, is_aligned};
  }

  stage& stage_;
};

}  // namespace samebits::detail
