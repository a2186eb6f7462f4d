#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>

#include "samebits/core/shape.hpp"

namespace samebits::detail {

struct own_rule;

/// An operator that is composed of others, such as `softmax`, under its own name. Its first operand
/// is that composition, whose values it has. The others are its inputs, in their working dtype.
///
/// The oracle and the planner take the first operand in its place, so the node changes no bit. It
/// lets a transform find the operator and treat it as a whole.
struct composite_node {
  std::string_view name;
  dims axes{};              ///< Those that it works along, ascending.
  float parameter = 0;      ///< Such as `eps`, or a slope.
  float cap = 0;            ///< The `softcap` of `attention`.
  bool flag = false;        ///< `causal` of `attention`, and `interleaved` of `rotary_embedding`.
  std::int64_t window = 0;  ///< Of `attention`, whose last input may be its int32 counts of keys.

  std::optional<float> scale{};  ///< Of `attention`, unless that is the default.

  /// A user's rule for its gradient, or null.
  std::shared_ptr<const own_rule> rule{};

  /// After the inputs comes another way to the same values, such as a routine, which `sb::cpu`
  /// takes instead.
  bool has_routine = false;

  /// None: the composition says all that a plan depends on.
  static std::tuple<> fields() { return {}; }
};

}  // namespace samebits::detail
