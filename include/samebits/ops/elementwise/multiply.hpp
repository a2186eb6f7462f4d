#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "samebits/ops/elementwise/arithmetic.hpp"

namespace samebits {

SAMEBITS_RULE(scaled, !x.is_fixed(), "fixed point has no scaled multiply; cast<float>() it");
SAMEBITS_RULE(scaled_integers, x.size() <= 2 && y.size() <= 2,
              "a scaled multiply into an integer is for operands of up to 16 bits; cast<float>() "
              "or cast<double>() them first");

namespace detail::ops {

/// The product of raw values / 2^P, ties up, then wrapped or saturated.
template <class T, class Policy>
struct fixed_multiply {
  using Raw = working_t<T>;
  using signature = Raw(Raw, Raw);
  static constexpr std::string_view name = "multiply";
  static constexpr int one = 1 << T::fraction_bits;

  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::fit<Raw, Policy::value, int>(
        format("(({} * {} + {}) >> {})", a, b, one / 2, T::fraction_bits));
  }
  static auto reference(const auto& a, const auto& b) {
    return each(
        [](int x, int y) {
          return fit<Raw, Policy::value>(round_from<nearest_up>(x * y / one, x * y % one, one / 2));
        },
        a, b);
  }
};

/// The exact product, rounded to float, times `scale`.
template <integer A, integer B>
struct scaled_product : nan_blind {
  using signature = float(A, B, float);
  using exact = product_t<A, B>;
  static constexpr std::string_view name = "multiply";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view scale) {
    return format("(float)({} * {}) * {}", spell::as<exact>(a), spell::as<exact>(b), scale);
  }
  static std::string opencl_flushing(std::string_view a, std::string_view b,
                                     std::string_view scale) {
    return format("sb_multiply_float({} * {}, {})", spell::as<exact>(a), spell::as<exact>(b),
                  scale);
  }
  static auto reference(const auto& a, const auto& b, const auto& scale) {
    return each([](A x, B y, float s) { return of(x, y, s); }, a, b, scale);
  }
  static float of(exact a, exact b, float scale) { return static_cast<float>(a * b) * scale; }
};

/// `scaled_product`, rounded and saturated. As one operator, it costs the reference one pass.
template <integer Out, integer A, integer B, rounding Mode>
struct saturated_product : nan_blind {
  using signature = Out(A, B, float);
  using product = scaled_product<A, B>;
  using conversion = round_saturating<Out, float, Mode>;
  static constexpr std::string_view name = "multiply";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view scale) {
    const std::string x = product::opencl(a, b, scale);
    return conversion::spell_number(x, x);
  }
  /// No product of 32-bit integers and a subnormal scale comes near 1/2.
  static std::string opencl_flushing(std::string_view a, std::string_view b,
                                     std::string_view scale) {
    return opencl(a, b, spell::lifted(scale));
  }
  static auto reference(const auto& a, const auto& b, const auto& scale) {
    return each(
        [](A x, B y, float s) {
          const float scaled = product::of(x, y, s);
          if constexpr (has_sign<A> || has_sign<B> || sizeof(Out) > 2) {
            return conversion::of(scaled);
          } else {
            // Floats that are not below zero are in the order of their bits.
            const int inside =
                std::min(std::bit_cast<int>(scaled), std::bit_cast<int>(float{highest<Out>}));
            return static_cast<Out>(round_small<Mode>(std::bit_cast<float>(inside)));
          }
        },
        a, b, scale);
  }
};

/// x / 2^n, rounded, for 32-bit x and n from 1 to 31.
template <integer T, rounding Mode>
struct scale_down {
  using signature = T(T, T);
  static constexpr std::string_view name = "multiply";

  static std::string opencl(std::string_view x, std::string_view n) {
    return spell::call<T>("scale_down", x, n, spell::mode(Mode));
  }
  static auto reference(const auto& x, const auto& n) {
    return each(
        [](T v, T places) {
          const auto half = static_cast<int>((1U << places) / 2);
          const T below = v >> places;
          const T whole = below + (std::cmp_less(v, 0) & (below << places != v));
          return round_from<Mode>(whole, static_cast<int>(v - (whole << places)), half);
        },
        x, n);
  }
};

/// x / 2, made odd if a bit is lost. Rounding that at a higher place is rounding x / 2 there.
template <integer T>
struct halve_to_odd {
  using signature = T(T);
  static constexpr std::string_view name = "multiply";
  static std::string opencl(std::string_view x) { return format("{0} >> 1 | ({0} & 1)", x); }
  static auto reference(const auto& x) {
    return each([](T v) { return v % 2 == 0 ? v / 2 : v >> 1 | 1; }, x);
  }
};

}  // namespace detail::ops

