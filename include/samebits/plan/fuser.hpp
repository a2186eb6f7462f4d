#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "samebits/graph/shortcut.hpp"
#include "samebits/plan/finish.hpp"
#include "samebits/plan/operand_indices.hpp"
#include "samebits/plan/product_indices.hpp"
#include "samebits/plan/storing.hpp"

// The fuser turns the nodes that a stage must write into the steps of its body. It works from those
// targets down, and follows each node at each index at which it is needed. It stops, and leaves a
// node to be stored by an earlier stage, when:
//
// - the node is stored already;
// - the body is full;
// - the node is a reduction over other elements than the body's first one, or lies under a window
//   or in a piece of a concatenation;
// - the node is a window under a broadcast, or leads to a window and lies under another;
// - the node is a product that is needed at several indices or under a broadcast, or the body has
//   more than maps besides; or the body has a product, and the node is not a map;
// - the node is an operand of a scaled product;
// - the node is a routine, or a shortcut whose reductions could not join the body;
// - the node lies under a gather, and is neither a map nor a gather, or has an index that would
//   divide the gather's positions;
// - computing it here would cost more than reading it, by the rules in storing.hpp.

namespace samebits::detail {

/// A node that is not empty, and where its values go. Its shape broadcasts to the first target's.
struct target {
  enum class duty : std::uint8_t {
    compute,
    compute_or_defer,  ///< It is an output, which may as well be stored first.
    copy,              ///< From where it is stored.
  };

  const node* value;
  layout out;
  duty must = duty::compute;
};

struct fusion_limits {
  int arguments = 128;  ///< Estimated, in words of eight bytes.
  std::size_t steps = 512;
};

class fuser {
 public:
  /// Without a context, nothing is stored but what cannot be fused.
  ///
  /// A reshape may need an axis to be split in two for its index to stay affine. That shows only
  /// on the way down, so the fuser then starts again with that axis split.
  static fused run(const vector<target>& targets, const fusion_limits& limits = {},
                   const fusion_context* context = nullptr) {
    constexpr std::size_t most_axes = 12;
    vector<std::int64_t> extents;
    for (const std::int64_t extent : targets.front().value->shape) {
      if (extent > 1) extents.push_back(extent);
    }
    while (true) {
      fuser attempt(targets, limits, context, extents);
      attempt.grow();
      const auto split = attempt.space().wanted_split;
      if (!split || split->axis >= extents.size() || extents.size() == most_axes ||
          attempt.changes_terms(split->axis)) {
        return finished(std::move(attempt.draft_));
      }
      extents[split->axis] /= split->inner;
      extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(split->axis + 1), split->inner);
    }
  }

 private:
  using role = variable::role;

  // The words of arguments that each part of a body takes.
  static constexpr int tensor_words = 2;  // a pointer and a base
  static constexpr int guard_words = 2;   // an offset and an extent
  static constexpr int scalar_words = 1;

  /// Starts with a body that only asks for the targets.
  fuser(const vector<target>& targets, const fusion_limits& limits, const fusion_context* context,
        const vector<std::int64_t>& extents)
      : targets_(targets), limits_(limits), context_(context) {
    for (const std::int64_t extent : extents)
      body_.axes.push_back(space().add({role::axis, extent}));
    // An axis was split because some index does not run on along it.
    const shape& results = targets.front().value->shape;
    draft_.reduces_several_axes =
        context == nullptr || context->costs.divides_indices ||
        std::ssize(extents) ==
            std::count_if(results.begin(), results.end(), [](std::int64_t n) { return n > 1; });
    open_scope({}, {});
    const affine index = space().index_over(body_.axes);
    for (const target& t : targets) {
      draft_.takes_product &= t.value->count() == targets.front().value->count();
      const affine own = draft_.broadcast_index(*t.value, targets.front().value->shape, index);
      if (t.must != target::duty::copy) computed_.insert(t.value);
      body_.stores.push_back({request(t.value, 0, own), space().through(t.out, own)});
      words_ += tensor_words;
    }
  }

  /// Expands the open steps, or leaves them as loads. The deepest goes first, so that by its turn
  /// all that could share it have asked for it.
  void grow() {
    const auto is_shallower = [&](step_id a, step_id b) {
      return body_.steps[a].source->depth < body_.steps[b].source->depth;
    };
    while (!open_.empty()) {
      const step_id id = *std::max_element(open_.begin(), open_.end(), is_shallower);
      const node* x = body_.steps[id].source;
      if (!is_better_stored(*x) && expand(id)) {
        if (!left_.contains(x)) computed_.insert(x);
      } else {
        leave(x);
      }
      open_.erase_value(id);
    }
  }

