#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "samebits/dynamic/table.hpp"

// add, subtract and multiply take any two dtypes into any third. That is thousands of typed
// operators, so mixed operands are first cast, with no loss, to one of a few dtypes.

namespace samebits::detail {

/// The dtypes to which mixed operands are brought. These are no rules for users.
template <class... Ts>
struct one_of : rules::anything {
  static constexpr bool allows(any_dtype x) { return ((x == any_dtype::of<Ts>()) || ...); }
};

struct same_arithmetic : rules::anything {
  static constexpr bool allows(any_dtype x) { return rules::arithmetic::allows(x, x, x); }
};

struct any_number : rules::anything {
  static constexpr bool allows(any_dtype x) { return x.is_number(); }
};

/// The checked dtypes of a call. A scalar counts as having the result's.
struct arithmetic_call {
  arithmetic_call(std::string_view name, std::optional<any_dtype> named, const any_argument& first,
                  const any_argument& second)
      : who(name),
        out(named.value_or(common_dtype_of(std::array{first, second}))),
        a(first.is_scalar() ? out : first.dtype()),
        b(second.is_scalar() ? out : second.dtype()) {
    require<rules::arithmetic>(who, out, a, b);
    if (!named) require<rules::unnamed_result>(who, a, b);
  }

  bool is_of_one_dtype() const { return a == out && b == out; }
  bool is_of_integers() const { return out.is_integer() && a.is_integer() && b.is_integer(); }

  std::string_view who;
  any_dtype out;
  any_dtype a;
  any_dtype b;
};

constexpr bool fits_in_int32(any_dtype x) {
  return x.size() < 4 || x == any_dtype::of<std::int32_t>();
}

/// The 64-bit integer that holds every value of `x`.
constexpr any_dtype widest_for(any_dtype x) {
  return x == any_dtype::of<std::uint64_t>() ? x : any_dtype::of<std::int64_t>();
}

/// `Typed` has `call<Out>(a, b, policy)`, which is the typed operator.
template <class Typed, class Casts>
struct mixed_operator {
  static any_expr of_one_dtype(std::string_view who, any_dtype type, const any_argument& a,
                               const any_argument& b, overflow policy) {
    return by_dtype<same_arithmetic>(who, type, [&]<class T>(T) {
      const auto typed = [&]<class A, class B>(const A& x, const B& y) -> any_expr {
        if constexpr (beside<A, B>) return Typed::template call<T>(x, y, policy);
        return {};
      };
      return with_typed<T>(who, typed, a, b);
    });
  }

  /// Wrapping keeps low bits, which depend on the operands' low bits alone. Saturating to a wider
  /// range first does not change where a result ends up.
  static any_expr of_integers(const arithmetic_call& call, const any_argument& first,
                              const any_argument& second, overflow policy) {
    const any_expr a = Casts::as_expr(call.who, first, call.out);
    const any_expr b = Casts::as_expr(call.who, second, call.out);
    const auto in = [&](any_dtype type) {
      return of_one_dtype(call.who, type, Casts::cast_if_needed(a, type),
                          Casts::cast_if_needed(b, type), policy);
    };
    if (policy != saturate) return in(call.out);
    if (fits_in_int32(call.a) && fits_in_int32(call.b) && fits_in_int32(call.out)) {
      return Casts::cast(in(any_dtype::of<std::int32_t>()), call.out, saturate);
    }
    using wide = one_of<std::int64_t, std::uint64_t>;
    const any_expr result = by_dtype<wide>(call.who, widest_for(call.out), [&]<class Out>(Out) {
      return by_dtype<wide>(call.who, widest_for(call.a), [&]<class A>(A) {
        return by_dtype<wide>(call.who, widest_for(call.b), [&]<class B>(B) {
          return Typed::template call<Out>(widened<A>(a), widened<B>(b), always<saturate>);
        });
      });
    });
    return Casts::cast(result, call.out, saturate);
  }

  template <class T>
  static expr<T> widened(const any_expr& x) {
    return Casts::cast_if_needed(x, any_dtype::of<T>()).template as<T>();
  }

