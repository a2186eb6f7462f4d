#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "samebits/opencl/codegen/cpu_product_writer.hpp"
#include "samebits/opencl/codegen/cpu_tiler.hpp"
#include "samebits/opencl/codegen/gpu_product_writer.hpp"
#include "samebits/opencl/codegen/gpu_tiler.hpp"
#include "samebits/opencl/codegen/kernel_writer.hpp"
#include "samebits/opencl/codegen/routines/routine_writer.hpp"
#include "samebits/opencl/codegen/tensor_core_writer.hpp"
#include "samebits/plan/footprint.hpp"
#include "samebits/plan/partition.hpp"
#include "samebits/plan/passes.hpp"

namespace samebits::detail {

/// The kernels of a graph, in the order in which they run.
struct device_plan {
  std::vector<kernel> kernels;
  memory_plan memory;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::vector<kernel_timing> untimed{};  ///< For each kernel.
};

/// An OpenCL device, as the planner sees it. Each pass of a stage becomes one kernel.
class device_machine final : public machine {
 public:
  /// What a kernel needs is known exactly only once it is written. If one needs more memory than
  /// the device has, the plan is made again within tighter limits.
  static device_plan plan_for(const flat_graph& graph, const placements& where,
                              device_profile device, const kernel_libraries& libraries) {
    while (true) {
      device_machine attempt(device, libraries, where);
      if (auto made = partitioner::run(graph, where, attempt))
        return attempt.with_kernels(std::move(*made));
      const bool needs_shorter_rows = attempt.refused_.private_bytes > most_private_bytes &&
                                      device.longest_row > shortest_limit_on_rows;
      if (attempt.refused_a_shortcut_ && !needs_shorter_rows) {
        device.takes_shortcuts = false;
      } else {
        tighten(device, attempt.refused_);
      }
    }
  }

 private:
  static constexpr std::int64_t shortest_limit_on_rows = 256;

  // On an H100 a byte takes as long as seven operations, and a launch as long as 6 MB. A CPU's
  // driver takes about 10 microseconds for a launch.
  static constexpr machine_costs on_gpu{.byte = 7,
                                        .cached_byte = 1,
                                        .stage = 40e6,
                                        .lanes = 4,
                                        .overlaps_work = true,
                                        .shares_taps = true};
  static constexpr machine_costs on_cpu{
      .byte = 5,
      .cached_byte = 0.5,
      .stage = 1e6,
      .lanes = 4,  // 64 share it, but it is computed without vectors.
      .overlaps_work = true,
      .shares_taps = true,
      .computes_patches = false};

  device_machine(const device_profile& device, const kernel_libraries& libraries,
                 const placements& where)
      : device_(device), libraries_(libraries), where_(where) {
    costs = device.is_cpu ? on_cpu : on_gpu;
    largest_buffer = device.largest_buffer;
    short_reduction = 16;
    if (!device.is_cpu) least_points_to_split = 1 << 21;
    if (!device.gpu()) longest_untiled_product = longest_untiled_on_cores;
  }

  /// On a GPU it saves nothing on the shortest rows, and the longest have no registers for it.
  bool takes_shortcut(std::int64_t length) const override {
    return device_.takes_shortcuts && (!device_.gpu() || (length > 32 && length <= 8192));
  }

  std::optional<std::int64_t> segment_for(const fused& alone) const override {
    return device_.gpu() ? gpu_tiler(alone, device_).segment()
                         : cpu_tiler(alone, device_).segment();
  }

  std::int64_t segment_for(const matrix_product& alone) const override {
    return device_.gpu() ? gpu_product_tiler(alone, device_).segment()
                         : segment_for_cores(alone, device_.compute_units);
  }

  bool wants_copy(const matrix_product& alone, const matrix_product::factor& x) const override {
    return device_.gpu() ? gpu_product_tiler(alone, device_).wants_copy(x)
                         : cores_want_copy(alone, x);
  }

