#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/ops/elementwise/cast.hpp"

// add and subtract, and the faces that multiply shares with them.

namespace samebits {

// For the first rule, x is the result, and y and z are the operands.
SAMEBITS_RULE(arithmetic,
              (x.is_number() && y.is_number() && z.is_number()) ||
                  (x.is_fixed() && y == x && z == x),
              "add, subtract and multiply are for integers and floats, or for fixed point of one "
              "type; cast<T>() the operands first");
SAMEBITS_RULE(unnamed_result, x == y || !x.is_number() || !y.is_number(),
              "the operands' dtypes differ, and nothing is promoted silently; name the result's, "
              "as in subtract<std::int16_t>(a, b), or cast<T>() one of them");

namespace detail::ops {

struct plus : std::plus<> {
  static constexpr std::string_view name = "add", symbol = "+", saturating = "add_sat";
  static constexpr opcode of_floats = opcode::add, of_integers = opcode::add_integer;
  template <class A, class B>
  using exact = sum_t<A, B>;
};

struct minus : std::minus<> {
  static constexpr std::string_view name = "subtract", symbol = "-", saturating = "sub_sat";
  static constexpr opcode of_floats = opcode::subtract, of_integers = opcode::subtract_integer;
  template <class A, class B>
  using exact = sum_t<A, B>;
};

struct times : std::multiplies<> {
  static constexpr std::string_view name = "multiply", symbol = "*", saturating = {};
  static constexpr opcode of_floats = opcode::multiply, of_integers = opcode::multiply_integer;
  template <class A, class B>
  using exact = product_t<A, B>;
};

/// One IEEE operation. Its result goes to memory, so no compiler can fuse it with the next.
template <class Operation, std::floating_point T>
struct real_arithmetic : nan_blind {
  using signature = T(T, T);
  static constexpr std::string_view name = Operation::name;
  static constexpr opcode in_chain = opcode_for<T>(Operation::of_floats);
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
  static constexpr opcode in_chain =
      Policy == wrap && sizeof(Out) == 4 && sizeof(A) == 4 && sizeof(B) == 4
          ? Operation::of_integers
          : opcode::none;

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

template <class T, class Operation, class Policy>
struct of_one_dtype : std::type_identity<real_arithmetic<Operation, T>> {};
template <integer T, class Operation, class Policy>
struct of_one_dtype<T, Operation, Policy>
    : std::type_identity<integer_arithmetic<Operation, T, T, T, Policy::value>> {};

/// The faces on one working dtype.
template <class T, class Operation, class Policy = known<wrap>>
using arithmetic = typename of_one_dtype<T, Operation, Policy>::type;
template <class T>
using add = arithmetic<T, plus>;
template <class T>
using multiply = arithmetic<T, times>;

}  // namespace detail::ops

namespace detail {

constexpr bool are_integers(any_dtype x, any_dtype y, any_dtype z) {
  return x.is_integer() && y.is_integer() && z.is_integer();
}
constexpr bool are_other_numbers(any_dtype x, any_dtype y, any_dtype z) {
  return rules::arithmetic::allows(x, y, z) && !are_integers(x, y, z);
}

/// What `add`, `subtract` and `multiply` give. `Named` is void unless the caller names a dtype.
template <class Named, class A, class B>
using arithmetic_expr =
    expr_of<std::conditional_t<std::is_void_v<Named>, common_dtype<A, B>, Named>, A, B>;

template <class Named, argument A, argument B>
auto result_dtype(std::string_view who, const A& a, const B& b) {
  if constexpr (std::is_void_v<Named>) {
    const auto type = common_dtype_in(a, b);
    require<rules::unnamed_result>(who, dtype_or(a, type), dtype_or(b, type));
    return type;
  } else {
    return as_dtype<Named>;
  }
}

/// `Operation` on arguments of one dtype.
template <class Operation, class Dtype, argument A, argument B, overflow_policy O>
node_ptr of_one_dtype(Dtype type, const A& a, const B& b, O policy) {
  const op* const face = dispatch(policy, [&]<class Policy>(Policy) {
    return look_up<op, rules::working_numbers, ops::arithmetic, Operation, Policy>(
        derive<working_dtype>(type));
  });
  return from_working(type, working_map(face, type, a, b)).untyped();
}

/// `Operation` on integers of any dtypes.
template <class Operation, integer Out, integer A, integer B, overflow_policy O>
node_ptr of_integers([[maybe_unused]] known_dtype<Out> out, const expr<A>& a, const expr<B>& b,
                     O policy) {
  if constexpr (std::same_as<A, Out> && std::same_as<B, Out>) {
    return of_one_dtype<Operation>(out, a, b, policy);
  } else {
    return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
      return make_map(op_for<ops::integer_arithmetic<Operation, Out, A, B, Policy>>,
                      {a.untyped(), b.untyped()});
    });
  }
}

constexpr bool fits_in_int32(any_dtype x) {
  return x.size() < 4 || x == any_dtype::of<std::int32_t>();
}

/// The 64-bit integer that holds every value of `x`.
constexpr any_dtype widest_for(any_dtype x) {
  return x == any_dtype::of<std::uint64_t>() ? x : any_dtype::of<std::int64_t>();
}

/// With run-time dtypes that would be a thousand faces, so mixed operands are first cast to one of
/// a few dtypes. Wrapping keeps low bits, which depend on the operands' low bits alone. Saturating
/// to a wider range first does not change where a result ends up.
template <class Operation, class Expr = any_expr>
node_ptr of_integers(any_dtype out, const std::type_identity_t<Expr>& a,
                     const std::type_identity_t<Expr>& b, overflow policy) {
  const auto in = [&](auto type) {
    return with_dtype(type, of_one_dtype<Operation>(type, cast_if_needed(a, type),
                                                    cast_if_needed(b, type), policy));
  };
  if (policy != saturate || (a.dtype() == out && b.dtype() == out)) return in(out).untyped();
  if (fits_in_int32(a.dtype()) && fits_in_int32(b.dtype()) && fits_in_int32(out))
    return cast_to(in(any_dtype::of<std::int32_t>()), out, saturate).untyped();
  using wide = rules::one_of<std::int64_t, std::uint64_t>;
  const node_ptr result = with_type<wide>(widest_for(out), [&]<class Out>(Out) {
    return with_type<wide>(widest_for(a.dtype()), [&]<class A>(A) {
      return with_type<wide>(widest_for(b.dtype()), [&]<class B>(B) {
        return of_integers<Operation>(as_dtype<Out>, cast_if_needed<A>(a), cast_if_needed<B>(b),
                                      always<saturate>);
      });
    });
  });
  return cast_to(Expr(result, widest_for(out)), out, saturate).untyped();
}

template <class Operation, class Out, argument A, argument B, overflow_policy O>
auto add_or_subtract(Out out, const A& a, const B& b, O policy) {
  constexpr std::string_view who = Operation::name;
  auto x = dtype_or(a, out);
  auto y = dtype_or(b, out);
  require<rules::arithmetic>(who, out, x, y);
  node_ptr result;
  if constexpr (may_be<are_integers, Out, decltype(x), decltype(y)>) {
    if (are_integers(out, x, y))
      result = of_integers<Operation>(out, expr_as(who, x, a), expr_as(who, y, b), policy);
  }
  if constexpr (may_be<are_other_numbers, Out, decltype(x), decltype(y)>) {
    if (!result)
      result = of_one_dtype<Operation>(out, cast_operand(a, out), cast_operand(b, out), policy);
  }
  return with_dtype(out, result);
}

}  // namespace detail

/// Between integers the exact sum, then `policy`. Any other mix is cast to the result type first.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
detail::arithmetic_expr<Out, A, B> add(const A& a, const B& b, O policy = {}) {
  using namespace detail;
  return add_or_subtract<ops::plus>(result_dtype<Out>("add", a, b), a, b, policy);
}

/// Between integers the exact difference, then `policy`. Any other mix is cast first.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
detail::arithmetic_expr<Out, A, B> subtract(const A& a, const B& b, O policy = {}) {
  using namespace detail;
  return add_or_subtract<ops::minus>(result_dtype<Out>("subtract", a, b), a, b, policy);
}

// The same, into a dtype that is a value.

template <argument A, beside<A> B>
any_expr add(const A& a, const B& b, any_dtype out, overflow policy = wrap) {
  return detail::add_or_subtract<detail::ops::plus>(out, a, b, policy);
}

template <argument A, beside<A> B>
any_expr subtract(const A& a, const B& b, any_dtype out, overflow policy = wrap) {
  return detail::add_or_subtract<detail::ops::minus>(out, a, b, policy);
}

}  // namespace samebits