  index_space& space() { return body_.space; }

  /// Whether the results of the body's product differ in their terms along `v`, which must then
  /// stay whole.
  bool changes_terms(variable_id v) const {
    if (!body_.product()) return false;
    const step& s = body_.steps[*body_.product()];
    const product_step& product = *s.as<product_step>();
    const auto follows = [&](variable_id guard) { return body_.space[guard].source[v] != 0; };
    const vector<variable_id>& places = body_.scopes[s.inner_scopes[0]].guards;
    return (product.of->is_causal && follows(product.reach)) ||
           (product.of->is_transposed && std::any_of(places.begin(), places.end(), follows));
  }

  const target* target_of(const node* x) const {
    for (const target& t : targets_) {
      if (t.value == x && t.must != target::duty::copy) return &t;
    }
    return nullptr;
  }

  bool is_stored(const node* x) const {
    return context_ != nullptr && context_->usage.stored.contains(x) && target_of(x) == nullptr;
  }

  void leave(const node* x) {
    left_.insert(x);
    computed_.erase(x);
  }

  void keep_as_load(step_id id) {
    if (!open_.contains(id)) return;
    open_.erase_value(id);
    leave(body_.steps[id].source);
  }

  // Asking for values.

  /// The step for `x` at row-major `index`. Until it is expanded, it loads the stored `x`.
  step_id request(const node* x, scope_id in_scope, affine index) {
    while (true) {
      if (x->as<view_node>() && can_see_through({x, in_scope, index})) {
        index = space().through(x->as<view_node>()->layout, index);
        x = x->operands[0].get();
        continue;
      }
      const node* const whole = x;
      if (!x->as<concat_node>() || is_stored(x) || target_of(x) ||
          !narrow_to_piece(draft_, x, index))
        break;
      computed_.insert(whole);
    }
    step wanted{x, in_scope, index};
    if (const auto* constant = x->as<constant_node>()) {
      wanted = {x, 0, affine(), scalar_step{constant->slot}};
    } else if (x->as<index_node>() && !space().is_gathered(index)) {
      wanted.does = index_step{};
    } else if (const auto* leaf = x->as<leaf_node>();
               leaf != nullptr && !is_stored(x) &&
               space().can_go_through(leaf->data.layout, index)) {
      wanted = {x, in_scope, space().through(leaf->data.layout, index), load_step{false}};
    }
    for (step_id id = 0; id < body_.steps.size(); ++id) {
      const step& s = body_.steps[id];
      const bool is_alike = !x->operands.empty() || s.loads_stored() == wanted.loads_stored();
      if (s.source == x && s.scope == wanted.scope && s.at == wanted.at && is_alike) return id;
    }
    words_ += wanted.as<scalar_step>() ? scalar_words : tensor_words;
    if (wanted.loads_stored() && !is_stored(x)) open_.push_back(body_.steps.size());
    body_.steps.push_back(std::move(wanted));
    return body_.steps.size() - 1;
  }

  /// Whether to go on to what a view shows, which costs only variables. The exception is a view of
  /// a small part of a computed value: if that part is worth storing, the view is what gets stored.
  bool can_see_through(const step& view) {
    const node& x = *view.source;
    if (!space().can_go_through(x.as<view_node>()->layout, view.at)) return false;
    if (target_of(&x) != nullptr) return true;
    // A variable costs a kernel about two words of arguments. The first few are always allowed.
    const std::int64_t most_variables = 16 + limits_.arguments / 2;
    if (x.as<view_node>()->is_copied) return false;
    if (is_stored(&x) || std::ssize(space().variables) >= most_variables) return false;
    const node& whole = *x.operands[0];
    const bool narrows = !whole.operands.empty() && 2 * x.count() <= whole.count();
    return !narrows || !is_better_stored(x, {&view});
  }

  // Deciding what to store.

  /// One answer serves all the steps of a node.
  bool is_better_stored(const node& x) {
    const auto [known, is_new] = better_stored_.try_emplace(&x);
    if (!is_new) return known->second;
    vector<const step*> steps;
    for (const step_id id : open_) {
      if (body_.steps[id].source == &x) steps.push_back(&body_.steps[id]);
    }
    return known->second = is_better_stored(x, steps);
  }

  bool is_better_stored(const node& x, const vector<const step*>& steps) const {
    const target* as_target = target_of(&x);
    if (context_ == nullptr || (as_target && as_target->must == target::duty::compute))
      return false;
    const graph_usage& usage = context_->usage;
    demand asked{0, usage.other_stages(&x, computed_), usage.readable_outputs.contains(&x), 0};
    for (const target& t : targets_) asked.stage_bytes += 2 * static_cast<double>(t.value->bytes());
    return detail::is_better_stored(*context_, draft_, x, steps, asked);
  }

