#pragma once

#include <mpfr.h>

namespace samebits::tools {

/// An MPFR number with value semantics, and enough bits that its own rounding never matters.
class real {
 public:
  static inline mpfr_prec_t bits = 640;  ///< Of the numbers that are made from now on.

  real(double value = 0) {
    mpfr_init2(value_, bits);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  real(const real& other) : real() { *this = other; }
  real& operator=(const real& other) {
    mpfr_set(value_, other.value_, MPFR_RNDN);
    return *this;
  }
  ~real() { mpfr_clear(value_); }

  /// The result of an MPFR function, such as `real::of(mpfr_exp, x)`.
  template <class Function, class... Arguments>
  static real of(Function function, const Arguments&... arguments) {
    real result;
    function(result.value_, arguments.value_..., MPFR_RNDN);
    return result;
  }

  double to_double() const { return mpfr_get_d(value_, MPFR_RNDN); }
  float to_float() const { return mpfr_get_flt(value_, MPFR_RNDN); }

  friend real operator+(const real& a, const real& b) { return of(mpfr_add, a, b); }
  friend real operator-(const real& a, const real& b) { return of(mpfr_sub, a, b); }
  friend real operator*(const real& a, const real& b) { return of(mpfr_mul, a, b); }
  friend real operator/(const real& a, const real& b) { return of(mpfr_div, a, b); }

 private:
  mpfr_t value_;
};

}  // namespace samebits::tools
