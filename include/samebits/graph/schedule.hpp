#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "samebits/graph/fusion.hpp"

namespace samebits::detail {

/// One pass over memory. Buffers are numbered: the outputs, then the temporaries.
struct stage {
  std::vector<target> targets;
  std::vector<std::size_t> writes;  ///< The buffer of each target.
  std::vector<std::size_t> frees;   ///< Temporaries that no later stage reads.
};

/// Whether a stage that writes outputs, lowered to `body`, could change an input before it is read.
/// `against(leaf)` says how a leaf lies against the outputs. An input that shares memory is safe
/// only if each of its elements is read just once, at the index that then overwrites it.
template <class Against>
bool clobbers_input(const stage& current, const fused& body, Against against) {
  const std::int64_t indices =
      body.space.count_over(body.axes) * body.space.count_over(body.reduced);
  return std::any_of(body.steps.begin(), body.steps.end(), [&](const step& s) {
    if (s.does != step::action::load) return false;
    const leaf_node& leaf = *s.source->as<leaf_node>();
    const sharing shared = against(leaf);
    if (shared.how == overlap::none) return false;
    const auto written = std::find(current.writes.begin(), current.writes.end(), shared.output);
    if (shared.how == overlap::partial || s.scope != 0 || written == current.writes.end())
      return true;
    const auto k = static_cast<std::size_t>(written - current.writes.begin());
    const layout& out = current.targets[k].out;
    affine moved = s.at;
    moved.offset += out.offset - leaf.data.layout.offset;
    return moved != body.stores[k].at || out.shape.count() != indices;
  });
}

/// Cuts a graph into stages, from the outputs down. A backend takes each stage in turn, lowers
/// it, and asks for the buffers of the nodes that it could not fuse. They run in reverse.
class scheduler {
 public:
  /// Outputs share a stage if their shapes broadcast to the largest.
  scheduler(const std::vector<node_ptr>& roots, std::span<const layout> outs)
      : buffers_(roots.size()) {
    constexpr std::size_t most_outputs = 8;
    std::multimap<std::int64_t, std::size_t> largest_first;
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (roots[i]->shape.count() > 0) largest_first.emplace(-roots[i]->shape.count(), i);
    }
    for (const auto& [size, i] : largest_first) {
      const auto fits = [shape = roots[i]->shape](const stage& s) {
        return s.targets.size() < most_outputs && broadcasts_to(shape, s.targets[0].value->shape);
      };
      auto shared = std::find_if(stages_.begin(), stages_.end(), fits);
      if (shared == stages_.end()) shared = stages_.emplace(shared);
      shared->targets.push_back({roots[i].get(), outs[i]});
      shared->writes.push_back(i);
    }
  }

  /// The next stage to lower, or null. It is valid until the next call.
  stage* next() {
    if (taken_ == stages_.size()) {
      if (pending_.empty()) return nullptr;
      const node* x = pending_.extract(pending_.begin()).mapped();
      stages_.push_back({{{x, layout::dense(x->shape)}}, {buffer_of_.at(x)}, {}});
    }
    return &stages_[taken_++];
  }

  /// Moves all but the first target of the current stage to a later one, which runs before it.
  stage* split_current() {
    stage rest = stages_[taken_ - 1];
    rest.targets.erase(rest.targets.begin());
    rest.writes.erase(rest.writes.begin());
    rest.frees.clear();
    stages_[taken_ - 1].targets.resize(1);
    stages_[taken_ - 1].writes.resize(1);
    stages_.push_back(std::move(rest));
    return &stages_[taken_ - 1];
  }

  /// The buffer from which the current stage reads `x`.
  std::size_t buffer_for(const node* x) {
    if (stored_.insert(x).second) {
      buffer_of_[x] = buffers_++;
      pending_.emplace(-x->depth, x);
      stages_[taken_ - 1].frees.push_back(buffer_of_[x]);
    }
    return buffer_of_[x];
  }

  /// Turns the current stage into a copy of its targets, which temporaries then hold. All
  /// temporaries are computed before any output is written.
  void go_through_temporaries() {
    for (target& t : stages_[taken_ - 1].targets) {
      t.reload = true;
      buffer_for(t.value);
    }
  }

  const stored_nodes& stored() const { return stored_; }
  const std::vector<stage>& stages() const { return stages_; }
  std::size_t buffer_count() const { return buffers_; }

 private:
  std::vector<stage> stages_;
  std::size_t taken_ = 0;
  std::size_t buffers_;
  stored_nodes stored_;
  std::unordered_map<const node*, std::size_t> buffer_of_;
  std::multimap<std::int64_t, const node*> pending_;  // deepest first
};

}  // namespace samebits::detail