  // Expanding a step into its operator and its operands.

  /// False if the step must stay a load.
  bool expand(step_id id) {
    step s = body_.steps[id];
    const node& x = *s.source;
    if (!has_room_for(x) && target_of(&x) == nullptr) return false;
    const bool expanded = match(
        x.kind,
        // `request` makes the steps of these, and leaves open only those that are to be stored.
        [](const leaf_node&) { return false; }, [](const constant_node&) { return false; },
        [](const index_node&) { return false; }, [](const view_node&) { return false; },
        [](const routine_node&) { return false; },
        [](const composite_node&) { return false; },  // `normalized` has opened them all.
        [&](const map_node& map) {
          return draft_.can_reach_operands(s) && !spoils_shortcut(s) && expand_map(s, map);
        },
        [&](const gather_node& gather) { return expand_gather(s, gather); },
        [&](const check_node& check) { return expand_check(s, check); },
        [&](const concat_node& concat) {
          return !draft_.has_product() && !space().is_gathered(s.at) && expand_concat(s, concat);
        },
        [&](const product_node& product) {
          return draft_.can_fold_here(x, s) && is_asked_once(x) && expand_product(s, product);
        },
        [&](const window_node& window) {
          return draft_.can_fold_here(x, s) && expand_window(s, window);
        },
        [&](const reduce_node& reduce) {
          const bool fits =
              reduce.segment > 0 ? target_of(&x) != nullptr : draft_.can_fold_here(x, s);
          return fits && expand_reduce(s, reduce);
        });
    if (!expanded) return false;
    words_ -= tensor_words;
    body_.steps[id] = std::move(s);
    return true;
  }

  /// Whether the operands of `x` fit, should each of them be a tensor, in place of `x` itself.
  bool has_room_for(const node& x) const {
    const int each = x.as<map_node>() ? tensor_words : tensor_words + guard_words;
    const int added = each * static_cast<int>(x.operands.size()) - tensor_words;
    return words_ + added <= limits_.arguments && body_.steps.size() < limits_.steps;
  }

  /// Whether the reductions of a shortcut would get stages of their own, and so all be computed.
  bool spoils_shortcut(const step& s) {
    const node& x = *s.source;
    if (!is_shortcut(x) || target_of(&x) != nullptr || context_ == nullptr ||
        !context_->usage.may_store(x))
      return false;
    const node& applies = *x.operands[shortcut_parts::applies];
    const step row{&applies, s.scope, draft_.broadcast_index(applies, x.shape, s.at)};
    return !draft_.can_fold_here(*deciding_reduction(x), row);
  }

  bool expand_map(step& s, const map_node& map) {
    s.does = map_step{map.function};
    for (const node_ptr& operand : s.source->operands) {
      const affine index = draft_.broadcast_index(*operand, s.source->shape, s.at);
      s.operands.push_back(request(operand.get(), s.scope, index));
    }
    return true;
  }

  bool expand_concat(step& s, const concat_node& concat) {
    s.does = concat_step{};
    affine along = draft_.coordinate(s.source->shape, concat.axis, s.at);

    // The channels of a pixel are all computed at once, so they may as well share their steps.
    const bool are_channels = s.source->shape[concat.axis] == std::ssize(s.source->operands) &&
                              body_.axes.size() > 1 && along == affine::of(body_.axes.back()) &&
                              std::abs(body_.stores[0].at[body_.axes.back()]) == 1;
    for (const node_ptr& piece : s.source->operands) {
      const std::int64_t extent = piece->shape[concat.axis];
      const variable_id guard = space().add({role::bounded, extent, along});
      draft::scope_facts facts = draft_.facts[s.scope];
      facts.visits *= static_cast<double>(piece->count()) / static_cast<double>(s.source->count());
      s.inner_scopes.push_back(open_scope({{guard}, {}}, facts));
      // Where a piece of extent 1 counts, its coordinate is 0.
      const affine index =
          draft_.index_in(*piece, s, {concat.axis}, {extent > 1 ? guard : no_variable});
      s.operands.push_back(
          request(piece.get(), are_channels ? s.scope : s.inner_scopes.back(), index));
      along.offset -= extent;
    }
    return true;
  }

