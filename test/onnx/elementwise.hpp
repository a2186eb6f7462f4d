#pragma once

#include <limits>

#include "node.hpp"

namespace samebits::onnx_test {

template <class... Ts>
recipe unary(auto f) {
  return of<Ts...>([f](node&, const auto& x) { return f(x); });
}

template <class... Ts>
recipe binary(auto f) {
  return of<Ts...>([f]<class T>(node& n, const expr<T>& x) { return f(x, n.in<T>(1)); });
}

template <class T>
expr<T> fold_inputs(const node& n, expr<T> x, const auto& f) {
  for (int i = 1; i < n.input_count(); ++i) x = f(x, n.in<T>(i));
  return x;
}

inline recipe fold_numbers(auto f) {
  return of<i8, i16, i32, i64, u8, u16, u32, u64, half, float, double>(
      [f](node& n, const auto& x) { return fold_inputs(n, x, f); });
}

inline void cast_to(node& n, i64 to) {
  constexpr int text = onnx::TensorProto::STRING;
  if (to == text || n.type() == text) throw left_out("strings");
  const auto stored = [](i64 type) { return type == onnx_type<u16> ? onnx_type<bfloat16> : type; };
  if (stored(to) == onnx_type<bfloat16>) {
    throw left_out("ONNX 1.12 truncates to bfloat16, and cast rounds to nearest");
  }
  with_type<half, bfloat16, float, double>(stored(n.type()), [&]<class From>(From) {
    with_type<half, float, double>(to, [&]<class To>(To) { n.give(cast<To>(n.in<From>()), 0); });
  });
}

inline void modulo(node& n) {
  binary<i8, i16, i32, i64, u8, u16, u32, u64, half, float, double>(
      [&](const auto& a, const auto& b) {
        return n.integer("fmod") != 0 ? fmod(a, b) : remainder(a, b);
      })(n);
}

inline void power(node& n) {
  with_type<float, i32, i64>(n.type(), [&]<class X>(X) {
    with_type<float, i32, i64, u32, u64>(n.type(1), [&]<class Y>(Y) {
      n.give(cast<X>(pow(cast<float>(n.in<X>()), cast<float>(n.in<Y>(1)))));
    });
  });
}

/// Input i, a scale or a zero point, made to broadcast along the attribute `axis`.
template <class T>
expr<T> per_axis(const node& n, int i, std::size_t rank) {
  const expr<T> x = n.in<T>(i);
  return x.rank() == 0 ? x : followed_by(x, i64(rank) - 1 - n.integer("axis", 1));
}

inline void quantize_dynamically(node& n) {
  const auto low = minimum(min(n.in()), 0.F);
  const auto scale = (maximum(max(n.in()), 0.F) - low) / 255.F;
  const auto zero = cast<u8>(-low / scale, nearest_even);
  n.give(quantize<u8>(n.in(), scale, zero));
  n.give(scale);
  n.give(zero);
}

inline recipes elementwise_recipes() {
  const auto alpha = [](const node& n, float otherwise) { return n.real("alpha", otherwise); };
  return {
      {"Abs", unary<float>([](floats x) { return abs(x); })},
      {"Acos", unary<float>([](floats x) { return acos(x); })},
      {"Acosh", unary<float>([](floats x) { return acosh(x); })},
      {"Add", binary<float, u8>(std::plus())},
      {"And", binary<bool>([](auto& a, const auto& b) { return logical_and(a, b); })},
      {"Asin", unary<float>([](floats x) { return asin(x); })},
      {"Asinh", unary<float>([](floats x) { return asinh(x); })},
      {"Atan", unary<float>([](floats x) { return atan(x); })},
      {"Atanh", unary<float>([](floats x) { return atanh(x); })},
      {"BitShift", of<u8, u16, u32, u64>([]<class T>(node& n, const expr<T>& x) {
         return n.text("direction", "") == "LEFT" ? x << n.in<T>(1) : x >> n.in<T>(1);
       })},
      {"Cast", [](node& n) { cast_to(n, n.integer("to")); }},
      {"CastLike", [](node& n) { cast_to(n, n.type(1)); }},
      {"Ceil", unary<float>([](floats x) { return ceil(x); })},
      {"Celu",
       of<float>([=](node& n, floats x) { return elu(x / alpha(n, 1), 1.F) * alpha(n, 1); })},
      {"Clip", of<float, i8>([]<class T>(node& n, const expr<T>& x) {
         return clamp(x, n.has(1) ? n.in<T>(1) : constant(std::numeric_limits<T>::lowest()),
                      n.has(2) ? n.in<T>(2) : constant(std::numeric_limits<T>::max()));
       })},
      {"Cos", unary<float>([](floats x) { return cos(x); })},
      {"Cosh", unary<float>([](floats x) { return cosh(x); })},
      {"DequantizeLinear", of<u8>([](node& n, const auto& q) {
         return dequantize(q, per_axis<float>(n, 1, q.rank()), per_axis<u8>(n, 2, q.rank()));
       })},
      {"Div", binary<float, u8>(std::divides())},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"Elu", of<float>([=](node& n, floats x) { return elu(x, alpha(n, 1)); })},
      {"Equal", binary<i32>(std::equal_to())},
      {"Erf", unary<float>([](floats x) { return erf(x); })},
      {"Exp", unary<float>([](floats x) { return exp(x); })},
      {"Floor", unary<float>([](floats x) { return floor(x); })},
      {"Greater", binary<float>(std::greater())},
      {"GreaterOrEqual", binary<float>(std::greater_equal())},
      {"HardSigmoid", of<float>([=](node& n, floats x) {
         return clamp(x * alpha(n, 0.2F) + n.real("beta", 0.5F), 0.F, 1.F);
       })},
      {"HardSwish", unary<float>([](floats x) { return hard_swish(x); })},
      {"IsInf", of<float>([](node& n, floats x) {
         return isinf(x) & where(x < 0.F, n.integer("detect_negative", 1) != 0,
                                 n.integer("detect_positive", 1) != 0);
       })},
      {"IsNaN", unary<float>([](floats x) { return isnan(x); })},
      {"LeakyRelu", of<float>([=](node& n, floats x) { return leaky_relu(x, alpha(n, 0.01F)); })},
      {"Less", binary<float>(std::less())},
      {"LessOrEqual", binary<float>(std::less_equal())},
      {"Log", unary<float>([](floats x) { return log(x); })},
      {"Max", fold_numbers([](auto& a, const auto& b) { return maximum(a, b); })},
      {"Mean", of<float>([](node& n, floats x) {
         return fold_inputs(n, x, std::plus()) / float(n.input_count());
       })},
      {"Min", fold_numbers([](auto& a, const auto& b) { return minimum(a, b); })},
      {"Mod", modulo},
      {"Mul", binary<float, u8>(std::multiplies())},
      {"Neg", unary<float>(std::negate())},
      {"Not", unary<bool>([](auto& x) { return logical_not(x); })},
      {"Or", binary<bool>([](auto& a, const auto& b) { return logical_or(a, b); })},
      {"Pow", power},
      {"PRelu", binary<float>([](floats x, floats slope) { return where(x < 0.F, x * slope, x); })},
      {"QuantizeLinear", of<float>([](node& n, floats x) {
         return quantize<u8>(x, per_axis<float>(n, 1, x.rank()), per_axis<u8>(n, 2, x.rank()));
       })},
      {"Reciprocal", unary<float>([](floats x) { return 1.F / x; })},
      {"Relu", unary<float>([](floats x) { return relu(x); })},
      {"Round", unary<float>([](floats x) { return round(x); })},
      {"Selu", of<float>([=](node& n, floats x) {
         return elu(x, alpha(n, 1.6732632F)) * n.real("gamma", 1.050701F);
       })},
      {"Shrink", of<float>([](node& n, floats x) {
         return where(abs(x) > n.real("lambd", 0.5F), x - sign(x) * n.real("bias", 0), 0.F);
       })},
      {"Sigmoid", unary<float>([](floats x) { return sigmoid(x); })},
      {"Sign", unary<float>([](floats x) { return sign(x); })},
      {"Sin", unary<float>([](floats x) { return sin(x); })},
      {"Sinh", unary<float>([](floats x) { return sinh(x); })},
      {"Softplus", unary<float>([](floats x) { return softplus(x); })},
      {"Softsign", unary<float>([](floats x) { return x / (1.F + abs(x)); })},
      {"Sqrt", unary<float>([](floats x) { return sqrt(x); })},
      {"Sub", binary<float, u8>(std::minus())},
      {"Sum", of<float>([](node& n, floats x) { return fold_inputs(n, x, std::plus()); })},
      {"Tan", unary<float>([](floats x) { return tan(x); })},
      {"Tanh", unary<float>([](floats x) { return tanh(x); })},
      {"ThresholdedRelu",
       of<float>([=](node& n, floats x) { return where(x > alpha(n, 1), x, 0.F); })},
      {"Where",
       [](node& n) {
         with_type<float, i64>(
             n.type(1), [&]<class T>(T) { n.give(where(n.in<bool>(), n.in<T>(1), n.in<T>(2))); });
       }},
      {"Xor", binary<bool>(std::bit_xor())},
  };
}

}  // namespace samebits::onnx_test
