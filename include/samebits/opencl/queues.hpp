#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "samebits/core/storage.hpp"
#include "samebits/opencl/events.hpp"
#include "samebits/opencl/options.hpp"

namespace samebits::detail {

inline void require_in_order(std::string_view who, const compute::command_queue& queue) {
  if (queue.get() == nullptr) fail(who, "the queue is null");
  if ((queue.get_properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    fail(who, "the queue runs out of order; make an in-order queue on the same context");
  }
}

/// Orders a backend's work on its own queue and on others, and knows what is in flight. It has no
/// lock.
class queue_keeper {
 public:
  /// Host memory whose copies have ended. Releasing it can block, or run the caller's deleter, so
  /// it is handed back to be released outside any lock.
  using spent_memory = vector<std::shared_ptr<storage>>;

  /// From now on the caller may enqueue on the backend's queue too. Any thread may call this.
  void share_home() { home_is_shared_ = true; }

  /// The submission of the next command, once the caller's options are checked.
  submission begin(std::string_view who, const home_queue& home, const queue_options& options) {
    submission target(home,
                      options.queue.get() == nullptr ? home.queue.get() : options.queue.get());
    for (const compute::event& event : options.after) {
      if (event.get() != nullptr) target.after.insert(event);
    }
    if (target.at_home()) {
      mark_ = {};
      return target;
    }
    translating_errors(who, [&] {
      require_in_order(who, options.queue);
      if (options.queue.get_info<cl_context>(CL_QUEUE_CONTEXT) != home.context.get() ||
          options.queue.get_device() != home.queue.get_device()) {
        fail(who, "the queue is not of the backend's context and device; make it with new_queue()");
      }
    });
    // A new marker delays streaming on NVIDIA's driver, so the last one serves while it is known
    // that nothing has come after it.
    if (mark_.get() == nullptr || home_is_shared_) mark_ = submission(home).marker();
    target.follow(home.queue, mark_);
    return target;
  }

  /// Sends off a command that others may wait for.
  void sent(const submission& target, const compute::event& done) {
    if (target.meets_others()) clFlush(target.queue);
    if (!target.at_home() && done.get() != nullptr) record_of(target).last = done;
  }

  /// Keeps `host` alive until the copy has ended, and lets go of what has waited long enough.
  spent_memory sent_copy(const submission& target, const compute::event& done,
                         std::shared_ptr<storage> host) {
    clFlush(target.queue);
    spent_memory spent = sweep();
    queue_record& record = record_of(target);
    record.last = done;
    record.copies.emplace_back(done, std::move(host));
    return spent;
  }

  /// Drivers queue commands without bound. This gives an event of the same queue, now and then,
  /// that is far enough back to wait for without starving the device.
  compute::event pace(const submission& target, std::size_t commands) {
    constexpr std::size_t lap = 2048;
    queue_record& record = record_of(target);
    if ((record.since_lap += commands) < lap) return {};
    record.since_lap = 0;
    return std::exchange(record.lap, submission(*target.home, target.queue).marker());
  }

  /// The last events of the queues that waiting for the backend's own does not cover.
  vector<compute::event> elsewhere() const {
    vector<compute::event> events;
    events.reserve(others_.size());
    for (const auto& [queue, record] : others_) events.push_back(record.last);
    return events;
  }

  /// Forgets the copies that have ended, and the other queues that have run dry.
  spent_memory sweep() {
    spent_memory spent;
    const auto release = [&](queue_record& record) {
      for (; !record.copies.empty() && has_ended(record.copies.front().first);
           record.copies.pop_front()) {
        spent.push_back(std::move(record.copies.front().second));
      }
    };
    release(home_);
    for (auto& [queue, record] : others_) release(record);
    forget_idle_queues();
    return spent;
  }

 private:
  struct queue_record {
    compute::event last;
    std::deque<std::pair<compute::event, std::shared_ptr<storage>>> copies;  // oldest first
    compute::event lap;
    std::size_t since_lap = 0;
  };

  queue_record& record_of(const submission& target) {
    if (target.at_home()) return home_;
    if (!others_.contains(target.queue)) forget_idle_queues();
    return others_[target.queue];
  }

  void forget_idle_queues() {
    std::erase_if(others_, [](const auto& entry) {
      return entry.second.copies.empty() && has_ended(entry.second.last);
    });
  }

  std::atomic<bool> home_is_shared_ = false;
  compute::event mark_;  // after all that we gave the backend's queue, or null
  queue_record home_;
  std::unordered_map<cl_command_queue, queue_record> others_;
};

}  // namespace samebits::detail
