#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "samebits/core/strided_copy.hpp"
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

/// A blocking copy between `own`, which is dense and on the device, and any host array.
inline void transfer(runtime& on, const array& own, const array& host, bool up) {
  const auto offset = static_cast<std::size_t>(own.layout.offset * size_of(own.type));
  const auto bytes = static_cast<std::size_t>(own.bytes());
  const auto enqueue = [&](std::byte* dense) {
    const default_float_environment environment;
    const auto call = [&](auto command) {
      return command(on.queue, own.memory->buffer->get(), CL_TRUE, offset, bytes, dense, 0, nullptr,
                     nullptr);
    };
    on.pool->with_room(up ? "upload" : "download",
                       [&] { return up ? call(clEnqueueWriteBuffer) : call(clEnqueueReadBuffer); });
  };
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

/// `own` in host memory, until the last copy of the result is gone.
inline array map_to_host(runtime& on, const array& own, cl_map_flags access) {
  if (own.bytes() == 0) return {borrow_host(nullptr), own.layout, own.type};
  const std::pair span = own.layout.span();
  const auto bytes = [&](std::int64_t n) {
    return static_cast<std::size_t>(n * size_of(own.type));
  };
  const default_float_environment environment;
  void* data = nullptr;
  on.pool->with_room("map", [&] {
    cl_int status = CL_SUCCESS;
    data =
        clEnqueueMapBuffer(on.queue, own.memory->buffer->get(), CL_TRUE, access, bytes(span.first),
                           bytes(span.second - span.first), 0, nullptr, nullptr, &status);
    return status;
  });
  const auto unmap = [memory = own.memory, queue = on.queue](void* mapped) {
    compute::event done;
    clEnqueueUnmapMemObject(queue, memory->buffer->get(), mapped, 0, nullptr, &done.get());
    clWaitForEvents(1, &done.get());
  };
  array host{borrow_host(data, {data, unmap}), own.layout, own.type};
  host.layout.offset -= span.first;
  return host;
}

/// Host memory that the device reaches directly: a mapped buffer that the driver places.
inline array allocate_page_locked(runtime& on, dtype type, const shape& shape) {
  const std::int64_t bytes = std::max<std::int64_t>(shape.count() * size_of(type), 1);
  const auto memory = std::make_shared<device_storage>(
      on.pool->create(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR), on.context, bytes);
  return map_to_host(on, {memory, layout::dense(shape), type}, CL_MAP_READ | CL_MAP_WRITE);
}

}  // namespace samebits::detail
