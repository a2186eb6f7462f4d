#pragma once

#include <cstddef>
#include <functional>

#include "samebits/onnx/operators/helpers.hpp"

// Arithmetic, comparisons, casts and the elementary functions.

namespace samebits::detail::importer {

/// The second operand. Before opset 7, an attribute could say where its axes meet the first's.
inline any_expr second_operand(const call& c) {
  if (c.opset() >= 7 || !c.flag("broadcast") || c.attribute("axis") == nullptr) return c.wide(1);
  const std::size_t used = c.axis({}) + c.in(1).rank();
  return with_trailing_axes(c.wide(1), c.in().rank() - std::min(used, c.in().rank()));
}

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

/// The low bits of an exact power. Of a negative exponent it is 1 / that, rounded toward zero.
inline any_expr integer_power(const any_expr& base, const any_expr& exponent) {
  // Only 0, 1 and -1 have greater powers that fit, and for those the exponent's last bit decides.
  constexpr int bits = 6;
  const any_expr small =
      where(exponent >= 0 && exponent < (1 << bits), exponent, (exponent & 1) + (1 << bits) - 2);
  any_expr result = full({}, 1, base.dtype());
  any_expr square = base;
  for (int bit = 0; bit < bits; ++bit, square *= square)
    result = where((small & (1 << bit)) != 0, result * square, result);
  return where(exponent >= 0 || abs(base) == 1, result, 0);
}

inline void power(call& c) {
  const any_expr x = c.wide();
  const any_expr y = second_operand(c);
  const auto in_float = [&] { return pow(converted(x, float_dtype), converted(y, float_dtype)); };
  if (x.dtype().is_integer()) {
    const any_expr whole = cast(y, index_dtype, saturate);
    const any_expr exact = integer_power(x, whole);
    return c.give(
        y.dtype().is_integer() ? exact : where(floor(y) == y, exact, cast(in_float(), x.dtype())));
  }
  require<rules::elementary>("pow", x.dtype());
  // Both are correctly rounded, so a product has the bits of a square.
  const bool is_square = c.is_fixed(1) && y.size() == 1 && c.scalar<float>(1) == 2;
  c.give_rounded(is_square ? broadcast_to(x * x, broadcast("pow", x.shape(), y.shape()))
                           : in_float());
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
#define SAMEBITS_ELEMENTARY(f) \
  { .compute = SAMEBITS_UNARY(f), .is_elementary = true }
  return {
      {"Abs", {SAMEBITS_UNARY(abs)}},
      {"Acos", SAMEBITS_ELEMENTARY(acos)},
      {"Acosh", SAMEBITS_ELEMENTARY(acosh)},
      {"Add", {[](call& c) { arithmetic(c, std::plus()); }}},
      {"And", {comparison<std::logical_and<>>}},
      {"Asin", SAMEBITS_ELEMENTARY(asin)},
      {"Asinh", SAMEBITS_ELEMENTARY(asinh)},
      {"Atan", SAMEBITS_ELEMENTARY(atan)},
      {"Atanh", SAMEBITS_ELEMENTARY(atanh)},
      {"BitShift", {bit_shift}},
      {"BitwiseAnd", {[](call& c) { c.give(c.in() & c.in(1)); }}},
      {"BitwiseNot", {[](call& c) { c.give(~c.in()); }}},
      {"BitwiseOr", {[](call& c) { c.give(c.in() | c.in(1)); }}},
      {"BitwiseXor", {[](call& c) { c.give(c.in() ^ c.in(1)); }}},
      {"Cast", {.compute = [](call& c) { c.give(converted(c.in(), c.dtype("to"))); }, .since = 6}},
      {"CastLike",
       {.compute = [](call& c) { c.give_rounded(c.in(), 1); }, .has_other_dtype = true}},
      {"Ceil", {SAMEBITS_UNARY(ceil)}},
      {"Clip", {clip}},
      {"Cos", SAMEBITS_ELEMENTARY(cos)},
      {"Cosh", SAMEBITS_ELEMENTARY(cosh)},
      {"Div", {[](call& c) { arithmetic(c, std::divides()); }}},
      {"Equal", to_bool(comparison<std::equal_to<>>)},
      {"Erf", SAMEBITS_ELEMENTARY(erf)},
      {"Exp", SAMEBITS_ELEMENTARY(exp)},
      {"Expm1", SAMEBITS_ELEMENTARY(expm1)},
      {"Floor", {SAMEBITS_UNARY(floor)}},
      {"Greater", to_bool(comparison<std::greater<>>)},
      {"GreaterOrEqual", to_bool(comparison<std::greater_equal<>>)},
      {"IsInf", to_bool(is_infinite)},
      {"IsNaN", to_bool([](call& c) { c.give(isnan(c.in())); })},
      {"Less", to_bool(comparison<std::less<>>)},
      {"LessOrEqual", to_bool(comparison<std::less_equal<>>)},
      {"Log", SAMEBITS_ELEMENTARY(log)},
      {"Log1p", SAMEBITS_ELEMENTARY(log1p)},
      {"Max", {greatest}},
      {"Mean", {mean_of_inputs}},
      {"Min", {least}},
      {"Mod", {modulo}},
      {"Mul", {[](call& c) { arithmetic(c, std::multiplies()); }}},
      {"Neg", {SAMEBITS_UNARY(negate)}},
      {"Not", {SAMEBITS_UNARY(logical_not)}},
      {"Or", {comparison<std::logical_or<>>}},
      {"Pow", {.compute = power, .is_elementary = true}},
      {"Reciprocal", {[](call& c) { c.give_rounded(1 / c.wide()); }}},
      {"Round", {SAMEBITS_UNARY(round)}},
      {"Sign", {SAMEBITS_UNARY(sign)}},
      {"Sin", SAMEBITS_ELEMENTARY(sin)},
      {"Sinh", SAMEBITS_ELEMENTARY(sinh)},
      {"Sqrt", {SAMEBITS_UNARY(sqrt)}},
      {"Sub", {[](call& c) { arithmetic(c, std::minus()); }}},
      {"Sum", {[](call& c) { c.give_rounded(folded_inputs(c, std::plus())); }}},
      {"Tan", SAMEBITS_ELEMENTARY(tan)},
      {"Tanh", SAMEBITS_ELEMENTARY(tanh)},
      {"Where", {[](call& c) { c.give(where(c.in(), c.in(1), c.in(2))); }}},
      {"Xor", {comparison<std::bit_xor<>>}},
  };
#undef SAMEBITS_UNARY
#undef SAMEBITS_ELEMENTARY
}

}  // namespace samebits::detail::importer
