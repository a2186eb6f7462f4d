#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "samebits/ops/reduce/integer_mean.hpp"

namespace samebits {

/// Whether reduced axes stay, with extent 1. `keepdims_t(flag)` decides at run time.
struct keepdims_t {
  constexpr explicit keepdims_t(bool keep) : value(keep) {}
  bool value;
};

inline constexpr keepdims_t keepdims{true};

/// The axes of a reduction: a braced list or a range, in any order. `{}` is none.
class axis_list {
 public:
  template <std::integral... Is>
  axis_list(Is... axes) : listed_(axes...) {}

  template <detail::integer_range R>
  axis_list(const R& axes) : listed_(axes) {}

  static axis_list all() {
    axis_list every;
    every.all_ = true;
    return every;
  }

  /// Checked against `rank`, and ascending.
  dims resolve(std::string_view who, std::size_t rank) const {
    const dims spared = detail::other_axes(detail::checked_axes(who, listed_, rank), rank);
    return all_ ? spared : detail::other_axes(spared, rank);
  }

 private:
  dims listed_;
  bool all_ = false;
};

namespace detail {

inline constexpr keepdims_t dropdims{false};

constexpr bool is_long_integer(any_dtype x) { return x.is_integer() && x.size() >= 4; }

/// Checked axes of one shape, over which any number of expressions of that shape can be folded.
class reduction {
 public:
  reduction(std::string_view who, const shape& from, const axis_list& axes, keepdims_t keep)
      : who_(who), from_(from), axes_(axes.resolve(who, from.size())) {
    dims extents;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const bool reduced = std::count(axes_.begin(), axes_.end(), axis) != 0;
      if (reduced) length_ *= from[axis];
      if (!reduced || keep.value) extents.push_back(reduced ? 1 : from[axis]);
    }
    to_ = extents;
  }

  /// The number of elements that go into one result.
  std::int64_t length() const { return length_; }

  /// The same axes, with results that broadcast against the operand.
  reduction keeping_dims() const { return {who_, from_, axes_, keepdims}; }

  const reduction& not_empty() const {
    if (length_ == 0) fail(who_, "axes {} of shape {} hold no element", axes_.str(), from_.str());
    return *this;
  }

  /// Ascending.
  const dims& axes() const { return axes_; }

  // Each operand of these is an expression in its working dtype.

  template <any_operand X>
  X sum(const X& x) const {
    return folded(length_ == 0 ? sum_from_zero_fold(x) : sum_fold(x), x);
  }
  template <any_operand X>
  X min(const X& x) const {
    return folded(min_fold(x), x);
  }
  template <any_operand X>
  X max(const X& x) const {
    return folded(max_fold(x), x);
  }

  /// The mean of integers is a float.
  template <any_operand X>
  derived_expr<mean_dtype, X> mean(const X& x) const {
    using dtype_of_x = decltype(dtype_in(x));
    if constexpr (may_be<is_integer, dtype_of_x>) {
      const auto add_up = [&](const auto& terms) { return sum(terms); };
      const auto count = [&](auto type) { return expr_as(who_, type, length_); };
      if (is_integer(dtype_in(x))) return integer_mean(x, length_, add_up, count);
    }
    if constexpr (may_be<is_real, dtype_of_x>) return sum(x) / length_;
    return {};
  }

  /// x - mean(x). Integers that a float may not hold are first counted from their least, so that
  /// the differences between them survive.
  template <any_operand X>
  derived_expr<mean_dtype, X> deviation(const X& x) const {
    const reduction over = keeping_dims();
    auto type = dtype_in(x);
    const auto centred = [&](const auto& y) {
      return cast_if_needed(y, derive<mean_dtype>(type)) - over.mean(y);
    };
    if constexpr (may_be<is_long_integer, decltype(type)>) {
      if (is_long_integer(type)) {
        const auto distance = derive<bits_dtype>(type);
        const X least = over.min(x);
        auto large = over.max(x) > exact_in_float;
        if (!any_dtype(type).is_unsigned()) large = large | (least < -exact_in_float);
        return where(large, centred(cast_to(x, distance) - cast_to(least, distance)),
                     centred(cast<std::int32_t>(x)));
      }
    }
    return centred(x);
  }

  template <any_operand X>
  X folded(const fold& by, const X& x) const {
    return with_dtype_of(x, node_for(by, x.untyped()));
  }

 private:
  node_ptr node_for(const fold& by, const node_ptr& x) const {
    if (from_.count() == 0) return make_constant(x->type, by.identity, to_);
    if (length_ > 1) return make_node(reduce_node{by, axes_}, x->type, to_, {x});
    // A lone element still passes through the operator, which makes its NaN canonical.
    return make_map(*by.function, {make_reshape(x, to_), make_constant(x->type, by.identity)});
  }

  std::string_view who_;
  shape from_;
  dims axes_;
  shape to_;
  std::int64_t length_ = 1;
};

}  // namespace detail
}  // namespace samebits