  kernel kernel_for(const kernel_context& context, const fused& body) const {
    return write_kernel(
        context, body,
        device_.gpu() ? gpu_tiler(body, device_).choose() : cpu_tiler(body, device_).choose());
  }

  kernel kernel_for(const kernel_context& context, const matrix_product& product) const {
    if (!device_.gpu()) return cpu_product_writer(context, product).write();
    const product_tiling tiles = gpu_product_tiler(product, device_).choose();
    return tiles.uses_tensor_cores ? tensor_core_writer(context, product, tiles).write()
                                   : gpu_product_writer(context, product, tiles).write();
  }

  std::vector<kernel> kernels_of_passes(const kernel_context& context) const {
    std::vector<kernel> all;
    for (const pass& part : passes_of(context.of.body, *this))
      all.push_back(std::visit([&](const auto& x) { return kernel_for(context, x); }, part));
    return all;
  }

  verdict lower(stage& next) override {
    const kernel_context context{next, where_, device_, libraries_};
    std::vector<kernel> all =
        next.routine() ? write_routine(context, next) : kernels_of_passes(context);
    // The two formulas of a shortcut each have their own arrays.
    const bool has_shortcut =
        std::any_of(next.body.steps.begin(), next.body.steps.end(), fused::is_shortcut);
    for (kernel& made : all) {
      const bool group_fits = has_room_for_group(device_, made);
      if (!group_fits || made.argument_bytes > device_.parameter_bytes ||
          made.private_bytes > (has_shortcut ? 2 : 1) * most_private_bytes ||
          made.constant_tables > device_.constant_tables) {
        refused_ = std::move(made);
        refused_a_shortcut_ = has_shortcut;
        return group_fits && !has_shortcut ? verdict::too_large : verdict::give_up;
      }
    }
    kernels_.push_back(std::move(all));
    return verdict::accepted;
  }

  /// Only kernels with local memory have barriers, across which a CPU keeps a whole group's private
  /// memory.
  static bool has_room_for_group(const device_profile& device, const kernel& k) {
    if (k.local_bytes == 0) return true;
    const std::int64_t on_stack = k.private_bytes * static_cast<std::int64_t>(k.work_group);
    return k.local_bytes <= device.local_bytes &&
           (!device.is_cpu || on_stack <= most_private_bytes_of_group);
  }

  /// Lowers the limit that kept the `refused` kernel from fitting, or throws if none can help.
  static void tighten(device_profile& device, const kernel& refused) {
    if (!has_room_for_group(device, refused) && refused.work_group == 1) {
      fail("plan", "a kernel needs {} bytes of local memory, and {} has {}", refused.local_bytes,
           device.name, device.local_bytes);
    }
    if (!has_room_for_group(device, refused)) return device.limit_groups(refused.work_group / 2);
    if (refused.constant_tables > device.constant_tables) {
      fail("plan", "one operator needs {} __constant variables, and {} takes {}",
           refused.constant_tables, device.name, device.constant_tables);
    }
    if (refused.argument_bytes > device.parameter_bytes ||
        device.longest_row <= shortest_limit_on_rows) {
      fail("plan",
           "one operator needs {} bytes of kernel arguments and {} of private memory, and {} takes "
           "{} and {}",
           refused.argument_bytes, refused.private_bytes, device.name, device.parameter_bytes,
           most_private_bytes);
    }
    device.longest_row /= 2;
  }

  device_plan with_kernels(plan made) {
    device_plan result{{}, std::move(made.memory)};
    for (const stage& s : made.stages) {
      for (kernel& k : kernels_[s.number]) result.kernels.push_back(std::move(k));
      result.untimed.resize(result.kernels.size(), s.untimed());
      result.bytes_read += bytes_read_by(s);
      result.bytes_written += bytes_written_by(s);
    }
    return result;
  }

  const device_profile& device_;
  const kernel_libraries& libraries_;
  const placements& where_;
  std::vector<std::vector<kernel>> kernels_;  // by the stage's number
  kernel refused_;                            // the last that did not fit
  bool refused_a_shortcut_ = false;
};

}  // namespace samebits::detail
