#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/opencl/binding.hpp"
#include "samebits/opencl/programs.hpp"
#include "samebits/opencl/queues.hpp"

namespace samebits::detail {

/// A plan with its kernels built. Kernels hold their arguments, so one thread launches at a time.
class executable {
 public:
  executable(plan planned, program_store& programs) : plan_(std::move(planned)) {
    for (plan::launch& launch : plan_.launches) {
      kernel_plan& k = launch.kernel;
      kernels_.push_back({programs.kernel(std::exchange(k.source, {})), {}});
      auto slot = static_cast<cl_uint>(k.scalars.size());
      for (const memory_use& use : k.buffers) slot += use.is == memory_use::kind::temporary ? 1 : 2;
      kernels_.back().values.resize(slot);
      for (const std::string& bytes : k.numbers) {
        check("build", clSetKernelArg(kernels_.back().object, slot++, bytes.size(), bytes.data()));
      }
    }
  }

  std::size_t size() const { return kernels_.size(); }

  /// Enqueues every kernel. If `done` is given, it receives the last one's event.
  void launch(const binding& tensors, std::span<const std::uint64_t> scalars, memory_pool& pool,
              route way, compute::event* done) {
    if (kernels_.empty() && done != nullptr) *done = queue_keeper::marker(way);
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
      if (done != nullptr) *done = event;
      for (const std::size_t freed : step.frees) {
        const auto memory = std::move(temporaries[freed]);
        if (done != nullptr) static_cast<device_storage&>(*memory).note_use(way.queue, event);
      }
    }
  }

 private:
  struct built_kernel {
    compute::kernel object;
    std::vector<std::optional<std::uint64_t>> values;  // of its bases and scalars, by slot
  };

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
      if (use.is == memory_use::kind::temporary) {
        set(&temporaries[use.index]->buffer->get(), sizeof(cl_mem));
        continue;
      }
      const array& x =
          use.is == memory_use::kind::input ? tensors.input(use.index) : tensors.output(use.index);
      set(x.on_device() ? &x.memory->buffer->get() : nullptr, sizeof(cl_mem));
      update(static_cast<std::uint64_t>(binding::base(x)), sizeof(cl_long));
    }
    for (const auto& [index, type] : k.scalars) update(scalars[index], facts(type).size);
  }

  plan plan_;
  std::vector<built_kernel> kernels_;
};

}  // namespace samebits::detail
