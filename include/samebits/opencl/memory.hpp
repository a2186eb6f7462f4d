#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/core/storage.hpp"
#include "samebits/opencl/compute.hpp"
#include "samebits/opencl/profile.hpp"

namespace samebits::detail {

/// A command that failed has ended too.
inline bool has_ended(const compute::event& event) {
  cl_int state = CL_COMPLETE;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  return state <= CL_COMPLETE;
}

/// An OpenCL buffer, the caller's or a pool's.
struct device_storage : storage {
  device_storage(compute::buffer held, compute::context owner, std::int64_t size)
      : context(std::move(owner)), memory(std::move(held)), bytes(size) {
    buffer = &memory;
    space = memory.get();
  }

  /// Records work that `queue` does on this memory until `done`.
  virtual void note_use(cl_command_queue /*queue*/, const compute::event& /*done*/) {}

  compute::context context;
  compute::buffer memory;
  std::int64_t bytes;
  std::int64_t alignment = chunk_bytes;
  cl_mem_flags flags = 0;
  cl_command_queue home = nullptr;  ///< The queue of its pool.
};

inline device_storage& device_side(const array& x) {
  return static_cast<device_storage&>(*x.memory);
}

/// A view of the caller's buffer, which is retained.
inline array borrow_buffer(cl_mem raw, const compute::context& context, dtype type,
                           const layout& where) {
  if (raw == nullptr) fail("view", "the buffer is null");
  const compute::buffer buffer(raw);
  if (buffer.get_memory_type() != CL_MEM_OBJECT_BUFFER) fail("view", "an image is not a buffer");
  if (buffer.get_info<cl_context>(CL_MEM_CONTEXT) != context.get()) {
    fail("view",
         "the buffer belongs to another context; make the backend from a queue of that one");
  }
  const auto memory =
      std::make_shared<device_storage>(buffer, context, static_cast<std::int64_t>(buffer.size()));
  const auto [low, high] = where.span();
  if (where.shape.count() > 0 && (low < 0 || high > memory->bytes / size_of(type))) {
    fail("view",
         "shape {} with strides {} and offset {} reaches elements {} to {}, but the buffer "
         "of {} bytes holds {} of {}",
         where.shape.str(), where.strides.str(), where.offset, low, high - 1, memory->bytes,
         memory->bytes / size_of(type), facts(type).name);
  }
  memory->flags = buffer.get_memory_flags();
  if ((memory->flags & CL_MEM_USE_HOST_PTR) != 0) {
    memory->space = nullptr;
    memory->origin = reinterpret_cast<std::intptr_t>(buffer.get_host_ptr());
    memory->alignment = std::gcd(memory->origin, chunk_bytes);
    if (memory->alignment < size_of(type)) {
      fail("view", "the buffer's host pointer is not aligned to {} bytes", size_of(type));
    }
  } else if (auto* parent = buffer.get_info<cl_mem>(CL_MEM_ASSOCIATED_MEMOBJECT)) {
    memory->space = parent;
    memory->origin = static_cast<std::int64_t>(buffer.get_info<std::size_t>(CL_MEM_OFFSET));
  }
  return {memory, where, type};
}

/// Hands out buffers and takes them back. Its queue runs in order, so a buffer is fit for reuse
/// at once, unless another queue still works on it.
class memory_pool : public std::enable_shared_from_this<memory_pool> {
 public:
  explicit memory_pool(compute::command_queue queue)
      : context_(queue.get_context()), queue_(std::move(queue)) {
    const compute::device device = queue_.get_device();
    largest_ = static_cast<std::int64_t>(device.max_memory_alloc_size()) & -chunk_bytes;
    most_idle_bytes_ = static_cast<std::int64_t>(device.global_memory_size() / 4);
    if (device.get_info<bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)) flags_ |= CL_MEM_ALLOC_HOST_PTR;
  }

