#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/plan/in_place.hpp"
#include "samebits/plan/normalize.hpp"
#include "samebits/plan/order.hpp"
#include "samebits/plan/related_outputs.hpp"
#include "samebits/plan/routine_body.hpp"
#include "samebits/plan/siblings.hpp"
#include "samebits/plan/stored_products.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// Cuts a graph into stages, from the outputs down. Each stage is as much as the fuser will fuse
/// and the machine accepts. What the fuser leaves is stored, and gets a stage of its own in turn.
class partitioner {
 public:
  /// Nothing if the machine gives up, or finds a single operator too large.
  static std::optional<plan> run(const flat_graph& graph, const placements& where, machine& on) {
    const flat_graph normal(normalized(graph, where.inputs, on));
    partitioner cut(normal, where, on);
    if (!cut.make_output_stages() || !cut.make_stored_stages()) return std::nullopt;
    plan made{normal.roots(), stage_order::of(std::move(cut.stages_), cut.overlaps_), {}};
    made.memory = memory_plan(lifetimes(made.stages, cut.temporaries_), on.largest_buffer);
    return made;
  }

 private:
  using role = buffer_id::role;
  using duty = target::duty;

  static constexpr std::size_t most_outputs_of_a_stage = 8;

  enum class outcome : std::uint8_t {
    made,
    targets_stored,  // No stage was made, because some of its outputs get stages of their own.
    too_large,
    given_up,
  };

  partitioner(const flat_graph& graph, const placements& where, machine& on)
      : roots_(graph.roots()), where_(where), machine_(on), usage_(graph) {
    const auto is_shared = [](const placement& x) { return x.shared.how != overlap::none; };
    outputs_overlap_ = std::any_of(where.outputs.begin(), where.outputs.end(), is_shared);
    overlaps_ =
        outputs_overlap_ || std::any_of(where.inputs.begin(), where.inputs.end(), is_shared);

    // The largest outputs lead. Those that overlap are taken last first, and so run in order.
    std::multimap<std::int64_t, std::size_t> in_turn;
    for (std::size_t i = 0; i < roots_.size(); ++i) {
      if (roots_[i]->count() == 0) continue;
      in_turn.emplace(outputs_overlap_ ? -static_cast<std::int64_t>(i) : -roots_[i]->count(), i);
      if (overlaps_ && !outputs_overlap_ && is_scatter_in_place(graph, where, i))
        in_place_.push_back(i);
      if (can_read_back(i)) usage_.readable_outputs.insert(roots_[i].get());
      if (outputs_overlap_) store(roots_[i].get());
    }
    for (const auto& [turn, i] : in_turn) waiting_.push_back(i);

    for (const node* x : products_to_store(graph)) store(x);

    const bool updates_many = overlaps_ && waiting_.size() > in_place_.size() + 1;
    if (updates_many || waiting_.size() > most_outputs_of_a_stage)
      related_ = related_outputs(roots_);
    // An update in place runs last, and only what is small should wait for it. One of several
    // outputs would also slow down a large product.
    for (const node* x : related_.folds(updates_many)) {
      if (x->bytes() < x->operands[0]->bytes() + x->operands.back()->bytes()) store(x);
    }
  }

  /// Whether an output can serve as the dense buffer of its value.
  bool can_read_back(std::size_t output) const {
    const placement& out = where_.outputs[output];
    return (!overlaps_ || in_place_.contains(output)) && out.readable && out.layout.is_dense() &&
           out.layout.offset == 0;
  }

  bool make_output_stages() {
    const std::size_t most_outputs = outputs_overlap_ ? 1 : most_outputs_of_a_stage;
    for (std::size_t most = most_outputs; !waiting_.empty();) {
      interruption::point();
      stage next = next_outputs(most);
      const bool is_single = next.targets.size() == 1;
      switch (make(std::move(next))) {
        case outcome::made: most = most_outputs; break;
        case outcome::targets_stored: break;
        case outcome::too_large:
          if (is_single) return false;
          most = 1;
          break;
        case outcome::given_up: return false;
      }
    }
    return true;
  }

