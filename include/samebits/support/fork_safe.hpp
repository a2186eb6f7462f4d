#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>

#include "samebits/support/interruption.hpp"
#include "samebits/support/system.hpp"

namespace samebits::detail {

/// How many forks lie between the first process and this one.
class fork_depth {
 public:
  static unsigned now() { return depth_; }

 private:
  static inline std::atomic<unsigned> depth_ = 0;
  static inline const bool counts_ = os::after_fork([] { ++depth_; });
};

/// A cache under a lock, which goes on working in a forked child.
///
/// If a thread held the lock at the fork, the child has no thread to release it, and the cache may
/// be half changed. The child then abandons both, and starts again with an empty cache.
template <class Cache>
class fork_safe {
 public:
  fork_safe() = default;
  fork_safe(const fork_safe&) = delete;
  fork_safe& operator=(const fork_safe&) = delete;
  ~fork_safe() { delete &usable(); }

  /// f(the cache), under the lock. The wait for that can be interrupted.
  template <class F>
  auto with(F f) {
    constexpr int quick_tries = 64;
    state& own = usable();
    std::unique_lock lock(own.mutex, std::defer_lock);
    for (int tries = 0; interruption::is_possible() && !lock.try_lock(); ++tries) {
      interruption::point();
      tries < quick_tries ? std::this_thread::yield()
                          : std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (!lock) lock.lock();
    return f(own.cache);
  }

 private:
  struct state {
    std::atomic<unsigned> depth = fork_depth::now();
    std::mutex mutex;
    Cache cache{};
  };

  state& usable() {
    state* known = state_.load();
    if (known->depth == fork_depth::now()) return *known;
    if (const std::unique_lock lock(known->mutex, std::try_to_lock); lock) {
      known->depth = fork_depth::now();
      return *known;
    }
    auto fresh = std::make_unique<state>();
    return state_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  std::atomic<state*> state_ = new state;
};

}  // namespace samebits::detail
