#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <string_view>
#include <utility>

#include "samebits/codegen/profile.hpp"
#include "samebits/core/storage.hpp"
#include "samebits/opencl/process.hpp"
#include "samebits/opencl/suspect_memory.hpp"
#include "samebits/support/float_environment.hpp"

namespace samebits::detail {

/// An OpenCL buffer, the caller's or a pool's. The backend that made it is its home.
///
/// Commands on the home's own queue need no bookkeeping, since that queue runs in order. All others
/// are visits, whose events are kept, so that backends which share a tensor can wait for each other
/// and the buffer is not reused too early.
class device_storage : public storage {
 public:
  device_storage(compute::buffer held, std::shared_ptr<const home_queue> owner, std::int64_t size)
      : home(std::move(owner)), memory(std::move(held)), bytes(size) {
    buffer = &memory;
    space = memory.get();
  }

  std::shared_ptr<const home_queue> home;
  compute::buffer memory;
  std::int64_t bytes;
  std::int64_t alignment = chunk_bytes;
  cl_mem_flags flags = 0;
  suspect_memory suspects;

  bool host_may_read() const {
    return (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0;
  }

  /// Has a command wait for what other backends do with this memory on their own queues. Work on a
  /// queue that the caller named is the caller's to wait for: they hold its event.
  void wait_for_other_backends(submission& target, bool writes) const {
    if (target.home != home.get()) target.follow(home->queue);
    if (!visited_) return;
    const std::lock_guard lock(mutex_);
    for (const visit& v : visits_) {
      const bool conflicts = v.by_backend && v.queue != target.queue && (v.writes || writes);
      if (conflicts && !has_ended(v.done)) target.after.insert(v.done);
    }
  }

  /// Records a command that uses this memory until `done`.
  void note_use(const submission& target, const compute::event& done, bool writes) {
    if (target.home == home.get() && target.at_home()) return;
    visit latest{target.queue, done, writes, target.at_home()};
    const std::lock_guard lock(mutex_);
    visits_.erase_if([](const visit& v) { return has_ended(v.done); });
    visits_.erase_if([&](const visit& v) {
      if (v.queue != target.queue) return false;
      latest.writes |= v.writes;
      latest.by_backend |= v.by_backend;
      return true;
    });
    visits_.push_back(std::move(latest));
    visited_ = true;
  }

  /// The last event of each queue that has visited.
  vector<compute::event> visits() const {
    vector<compute::event> events;
    const std::lock_guard lock(mutex_);
    for (const visit& v : visits_) events.push_back(v.done);
    return events;
  }

  /// Waits until no command that samebits gave uses this memory.
  void wait_until_idle() const {
    if (process::is_past_tidying()) return;
    const default_float_environment environment;
    clFinish(home->queue);
    for (const compute::event& event : visits()) wait_for(event);
  }

  void read(std::string_view who, std::byte* to, std::int64_t first,
            std::int64_t count) const override {
    process::require_driver(who);
    suspects.of(first, first + count).require_no_fault();
    const default_float_environment environment;
    submission target(*home);
    wait_for_other_backends(target, false);
    const auto length = static_cast<std::size_t>(count);
    translating_errors(who, [&] {
      compute::command_queue queue = home->queue;
      if (host_may_read())
        return queue.enqueue_read_buffer(memory, first, length, to, target.after);
      const compute::buffer open(home->context, length);
      queue.enqueue_copy_buffer(memory, open, first, 0, length, target.after);
      return queue.enqueue_read_buffer(open, 0, length, to);
    });
  }

 private:
  struct visit {
    cl_command_queue queue;
    compute::event done;
    bool writes;
    bool by_backend;  // on that backend's own queue
  };

  mutable std::mutex mutex_;
  vector<visit> visits_;
  std::atomic<bool> visited_ = false;
};

inline device_storage& device_side(const array& x) {
  return static_cast<device_storage&>(*x.memory);
}

/// The runs from which x's values were computed, and which may have met a bad index.
inline suspect_runs suspects_of(const array& x) { return device_side(x).suspects.of(x); }

/// A view of the caller's buffer, which is retained.
inline array borrow_buffer(cl_mem raw, const std::shared_ptr<const home_queue>& home, dtype type,
                           const layout& where) {
  if (raw == nullptr) fail("view", "the buffer is null");
  const compute::buffer buffer(raw);
  if (buffer.get_memory_type() != CL_MEM_OBJECT_BUFFER) fail("view", "an image is not a buffer");
  if (buffer.get_info<cl_context>(CL_MEM_CONTEXT) != home->context.get()) {
    fail("view",
         "the buffer belongs to another context; make the backend from a queue of that one");
  }
  const auto memory =
      process::make_shared<device_storage>(buffer, home, static_cast<std::int64_t>(buffer.size()));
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
    memory->origin = address_of(buffer.get_host_ptr());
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

}  // namespace samebits::detail
