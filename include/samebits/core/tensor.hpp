#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "samebits/core/storage.hpp"

namespace samebits {

/// A typed, strided view of host or device memory. Copying it copies no data, and
/// `tensor<const T>` is read-only.
template <class T>
class tensor {
 public:
  using value_type = std::remove_const_t<T>;
  static_assert(element<value_type>,
                "samebits: a tensor holds bool, an integer, half, bfloat16, float, double, qs8 or "
                "qs16");

  /// A tensor of shape (0), which either backend accepts.
  tensor()
      : array_{detail::borrow_host(nullptr), detail::layout::dense({0}),
               detail::dtype_for<value_type>} {}

  explicit tensor(detail::array untyped) : array_(std::move(untyped)) {}

  template <std::same_as<value_type> U>
  requires std::is_const_v<T> tensor(const tensor<U>& writable) : array_(writable.untyped()) {}

  const samebits::shape& shape() const { return array_.layout.shape; }
  std::size_t rank() const { return shape().size(); }
  std::int64_t size() const { return shape().count(); }
  bool on_device() const { return array_.on_device(); }

  /// In elements, as is the offset.
  const dims& strides() const { return array_.layout.strides; }

  /// Where the first element lies in the storage.
  std::int64_t offset() const { return array_.layout.offset; }

  /// The first element of a host tensor; the offset is already applied.
  T* data() const {
    if (on_device()) detail::fail("data", "the tensor is on a device; download() it first");
    return reinterpret_cast<T*>(untyped().data());
  }

  /// The storage of a device tensor.
  const boost::compute::buffer& buffer() const {
    if (!untyped().on_device())
      detail::fail("buffer", "the tensor is in host memory; upload() it first");
    array_.memory->exposed = true;
    return *array_.memory->buffer;
  }

  /// The value of one element, as in `x(2, -1)`. On a device it waits for the tensor's backend.
  /// It is const so that assigning to it does not compile.
  template <std::integral... Is>
  const value_type operator()(Is... index) const {
    const std::int64_t at = array_.layout.element("tensor", {index...}).offset;
    std::conditional_t<std::same_as<value_type, bool>, std::uint8_t, value_type> value{};
    constexpr std::int64_t size = sizeof value;
    untyped().memory->read("tensor", reinterpret_cast<std::byte*>(&value), at * size, size);
    return value;
  }

  const detail::array& untyped() const {
    if (!array_.memory) detail::fail_moved_from("tensor");
    return array_;
  }

 private:
  detail::array array_;
};

namespace detail {

template <class X>
inline constexpr bool is_tensor = false;
template <class T>
inline constexpr bool is_tensor<tensor<T>> = true;

}  // namespace detail
}  // namespace samebits