  bool expand_window(step& s, const window_node& window) {
    s.does = window_step{&window};
    const node& operand = *s.source->operands[0];
    scope inner;
    const affine index = index_under_window(draft_, s, window, inner);
    const double visits = draft_.facts[s.scope].visits *
                          visits_under(window, context_ != nullptr && context_->costs.shares_taps);
    s.inner_scopes = {open_scope(inner, {.under_window = true, .visits = visits})};
    s.operands = {request(&operand, s.inner_scopes[0], index)};
    // An inner window must be stored. Storing the operand instead takes no more passes, and
    // computes the maps between the two windows once, and not for each tap.
    if (reaches_window(operand)) keep_as_load(s.operands[0]);
    return true;
  }

  bool is_asked_once(const node& x) const {
    const auto is_its = [&](const step& s) { return s.source == &x; };
    return std::count_if(body_.steps.begin(), body_.steps.end(), is_its) == 1;
  }

  bool expand_product(step& s, const product_node& product) {
    constexpr double tile_side = 128;  // A GPU's largest, and about that of a CPU's blocks.
    const auto found = product_indices::find(draft_, s, product);
    if (!found) return false;
    s.does = found->does;
    const double terms = product.segment > 0 ? static_cast<double>(product.segment)
                                             : draft_.count_over(found->scopes[0].taps);
    for (std::size_t side = 0; side < 2; ++side) {
      // An element serves the results along the axes that do not move it, within one tile.
      const double served = draft_.count_over(draft_.unused_axes(found->operands[side]));
      const double visits = terms / std::min(served, tile_side);
      s.inner_scopes.push_back(
          open_scope(found->scopes[side], {.under_product = true, .visits = visits}));
      s.operands.push_back(
          request(s.source->operands[side].get(), s.inner_scopes[side], found->operands[side]));
    }
    // Any further operand goes with the first.
    for (std::size_t k = 2; k < s.source->operands.size(); ++k)
      s.operands.push_back(
          request(s.source->operands[k].get(), s.inner_scopes[0], found->operands[0]));
    for (const step_id operand : s.operands) {
      if (product.is_scaled()) keep_as_load(operand);
    }
    return true;
  }

  bool expand_reduce(step& s, const reduce_node& reduce) {
    reduce_step does{reduce.by};
    const affine index = reduce.segment > 0 ? index_under_segments(draft_, s, reduce, does.guard)
                                            : index_under_reduction(draft_, s, reduce);
    s.does = does;
    s.operands = {request(s.source->operands[0].get(), 0, index)};
    return true;
  }

  /// The operand is followed with a new variable in its index, down to the loads.
  bool expand_gather(step& s, const gather_node& gather) {
    if (draft_.has_product() || !draft_.can_reach_operands(s)) return false;
    draft_.takes_product = false;
    s.does = gather_step{};
    const node& operand = *s.source->operands[0];
    const node& positions = *s.source->operands[1];
    const affine at = draft_.broadcast_index(positions, s.source->shape, s.at);
    const step_id picks = request(&positions, s.scope, at);
    const variable_id v = draft_.gathered_by(s, picks, at);
    s.operands = {request(&operand, s.scope, draft_.index_in(operand, s, {gather.axis}, {v})),
                  picks};
    return true;
  }

  /// Under a gather there would be no telling which elements are real.
  bool expand_check(step& s, const check_node& check) {
    if (draft_.has_product() || space().is_gathered(s.at)) return false;
    draft_.takes_product = false;
    s.does = check_step{&check.rule};
    s.operands = {request(s.source->operands[0].get(), s.scope, s.at)};
    return true;
  }

  scope_id open_scope(const scope& inner, const draft::scope_facts& facts) {
    words_ += guard_words * static_cast<int>(inner.guards.size());
    body_.scopes.push_back(inner);
    draft_.facts.push_back(facts);
    return body_.scopes.size() - 1;
  }

  /// Whether a window is among the nearest maps and views under `x`.
  bool reaches_window(const node& x) const {
    constexpr std::size_t nearest = 64;
    vector<const node*> seen{&x};
    for (std::size_t i = 0; i < std::min(seen.size(), nearest); ++i) {
      const node& y = *seen[i];
      if (is_stored(&y)) continue;
      if (y.as<window_node>()) return true;
      if (!y.as<map_node>() && !y.as<view_node>()) continue;
      for (const node_ptr& operand : y.operands) seen.push_back(operand.get());
    }
    return false;
  }

  const vector<target>& targets_;
  fusion_limits limits_;
  const fusion_context* context_;

  draft draft_;
  fused& body_ = draft_.body;
  vector<step_id> open_;  // asked for, and not yet expanded
  int words_ = 0;
  std::unordered_set<const node*> computed_;  // here, at every index that was asked for
  std::unordered_set<const node*> left_;      // to an earlier stage, at some index
  std::unordered_map<const node*, bool> better_stored_;
};

}  // namespace samebits::detail
