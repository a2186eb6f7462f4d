#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "samebits/plan/plan.hpp"

// What code generation hands to the runtime.

namespace samebits::detail {

/// Each program has one kernel, of this name.
inline constexpr std::string_view kernel_name = "fused";

struct buffer_argument {
  buffer_id of;
  bool is_written;
};

/// The position, in elements, from which the kernel counts within that buffer.
struct base_argument {
  buffer_id of;
  dtype type;
};

/// One of the graph's scalars.
struct scalar_argument {
  std::size_t slot;
  dtype type;
};

/// An extent, a stride or the like, which the plan fixes.
struct number_argument {
  std::string bytes;
};

/// The buffer in which a bad index is reported.
struct fault_page_argument {};

/// The run's record in that buffer, and the number of the kernel's first rule among the plan's.
struct fault_place_argument {};

using kernel_argument = std::variant<buffer_argument, base_argument, scalar_argument,
                                     number_argument, fault_page_argument, fault_place_argument>;

struct kernel {
  std::string source;
  vector<kernel_argument> arguments;  ///< In the order of its parameters.
  vector<index_rule> rules;           ///< By which it checks indices.
  std::size_t work_items = 0;
  std::size_t work_group = 0;

  std::int64_t argument_bytes = 0;
  std::int64_t private_bytes = 0;
  std::int64_t local_bytes = 0;
  std::int64_t constant_tables = 0;  ///< Those of the library.
};

}  // namespace samebits::detail
