#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "samebits/opencl/executable.hpp"
#include "samebits/opencl/queues.hpp"
#include "samebits/support/bounded_cache.hpp"

namespace samebits::detail {

struct plan_cache : bounded_cache<std::shared_ptr<executable>> {
  saving saves_programs = saving::at_once;
};

/// How a graph is to be enqueued.
struct run_request {
  queue_options where{};
  bool wants_event = false;         ///< Otherwise the run's event may be null.
  plan_cache* own_plans = nullptr;  ///< Of a configured function, in place of the backend's.
  vector<compute::event>* kernel_events = nullptr;  ///< It gets each kernel's, for timing.
};

/// What the copies of one backend share. Any thread may call any member.
class runtime final : public command_source {
 public:
  runtime(const compute::command_queue& own, const opencl_options& options)
      : profile(profile_of(own.get_device(), options)),
        libraries(profile),
        pool(std::make_shared<memory_pool>(own)),
        home(*pool->home()),
        programs(*this, own, profile, options) {}

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  ~runtime() { wait(); }

  /// The backend's queue, for a caller who may then enqueue on it at any time.
  const compute::command_queue& share_queue() {
    queues_.share_home();
    return home.queue;
  }

  /// A second queue, on which nothing is left waiting.
  std::shared_ptr<const home_queue> idle_queue() {
    const std::lock_guard lock(mutex_);
    if (idle_queue_) return idle_queue_;
    return idle_queue_ = std::make_shared<home_queue>(home_queue{home.context, new_queue()});
  }

  compute::command_queue new_queue() const {
    return translating_errors(
        "new_queue", [&] { return compute::command_queue(home.context, home.queue.get_device()); });
  }

  /// The built plan of a graph, from the backend's cache or from `own`, which serves one graph.
  std::shared_ptr<executable> prepare(const flat_graph& graph, const binding& tensors,
                                      plan_cache* own = nullptr) {
    plan_cache& plans = own != nullptr ? *own : plans_;
    key identity = own != nullptr ? key() : graph.structure();
    tensors.describe(identity);
    std::unique_lock lock(mutex_);
    if (const auto* known = plans.find(identity.bytes())) return *known;
    lock.unlock();
    std::shared_ptr<executable> made = build(graph, tensors, plans.saves_programs);
    lock.lock();
    return plans.insert(identity.bytes(), std::move(made), graph.plan_bytes());
  }

  /// Enqueues a graph, after planning and building it if it is new.
  compute::event run(const flat_graph& graph, const binding& tensors,
                     const run_request& request = {}) {
    const std::shared_ptr<executable> kernels = prepare(graph, tensors, request.own_plans);
    const default_float_environment environment;
    process::watch_for_exit();
    std::unique_lock lock(mutex_);
    submission target = queues_.begin("run", home, request.where);
    tensors.for_each_tensor([&](const array& x, bool written) {
      device_side(x).wait_for_other_backends(target, written);
    });
    if (kernels->index_checks() && !faults_)
      faults_ = process::make_shared<fault_page>(pool->home());

    compute::event done;
    std::shared_ptr<fault_page> full_page;
    const auto note_launch = [&](bool is_whole) {
      queues_.sent(target, done);
      ++runs_begun_;
      full_page = note_suspects(tensors, kernels->index_checks(),
                                target.at_home() ? compute::event() : done, is_whole);
    };
    try {
      kernels->launch(tensors, graph.scalars(), *pool, faults_.get(), target,
                      request.wants_event || target.meets_others() ? &done : nullptr,
                      request.kernel_events);
    } catch (...) {
      note_launch(false);  // The kernels before the one that failed will run.
      throw;
    }
    note_launch(true);
    // The host waits for a much earlier run, so that it never gets far ahead of the device.
    const compute::event earlier_run = queues_.pace(target, kernels->size());
    lock.unlock();
    if (interruption::is_possible()) wait_interruptibly(earlier_run);
    wait_for(earlier_run);
    if (full_page) full_page->settle(full_page->open());
    return done;
  }

