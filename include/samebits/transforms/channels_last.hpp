#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/transforms/composites.hpp"

namespace samebits::detail {

/// Makes the values between convolutions lie with their channels last, which changes no bit.
/// `sb::cpu` then reads a pixel's channels as they lie, and fills its vectors however small the
/// image is.
///
/// A plan stores a value in the order of its axes. So each convolution is transposed to (N, pixels,
/// C), and the maps, windows and concatenations after it are made again in that order. Any other
/// node sees a view that transposes it back.
class channels_last {
 public:
  static std::vector<node_ptr> of(const std::vector<node_ptr>& roots) {
    const flat_graph given(roots);
    if (std::none_of(given.nodes().begin(), given.nodes().end(), is_convolution)) return roots;
    const flat_graph graph(with_composites_opened(given));
    const std::unordered_set<const node*> inner = inside_epilogues(graph);
    channels_last pass;
    return graph.rebuild_over_leaves([&](const node& x, std::vector<node_ptr> operands) {
      return pass.rewritten(x.with(std::move(operands)), !inner.contains(&x));
    });
  }

 private:
  /// A value with its channels last. The maps after a convolution, its *epilogue*, fuse into it.
  /// Their result is stored explicitly, or the planner might store the convolution with its
  /// channels first.
  struct transposed {
    node_ptr fused;  // for a map that goes on with the epilogue, if there may be one
    node_ptr stored;
    const node* convolution;  // whose epilogue that is
  };

  /// The values that need not be stored, since all their users lead through maps to one value that
  /// is. So `x` is among them in `x * sigmoid(x)`.
  static std::unordered_set<const node*> inside_epilogues(const flat_graph& graph) {
    std::unordered_map<const node*, const node*> leads_to;  // null if to several
    std::unordered_set<const node*> inner;
    for (const node_ptr& root : graph.roots()) leads_to[root.get()] = nullptr;
    for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
      const node* x = *next;
      const node* const last = leads_to.at(x);
      if (last != nullptr) inner.insert(x);
      for (const node_ptr& operand : x->operands) {
        const bool goes_on = x->as<map_node>() != nullptr && operand->shape == x->shape;
        const node* const end = !goes_on ? nullptr : last != nullptr ? last : x;
        const auto [known, is_new] = leads_to.try_emplace(operand.get(), end);
        if (!is_new && known->second != end) known->second = nullptr;
      }
    }
    return inner;
  }

  /// Whether `x` is the result of a convolution, as the operator gives it.
  static bool is_convolution(const node* x) {
    const auto* view = x->as<view_node>();
    const auto* product = view != nullptr ? x->operands[0]->as<product_node>() : nullptr;
    if (product == nullptr || product->stride.empty()) return false;
    const shape& grouped = x->operands[0]->shape;
    return view->layout == layout::dense(followed_by({grouped[0], grouped[1] * grouped[2]},
                                                     std::span(grouped).subspan(3)));
  }

  static dims new_order(std::size_t rank) {
    return followed_by(followed_by({0}, axes_from(2, rank)), {1});
  }

  /// An operand of a node of this rank, to which it may broadcast, with its channels last.
  node_ptr operand_for(const node_ptr& x, std::size_t rank) const {
    if (x->shape.empty()) return x;
    const auto known = forms_.find(x.get());
    if (known != forms_.end() && x->shape.size() == rank) return known->second.stored;
    const shape padded = followed_by(std::vector<int>(rank - x->shape.size(), 1), x->shape);
    return make_transpose(make_reshape(x, padded), new_order(rank));
  }

  /// The kind of `x` over such operands, if it has one. A window's taps must keep their order.
  static std::optional<node_kind> kind_for(const node& x) {
    const dims place = inverse_of(new_order(x.shape.size()));
    if (x.as<map_node>() != nullptr) return x.kind;
    if (const auto* concat = x.as<concat_node>())
      return concat_node{static_cast<std::size_t>(place[concat->axis])};
    if (x.as<window_node>() == nullptr) return std::nullopt;
    window_node window = *x.as<window_node>();
    for (std::size_t k = 0; k < window.axes.size(); ++k)
      window.axes[k] = place[static_cast<std::size_t>(window.axes[k])];
    if (!std::is_sorted(window.axes.begin(), window.axes.end())) return std::nullopt;
    return window;
  }

  /// A parameter that lies so already counts as the result of a convolution.
  void note_if_channels_last(const node_ptr& x) {
    const auto* leaf = x->as<leaf_node>();
    if (leaf == nullptr || leaf->data.memory || x->shape.size() < 3 || leaf->data.layout.is_dense())
      return;
    const dims order = new_order(x->shape.size());
    if (leaf->data.layout.only(order).is_dense())
      forms_.try_emplace(x.get(), transposed{nullptr, make_transpose(x, order), nullptr});
  }

  node_ptr rewritten(const node_ptr& x, bool is_shared) {
    const std::size_t rank = x->shape.size();
    if (is_convolution(x.get()))
      return transposed_back(operand_for(x, rank), x->operands[0].get(), is_shared);
    for (const node_ptr& operand : x->operands) note_if_channels_last(operand);
    const auto leads = [&](const node_ptr& operand) {
      return forms_.contains(operand.get()) && (!x->as<map_node>() || operand->shape == x->shape);
    };
    if (rank < 3 || std::none_of(x->operands.begin(), x->operands.end(), leads)) return x;
    const std::optional<node_kind> kind = kind_for(*x);
    if (!kind) return x;

    std::vector<node_ptr> operands;
    const node* convolution = nullptr;
    for (const node_ptr& operand : x->operands) {
      const transposed* form =
          x->as<map_node>() && leads(operand) ? &forms_.at(operand.get()) : nullptr;
      const bool joins = form != nullptr && form->fused &&
                         (convolution == nullptr || convolution == form->convolution);
      operands.push_back(joins ? form->fused : operand_for(operand, rank));
      if (joins) convolution = form->convolution;
    }
    const shape extents = layout::dense(x->shape).only(new_order(rank)).shape;
    return transposed_back(make_node(*kind, x->type, extents, operands), convolution, is_shared);
  }

  node_ptr transposed_back(const node_ptr& x, const node* convolution, bool is_shared) {
    const bool is_epilogue = convolution != nullptr;
    const node_ptr stored = is_epilogue ? make_stored(x) : x;
    const layout back = layout::dense(x->shape).only(inverse_of(new_order(x->shape.size())));
    node_ptr plain = make_node(view_node{back}, x->type, back.shape, {stored});
    forms_[plain.get()] = {is_epilogue && !is_shared ? x : nullptr, stored, convolution};
    return plain;
  }

  std::unordered_map<const node*, transposed> forms_;  // by the view that transposes them back
};

}  // namespace samebits::detail
