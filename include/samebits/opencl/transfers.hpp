#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "samebits/host/strided_copy.hpp"
#include "samebits/opencl/runtime.hpp"

namespace samebits::detail {

/// Calls f(first element, stride, row-major index, count) for each row of a host array.
template <class F>
void for_each_row(const array& host, F f) {
  const layout flat = host.layout.merged();
  const std::int64_t count = flat.shape[flat.rank() - 1];
  for (std::int64_t index = 0; index < flat.shape.count(); index += count) {
    f(host.memory->host + flat.position(index) * size_of(host.type), flat.strides[flat.rank() - 1],
      index, count);
  }
}

/// A copy between `own`, which is dense and on the device, and any host array. On return it is
/// complete for every queue: a blocking write alone promises only that the host's side was read.
inline void transfer(runtime& on, const array& own, const array& host, bool up) {
  const auto enqueue = [&](std::byte* dense) {
    const std::string_view who = up ? "upload" : "download";
    const default_float_environment environment;
    submission target(on.home);
    check(who, wait_for(on.enqueue_copy(who, target, own, dense, up, CL_TRUE)));
  };
  on.prepare_to_block();
  if (!up) suspects_of(own).require_no_fault();
  if (host.layout.is_dense()) return enqueue(host.data());

  const std::shared_ptr<storage> staging = allocate_host(own.bytes());
  if (!up) enqueue(staging->host);
  for_each_row(host, [&](std::byte* row, std::int64_t stride, std::int64_t at, std::int64_t count) {
    std::byte* packed = staging->host + at * size_of(host.type);
    up ? strided_copy(host.type, packed, 1, row, stride, count)
       : strided_copy(host.type, row, stride, packed, 1, count);
  });
  if (up) enqueue(staging->host);
}

/// Unmaps a buffer when it is destroyed, and waits, so that every queue then sees what was written.
struct mapping {
  std::shared_ptr<storage> memory;
  std::shared_ptr<const home_queue> home;
  void* data = nullptr;

  mapping(std::shared_ptr<storage> of, std::shared_ptr<const home_queue> on)
      : memory(std::move(of)), home(std::move(on)) {}
  mapping(const mapping&) = delete;
  mapping& operator=(const mapping&) = delete;

  ~mapping() {
    if (data == nullptr) return;
    const default_float_environment environment;
    compute::event done;
    clEnqueueUnmapMemObject(home->queue, memory->buffer->get(), data, 0, nullptr, &done.get());
    wait_for(done);
  }
};

/// `own` in host memory, until the last copy of the result is gone.
inline array map_to_host(memory_pool& pool, const std::shared_ptr<const home_queue>& on,
                         const array& own, cl_map_flags access) {
  if (own.bytes() == 0) return {borrow_host(nullptr), own.layout, own.type};
  suspects_of(own).require_no_fault();
  const std::pair span = own.layout.span();
  const auto bytes = [&](std::int64_t n) {
    return static_cast<std::size_t>(n * size_of(own.type));
  };
  const default_float_environment environment;
  submission target(*on);
  device_side(own).wait_for_other_backends(target, (access & CL_MAP_WRITE) != 0);
  const auto mapped = process::make_shared<mapping>(own.memory, on);
  pool.with_room("map", [&] {
    cl_int status = CL_SUCCESS;
    mapped->data = clEnqueueMapBuffer(target.queue, own.memory->buffer->get(), CL_TRUE, access,
                                      bytes(span.first), bytes(span.second - span.first),
                                      target.wait_count(), target.wait_events(), nullptr, &status);
    return status;
  });
  array host{borrow_host(mapped->data, mapped), own.layout, own.type};
  host.layout.offset -= span.first;
  return host;
}

/// Host memory that the device reaches directly: a mapped buffer that the driver places. It is
/// mapped on a queue apart, so that neither making nor dropping it waits for the backend's work.
inline array allocate_page_locked(runtime& on, dtype type, const shape& shape) {
  const std::int64_t bytes = std::max<std::int64_t>(shape.count() * size_of(type), 1);
  const auto apart = on.idle_queue();
  const auto memory = process::make_shared<device_storage>(
      on.pool->create(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR), apart, bytes);
  return map_to_host(*on.pool, apart, {memory, layout::dense(shape), type},
                     CL_MAP_READ | CL_MAP_WRITE);
}

}  // namespace samebits::detail