  std::shared_ptr<storage> allocate(std::int64_t bytes) {
    require_fits(bytes);
    const std::int64_t size = std::min(size_class(bytes), largest_);
    compute::buffer buffer = reuse(size);
    if (buffer.get() == nullptr) buffer = create(size, flags_);
    return std::make_shared<loan>(std::move(buffer), size, *this);
  }

  /// A buffer that is not the pool's.
  compute::buffer create(std::int64_t bytes, cl_mem_flags flags) {
    require_fits(bytes);
    cl_mem made = nullptr;
    with_room("allocate", [&] {
      cl_int status = CL_SUCCESS;
      made = clCreateBuffer(context_, flags, static_cast<std::size_t>(bytes), nullptr, &status);
      return status;
    });
    return compute::buffer(made, false);
  }

  /// Makes an OpenCL call, and again with the pool emptied if memory was short. Drivers allocate
  /// at a buffer's first use, so any command can be the one.
  template <class Call>
  void with_room(std::string_view who, Call call) {
    cl_int status = call();
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
        status == CL_OUT_OF_HOST_MEMORY) {
      clear();
      clFinish(queue_);
      status = call();
    }
    check(who, status);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
    idle_bytes_ = 0;
  }

 private:
  static constexpr std::size_t most_idle_buffers = 256;

  struct idle_buffer {
    compute::buffer memory;
    std::int64_t bytes;
    std::vector<compute::event> elsewhere;
  };

  class loan : public device_storage {
   public:
    loan(compute::buffer held, std::int64_t size, memory_pool& from)
        : device_storage(std::move(held), from.context_, size), pool_(from.weak_from_this()) {
      home = from.queue_;
    }

    ~loan() override {
      const auto pool = pool_.lock();
      if (pool && !exposed) pool->take_back({std::move(memory), bytes, std::move(elsewhere_)});
    }

    void note_use(cl_command_queue queue, const compute::event& done) override {
      if (queue == home) return;
      const std::lock_guard lock(mutex_);
      std::erase_if(elsewhere_, [&](const compute::event& earlier) {
        return earlier.get_info<cl_command_queue>(CL_EVENT_COMMAND_QUEUE) == queue ||
               has_ended(earlier);
      });
      elsewhere_.push_back(done);
    }

   private:
    std::weak_ptr<memory_pool> pool_;
    std::mutex mutex_;
    std::vector<compute::event> elsewhere_;  // the last work of each other queue
  };

  /// Sixteen sizes to an octave.
  static std::int64_t size_class(std::int64_t bytes) {
    const auto octave =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
    const std::int64_t step = std::max<std::int64_t>(octave / 16, 256);
    return std::max(step, (bytes + step - 1) / step * step);
  }

  void require_fits(std::int64_t bytes) const {
    if (bytes <= largest_) return;
    fail("allocate", "{} bytes are more than the {} that {} allows in one buffer", bytes, largest_,
         queue_.get_device().name());
  }

  compute::buffer reuse(std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const idle_buffer& b) {
      return b.bytes == bytes && std::all_of(b.elsewhere.begin(), b.elsewhere.end(), has_ended);
    });
    if (found == idle_.rend()) return {};
    compute::buffer buffer = std::move(found->memory);
    idle_.erase(std::prev(found.base()));
    idle_bytes_ -= bytes;
    return buffer;
  }

  void take_back(idle_buffer buffer) noexcept {
    const std::lock_guard lock(mutex_);
    idle_bytes_ += buffer.bytes;
    idle_.push_back(std::move(buffer));
    while (idle_bytes_ > most_idle_bytes_ || idle_.size() > most_idle_buffers) {
      idle_bytes_ -= idle_.front().bytes;
      idle_.erase(idle_.begin());
    }
  }

  compute::context context_;
  compute::command_queue queue_;
  cl_mem_flags flags_ = CL_MEM_READ_WRITE;
  std::int64_t largest_ = 0;
  std::int64_t most_idle_bytes_ = 0;

  std::mutex mutex_;
  std::vector<idle_buffer> idle_;  // oldest first
  std::int64_t idle_bytes_ = 0;
};

}  // namespace samebits::detail
