#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <type_traits>
#include <vector>

#include "samebits/core/tensor.hpp"
#include "samebits/core/xtensor.hpp"

namespace samebits {

/// Prints a tensor as xtensor prints an array, which shortens a long one. A device tensor is read
/// once its backend has computed it.
template <class X>
requires detail::is_tensor<X> std::ostream& operator<<(std::ostream& out, const X& x) {
  using T = typename X::value_type;
  using stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
  if (x.size() == 0) return out << "{}";
  const detail::array host = detail::on_host("print", x.untyped());
  const auto [low, high] = host.layout.span();
  const std::vector<std::size_t> count{static_cast<std::size_t>(high - low)};
  const auto* const lowest = reinterpret_cast<const stored*>(host.memory->host) + low;
  const auto memory = xt::adapt(lowest, count[0], xt::no_ownership(), count);
  const auto values = xt::strided_view(
      memory, std::vector<std::size_t>(x.shape().begin(), x.shape().end()),
      std::vector<std::ptrdiff_t>(x.strides().begin(), x.strides().end()),
      static_cast<std::size_t>(host.layout.offset - low), xt::layout_type::dynamic);
  return out << xt::cast<T>(values);
}

}  // namespace samebits
