#pragma once

#include <cstdint>
#include <limits>

#include "samebits/host/trees.hpp"
#include "samebits/ops/elementwise/infix.hpp"
#include "samebits/ops/working_type.hpp"

// What reductions and windows fold with, and in which types.

namespace samebits::detail {

/// What elements are added and multiplied in.
constexpr any_dtype accumulator_dtype(any_dtype x) {
  if (x.is_floating()) return working_dtype(x);
  return x.is_unsigned() || x.is_bool() ? any_dtype::of<std::uint64_t>()
                                        : any_dtype::of<std::int64_t>();
}

/// What `sum` and `prod` give.
constexpr any_dtype total_dtype(any_dtype x) { return x.is_floating() ? x : accumulator_dtype(x); }

/// What `mean`, `variance` and `avg_pool` give.
constexpr any_dtype mean_dtype(any_dtype x) { return x.is_floating() ? x : any_dtype::of<float>(); }

template <class Op, class T>
constexpr fold fold_with(T identity, bool any_order) {
  return {&op_for<Op>, to_bits(identity), any_order, &trees_of<Op, T>::value,
          Op::name == ops::plus::name};
}

namespace rules {
using accumulators = one_of<std::int32_t, std::int64_t, std::uint64_t, float, double>;
}  // namespace rules

namespace folds {

/// The identity of a float sum is -0, since +0 + -0 is +0.
template <class T>
struct sum {
  static constexpr fold value = fold_with<ops::add<T>>(static_cast<T>(-T{0}), integer<T>);
};

template <class T>
struct product {
  static constexpr fold value = fold_with<ops::multiply<T>>(T{1}, integer<T>);
};

template <class T>
struct min {
  using limits = std::numeric_limits<T>;
  static constexpr fold value =
      fold_with<ops::minimum<T>>(limits::has_infinity ? limits::infinity() : limits::max(), true);
};

template <class T>
struct max {
  using limits = std::numeric_limits<T>;
  static constexpr fold value = fold_with<ops::maximum<T>>(
      static_cast<T>(limits::has_infinity ? -limits::infinity() : limits::min()), true);
};

template <class Bool>
struct any {
  static constexpr fold value = fold_with<ops::bitwise_or<Bool>>(false, true);
};

template <class Bool>
struct all {
  static constexpr fold value = fold_with<ops::bitwise_and<Bool>>(true, true);
};

}  // namespace folds

template <any_operand X>
fold sum_fold(const X& x) {
  return *look_up<fold, rules::accumulators, folds::sum>(dtype_in(x));
}

/// The same, from +0.
template <any_operand X>
fold sum_from_zero_fold(const X& x) {
  fold by = sum_fold(x);
  by.identity = 0;
  return by;
}

template <any_operand X>
fold product_fold(const X& x) {
  return *look_up<fold, rules::accumulators, folds::product>(dtype_in(x));
}

template <any_operand X>
fold min_fold(const X& x) {
  return *look_up<fold, rules::working_numbers, folds::min>(dtype_in(x));
}

template <any_operand X>
fold max_fold(const X& x) {
  return *look_up<fold, rules::working_numbers, folds::max>(dtype_in(x));
}

}  // namespace samebits::detail
