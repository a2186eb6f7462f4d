#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "samebits/support/text.hpp"

// NVIDIA's OpenCL compiles for sm_90, which lacks the instructions of kernels/targets/hopper.cl.
// But its binaries are PTX text, so a program can be built with those as comments, and then edited.

namespace samebits::detail {

/// Thrown if a driver does not take the edited program. The plan is then made again without it.
struct hopper_refused {};

inline constexpr std::string_view hopper_comment = "//samebits:sm_90a ";

inline bool is_for_hopper(std::string_view source) {
  return source.find(hopper_comment) != std::string_view::npos;
}

inline std::string with_hopper_instructions(std::string ptx) {
  constexpr std::string_view target = ".target sm_90";
  const std::size_t at = ptx.find(target);
  // Without its comments, the program would load and compute nothing.
  if (at == std::string::npos || !is_for_hopper(ptx)) throw hopper_refused();
  if (ptx[at + target.size()] != 'a') ptx.insert(at + target.size(), "a");
  return replace_all(std::move(ptx), hopper_comment, "");
}

}  // namespace samebits::detail
