#pragma once

#include "samebits/graph/any_expr.hpp"
#include "samebits/graph/backend.hpp"
#include "samebits/support/linkage.hpp"

// A *frozen* tensor never changes, so `configure` does the work that depends on nothing else once.
namespace samebits {
namespace detail {

/// Marks new memory, which nothing else refers to, as frozen.
SAMEBITS_INLINE array frozen(array x);

}  // namespace detail

template <class X>
requires detail::any_operand<X> || detail::host_data<X>
auto backend::freeze(const X& x) const {
  if constexpr (!detail::any_operand<X>) {
    return freeze(samebits::view(x));
  } else {
    const detail::node_ptr values = detail::node_of(x);
    const auto* leaf = values->as<detail::leaf_node>();
    const bool is_on_host = leaf != nullptr && leaf->data.memory && !leaf->data.on_device();
    const detail::array own =
        detail::frozen(is_on_host ? upload_untyped(leaf->data) : eval_untyped({values})[0]);
    if constexpr (operand<X>) {
      return tensor<const dtype_of<X>>(own);
    } else {
      return any_tensor(own, x.dtype(), true);
    }
  }
}

}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/transforms/frozen_impl.hpp"
#endif
