#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>

#include "samebits/core/tensor.hpp"
#include "samebits/core/xtensor.hpp"

namespace samebits {

/// Borrows host memory. `data` is the first element, and strides are in elements.
template <class T>
tensor<T> view(T* data, const shape& shape, const dims& strides) {
  const auto layout = detail::layout::checked("view", shape, strides, 0);
  if (data == nullptr && shape.count() != 0) {
    detail::fail("view", "the pointer is null, but shape {} has elements", shape.str());
  }
  if (reinterpret_cast<std::uintptr_t>(data) % sizeof(T) != 0) {
    detail::fail("view", "the first element is not aligned to its size of {} bytes", sizeof(T));
  }
  return tensor<T>({detail::borrow_host(data), layout, detail::dtype_for<std::remove_const_t<T>>});
}

template <class T>
tensor<T> view(T* data, const shape& shape) {
  return view(data, shape, detail::layout::dense(shape).strides);
}

namespace detail {

inline dims strides_from_bytes(const dims& byte_strides, std::int64_t byte_offset, dtype type) {
  dims strides;
  bool aligned = byte_offset % size_of(type) == 0;
  for (const std::int64_t bytes : byte_strides) {
    aligned = aligned && bytes % size_of(type) == 0;
    strides.push_back(bytes / size_of(type));
  }
  if (!aligned) {
    fail("view_bytes", "byte strides {} and offset {} must be multiples of {}, the size of {}",
         byte_strides.str(), byte_offset, size_of(type), facts(type).name);
  }
  return strides;
}

template <class X>
concept xtensor_like = requires(X& x) {
  x.data() + x.data_offset();
  x.shape();
  x.strides();
};

template <class X>
concept mdspan_like = requires(X& x) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(x.data_handle())>>;
  x.extent(x.rank());
  x.stride(x.rank());
};

template <class X>
concept host_data = xtensor_like<X> || mdspan_like<X> || std::ranges::contiguous_range<X&> ||
    is_tensor<std::remove_const_t<X>>;

/// Whether the elements outlive a temporary X. xtensor holds what it borrows by reference.
template <class X>
inline constexpr bool borrows =
    xtensor_like<X> ? false : mdspan_like<X> || is_tensor<X> || std::ranges::borrowed_range<X>;
template <class X>
inline constexpr bool borrows<X&> = true;
template <class X>
inline constexpr bool borrows<const X> = borrows<X>;
template <class Pointer, class Allocator>
inline constexpr bool borrows<xt::xbuffer_adaptor<Pointer, xt::no_ownership, Allocator>> = true;
template <class Held, xt::layout_type L, class Shape, class Tag>
inline constexpr bool borrows<xt::xarray_adaptor<Held, L, Shape, Tag>> = borrows<Held>;
template <class Held, std::size_t N, xt::layout_type L, class Tag>
inline constexpr bool borrows<xt::xtensor_adaptor<Held, N, L, Tag>> = borrows<Held>;
template <class Held, class... Slices>
inline constexpr bool borrows<xt::xview<Held, Slices...>> = borrows<Held>;
template <class Held, class Shape, xt::layout_type L, class Flat>
inline constexpr bool borrows<xt::xstrided_view<Held, Shape, L, Flat>> = borrows<Held>;

}  // namespace detail

/// Borrows host memory that is described in bytes. The view is read-only if `base` is.
template <class T, class Byte>
auto view_bytes(Byte* base, const shape& shape, const dims& byte_strides,
                std::int64_t byte_offset = 0) {
  using element_type = std::conditional_t<std::is_const_v<Byte>, const T, T>;
  const dims strides = detail::strides_from_bytes(byte_strides, byte_offset,
                                                  detail::dtype_for<std::remove_const_t<T>>);
  const auto first =
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(byte_offset);
  return view(reinterpret_cast<element_type*>(base == nullptr ? 0 : first), shape, strides);
}

/// Borrows an xtensor container or strided view, an mdspan-like object or a contiguous range.
template <class X>
requires detail::host_data<std::remove_reference_t<X>>
auto view(X&& x) {
  using plain = std::remove_cvref_t<X>;
  static_assert(detail::borrows<X>,
                "samebits: a view of a temporary container would dangle; name it, or upload() it");
  if constexpr (detail::is_tensor<plain>) {
    return x;
  } else if constexpr (detail::xtensor_like<plain>) {
    return samebits::view(x.data() + x.data_offset(), x.shape(), x.strides());
  } else if constexpr (detail::mdspan_like<plain>) {
    dims extents;
    dims strides;
    for (std::size_t axis = 0; axis != x.rank(); ++axis) {
      extents.push_back(x.extent(axis));
      strides.push_back(x.stride(axis));
    }
    return samebits::view(x.data_handle(), extents, strides);
  } else {
    return samebits::view(std::ranges::data(x), {std::ranges::size(x)});
  }
}

/// The same, with its elements in row-major order as `extents`, of which one may be -1.
template <class X>
requires(detail::host_data<std::remove_reference_t<X>> &&
         !std::is_array_v<std::remove_reference_t<X>>) auto view(X&& x, const dims& extents) {
  const auto whole = samebits::view(std::forward<X>(x));
  const shape to = detail::resolve_shape("view", whole.shape(), extents);
  const auto layout = whole.untyped().layout.reshaped(to);
  if (!layout) {
    detail::fail("view", "shape {} with strides {} cannot become {} without a copy",
                 whole.shape().str(), whole.strides().str(), to.str());
  }
  return decltype(whole)(whole.untyped().with(*layout));
}

}  // namespace samebits
