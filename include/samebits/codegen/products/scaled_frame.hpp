#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/codegen/products/frame.hpp"

namespace samebits::detail {

/// What the kernels of scaled products share. Their sums are the work of a function in
/// kernels/products/, which macros fit to the tiling.
class scaled_frame : public product_frame {
 public:
  scaled_frame(const kernel_context& context, const matrix_product& of)
      : product_frame(context, of, true) {
    for (const auto& [id, buffer] : inputs) source.note_index(2 * static_cast<double>(buffer.last));
  }

  std::string macros;

  void define(std::string_view name, std::int64_t value) {
    macros += format("#define {} {}\n", name, value);
  }

  /// Lets dot4.cl use the device's dot products of bytes.
  void define_dot4() {
    if (device.multipliers >= multipliers::dot_products)
      define(device.is_nvidia ? "USES_PTX_DOT4" : "MAY_USE_DOT4", 1);
  }

  /// Declares `own`, which is row `turn` of `sums`. It picks that without an index, which would
  /// push the sums out of their registers.
  static std::string pick_own(std::int64_t turns, std::int64_t lanes) {
    return format(
        "float own[{0}];\n"
        "sb_each(i, {1}) own[i % {0}] = i < {0} || i / {0} == turn ? sums[i] : own[i % {0}];\n",
        lanes, turns * lanes);
  }
};

}  // namespace samebits::detail
