#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/graph/footprint.hpp"
#include "samebits/graph/schedule.hpp"
#include "samebits/opencl/emitter.hpp"

namespace samebits::detail {

/// What a plan depends on, of one tensor. Kernels add a base to their pointers, so one plan serves
/// all offsets that are aligned alike.
struct placement {
  detail::layout layout;  ///< From the base.
  std::int64_t grain = chunk_bytes;
  sharing shared{};      ///< With the outputs. Of an output: whether any input overlaps one.
  std::size_t twin = 0;  ///< The first input that is the same tensor.
};

/// The kernels of a graph, in the order in which they run.
struct plan {
  struct launch {
    kernel_plan kernel;
    std::int64_t temporary_bytes;  ///< Of its output, if that is a temporary.
    std::vector<std::size_t> frees;
  };

  std::vector<launch> launches;
  std::size_t buffer_count = 0;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
};

/// Cuts a graph into kernels.
class planner {
 public:
  /// What a kernel needs is known exactly only once it is written. If one needs more memory than
  /// the device has, the plan is made again within tighter limits.
  static plan make(const flat_graph& graph, device_profile device,
                   const kernel_libraries& libraries, std::span<const placement> inputs,
                   std::span<const placement> outputs) {
    while (true) {
      planner attempt(device, libraries, inputs, outputs);
      std::optional<device_profile> tighter = attempt.lower_all(graph);
      if (!tighter) return std::move(attempt.plan_);
      device = std::move(*tighter);
    }
  }

 private:
  planner(const device_profile& device, const kernel_libraries& libraries,
          std::span<const placement> inputs, std::span<const placement> outputs)
      : device_(device), libraries_(libraries), inputs_(inputs), outputs_(outputs) {}

  /// Fills the plan, or gives the limits with which to try again.
  std::optional<device_profile> lower_all(const flat_graph& graph) {
    const std::vector<node_ptr> roots = prepare(graph);
    std::vector<layout> layouts;
    for (const placement& out : outputs_) layouts.push_back(out.layout);
    scheduler schedule(roots, layouts);
    while (stage* current = schedule.next()) {
      if (auto tighter = lower(schedule, current)) return tighter;
    }
    for (std::size_t i = 0; i < plan_.launches.size(); ++i) {
      plan_.launches[i].frees = schedule.stages()[i].frees;
    }
    std::reverse(plan_.launches.begin(), plan_.launches.end());
    plan_.buffer_count = schedule.buffer_count();
    return std::nullopt;
  }

  /// The graph with slots for its tensors and scalars, each common subexpression once, and no
  /// reduction longer than a kernel takes.
  std::vector<node_ptr> prepare(const flat_graph& graph) const {
    std::vector<node_ptr> leaves;
    std::unordered_map<std::string, node_ptr> made;
    int scalars = 0;
    return graph.rebuild([&](const node& x, std::vector<node_ptr> operands) {
      if (x.as<constant_node>()) return make_node(constant_node{0, scalars++}, x.type, x.shape);
      if (x.as<leaf_node>()) {
        const placement& where = inputs_[leaves.size()];
        const int slot = static_cast<int>(leaves.size());
        leaves.push_back(where.twin < leaves.size()
                             ? leaves[where.twin]
                             : make_leaf({nullptr, where.layout, x.type}, slot));
        return leaves.back();
      }
      key identity;
      identity << x;
      for (const node_ptr& operand : operands) identity.address(operand.get());
      node_ptr& twin = made[identity.bytes()];
      if (!twin) twin = segmented(x.with(std::move(operands)));
      return twin;
    });
  }

  /// A power of two of neighbours is a subtree, so the tree over such segments is the same tree.
  node_ptr segmented(const node_ptr& x) const {
    const auto* reduce = x->as<reduce_node>();
    if (reduce == nullptr || x->shape.count() == 0) return x;
    const std::int64_t kept = x->shape.count();
    const std::int64_t length = x->operands[0]->shape.count() / kept;
    const fused trial = fuse({{x.get(), layout::dense(x->shape)}}, {}, {});
    const tiler tiles(trial, device_);
    const bool columns = tiles.column_axis() != no_variable;
    const reduction_limits limits = tiles.limits(columns);
    if (length <= std::min(limits.capacity, tiles.limits(false).capacity)) return x;

    // Segments that are close in memory are numbered alike, to be read at the same time.
    const std::size_t axis = tiles.reads_along(trial.reduced[0]) ? 1 : 0;
    const shape parts = shape{kept, kept}.with(axis, divide_up(length, limits.segment));
    const node_ptr partial = make_node(reduce_node{reduce->by, reduce->axes, limits.segment, axis},
                                       x->type, parts, x->operands);
    return segmented(make_node(reduce_node{reduce->by, {axis}}, x->type, x->shape, {partial}));
  }

  /// Kernels have at least one axis, and at most one that is reduced.
  static fused fuse(const std::vector<target>& targets, const stored_nodes& stored,
                    const fusion_limits& limits) {
    fused body = fuser::run(targets, stored, limits);
    while (body.reduced.size() > 1) body.merge(body.reduced, body.reduced.size() - 1);
    if (body.axes.empty()) body.axes.push_back(body.space.add({variable::role::axis, 1}));
    return body;
  }

