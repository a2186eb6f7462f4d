#pragma once

#include <cstddef>
#include <functional>

#include "samebits/onnx/operators/helpers.hpp"
#include "samebits/onnx/operators/power.hpp"

// Arithmetic, comparisons, casts and the elementary functions.

namespace samebits::detail::importer {

template <class F>
void arithmetic(call& c, F f) {
  require<rules::same_dtype>("its inputs", c.in().dtype(), c.in(1).dtype());
  c.give_rounded(f(c.wide(), second_operand(c)));
}

template <class F>
void comparison(call& c) {
  c.give(F()(c.wide(), second_operand(c)));
}

/// All inputs, joined from the left.
template <class F>
any_expr folded_inputs(const call& c, F f) {
  any_expr result = c.wide();
  for (std::size_t i = 1; i < c.input_count(); ++i) result = f(result, c.wide(i));
  return result;
}

/// Before opset 11 the bounds are attributes.
inline void clip(call& c) {
  any_expr x = c.wide();
  if (c.opset() < 11) {
    constexpr float widest = std::numeric_limits<float>::max();
    return c.give_rounded(clamp(x, c.real("min", -widest), c.real("max", widest)));
  }
  if (c.has(1)) x = maximum(x, reshape(c.wide(1), {}));
  if (c.has(2)) x = minimum(x, reshape(c.wide(2), {}));
  c.give_rounded(x);
}

inline void is_infinite(call& c) {
  const any_expr x = c.wide();
  c.give((x == infinity && c.flag("detect_positive", true)) ||
         (x == -infinity && c.flag("detect_negative", true)));
}

inline void modulo(call& c) {
  arithmetic(c, [&](const auto& a, const auto& b) {
    return c.flag("fmod") ? fmod(a, b) : remainder(a, b);
  });
}

inline void bit_shift(call& c) {
  const bool left = c.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  c.give(left ? c.in() << c.in(1) : c.in() >> c.in(1));
}

inline void mean_of_inputs(call& c) {
  c.give_rounded(folded_inputs(c, std::plus()) / c.input_count());
}

inline operator_table elementwise_operators() {
  const auto to_bool = [](void (*f)(call&)) { return operator_record{f, 1, false, true}; };
  const auto least = [](call& c) {
    c.give_rounded(folded_inputs(c, [](auto& a, const auto& b) { return minimum(a, b); }));
  };
  const auto greatest = [](call& c) {
    c.give_rounded(folded_inputs(c, [](auto& a, const auto& b) { return maximum(a, b); }));
  };
#define SAMEBITS_UNARY(f) [](call& c) { c.give_rounded(f(c.wide())); }
#define SAMEBITS_UP_TO_FLOAT(f) \
  { .compute = SAMEBITS_UNARY(f), .lacks_double = true }
  return {
      {"Abs", {SAMEBITS_UNARY(abs)}},
      {"Acos", SAMEBITS_UP_TO_FLOAT(acos)},
      {"Acosh", SAMEBITS_UP_TO_FLOAT(acosh)},
      {"Add", {[](call& c) { arithmetic(c, std::plus()); }}},
      {"And", {comparison<std::logical_and<>>}},
      {"Asin", SAMEBITS_UP_TO_FLOAT(asin)},
      {"Asinh", SAMEBITS_UP_TO_FLOAT(asinh)},
      {"Atan", SAMEBITS_UP_TO_FLOAT(atan)},
      {"Atanh", SAMEBITS_UP_TO_FLOAT(atanh)},
      {"BitShift", {bit_shift}},
      {"BitwiseAnd", {[](call& c) { c.give(c.in() & c.in(1)); }}},
      {"BitwiseNot", {[](call& c) { c.give(~c.in()); }}},
      {"BitwiseOr", {[](call& c) { c.give(c.in() | c.in(1)); }}},
      {"BitwiseXor", {[](call& c) { c.give(c.in() ^ c.in(1)); }}},
      {"Cast", {.compute = [](call& c) { c.give(converted(c.in(), c.dtype("to"))); }, .since = 6}},
      {"CastLike", {.compute = [](call& c) { c.give_rounded(c.in(), 1); }, .dtype_input = 1}},
      {"Ceil", {SAMEBITS_UNARY(ceil)}},
      {"Clip", {clip}},
      {"Cos", {SAMEBITS_UNARY(cos)}},
      {"Cosh", SAMEBITS_UP_TO_FLOAT(cosh)},
      {"Div", {[](call& c) { arithmetic(c, std::divides()); }}},
      {"Equal", to_bool(comparison<std::equal_to<>>)},
      {"Erf", {SAMEBITS_UNARY(erf)}},
      {"Exp", {SAMEBITS_UNARY(exp)}},
      {"Expm1", {SAMEBITS_UNARY(expm1)}},
      {"Floor", {SAMEBITS_UNARY(floor)}},
      {"Greater", to_bool(comparison<std::greater<>>)},
      {"GreaterOrEqual", to_bool(comparison<std::greater_equal<>>)},
      {"IsInf", to_bool(is_infinite)},
      {"IsNaN", to_bool([](call& c) { c.give(isnan(c.in())); })},
      {"Less", to_bool(comparison<std::less<>>)},
      {"LessOrEqual", to_bool(comparison<std::less_equal<>>)},
      {"Log", {SAMEBITS_UNARY(log)}},
      {"Log1p", {SAMEBITS_UNARY(log1p)}},
      {"Max", {greatest}},
      {"Mean", {mean_of_inputs}},
      {"Min", {least}},
      {"Mod", {modulo}},
      {"Mul", {[](call& c) { arithmetic(c, std::multiplies()); }}},
      {"Neg", {SAMEBITS_UNARY(negate)}},
      {"Not", {SAMEBITS_UNARY(logical_not)}},
      {"Or", {comparison<std::logical_or<>>}},
      {"Pow", {power}},
      {"Reciprocal", {[](call& c) { c.give_rounded(1 / c.wide()); }}},
      {"Round", {SAMEBITS_UNARY(round)}},
      {"Sign", {SAMEBITS_UNARY(sign)}},
      {"Sin", {SAMEBITS_UNARY(sin)}},
      {"Sinh", SAMEBITS_UP_TO_FLOAT(sinh)},
      {"Sqrt", {SAMEBITS_UNARY(sqrt)}},
      {"Sub", {[](call& c) { arithmetic(c, std::minus()); }}},
      {"Sum", {[](call& c) { c.give_rounded(folded_inputs(c, std::plus())); }}},
      {"Tan", SAMEBITS_UP_TO_FLOAT(tan)},
      {"Tanh", {SAMEBITS_UNARY(tanh)}},
      {"Where",
       {.compute = [](call& c) { c.give(where(c.in(), c.in(1), c.in(2))); }, .dtype_input = 1}},
      {"Xor", {comparison<std::bit_xor<>>}},
  };
#undef SAMEBITS_UNARY
#undef SAMEBITS_UP_TO_FLOAT
}

}  // namespace samebits::detail::importer