  /// Runs a graph on a queue that times its kernels, and waits.
  std::vector<kernel_timing> timed_run(const flat_graph& graph, const binding& tensors,
                                       plan_cache* own) {
    std::vector<kernel_timing> timings = prepare(graph, tensors, own)->untimed();
    translating_errors("run", [&] {
      const compute::command_queue queue(home.context, home.queue.get_device(),
                                         compute::command_queue::enable_profiling);
      vector<compute::event> events;
      run(graph, tensors, {{queue}, true, own, &events}).wait();
      for (std::size_t i = 0; i < events.size(); ++i) {
        const auto at = [&](cl_profiling_info when) {
          return events[i].get_profiling_info<cl_ulong>(when);
        };
        timings[i].seconds = 1e-9 * static_cast<double>(at(CL_PROFILING_COMMAND_END) -
                                                        at(CL_PROFILING_COMMAND_START));
      }
    });
    return timings;
  }

  /// Enqueues a copy between dense arrays, one on the host and one on the device.
  compute::event copy(std::string_view who, const array& to, const array& from,
                      const queue_options& options) {
    const bool up = to.on_device();
    const array& host = up ? from : to;
    const array& own = up ? to : from;
    const default_float_environment environment;
    process::watch_for_exit();
    queue_keeper::spent_memory spent;
    const suspect_runs read = up || own.bytes() == 0 ? suspect_runs() : suspects_of(own);
    read.require_no_known_fault();
    const std::lock_guard lock(mutex_);
    if (!read.empty()) {
      suspect_runs& unchecked = downloaded_[std::this_thread::get_id()];
      unchecked.add(read);
      unchecked.keep_only(&fault_page::open);
    }
    submission target = queues_.begin(who, home, options);
    compute::event done = own.bytes() == 0
                              ? target.marker()
                              : enqueue_copy(who, target, own, host.data(), up, CL_FALSE);
    if (own.bytes() > 0) device_side(own).note_use(target, done, up);
    spent = queues_.sent_copy(target, done, host.memory);
    return done;
  }

  /// Enqueues a copy to or from `own`, which is dense and on the device.
  compute::event enqueue_copy(std::string_view who, submission& target, const array& own,
                              std::byte* host, bool up, cl_bool blocking) const {
    const device_storage& memory = device_side(own);
    memory.wait_for_other_backends(target, up);
    compute::event done;
    const auto enqueue = [&](auto command) {
      return command(target.queue, memory.memory.get(), blocking,
                     static_cast<std::size_t>(own.layout.offset * size_of(own.type)),
                     static_cast<std::size_t>(own.bytes()), host, target.wait_count(),
                     target.wait_events(), &done.get());
    };
    pool->with_room(
        who, [&] { return up ? enqueue(clEnqueueWriteBuffer) : enqueue(clEnqueueReadBuffer); });
    if (up) device_side(own).suspects.replace(own, {});
    return done;
  }

  /// Comes before a call that blocks until the backend's kernels have run. If this thread can be
  /// interrupted, it waits for them here.
  void prepare_to_block() {
    const std::uint64_t begun = runs_begun_;
    if (!interruption::is_possible() || begun == runs_ended_) return;
    const default_float_environment environment;
    wait_interruptibly(submission(home).marker());
    runs_ended_ = begun;
  }

  /// Waits for all work, and returns the status of the backend's queue.
  cl_int wait() {
    const default_float_environment environment;
    const cl_int status = clFinish(home.queue);
    for (const compute::event& event : elsewhere()) wait_for(event);
    queue_keeper::spent_memory spent;
    const std::lock_guard lock(mutex_);
    spent = queues_.sweep();
    return status;
  }