namespace detail {

/// The float in which two numbers are multiplied: the widest of their dtypes, or else float.
constexpr any_dtype product_dtype(any_dtype x, any_dtype y) {
  if (x == any_dtype::of<double>() || y == any_dtype::of<double>()) return any_dtype::of<double>();
  if (is_narrow_float(x) && (y.is_integer() || x == y)) return x;
  return is_narrow_float(y) && x.is_integer() ? y : any_dtype::of<float>();
}

/// Beside a 16-bit float, a scalar of another dtype stays a float.
constexpr any_dtype scalar_factor_dtype(any_dtype out, any_dtype scalar) {
  return is_narrow_float(out) && scalar != out ? any_dtype::of<float>() : out;
}

template <class Out, argument X>
auto factor(Out out, const X& x) {
  return expr_as("multiply", dtype_or(x, derive<scalar_factor_dtype>(out, dtype_in(x))), x);
}

template <any_operand A, any_operand B>
auto float_product(const A& a, const B& b) {
  const auto type = derive<product_dtype>(dtype_in(a), dtype_in(b));
  return with_dtype(type, of_one_dtype<ops::times>(type, cast_if_needed(a, type),
                                                   cast_if_needed(b, type), always<wrap>));
}

/// k, if `scale` is 2^k and a float product would not give the exact product's result. Below
/// 2^-32 only the product's sign matters, and from 2^64 on no low bit is left.
inline std::optional<int> exact_exponent(float scale) {
  const std::uint32_t bits = to_bits(scale);
  const int exponent = static_cast<int>(bits >> 23) - 127;
  if ((bits & 0x7fffffU) != 0 || exponent < -32 || exponent >= 64) return std::nullopt;
  return exponent;
}

/// product * 2^exponent, with nothing lost before the rounding.
template <integer Out, integer P, overflow_policy O, rounding_policy R>
expr<Out> shift_product(expr<P> product, int exponent, O policy, R mode) {
  if (exponent > 0) {
    return expr<Out>(of_integers<ops::times>(as_dtype<Out>, product,
                                             constant(std::uint64_t{1} << exponent), policy));
  }
  if (exponent == -width<P>) {
    product = samebits::apply<ops::halve_to_odd<P>>(product);
    ++exponent;
  }
  if (exponent < 0) {
    product = dispatch(mode, [&]<rounding Mode>(known<Mode>) {
      return samebits::apply<ops::scale_down<P, Mode>>(product, -exponent);
    });
  }
  return convert<Out>(product, policy, mode);
}

template <integer Out, integer A, integer B, overflow_policy O, rounding_policy R>
expr<Out> scaled_integer_product(known_dtype<Out> /*out*/, const expr<A>& a, const expr<B>& b,
                                 float scale, O policy, R mode) {
  if constexpr (sizeof(A) == 2 && sizeof(B) == 2) {
    if (const auto exponent = exact_exponent(scale)) {
      using P = product_t<A, B>;
      const expr<P> product(of_integers<ops::times>(as_dtype<P>, a, b, always<wrap>));
      return shift_product<Out>(product, *exponent, policy, mode);
    }
  }
  return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
    return dispatch(mode, [&]<rounding Mode>(known<Mode>) {
      if constexpr (Policy == saturate) {
        return samebits::apply<ops::saturated_product<Out, A, B, Mode>>(a, b, scale);
      } else {
        return samebits::apply<ops::round_wrapping<Out, Mode>>(
            samebits::apply<ops::scaled_product<A, B>>(a, b, scale));
      }
    });
  });
}

/// With run-time dtypes, mixed operands are cast to 16 bits, which gives the same results as 8 do.
template <class Expr = any_expr>
any_expr scaled_integer_product(any_dtype out, std::type_identity_t<Expr> a,
                                std::type_identity_t<Expr> b, float scale, overflow policy,
                                rounding mode) {
  using std::int16_t, std::int32_t, std::int64_t, std::uint16_t, std::uint64_t;
  const auto in = [&]<class Out, class A, class B>(Out, A, B) -> any_expr {
    return scaled_integer_product(as_dtype<Out>, cast_if_needed<A>(a), cast_if_needed<B>(b), scale,
                                  policy, mode);
  };
  if (a.dtype() == out && b.dtype() == out)
    return with_type<rules::such_that<is_short_integer>, any_expr>(
        out, [&](auto t) { return in(t, t, t); });
  const auto is_uint16 = [](const Expr& x) { return x.dtype() == any_dtype::of<uint16_t>(); };
  if (is_uint16(b)) std::swap(a, b);
  const any_dtype wide = fits_in_int32(out) ? any_dtype::of<int32_t>() : widest_for(out);
  const Expr product =
      with_type<rules::one_of<int32_t, int64_t, uint64_t>, any_expr>(wide, [&](auto t) {
        if (is_uint16(b)) return in(t, uint16_t(), uint16_t());
        if (is_uint16(a)) return in(t, uint16_t(), int16_t());
        return in(t, int16_t(), int16_t());
      });
  return cast_to(product, out, policy);
}

