#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "samebits/plan/plan.hpp"
#include "samebits/support/interruption.hpp"

// The order in which stages run, and how long that keeps each temporary.

namespace samebits::detail {

/// Orders the stages that write outputs, and those that they need, so that few temporaries are live
/// at once. A stage runs as late as it can, unless running it sooner frees memory. So a weight's
/// gradient does not keep a layer's activations to the end of the backward pass.
class stage_order {
 public:
  /// `stages` are in the order of their making, in which a stage comes before those that it reads
  /// from. If `outputs_last`, no output is written before every temporary is.
  static vector<stage> of(vector<stage> stages, bool outputs_last) {
    stage_order order(stages, outputs_last);
    std::multimap<std::int64_t, std::size_t> deepest_first;
    for (std::size_t i = stages.size(); i-- > 0;) {
      if (order.writes_output(i)) deepest_first.emplace(-stages[i].targets[0].value->depth, i);
    }
    for (const auto& [depth, goal] : deepest_first) order.reach(goal);
    for (std::size_t i = stages.size(); i-- > 0;) {
      if (order.writes_output(i) && order.states_[i] == state::waits) order.run(i);
    }
    vector<stage> ordered;
    for (const std::size_t i : order.ran_) ordered.push_back(std::move(stages[i]));
    return ordered;
  }

 private:
  enum class state : std::uint8_t { waits, is_tried, has_run };

  /// What a stage writes.
  struct value {
    std::size_t writer;
    std::int64_t bytes;  ///< 0 for an output, which takes its memory all along.
    vector<std::size_t> readers{};
  };

  stage_order(const vector<stage>& stages, bool outputs_last)
      : stages_(stages),
        outputs_last_(outputs_last),
        states_(stages.size()),
        touched_(stages.size()),
        surplus_(stages.size()) {
    std::map<buffer_id, std::size_t> value_in;
    for (std::size_t i = 0; i < stages.size(); ++i) {
      for (std::size_t k = 0; k < stages[i].writes.size(); ++k) {
        value_in[stages[i].writes[k]] = values_.size();
        touched_[i].push_back(values_.size());
        values_.push_back({i, writes_output(i) ? 0 : stages[i].targets[k].value->bytes()});
      }
    }
    for (std::size_t i = 0; i < stages.size(); ++i) {
      for (const auto& [id, buffer] : stages[i].reads) {
        const auto found = value_in.find(buffer);
        if (found == value_in.end() || touched_[i].contains(found->second)) continue;
        touched_[i].push_back(found->second);
        values_[found->second].readers.push_back(i);
      }
    }
    for (std::size_t i = stages.size(); i-- > 0;) surplus_[i] = surplus_of(i);
  }

  /// How many bytes beyond its results it takes to run a stage and all that it waits for, if those
  /// formed a tree. Sethi and Ullman showed that the greatest surplus is best taken first.
  std::int64_t surplus_of(std::size_t i) const {
    std::multimap<std::int64_t, std::int64_t> bytes_by_surplus;
    std::int64_t own = 0;
    for (const std::size_t v : touched_[i]) {
      const value& x = values_[v];
      if (x.writer == i) {
        own += x.bytes;
      } else {
        bytes_by_surplus.emplace(-surplus_[x.writer], x.bytes);
      }
    }
    std::int64_t held = 0;
    std::int64_t most = 0;
    for (const auto& [negative_surplus, bytes] : bytes_by_surplus) {
      held += bytes;
      most = std::max(most, held - negative_surplus - own);
    }
    return std::max(most, held);
  }

  bool writes_output(std::size_t i) const {
    return stages_[i].writes[0].is == buffer_id::role::output;
  }

  /// Of the stages that `i` waits for, the one to take first. It is `i` if there is none.
  std::size_t awaited_by(std::size_t i) const {
    const auto rank = [&](std::size_t k) { return std::pair(-surplus_[k], k); };
    std::size_t first = i;
    for (const std::size_t v : touched_[i]) {
      const std::size_t writer = values_[v].writer;
      if (writer != i && states_[writer] == state::waits &&
          (first == i || rank(writer) < rank(first)))
        first = writer;
    }
    return first;
  }

