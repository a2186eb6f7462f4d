#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "samebits/core/dtype.hpp"
#include "samebits/core/exact_integers.hpp"
#include "samebits/support/text.hpp"

// Phrases of OpenCL C, from which the device faces are made.

namespace samebits::detail {

/// A string as a template argument.
template <std::size_t N>
struct word {
  char letters[N]{};

  constexpr word(const char (&text)[N]) { std::copy_n(text, N, letters); }
  constexpr operator std::string_view() const { return {letters, N - 1}; }
};

namespace spell {

/// `x`, which binds as tightly as a cast does, converted to T.
template <class T>
std::string as(std::string_view x) {
  return format("({}){}", opencl_type<T>, x);
}

/// A call of the copy for T of a function in kernels/.
template <class T, class... Xs>
std::string call(std::string_view function, const Xs&... xs) {
  return format("sb_{}_{}({})", function, opencl_type<T>, join({std::string(xs)...}, ", "));
}

/// A float with the least normal number in place of a subnormal one, which rounds to the same
/// integers.
inline std::string lifted(std::string_view x) { return format("sb_lifted({})", x); }

/// An integer, as a literal of type T.
template <class T, class I>
std::string literal(I value) {
  if constexpr (std::floating_point<T>) return format(sizeof(T) == 4 ? "{}.0f" : "{}.0", value);
  if constexpr (std::same_as<I, std::uint64_t>) return as<T>(format("{}UL", value));
  return as<T>(format("{}", value));
}

/// The argument that selects `mode` in kernels/scalar/integer.cl.
inline std::string mode(rounding mode) { return format("sb_{}", name_of(mode)); }

/// `x`, an expression of type In, wrapped or saturated.
template <class Out, overflow Policy, class In>
std::string fit(std::string x) {
  if constexpr (Policy == saturate && can_underflow<Out, In>) {
    x = format("max({}, {})", x, literal<In>(lowest<Out>));
  }
  if constexpr (Policy == saturate && can_overflow<Out, In>) {
    x = format("min({}, {})", x, literal<In>(highest<Out>));
  }
  return as<Out>(x);
}

}  // namespace spell
}  // namespace samebits::detail
