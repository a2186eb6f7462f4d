#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/nn/softmax.hpp"
#include "samebits/transforms/gradients/site.hpp"
#include "samebits/transforms/gradients/variables.hpp"
#include "samebits/transforms/gradients/walk.hpp"

namespace samebits::detail::gradients {

/// Rewrites a loss over a large vocabulary to take its rows in slices, with the same bits. A plan
/// can then finish each slice's backward pass before it computes the next one's logits.
///
/// The *region* is a large matrix product, and all that is computed from it row by row. Each of its
/// nodes is seen as a matrix with the product's rows. Only narrow ones may be used outside it.
template <class Single>
class sliced_loss {
 public:
  static node_ptr of(node_ptr loss, const variables<>& by) {
    const node_ptr whole = loss;  // It keeps the nodes alive.
    for (const node* x : reached_from({&whole, 1}, inputs_of)) {
      if (rows_in_a_slice(*x) > 0) loss = sliced_loss(*x, by).rewritten(loss);
    }
    return loss;
  }

 private:
  using slices = std::vector<node_ptr>;

  static std::int64_t last_extent(const node& x) {
    return x.shape.empty() ? 1 : x.shape[x.shape.size() - 1];
  }

  /// A power of two of runs, so that the weights' gradient keeps its tree. It is 0 unless `x` is a
  /// product with one matrix of weights that is worth slicing.
  static std::int64_t rows_in_a_slice(const node& x) {
    constexpr std::int64_t most_logits = 1 << 26;
    const auto* product = x.as<product_node>();
    if (product == nullptr || !product->stride.empty() || product->has_quantized_weights() ||
        !is_floating(x.type))
      return 0;
    const std::int64_t columns = last_extent(x);
    const std::int64_t terms = last_extent(*x.operands[1]);
    // Each slice gives a whole gradient of the weights, which must be small beside its logits.
    const std::int64_t each =
        std::max(power_of_two_within(std::max(most_logits / columns, run_length)),
                 power_of_two_from(2 * terms));
    const bool has_one_matrix = x.operands[1]->count() == columns * terms;
    return has_one_matrix && x.count() > std::max(most_logits, each * columns) ? each : 0;
  }

  sliced_loss(const node& logits, const variables<>& by)
      : logits_(logits),
        by_(by),
        rows_(logits.count() / last_extent(logits)),
        each_(rows_in_a_slice(logits)) {}

  std::int64_t width(const node& x) const { return x.count() / rows_; }
  bool has_rows(const node& x) const { return last_extent(x) * rows_ == x.count(); }
  bool is_wide(const node& x) const {
    return region_.contains(&x) && 8 * width(x) > width(logits_);
  }
  std::size_t count() const { return static_cast<std::size_t>(divide_up(rows_, each_)); }

  /// Whether `x` works row by row on its inputs, of which some are in the region.
  bool is_rowwise(const node& x) const {
    const node& first = *inputs_of(x)[0];
    const dims last{first.shape.size() - (first.shape.empty() ? 0 : 1)};
    const bool along_rows = region_.contains(&first) && has_rows(first);
    if (x.as<map_node>()) {
      return std::all_of(x.operands.begin(), x.operands.end(), [&](const node_ptr& y) {
        return !region_.contains(y.get()) || y->count() == x.count() ||
               (has_rows(x) && has_rows(*y) && width(*y) == 1);
      });
    }
    if (const auto* view = x.as<view_node>())
      return view->layout.is_dense() && x.count() == first.count();
    if (const auto* reduce = x.as<reduce_node>()) return along_rows && reduce->axes == last;
    if (const auto* gather = x.as<gather_node>()) return along_rows && dims{gather->axis} == last;
    if (is_named(x, "softmax") || is_named(x, "log_softmax"))
      return along_rows && x.as<composite_node>()->axes == last;
    return x.operands.size() == 1 && (is_named(x, marks::stop) || is_named(x, marks::alias));
  }

