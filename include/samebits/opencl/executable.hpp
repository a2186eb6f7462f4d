#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/opencl/binding.hpp"
#include "samebits/opencl/pool.hpp"
#include "samebits/opencl/programs.hpp"

namespace samebits::detail {

/// A plan with its kernels built. Kernels hold their arguments, so one thread launches at a time.
class executable {
 public:
  executable(plan planned, program_store& programs) : plan_(std::move(planned)) {
    for (plan::launch& launch : plan_.launches) {
      kernel_plan& k = launch.kernel;
      kernels_.push_back({programs.kernel(std::exchange(k.source, {})), {}});
      const std::size_t most = programs.largest_group(kernels_.back().object, k.group);
      if (k.group > std::max<std::size_t>(most, 1)) {
        smaller_group_ = most;
        return;
      }
      auto slot = static_cast<cl_uint>(k.scalars.size());
      for (const memory_use& use : k.buffers) slot += use.is == memory_use::kind::temporary ? 1 : 2;
      kernels_.back().values.resize(slot);
      for (const std::string& bytes : k.numbers) {
        check("build", clSetKernelArg(kernels_.back().object, slot++, bytes.size(), bytes.data()));
      }
    }
  }

  std::size_t size() const { return kernels_.size(); }

  /// The limit of a kernel whose groups are too large for the driver. Such a plan cannot run.
  const std::optional<std::size_t>& smaller_group() const { return smaller_group_; }

  /// Enqueues every kernel. If `done` is given, it receives the last one's event.
  void launch(const binding& tensors, std::span<const std::uint64_t> scalars, memory_pool& pool,
              route& way, compute::event* done) {
    if (kernels_.empty() && done != nullptr) *done = way.marker();
    std::vector<std::shared_ptr<storage>> temporaries(size() > 1 ? plan_.buffer_count : 0);
    for (std::size_t i = 0; i < size(); ++i) {
      const plan::launch& step = plan_.launches[i];
      const kernel_plan& k = step.kernel;
      if (step.temporary_bytes > 0) {
        temporaries[k.buffers[0].index] = pool.allocate(step.temporary_bytes);
      }
      set_arguments(kernels_[i], k, tensors, scalars, temporaries);
      compute::event event;
      pool.with_room("run", [&] {
        return clEnqueueNDRangeKernel(way.queue, kernels_[i].object, 1, nullptr, &k.items, &k.group,
                                      way.count(), way.events(), done ? &event.get() : nullptr);
      });
      way.after.clear();
      if (done != nullptr) {
        *done = event;
        for (const memory_use& use : k.buffers) {
          storage_of(use, tensors, temporaries).note_use(way, event, use.written);
        }
      }
      for (const std::size_t freed : step.frees) temporaries[freed].reset();
    }
  }

 private:
  struct built_kernel {
    compute::kernel object;
    std::vector<std::optional<std::uint64_t>> values;  // of its bases and scalars, by slot
  };

  static device_storage& storage_of(const memory_use& use, const binding& tensors,
                                    std::span<const std::shared_ptr<storage>> temporaries) {
    if (use.is != memory_use::kind::temporary) return device_side(tensors.tensor_of(use));
    return static_cast<device_storage&>(*temporaries[use.index]);
  }

  static void set_arguments(built_kernel& kernel, const kernel_plan& k, const binding& tensors,
                            std::span<const std::uint64_t> scalars,
                            std::span<const std::shared_ptr<storage>> temporaries) {
    cl_uint slot = 0;
    const auto set = [&](const void* value, std::size_t bytes) {
      check("run", clSetKernelArg(kernel.object, slot++, bytes, value));
    };
    const auto update = [&](std::uint64_t value, std::size_t bytes) {
      if (std::exchange(kernel.values[slot], value) != value) return set(&value, bytes);
      ++slot;
    };
    for (const memory_use& use : k.buffers) {
      set(&storage_of(use, tensors, temporaries).memory.get(), sizeof(cl_mem));
      if (use.is == memory_use::kind::temporary) continue;
      update(static_cast<std::uint64_t>(tensors.base_of(use)), sizeof(cl_long));
    }
    for (const auto& [index, type] : k.scalars) update(scalars[index], facts(type).size);
  }

  plan plan_;
  std::vector<built_kernel> kernels_;
  std::optional<std::size_t> smaller_group_;
};

}  // namespace samebits::detail
