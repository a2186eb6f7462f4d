#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/host/products.hpp"
#include "samebits/ops/reduce/folds.hpp"

// The arithmetic that all products share.

namespace samebits::detail {
namespace ops {

/// One more term of a dot product. Floats round once, and integers wrap.
template <class Sum, class A, class B>
struct multiply_add : nan_blind, flush_proof {
  using signature = Sum(A, B, Sum);
  static constexpr std::string_view name = "dot product";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view sum) {
    if constexpr (integer<Sum>) {
      return spell::as<Sum>(
          format("(({0}){1} * ({0}){2} + ({0}){3})", opencl_type<bits_t<Sum>>, a, b, sum));
    } else {
      return spell::call<Sum>("fma", a, b, sum);
    }
  }

  static Sum scalar(A a, B b, Sum sum) {
    if constexpr (integer<Sum>) {
      using bits = bits_t<Sum>;
      return static_cast<Sum>(bits(a) * bits(b) + bits(sum));
    } else {
      return std::fma(a, b, sum);
    }
  }

  static auto reference(const auto& a, const auto& b, const auto& sum) {
    return each([](A x, B y, Sum s) { return scalar(x, y, s); }, a, b, sum);
  }
};

}  // namespace ops

/// The tree of the runs of `count` terms. Integers may be added in any order, and so are one run.
template <class Sum, class A, class B>
Sum tree_of_runs(const A* a, const B* b, std::size_t count) {
  if (floating<Sum> && count > run_length) {
    const std::size_t half = std::bit_floor(count - 1);
    return tree_of_runs<Sum>(a, b, half) + tree_of_runs<Sum>(a + half, b + half, count - half);
  }
  Sum sum = 0;
  for (std::size_t k = 0; k < count; ++k)
    sum = ops::multiply_add<Sum, A, B>::scalar(a[k], b[k], sum);
  return sum;
}

template <class Sum, class A, class B>
void dot_formula(void* result, const void* a, const void* b, std::size_t count) {
  const Sum sum = tree_of_runs<Sum>(static_cast<const A*>(a), static_cast<const B*>(b), count);
  *static_cast<Sum*>(result) = sum == 0 ? Sum{0} : canonical(sum);
}

/// Signed and unsigned integers of one size have the same loops on the host.
template <class T>
using looped_as = std::conditional_t<integer<T>, bits_t<T>, T>;

template <class A, class B, class Sum>
struct dot_product_of {
  static constexpr dot_product value{&op_for<ops::multiply_add<Sum, A, B>>,
                                     folds::sum<Sum>::value,
                                     &dot_formula<Sum, A, B>,
                                     &product_loops_of<looped_as<Sum>, looped_as<A>>::choose,
                                     &product_loops_of<looped_as<Sum>, looped_as<A>>::lanewise,
                                     &products_on_cpu,
                                     &products_on_devices};
};

template <class Sum>
using plain_dot_product = dot_product_of<Sum, Sum, Sum>;

}  // namespace samebits::detail
