#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "samebits/codegen/library/library.hpp"
#include "samebits/core/multipliers.hpp"
#include "samebits/core/shape.hpp"
#include "samebits/graph/op.hpp"

namespace samebits::detail {

/// The widest access, in bytes.
inline constexpr std::int64_t chunk_bytes = 16;

/// The rate of a GPU's memory, as the tilers of products take it.
inline constexpr double bytes_in_a_ns = 2500;

/// A CPU keeps private memory on its threads' stacks, which may be as small as 512 KiB. A kernel
/// with a shortcut may take twice this.
inline constexpr std::int64_t most_private_bytes = 128 << 10;

/// With barriers, a CPU's stack holds a whole group's private memory, but only what lives across a
/// barrier. On PoCL that is a fifth of what a kernel declares, or less.
inline constexpr std::int64_t most_private_bytes_of_group = 8 * most_private_bytes;

/// All that the planner knows of a device: its properties, less what the options switch off.
struct device_profile {
  std::string name;
  library_options library{};
  bool is_cpu = false;            ///< Whatever the style of its kernels.
  bool is_llvmpipe = false;       ///< See kernels/targets/llvmpipe.cl.
  bool has_local_atomics = true;  ///< The embedded profile may lack them.
  bool takes_shortcuts = true;    ///< A kernel with both formulas of one may be too large.
  bool is_nvidia = false;
  samebits::multipliers multipliers = samebits::multipliers::plain;
  bool has_double = false;
  bool has_float = false;  ///< With infinities, NaN and rounding to nearest.

  std::int64_t compute_units = 1;
  std::int64_t vector_bytes = 16;  ///< Of a CPU's registers.
  std::int64_t usual_group = 1;    ///< Work items in a group; a power of two.
  std::int64_t small_group = 1;    ///< The same, where each needs many registers.
  std::int64_t longest_row = 0;    ///< The elements of a reduction that one work group may hold.
  std::int64_t local_bytes = 0;
  std::int64_t parameter_bytes = 0;
  std::int64_t largest_buffer = 0;
  std::int64_t constant_tables = 8;  ///< How many `__constant` variables a kernel may have.

  /// Many small work items with aligned 16-byte accesses, not few long loops.
  bool gpu() const { return library.gpu; }

  /// `multipliers`, less the tensor cores whose kernels need larger work groups than it may have.
  samebits::multipliers tensor_cores() const {
    using enum samebits::multipliers;
    constexpr std::int64_t least_local_bytes = 40 << 10;
    if (small_group < 128 || local_bytes < least_local_bytes) return plain;
    return std::min(multipliers, usual_group < 256 ? mma : wgmma);
  }

  /// When the busiest compute unit finishes its share of the work groups, of which it runs
  /// `together` at once. A group takes one time `among_others`, and another `alone`.
  double time_of_busiest_unit(std::int64_t groups, std::int64_t together, double among_others,
                              double alone) const {
    const std::int64_t each = divide_up(groups, compute_units);
    const std::int64_t last = each % together;
    return static_cast<double>(each - last) * among_others +
           (last > 0 ? std::max(static_cast<double>(last) * among_others, alone) : 0);
  }

  /// Whether its arithmetic on `type` may take a subnormal for a zero.
  bool flushes(dtype type) const { return library.flushes && can_be_flushed(type); }

  /// The OpenCL C with which it computes `function`. Null if it cannot.
  op::opencl_face face_of(const op& function) const {
    return library.flushes ? function.opencl_flushing : function.opencl;
  }

  /// Whether that is the usual face, beside which the quick and the shared one hold too.
  bool has_usual_face(const op& function) const { return face_of(function) == function.opencl; }

  /// Keeps work groups to at most `items`.
  void limit_groups(std::size_t items) {
    const auto most = static_cast<std::int64_t>(std::bit_floor(std::max<std::size_t>(items, 1)));
    usual_group = std::min(usual_group, most);
    small_group = std::min(small_group, most);
  }
};

}  // namespace samebits::detail
