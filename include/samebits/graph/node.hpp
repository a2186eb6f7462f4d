#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/graph/kinds/check.hpp"
#include "samebits/graph/kinds/composite.hpp"
#include "samebits/graph/kinds/concat.hpp"
#include "samebits/graph/kinds/constant.hpp"
#include "samebits/graph/kinds/gather.hpp"
#include "samebits/graph/kinds/index.hpp"
#include "samebits/graph/kinds/leaf.hpp"
#include "samebits/graph/kinds/map.hpp"
#include "samebits/graph/kinds/product.hpp"
#include "samebits/graph/kinds/reduce.hpp"
#include "samebits/graph/kinds/routine.hpp"
#include "samebits/graph/kinds/view.hpp"
#include "samebits/graph/kinds/window.hpp"
#include "samebits/support/interruption.hpp"
#include "samebits/support/match.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

using node_ptr = std::shared_ptr<const node>;

/// Each kind lists, in `fields()`, all that tells two nodes of one dtype, shape and operands apart.
/// docs/extending.md says how to add one.
using node_kind = std::variant<leaf_node, constant_node, index_node, view_node, map_node,
                               reduce_node, window_node, concat_node, product_node, gather_node,
                               check_node, routine_node, composite_node>;

/// One immutable operation of an expression.
struct node : std::enable_shared_from_this<node> {
  node_kind kind;
  dtype type;
  samebits::shape shape;
  mutable std::vector<node_ptr> operands;  ///< Mutable for the destructor alone.
  std::int64_t depth = 0;                  ///< Greater than any operand's.

  /// For a profile: the number of what it was made for, such as a node of a model, or 0.
  mutable std::uint32_t origin = 0;

  node(node_kind what, dtype element_type, const samebits::shape& extents,
       std::vector<node_ptr> inputs)
      : kind(std::move(what)), type(element_type), shape(extents), operands(std::move(inputs)) {
    interruption::sparse_point();
    for (const node_ptr& operand : operands) depth = std::max(depth, operand->depth + 1);
  }
  node(const node&) = delete;
  node& operator=(const node&) = delete;

  /// The outermost destructor on a thread releases all operands below it, so that a deep
  /// expression cannot overflow the stack.
  ~node() {
    thread_local std::vector<node_ptr>* releasing = nullptr;
    if (releasing != nullptr) {
      for (node_ptr& operand : operands) releasing->push_back(std::move(operand));
      return;
    }
    releasing = &operands;
    while (!operands.empty()) {
      const node_ptr last = std::move(operands.back());
      operands.pop_back();
    }
    releasing = nullptr;
  }

  std::int64_t count() const { return shape.count(); }
  std::int64_t bytes() const { return shape.count() * size_of(type); }

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }

  /// The operator that computes its values, if one does.
  const op* function() const {
    constexpr const op* none = nullptr;
    return match(
        kind, [](const leaf_node&) { return none; }, [](const constant_node&) { return none; },
        [](const index_node&) { return none; }, [](const view_node&) { return none; },
        [](const concat_node&) { return none; }, [](const gather_node&) { return none; },
        [](const check_node&) { return none; }, [](const composite_node&) { return none; },
        [](const routine_node& routine) { return routine.function; },
        [](const map_node& map) { return map.function; },
        [](const reduce_node& reduce) { return reduce.by.function; },
        [](const window_node& window) { return window.by.function; },
        [](const product_node& product) { return product.arithmetic->multiply_add; });
  }

  /// This node over other operands of the same shapes.
  node_ptr with(std::vector<node_ptr> others) const {
    if (others == operands) return shared_from_this();
    return std::make_shared<const node>(kind, type, shape, std::move(others));
  }
};

inline node_ptr make_node(node_kind kind, dtype type, const shape& shape,
                          std::vector<node_ptr> operands = {}) {
  return std::make_shared<const node>(std::move(kind), type, shape, std::move(operands));
}

/// Gives an origin to those new nodes under `top` that have none, and that compute something.
inline void note_origin(const node& top, std::uint32_t origin) {
  for (vector<const node*> open{&top}; !open.empty();) {
    const node* x = open.back();
    open.pop_back();
    if (x->origin != 0 || x->operands.empty()) continue;
    x->origin = origin;
    for (const node_ptr& operand : x->operands) open.push_back(operand.get());
  }
}

/// How many elements each position of a scatter stands for.
inline std::int64_t row_of_scatter(const node& x) {
  return x.operands[2]->count() / x.operands[1]->count();
}

/// Whether an operand of a scaled product is packed already.
inline bool is_packed_operand(const node& x) { return x.type == dtype::u8; }

/// Whether `x` only makes its one operand wider, for the cost of an addition.
inline bool is_cheap_widening(const node& x) {
  const auto* map = x.as<map_node>();
  return map != nullptr && map->function->cost == 1 && x.operands.size() == 1 &&
         x.operands[0]->bytes() < x.bytes();
}

}  // namespace samebits::detail
