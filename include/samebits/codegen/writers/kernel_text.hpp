#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "samebits/codegen/library/kernel_libraries.hpp"
#include "samebits/codegen/writers/source.hpp"
#include "samebits/plan/placement.hpp"
#include "samebits/plan/plan.hpp"

// The text around a kernel's body.
namespace samebits::detail {

/// What a kernel is written for.
struct kernel_context {
  const stage& of;
  const placements& where;
  const device_profile& device;
  const kernel_libraries& libraries;

  /// `holding` is the node whose values the buffer has.
  placement placement_of(const buffer_id& buffer, const node& holding) const {
    using role = buffer_id::role;
    if (buffer.is == role::temporary) return {layout::dense(holding.shape), chunk_bytes};
    return (buffer.is == role::input ? where.inputs : where.outputs)[buffer.index];
  }
};

/// How a kernel is launched.
struct launch_shape {
  std::int64_t work_items;
  std::int64_t work_group;
  std::int64_t vector_lanes;  ///< How many lanes a CPU takes at once.
};

inline std::string kernel_function(const launch_shape& launch, const std::string& parameters,
                                   const std::string& body) {
  return format("__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({}) {\n{}}\n",
                launch.work_group, kernel_name, parameters, indented(body));
}

/// The program of `macros`, of what they and `code` need from the library, and of `code`.
inline kernel linked_kernel(const kernel_context& context, kernel_source source,
                            const launch_shape& launch, const std::string& macros,
                            const std::string& code) {
  const linked_definitions linked =
      context.libraries.definitions_for(macros, code, source.texts, source.has_long_indices());
  kernel made = std::move(source).finish();
  made.source = "#pragma OPENCL FP_CONTRACT OFF\n";
  if (context.device.has_double) made.source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  if (!context.device.gpu())
    made.source += format("#define VECTOR_LANES {}\n", launch.vector_lanes);
  if (linked.asks_for_size && launch.work_items >= 1 << 17) made.source += "#define FILLS_DEVICE\n";
  made.source.append(macros).append("\n").append(linked.text).append(code);
  made.constant_tables = linked.constant_tables;
  if (!std::in_range<std::size_t>(launch.work_items))
    fail("plan", "{} work items are too many for a 32-bit host", launch.work_items);
  made.work_items = static_cast<std::size_t>(launch.work_items);
  made.work_group = static_cast<std::size_t>(launch.work_group);
  return made;
}

}  // namespace samebits::detail