  void reach(std::size_t goal) {
    for (vector<std::size_t> path{goal}; !path.empty();) {
      interruption::sparse_point();
      const std::size_t i = path.back();
      if (const std::size_t awaited = awaited_by(i); awaited != i) {
        path.push_back(awaited);
        continue;
      }
      path.pop_back();
      if (states_[i] == state::has_run || (outputs_last_ && path.empty())) continue;
      for (run(i); !to_free_.empty();) {
        const std::size_t v = to_free_.back();
        to_free_.pop_back();
        try_to_free(values_[v]);
      }
    }
  }

  void run(std::size_t i) {
    constexpr std::int64_t worth_freeing = 256 << 10;
    states_[i] = state::has_run;
    ran_.push_back(i);
    for (const std::size_t v : touched_[i]) {
      if (values_[v].bytes >= worth_freeing) to_free_.push_back(v);
    }
  }

  /// Runs the remaining readers of `x` now, if they need few other stages, and free more than they
  /// leave behind.
  void try_to_free(const value& x) {
    vector<std::size_t> tried;
    const bool are_few = std::all_of(x.readers.begin(), x.readers.end(),
                                     [&](std::size_t i) { return add_with_awaited(i, tried, 0); });
    const bool pays = are_few && bytes_freed_by(tried) > 0;
    for (const std::size_t i : tried) {
      states_[i] = state::waits;
      if (pays) run(i);
    }
  }

  bool add_with_awaited(std::size_t i, vector<std::size_t>& tried, std::size_t above) {
    constexpr std::size_t most_stages = 12;
    if (states_[i] != state::waits) return true;
    if (tried.size() + above >= most_stages || (outputs_last_ && writes_output(i))) return false;
    for (std::size_t next = awaited_by(i); next != i; next = awaited_by(i)) {
      if (!add_with_awaited(next, tried, above + 1)) return false;
    }
    states_[i] = state::is_tried;
    tried.push_back(i);
    return true;
  }

  std::int64_t bytes_freed_by(const vector<std::size_t>& tried) const {
    const auto waits = [&](std::size_t i) { return states_[i] == state::waits; };
    vector<std::size_t> counted;
    std::int64_t freed = 0;
    for (const std::size_t i : tried) {
      for (const std::size_t v : touched_[i]) {
        if (counted.contains(v)) continue;
        counted.push_back(v);
        const value& x = values_[v];
        if (states_[x.writer] == state::has_run) freed += x.bytes;
        if (std::any_of(x.readers.begin(), x.readers.end(), waits)) freed -= x.bytes;
      }
    }
    return freed;
  }

  const vector<stage>& stages_;
  bool outputs_last_;
  vector<state> states_;                 // by stage
  vector<vector<std::size_t>> touched_;  // by stage: the values that it writes or reads
  vector<std::int64_t> surplus_;         // by stage
  vector<value> values_;
  vector<std::size_t> ran_;
  vector<std::size_t> to_free_;  // values that a stage has just touched
};

/// For each of `count` temporaries. One that no stage writes has no bytes.
inline vector<lifetime> lifetimes(std::span<const stage> ordered, std::size_t count) {
  vector<lifetime> lives(count);
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    const stage& s = ordered[i];
    for (std::size_t k = 0; k < s.writes.size(); ++k) {
      if (s.writes[k].is == buffer_id::role::temporary)
        lives[s.writes[k].index] = {s.targets[k].value->bytes(), i, i};
    }
    for (std::size_t k = 0; k < s.scratch_bytes.size(); ++k)
      lives[s.first_scratch + k] = {s.scratch_bytes[k], i, i};
    for (const auto& [id, buffer] : s.reads) {
      if (buffer.is == buffer_id::role::temporary) lives[buffer.index].last = i;
    }
  }
  return lives;
}

}  // namespace samebits::detail
