#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>

#include "samebits/ops/elementwise/cast.hpp"

namespace samebits {

SAMEBITS_RULE(bitwise, x.is_integer() || x.is_bool(),
              "bitwise operators are for integers and bool");
SAMEBITS_RULE(logical, x.is_bool(),
              "logical operators are for bool; compare with 0, or cast<bool>()");
SAMEBITS_RULE(shift, x.is_integer(), "shifts are for integers");

namespace detail::ops {

template <class T>
struct bitwise_not {
  using signature = T(T);
  static constexpr std::string_view name = "bitwise_not";
  static std::string opencl(std::string_view x) {
    return spell::as<T>(format(std::same_as<T, bool> ? "!{}" : "~{}", x));
  }
  static auto reference(const auto& x) {
    if constexpr (std::same_as<T, bool>) {
      return !x;
    } else {
      return ~x;
    }
  }
};

template <class T, word Name, word Symbol, class Function>
struct bitwise {
  using signature = T(T, T);
  static constexpr std::string_view name = Name;
  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::as<T>(format("({} {} {})", a, Symbol.letters, b));
  }
  static auto reference(const auto& a, const auto& b) { return Function()(a, b); }
};

template <class T>
using bitwise_and = bitwise<T, "bitwise_and", "&", std::bit_and<>>;
template <class T>
using bitwise_or = bitwise<T, "bitwise_or", "|", std::bit_or<>>;
template <class T>
using bitwise_xor = bitwise<T, "bitwise_xor", "^", std::bit_xor<>>;
template <class T>
using logical_and = bitwise<T, "logical_and", "&", std::bit_and<>>;
template <class T>
using logical_or = bitwise<T, "logical_or", "|", std::bit_or<>>;

/// Whether shifting a T by `count` can leave any of its bits.
template <class T>
constexpr bool within_width(T count) {
  return static_cast<bits_t<T>>(count) < width<T>;
}

template <class T>
struct shift_left {
  using signature = T(T, T);
  static constexpr std::string_view name = "shift_left";
  static std::string opencl(std::string_view x, std::string_view count) {
    return spell::as<T>(format("({0} < {1} ? {2} << {0} : 0)", spell::as<bits_t<T>>(count),
                               width<T>, spell::as<bits_t<T>>(x)));
  }
  static auto reference(const auto& x, const auto& count) {
    return each([](T v, T n) { return within_width(n) ? static_cast<T>(v << n) : T{}; }, x, count);
  }
};

template <class T>
struct shift_right {
  using signature = T(T, T);
  static constexpr std::string_view name = "shift_right";
  static std::string opencl(std::string_view x, std::string_view count) {
    // LLVM keeps narrow integers narrow in vectors only if it sees that the count is small.
    const std::string n = spell::as<bits_t<T>>(count);
    if constexpr (has_sign<T>)
      return spell::as<T>(format("({0} >> ({1} < {2} ? {1} : {2}))", x, n, width<T> - 1));
    return spell::as<T>(format("(({0} >> ({1} & {2})) & -({1} <= {2}))", x, n, width<T> - 1));
  }
  static auto reference(const auto& x, const auto& count) {
    return each(
        [](T v, T n) {
          if (within_width(n)) return static_cast<T>(v >> n);
          return static_cast<T>(v >> (width<T> - 1) >> 1);
        },
        x, count);
  }
};

}  // namespace detail::ops

template <detail::any_operand X>
detail::expr_like<X> bitwise_not(const X& x) {
  return detail::elementwise<detail::rules::bitwise, detail::ops::bitwise_not>("bitwise_not", x);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> bitwise_and(const A& a, const B& b) {
  return detail::elementwise<detail::rules::bitwise, detail::ops::bitwise_and>("bitwise_and", a, b);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> bitwise_or(const A& a, const B& b) {
  return detail::elementwise<detail::rules::bitwise, detail::ops::bitwise_or>("bitwise_or", a, b);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> bitwise_xor(const A& a, const B& b) {
  return detail::elementwise<detail::rules::bitwise, detail::ops::bitwise_xor>("bitwise_xor", a, b);
}

template <detail::any_operand X>
detail::expr_like<X> logical_not(const X& x) {
  return detail::elementwise<detail::rules::logical, detail::ops::bitwise_not>("logical_not", x);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> logical_and(const A& a, const B& b) {
  return detail::elementwise<detail::rules::logical, detail::ops::logical_and>("logical_and", a, b);
}

template <argument A, beside<A> B>
detail::common_expr<A, B> logical_or(const A& a, const B& b) {
  return detail::elementwise<detail::rules::logical, detail::ops::logical_or>("logical_or", a, b);
}

/// A count that is negative or at least the width gives 0.
template <argument A, beside<A> B>
detail::common_expr<A, B> shift_left(const A& x, const B& count) {
  return detail::elementwise<detail::rules::shift, detail::ops::shift_left>("shift_left", x, count);
}

/// Arithmetic for signed types. A count that is negative or at least the width leaves the sign.
template <argument A, beside<A> B>
detail::common_expr<A, B> shift_right(const A& x, const B& count) {
  return detail::elementwise<detail::rules::shift, detail::ops::shift_right>("shift_right", x,
                                                                             count);
}

}  // namespace samebits
