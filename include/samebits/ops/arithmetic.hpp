#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/ops/cast.hpp"

// add and subtract, and the faces that multiply shares with them.

namespace samebits {
namespace detail::ops {

struct plus : std::plus<> {
  static constexpr std::string_view name = "add", symbol = "+", saturating = "add_sat";
  template <class A, class B>
  using exact = sum_t<A, B>;
};

struct minus : std::minus<> {
  static constexpr std::string_view name = "subtract", symbol = "-", saturating = "sub_sat";
  template <class A, class B>
  using exact = sum_t<A, B>;
};

struct times : std::multiplies<> {
  static constexpr std::string_view name = "multiply", symbol = "*", saturating = {};
  template <class A, class B>
  using exact = product_t<A, B>;
};

/// One IEEE operation. Its result goes to memory, so no compiler can fuse it with the next.
template <class Operation, std::floating_point T>
struct real_arithmetic : nan_blind {
  using signature = T(T, T);
  static constexpr std::string_view name = Operation::name;
  static std::string opencl(std::string_view a, std::string_view b) {
    return format("{} {} {}", a, Operation::symbol, b);
  }
  static std::string opencl_flushing(std::string_view a, std::string_view b) {
    return spell::call<T>(name, a, b);
  }
  static auto reference(const auto& a, const auto& b) { return Operation()(a, b); }
};

/// The exact result, wrapped or saturated.
template <class Operation, integer Out, integer A, integer B, overflow Policy>
struct integer_arithmetic {
  using signature = Out(A, B);
  using exact = typename Operation::template exact<A, B>;
  static constexpr std::string_view name = Operation::name;

  static std::string opencl(std::string_view a, std::string_view b) {
    constexpr bool one_type = dtype_for<A> == dtype_for<Out> && dtype_for<B> == dtype_for<Out>;
    if constexpr (Policy == wrap) {
      return spell::as<Out>(in<unsigned_with<width<Out>>>(a, b));
    } else if constexpr (one_type && sizeof(Out) >= 4 && !Operation::saturating.empty()) {
      return format("{}({}, {})", Operation::saturating, a, b);
    } else if constexpr (sizeof(exact) <= 8) {
      return spell::fit<Out, saturate, exact>(in<exact>(a, b));
    } else {
      return spell::fit<Out, saturate, longest<Out>>(spell::call<longest<Out>>(
          "big_to", format("sb_big_{}({}, {})", name, spell::call<longest<A>>("big_of", a),
                           spell::call<longest<B>>("big_of", b))));
    }
  }

  static auto reference(const auto& a, const auto& b) {
    return each([](A x, B y) { return fit<Out, Policy>(Operation()(exact{x}, exact{y})); }, a, b);
  }

 private:
  template <class I>
  using longest = std::conditional_t<has_sign<I>, std::int64_t, std::uint64_t>;

  template <class I>
  static std::string in(std::string_view a, std::string_view b) {
    return format("({} {} {})", spell::as<I>(a), Operation::symbol, spell::as<I>(b));
  }
};

template <class Operation, class T>
struct same_type : std::type_identity<real_arithmetic<Operation, T>> {};
template <class Operation, integer T>
struct same_type<Operation, T> : std::type_identity<integer_arithmetic<Operation, T, T, T, wrap>> {
};

/// The faces on one working type. Integers wrap.
template <class T>
using add = typename same_type<plus, T>::type;
template <class T>
using multiply = typename same_type<times, T>::type;

}  // namespace detail::ops

namespace detail {

/// The dtype as which an argument enters an operator with result Out.
template <class Out, class X>
using entering_t = std::conditional_t<operand<X>, dtype_of<X>, Out>;

/// The result type of `add`, `subtract` and `multiply`: `Named`, unless that is void.
template <class Named, class A, class B>
using result_t = std::conditional_t<std::is_void_v<Named>, common_dtype<A, B>, Named>;

template <class Named, class A, class B>
struct arithmetic_types {
  using out = result_t<Named, A, B>;
  using a = entering_t<out, A>;
  using b = entering_t<out, B>;
  static constexpr bool one_type = std::same_as<a, out> && std::same_as<b, out>;
  static constexpr bool numbers = number<a> && number<b> && number<out>;
  static constexpr bool integers = integer<a> && integer<b> && integer<out>;
  static constexpr bool known_mix =
      rules::arithmetic::allows(any_dtype::of<out>(), any_dtype::of<a>(), any_dtype::of<b>());
  static constexpr bool known_result = !numbers || one_type || !std::is_void_v<Named>;
  static constexpr bool allowed = known_mix && known_result;

  static void require() {
    rules::arithmetic::require<out, a, b>();
    rules::unnamed_result::require_that<known_result, Named, A, B>();
  }
};

template <class Operation, integer Out, integer A, integer B, overflow_policy O>
expr<Out> integer_arithmetic(const expr<A>& a, const expr<B>& b, O policy) {
  return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
    return samebits::apply<ops::integer_arithmetic<Operation, Out, A, B, Policy>>(a, b);
  });
}

template <class Operation, class Named, argument A, argument B, overflow_policy O>
expr<result_t<Named, A, B>> add_or_subtract(const A& a, const B& b, O policy) {
  using types = arithmetic_types<Named, A, B>;
  using Out = typename types::out;
  constexpr std::string_view who = Operation::name;
  types::require();
  if constexpr (!types::allowed) {
    return refused<Out>();
  } else if constexpr (types::integers) {
    return integer_arithmetic<Operation, Out>(as_expr<typename types::a>(who, a),
                                              as_expr<typename types::b>(who, b), policy);
  } else {
    const auto enter = [&]<class X>(const X& x) {
      if constexpr (operand<X>) {
        return to_working<Out>(who, cast_if_needed<Out>(x));
      } else {
        return to_working<Out>(who, x);
      }
    };
    using work = working_t<Out>;
    if constexpr (integer<work>) {
      return from_working<Out>(integer_arithmetic<Operation, work>(enter(a), enter(b), policy));
    } else {
      return from_working<Out>(
          samebits::apply<ops::real_arithmetic<Operation, work>>(enter(a), enter(b)));
    }
  }
}

}  // namespace detail

/// Between integers the exact sum, then `policy`. Any other mix is cast to the result type first.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
expr<detail::result_t<Out, A, B>> add(const A& a, const B& b, O policy = {}) {
  return detail::add_or_subtract<detail::ops::plus, Out>(a, b, policy);
}

/// Between integers the exact difference, then `policy`. Any other mix is cast first.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
expr<detail::result_t<Out, A, B>> subtract(const A& a, const B& b, O policy = {}) {
  return detail::add_or_subtract<detail::ops::minus, Out>(a, b, policy);
}

}  // namespace samebits