  /// Whether there is a region that no wide node leaves, and no variable depends on.
  bool find_region(const node_ptr& loss) {
    std::unordered_set<const node*> later;
    for (const node* x : reached_from({&loss, 1}, inputs_of)) {
      const auto any_input = [&](auto test) {
        const auto inputs = inputs_of(*x);
        return std::any_of(inputs.begin(), inputs.end(),
                           [&](const node_ptr& y) { return test(*y); });
      };
      if (x != &logits_ && !any_input([&](const node& y) { return later.contains(&y); })) continue;
      later.insert(x);
      if (by_.contains(*x)) return false;
      if (x == &logits_ ||
          (any_input([&](const node& y) { return region_.contains(&y); }) && is_rowwise(*x))) {
        region_[x];
      } else if (any_input([&](const node& y) { return is_wide(y); })) {
        return false;
      }
    }
    return !region_.empty();
  }

  node_ptr rewritten(const node_ptr& loss) {
    if (!find_region(loss)) return loss;
    return flat_graph({loss}).rebuild([&](const node& x, std::vector<node_ptr> operands) {
      if (!region_.contains(&x)) return x.with(std::move(operands));
      const slices& made = region_[&x] =
          &x == &logits_ ? of_logits(operands) : of_node(x, operands);
      if (is_wide(x)) return x.shared_from_this();
      slices stored;
      for (const node_ptr& part : made) stored.push_back(make_stored(part));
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

  /// The slices of `x` in the shape (rows, others...).
  slices cut(const node_ptr& x, const dims& others) const {
    const node_ptr rows = make_reshape(x, followed_by({rows_}, others));
    slices all;
    for (std::int64_t first = 0; first < rows_; first += each_)
      all.push_back(make_view(
          rows, [&](const layout& from) { return from.sliced(0, first, first + each_); }));
    return all;
  }

  slices of_logits(const std::vector<node_ptr>& operands) const {
    const std::int64_t terms = last_extent(*operands[0]);
    slices all = cut(operands[0], {1, terms});
    const slices weights = shared(make_reshape(operands[1], {1, width(logits_), terms}), count());
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = make_node(logits_.kind, logits_.type, {all[i]->shape[0], width(logits_)},
                         {all[i], weights[i]});
    return all;
  }

  /// The slices of operand k of `x`, which has become `y`.
  slices of_operand(const node& x, std::size_t k, const node_ptr& y) const {
    if (const auto found = region_.find(x.operands[k].get()); found != region_.end())
      return found->second;
    if (y->count() == 1 || (has_rows(x) && y->count() == last_extent(*y)))
      return shared(make_reshape(y, {1, y->count()}), count());
    const shape all = has_rows(x) ? x.shape.with(x.shape.size() - 1, last_extent(*y)) : x.shape;
    return cut(make_broadcast("grad", y, all), {all.count() / rows_});
  }

  slices of_node(const node& x, const std::vector<node_ptr>& operands) const {
    const auto* named = x.as<composite_node>();
    std::vector<slices> inputs;
    for (std::size_t k = named != nullptr ? operands.size() - 1 : 0; k < operands.size(); ++k)
      inputs.push_back(of_operand(x, k, operands[k]));
    if (x.as<view_node>()) return inputs[0];
    node_kind kind = x.kind;
    if (auto* reduce = std::get_if<reduce_node>(&kind)) reduce->axes = {1};
    if (auto* gather = std::get_if<gather_node>(&kind)) gather->axis = 1;

    slices all;
    for (std::size_t i = 0; i < count(); ++i) {
      std::vector<node_ptr> own;
      own.reserve(inputs.size());
      for (const slices& input : inputs) own.push_back(input[i]);
      const shape extents{std::min(each_, rows_ - static_cast<std::int64_t>(i) * each_), width(x)};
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
  const variables<>& by_;
  std::int64_t rows_;
  std::int64_t each_;
  std::unordered_map<const node*, slices> region_;
};

}  // namespace samebits::detail::gradients
