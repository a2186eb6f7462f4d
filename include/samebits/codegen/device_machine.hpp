#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "samebits/codegen/device_stage.hpp"
#include "samebits/codegen/tiling/cpu_tiler.hpp"
#include "samebits/codegen/tiling/gpu_tiler.hpp"
#include "samebits/codegen/writers/kernel_writer.hpp"
#include "samebits/plan/footprint.hpp"
#include "samebits/plan/interior.hpp"
#include "samebits/plan/partition.hpp"

namespace samebits::detail {

/// The kernels of a graph, in the order in which they run.
struct device_plan {
  vector<kernel> kernels;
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

  const device_profile& device() const { return device_; }

  /// Adds the kernels of a body with no matrix product.
  void write_passes(const fused& body, device_stage& to) const {
    for (const fused& pass : passes_of(body, *this)) {
      const tiling tiles =
          device_.gpu() ? gpu_tiler(pass, device_).choose() : cpu_tiler(pass, device_).choose();
      to.kernels.push_back(write_kernel(to.context, pass, tiles));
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

  node_ptr arranged(const node_ptr& x) const override {
    return x->as<product_node>()->arithmetic->on_device().arrange(x, *this);
  }

  verdict lower(stage& next) override {
    const kernel_context context{next, where_, device_, libraries_};
    device_stage lowered(context, next);
    if (next.routine() != nullptr) {
      next.routine()->on_device(lowered);
    } else if (next.body.product()) {
      next.body.product_action().of->arithmetic->on_device().lower(next.body, *this, lowered);
    } else {
      write_passes(next.body, lowered);
    }
    vector<kernel>& all = lowered.kernels;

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
  vector<vector<kernel>> kernels_;  // by the stage's number
  kernel refused_;                  // the last that did not fit
  bool refused_a_shortcut_ = false;
};

}  // namespace samebits::detail
