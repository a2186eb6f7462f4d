#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "samebits/opencl/memory.hpp"

namespace samebits::detail {

/// Hands out buffers and takes them back. Its queue runs in order, so a buffer is fit for reuse
/// at once, unless a visit from another queue has not ended. Idle buffers are released, the oldest
/// first, to keep all that it holds within twice the most that was ever in use.
class memory_pool : public std::enable_shared_from_this<memory_pool> {
 public:
  explicit memory_pool(const compute::command_queue& queue)
      : home_(std::make_shared<home_queue>(home_queue{queue.get_context(), queue})) {
    const compute::device device = queue.get_device();
    largest_ = static_cast<std::int64_t>(device.max_memory_alloc_size()) & -chunk_bytes;
    most_idle_bytes_ = static_cast<std::int64_t>(device.global_memory_size() / 4);
    if (device.get_info<bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)) flags_ |= CL_MEM_ALLOC_HOST_PTR;
  }

  const std::shared_ptr<const home_queue>& home() const { return home_; }

  std::shared_ptr<storage> allocate(std::int64_t bytes) {
    require_fits(bytes);
    const std::int64_t size = std::min(size_class(bytes), largest_);
    idle_buffer found = reuse(size);
    if (found.memory.get() == nullptr) found = {create(size, flags_), size, {}};
    count_loan(found.bytes);
    return process::make_shared<loan>(std::move(found.memory), found.bytes, *this);
  }

  /// A buffer that is not the pool's.
  compute::buffer create(std::int64_t bytes, cl_mem_flags flags) {
    require_fits(bytes);
    cl_mem made = nullptr;
    with_room("allocate", [&] {
      cl_int status = CL_SUCCESS;
      made =
          clCreateBuffer(home_->context, flags, static_cast<std::size_t>(bytes), nullptr, &status);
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
      clFinish(home_->queue);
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
  // A step of training that gives new tensors frees three for each weight.
  static constexpr std::size_t most_idle_buffers = 4096;
  static constexpr std::int64_t always_kept_bytes = 16 << 20;

  struct idle_buffer {
    compute::buffer memory;
    std::int64_t bytes = 0;
    vector<compute::event> visits;
  };

  class loan : public device_storage {
   public:
    loan(compute::buffer held, std::int64_t size, memory_pool& from)
        : device_storage(std::move(held), from.home_, size), pool_(from.weak_from_this()) {}

    ~loan() override {
      if (const auto pool = pool_.lock()) pool->take_back(*this);
    }

   private:
    std::weak_ptr<memory_pool> pool_;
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
         home_->queue.get_device().name());
  }

  /// The smallest idle buffer that has room and is less than twice too large, or a null one.
  idle_buffer reuse(std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    auto best = idle_.rend();
    for (auto next = idle_.rbegin(); next != idle_.rend(); ++next) {
      if (next->bytes < bytes || next->bytes >= (best == idle_.rend() ? 2 * bytes : best->bytes))
        continue;
      if (!std::all_of(next->visits.begin(), next->visits.end(), has_ended)) continue;
      best = next;
      if (best->bytes == bytes) break;
    }
    if (best == idle_.rend()) return {};
    idle_buffer found = std::move(*best);
    idle_.erase(std::prev(best.base()));
    idle_bytes_ -= found.bytes;
    return found;
  }

  void count_loan(std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    lent_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, lent_bytes_);
    trim();
  }

  void take_back(loan& ended) noexcept {
    const std::lock_guard lock(mutex_);
    lent_bytes_ -= ended.bytes;
    if (ended.exposed) return;
    idle_bytes_ += ended.bytes;
    idle_.push_back({std::move(ended.memory), ended.bytes, ended.visits()});
    trim();
  }

  void trim() {
    const std::int64_t most =
        std::min(std::max(2 * peak_bytes_ - lent_bytes_, always_kept_bytes), most_idle_bytes_);
    while (idle_bytes_ > most || idle_.size() > most_idle_buffers) {
      idle_bytes_ -= idle_.front().bytes;
      idle_.erase(idle_.begin());
    }
  }

  std::shared_ptr<const home_queue> home_;
  cl_mem_flags flags_ = CL_MEM_READ_WRITE;
  std::int64_t largest_ = 0;
  std::int64_t most_idle_bytes_ = 0;

  std::mutex mutex_;
  vector<idle_buffer> idle_;  // oldest first
  std::int64_t idle_bytes_ = 0;
  std::int64_t lent_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;  // the most that was lent at once
};

}  // namespace samebits::detail
