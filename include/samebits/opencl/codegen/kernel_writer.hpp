#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "samebits/opencl/codegen/block_position.hpp"
#include "samebits/opencl/codegen/exact_access.hpp"
#include "samebits/opencl/codegen/kernel_libraries.hpp"
#include "samebits/opencl/codegen/step_writer.hpp"
#include "samebits/plan/placement.hpp"

namespace samebits::detail {

/// Turns a stage and its tiling into one kernel. For each of its blocks, a work item finds where
/// the block lies, loads what it needs, computes the steps and stores the results.
class kernel_writer {
 public:
  kernel_writer(const stage& of, const tiling& tiles, const placements& where,
                const device_profile& device)
      : stage_(of),
        body_(of.body),
        tiles_(tiles),
        where_(where),
        device_(device),
        source_(device.gpu()),
        root_(body_.space, source_, {tiles.rows, tiles.lanes}),
        values_(body_.steps.size()) {
    for (std::size_t k = 0; k < of.writes.size(); ++k)
      outputs_.push_back(add_buffer(of.writes[k], *of.targets[k].value, true));
    for (const auto& [id, buffer] : of.reads)
      inputs_[id] = add_buffer(buffer, *body_.steps[id].source, false);
    for (step_id id = 0; id < body_.steps.size(); ++id) {
      const auto* scalar = body_.steps[id].as<scalar_step>();
      if (scalar == nullptr) continue;
      const dtype type = body_.steps[id].type();
      values_[id] = {source_.name("c"), {}, type};
      source_.add_parameter(format("{} {}", facts(type).opencl, values_[id].name),
                            scalar_argument{scalar->slot, type}, size_of(type));
    }
  }

  kernel write(const kernel_libraries& libraries) && {
    std::string code = write_body();
    if (source_.local_bytes() > 0)
      code = format("__local ulong scratch[{}];\n", source_.local_bytes() / 8) + code;
    code =
        format("{}__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {\n{}}\n",
               users_.prototypes(), tiles_.work_group, kernel_name, source_.close_parameters(),
               indented(code));
    if (const std::string own = users_.definitions(kernel_name); !own.empty())
      code += "\n#undef VECTOR_LANES\n" + own;
    code = libraries.for_indices(source_.has_long_indices()).definitions_for(code) + code;

    kernel made = std::move(source_).finish();
    made.source = "#pragma OPENCL FP_CONTRACT OFF\n";
    if (device_.has_double) made.source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (!device_.gpu()) made.source += format("#define VECTOR_LANES {}\n", tiles_.vector_lanes);
    made.source += '\n' + code;
    made.work_items = static_cast<std::size_t>(tiles_.work_items());
    made.work_group = static_cast<std::size_t>(tiles_.work_group);
    return made;
  }

 private:
  using role = buffer_id::role;

  /// Whether this kernel writes an output that lies where the input `buffer` does.
  bool is_overwritten(const buffer_id& buffer) const {
    return buffer.is == role::input && stage_.writes[0].is == role::output &&
           where_.inputs[buffer.index].shared.how != overlap::none;
  }

  bool works_in_place() const {
    return std::any_of(stage_.reads.begin(), stage_.reads.end(),
                       [&](const auto& read) { return is_overwritten(read.second); });
  }

  placement placement_of(const buffer_id& buffer, const node& holding) const {
    if (buffer.is == role::temporary) return {layout::dense(holding.shape), chunk_bytes};
    return (buffer.is == role::input ? where_.inputs : where_.outputs)[buffer.index];
  }

  /// Adds a pointer and its base to the parameters, once for each buffer.
  kernel_buffer add_buffer(const buffer_id& buffer, const node& holding, bool is_written) {
    const auto [known, is_new] = buffers_.try_emplace(buffer);
    if (!is_new) return known->second;
    const std::string name = source_.name(is_written ? "out" : "in");
    const bool is_aliased = is_written ? works_in_place() : is_overwritten(buffer);
    source_.add_parameter(format("__global {}{}* {}{}", is_written ? "" : "const ",
                                 facts(holding.type).opencl, is_aliased ? "" : "restrict ", name),
                          buffer_argument{buffer, is_written}, size_of(dtype::u64));
    source_.add_parameter(format("long {}_base", name), base_argument{buffer, holding.type},
                          size_of(dtype::s64));
    add_bases_ += format("{0} += {0}_base;\n", name);
    const placement place = placement_of(buffer, holding);
    return known->second = {name, holding.type, place.layout.span().second - 1, place.alignment};
  }

  /// A GPU's work item has one block, and a CPU's loops over many.
  std::string write_body() {
    const std::string block = write_block();
    if (device_.gpu()) return add_bases_ + "const sb_index block = get_global_id(0);\n" + block;
    return format(
        "{0}const sb_index first = get_global_id(0) * {1};\n"
        "const sb_index stop = min(first + {1}, {2});\n"
        "for (sb_index block = first; block < stop; ++block) {\n{3}}\n",
        add_bases_, tiles_.blocks_per_item, source_.number("blocks", tiles_.blocks()), block);
  }

  std::string write_block() {
    const block_position position(body_, tiles_, root_);
    std::string code;
    for (const auto& [id, buffer] : stage_.reads) {
      if (!is_overwritten(buffer)) continue;
      values_[id] = own_elements(inputs_[id], body_.steps[id].at).load(position.is_inside, code);
    }
    map_writer maps(body_, device_, source_, values_, users_);
    code += step_writer(body_, tiles_, inputs_, values_, maps).write(0, root_);
    for (std::size_t k = 0; k < body_.stores.size(); ++k) {
      // Along an axis on which a store does not depend, the first block alone writes.
      const store& s = body_.stores[k];
      std::vector<std::string> conditions = position.is_inside;
      for (const auto& [v, start] : position.start_of) {
        if (!moves(s.at, v)) conditions.push_back(start + " <= 0");
      }
      code += when(conditions, own_elements(outputs_[k], s.at).store(values_[s.value]));
    }
    return position.code + root_.preamble + code;
  }

  bool moves(const affine& at, variable_id v) const {
    return v != no_variable && body_.space.depends(at, v);
  }

  exact_access own_elements(const kernel_buffer& memory, const affine& at) {
    const block_shape over{moves(at, tiles_.row_axis) ? tiles_.rows : 1,
                           moves(at, tiles_.lane_axis) ? tiles_.lanes : 1};
    return {root_, tiles_, memory, root_.resolve(at), over};
  }

  const stage& stage_;
  const fused& body_;
  const tiling& tiles_;
  const placements& where_;
  const device_profile& device_;

  kernel_source source_;
  indexer root_;
  user_functions users_;
  std::vector<block_value> values_;  // by step
  std::map<step_id, kernel_buffer> inputs_;
  std::vector<kernel_buffer> outputs_;  // by store
  std::map<buffer_id, kernel_buffer> buffers_;
  std::string add_bases_;
};

}  // namespace samebits::detail