  /// Throws a bad index that no call has thrown yet, or that this thread's `download_async` read.
  void require_no_fault() {
    std::unique_lock lock(mutex_);
    unreported_.keep_only(&fault_page::unreported);
    suspect_runs all = unreported_;
    if (const auto own = downloaded_.extract(std::this_thread::get_id())) all.add(own.mapped());
    lock.unlock();
    all.require_no_fault();
  }

  /// Saves the programs that were left until after a run.
  void save_programs() {
    if (!programs.has_unsaved()) return;
    prepare_to_block();
    wait();
    programs.save();
  }

  std::unique_lock<std::mutex> pause() override {
    std::unique_lock lock(mutex_);
    clFinish(home.queue);
    for (const compute::event& event : queues_.elsewhere()) wait_for(event);
    return lock;
  }

  vector<compute::event> last_events() noexcept override {
    vector<compute::event> events = elsewhere();
    clEnqueueMarkerWithWaitList(home.queue, 0, nullptr, &events.emplace_back().get());
    clFlush(home.queue);
    return events;
  }

  /// `profile`, less what the driver has refused so far.
  device_profile known_limits() const {
    device_profile limits = profile;
    if (refuses_hopper_) limits.multipliers = multipliers::mma;
    return limits;
  }

  const device_profile profile;
  const kernel_libraries libraries;
  const std::shared_ptr<memory_pool> pool;
  const home_queue& home;
  program_store programs;

 private:
  /// A kernel's own limit on its work groups is known only once it is built. If a plan passes
  /// one, it is made again with smaller groups. Likewise if the driver refuses Hopper's
  /// instructions.
  std::shared_ptr<executable> build(const flat_graph& graph, const binding& tensors, saving when) {
    for (device_profile limits = known_limits();;) {
      try {
        auto made = process::make_shared<executable>(
            device_machine::plan_for(graph, tensors.placed(), limits, libraries), programs, when);
        if (!made->smaller_group()) return made;
        limits.limit_groups(*made->smaller_group());
      } catch (const hopper_refused&) {
        if (limits.multipliers < multipliers::wgmma)
          fail("build", "{} could not compile a kernel; explain() shows its source", profile.name);
        refuses_hopper_ = true;
        limits.multipliers = multipliers::mma;
      }
    }
  }

  /// A bad index is reported at a download, so each output records the runs that could have spoiled
  /// it: those of its inputs, and this one if it checks indices. After a failed launch
  /// (`!is_whole`) outputs keep their old records too. Returns the page of faults if it is now
  /// full; reading it lets tensors drop the runs that had no fault.
  std::shared_ptr<fault_page> note_suspects(const binding& tensors, const rule_list& rules,
                                            const compute::event& elsewhere_until, bool is_whole) {
    suspect_runs found;
    if (rules) {
      found.add(faults_, fault_page::runs().set(faults_->next()));
      faults_->add(rules, elsewhere_until);
      unreported_.add(found);
      unreported_.keep_only(&fault_page::unreported);
    }
    tensors.for_each_tensor([&](const array& x, bool written) {
      if (!written) return found.add(suspects_of(x));
      is_whole ? device_side(x).suspects.replace(x, found) : device_side(x).suspects.add(x, found);
    });
    return rules && faults_->next() == fault_page::size ? std::move(faults_) : nullptr;
  }

  vector<compute::event> elsewhere() {
    const std::lock_guard lock(mutex_);
    return queues_.elsewhere();
  }

  std::mutex mutex_;
  queue_keeper queues_;
  std::shared_ptr<const home_queue> idle_queue_;
  std::shared_ptr<fault_page> faults_;  // that has room, or null
  suspect_runs unreported_;
  std::map<std::thread::id, suspect_runs> downloaded_;  // by each thread, since its last `finish`
  plan_cache plans_;
  std::atomic<bool> refuses_hopper_ = false;
  std::atomic<std::uint64_t> runs_begun_ = 0;
  std::atomic<std::uint64_t> runs_ended_ = 0;  // that `prepare_to_block` knows of
};

}  // namespace samebits::detail
