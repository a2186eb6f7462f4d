#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <utility>

#include "samebits/opencl/events.hpp"
#include "samebits/support/system.hpp"

// Drivers are fragile at four moments in the life of a process: when threads first call them or
// compile together, when they are asked for a binary, after a fork, and at exit. This file holds
// the only state that all threads share.

namespace samebits::detail {

/// Something that enqueues commands.
class command_source {
 public:
  /// Events that have all ended once every command given so far has.
  virtual vector<compute::event> last_events() noexcept = 0;

  /// Waits for those commands. It gives no others for as long as the lock is held.
  virtual std::unique_lock<std::mutex> pause() = 0;

 protected:
  ~command_source() = default;

 private:
  friend class process;

  std::unordered_set<std::size_t> programs_;  // that it may run, by the hashes of their sources
};

class process {
 public:
  /// `f()`, which may be the first to call the driver, run by one thread at a time.
  template <class F>
  static auto with_driver(F f) {
    require_driver("opencl");
    uses_driver_ = true;
    const std::lock_guard lock(shared().mutex);
    return f();
  }

  /// The same for `make()`. The process waits for the commands of the result when it exits.
  template <class Make>
  static auto open(Make make) {
    return with_driver([&] {
      auto made = make();
      shared().sources.erase_if([](const auto& source) { return source.expired(); });
      shared().sources.emplace_back(made);
      return made;
    });
  }

  /// Held for each build by a driver that compiles only one program at a time.
  static std::unique_lock<std::mutex> lock_compiler() {
    return std::unique_lock(shared().compiler_mutex);
  }

  /// Notes that `source` may from now on run the programs whose sources have these hashes.
  static void allow(command_source& source, std::span<const std::size_t> programs) {
    const std::lock_guard lock(shared().programs_mutex);
    source.programs_.insert(programs.begin(), programs.end());
  }

  /// `f()`, while no backend runs any of these programs. PoCL aborts if it is asked for a binary
  /// while a kernel of the same source runs, even in another context.
  template <class F>
  static void while_none_runs(std::span<const std::size_t> programs, F f) {
    vector<std::shared_ptr<command_source>> sources;
    const std::lock_guard lock(shared().programs_mutex);
    with_driver([&] {
      for (const auto& known : shared().sources) sources.push_back(known.lock());
    });
    vector<std::unique_lock<std::mutex>> pauses;
    for (const std::shared_ptr<command_source>& source : sources) {
      const auto has = [&](std::size_t hash) { return source->programs_.contains(hash); };
      if (source && std::any_of(programs.begin(), programs.end(), has))
        pauses.push_back(source->pause());
    }
    f();
  }

  /// Whether the process is exiting or is a forked child, where tidying up must not call the
  /// driver.
  static bool is_past_tidying() { return forked_ || exiting_; }

  /// A forked child has the driver's state but not its threads, so its commands would never end.
  static void require_driver(std::string_view who) {
    if (!forked_) return;
    fail(who,
         "this process was forked after its parent used OpenCL, which drivers do not survive; use "
         "sb::cpu here, fork before any use of OpenCL, or start the child with exec");
  }

  /// Makes an object that holds OpenCL handles. Releasing one can hang in a forked child, and crash
  /// while the process exits, so then the object is left to the operating system.
  template <class T, class... Args>
  static std::shared_ptr<T> make_shared(Args&&... args) {
    return {new T(std::forward<Args>(args)...), [](T* object) {
              if (!is_past_tidying()) return delete object;
              // A static object's destructor may have enqueued more.
              if constexpr (std::derived_from<T, command_source>) finish(*object);
              abandon(object);
            }};
  }

  /// A driver's compiler makes static objects as it goes, and `exit` destroys the newest first,
  /// even under a kernel that is being built. So the wait for kernels must be the newest handler
  /// of all. `exit` first destroys its thread's own objects, which is the moment to register it.
  static void watch_for_exit() {
    struct watcher {
      ~watcher() { renew_exit_handler(); }
    };
    thread_local const watcher of_this_thread;
  }

  /// Also called after each build, for an `exit` from a thread that has no watcher.
  static void renew_exit_handler() { std::atexit(finish_all); }

 private:
  struct registry {
    std::mutex mutex;
    vector<std::weak_ptr<command_source>> sources;
    std::mutex programs_mutex;
    std::mutex compiler_mutex;
  };

  struct abandoned {
    const void* object;
    const abandoned* next;
  };

  /// It is never destroyed, since static objects may use it to the end.
  static registry& shared() {
    static auto* const one = new registry;
    return *one;
  }

  /// Keeps `object` reachable, so that leak checkers do not report it.
  static void abandon(const void* object) {
    auto* const entry = new abandoned{object, nullptr};
    entry->next = abandoned_.exchange(entry);
  }

  /// Waits for commands at exit. It gives up in the end, since one may wait for an event that will
  /// now never come. It uses a new thread, because a driver's data for this one is already gone.
  static void finish(command_source& source) {
    using namespace std::chrono_literals;
    if (forked_) return;
    const auto wait = [&, deadline = std::chrono::steady_clock::now() + 30s] {
      for (const compute::event& event : source.last_events()) {
        while (!has_ended(event) && std::chrono::steady_clock::now() < deadline) {
          std::this_thread::sleep_for(1ms);
        }
      }
    };
    os::can_start_threads_at_exit ? std::thread(wait).join() : wait();
  }

  static void finish_all() {
    if (exiting_.exchange(true) || forked_) return;
    const std::lock_guard lock(shared().mutex);
    for (const std::weak_ptr<command_source>& known : shared().sources) {
      if (const std::shared_ptr<command_source> source = known.lock()) finish(*source);
    }
  }

  static inline std::atomic<bool> uses_driver_ = false;
  static inline std::atomic<bool> forked_ = false;
  static inline std::atomic<bool> exiting_ = false;
  static inline std::atomic<const abandoned*> abandoned_ = nullptr;

  /// Set up as the program starts, which is on the thread that will return from `main`.
  static inline const bool watching_ = [] {
    watch_for_exit();
    return os::after_fork([] { forked_ = uses_driver_.load(); });
  }();
};

}  // namespace samebits::detail
