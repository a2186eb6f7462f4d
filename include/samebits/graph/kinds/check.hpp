#pragma once

#include <cstdint>
#include <tuple>

#include "samebits/core/error.hpp"

namespace samebits::detail {

/// Which indices an operator accepts from its user.
struct index_rule {
  const char* who;  ///< A literal.
  std::int64_t extent;
  bool counts_from_end = true;      ///< Negative ones do. Otherwise they are refused.
  const char* complaint = nullptr;  ///< A literal, for a fault that is not an index's.

  std::int64_t lowest() const { return counts_from_end ? -extent : 0; }
  bool allows(std::int64_t index) const { return lowest() <= index && index < extent; }

  [[noreturn]] void refuse(std::int64_t index) const {
    if (complaint != nullptr) fail(who, "{}", complaint);
    fail(who, "index {} is out of range; it must be from {} to {}", index, lowest(), extent - 1);
  }
};

/// The positions that a user's indices name, from 0 up to the rule's extent. Both are int32, or
/// both int64. An index that the rule refuses is an error, and stands for 0 until that is reported.
struct check_node {
  index_rule rule;

  auto fields() const { return std::tie(rule.who, rule.extent, rule.counts_from_end); }
};

}  // namespace samebits::detail
