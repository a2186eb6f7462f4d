#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/codegen/device_machine.hpp"
#include "samebits/opencl/binding.hpp"
#include "samebits/opencl/pool.hpp"
#include "samebits/opencl/programs.hpp"

namespace samebits::detail {

/// A plan with its kernels built. Kernels hold their arguments, so one thread launches at a time.
class executable {
 public:
  executable(device_plan planned, program_store& programs, saving when)
      : plan_(std::move(planned)) {
    vector<compute::kernel> objects = programs.objects_for(plan_.kernels, when);
    vector<index_rule> rules;
    for (std::size_t i = 0; i < objects.size(); ++i) {
      kernel& k = plan_.kernels[i];
      const std::size_t most = programs.largest_group(objects[i], k);
      k.source = std::string();
      if (k.work_group > std::max<std::size_t>(most, 1)) {
        smaller_group_ = most;
        return;
      }
      built_.push_back({std::move(objects[i]),
                        vector<std::optional<std::uint64_t>>(k.arguments.size()), rules.size()});
      rules.append(k.rules);
    }
    if (!rules.empty()) rules_ = std::make_shared<vector<index_rule>>(std::move(rules));
  }

  std::size_t size() const { return built_.size(); }

  const std::vector<kernel_timing>& untimed() const { return plan_.untimed; }

  /// The limit of a kernel whose groups are too large for the driver. Such a plan cannot run.
  const std::optional<std::size_t>& smaller_group() const { return smaller_group_; }

  /// The bounds checks that its kernels make on the user's indices, or null if there are none.
  const rule_list& index_checks() const { return rules_; }

  /// Enqueues every kernel. They report to the next record of `faults`, which is needed only with
  /// index checks. If `done` is given, it receives the last one's event, and `all_events` may be
  /// given too.
  void launch(const binding& tensors, std::span<const std::uint64_t> scalars, memory_pool& pool,
              const fault_page* faults, submission& target, compute::event* done,
              vector<compute::event>* all_events) {
    if (built_.empty() && done != nullptr) *done = target.marker();
    run_memory memory{tensors, plan_.memory, {}, faults};
    for (const std::int64_t bytes : plan_.memory.arenas)
      memory.arenas.push_back(pool.allocate(bytes));
    for (std::size_t i = 0; i < size(); ++i) {
      const kernel& k = plan_.kernels[i];
      set_arguments(built_[i], k, memory, scalars);
      compute::event event;
      pool.with_room("run", [&] {
        return clEnqueueNDRangeKernel(target.queue, built_[i].object, 1, nullptr, &k.work_items,
                                      &k.work_group, target.wait_count(), target.wait_events(),
                                      done ? &event.get() : nullptr);
      });
      target.after.clear();
      if (done == nullptr) continue;
      *done = event;
      if (all_events != nullptr) all_events->push_back(event);
      for (const kernel_argument& argument : k.arguments) {
        if (const auto* buffer = std::get_if<buffer_argument>(&argument)) {
          memory.storage_of(buffer->of).note_use(target, event, buffer->is_written);
        }
      }
    }
  }

 private:
  struct built_kernel {
    compute::kernel object;
    vector<std::optional<std::uint64_t>> held;  // by argument: what it was last set to
    std::size_t first_rule;
  };

  /// The buffers of one run.
  struct run_memory {
    const binding& tensors;
    const memory_plan& places;
    vector<std::shared_ptr<storage>> arenas;
    const fault_page* faults;

    device_storage& storage_of(const buffer_id& buffer) const {
      if (buffer.is != buffer_id::role::temporary) return device_side(tensors.tensor_of(buffer));
      return static_cast<device_storage&>(*arenas[places.temporaries[buffer.index].arena]);
    }

    std::int64_t base_of(const base_argument& base) const {
      if (base.of.is != buffer_id::role::temporary) return tensors.base_of(base.of);
      return places.temporaries[base.of.index].offset / size_of(base.type);
    }
  };

  /// A number that the kernel holds already is not set again.
  static void set_arguments(built_kernel& built, const kernel& k, const run_memory& memory,
                            std::span<const std::uint64_t> scalars) {
    for (cl_uint i = 0; i < k.arguments.size(); ++i) {
      const auto set = [&](const void* value, std::size_t bytes) {
        check("run", clSetKernelArg(built.object, i, bytes, value));
      };
      const auto update = [&](std::uint64_t value, std::size_t bytes) {
        if (built.held[i] != value) set(&value, bytes);
        built.held[i] = value;
      };
      match(
          k.arguments[i],
          [&](const buffer_argument& buffer) {
            set(&memory.storage_of(buffer.of).memory.get(), sizeof(cl_mem));
          },
          [&](const base_argument& base) {
            update(static_cast<std::uint64_t>(memory.base_of(base)), sizeof(cl_long));
          },
          [&](const scalar_argument& scalar) {
            update(scalars[scalar.slot], facts(scalar.type).size);
          },
          [&](const fault_page_argument&) { set(&memory.faults->buffer().get(), sizeof(cl_mem)); },
          [&](const fault_place_argument&) {
            update(memory.faults->next() | std::uint64_t{built.first_rule} << 32, sizeof(cl_uint2));
          },
          [&](const number_argument& number) {
            if (!built.held[i]) set(number.bytes.data(), number.bytes.size());
            built.held[i] = 0;
          });
    }
  }

  device_plan plan_;
  vector<built_kernel> built_;
  rule_list rules_;
  std::optional<std::size_t> smaller_group_;
};

}  // namespace samebits::detail
