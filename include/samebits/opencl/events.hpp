#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "samebits/opencl/compute.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// A command that failed has ended too, and a null event stands for no command.
inline bool has_ended(const compute::event& event) {
  cl_int state = CL_COMPLETE;
  if (event.get() == nullptr) return true;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  return state <= CL_COMPLETE;
}

inline cl_int wait_for(const compute::event& event) {
  return event.get() == nullptr ? CL_SUCCESS : clWaitForEvents(1, &event.get());
}

/// No driver's wait can be broken off, so this asks again and again: at once for two milliseconds,
/// and then after pauses that add a few percent to the wait. The event's queue has been flushed.
inline void wait_interruptibly(const compute::event& event) {
  using namespace std::chrono_literals;
  using clock = std::chrono::steady_clock;
  for (const clock::time_point start = clock::now(); !has_ended(event); interruption::point()) {
    if (const clock::duration waited = clock::now() - start; waited < 2ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<clock::duration>(waited / 64, 10ms));
    }
  }
}

/// A backend's own queue. On Intel's runtime, a queue does not keep its context alive.
struct home_queue {
  compute::context context;
  compute::command_queue queue;
};

/// Where a backend's next command runs, and the events that it waits for.
class submission {
 public:
  submission(const home_queue& of, cl_command_queue on) : home(&of), queue(on) {}
  explicit submission(const home_queue& of) : submission(of, of.queue) {}

  const home_queue* home;
  cl_command_queue queue;
  compute::wait_list after;

  cl_uint wait_count() const { return after.size(); }
  const cl_event* wait_events() const { return after.get_event_ptr(); }
  bool at_home() const { return queue == home->queue.get(); }

  /// Whether the command meets another queue's work, and so needs an event and a flush.
  bool meets_others() const { return !followed_.empty(); }

  /// Waits for all that `other` has been given so far.
  void follow(cl_command_queue other) {
    if (std::find(followed_.begin(), followed_.end(), other) != followed_.end()) return;
    follow(other, other == queue ? compute::event() : submission(*home, other).marker());
  }

  /// The same, with a marker that is known to come after all of that.
  void follow(cl_command_queue other, const compute::event& so_far) {
    followed_.push_back(other);
    if (!has_ended(so_far)) after.insert(so_far);
  }

  /// A command that does nothing, and is sent off at once.
  compute::event marker() const {
    compute::event done;
    check("run", clEnqueueMarkerWithWaitList(queue, wait_count(), wait_events(), &done.get()));
    check("run", clFlush(queue));
    return done;
  }

 private:
  vector<cl_command_queue> followed_;
};

}  // namespace samebits::detail
