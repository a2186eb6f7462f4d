#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

/// Moderate numbers, and then any bits.
template <class T>
expr<T> mixture(inputs& in) {
  const auto moderate = in.moderate<T>({512});
  return concatenate(0, moderate, in.any<T>({509}));
}

template <class T>
outputs float_arithmetic(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto c = in.moderate<T>(), d = in.moderate<T>();
  return outputs_of(-a, a + b, a - b, a * b, a / b, c * d + c, c / d, sqrt(abs(a)), a * 0.1F,
                    minimum(a, b), maximum(a, b), where(a < b, c, a));
}

template <class T>
outputs rounding_and_classes(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto c = in.moderate<T>();
  return outputs_of(floor(a), ceil(a), trunc(c), round(c), sign(a), isnan(a), isinf(a), a == b,
                    absdiff(a, b), fma(a, b, c), fma(c, c, -(c * c)), multiply(a, c, 0.3F));
}

outputs float_casts(inputs& in) {
  const auto a = in.any<float>(), b = in.moderate<float>();
  return outputs_of(cast<half>(a), cast<bfloat16>(a), cast<std::int32_t>(a),
                    cast<std::uint64_t>(a, nearest_up), cast<std::uint8_t>(b * 20.F, nearest_even),
                    cast<std::int16_t>(b, downward), cast<qs8<4>>(b), cast<bool>(a),
                    cast<float>(in.any<half>()), cast<float>(cast<qs16<9>>(b)));
}

outputs wide_integer_casts(inputs& in) {
  const auto a = in.any<std::int64_t>();
  return outputs_of(cast<float>(a), cast<bfloat16>(a), cast<float>(in.any<std::uint32_t>()));
}

outputs double_casts(inputs& in) {
  const auto a = in.any<double>(), b = in.moderate<double>();
  return outputs_of(cast<float>(a), cast<half>(b), cast<std::int64_t>(a, nearest_away),
                    cast<double>(in.any<std::uint64_t>()));
}

outputs exponentials(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(exp(x), expm1(x), tanh(x));
}

outputs logarithms(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(log(x), log1p(x), rsqrt(x));
}

outputs powers(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(pow(x, round(in.moderate<float>() * 4.F) / 4.F));
}

outputs sines(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(sin(x), cos(x));
}

outputs error_functions(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(erf(x), erfc(x));
}

outputs angles(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(tan(x), asin(x), acos(x), atan(x), atan2(x, mixture<float>(in)));
}

outputs hyperbolic_and_binary(inputs& in) {
  const auto x = mixture<float>(in);
  return outputs_of(sinh(x), cosh(x), asinh(x), acosh(x), atanh(x), exp2(x), log2(x));
}

outputs functions_of_double(inputs& in) {
  const auto x = mixture<double>(in);
  return outputs_of(exp(x), log(x), sin(x), erfc(x), pow(x, round(in.moderate<double>() * 4) / 4));
}

template <class T>
outputs remainders(inputs& in) {
  const auto a = mixture<T>(in), b = mixture<T>(in);
  return outputs_of(fmod(a, b), remainder(a, b));
}

outputs activations(inputs& in) {
  const auto x = in.moderate<float>();
  return outputs_of(relu(x), leaky_relu(x, 0.01F), hard_swish(x), sigmoid(x), elu(x, 1.5F));
}

outputs half_activations(inputs& in) {
  const auto x = in.any<half>();
  return outputs_of(silu(x), gelu(x), softplus(x));
}

}  // namespace

programs float_programs() {
  return {
      {"half arithmetic", float_arithmetic<half>, 0xe21d8b4192b6686f},
      {"bfloat16 arithmetic", float_arithmetic<bfloat16>, 0xc17ba87a85250172},
      {"float arithmetic", float_arithmetic<float>, 0xd38e9c468372ccbe},
      {"double arithmetic", float_arithmetic<double>, 0x4686be9510e8b848},
      {"float rounding and fma", rounding_and_classes<float>, 0xb484e7b1041a4151},
      {"double rounding and fma", rounding_and_classes<double>, 0x650c1cf213addd99},
      {"float casts", float_casts, 0x65e61fa5721904a3},
      {"wide integer casts", wide_integer_casts, 0x19bb82416692aa69},
      {"double casts", double_casts, 0x2e479297ca79c96f},
      {"exp, expm1, tanh", exponentials, 0xb8249696baa110bd},
      {"log, log1p, rsqrt", logarithms, 0x71dc3c8b62768ed7},
      {"pow", powers, 0xf8b36b6479a1d1e4},
      {"sin, cos", sines, 0xa3a35ac0c5b29892},
      {"erf, erfc", error_functions, 0x6adc7e5c3f7699ea},
      {"tan, asin, acos, atan, atan2", angles, 0xe2e551ef1e2c27cc},
      {"sinh, cosh, asinh, acosh, atanh, exp2, log2", hyperbolic_and_binary, 0x1b9cb6fefb25d8e4},
      {"double exp, log, sin, erfc, pow", functions_of_double, 0x57a9887bb6545a0f},
      {"float remainders", remainders<float>, 0xc9bb28e2ad8769e6},
      {"double remainders", remainders<double>, 0xcbde93be60432aa1},
      {"float activations", activations, 0x8c8b8bb0af6e3a46},
      {"half activations", half_activations, 0x7bc439ad10e2fbb4},
  };
}

}  // namespace samebits::check
