#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "samebits/graph/make.hpp"

// Weights that are packed once, as the products of `sb::cpu` read them.
//
// Weights are seen as (groups, columns, terms). The columns are cut into *panels* of a few vectors'
// lanes, and the terms into words. Memory then holds (groups, panels, words, lanes, terms in a
// word), with zeros to fill the last panel and the last word.

namespace samebits::detail {

class panel_format {
 public:
  /// The name of the composite that `as_weights` makes.
  static constexpr std::string_view name = "panels";

  /// Nothing if such weights are better left as they are: with few columns, lanes would be idle.
  static std::optional<panel_format> choose(const dot_product& by, vectors unit, dtype stored,
                                            const shape& weights) {
    constexpr std::int64_t fewest_columns = 8;
    const std::int64_t columns = weights[1];
    if (unit == vectors::none || size_of(stored) > 4 || columns < fewest_columns ||
        weights.count() == 0)
      return std::nullopt;
    const product_loops& loops = by.loops(unit, stored);
    const bool are_words = size_of(stored) * loops.terms_in_word == 4;
    if (!are_words && loops.of(stored).unpack == nullptr) return std::nullopt;
    const std::int64_t each = divide_up(columns, divide_up(columns, loops.tile_lanes));
    return panel_format(weights, are_words ? round_up(each, loops.vector_lanes) : loops.tile_lanes,
                        loops.terms_in_word);
  }

  std::int64_t lanes() const { return lanes_; }
  std::int64_t terms_in_word() const { return terms_in_word_; }
  shape packed_shape() const { return packed_shape_of(weights_); }

  /// `x` has the shape of the weights, or of a part of them that starts at a panel and a word.
  node_ptr packed(node_ptr x) const {
    const shape to = packed_shape_of(x->shape);
    x = filled_up(filled_up(x, 1, to[1] * lanes_), 2, to[2] * terms_in_word_);
    return make_transpose(make_reshape(x, {to[0], to[1], lanes_, to[2], terms_in_word_}),
                          swapped());
  }

  /// The weights again, for any reader. A product can tell that they are packed.
  node_ptr as_weights(const node_ptr& panels) const {
    const shape& from = panels->shape;
    const shape padded{from[0], from[1] * lanes_, from[2] * terms_in_word_};
    const node_ptr values =
        make_view(make_reshape(make_transpose(panels, swapped()), padded), [&](const layout& all) {
          return all.sliced(1, 0, weights_[1], 1).sliced(2, 0, weights_[2], 1);
        });
    return make_composite({name}, values, {panels});
  }

 private:
  static dims swapped() { return {0, 1, 3, 2, 4}; }

  panel_format(const shape& weights, std::int64_t lanes, std::int64_t terms_in_word)
      : weights_(weights), lanes_(lanes), terms_in_word_(terms_in_word) {}

  shape packed_shape_of(const shape& x) const {
    return {x[0], divide_up(x[1], lanes_), divide_up(x[2], terms_in_word_), lanes_, terms_in_word_};
  }

  static node_ptr filled_up(const node_ptr& x, std::size_t axis, std::int64_t extent) {
    if (x->shape[axis] == extent) return x;
    return make_concat(
        axis, {x, make_constant(x->type, 0, x->shape.with(axis, extent - x->shape[axis]))});
  }

  shape weights_;
  std::int64_t lanes_;
  std::int64_t terms_in_word_;
};

inline bool is_packed(const node& x) {
  return x.as<composite_node>() != nullptr && x.as<composite_node>()->name == panel_format::name;
}

/// The second operand of the product `x` as (groups, columns, terms), if panels can hold it.
inline std::optional<shape> weights_as_matrices(const node& x) {
  const product_node& product = *x.as<product_node>();
  const shape& weights = x.operands[1]->shape;
  if (product.is_transposed || product.is_causal || product.panel_lanes > 0) return std::nullopt;
  const bool is_convolution = !product.stride.empty();
  const std::size_t along_columns = weights.size() - 2 - product.stride.size();
  const std::int64_t terms = shape(std::span(weights).subspan(along_columns + 1)).count();
  const std::int64_t groups = weights.count() / terms / weights[along_columns];
  if (!is_convolution && groups > 1) return std::nullopt;
  return shape{groups, weights[along_columns], terms};
}

/// The first node under `x` that is neither a view nor a widening of floats, if `x` has its
/// elements in their order. Otherwise it is null.
inline const node* same_elements_under(const node& x) {
  layout seen = layout::dense(x.shape);
  const node* below = &x;
  for (; below->as<view_node>() != nullptr || widens_floats(*below);
       below = below->operands[0].get()) {
    if (widens_floats(*below)) continue;
    // `seen` must be a transposition of a reshaping, which can then be done to this view instead.
    dims order = axes_from(0, seen.rank());
    std::stable_sort(&order[0], &order[0] + order.size(), [&](std::size_t a, std::size_t b) {
      return seen.strides[a] > seen.strides[b];
    });
    const layout in_order = seen.only(order);
    if (!in_order.is_dense() || seen.offset != 0 || below->count() != x.count()) return nullptr;
    const std::optional<layout> reshaped = below->as<view_node>()->layout.reshaped(in_order.shape);
    if (!reshaped) return nullptr;
    seen = reshaped->only(inverse_of(order));
  }
  return seen.is_dense() && seen.offset == 0 && below->count() == x.count() ? below : nullptr;
}

}  // namespace samebits::detail
