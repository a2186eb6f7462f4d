#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include "samebits/core/dtype.hpp"

namespace samebits {

/// An element type, as a value.
class any_dtype {
 public:
  template <element T>
  static constexpr any_dtype of() {
    if constexpr (fixed<T>) {
      return any_dtype(detail::dtype_for<T>, T::fraction_bits);
    } else {
      return any_dtype(detail::dtype_for<T>);
    }
  }

  /// The dtype whose `name()` this is.
  static any_dtype named(std::string_view name) {
    for (std::size_t i = 0; i < detail::dtype_table.size(); ++i) {
      const auto stored = static_cast<detail::dtype>(i);
      const bool holds_fixed = stored == detail::dtype::s8 || stored == detail::dtype::s16;
      for (int bits = 0; bits <= (holds_fixed ? 8 * size_of(stored) - 2 : 0); ++bits) {
        if (any_dtype(stored, bits).name() == name) return any_dtype(stored, bits);
      }
    }
    detail::fail(
        "any_dtype",
        "{} is none of bool, int8 to int64, uint8 to uint64, half, bfloat16, float, double, "
        "qs8<1> to qs8<6> and qs16<1> to qs16<14>",
        name);
  }

  constexpr explicit any_dtype(detail::dtype stored, int fraction_bits = 0)
      : stored_(stored), fraction_bits_(static_cast<std::uint8_t>(fraction_bits)) {}

  /// Such as "uint8", "half", "float" or "qs8<4>".
  std::string name() const {
    return is_fixed() ? format("qs{}<{}>", 8 * size(), fraction_bits_)
                      : std::string(facts(stored_).name);
  }

  /// In bytes.
  constexpr std::size_t size() const { return facts(stored_).size; }

  constexpr bool is_bool() const { return stored_ == detail::dtype::b8; }
  constexpr bool is_fixed() const { return fraction_bits_ > 0; }
  constexpr bool is_floating() const { return detail::is_floating(stored_); }
  constexpr bool is_integer() const { return facts(stored_).is_integer() && !is_fixed(); }
  constexpr bool is_unsigned() const {
    return facts(stored_).is == detail::dtype_kind::unsigned_integer;
  }
  constexpr bool is_number() const { return is_integer() || is_floating(); }

  /// Of fixed point, and otherwise 0.
  constexpr int fraction_bits() const { return fraction_bits_; }

  constexpr detail::dtype untyped() const { return stored_; }

  friend constexpr bool operator==(const any_dtype&, const any_dtype&) = default;
  friend std::ostream& operator<<(std::ostream& out, any_dtype x) { return out << x.name(); }

 private:
  detail::dtype stored_;
  std::uint8_t fraction_bits_;
};

}  // namespace samebits
