#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "samebits/ops/host_trees.hpp"
#include "samebits/ops/operators.hpp"
#include "samebits/ops/working_type.hpp"

// What reductions and windows fold with, and in which types.

namespace samebits::detail {

/// What elements are added and multiplied in.
template <class T>
using accumulator_t =
    std::conditional_t<floating<T>, working_t<T>,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;

/// What `sum` and `prod` give.
template <class T>
using total_t = std::conditional_t<floating<T>, T, accumulator_t<T>>;

/// What `mean`, `variance` and `avg_pool` give.
template <class T>
using mean_t = std::conditional_t<floating<T>, T, float>;

template <class Op, class T>
constexpr fold fold_with(T identity, bool any_order) {
  return {&op_for<Op>, to_bits(identity), any_order, &trees_of<Op, T>::value,
          Op::name == ops::plus::name};
}

/// The identity of a float sum is -0, since +0 + -0 is +0.
template <class T>
inline constexpr fold sum_fold = fold_with<ops::add<T>>(static_cast<T>(-T{0}), integer<T>);

template <class T>
inline constexpr fold sum_from_zero_fold = fold_with<ops::add<T>>(T{0}, integer<T>);

template <class T>
inline constexpr fold product_fold = fold_with<ops::multiply<T>>(T{1}, integer<T>);

template <class T, class Limits = std::numeric_limits<T>>
inline constexpr fold min_fold =
    fold_with<ops::minimum<T>>(Limits::has_infinity ? Limits::infinity() : Limits::max(), true);

template <class T, class Limits = std::numeric_limits<T>>
inline constexpr fold max_fold = fold_with<ops::maximum<T>>(
    static_cast<T>(Limits::has_infinity ? -Limits::infinity() : Limits::min()), true);

inline constexpr fold any_fold = fold_with<ops::bitwise_or<bool>>(false, true);
inline constexpr fold all_fold = fold_with<ops::bitwise_and<bool>>(true, true);

}  // namespace samebits::detail
