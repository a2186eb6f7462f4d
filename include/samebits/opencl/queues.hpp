#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/opencl/memory.hpp"

namespace samebits {

/// Where and when a command runs.
struct queue_options {
  /// By default the backend's. Work on another starts after the backend's own work so far.
  boost::compute::command_queue queue{};
  boost::compute::wait_list after{};
};

namespace detail {

inline void require_in_order(std::string_view who, const compute::command_queue& queue) {
  if (queue.get() == nullptr) fail(who, "the queue is null");
  if ((queue.get_properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    fail(who, "the queue runs out of order; make an in-order queue on the same context");
  }
}

/// The queue of a command, and the events that it waits for.
struct route {
  cl_command_queue queue;
  std::vector<cl_event> after;

  cl_uint count() const { return static_cast<cl_uint>(after.size()); }
  const cl_event* events() const { return after.empty() ? nullptr : after.data(); }
};

/// Orders a backend's work on its own queue and on others. It has no lock.
class queue_keeper {
 public:
  explicit queue_keeper(compute::command_queue home) : home_(std::move(home)) {}

  route begin(std::string_view who, const queue_options& options) {
    route way{options.queue.get() == nullptr ? home_.get() : options.queue.get(), {}};
    for (const compute::event& event : options.after) {
      if (event.get() != nullptr) way.after.push_back(event.get());
    }
    if (way.queue == home_.get()) {
      marked_ = false;
      return way;
    }
    require_in_order(who, options.queue);
    if (options.queue.get_context() != home_.get_context() ||
        options.queue.get_device() != home_.get_device()) {
      fail(who, "the queue is not of the backend's context and device; make it with new_queue()");
    }
    if (!std::exchange(marked_, true)) {
      mark_ = marker({home_, {}});
      check(who, clFlush(home_));
    }
    if (!has_ended(mark_)) way.after.push_back(mark_.get());
    return way;
  }

  /// Sends off a command that others may wait for. `keep` lives until it has ended.
  void end(const route& way, const compute::event& done, std::shared_ptr<storage> keep = {}) {
    if (way.queue == home_.get() && !keep) return;
    clFlush(way.queue);
    if (pending_.size() >= sweep_at_ || keep) {
      std::erase_if(pending_, [](const pending& p) { return has_ended(p.first); });
      sweep_at_ = 2 * pending_.size() + 16;
    }
    pending_.emplace_back(done, std::move(keep));
  }

  /// Drivers queue commands without bound. This gives an event, now and then, that is far enough
  /// back to wait for without starving the device.
  compute::event pace(const route& way, std::size_t commands) {
    constexpr std::size_t lap = 2048;
    if ((since_lap_ += commands) < lap) return {};
    since_lap_ = 0;
    return std::exchange(lap_, marker({way.queue, {}}));
  }

  /// The events of unfinished work that waiting for the home queue does not cover.
  std::vector<compute::event> elsewhere() {
    std::erase_if(pending_, [](const pending& p) { return has_ended(p.first); });
    std::vector<compute::event> events;
    for (const pending& p : pending_) events.push_back(p.first);
    return events;
  }

  static compute::event marker(const route& way) {
    compute::event done;
    check("run", clEnqueueMarkerWithWaitList(way.queue, way.count(), way.events(), &done.get()));
    return done;
  }

 private:
  using pending = std::pair<compute::event, std::shared_ptr<storage>>;

  compute::command_queue home_;
  compute::event mark_;  // after all work on the home queue, if `marked_`
  bool marked_ = false;
  compute::event lap_;
  std::size_t since_lap_ = 0;
  std::vector<pending> pending_;
  std::size_t sweep_at_ = 0;
};

}  // namespace detail
}  // namespace samebits
