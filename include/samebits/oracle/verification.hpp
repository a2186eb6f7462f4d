#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

#include "samebits/core/shape.hpp"

namespace samebits {

/// What `verify` found: true if the device and the oracle, which is its reference, agree in every
/// bit.
struct verification {
  std::string op{};  ///< The first operator that differs, or empty.
  dims index{};      ///< Of the first element of its result that differs.
  std::uint64_t device_bits = 0;
  std::uint64_t reference_bits = 0;
  std::size_t element_bytes = 0;

  explicit operator bool() const { return op.empty(); }

  std::string message() const {
    if (*this) return "the device and the reference agree in every bit";
    return format("{} differs at {}: the device gives {}, and the reference {}", op, index.str(),
                  detail::hex(device_bits, element_bytes),
                  detail::hex(reference_bits, element_bytes));
  }

  friend std::ostream& operator<<(std::ostream& out, const verification& report) {
    return out << report.message();
  }
};

}  // namespace samebits
