#pragma once

#include <string>
#include <string_view>

#include "samebits/codegen/library/linker.hpp"
#include "samebits/support/text.hpp"

namespace samebits::detail {

// What `static inline` becomes. One call left in a loop keeps PoCL from vectorising it, and LLVM 15
// miscompiles a loop that passes structs to a call. Oclgrind cannot run what inlining leaves.
inline constexpr std::string_view forced_inline = R"cl(
#if defined(__SPIR__) && !defined(__OPTIMIZE__)
#define sb_inline static
#else
#define sb_inline static __attribute__((always_inline))
#endif
)cl";

/// Adds definitions, and makes those that are `static inline` always inline.
inline void add_inlined(linker& library, std::string_view text) {
  library.add(forced_inline);
  library.add(replace_all(std::string(text), "\nstatic inline ", "\nsb_inline "));
}

}  // namespace samebits::detail