  /// The first output that waits, and up to `most` in all whose shapes broadcast to its own. Of
  /// many outputs, those that are related go together.
  stage next_outputs(std::size_t most) const {
    stage next;
    for (const std::size_t i : waiting_) {
      const node* x = roots_[i].get();
      if (next.targets.size() == most) break;
      const shape& first = roots_[waiting_[0]]->shape;
      const bool is_apart =
          !related_.may_join(i, waiting_[0]) || (overlaps_ && x->count() < first.count());
      if (!broadcasts_to(x->shape, first) || (is_apart && roots_.size() > most_outputs_of_a_stage))
        continue;
      next.targets.push_back({x, where_.outputs[i].layout,
                              usage_.stored.contains(x) ? duty::copy : duty::compute_or_defer});
      next.writes.push_back({role::output, i});
    }
    return next;
  }

  /// The deepest node goes first, so that all who need a node have asked for it by its turn.
  bool make_stored_stages() {
    while (!pending_.empty()) {
      interruption::point();
      const stage next = next_stored();
      const outcome together = make(next);
      if (together == outcome::made) continue;
      if (together != outcome::too_large || next.targets.size() == 1) return false;
      for (std::size_t k = 0; k < next.targets.size(); ++k) {
        stage alone;
        alone.targets = {next.targets[k]};
        alone.writes = {next.writes[k]};
        if (make(std::move(alone)) != outcome::made) return false;
      }
    }
    return true;
  }

  /// The first node that is pending, and its siblings.
  stage next_stored() {
    constexpr std::size_t most_targets = 4;
    constexpr int most_tried = 16;
    stage next;
    const auto take = [&](auto at) {
      const node* x = pending_.extract(at).mapped();
      next.targets.push_back({x, layout::dense(x->shape)});
      next.writes.push_back(home_of_.at(x));
    };
    take(pending_.begin());
    auto other = pending_.begin();
    for (int tried = 0; tried < most_tried && other != pending_.end(); ++tried) {
      const auto at = other++;
      if (next.targets.size() < most_targets && are_siblings(*next.targets[0].value, *at->second))
        take(at);
    }
    return next;
  }

  /// Fuses the targets of `next`, and less and less until the machine accepts the result.
  outcome make(stage next) {
    const fusion_context context{usage_, machine_.costs, machine_.largest_buffer};
    next.number = stages_.size();
    for (fusion_limits limits = machine_.limits;;) {
      next.body = next.routine() ? body_of_routine(*next.targets[0].value)
                                 : fuser::run(next.targets, limits, &context);
      if (store_targets_of(next)) return outcome::targets_stored;
      const vector<const node*> newly_stored = name_reads(next);
      switch (machine_.lower(next)) {
        case machine::verdict::accepted:
          accept(std::move(next), newly_stored);
          return outcome::made;
        case machine::verdict::give_up: return outcome::given_up;
        case machine::verdict::too_large: break;
      }
      if (limits.arguments <= 1) return outcome::too_large;
      limits = {limits.arguments * 3 / 4, limits.steps * 3 / 4};
    }
  }

  /// Stores the outputs that the fuser has left to another stage. If writing them directly would
  /// spoil an input, it stores that if it is small, and otherwise all of them. Returns whether it
  /// stored anything.
  bool store_targets_of(const stage& next) {
    if (next.targets[0].must == duty::compute) return false;
    const step* const at_risk = clobbered_load(next);
    const bool all = at_risk != nullptr;
    if (all && 16 * at_risk->source->bytes() <= next.targets[0].value->bytes() &&
        store(at_risk->source))
      return true;
    bool any = false;
    for (const target& t : next.targets) {
      const auto loads_it = [&](const step& s) { return s.source == t.value && s.loads_stored(); };
      const vector<step>& steps = next.body.steps;
      if (all || std::any_of(steps.begin(), steps.end(), loads_it)) any |= store(t.value);
    }
    return any;
  }

