#pragma once

#include <cmath>
#include <map>
#include <string_view>

#include "../real.hpp"

namespace samebits::tools {

/// A function as two outsiders compute it: the C library in double, and MPFR.
struct oracle {
  double (*estimate)(double x, double y);
  real (*exact)(float x, float y);
};

template <double (*Estimate)(double), auto Exact>
inline constexpr oracle unary_oracle{[](double x, double) { return Estimate(x); },
                                     [](float x, float) { return real::of(Exact, real(x)); }};

inline double rsqrt_estimate(double x) { return 1 / std::sqrt(x); }

/// MPFR's own function gives +inf for -0, where IEEE 754 and C give -inf.
inline int rsqrt_exact(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, rounding) : mpfr_rec_sqrt(result, x, rounding);
}

inline oracle oracle_for(std::string_view name) {
  const std::map<std::string_view, oracle> all{
      {"exp", unary_oracle<std::exp, mpfr_exp>},
      {"expm1", unary_oracle<std::expm1, mpfr_expm1>},
      {"log", unary_oracle<std::log, mpfr_log>},
      {"log1p", unary_oracle<std::log1p, mpfr_log1p>},
      {"sin", unary_oracle<std::sin, mpfr_sin>},
      {"cos", unary_oracle<std::cos, mpfr_cos>},
      {"tanh", unary_oracle<std::tanh, mpfr_tanh>},
      {"erf", unary_oracle<std::erf, mpfr_erf>},
      {"erfc", unary_oracle<std::erfc, mpfr_erfc>},
      {"rsqrt", unary_oracle<rsqrt_estimate, rsqrt_exact>},
      {"pow", {std::pow, [](float x, float y) { return real::of(mpfr_pow, real(x), real(y)); }}},
      {"exp2", unary_oracle<std::exp2, mpfr_exp2>},
      {"log2", unary_oracle<std::log2, mpfr_log2>},
      {"tan", unary_oracle<std::tan, mpfr_tan>},
      {"asin", unary_oracle<std::asin, mpfr_asin>},
      {"acos", unary_oracle<std::acos, mpfr_acos>},
      {"atan", unary_oracle<std::atan, mpfr_atan>},
      {"sinh", unary_oracle<std::sinh, mpfr_sinh>},
      {"cosh", unary_oracle<std::cosh, mpfr_cosh>},
      {"asinh", unary_oracle<std::asinh, mpfr_asinh>},
      {"acosh", unary_oracle<std::acosh, mpfr_acosh>},
      {"atanh", unary_oracle<std::atanh, mpfr_atanh>},
      {"atan2",
       {std::atan2, [](float y, float x) { return real::of(mpfr_atan2, real(y), real(x)); }}},
  };
  return all.at(name);
}

}  // namespace samebits::tools