  /// Fuses as much as the device takes in one kernel, or gives the limits with which to try again.
  std::optional<device_profile> lower(scheduler& schedule, stage* current) {
    const auto against_outputs = [&](const leaf_node& leaf) { return input(leaf).shared; };
    for (fusion_limits limits;;) {
      const fused body = fuse(current->targets, schedule.stored(), limits);
      if (is_output(current->writes[0]) && clobbers_input(*current, body, against_outputs)) {
        schedule.go_through_temporaries();
        continue;
      }
      // Temporaries are numbered only once the kernel is known to fit.
      std::vector<const node*> reloaded;
      const std::map<std::size_t, memory_use> reads = reads_of(body, *current, reloaded);
      kernel_plan kernel = emitter(body, device_, reads, writes_of(*current)).emit(libraries_);
      const bool arguments_fit = kernel.parameter_bytes <= device_.parameter_bytes;
      if (!group_fits(kernel)) {
        device_profile tighter = device_;
        tighter.limit_groups(kernel.group / 2);
        return tighter;
      }
      if (arguments_fit && kernel.private_bytes <= most_private_bytes) {
        count_traffic(body, *current, reads);
        accept(schedule, std::move(kernel), reloaded);
        return std::nullopt;
      }
      if (limits.arguments > 1) {
        limits = {limits.arguments * 3 / 4, limits.steps * 3 / 4};
      } else if (current->targets.size() > 1) {
        current = schedule.split_current();
        limits = {};
      } else if (arguments_fit && device_.longest_row > shortest_limit_on_rows) {
        device_profile tighter = device_;
        tighter.longest_row /= 2;
        return tighter;
      } else {
        fail("plan",
             "one operator needs {} bytes of kernel arguments and {} of private memory, and {} "
             "takes {} and {}",
             kernel.parameter_bytes, kernel.private_bytes, device_.name, device_.parameter_bytes,
             most_private_bytes);
      }
    }
  }

  /// Only kernels with local memory have barriers.
  bool group_fits(const kernel_plan& kernel) const {
    if (kernel.local_bytes == 0) return true;
    const std::int64_t on_stack = kernel.private_bytes * static_cast<std::int64_t>(kernel.group);
    return kernel.local_bytes <= device_.local_bytes &&
           (!device_.is_cpu || on_stack <= most_private_bytes_of_group);
  }

  bool is_output(std::size_t buffer) const { return buffer < outputs_.size(); }
  const placement& input(const leaf_node& x) const {
    return inputs_[static_cast<std::size_t>(x.slot)];
  }

  static memory_use use_of(memory_use::kind is, std::size_t index, dtype type, const placement& x) {
    return {is, index, type, x.layout.span().second - 1, x.grain, x.shared.how != overlap::none};
  }

  std::vector<memory_use> writes_of(const stage& current) const {
    using kind = memory_use::kind;
    std::vector<memory_use> writes;
    for (std::size_t i = 0; i < current.targets.size(); ++i) {
      const std::size_t buffer = current.writes[i];
      const target& t = current.targets[i];
      writes.push_back(is_output(buffer)
                           ? use_of(kind::output, buffer, t.value->type, outputs_[buffer])
                           : use_of(kind::temporary, buffer, t.value->type, {t.out}));
      writes.back().written = true;
    }
    return writes;
  }

  /// By step. A temporary's index is the complement of its place in `reloaded`.
  std::map<std::size_t, memory_use> reads_of(const fused& body, const stage& current,
                                             std::vector<const node*>& reloaded) const {
    using kind = memory_use::kind;
    std::map<std::size_t, memory_use> reads;
    for (std::size_t id = 0; id < body.steps.size(); ++id) {
      const node& x = *body.steps[id].source;
      if (body.steps[id].does == step::action::load) {
        const leaf_node& leaf = *x.as<leaf_node>();
        reads[id] = use_of(kind::input, static_cast<std::size_t>(leaf.slot), x.type, input(leaf));
        reads[id].aliased &= is_output(current.writes[0]);
      } else if (body.steps[id].does == step::action::reload) {
        const auto place = static_cast<std::size_t>(
            std::find(reloaded.begin(), reloaded.end(), &x) - reloaded.begin());
        if (place == reloaded.size()) reloaded.push_back(&x);
        reads[id] = use_of(kind::temporary, ~place, x.type, {layout::dense(x.shape)});
      }
    }
    return reads;
  }

  /// Counts each element that a kernel reads or writes once.
  void count_traffic(const fused& body, const stage& current,
                     const std::map<std::size_t, memory_use>& reads) {
    for (const target& t : current.targets) {
      plan_.bytes_written += t.value->shape.count() * size_of(t.value->type);
    }
    footprint_finder finder(body.space);
    std::map<const node*, std::vector<footprint>> by_tensor;
    for (const auto& [id, use] : reads) {
      by_tensor[body.steps[id].source].push_back(finder.of(body.steps[id].at));
    }
    for (const auto& [x, parts] : by_tensor) {
      plan_.bytes_read += std::min(count_union(parts), x->shape.count()) * size_of(x->type);
    }
  }

  void accept(scheduler& schedule, kernel_plan kernel, const std::vector<const node*>& reloaded) {
    for (memory_use& use : kernel.buffers) {
      if (use.written || use.is != memory_use::kind::temporary) continue;
      use.index = schedule.buffer_for(reloaded[~use.index]);
    }
    const memory_use& out = kernel.buffers[0];
    const std::int64_t bytes = is_output(out.index) ? 0 : (out.last + 1) * size_of(out.type);
    plan_.launches.push_back({std::move(kernel), bytes, {}});
  }

  static constexpr std::int64_t shortest_limit_on_rows = 256;

  const device_profile& device_;
  const kernel_libraries& libraries_;
  std::span<const placement> inputs_;
  std::span<const placement> outputs_;
  plan plan_;
};

}  // namespace samebits::detail
