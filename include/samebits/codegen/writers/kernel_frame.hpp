#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/codegen/writers/exact_access.hpp"
#include "samebits/codegen/writers/kernel_text.hpp"
#include "samebits/codegen/writers/step_writer.hpp"

namespace samebits::detail {

/// What every kind of kernel has: its parameters, the statements that compute and store one block
/// of results, and the text around its body.
class kernel_frame {
 public:
  /// `of` is the stage's body, or a pass that has the same steps.
  ///
  /// A compiler moves loads through a `restrict` pointer past barriers, to just before their use.
  /// If the kernel `pins_loads` where they stand, its outputs and the operands of its product get
  /// plain pointers.
  kernel_frame(const kernel_context& context, const fused& of, bool pins_loads = false)
      : body(of),
        device(context.device),
        source(device),
        values(body.steps.size()),
        context_(context),
        stage_(context.of),
        maps_(body, device, source, values, users_) {
    for (std::size_t k = 0; k < stage_.writes.size(); ++k)
      outputs_.push_back(add_buffer(stage_.writes[k], *stage_.targets[k].value, true,
                                    pins_loads || works_in_place()));
    for (const auto& [id, buffer] : stage_.reads) {
      const step& s = body.steps[id];
      inputs[id] = add_buffer(buffer, *s.source, false,
                              is_overwritten(buffer) || (pins_loads && s.scope != 0));
    }
    for (step_id id = 0; id < body.steps.size(); ++id) {
      const auto* scalar = body.steps[id].as<scalar_step>();
      if (scalar == nullptr) continue;
      const dtype type = body.steps[id].type();
      values[id] = {source.name("c"), {}, type};
      source.add_parameter(format("{} {}", facts(type).opencl, values[id].name),
                           scalar_argument{scalar->slot, type}, size_of(type));
    }
  }

  const fused& body;
  const device_profile& device;
  kernel_source source;
  vector<block_value> values;  ///< By step.
  small_map<step_id, kernel_buffer> inputs;

  step_writer steps(const tiling& tiles) { return {body, tiles, inputs, values, maps_}; }

  /// Lets the steps of a scope be written again, for another block.
  void forget(scope_id scope) {
    for (step_id id = 0; id < body.steps.size(); ++id) {
      if (body.steps[id].scope == scope && !body.steps[id].as<scalar_step>()) values[id] = {};
    }
  }

  /// Computes and stores a block, if all of `is_inside` hold. `start_of` names where it starts,
  /// along the axes that may have several blocks. The statements follow the indexer's preamble.
  std::string write_block(indexer& in, const tiling& tiles, const vector<std::string>& is_inside,
                          const small_map<variable_id, std::string>& start_of) {
    std::string code;
    for (const auto& [id, buffer] : stage_.reads) {
      if (!is_overwritten(buffer)) continue;
      values[id] = own_elements(in, tiles, inputs[id], body.steps[id].at).load(is_inside, code);
    }
    code += steps(tiles).write(0, in);
    for (std::size_t k = 0; k < body.stores.size(); ++k) {
      // Along an axis on which a store does not depend, the first block alone writes.
      const store& s = body.stores[k];
      vector<std::string> conditions = is_inside;
      for (const auto& [v, start] : start_of) {
        if (!moves(s.at, v)) conditions.push_back(start + " <= 0");
      }
      code += when(conditions, own_elements(in, tiles, outputs_[k], s.at).store(values[s.value]));
    }
    return code;
  }

  /// The kernel whose body is `code`. `vector_lanes` is how many lanes a CPU takes at once.
  kernel finish(std::string code, std::int64_t work_items, std::int64_t work_group,
                std::int64_t vector_lanes, const std::string& macros = {}) && {
    code += source.last_statements();
    // Fusing less makes room among the parameters, but not for the many indices of a convolution.
    const std::string parameters =
        source.close_parameters(body.product() ? device.parameter_bytes : max_elements, code);
    const launch_shape launch{work_items, work_group, vector_lanes};
    code = users_.prototypes() +
           kernel_function(launch, parameters, source.local_declarations() + add_bases_ + code);
    if (const std::string own = users_.definitions(kernel_name); !own.empty())
      code += "\n#undef VECTOR_LANES\n" + undefining(macros) + own;
    return linked_kernel(context_, std::move(source), launch, macros, code);
  }

 private:
  using role = buffer_id::role;

  /// A user's functions may have the names of the kernel's macros.
  static std::string undefining(std::string_view macros) {
    constexpr std::string_view definition = "#define ";
    std::string text;
    for (std::size_t at = 0; (at = macros.find(definition, at)) != macros.npos;) {
      at += definition.size();
      text += format("#undef {}\n", macros.substr(at, macros.find_first_of(" (", at) - at));
    }
    return text;
  }

  /// Whether this kernel writes an output that lies where the input `buffer` does.
  bool is_overwritten(const buffer_id& buffer) const {
    return buffer.is == role::input && stage_.writes[0].is == role::output &&
           context_.where.inputs[buffer.index].shared.how != overlap::none;
  }

  bool works_in_place() const {
    return std::any_of(stage_.reads.begin(), stage_.reads.end(),
                       [&](const auto& read) { return is_overwritten(read.second); });
  }

  /// Adds a pointer and its base to the parameters, once for each buffer.
  kernel_buffer add_buffer(const buffer_id& buffer, const node& holding, bool is_written,
                           bool is_aliased) {
    if (buffers_.contains(buffer)) return buffers_[buffer];
    const std::string name = source.add_buffer(buffer, holding.type, is_written, !is_aliased);
    add_bases_ += format("{0} += {0}_base;\n", name);
    const placement place = context_.placement_of(buffer, holding);
    return buffers_[buffer] = {name, holding.type, place.layout.span().second - 1, place.alignment};
  }

  bool moves(const affine& at, variable_id v) const {
    return v != no_variable && body.space.depends(at, v);
  }

  exact_access own_elements(indexer& in, const tiling& tiles, const kernel_buffer& memory,
                            const affine& at) const {
    const block_shape over{moves(at, tiles.row_axis) ? tiles.rows : 1,
                           moves(at, tiles.lane_axis) ? tiles.lanes : 1};
    return {in, tiles, memory, in.resolve(at), over};
  }

  const kernel_context& context_;
  const stage& stage_;
  user_functions users_;
  map_writer maps_;
  vector<kernel_buffer> outputs_;  // by store
  small_map<buffer_id, kernel_buffer> buffers_;
  std::string add_bases_;
};

}  // namespace samebits::detail
