#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "samebits/support/float_environment.hpp"
#include "samebits/support/function_ref.hpp"
#include "samebits/support/interruption.hpp"
#include "samebits/support/system.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Threads that help whoever calls. They start at the first call that wants them, and again in a
/// forked child, which has none of its parent's. Any number of threads may call at once.
class thread_pool {
 public:
  explicit thread_pool(int helpers) : helpers_(helpers) {}
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  ~thread_pool() {
    crew* const last = crew_.load();
    if (last != nullptr && last->process == os::process_id()) delete last;
  }

  int helpers() const { return helpers_; }

  /// Calls `work` on this thread and on up to `wanted` helpers, and returns when all calls have.
  /// The calls must share out the work among themselves, since helpers may be busy elsewhere. If
  /// some throw, so does this. If this thread is interrupted, so are its helpers.
  void run(int wanted, function_ref<void()> work) {
    wanted = std::min(wanted, helpers_);
    if (wanted <= 0) return work();
    current_crew().run(wanted, work);
  }

 private:
  struct job {
    function_ref<void()> work;
    int wanted;
    std::atomic<int> active = 0;
    std::exception_ptr fault{};
    std::atomic<bool> has_failed = false;
    bool can_be_interrupted = interruption::is_possible();

    /// Under the crew's lock. The first fault counts, since the others may only follow from it.
    void fail_with(std::exception_ptr cause) {
      if (cause && !has_failed.exchange(true)) fault = std::move(cause);
    }

    void help() {
      if (!can_be_interrupted) return work();
      const auto check = [this] {
        if (has_failed) throw std::runtime_error("the job has been given up");
      };
      const interruption with_the_caller(check);
      work();
    }
  };

  class crew {
   public:
    explicit crew(int helpers) {
      try {
        while (std::ssize(threads_) < helpers) threads_.emplace_back([this] { serve(); });
      } catch (const std::system_error&) {
        return;  // The system allows no more threads. Fewer give the same bits.
      }
    }

    ~crew() {
      {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
        has_news_ = true;
      }
      news_.notify_all();
      for (std::thread& helper : threads_) helper.join();
    }

    const std::int64_t process = os::process_id();

    void run(int wanted, function_ref<void()> work) {
      job own{work, wanted};
      std::unique_lock lock(mutex_);
      jobs_.push_back(&own);
      has_news_ = true;
      news_.notify_all();
      take_part(own, lock, own.work);
      withdraw(own);
      lock.unlock();
      spin_until([&] { return own.active == 0; });
      lock.lock();
      while (!ended_.wait_for(lock, interruption::period, [&] { return own.active == 0; })) {
        if (!own.has_failed) take_part(own, lock, [] { interruption::point(); });
      }
      if (own.fault) std::rethrow_exception(own.fault);
    }

   private:
    /// Waking a thread takes longer than a small stage does, so a wait starts by watching.
    static void spin_until(function_ref<bool()> done) {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
      while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    }

    void withdraw(job& taken) {
      jobs_.erase_value(&taken);
      has_news_ = !jobs_.empty() || stopping_;
    }

    void take_part(job& in, std::unique_lock<std::mutex>& lock, function_ref<void()> part) {
      ++in.active;
      lock.unlock();
      std::exception_ptr fault;
      try {
        part();
      } catch (...) {
        fault = std::current_exception();
      }
      lock.lock();
      in.fail_with(std::move(fault));
      if (--in.active == 0) ended_.notify_all();
    }

    void serve() {
      const default_float_environment environment;
      while (true) {
        spin_until([&] { return has_news_.load(); });
        std::unique_lock lock(mutex_);
        news_.wait(lock, [&] { return has_news_.load(); });
        if (stopping_) return;
        job& next = *jobs_.front();
        if (--next.wanted == 0) withdraw(next);
        take_part(next, lock, [&] { next.help(); });
      }
    }

    std::mutex mutex_;
    std::condition_variable news_;
    std::condition_variable ended_;
    std::atomic<bool> has_news_ = false;  // There is a job, or it is time to stop.
    bool stopping_ = false;
    vector<job*> jobs_;
    vector<std::thread> threads_;
  };

  /// A parent's crew is left as it is in a child, where its locks may be held for ever.
  crew& current_crew() {
    crew* known = crew_.load();
    if (known != nullptr && known->process == os::process_id()) return *known;
    auto made = std::make_unique<crew>(helpers_);
    return crew_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  int helpers_;
  std::atomic<crew*> crew_ = nullptr;
};

}  // namespace samebits::detail