inline void require_scale(float scale) {
  const std::uint32_t bits = to_bits(scale);
  if (bits >= 0x7f800000U && bits != 0x80000000U) {
    fail("multiply", "the scale is {}, but must be finite and not negative", scale);
  }
}

constexpr bool has_floats(any_dtype x, any_dtype y, any_dtype z) {
  return are_other_numbers(x, y, z) && !x.is_fixed();
}

template <class Out, argument A, argument B, overflow_policy O>
auto multiplied(Out out, const A& a, const B& b, O policy) {
  auto x = dtype_or(a, out);
  auto y = dtype_or(b, out);
  require<rules::arithmetic>("multiply", out, x, y);
  if constexpr (may_be<are_integers, Out, decltype(x), decltype(y)>) {
    if (are_integers(out, x, y))
      return with_dtype(out, of_integers<ops::times>(out, factor(out, a), factor(out, b), policy));
  }
  if constexpr (may_be<has_floats, Out, decltype(x), decltype(y)>) {
    if (!is_fixed(out)) return cast_if_needed(float_product(factor(out, a), factor(out, b)), out);
  }
  node_ptr result;
  if constexpr (may_be<is_fixed, Out>) {
    const op* const face = dispatch(policy, [&]<class Policy>(Policy) {
      return look_up<op, rules::such_that<is_fixed>, ops::fixed_multiply, Policy>(out);
    });
    result = working_map(face, out, a, b);
  }
  return with_dtype(out, result);
}

template <class Out, argument A, argument B, overflow_policy O, rounding_policy R>
auto multiplied(Out out, const A& a, const B& b, float scale, O policy, R mode) {
  constexpr std::string_view who = "multiply";
  auto x = dtype_or(a, out);
  auto y = dtype_or(b, out);
  require<rules::arithmetic>(who, out, x, y);
  require<rules::scaled>(who, out);
  require_scale(scale);
  node_ptr result;
  if constexpr (may_be<are_integers, Out, decltype(x), decltype(y)>) {
    if (are_integers(out, x, y)) {
      require<rules::scaled_integers>(who, x, y);
      result = scaled_integer_product(out, factor(out, a), factor(out, b), scale, policy, mode)
                   .untyped();
    }
  }
  if constexpr (may_be<has_floats, Out, decltype(x), decltype(y)>) {
    if (!result) {
      const auto product = float_product(factor(out, a), factor(out, b));
      const auto scaled = float_product(product, expr_as(who, dtype_in(product), scale));
      result = cast_if_needed(scaled, out, always<saturate>, mode).untyped();
    }
  }
  return with_dtype(out, result);
}

}  // namespace detail

/// Between integers the exact product, then `policy`; fixed point rounds it, ties up. With a
/// float anywhere, it is the product in the widest float operand's type, cast to the result's.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
detail::arithmetic_expr<Out, A, B> multiply(const A& a, const B& b, O policy = {}) {
  return detail::multiplied(detail::result_dtype<Out>("multiply", a, b), a, b, policy);
}

/// (a * b) * scale, then `mode` and `policy` if the result is an integer. Integers go through
/// float, but lose nothing there if `scale` is a power of two.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>,
          detail::rounding_policy R = detail::known<toward_zero>>
detail::arithmetic_expr<Out, A, B> multiply(const A& a, const B& b, float scale, O policy = {},
                                            R mode = {}) {
  return detail::multiplied(detail::result_dtype<Out>("multiply", a, b), a, b, scale, policy, mode);
}

// The same, into a dtype that is a value.

template <argument A, beside<A> B>
any_expr multiply(const A& a, const B& b, any_dtype out, overflow policy = wrap) {
  return detail::multiplied(out, a, b, policy);
}

template <argument A, beside<A> B>
any_expr multiply(const A& a, const B& b, any_dtype out, float scale, overflow policy = wrap,
                  rounding mode = toward_zero) {
  return detail::multiplied(out, a, b, scale, policy, mode);
}

}  // namespace samebits
