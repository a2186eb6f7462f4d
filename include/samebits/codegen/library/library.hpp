#pragma once

#include <string>
#include <string_view>

#include "samebits/codegen/library/elementary_library.hpp"
#include "samebits/codegen/library/inlining.hpp"
#include "samebits/generated/conversion.hpp"
#include "samebits/generated/exact_mean.hpp"
#include "samebits/generated/flushing_arithmetic.hpp"
#include "samebits/generated/flushing_bits.hpp"
#include "samebits/generated/flushing_functions.hpp"
#include "samebits/generated/flushing_remainder.hpp"
#include "samebits/generated/gpu_builtins.hpp"
#include "samebits/generated/integer.hpp"
#include "samebits/generated/long_integer.hpp"
#include "samebits/generated/native_arithmetic.hpp"
#include "samebits/generated/philox.hpp"
#include "samebits/generated/ptx_builtins.hpp"
#include "samebits/generated/real.hpp"
#include "samebits/generated/real_remainder.hpp"
#include "samebits/generated/shortcuts.hpp"
#include "samebits/generated/soft_arithmetic.hpp"
#include "samebits/generated/soft_divide.hpp"
#include "samebits/generated/soft_fma.hpp"
#include "samebits/generated/unit_root.hpp"
#include "samebits/support/text.hpp"

namespace samebits::detail {

/// Choices between implementations that give the same bits.
struct library_options {
  bool gpu;               ///< Built-in rounding and half conversion, not arithmetic.
  bool double_functions;  ///< Elementary functions work in double.
  bool native_divide;     ///< The device rounds float division and square root correctly.
  bool native_fma;
  bool ptx = false;          ///< NVIDIA's instructions of compute capability 8.0.
  bool flushes = false;      ///< Its floats may have no subnormals.
  bool is_embedded = false;  ///< Its halves may have none, and be rounded toward zero.
};

inline void add_flushing_arithmetic(linker& library, const library_options& options) {
  const auto word = [](bool holds) { return holds ? "true" : "false"; };
  const std::string text = replace_all(std::string(kernels::flushing_arithmetic), "NATIVE_FMA",
                                       word(options.native_fma));
  add_inlined(library, replace_all(text, "NATIVE_DIVIDE", word(options.native_divide)));
  add_inlined(library, replace_all(std::string(kernels::flushing_functions), "NATIVE_FMA",
                                   word(options.native_fma)));
}

/// Every scalar function that an operator's OpenCL face may call. The linker keeps the first
/// definition of a name, so a special version goes in before the general one.
inline linker make_library(const library_options& options) {
  linker library;
  const auto add_for = [&](std::string_view text, std::string_view type, std::string_view bits) {
    const std::string_view epsilon = type == "double" ? "DBL_EPSILON" : "FLT_EPSILON";
    const std::string typed =
        replace_all(replace_all(std::string(text), "UTYPE", bits), "TYPE", type);
    add_inlined(library, replace_all(typed, "EPSILON", epsilon));
  };
  const auto add_for_reals = [&](std::string_view text) {
    add_for(text, "float", "uint");
    add_for(text, "double", "ulong");
  };

  if (options.flushes) {
    add_inlined(library, kernels::flushing_bits);
  } else if (options.ptx) {
    add_inlined(library, kernels::ptx_builtins);
  }
  add_elementary_functions(library, options.double_functions, options.gpu, options.ptx);
  for (const std::string_view type : {"uchar", "ushort", "uint", "ulong"}) {
    add_for(kernels::integer, type, type);
    add_for(kernels::integer, type.substr(1), type);
  }
  add_inlined(library, kernels::long_integer);
  if (options.gpu && !options.flushes && !options.is_embedded)
    add_inlined(library, kernels::gpu_builtins);
  add_for_reals(kernels::real);
  add_inlined(library, kernels::conversion);
  add_inlined(library, kernels::soft_arithmetic);
  if (options.flushes) add_flushing_arithmetic(library, options);
  add_elementary_entries(library);
  if (!options.native_divide) add_inlined(library, kernels::soft_divide);
  if (!options.native_fma) add_inlined(library, kernels::soft_fma);
  add_for_reals(kernels::native_arithmetic);
  add_for_reals(kernels::real_remainder);
  if (options.flushes) add_inlined(library, kernels::flushing_remainder);
  add_inlined(library, kernels::shortcuts);
  add_inlined(library, kernels::exact_mean);
  add_inlined(library, kernels::philox);
  add_inlined(library, kernels::unit_root);
  return library;
}

}  // namespace samebits::detail
