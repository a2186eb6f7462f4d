#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "samebits/core/dtype.hpp"

namespace samebits::detail {

template <std::int64_t Size>
void copy_elements(std::byte* to, std::int64_t to_stride, const std::byte* from,
                   std::int64_t from_stride, std::int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    std::memmove(to, from, static_cast<std::size_t>(count * Size));
  } else if (to_stride == 1 && from_stride == 0) {
    std::byte value[Size];
    std::memcpy(value, from, Size);
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * Size, value, Size);
  } else {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memmove(to + i * to_stride * Size, from + i * from_stride * Size, Size);
    }
  }
}

/// Copies `count` elements of `type`. Strides are in elements.
inline void strided_copy(dtype type, std::byte* to, std::int64_t to_stride, const std::byte* from,
                         std::int64_t from_stride, std::int64_t count) {
  switch (size_of(type)) {
    case 1: return copy_elements<1>(to, to_stride, from, from_stride, count);
    case 2: return copy_elements<2>(to, to_stride, from, from_stride, count);
    case 4: return copy_elements<4>(to, to_stride, from, from_stride, count);
    default: return copy_elements<8>(to, to_stride, from, from_stride, count);
  }
}

}  // namespace samebits::detail
