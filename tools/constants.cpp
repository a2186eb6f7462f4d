// Remakes the constants and series of the elementary functions: `samebits-constants kernels`.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "double_constants.hpp"
#include "fit.hpp"
#include "kernel_text.hpp"
#include "real.hpp"

namespace samebits::tools {
namespace {

/// A series, and the relative error, in bits, at which each backing cuts it off.
struct series {
  const char* name;
  const char* formula;
  curve exact;
  int double_bits, pair_bits = 0, fixed_bits = 0;
};

real exp(const real& x) { return real::of(mpfr_exp, x); }

real log(const real& x) {
  const real s = real::of(mpfr_sqrt, x);
  return 2 * real::of(mpfr_atanh, s) / s;
}

std::vector<series> all_series() {
  const auto expm1 = [](const real& x) { return real::of(mpfr_expm1, x) / x; };
  const auto sin = [](const real& x) {
    const real f = real::of(mpfr_sqrt, x);
    return real::of(mpfr_sin, real::of(mpfr_const_pi) * f) / f;
  };
  const auto erf = [](const real& x) {
    const real a = real::of(mpfr_sqrt, 8 * (x + 1));
    return real::of(mpfr_erf, a) / a;
  };
  const auto erfc = [](const real& x) {
    const real q = x + 0.5;
    const real a = 3 / q - 3;
    return real::of(mpfr_erfc, a) * real::of(mpfr_exp, a * a) / q;
  };
  const auto rsqrt = [](const real& x) { return real::of(mpfr_rec_sqrt, 1 + x); };
  const auto asin = [](const real& x) {
    const real s = real::of(mpfr_sqrt, x);
    return real::of(mpfr_asin, s) / s;
  };
  const auto atan = [](const real& x) {
    const real t = real::of(mpfr_sqrt, x);
    return real::of(mpfr_atan, t) / t;
  };
  // pow needs 128 bits of exp, and 7 more of log, and atan2 needs 128 of atan. For the others, the
  // sweep shows that 72 suffice.
  return {
      {"exp", "e^x", {exp, -0.3467, 0.3467}, 50, 45, 130},
      {"expm1", "(e^x - 1) / x", {expm1, -0.3467, 0.3467}, 47, 45, 72},
      {"log", "2 atanh(s) / s, where x = s^2", {log, 0, 0.02945}, 49, 45, 137},
      {"sin", "sin(pi f) / f, where x = f^2", {sin, 0, 0.25}, 47, 44, 72},
      {"erf", "erf(a) / a, where x = a^2 / 8 - 1", {erf, -1, 0.938}, 46, 43, 72},
      {"erfc",
       "e^(a^2) erfc(a) / q, where x + 1/2 = q = 3 / (a + 3)",
       {erfc, -0.2715, 0.5},
       46,
       43,
       72},
      {"rsqrt", "(1 + x)^(-1/2)", {rsqrt, -1.2e-5, 1e-6}, 49, 45, 72},
      {"asin", "asin(s) / s, where x = s^2", {asin, 0, 0.25}, 46, 43, 72},
      {"atan", "atan(t) / t, where x = t^2", {atan, 0, 0.1716}, 46, 43, 130},
  };
}

/// The shorter ones of kernels/elementary/gpu_rough.cl, which are for double alone.
std::vector<series> rough_series() {
  const auto erfc = [](const real& q) {
    const real a = 1 / q - 3;
    return real::of(mpfr_erfc, a) * exp(a * a) / q;
  };
  return {
      {"rough_exp", "e^x", {exp, -0.3467, 0.3467}, 39},
      {"rough_log", "2 atanh(s) / s, where x = s^2", {log, 0, 0.02945}, 37},
      {"rough_erfc", "e^(a^2) erfc(a) / x, where x = 1 / (a + 3)", {erfc, 0.082, 0.33334}, 39},
  };
}

std::string literal(const real& x) { return format("%af", double{x.to_float()}); }

/// The definitions of a series' error bound and of its function.
std::string define(const series& s, double error_in_eps, const std::string& body) {
  return format("\n#define sb_wide_%s_series_error %.1ff\n", s.name, std::ceil(error_in_eps)) +
         format("\n// %s.\n", s.formula) +
         format("static inline sb_wide sb_wide_%s_series(sb_wide x) {\n", s.name) + body + "}\n";
}

/// A running bound on the roundings of Horner's rule. `step_error(i, |product|, |sum|)` bounds
/// those of the step that adds coefficient i.
template <class StepError>
double horner_error(const polynomial& p, const real& x, StepError step_error) {
  real sum = p.front();
  double bound = 0;
  for (std::size_t i = 1; i < p.size(); ++i) {
    const real product = sum * x;
    sum = product + p[i];
    bound = bound * magnitude(x) + step_error(i, magnitude(product), magnitude(sum));
  }
  return bound;
}

std::string double_series(const series& s) {
  constexpr double u = 0x1p-53;
  polynomial p = s.exact.fit(s.double_bits);
  std::string body;
  for (real& coefficient : p) {
    coefficient = coefficient.to_double();
    body += format(body.empty() ? "  double p = %a;\n" : "  p = fma(p, x, %a);\n",
                   coefficient.to_double());
  }

  // A product is rounded if `fma` is not fused.
  const auto step = [](std::size_t, double product, double sum) { return u * (product + sum); };
  const auto rounding_error = [&](const real& x) { return horner_error(p, x, step); };
  return define(s, worst_error(s.exact, p, rounding_error) / u, body + "  return p;\n");
}

/// Whether adding the coefficient can give a sum that is not clearly larger than the product.
bool cancels(const std::vector<real>& products, const real& coefficient) {
  return std::ranges::any_of(products, [&](const real& product) {
    return magnitude(product + coefficient) < 1.02 * magnitude(product);
  });
}

/// The terms that are small enough run in plain floats, and the rest through sb_wide_step.
std::string pair_series(const series& s) {
  constexpr double u = 0x1p-24;
  polynomial p = s.exact.fit(s.pair_bits);
  const auto harmless_in_float = [&](std::size_t i) {
    polynomial leading(p.size());
    std::copy_n(p.begin(), i + 1, leading.begin());
    return std::ranges::all_of(s.exact.grid(), [&](const curve::point& at) {
      return 2 * u * magnitude(evaluate(leading, at.x) / at.y) <= std::ldexp(1, -s.pair_bits);
    });
  };
  std::size_t narrow = 1;
  while (harmless_in_float(narrow)) ++narrow;

  std::string body;
  for (std::size_t i = 0; i < narrow; ++i) {
    p[i] = p[i].to_float();
    body += (i == 0 ? "  float tail = " : "  tail = fma(tail, x.high, ") + literal(p[i]) +
            (i == 0 ? ";\n" : ");\n");
  }
  body += "  sb_wide p = sb_wide_of(tail);\n";
  std::vector<double> lows(p.size());
  for (std::size_t i = narrow; i < p.size(); ++i) {
    const std::vector<real> products = products_before(s.exact, p, i);
    const double largest = magnitude(std::ranges::max(products, {}, magnitude));
    const double ulp = std::ldexp(1, std::ilogb(1.01 * largest) - 23);
    const real high = (real::of(mpfr_rint, p[i] / ulp) * ulp).to_float();
    lows[i] = (p[i] - high).to_float();
    p[i] = high + lows[i];
    body += format("  p = sb_wide_%sstep(p, x, %s, %s);\n",
                   cancels(products, p[i]) ? "cancelling_" : "", literal(high).c_str(),
                   literal(lows[i]).c_str());
  }

  const auto rounding_error = [&](const real& x) {
    double low = 0;
    return horner_error(p, x, [&](std::size_t i, double product, double sum) {
      const double lost = u * (product + sum);
      if (i < narrow) return lost;
      // Bounds on the other three values that sb_wide_step rounds, and on the term it leaves out.
      const double with_x = lost + u * product;
      const double with_coefficient = with_x + std::abs(lows[i]);
      const double carried = low * magnitude(x);
      low = with_coefficient + carried;
      return u * (lost + with_x + with_coefficient + low + carried);
    });
  };
  return define(s, worst_error(s.exact, p, rounding_error) / (u * u),
                body + "  return sb_wide_ordered_sum(p.high, p.low);\n");
}

std::string fixed_series(const series& s) {
  const polynomial p = s.exact.fit(s.fixed_bits);
  std::vector<std::string> rows;
  for (const real& coefficient : p) rows.push_back(words(coefficient, 7));
  const std::string name = format("sb_wide_%s_coefficients", s.name);
  return format("\n// Relative error: 2^-%d.\n", s.fixed_bits) + table(name, rows) +
         define(s, 0, format("  return sb_wide_polynomial(x, %s, %zu);\n", name.c_str(), p.size()));
}

/// A number that each backing holds as closely as it can.
struct constant {
  const char* name;
  const char* formula;
  real value;
};

std::vector<constant> all_constants() {
  return {{"log2_e", "1 / ln 2", 1 / real::of(mpfr_const_log2)},
          {"quarter_pi", "pi / 4", real::of(mpfr_const_pi) / 4}};
}

std::string define(const constant& c, const std::string& initializer) {
  return format("\n// %s.\nstatic inline sb_wide sb_wide_%s(void) {\n", c.formula, c.name) +
         "  const sb_wide a =" + initializer + ";\n  return a;\n}\n";
}

std::string pair_constant(const constant& c) {
  return define(c, " {" + literal(c.value) + ", " + literal(c.value - c.value.to_float()) + "}");
}

std::string fixed_constant(const constant& c) {
  const std::string limbs = words(c.value, 7);
  return define(c, " {\n      {" + limbs.substr(1, limbs.size() - 2) + "}}");
}

/// A device may allow only eight `__constant` variables, so single numbers are macros.
std::string shared_constants() {
  const real ln2 = real::of(mpfr_const_log2);
  const real first = ln2.to_float();
  const real second = (ln2 - first).to_float();
  const std::string inverse_pi = words(0x1p-23 / real::of(mpfr_const_pi), 9);
  const std::size_t split = inverse_pi.size() / 9 * 5;
  const auto number = [](const std::string& name, const real& x) {
    return "#define sb_math_" + name + " (" + literal(x) + ")\n";
  };
  return "\n" + number("log2_e", 1 / ln2) + "\n// ln 2 as a sum of three floats.\n" +
         number("ln2_high", first) + "\n" + number("ln2_middle", second) + "\n" +
         number("ln2_low", ln2 - first - second) + "\n// floor(2^192 ln 2).\n" +
         table("sb_math_ln2_limbs", {words(ln2, 7)}) + "\n// floor(2^233 / pi).\n" +
         table("sb_math_inverse_pi", {inverse_pi.substr(0, split), inverse_pi.substr(split)});
}

bool write(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path);
  file << "// Made by tools/constants.cpp. Do not edit.\n" << text << std::flush;
  if (!file) std::cerr << "cannot write " << path << '\n';
  return file.good();
}

bool write_all(const std::filesystem::path& folder) {
  std::string as_double, as_pair, as_fixed, rough;
  for (const series& s : all_series()) {
    as_double += double_series(s);
    as_pair += pair_series(s);
    as_fixed += fixed_series(s);
  }
  for (const constant& c : all_constants()) {
    as_double += define(c, format(" %a", c.value.to_double()));
    as_pair += pair_constant(c);
    as_fixed += fixed_constant(c);
  }
  for (const series& s : rough_series()) rough += double_series(s);
  return write(folder / "elementary_constants.cl", shared_constants()) &&
         write(folder / "double_constants.cl", constants_of_double()) &&
         write(folder / "double_series.cl", series_of_double()) &&
         write(folder / "gpu_rough_series.cl", rough) &&
         write(folder / "wide_double_series.cl", as_double) &&
         write(folder / "wide_pair_series.cl", as_pair) &&
         write(folder / "wide_fixed_series.cl", as_fixed);
}

}  // namespace
}  // namespace samebits::tools

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: samebits-constants KERNELS_FOLDER\n";
    return 2;
  }
  return samebits::tools::write_all(argv[1]) ? 0 : 1;
}
