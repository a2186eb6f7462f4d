#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "samebits/opencl/memory.hpp"
#include "samebits/samebits.hpp"

/// Tensors to and from DLPack, without a copy. Only this header needs <dlpack/dlpack.h>.
namespace samebits {
namespace detail {

template <class T>
constexpr DLDataType dlpack_type() {
  static_assert(!fixed<T>, "samebits: DLPack has no fixed point; cast<float>() it");
  constexpr std::uint8_t bool_code = 6;  // kDLBool, from DLPack 0.8 on
  std::uint8_t code = floating<T> ? kDLFloat : std::is_signed_v<T> ? kDLInt : kDLUInt;
  if constexpr (std::same_as<T, bfloat16>) code = kDLBfloat;
  if constexpr (std::same_as<T, bool>) code = bool_code;
  return {code, 8 * sizeof(T), 1};
}

/// The layout of `managed`, in elements, once it is known to hold T on a device of that kind.
template <class T>
layout dlpack_layout(const DLManagedTensor* managed, bool on_device) {
  constexpr std::string_view who = "from_dlpack";
  if (managed == nullptr) fail(who, "the tensor is null");
  const DLTensor& x = managed->dl_tensor;
  const int where = x.device.device_type;
  if (on_device ? where != kDLOpenCL : where != kDLCPU && where != kDLCUDAHost) {
    fail(who, "the device type is {}; from_dlpack(x) takes host memory, and from_dlpack(gpu, x) {}",
         where, "an OpenCL buffer");
  }
  constexpr DLDataType want = dlpack_type<T>();
  if (x.dtype.code != want.code || x.dtype.bits != want.bits || x.dtype.lanes != want.lanes) {
    fail(who, "type code {} with {} bits and {} lanes is not {}", x.dtype.code, x.dtype.bits,
         x.dtype.lanes, facts(dtype_for<T>).name);
  }
  if (x.ndim < 0 || (x.ndim > 0 && x.shape == nullptr)) fail(who, "rank {} has no shape", x.ndim);
  if (x.byte_offset % sizeof(T) != 0) {
    fail(who, "byte offset {} is not a multiple of {}", x.byte_offset, sizeof(T));
  }
  const auto rank = static_cast<std::size_t>(x.ndim);
  const shape extents(std::span(x.shape, rank));
  return layout::checked(
      who, extents, x.strides ? dims(std::span(x.strides, rank)) : layout::dense(extents).strides,
      static_cast<std::int64_t>(x.byte_offset / sizeof(T)));
}

/// `borrowed`, which now calls `managed`'s deleter when its last view and its work have gone.
template <class T>
tensor<T> adopt(const tensor<T>& borrowed, DLManagedTensor* managed) {
  array owner = borrowed.untyped();
  owner.memory = {owner.memory.get(), [memory = owner.memory, managed](storage*) mutable {
                    if (memory->buffer != nullptr)
                      static_cast<device_storage&>(*memory).wait_until_idle();
                    memory.reset();
                    if (managed->deleter != nullptr) managed->deleter(managed);
                  }};
  return tensor<T>(std::move(owner));
}

}  // namespace detail

/// Takes over a tensor in host memory. If it is refused, the caller still owns it.
template <class T>
tensor<T> from_dlpack(DLManagedTensor* managed) {
  const auto layout = detail::dlpack_layout<std::remove_const_t<T>>(managed, false);
  T* const base = static_cast<T*>(managed->dl_tensor.data);
  return detail::adopt(view(base ? base + layout.offset : base, layout.shape, layout.strides),
                       managed);
}

/// Takes over a tensor whose `data` is a `cl_mem` of `gpu`'s context. The last view to go waits
/// for samebits' work on it, because the producer may reuse the buffer at once.
template <class T>
tensor<T> from_dlpack(const opencl& gpu, DLManagedTensor* managed) {
  const auto layout = detail::dlpack_layout<std::remove_const_t<T>>(managed, true);
  const auto buffer = static_cast<cl_mem>(managed->dl_tensor.data);
  return detail::adopt(gpu.view<T>(buffer, layout.shape, layout.strides, layout.offset), managed);
}

/// Lends `x`, whose owned storage lives until the consumer calls the deleter. DLPack carries no
/// event: `finish()` before a consumer on another queue reads a device tensor.
template <class T>
[[nodiscard]] DLManagedTensor* to_dlpack(const tensor<T>& x) {
  static_assert(!std::is_const_v<T>, "samebits: DLPack tensors are writable; eval() makes a copy");
  struct loan {
    tensor<T> held;
    dims shape, strides;
    DLManagedTensor managed;
  };
  void* const data = x.on_device() ? static_cast<void*>(x.buffer().get()) : x.data();
  auto* lent = new loan{x, x.shape(), x.strides(), {}};
  DLTensor& out = lent->managed.dl_tensor;
  out.data = data;
  out.device = {x.on_device() ? kDLOpenCL : kDLCPU, 0};
  out.ndim = static_cast<int>(x.rank());
  out.dtype = detail::dlpack_type<T>();
  out.shape = &lent->shape[0];
  out.strides = &lent->strides[0];
  out.byte_offset = x.on_device() ? static_cast<std::uint64_t>(x.offset()) * sizeof(T) : 0;
  lent->managed.manager_ctx = lent;
  lent->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<loan*>(self->manager_ctx);
  };
  return &lent->managed;
}

}  // namespace samebits
