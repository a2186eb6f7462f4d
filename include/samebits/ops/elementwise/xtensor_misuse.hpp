#pragma once

#include <type_traits>

#include "samebits/core/view.hpp"
#include "samebits/graph/expr.hpp"

// An xtensor array beside a tensor is a mistake that xtensor's own operators would accept, and
// report in pages of errors. These overloads are a better match, and give one sentence.

namespace samebits {
namespace detail {

template <class X>
concept foreign_array = xt::is_xexpression<X>::value;

template <class A, class B>
concept mixed_with_xtensor = (operand<std::remove_cvref_t<A>> &&
                              foreign_array<std::remove_cvref_t<B>>) ||
                             (foreign_array<std::remove_cvref_t<A>> &&
                              operand<std::remove_cvref_t<B>>);

/// An expression of the dtype of whichever argument is ours, so that no more errors follow.
template <class A, class B>
using stand_in = expr<
    dtype_of<std::remove_cvref_t<std::conditional_t<foreign_array<std::remove_cvref_t<A>>, B, A>>>>;

template <class A, class B>
stand_in<A, B> refuse_xtensor() {
  static_assert(!mixed_with_xtensor<A, B>,
                "samebits: an xtensor array is not an operand; write gpu.upload(array) for a "
                "device, or sb::view(array) for sb::cpu");
  return {};
}

}  // namespace detail

#define SAMEBITS_REFUSE_XTENSOR(symbol)                            \
  template <class A, class B>                                      \
  requires detail::mixed_with_xtensor<A, B> detail::stand_in<A, B> \
  operator symbol(A&& /*a*/, B&& /*b*/) { return detail::refuse_xtensor<A, B>(); }

SAMEBITS_REFUSE_XTENSOR(+)
SAMEBITS_REFUSE_XTENSOR(-)
SAMEBITS_REFUSE_XTENSOR(*)
SAMEBITS_REFUSE_XTENSOR(/)
SAMEBITS_REFUSE_XTENSOR(%)
SAMEBITS_REFUSE_XTENSOR(&)
SAMEBITS_REFUSE_XTENSOR(|)
SAMEBITS_REFUSE_XTENSOR(^)
SAMEBITS_REFUSE_XTENSOR(<<)
SAMEBITS_REFUSE_XTENSOR(>>)
SAMEBITS_REFUSE_XTENSOR(&&)
SAMEBITS_REFUSE_XTENSOR(||)
SAMEBITS_REFUSE_XTENSOR(<)
SAMEBITS_REFUSE_XTENSOR(<=)
SAMEBITS_REFUSE_XTENSOR(>)
SAMEBITS_REFUSE_XTENSOR(>=)
SAMEBITS_REFUSE_XTENSOR(==)
SAMEBITS_REFUSE_XTENSOR(!=)
SAMEBITS_REFUSE_XTENSOR(+=)
SAMEBITS_REFUSE_XTENSOR(-=)
SAMEBITS_REFUSE_XTENSOR(*=)
SAMEBITS_REFUSE_XTENSOR(/=)

#undef SAMEBITS_REFUSE_XTENSOR

}  // namespace samebits
