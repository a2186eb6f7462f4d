#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/helpers.hpp"

namespace samebits::detail::importer {

/// Makes the values between convolutions lie with their channels last, which changes no bit.
/// `sb::cpu` then reads a pixel's channels as they lie, and fills its vectors however small the
/// image is.
///
/// A plan stores a value in the order of its axes. So each convolution gets a *turned* form, (N,
/// pixels, C), and the maps, windows and concatenations after it are made again over that. Any
/// other node sees a view that turns it back.
class channels_last {
 public:
  static std::vector<node_ptr> of(const std::vector<node_ptr>& roots) {
    const flat_graph graph(roots);
    std::unordered_map<const node*, int> users;
    for (const node_ptr& root : roots) ++users[root.get()];
    for (const node* x : graph.nodes()) {
      for (const node_ptr& operand : x->operands) ++users[operand.get()];
    }
    channels_last pass;
    return graph.rebuild_over_leaves([&](const node& x, std::vector<node_ptr> operands) {
      return pass.rewritten(x.with(std::move(operands)), users[&x] > 1);
    });
  }

 private:
  /// A product that could join no stage would be stored by itself, in its own order. So the end of
  /// its epilogue is marked to be stored.
  struct turned_forms {
    node_ptr fused;  // for a map that goes on with the epilogue, if there may be one
    node_ptr stored;
  };

  /// Whether `x` is the result of a convolution, as the operator gives it.
  static bool is_convolution(const node& x) {
    const auto* view = x.as<view_node>();
    const auto* product = view != nullptr ? x.operands[0]->as<product_node>() : nullptr;
    if (product == nullptr || product->stride.empty()) return false;
    const shape& grouped = x.operands[0]->shape;
    return view->layout == layout::dense(followed_by({grouped[0], grouped[1] * grouped[2]},
                                                     std::span(grouped).subspan(3)));
  }

  static dims turned_order(std::size_t rank) {
    return followed_by(followed_by({0}, axes_from(2, rank)), {1});
  }

  static i64 turned_axis(i64 axis, std::size_t rank) {
    return axis == 0 ? 0 : axis == 1 ? static_cast<i64>(rank) - 1 : axis - 1;
  }

  /// An operand of a node of this rank, to which it may broadcast.
  node_ptr turned(const node_ptr& x, std::size_t rank) const {
    if (x->shape.empty()) return x;
    const auto known = forms_.find(x.get());
    if (known != forms_.end() && x->shape.size() == rank) return known->second.stored;
    const shape padded_out = followed_by(list(rank - x->shape.size(), 1), x->shape);
    return transpose(as_expr(make_reshape(x, padded_out)), turned_order(rank)).untyped();
  }

  /// The kind of `x` over turned operands, if it has one. A window's taps must keep their order.
  static std::optional<node_kind> turned_kind(const node& x) {
    const std::size_t rank = x.shape.size();
    if (x.as<map_node>() != nullptr) return x.kind;
    if (const auto* concat = x.as<concat_node>())
      return concat_node{static_cast<std::size_t>(turned_axis(concat->axis, rank))};
    if (x.as<window_node>() == nullptr) return std::nullopt;
    window_node window = *x.as<window_node>();
    for (std::size_t k = 0; k < window.axes.size(); ++k)
      window.axes[k] = turned_axis(window.axes[k], rank);
    if (!std::is_sorted(window.axes.begin(), window.axes.end())) return std::nullopt;
    return window;
  }

  node_ptr rewritten(const node_ptr& x, bool is_shared) {
    const std::size_t rank = x->shape.size();
    if (is_convolution(*x)) return turned_back(turned(x, rank), true, is_shared);
    const auto leads = [&](const node_ptr& operand) {
      return forms_.contains(operand.get()) && (!x->as<map_node>() || operand->shape == x->shape);
    };
    if (std::none_of(x->operands.begin(), x->operands.end(), leads)) return x;
    const std::optional<node_kind> kind = turned_kind(*x);
    if (!kind) return x;

    std::vector<node_ptr> operands;
    bool is_epilogue = false;
    for (const node_ptr& operand : x->operands) {
      const bool joins =
          x->as<map_node>() && !is_epilogue && leads(operand) && forms_.at(operand.get()).fused;
      operands.push_back(joins ? forms_.at(operand.get()).fused : turned(operand, rank));
      is_epilogue |= joins;
    }
    const shape extents = layout::dense(x->shape).only(turned_order(rank)).shape;
    return turned_back(make_node(*kind, x->type, extents, operands), is_epilogue, is_shared);
  }

  node_ptr turned_back(const node_ptr& x, bool is_epilogue, bool is_shared) {
    const layout dense = layout::dense(x->shape);
    const node_ptr stored =
        is_epilogue ? make_node(view_node{dense, true}, x->type, x->shape, {x}) : x;
    const std::size_t last = dense.rank() - 1;
    const layout back = dense.only(followed_by({0, last}, axes_from(1, last)));
    node_ptr plain = make_node(view_node{back}, x->type, back.shape, {stored});
    forms_[plain.get()] = {is_epilogue && !is_shared ? x : nullptr, stored};
    return plain;
  }

  std::unordered_map<const node*, turned_forms> forms_;  // by the view that turns them back
};

}  // namespace samebits::detail::importer
