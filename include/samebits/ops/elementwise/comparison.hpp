#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "samebits/ops/elementwise/cast.hpp"

// Comparisons, and the operators that choose by them.

namespace samebits {

SAMEBITS_RULE(classify, x.is_floating(), "isnan and isinf are for floats");
SAMEBITS_RULE(extremum, !x.is_bool(),
              "minimum, maximum and clamp are not for bool; use logical_and() or logical_or()");
SAMEBITS_RULE(condition, x.is_bool(),
              "where needs a bool condition; compare with 0, or cast<bool>()");
SAMEBITS_RULE(two_scalars, x == y,
              "two scalars in where give the result's dtype, so they must have one");

namespace detail::ops {

template <word Symbol, class Function, opcode Code>
struct relation : Function {
  static constexpr std::string_view symbol = Symbol;
  static constexpr opcode of_floats = Code;
};
using equal = relation<"==", std::equal_to<>, opcode::equal>;
using not_equal = relation<"!=", std::not_equal_to<>, opcode::not_equal>;
using less = relation<"<", std::less<>, opcode::less>;
using less_equal = relation<"<=", std::less_equal<>, opcode::less_equal>;
using greater = relation<">", std::greater<>, opcode::greater>;
using greater_equal = relation<">=", std::greater_equal<>, opcode::greater_equal>;

template <class T, class Relation>
struct comparison : nan_blind {
  using signature = bool(T, T);
  static constexpr std::string_view name = Relation::symbol;
  static constexpr opcode in_chain = opcode_for<T>(Relation::of_floats);
  static std::string opencl(std::string_view a, std::string_view b) {
    return format("(uchar)({} {} {})", a, name, b);
  }
  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    constexpr std::string_view order =
        name == "!=" ? "!sb_are_ordered({0}, {1}) |" : "sb_are_ordered({0}, {1}) &";
    return format("(uchar)({} (sb_rank({}) {} sb_rank({})))", format(order, a, b), a, name, b);
  }
  static auto reference(const auto& a, const auto& b) {
    return each([](T x, T y) { return Relation()(x, y); }, a, b);
  }
};

template <class T>
struct isnan : nan_blind, flush_proof {
  using signature = bool(T);
  static constexpr std::string_view name = "isnan";
  static constexpr opcode in_chain = opcode_for<T>(opcode::isnan);
  static std::string opencl(std::string_view x) { return format("(uchar)({0} != {0})", x); }
  static auto reference(const auto& x) { return xt::isnan(x); }
};

template <class T>
struct isinf : nan_blind, flush_proof {
  using signature = bool(T);
  static constexpr std::string_view name = "isinf";
  static std::string opencl(std::string_view x) {
    return format("(uchar)(fabs({}) == INFINITY)", x);
  }
  static auto reference(const auto& x) { return xt::isinf(x); }
};

template <class T>
struct where : nan_blind, flush_proof {
  using signature = T(bool, T, T);
  static constexpr std::string_view name = "where";
  static constexpr opcode in_chain = opcode_for<T>(opcode::where);
  static std::string opencl(std::string_view c, std::string_view a, std::string_view b) {
    return format("{} ? {} : {}", c, a, b);
  }
  static auto reference(const auto& c, const auto& a, const auto& b) {
    return each([](bool take, T x, T y) { return pick(take, x, y); }, c, a, b);
  }
};

/// The operand that comes first in `Order`. NaN comes before all, and -0 is below +0.
template <class T, word Name, class Order>
struct extremum : nan_blind, flush_proof {
  using signature = T(T, T);
  static constexpr std::string_view name = Name;
  static constexpr opcode in_chain =
      opcode_for<T>(Order()(0, 1) ? opcode::minimum : opcode::maximum);
  static std::string opencl(std::string_view a, std::string_view b) {
    if constexpr (std::floating_point<T>) return spell::call<T>(name, a, b);
    return format("{}({}, {})", name.substr(0, 3), a, b);
  }
  static auto reference(const auto& a, const auto& b) {
    return each(
        [](T x, T y) {
          if constexpr (std::floating_point<T>) {
            const bool by_sign = Order()(std::copysign(T{1}, x), std::copysign(T{1}, y));
            return (Order()(x, y) | (x != x) | ((x == y) & by_sign)) != 0 ? x : y;
          } else {
            return Order()(x, y) ? x : y;
          }
        },
        a, b);
  }

