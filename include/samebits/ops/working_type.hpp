#pragma once

#include <string_view>
#include <utility>

#include "samebits/ops/elementwise/conversions.hpp"
#include "samebits/ops/operands.hpp"

// Operators compute on the 16-bit floats in float, and round once at the end. They compute on fixed
// point as its raw integer. That is the *working* dtype, which for any other dtype is itself.
namespace samebits::detail {

constexpr any_dtype working_dtype(any_dtype x) {
  return is_narrow_float(x) ? any_dtype::of<float>() : any_dtype(x.untyped());
}

/// The unsigned integer as which an element can be moved untouched.
constexpr any_dtype bits_dtype(any_dtype x) { return any_dtype(bits_of_size(x.size())); }

namespace rules {
/// The working dtypes among those of a rule.
template <class Rule>
struct working {
  static constexpr bool allows(any_dtype x) { return x == working_dtype(x) && Rule::allows(x); }
};
using working_numbers = working<such_that<is_number>>;
using narrow_floats = one_of<half, bfloat16>;
}  // namespace rules

/// An argument of an operator on `type`, in the working dtype. So a scalar beside a 16-bit float
/// stays a float.
template <class Dtype, argument X>
auto to_working(std::string_view who, Dtype type, const X& x) {
  const auto working = derive<working_dtype>(type);
  const op* const widen = look_up<op, rules::narrow_floats, ops::widen>(type);
  if constexpr (may_be<is_narrow_float, Dtype> && !any_operand<X>) {
    if (widen != nullptr && is_scalar(x)) return expr_as(who, working, x);
  }
  node_ptr given = node_as(who, type, x);
  return with_dtype(working, widen != nullptr ? make_map(*widen, {given}) : std::move(given));
}

template <any_operand X>
auto to_working(const X& x) {
  return to_working({}, dtype_in(x), x);
}

/// `x`, which is in the working dtype of `type`, rounded to that.
template <class Dtype>
auto from_working(Dtype type, node_ptr x) {
  const op* const narrow = look_up<op, rules::narrow_floats, ops::narrow, float>(type);
  return with_dtype(type, narrow != nullptr ? make_map(*narrow, {x}) : std::move(x));
}

/// The map of `face` over arguments of this dtype, in the working one.
template <class Dtype, argument... Xs>
node_ptr working_map(const op* face, Dtype type, const Xs&... xs) {
  return make_map(*face, {to_working(face->name, type, xs).untyped()...});
}

/// `Face<W, More...>` for the working dtype W of `type`, which must obey `Rule`.
template <class Rule, template <class...> class Face, class... More, class Dtype>
const op* face_for(std::string_view who, Dtype type) {
  require<Rule>(who, type);
  return look_up<op, rules::working<Rule>, Face, More...>(derive<working_dtype>(type));
}

/// That face, as an operator on arguments of one dtype, which its result has too.
template <class Rule, template <class...> class Face, class... More, argument... Xs>
auto elementwise(std::string_view who, const Xs&... xs) {
  const auto type = common_dtype_in(xs...);
  return from_working(type, working_map(face_for<Rule, Face, More...>(who, type), type, xs...));
}

/// The same for a face that gives bool.
template <class Rule, template <class...> class Face, class... More, argument... Xs>
expr<bool> predicate(std::string_view who, const Xs&... xs) {
  const auto type = common_dtype_in(xs...);
  return expr<bool>(working_map(face_for<Rule, Face, More...>(who, type), type, xs...));
}

/// formula(x in its working dtype), rounded to x's dtype, which must obey `Rule`.
template <class Rule, any_operand X, class Formula>
expr_like<X> in_working_type(std::string_view who, const X& x, Formula formula) {
  require<Rule>(who, dtype_in(x));
  return from_working(dtype_in(x), formula(to_working(x)).untyped());
}

/// The same, as a node that keeps the operator's name and options.
template <class Rule, any_operand X, class Formula>
expr_like<X> composite(const composite_node& named, const X& x, Formula formula) {
  return in_working_type<Rule>(named.name, x, [&](const auto& w) {
    return with_dtype_of(w, make_composite(named, formula(w).untyped(), {w.untyped()}));
  });
}

/// A scalar of x's dtype, which is float or double.
template <any_operand X>
expr_like<X> constant_like(const X& x, float for_float, double for_double) {
  const dtype type = any_dtype(dtype_in(x)).untyped();
  return with_dtype_of(
      x, make_constant(type, type == dtype::f32 ? to_bits(for_float) : to_bits(for_double)));
}

}  // namespace samebits::detail
