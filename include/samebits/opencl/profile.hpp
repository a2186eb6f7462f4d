#pragma once

#include <cstdint>
#include <string>

#include "samebits/opencl/library.hpp"

namespace samebits::detail {

/// The widest access, in bytes.
inline constexpr std::int64_t chunk_bytes = 16;

/// All that the planner knows of a device: its properties, less what the options switch off.
struct device_profile {
  std::string name;
  library_options library{};
  bool has_double = false;
  bool float_is_exact = false;  ///< It has subnormals, infinities, NaN and rounding to nearest.

  std::int64_t usual_group = 1;  ///< Work items in a group; a power of two.
  std::int64_t small_group = 1;  ///< The same, where each needs many registers.
  std::int64_t local_bytes = 0;
  std::int64_t parameter_bytes = 0;

  /// Many small work items with aligned 16-byte accesses, not few long loops.
  bool gpu() const { return library.gpu; }
};

}  // namespace samebits::detail
