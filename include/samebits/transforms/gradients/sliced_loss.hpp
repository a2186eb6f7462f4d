#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/nn/softmax.hpp"
#include "samebits/transforms/gradients/logits_region.hpp"

namespace samebits::detail::gradients {

/// Rewrites a loss over a large vocabulary to take its rows in slices, with the same bits. A plan
/// can then finish each slice's backward pass before it computes the next one's logits.
template <class Single>
class sliced_loss {
 public:
  static node_ptr of(node_ptr loss, const variables<>& by) {
    const node_ptr whole = loss;  // It keeps the nodes alive.
    for (const node* x : reached_from({&whole, 1}, inputs_of)) {
      if (rows_in_a_slice(*x) == 0) continue;
      if (const auto found = region::of(*x, loss, by))
        loss = sliced_loss(*x, *found).rewritten(loss);
    }
    return loss;
  }

 private:
  using region = logits_region<deferred<void, Single>>;
  using slices = std::vector<node_ptr>;

  /// A power of two of runs, so that the weights' gradient keeps its tree. It is 0 unless `x` is a
  /// product with one matrix of weights that is worth slicing.
  static std::int64_t rows_in_a_slice(const node& x) {
    constexpr std::int64_t most_logits = 1 << 26;
    const auto* product = x.as<product_node>();
    if (product == nullptr || !product->stride.empty() || !is_floating(x.type)) return 0;
    const std::int64_t columns = last_extent(x);
    const std::int64_t terms = last_extent(*x.operands[0]);
    // Each slice gives a whole gradient of the weights, which must be small beside its logits.
    const std::int64_t each =
        std::max(power_of_two_within(std::max(most_logits / columns, run_length)),
                 power_of_two_from(2 * terms));
    const bool has_one_matrix =
        product->has_quantized_weights() || x.operands[1]->count() == columns * terms;
    return has_one_matrix && x.count() > std::max(most_logits, each * columns) ? each : 0;
  }

  sliced_loss(const node& logits, const region& found)
      : logits_(logits), region_(found), each_(rows_in_a_slice(logits)) {}

  std::size_t count() const { return static_cast<std::size_t>(divide_up(region_.rows(), each_)); }

  node_ptr rewritten(const node_ptr& loss) {
    return flat_graph({loss}).rebuild([&](const node& x, std::vector<node_ptr> operands) {
      if (!region_.contains(x)) return x.with(std::move(operands));
      const slices& made = made_[&x] = &x == &logits_ ? of_logits(operands) : of_node(x, operands);
      if (region_.is_wide(x) || region_.is_before_choice(x)) return x.shared_from_this();
      slices stored;
      for (const node_ptr& y : made) stored.push_back(make_stored(y));
      return make_reshape(make_concat(0, std::move(stored)), x.shape);
    })[0];
  }

  /// A copy of `x` for each of so many slices. Their gradients are added by the tree of `sum`.
  static slices shared(const node_ptr& x, std::size_t copies) {
    const node_ptr branch = make_mark(marks::branch, x);
    if (copies == 1) return {branch};
    slices all = shared(branch, std::bit_floor(copies - 1));
    for (node_ptr& y : shared(branch, copies - all.size())) all.push_back(std::move(y));
    return all;
  }

  /// The slices of `x`, which has the rows of `user`, as matrices.
  slices cut(const node_ptr& x, const node& user) const {
    const std::int64_t columns = x->count() / region_.rows_of(user);
    node_ptr whole = x;
    if (region_.is_before_choice(user)) {
      const layout& rows = region_.choice();
      layout seen{followed_by(rows.shape, {columns}), {}, rows.offset * columns};
      for (const std::int64_t stride : rows.strides) seen.strides.push_back(stride * columns);
      seen.strides.push_back(1);
      whole = make_node(view_node{seen}, x->type, seen.shape, {x});
    }
    whole = make_reshape(whole, {region_.rows(), columns});
    slices all;
    for (std::int64_t first = 0; first < region_.rows(); first += each_)
      all.push_back(part(whole, 0, first, each_));
    return all;
  }

  static node_ptr part(const node_ptr& x, std::int64_t axis, std::int64_t first, std::int64_t n) {
    return make_view(x, [&](const layout& from) { return from.sliced(axis, first, first + n); });
  }

  slices of_logits(const std::vector<node_ptr>& operands) const {
    const std::int64_t terms = last_extent(*operands[0]);
    slices all = cut(operands[0], logits_);
    const slices weights =
        logits_.as<product_node>()->has_quantized_weights()
            ? slices(count(), operands[1])
            : shared(make_reshape(operands[1], {1, region_.width(logits_), terms}), count());
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::int64_t n = all[i]->shape[0];
      all[i] = make_node(logits_.kind, logits_.type, {n, region_.width(logits_)},
                         {make_reshape(all[i], {n, 1, terms}), weights[i]});
    }
    return all;
  }

  /// The slices of operand k of `x`, which has become `y`.
  slices of_operand(const node& x, std::size_t k, const node_ptr& y) const {
    if (const auto found = made_.find(x.operands[k].get()); found != made_.end())
      return found->second;
    if (y->count() == 1 || (region_.has_rows(x) && y->count() == last_extent(*y)))
      return shared(make_reshape(y, {1, y->count()}), count());
    const shape all =
        region_.has_rows(x) ? x.shape.with(x.shape.size() - 1, last_extent(*y)) : x.shape;
    return cut(make_broadcast("grad", y, all), x);
  }

  slices of_node(const node& x, const std::vector<node_ptr>& operands) const {
    const auto* named = x.as<composite_node>();
    const std::int64_t width = region_.width(x);
    std::vector<slices> inputs;
    for (std::size_t k = named != nullptr ? operands.size() - 1 : 0; k < operands.size(); ++k)
      inputs.push_back(of_operand(x, k, operands[k]));
    if (const auto* view = x.as<view_node>()) {
      for (node_ptr& y : inputs[0]) {
        if (y->shape[1] != width) y = part(y, 1, view->layout.offset % y->shape[1], width);
      }
      return inputs[0];
    }
    node_kind kind = x.kind;
    if (auto* reduce = std::get_if<reduce_node>(&kind)) reduce->axes = {1};
    if (auto* gather = std::get_if<gather_node>(&kind)) gather->axis = 1;

    slices all;
    for (std::size_t i = 0; i < count(); ++i) {
      std::vector<node_ptr> own;
      own.reserve(inputs.size());
      for (const slices& input : inputs) own.push_back(input[i]);
      const shape extents{std::min(each_, region_.rows() - static_cast<std::int64_t>(i) * each_),
                          width};
      all.push_back(named == nullptr || named->axes.empty() ? make_node(kind, x.type, extents, own)
                    : x.type == dtype::f32
                        ? normalized_rows<Single>(*named, own[0])
                        : normalized_rows<deferred<double, Single>>(*named, own[0]));
    }
    return all;
  }

  template <class W>
  static node_ptr normalized_rows(const composite_node& named, const node_ptr& x) {
    return (named.name == "softmax" ? softmax(expr<W>(x), 1) : log_softmax(expr<W>(x), 1))
        .untyped();
  }

  const node& logits_;
  const region& region_;
  std::int64_t each_;
  std::unordered_map<const node*, slices> made_;
};

}  // namespace samebits::detail::gradients
