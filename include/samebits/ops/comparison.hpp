#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "samebits/ops/cast.hpp"

// Comparisons, and the operators that choose by them.

namespace samebits {
namespace detail::ops {

template <class T, word Symbol, class Function>
struct comparison : nan_blind {
  using signature = bool(T, T);
  static constexpr std::string_view name = Symbol;
  static std::string opencl(std::string_view a, std::string_view b) {
    return format("(uchar)({} {} {})", a, name, b);
  }
  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    constexpr std::string_view order =
        name == "!=" ? "!sb_are_ordered({0}, {1}) |" : "sb_are_ordered({0}, {1}) &";
    return format("(uchar)({} (sb_rank({}) {} sb_rank({})))", format(order, a, b), a, name, b);
  }
  static auto reference(const auto& a, const auto& b) {
    return each([](T x, T y) { return Function()(x, y); }, a, b);
  }
};

template <class T>
struct isnan : nan_blind, flush_proof {
  using signature = bool(T);
  static constexpr std::string_view name = "isnan";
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

template <word Symbol, class Function, class A, class B>
expr<bool> compare(const A& a, const B& b) {
  using T = common_dtype<A, B>;
  return samebits::apply<ops::comparison<working_t<T>, Symbol, Function>>(to_working<T>(Symbol, a),
                                                                          to_working<T>(Symbol, b));
}

template <template <class> class Face, class X, class T = dtype_of<X>>
expr<bool> classify(const X& x) {
  rules::classify::require<T>();
  return samebits::apply<Face<working_t<T>>>(cast_if_needed<working_t<T>>(x));
}

template <template <class> class Face, class A, class B, class T = common_dtype<A, B>>
expr<T> choose(const A& a, const B& b) {
  rules::extremum::require<T>();
  return apply_working<T, Face<working_t<T>>>(a, b);
}

}  // namespace detail

template <argument A, beside<A> B>
expr<bool> operator==(const A& a, const B& b) {
  return detail::compare<"==", std::equal_to<>>(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator!=(const A& a, const B& b) {
  return detail::compare<"!=", std::not_equal_to<>>(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator<(const A& a, const B& b) {
  return detail::compare<"<", std::less<>>(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator<=(const A& a, const B& b) {
  return detail::compare<"<=", std::less_equal<>>(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator>(const A& a, const B& b) {
  return detail::compare<">", std::greater<>>(a, b);
}

template <argument A, beside<A> B>
expr<bool> operator>=(const A& a, const B& b) {
  return detail::compare<">=", std::greater_equal<>>(a, b);
}

template <operand X>
expr<bool> isnan(const X& x) {
  return detail::classify<detail::ops::isnan>(x);
}

template <operand X>
expr<bool> isinf(const X& x) {
  return detail::classify<detail::ops::isinf>(x);
}

/// `a` where `condition` holds, and `b` elsewhere. Both may be scalars, of one type.
template <argument C, argument A, beside<C, A> B>
expr<common_dtype<A, B>> where(const C& condition, const A& a, const B& b) {
  using namespace detail;
  using T = common_dtype<A, B>;
  constexpr bool has_condition = std::same_as<dtype_of<C>, bool>;
  constexpr bool has_dtype = beside<A, B> || std::same_as<A, B>;
  detail::rules::condition::require<dtype_of<C>>();
  detail::rules::two_scalars::require_that<has_dtype, A, B>();
  if constexpr (has_condition && has_dtype) {
    return from_working<T>(samebits::apply<ops::where<working_t<T>>>(
        condition, to_working<T>("where", a), to_working<T>("where", b)));
  } else {
    return refused<T>();
  }
}

/// NaN propagates, and -0 < +0.
template <argument A, beside<A> B>
expr<common_dtype<A, B>> minimum(const A& a, const B& b) {
  return detail::choose<detail::ops::minimum>(a, b);
}

/// NaN propagates, and -0 < +0.
template <argument A, beside<A> B>
expr<common_dtype<A, B>> maximum(const A& a, const B& b) {
  return detail::choose<detail::ops::maximum>(a, b);
}

/// minimum(maximum(x, low), high).
template <argument X, argument Low, beside<X, Low> High>
expr<common_dtype<X, Low, High>> clamp(const X& x, const Low& low, const High& high) {
  using namespace detail;
  using T = common_dtype<X, Low, High>;
  require_broadcast("clamp", x, low, high);
  const auto raised = samebits::maximum(to_working<T>("clamp", x), to_working<T>("clamp", low));
  return from_working<T>(samebits::minimum(raised, to_working<T>("clamp", high)));
}

/// The same, in the form that wins over a visible `std::clamp`.
template <operand X>
expr<dtype_of<X>> clamp(const X& x, const X& low, const X& high) {
  return samebits::clamp<X, X, X>(x, low, high);
}

}  // namespace samebits
