#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "fit.hpp"
#include "kernel_text.hpp"

// The constants and the series of the functions of double.

namespace samebits::tools {

/// A polynomial whose small terms run in doubles, and the rest in double-doubles.
class double_double_series {
 public:
  double_double_series(const curve& exact, int bits) : p_(exact.fit(bits)) {
    while (is_harmless_in_double(exact, narrow_, bits)) ++narrow_;
    for (std::size_t i = 0; i < p_.size(); ++i) {
      const double high = p_[i].to_double();
      const double low = i < narrow_ ? 0 : (p_[i] - high).to_double();
      p_[i] = real(high) + low;
      if (i == narrow_) body += "  sb_dd p = sb_dd_of(tail, 0.0);\n";
      if (i < narrow_) {
        body +=
            format(i == 0 ? "  double tail = %a;\n" : "  tail = fma(tail, x.high, %a);\n", high);
      } else {
        body += format("  p = sb_dd_%sstep(p, x, %a, %a);\n",
                       stays_near(exact, i) ? "" : "cancelling_", high, low);
      }
    }
    body += "  return sb_dd_normal(p);\n";
    // The grid has 50 points to each swing of the error, so a hundredth covers what lies between.
    error = 1.01 * worst_error(exact, p_, [&](const real& x) { return rounding_error(x); });
  }

  std::string body;
  double error;

 private:
  static constexpr double u = 0x1p-53;

  /// Whether the step that adds coefficient i can run in double.
  bool is_harmless_in_double(const curve& exact, std::size_t i, int bits) const {
    polynomial leading(p_.size());
    std::copy_n(p_.begin(), i + 1, leading.begin());
    return std::ranges::all_of(exact.grid(), [&](const curve::point& at) {
      return u * magnitude(evaluate(leading, at.x) / at.y) <= std::ldexp(1, -bits);
    });
  }

  /// Whether that step's sum is well within a factor of 2 of its coefficient.
  bool stays_near(const curve& exact, std::size_t i) const {
    return std::ranges::all_of(products_before(exact, p_, i), [&](const real& product) {
      const double ratio = (product / p_[i]).to_double();
      return ratio > -0.49 && ratio < 0.98;
    });
  }

  /// A running bound, for an x whose low part is at most 4 u. A step in double leaves that part
  /// out. One in double-doubles leaves out the product of the low parts, and rounds at most five
  /// values that are no greater than its own low part.
  double rounding_error(const real& x) const {
    real sum = p_.front();
    double bound = 0;
    double low = 0;
    for (std::size_t i = 1; i < p_.size(); ++i) {
      const double product = magnitude(sum * x);
      sum = sum * x + p_[i];
      bound *= magnitude(x);
      if (i < narrow_) {
        bound += u * (magnitude(sum) + 4 * product);
      } else {
        const double carried = low * magnitude(x);
        low = carried + u * (magnitude(sum) + magnitude(p_[i]) + 5 * product);
        bound += u * (4 * carried + 5 * low);
      }
    }
    return bound;
  }

  polynomial p_;
  std::size_t narrow_ = 1;  // how many coefficients are doubles
};

/// A series in its two lengths, with their error bounds.
inline std::string both_lengths(const char* name, const char* formula, const curve& exact,
                                int short_bits) {
  constexpr int fine_bits = 94;
  std::string text;
  std::vector<double> errors;
  for (const auto& [length, bits] : {std::pair{"short", short_bits}, {"fine", fine_bits}}) {
    const double_double_series made(exact, bits);
    text +=
        format("\nstatic inline sb_dd sb_dd_%s_%s(sb_dd x) {\n", length, name) + made.body + "}\n";
    errors.push_back(made.error * (1 + 0x1p-8));  // for the digits that are not printed
  }
  return text + format("\n// %s.\n", formula) +
         format("static inline sb_dd sb_dd_%s_series(sb_dd x, bool fine) {\n", name) +
         format("  return fine ? sb_dd_fine_%s(x) : sb_dd_short_%s(x);\n}\n", name, name) +
         format("\nstatic inline double sb_dd_%s_series_error(bool fine) {", name) +
         format(" return fine ? %.2a : %.2a; }\n", errors[1], errors[0]);
}

inline std::string series_of_double() {
  const auto expm1 = [](const real& x) { return real::of(mpfr_expm1, x) / x; };
  const auto log = [](const real& x) {
    const real s = real::of(mpfr_sqrt, x);
    return 2 * real::of(mpfr_atanh, s) / s;
  };
  const auto sin = [](const real& x) {
    const real r = real::of(mpfr_sqrt, x);
    return real::of(mpfr_sin, r) / r;
  };
  const auto erf = [](const real& x) {
    const real a = real::of(mpfr_sqrt, x);
    return real::of(mpfr_erf, a) / a;
  };
  const auto erfc = [](const real& x) {
    const real q = x + 0.5625;
    const real a = 4 / q - 4;
    return real::of(mpfr_erfc, a) * real::of(mpfr_exp, a * a) / q;
  };
  // pow magnifies the error of log.
  return both_lengths("expm1", "(e^x - 1) / x", {expm1, -0.3467, 0.3467}, 68) +
         both_lengths("log", "2 atanh(s) / s, where x = s^2", {log, 0, 0.02945}, 73) +
         both_lengths("sin", "sin(r) / r, where x = r^2", {sin, 0, 2.5}, 68) +
         both_lengths("erf", "erf(a) / a, where x = a^2", {erf, 0, 0.25}, 68) +
         both_lengths("erfc", "e^(a^2) erfc(a) / q, where x + 9/16 = q = 4 / (a + 4)",
                      {erfc, -0.4348, 0.4375}, 68);
}

/// A device may allow only eight `__constant` variables, so one table has all the long numbers.
inline std::string constants_of_double() {
  const mpfr_prec_t usual = std::exchange(real::bits, 2048);
  const real ln2 = real::of(mpfr_const_log2);
  const real pi = real::of(mpfr_const_pi);
  std::string text;
  const auto in_parts = [&](const char* name, real x, const std::vector<const char*>& parts) {
    for (const char* part : parts) {
      text += format("\n#define sb_double_%s%s (%a)\n", name, part, x.to_double());
      x = x - x.to_double();
    }
  };
  in_parts("log2_e", 1 / ln2, {""});
  in_parts("inverse_pi", 1 / pi, {""});
  in_parts("ln2", ln2, {"_high", "_low"});
  in_parts("half_pi", pi / 2, {"_high", "_middle", "_low"});

  constexpr int in_a_row = 5;
  std::vector<std::string> rows;
  const auto in_limbs = [&](const char* name, real x, int count) {
    text += format("\n#define sb_mp_%s %zu\n", name, in_a_row * rows.size());
    for (int i = 0; i < count; i += in_a_row) {
      rows.push_back(words(x, in_a_row));
      x = real::of(mpfr_frac, x * 0x1p128) * 0x1p32;
    }
  };
  in_limbs("ln2", ln2 * 0x1p32, 20);
  in_limbs("pi", pi, 20);
  in_limbs("two_over_root_pi", 2 / real::of(mpfr_sqrt, pi), 20);
  in_limbs("inverse_pi", 0x1p32 / pi, 50);
  real::bits = usual;
  return text + "\n// The limbs of those four, from the first that is not 0.\n" +
         "// clang-format off\n" + table("sb_mp_constants", rows) + "// clang-format on\n";
}

}  // namespace samebits::tools
