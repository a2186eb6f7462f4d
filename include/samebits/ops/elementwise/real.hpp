#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "samebits/ops/elementwise/cast.hpp"

// The IEEE 754 operations on floats, beyond the four of arithmetic.

namespace samebits {

SAMEBITS_RULE(real, x.is_floating(),
              "floor, ceil, trunc, round and sqrt are for floats; cast<float>() first");
SAMEBITS_RULE(fma, x.is_floating() && x.size() >= 4, "fma is for float and double");

namespace detail::ops {

template <class T, word Name, instruction Instruction>
struct real_function : nan_blind {
  using signature = T(T);
  static constexpr std::string_view name = Name;
  static constexpr instruction host_instruction = Instruction;
};

template <class T>
struct floor : real_function<T, "floor", instruction::floor> {
  static std::string opencl(std::string_view x) { return spell::call<T>("downward", x); }
  static std::string opencl_flushing(std::string_view x) { return opencl(spell::lifted(x)); }
  static auto reference(const auto& x) { return xt::floor(x); }
};

template <class T>
struct ceil : real_function<T, "ceil", instruction::ceil> {
  static std::string opencl(std::string_view x) {
    return format("-{}", spell::call<T>("downward", format("-{}", x)));
  }
  static std::string opencl_flushing(std::string_view x) { return opencl(spell::lifted(x)); }
  static auto reference(const auto& x) { return xt::ceil(x); }
};

template <class T>
struct trunc : real_function<T, "trunc", instruction::trunc> {
  static std::string opencl(std::string_view x) { return spell::call<T>("toward_zero", x); }
  static std::string opencl_flushing(std::string_view x) { return opencl(spell::lifted(x)); }
  static auto reference(const auto& x) { return xt::trunc(x); }
};

template <class T>
struct round : real_function<T, "round", instruction::round>, flush_proof {
  static std::string opencl(std::string_view x) { return spell::call<T>("nearest_even", x); }
  static auto reference(const auto& x) { return xt::rint(x); }
};

template <class T>
struct sqrt : real_function<T, "sqrt", instruction::sqrt>, flush_proof {
  static constexpr int cost_in_additions = costs::division;
  static std::string opencl(std::string_view x) { return spell::call<T>("sqrt", x); }
  static auto reference(const auto& x) { return xt::sqrt(x); }
};

template <class T>
struct fma : nan_blind, flush_proof {
  using signature = T(T, T, T);
  static constexpr std::string_view name = "fma";
  static constexpr opcode in_chain = opcode_for<T>(opcode::fma);
  static std::string opencl(std::string_view a, std::string_view b, std::string_view c) {
    return spell::call<T>(name, a, b, c);
  }
  static auto reference(const auto& a, const auto& b, const auto& c) {
    return each([](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
  }
};

}  // namespace detail::ops

template <detail::any_operand X>
detail::expr_like<X> floor(const X& x) {
  return detail::elementwise<detail::rules::real, detail::ops::floor>("floor", x);
}

template <detail::any_operand X>
detail::expr_like<X> ceil(const X& x) {
  return detail::elementwise<detail::rules::real, detail::ops::ceil>("ceil", x);
}

template <detail::any_operand X>
detail::expr_like<X> trunc(const X& x) {
  return detail::elementwise<detail::rules::real, detail::ops::trunc>("trunc", x);
}

/// The nearest integer, ties to even.
template <detail::any_operand X>
detail::expr_like<X> round(const X& x) {
  return detail::elementwise<detail::rules::real, detail::ops::round>("round", x);
}

template <detail::any_operand X>
detail::expr_like<X> sqrt(const X& x) {
  return detail::elementwise<detail::rules::real, detail::ops::sqrt>("sqrt", x);
}

/// a * b + c, rounded once.
template <argument A, argument B, beside<A, B> C>
detail::common_expr<A, B, C> fma(const A& a, const B& b, const C& c) {
  return detail::elementwise<detail::rules::fma, detail::ops::fma>("fma", a, b, c);
}

}  // namespace samebits
