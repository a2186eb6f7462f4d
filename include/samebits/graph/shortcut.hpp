#pragma once

#include <cstddef>

#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// A *shortcut* is a map `where(applies, quick, general)`, whose last operand is right everywhere.
/// The second costs less, and has the same bits in the rows to which it applies, which are nearly
/// all. So a backend may compute `general` alone, or `quick` alone for a tile of such rows.
struct shortcut_parts {
  static constexpr std::size_t applies = 0;
  static constexpr std::size_t quick = 1;
  static constexpr std::size_t general = 2;
};

inline bool is_shortcut(const node& x) {
  const auto* map = x.as<map_node>();
  return map != nullptr && map->function->is_shortcut;
}

/// The reduction that tells whether a shortcut applies, which lies under the first operands of some
/// maps. It is null if the rows are too short to need one.
inline const node* deciding_reduction(const node& shortcut) {
  const node* x = &shortcut;
  while (x->as<map_node>() != nullptr) x = x->operands[0].get();
  return x->as<reduce_node>() != nullptr ? x : nullptr;
}

}  // namespace samebits::detail
