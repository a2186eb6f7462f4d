#pragma once

#include <bit>
#include <compare>
#include <concepts>
#include <cstdint>

namespace samebits::detail {

/// An integer of 128 bits in two's complement, for hosts whose compiler has none. It behaves as
/// `__int128` does, and overflow wraps.
template <bool IsSigned>
class double_word {
 public:
  constexpr double_word() = default;

  template <std::integral I>
  constexpr double_word(I x) : high_(x < I{} ? ~word{} : 0), low_(static_cast<word>(x)) {}

  constexpr explicit double_word(double_word<!IsSigned> x)
      : high_(static_cast<word>(x >> 64)), low_(static_cast<word>(x)) {}

  /// Rounds toward zero. The result must fit.
  template <std::floating_point Real>
  constexpr explicit double_word(Real x) {
    const Real size = x < 0 ? -x : x;
    high_ = static_cast<word>(size * Real{0x1p-64});
    low_ = static_cast<word>(size - static_cast<Real>(high_) * Real{0x1p64});
    if (x < 0) *this = -*this;
  }

  template <std::integral I>
  constexpr explicit operator I() const {
    return static_cast<I>(std::same_as<I, bool> ? high_ | low_ : low_);
  }

  /// The leading 64 bits, made odd if any is lost, round as the whole does.
  template <std::floating_point Real>
  constexpr explicit operator Real() const {
    const double_word<false> size = magnitude();
    const int lost = static_cast<int>(std::bit_width(size.high_));
    const double_word<false> kept = size >> lost;
    auto result = static_cast<Real>(kept.low_ | ((kept << lost) != size));
    for (int i = 0; i < lost; ++i) result *= 2;
    return is_negative() ? -result : result;
  }

  friend constexpr bool operator==(double_word, double_word) = default;
  friend constexpr std::strong_ordering operator<=>(double_word a, double_word b) {
    if (a.is_negative() != b.is_negative()) return b.is_negative() <=> a.is_negative();
    return a.high_ != b.high_ ? a.high_ <=> b.high_ : a.low_ <=> b.low_;
  }

  friend constexpr double_word operator~(double_word x) { return {~x.high_, ~x.low_}; }
  friend constexpr double_word operator&(double_word a, double_word b) {
    return {a.high_ & b.high_, a.low_ & b.low_};
  }
  friend constexpr double_word operator|(double_word a, double_word b) { return ~(~a & ~b); }

  friend constexpr double_word operator<<(double_word x, int n) {
    if (n >= 64) return {x.low_ << (n - 64), 0};
    return {x.high_ << n | x.low_ >> 1 >> (63 - n), x.low_ << n};
  }

  friend constexpr double_word operator>>(double_word x, int n) {
    if (x.is_negative()) return ~(~x >> n);
    if (n >= 64) return {0, x.high_ >> (n - 64)};
    return {x.high_ >> n, x.high_ << 1 << (63 - n) | x.low_ >> n};
  }

  friend constexpr double_word operator+(double_word a, double_word b) {
    const word low = a.low_ + b.low_;
    return {a.high_ + b.high_ + (low < a.low_), low};
  }
  friend constexpr double_word operator-(double_word x) { return ~x + 1; }
  friend constexpr double_word operator-(double_word a, double_word b) { return a + -b; }

  friend constexpr double_word operator*(double_word a, double_word b) {
    const word a0 = a.low_ & 0xffffffff, a1 = a.low_ >> 32;
    const word b0 = b.low_ & 0xffffffff, b1 = b.low_ >> 32;
    const double_word middle = double_word(a0 * b1) + a1 * b0;
    return double_word(a.high_ * b.low_ + a.low_ * b.high_ + a1 * b1, a0 * b0) + (middle << 32);
  }

  friend constexpr double_word operator/(double_word a, double_word b) {
    const double_word size(quotient(a.magnitude(), b.magnitude()));
    return a.is_negative() != b.is_negative() ? -size : size;
  }
  friend constexpr double_word operator%(double_word a, double_word b) { return a - a / b * b; }

 private:
  using word = std::uint64_t;
  friend double_word<!IsSigned>;

  constexpr double_word(word high, word low) : high_(high), low_(low) {}

  constexpr bool is_negative() const { return IsSigned && high_ >> 63 != 0; }
  constexpr double_word<false> magnitude() const {
    return double_word<false>(is_negative() ? -*this : *this);
  }

  /// Long division, unless one word holds each operand.
  static constexpr double_word<false> quotient(double_word<false> a, double_word<false> b) {
    if ((a.high_ | b.high_) == 0) return a.low_ / b.low_;
    double_word<false> result;
    for (int place = 127; place >= 0; --place) {
      const bool fits = (a >> place) >= b;
      if (fits) a = a - (b << place);
      result = result << 1 | fits;
    }
    return result;
  }

  word high_ = 0;
  word low_ = 0;
};

}  // namespace samebits::detail
