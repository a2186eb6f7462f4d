#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "samebits/opencl/executable.hpp"

namespace samebits::detail {

using plan_cache = std::unordered_map<std::string, std::shared_ptr<executable>>;

/// What the copies of one backend share. Any thread may call any member.
class runtime {
 public:
  runtime(const compute::command_queue& own, const opencl_options& options)
      : context(own.get_context()),
        queue(own),
        profile(profile_of(own.get_device(), options)),
        libraries(profile.library),
        pool(std::make_shared<memory_pool>(own)),
        programs(own, profile, options),
        queues_(own) {}

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  /// Drivers crash if the process ends with work in flight.
  ~runtime() { wait(); }

  /// The built plan of a graph, from the backend's cache or from `own`, which serves one graph.
  std::shared_ptr<executable> prepare(const flat_graph& graph, const binding& tensors,
                                      plan_cache* own = nullptr) {
    constexpr std::size_t most_plans = 1024;
    plan_cache& plans = own != nullptr ? *own : plans_;
    key identity = own != nullptr ? key() : graph.structure();
    tensors.describe(identity);
    std::unique_lock lock(mutex_);
    if (const auto known = plans.find(identity.bytes()); known != plans.end()) return known->second;
    lock.unlock();
    auto made =
        std::make_shared<executable>(tensors.make_plan(graph, profile, libraries), programs);
    lock.lock();
    if (plans.size() >= most_plans) plans.clear();
    return plans[identity.bytes()] = std::move(made);
  }

  /// Enqueues a graph. The event may be null unless it is `wanted`.
  compute::event run(const flat_graph& graph, const binding& tensors,
                     const queue_options& options = {}, bool wanted = false,
                     plan_cache* own = nullptr) {
    const std::shared_ptr<executable> kernels = prepare(graph, tensors, own);
    const default_float_environment environment;
    std::unique_lock lock(mutex_);
    const route way = queues_.begin("run", options);
    bool tracked = wanted || way.queue != queue.get();
    tensors.for_each_storage([&](const device_storage& memory) {
      tracked = tracked || (memory.home != nullptr && memory.home != way.queue);
    });
    compute::event done;
    kernels->launch(tensors, graph.scalars(), *pool, way, tracked ? &done : nullptr);
    if (tracked) {
      tensors.for_each_storage([&](device_storage& memory) { memory.note_use(way.queue, done); });
      queues_.end(way, done);
    }
    const compute::event long_ago = queues_.pace(way, kernels->size());
    lock.unlock();
    if (long_ago.get() != nullptr) clWaitForEvents(1, &long_ago.get());
    return done;
  }

  /// Enqueues a copy between dense arrays, one on the host and one on the device.
  compute::event copy(std::string_view who, const array& to, const array& from,
                      const queue_options& options) {
    const bool up = to.on_device();
    const array& host = up ? from : to;
    const array& own = up ? to : from;
    const auto offset = static_cast<std::size_t>(own.layout.offset * size_of(own.type));
    const auto bytes = static_cast<std::size_t>(own.bytes());
    const default_float_environment environment;
    const std::lock_guard lock(mutex_);
    const route way = queues_.begin(who, options);
    if (bytes == 0) return queue_keeper::marker(way);
    compute::event done;
    const auto enqueue = [&](auto command) {
      return command(way.queue, own.memory->buffer->get(), CL_FALSE, offset, bytes, host.data(),
                     way.count(), way.events(), &done.get());
    };
    pool->with_room(
        who, [&] { return up ? enqueue(clEnqueueWriteBuffer) : enqueue(clEnqueueReadBuffer); });
    device_side(own).note_use(way.queue, done);
    queues_.end(way, done, host.memory);
    return done;
  }

  /// Waits for all work, and returns the status of the backend's queue.
  cl_int wait() {
    const default_float_environment environment;
    const cl_int status = clFinish(queue);
    for (const compute::event& event : unfinished()) clWaitForEvents(1, &event.get());
    unfinished();
    return status;
  }

  const compute::context context;
  const compute::command_queue queue;
  const device_profile profile;
  const kernel_libraries libraries;
  const std::shared_ptr<memory_pool> pool;
  program_store programs;

 private:
  std::vector<compute::event> unfinished() {
    const std::lock_guard lock(mutex_);
    return queues_.elsewhere();
  }

  std::mutex mutex_;
  queue_keeper queues_;
  plan_cache plans_;
};

}  // namespace samebits::detail