  /// For add and subtract, which cast any other mix to the result's dtype.
  static any_expr additive(const arithmetic_call& call, const any_argument& a,
                           const any_argument& b, overflow policy) {
    if (call.is_of_one_dtype()) return of_one_dtype(call.who, call.out, a, b, policy);
    if (call.is_of_integers()) return of_integers(call, a, b, policy);
    const auto enter = [&](const any_argument& x) -> any_argument {
      return x.is_scalar() ? x : Casts::cast_if_needed(x.operand(), call.out);
    };
    return of_one_dtype(call.who, call.out, enter(a), enter(b), policy);
  }
};

struct typed_add {
  template <class Out>
  static auto call(const auto&... xs) {
    return samebits::add<Out>(xs...);
  }
};

struct typed_subtract {
  template <class Out>
  static auto call(const auto&... xs) {
    return samebits::subtract<Out>(xs...);
  }
};

struct typed_multiply {
  template <class Out>
  static auto call(const auto&... xs) {
    return samebits::multiply<Out>(xs...);
  }
};

/// The factors of a product with a float among its dtypes, in the float in which it is made.
template <class Casts>
std::pair<any_expr, any_expr> float_factors(const arithmetic_call& call, const any_argument& a,
                                            const any_argument& b) {
  const auto factor = [&](const any_argument& x) {
    const bool stays_float = rules::is_up_to_float(call.out) && x.dtype() != call.out;
    return Casts::as_expr(call.who, x, stays_float ? any_dtype::of<float>() : call.out);
  };
  const any_expr x = factor(a);
  const any_expr y = factor(b);
  const any_dtype work = by_dtype<any_number, any_dtype>(call.who, x.dtype(), [&]<class A>(A) {
    return by_dtype<any_number, any_dtype>(
        call.who, y.dtype(), []<class B>(B) { return any_dtype::of<product_float<A, B>>(); });
  });
  return {Casts::cast_if_needed(x, work), Casts::cast_if_needed(y, work)};
}

/// A scaled product of integers. Operands of 8 bits give the same result as those of 16 do.
template <class Casts>
any_expr any_scaled_integers(const arithmetic_call& call, any_expr a, any_expr b, float scale,
                             overflow policy, rounding mode) {
  using std::int16_t, std::int32_t, std::int64_t, std::uint16_t, std::uint64_t;
  require<rules::scaled_integers>(call.who, call.a, call.b);
  if (call.is_of_one_dtype()) {
    return by_dtype<one_of<std::uint8_t, std::int8_t, uint16_t, int16_t>>(
        call.who, call.out,
        [&]<class T>(T) { return samebits::multiply(a.as<T>(), b.as<T>(), scale, policy, mode); });
  }
  const auto is_uint16 = [](const any_expr& x) { return x.dtype() == any_dtype::of<uint16_t>(); };
  if (is_uint16(b)) std::swap(a, b);
  const any_dtype wide = fits_in_int32(call.out) ? any_dtype::of<int32_t>() : widest_for(call.out);
  const any_expr product =
      by_dtype<one_of<int32_t, int64_t, uint64_t>>(call.who, wide, [&]<class Out>(Out) {
        const auto as = [&]<class A, class B>(A, B) {
          using widen = mixed_operator<typed_multiply, Casts>;
          return samebits::multiply<Out>(widen::template widened<A>(a),
                                         widen::template widened<B>(b), scale, policy, mode);
        };
        if (is_uint16(b)) return as(uint16_t(), uint16_t());
        if (is_uint16(a)) return as(uint16_t(), int16_t());
        return as(int16_t(), int16_t());
      });
  return Casts::cast(product, call.out, policy);
}

template <class Unused>
any_expr any_arithmetic<Unused>::add(named out, const any_argument& a, const any_argument& b,
                                     overflow policy) {
  return mixed_operator<typed_add, any_casts<Unused>>::additive({"add", out, a, b}, a, b, policy);
}

template <class Unused>
any_expr any_arithmetic<Unused>::subtract(named out, const any_argument& a, const any_argument& b,
                                          overflow policy) {
  return mixed_operator<typed_subtract, any_casts<Unused>>::additive({"subtract", out, a, b}, a, b,
                                                                     policy);
}

template <class Unused>
any_expr any_arithmetic<Unused>::multiply(named out, const any_argument& a, const any_argument& b,
                                          overflow policy) {
  using product = mixed_operator<typed_multiply, any_casts<Unused>>;
  const arithmetic_call call("multiply", out, a, b);
  if (call.is_of_one_dtype()) return product::of_one_dtype(call.who, call.out, a, b, policy);
  if (call.is_of_integers()) return product::of_integers(call, a, b, policy);
  const auto [x, y] = float_factors<any_casts<Unused>>(call, a, b);
  return any_casts<Unused>::cast_if_needed(product::of_one_dtype(call.who, x.dtype(), x, y, policy),
                                           call.out);
}

template <class Unused>
any_expr any_arithmetic<Unused>::multiply(named out, const any_argument& a, const any_argument& b,
                                          float scale, overflow policy, rounding mode) {
  using casts = any_casts<Unused>;
  const arithmetic_call call("multiply", out, a, b);
  require<rules::scaled>(call.who, call.out);
  if (call.is_of_integers()) {
    return any_scaled_integers<casts>(call, casts::as_expr(call.who, a, call.out),
                                      casts::as_expr(call.who, b, call.out), scale, policy, mode);
  }
  const auto factors = float_factors<casts>(call, a, b);
  const any_expr scaled = by_dtype<one_of<half, bfloat16, float, double>>(
      call.who, factors.first.dtype(), [&]<class W>(W) {
        return samebits::multiply(factors.first.template as<W>(), factors.second.template as<W>(),
                                  scale);
      });
  return call.out.is_integer() ? casts::cast(scaled, call.out, saturate, mode)
                               : casts::cast_if_needed(scaled, call.out);
}

}  // namespace samebits::detail
