#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "samebits/core/dtype.hpp"
#include "samebits/graph/chain.hpp"
#include "samebits/support/vector_units.hpp"

namespace samebits::detail {

/// What a quick face returns for a float that it leaves to the full one. For a double, it is twice
/// as many ones.
inline constexpr std::uint32_t unsettled = 0xffffffff;

template <std::floating_point T>
constexpr bool is_unsettled(T x) {
  return std::countr_one(to_bits(x)) == 8 * sizeof x;
}

/// A loop in vectors takes a multiple of this many elements, and so needs no code for a tail.
inline constexpr std::size_t vector_block = 32;

/// Whether a device computes with this dtype in `float`. Its doubles always have subnormals.
constexpr bool can_be_flushed(dtype type) { return is_floating(type) && type != dtype::f64; }

/// An element-wise operator at one dtype: all that a backend knows of it.
struct op {
  using opencl_face = std::string (*)(const std::string* operands);

  /// Over `count` elements that lie side by side. `out` may be one of the operands.
  using host_loop = void (*)(void* out, const void* const* operands, std::size_t count);

  std::string_view name;
  dtype result;
  int cost = 1;                         ///< Its time, in additions.
  bool ignores_nan_bits = false;        ///< Its operands' NaNs need not be made canonical first.
  bool keeps_bits = false;              ///< It only picks an operand, so a NaN stays as it is.
  bool is_shortcut = false;             ///< See graph/shortcut.hpp.
  bool is_users = false;                ///< Its name then says nothing of what it computes.
  std::string_view opencl_functions{};  ///< Definitions that `opencl` calls.
  std::span<const std::string_view> kernel_files{};  ///< Those of kernels/ that it needs linked.
  opencl_face opencl = nullptr;
  opencl_face opencl_quick = nullptr;  ///< May be null.

  /// The face for a device that flushes subnormal floats, or null if there is none. If it is
  /// `opencl` itself, the quick and the shared face hold there too.
  opencl_face opencl_flushing = nullptr;

  /// May be null. A face for blocks that share the last operand, and the test of whether it
  /// applies.
  opencl_face opencl_shared = nullptr;
  opencl_face opencl_can_share = nullptr;

  /// The plain loop takes any count. The others take multiples of `vector_block`.
  by_vectors<host_loop> on_host{};
  chain_link in_chain{};
};

/// A binary operator, and the value that leaves the other operand as it is.
struct fold {
  /// The pairwise trees of `rows` rows of `length` elements each, which is at least 2. The results
  /// are the first `rows` elements of `out`, which has room for all elements of `in`.
  using tree_loop = void (*)(void* out, const void* in, std::size_t rows, std::size_t length);

  /// The same down the columns of one matrix, in vectors.
  using column_loop = void (*)(void* out, const void* in, std::int64_t length, std::int64_t width);

  struct loops {
    by_vectors<tree_loop> of_rows;
    by_vectors<column_loop> of_columns{};  ///< Most folds have none.
  };

  const op* function;
  std::uint64_t identity;
  bool any_order;  ///< Every order of folding gives the same bits.
  const loops* trees;
  bool is_sum = false;
};

}  // namespace samebits::detail
