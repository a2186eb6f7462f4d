#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/support/text.hpp"
#include "samebits/support/vector.hpp"

// On NVIDIA a program's binary is PTX text, which can be edited and then loaded in its place.

namespace samebits::detail {

/// Thrown if a driver does not take Hopper's instructions. The plan is then made without them.
struct hopper_refused {};

/// OpenCL compiles for sm_90, which lacks the instructions of kernels/targets/hopper.cl. So those
/// start as comments.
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

/// The operands of the instruction that goes on at the start of `rest`.
inline vector<std::string_view> operands_in(std::string_view rest) {
  constexpr std::string_view gaps = " \t,";
  vector<std::string_view> operands;
  rest = rest.substr(0, rest.find(';'));
  for (std::size_t at = 0; (at = rest.find_first_not_of(gaps, at)) != rest.npos;) {
    operands.push_back(rest.substr(at, rest.find_first_of(gaps, at) - at));
    at += operands.back().size();
  }
  return operands;
}

/// Whether a negated integer meets two minima or maxima in a row. For Hopper, the assembler of
/// driver 580 makes one instruction of max(max(-x, y), z), and forgets the sign. The compiler
/// itself writes such code for a loop's bounds, so no care in a kernel's source can avoid it.
inline bool risks_lost_negation(std::string_view ptx) {
  vector<std::string_view> negated;
  vector<std::string_view> compared;
  for (std::size_t at = 3; (at = ptx.find(".s32", at)) != ptx.npos; ++at) {
    const std::string_view name = ptx.substr(at - 3, 3);
    if (name != "neg" && name != "min" && name != "max") continue;
    const vector<std::string_view> x = operands_in(ptx.substr(at + 4));
    if (name == "neg" && x.size() == 2) negated.push_back(x[0]);
    if (x.size() != 3) continue;
    if (compared.contains(x[1]) || compared.contains(x[2])) return true;
    if (negated.contains(x[1]) || negated.contains(x[2])) compared.push_back(x[0]);
  }
  return false;
}

/// Each negation becomes a subtraction from a zero that the assembler cannot know: all our launches
/// have one dimension.
inline std::string with_negations_hidden(std::string ptx) {
  constexpr std::string_view negation = "\tneg.s32";
  for (std::size_t at = 0; (at = ptx.find(negation, at)) != ptx.npos; ++at) {
    const vector<std::string_view> x =
        operands_in(std::string_view(ptx).substr(at + negation.size()));
    if (x.size() != 2) continue;
    ptx.replace(
        at, ptx.find(';', at) + 1 - at,
        format("\t{ .reg .b32 zero; mov.u32 zero, %ctaid.z; sub.s32 {}, zero, {}; }", x[0], x[1]));
  }
  return ptx;
}

}  // namespace samebits::detail
