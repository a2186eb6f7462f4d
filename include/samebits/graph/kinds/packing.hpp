#pragma once

#include <cstdint>
#include <tuple>

#include "samebits/support/vector_units.hpp"

// A *scaled* product adds exact integer sums over blocks of terms, each times two scales, in
// `float`. Backends read its operands *packed*: as bytes that hold those integers and scales, in an
// order of the backend's own. The oracle takes them as they are, and packs nothing.

namespace samebits::detail {

/// The backend that is to read a packed operand.
struct packing_target {
  enum class reader : std::uint8_t { none, device, host };

  reader is = reader::none;
  vectors unit = vectors::none;  ///< Of the host.
};

/// Packs an operand of a scaled product. It is (matrices, lines, terms) floats of up to 32 bits,
/// with any strides, where a *line* is a row of the first operand or a column of the second. The
/// result has the same number of bytes for each matrix.
struct packing_job {
  packing_target target;
  bool are_columns;

  auto fields() const { return std::tie(target.is, target.unit, are_columns); }
};

/// Rounds dense rows of floats, (rows, terms), to the bytes that meet quantized weights.
struct byte_rounding_job {
  packing_target::reader reader;

  auto fields() const { return std::tie(reader); }
};

}  // namespace samebits::detail
