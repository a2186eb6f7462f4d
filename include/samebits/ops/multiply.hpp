#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "samebits/ops/arithmetic.hpp"

namespace samebits {
namespace detail::ops {

/// The product of raw values / 2^P, ties up, then wrapped or saturated.
template <fixed T, overflow Policy, class Raw = working_t<T>>
struct fixed_multiply {
  using signature = Raw(Raw, Raw);
  static constexpr std::string_view name = "multiply";
  static constexpr int one = 1 << T::fraction_bits;

  static std::string opencl(std::string_view a, std::string_view b) {
    return spell::fit<Raw, Policy, int>(
        format("(({} * {} + {}) >> {})", a, b, one / 2, T::fraction_bits));
  }
  static auto reference(const auto& a, const auto& b) {
    return each(
        [](int x, int y) {
          return fit<Raw, Policy>(round_from<nearest_up>(x * y / one, x * y % one, one / 2));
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

/// The float in which an A and a B are multiplied: the widest of them, or else float.
template <class A, class B>
using product_float = std::conditional_t<
    std::same_as<A, double> || std::same_as<B, double>, double,
    std::conditional_t<narrow_float<A> && (integer<B> || std::same_as<A, B>), A,
                       std::conditional_t<narrow_float<B> && integer<A>, B, float>>>;

/// An argument of a float product. Beside a 16-bit float, a scalar of another type stays float.
template <class Out, argument X>
auto factor(const X& x) {
  if constexpr (operand<X> || std::same_as<X, Out>) {
    return as_expr<entering_t<Out, X>>("multiply", x);
  } else {
    return to_working<Out>("multiply", x);
  }
}

template <number A, number B, class W = product_float<A, B>>
expr<W> float_product(const expr<A>& a, const expr<B>& b) {
  return apply_working<W, ops::multiply<working_t<W>>>(cast_if_needed<W>(a), cast_if_needed<W>(b));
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
    return integer_arithmetic<ops::times, Out>(product, constant(std::uint64_t{1} << exponent),
                                               policy);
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
expr<Out> scaled_integer_product(const expr<A>& a, const expr<B>& b, float scale, O policy,
                                 R mode) {
  rules::scaled_integers::require<A, B>();
  if constexpr (sizeof(A) == 2 && sizeof(B) == 2) {
    if (const auto exponent = exact_exponent(scale)) {
      const auto product = integer_arithmetic<ops::times, product_t<A, B>>(a, b, always<wrap>);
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

inline void require_scale(float scale) {
  const std::uint32_t bits = to_bits(scale);
  if (bits >= 0x7f800000U && bits != 0x80000000U) {
    fail("multiply", "the scale is {}, but must be finite and not negative", scale);
  }
}

}  // namespace detail

/// Between integers the exact product, then `policy`; fixed point rounds it, ties up. With a
/// float anywhere, it is the product in the widest float operand's type, cast to the result's.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>>
expr<detail::result_t<Out, A, B>> multiply(const A& a, const B& b, O policy = {}) {
  using namespace detail;
  using types = arithmetic_types<Out, A, B>;
  using out = typename types::out;
  types::require();
  if constexpr (!types::allowed) {
    return refused<out>();
  } else if constexpr (fixed<out>) {
    return dispatch(policy, [&]<overflow Policy>(known<Policy>) {
      return apply_working<out, ops::fixed_multiply<out, Policy>>(a, b);
    });
  } else if constexpr (types::integers) {
    return integer_arithmetic<ops::times, out>(factor<out>(a), factor<out>(b), policy);
  } else {
    return cast_if_needed<out>(float_product(factor<out>(a), factor<out>(b)));
  }
}

/// (a * b) * scale, then `mode` and `policy` if the result is an integer. Integers go through
/// float, but lose nothing there if `scale` is a power of two.
template <class Out = void, argument A, beside<A> B,
          detail::overflow_policy O = detail::known<wrap>,
          detail::rounding_policy R = detail::known<toward_zero>>
expr<detail::result_t<Out, A, B>> multiply(const A& a, const B& b, float scale, O policy = {},
                                           R mode = {}) {
  using namespace detail;
  using types = arithmetic_types<Out, A, B>;
  using out = typename types::out;
  detail::rules::scaled::require<out>();
  types::require();
  require_scale(scale);
  if constexpr (!types::allowed || fixed<out>) {
    return refused<out>();
  } else if constexpr (types::integers) {
    return scaled_integer_product<out>(factor<out>(a), factor<out>(b), scale, policy, mode);
  } else {
    const auto product = float_product(factor<out>(a), factor<out>(b));
    using W = typename decltype(product)::value_type;
    const expr<W> scaled = float_product(product, as_expr<W>("multiply", scale));
    if constexpr (integer<out>) return convert<out>(scaled, always<saturate>, mode);
    return cast_if_needed<out>(scaled);
  }
}

}  // namespace samebits