  /// A load of an input that a stage which writes outputs could change too soon, or null. An input
  /// that shares memory with an output is safe only if each of its elements is read just once, at
  /// the index that then overwrites it.
  const step* clobbered_load(const stage& next) const {
    const auto is_at_risk = [&](const step& s) {
      if (!s.as<load_step>() || s.loads_stored()) return false;
      const placement& input = where_.inputs[s.source->as<leaf_node>()->slot];
      if (input.shared.how == overlap::none) return false;
      const buffer_id output{role::output, input.shared.output};
      const auto k = static_cast<std::size_t>(
          std::find(next.writes.begin(), next.writes.end(), output) - next.writes.begin());
      const bool is_read_once = s.scope == 0 && s.lookups.empty();
      if (input.shared.how == overlap::partial || !is_read_once || k == next.writes.size()) {
        return true;
      }
      const layout& out = next.targets[k].out;
      affine in_output = s.at;
      in_output.offset += out.offset - input.layout.offset;
      return in_output != next.body.stores[k].at || out.shape.count() != next.body.points();
    };
    const step* const found =
        std::find_if(next.body.steps.begin(), next.body.steps.end(), is_at_risk);
    return found != next.body.steps.end() ? found : nullptr;
  }

  /// Gives each load its buffer. Returns the nodes that would have to be stored for that, in the
  /// order in which `store` will give them those same buffers.
  vector<const node*> name_reads(stage& next) const {
    vector<const node*> newly_stored;
    small_map<const node*, buffer_id> new_homes;
    std::size_t temporaries = temporaries_;
    next.reads.clear();
    for (step_id id = 0; id < next.body.steps.size(); ++id) {
      const step& s = next.body.steps[id];
      if (!s.as<load_step>()) continue;
      if (!s.loads_stored()) {
        next.reads[id] = {role::input, s.source->as<leaf_node>()->slot};
      } else if (const auto known = home_of_.find(s.source); known != home_of_.end()) {
        next.reads[id] = known->second;
      } else {
        if (!new_homes.contains(s.source)) {
          new_homes[s.source] = new_home(s.source, temporaries);
          newly_stored.push_back(s.source);
        }
        next.reads[id] = new_homes[s.source];
      }
    }
    next.first_scratch = temporaries;
    next.scratch_bytes.clear();
    return newly_stored;
  }

  /// The output that `x` is still to be written to, if that can be read, or else the next of the
  /// `temporaries`.
  buffer_id new_home(const node* x, std::size_t& temporaries) const {
    if (usage_.readable_outputs.contains(x)) {
      for (const std::size_t i : waiting_) {
        if (roots_[i].get() == x && can_read_back(i)) return {role::output, i};
      }
    }
    return {role::temporary, temporaries++};
  }

  /// Gives `x` a buffer and, later, a stage. Returns false if it has them already.
  bool store(const node* x) {
    if (!usage_.stored.insert(x).second) return false;
    const buffer_id home = home_of_[x] = new_home(x, temporaries_);
    if (home.is == role::output) waiting_.erase_value(home.index);
    usage_.finished.erase(x);
    pending_.emplace(-shared_depth(*x), x);
    return true;
  }

  void accept(stage made, const vector<const node*>& newly_stored) {
    for (const node* x : newly_stored) store(x);
    temporaries_ += made.scratch_bytes.size();
    for (const step& s : made.body.steps) {
      if (!usage_.stored.contains(s.source)) usage_.finished.insert(s.source);
    }
    for (std::size_t k = 0; k < made.targets.size(); ++k) {
      if (made.targets[k].must != duty::copy) usage_.finished.insert(made.targets[k].value);
      if (made.writes[k].is != role::output) continue;
      waiting_.erase_value(made.writes[k].index);
      usage_.readable_outputs.erase(made.targets[k].value);
    }
    stages_.push_back(std::move(made));
  }

  const std::vector<node_ptr>& roots_;
  const placements& where_;
  machine& machine_;
  graph_usage usage_;
  related_outputs related_;
  bool outputs_overlap_;  // each other
  bool overlaps_;         // anything

  vector<std::size_t> in_place_;                      // outputs
  vector<std::size_t> waiting_;                       // outputs without a stage
  std::multimap<std::int64_t, const node*> pending_;  // stored nodes without one, deepest first
  std::unordered_map<const node*, buffer_id> home_of_;
  std::size_t temporaries_ = 0;
  vector<stage> stages_;
};

}  // namespace samebits::detail