  /// The same in fewer instructions. Each choice is one, and the two differ only for zeros.
  static T in_vectors(T x, T y) {
    const T first = Order()(x, y) ? x : y;
    if constexpr (std::floating_point<T>) {
      const auto a = to_bits(first);
      const auto b = to_bits(Order()(y, x) ? y : x);
      constexpr auto nan = to_bits(canonical(std::numeric_limits<T>::quiet_NaN()));
      return std::bit_cast<T>(std::isunordered(x, y) ? nan : Order()(0, 1) ? a | b : a & b);
    }
    return first;
  }
};

template <class T>
using minimum = extremum<T, "minimum", std::less<>>;
template <class T>
using maximum = extremum<T, "maximum", std::greater<>>;

}  // namespace detail::ops

namespace detail {

template <class Relation, argument A, argument B>
expr<bool> compare(const A& a, const B& b) {
  return predicate<rules::anything, ops::comparison, Relation>(Relation::symbol, a, b);
}

}  // namespace detail

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator==(const A& a, const B& b) {
  return detail::compare<detail::ops::equal>(a, b);
}

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator!=(const A& a, const B& b) {
  return detail::compare<detail::ops::not_equal>(a, b);
}

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator<(const A& a, const B& b) {
  return detail::compare<detail::ops::less>(a, b);
}

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator<=(const A& a, const B& b) {
  return detail::compare<detail::ops::less_equal>(a, b);
}

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator>(const A& a, const B& b) {
  return detail::compare<detail::ops::greater>(a, b);
}

template <argument A, beside<A> B>
detail::expr_of<bool, A, B> operator>=(const A& a, const B& b) {
  return detail::compare<detail::ops::greater_equal>(a, b);
}

template <detail::any_operand X>
detail::expr_of<bool, X> isnan(const X& x) {
  return detail::predicate<detail::rules::classify, detail::ops::isnan>("isnan", x);
}

template <detail::any_operand X>
detail::expr_of<bool, X> isinf(const X& x) {
  return detail::predicate<detail::rules::classify, detail::ops::isinf>("isinf", x);
}

/// `a` where `condition` holds, and `b` elsewhere. Both may be scalars, of one type.
template <argument C, argument A, beside<C, A> B>
detail::expr_of<common_dtype<A, B>, C, A, B> where(const C& condition, const A& a, const B& b) {
  using namespace detail;
  constexpr std::string_view who = "where";
  require<rules::condition>(who, dtype_in(condition));
  if constexpr (!any_operand<A> && !any_operand<B>) {
    if (is_scalar(a) && is_scalar(b)) require<rules::two_scalars>(who, dtype_in(a), dtype_in(b));
  }
  const auto type = common_dtype_in(a, b);
  if constexpr (element<A> && element<B> && !std::same_as<A, B>) {
    return {};
  } else {
    return from_working(
        type, make_map(*face_for<rules::anything, ops::where>(who, type),
                       {node_as(who, dtype_in(condition), condition),
                        to_working(who, type, a).untyped(), to_working(who, type, b).untyped()}));
  }
}

/// NaN propagates, and -0 < +0.
template <argument A, beside<A> B>
detail::common_expr<A, B> minimum(const A& a, const B& b) {
  return detail::elementwise<detail::rules::extremum, detail::ops::minimum>("minimum", a, b);
}

/// NaN propagates, and -0 < +0.
template <argument A, beside<A> B>
detail::common_expr<A, B> maximum(const A& a, const B& b) {
  return detail::elementwise<detail::rules::extremum, detail::ops::maximum>("maximum", a, b);
}

/// minimum(maximum(x, low), high).
template <argument X, argument Low, beside<X, Low> High>
detail::common_expr<X, Low, High> clamp(const X& x, const Low& low, const High& high) {
  using namespace detail;
  const auto type = common_dtype_in(x, low, high);
  require<rules::extremum>("clamp", type);
  require_broadcast("clamp", x, low, high);
  const auto w = to_working("clamp", type, x);
  const auto least = to_working("clamp", type, low);
  const auto most = to_working("clamp", type, high);
  const node_ptr y = samebits::minimum(samebits::maximum(w, least), most).untyped();
  return from_working(
      type, is_floating(y->type)
                ? make_composite({"clamp"}, y, {w.untyped(), least.untyped(), most.untyped()})
                : y);
}

/// The same, in the form that wins over a visible `std::clamp`.
template <detail::any_operand X>
detail::expr_like<X> clamp(const X& x, const X& low, const X& high) {
  return samebits::clamp<X, X, X>(x, low, high);
}

}  // namespace samebits
