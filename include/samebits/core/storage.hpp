#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

#include "samebits/core/dtype.hpp"
#include "samebits/core/layout.hpp"
#include "samebits/support/system.hpp"

namespace boost::compute {
class buffer;
}  // namespace boost::compute

namespace samebits::detail {

class frozen_state;

/// Memory on the host or on a device, owned or borrowed.
struct storage {
  storage() = default;
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  virtual ~storage() = default;

  /// Copies `count` bytes to the host, from byte `first` on. On a device it waits for the backend.
  virtual void read(std::string_view /*who*/, std::byte* to, std::int64_t first,
                    std::int64_t count) const {
    std::memcpy(to, host + first, static_cast<std::size_t>(count));
  }

  std::byte* host = nullptr;
  const boost::compute::buffer* buffer = nullptr;  ///< Null on the host.

  /// Two storages can share bytes only if `space` is equal; `origin` places them within it.
  const void* space = nullptr;
  std::int64_t origin = 0;

  /// The caller has seen `buffer` and may still hold it, so no pool may hand it out again.
  std::atomic<bool> exposed = false;

  std::shared_ptr<frozen_state> frozen;  ///< Null unless its values never change.
};

/// An address as a number. On a 32-bit host, a tensor may lie across 2^31.
inline std::int64_t address_of(const void* data) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(data));
}

/// Throws if no object can have so many bytes, as on a 32-bit host from 2 GiB on.
inline void require_addressable(std::string_view who, std::int64_t bytes) {
  if (!std::in_range<std::ptrdiff_t>(bytes)) fail(who, "the host has no room for {} bytes", bytes);
}

/// The caller's memory. `keep` is whatever must live as long as it is used.
inline std::shared_ptr<storage> borrow_host(const void* data, std::shared_ptr<void> keep = {}) {
  struct host_storage : storage {
    std::shared_ptr<void> owner;
  };
  auto memory = std::make_shared<host_storage>();
  memory->host = static_cast<std::byte*>(const_cast<void*>(data));
  memory->origin = address_of(data);
  memory->owner = std::move(keep);
  return memory;
}

struct heap_storage : storage {
  struct release {
    void operator()(void* block) const { ::operator delete(block); }
  };

  std::unique_ptr<void, release> owner;
};

/// The memory starts at a cache line. It is aligned here, since glibc's aligned allocations cannot
/// take the place of freed ones of the same size, and so make the heap grow.
inline std::shared_ptr<storage> allocate_host(std::int64_t bytes) {
  constexpr std::size_t cache_line = 64;
  require_addressable("allocate", bytes);
  const auto size = static_cast<std::size_t>(bytes);
  std::size_t room = size + cache_line - 1;
  void* data = ::operator new(room, std::nothrow);
  if (data == nullptr) fail("allocate", "the host has no room for {} bytes", bytes);
  std::unique_ptr<void, heap_storage::release> owner(data);
  std::align(cache_line, size, data, room);
#if defined(__SANITIZE_ADDRESS__)
  // The spare bytes would otherwise hide a loop that goes past the end.
  __asan_poison_memory_region(static_cast<std::byte*>(data) + size, room - size);
#endif
  os::prefer_huge_pages(data, size);
  auto memory = std::make_shared<heap_storage>();
  memory->host = static_cast<std::byte*>(data);
  memory->origin = address_of(data);
  memory->owner = std::move(owner);
  return memory;
}

/// A tensor whose dtype is a run-time value.
struct array {
  std::shared_ptr<storage> memory;
  detail::layout layout;
  dtype type = dtype::u8;

  const samebits::shape& shape() const { return layout.shape; }
  std::int64_t bytes() const { return layout.shape.count() * size_of(type); }
  bool on_device() const { return memory && memory->buffer != nullptr; }

  /// The first element, on the host.
  std::byte* data() const { return memory->host + layout.offset * size_of(type); }

  array with(const detail::layout& other) const { return {memory, other, type}; }
  array as_bits() const { return {memory, layout, bits_of_size(facts(type).size)}; }
};

inline array allocate_dense(dtype type, const shape& shape) {
  return {allocate_host(shape.count() * size_of(type)), layout::dense(shape), type};
}

/// `x` if it is on the host, and otherwise a copy, in the same layout, of the memory that it spans.
inline array on_host(std::string_view who, const array& x) {
  if (!x.on_device() || x.bytes() == 0) return x;
  const auto [low, high] = x.layout.span();
  array copy{allocate_host((high - low) * size_of(x.type)), x.layout, x.type};
  copy.layout.offset -= low;
  x.memory->read(who, copy.memory->host, low * size_of(x.type), (high - low) * size_of(x.type));
  return copy;
}

/// How an input lies against an output.
enum class overlap : std::uint8_t {
  none,
  aligned,  ///< They start at the same byte, with elements of one size.
  partial,
};

inline bool may_overlap(const array& a, const array& b) {
  return a.memory && b.memory && a.memory->space == b.memory->space && a.bytes() > 0 &&
         b.bytes() > 0;
}

inline overlap overlap_of(const array& a, const array& b) {
  if (!may_overlap(a, b)) return overlap::none;
  const auto byte = [](const array& x, std::int64_t position) {
    return x.memory->origin + position * size_of(x.type);
  };
  const auto [a_low, a_high] = a.layout.span();
  const auto [b_low, b_high] = b.layout.span();
  if (byte(a, a_high) <= byte(b, b_low) || byte(b, b_high) <= byte(a, a_low)) return overlap::none;
  const bool aligned =
      size_of(a.type) == size_of(b.type) && byte(a, a.layout.offset) == byte(b, b.layout.offset);
  return aligned ? overlap::aligned : overlap::partial;
}

/// How an input lies against all the outputs of a computation.
struct sharing {
  overlap how = overlap::none;
  std::size_t output = 0;  ///< The one with which it is aligned.
};

}  // namespace samebits::detail
