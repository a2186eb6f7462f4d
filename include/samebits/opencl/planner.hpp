#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/graph/schedule.hpp"
#include "samebits/opencl/emitter.hpp"

namespace samebits::detail {

/// What a plan depends on, of one tensor. Kernels add a base to their pointers, so one plan serves
/// all offsets that are aligned alike.
struct placement {
  detail::layout layout;  ///< From the base.
  std::int64_t grain = chunk_bytes;
  overlap with_output = overlap::none;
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
  planner(const device_profile& device, const kernel_libraries& libraries,
          std::span<const placement> inputs, std::span<const placement> outputs)
      : device_(device), libraries_(libraries), inputs_(inputs), outputs_(outputs) {}

  plan make(const flat_graph& graph) {
    const std::vector<node_ptr> roots = prepare(graph);
    std::vector<layout> layouts;
    for (const placement& out : outputs_) layouts.push_back(out.layout);
    scheduler schedule(roots, layouts);
    while (stage* current = schedule.next()) lower(schedule, current);
    for (std::size_t i = 0; i < plan_.launches.size(); ++i) {
      plan_.launches[i].frees = schedule.stages()[i].frees;
    }
    std::reverse(plan_.launches.begin(), plan_.launches.end());
    plan_.buffer_count = schedule.buffer_count();
    return std::move(plan_);
  }

 private:
  static constexpr std::int64_t most_private_bytes = 1 << 20;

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

  /// Fuses as much as the device takes in one kernel.
  void lower(scheduler& schedule, stage* current) {
    const auto against_output = [&](const leaf_node& leaf) { return input(leaf).with_output; };
    for (fusion_limits limits;;) {
      const fused body = fuse(current->targets, schedule.stored(), limits);
      if (is_output(current->writes[0]) &&
          body.clobbers_input(current->targets[0].out, against_output)) {
        schedule.go_through_temporary();
        continue;
      }
      // Temporaries are numbered only once the kernel is known to fit.
      std::vector<const node*> reloaded;
      kernel_plan kernel = emit(body, *current, reloaded);
      if (kernel.parameter_bytes <= device_.parameter_bytes &&
          kernel.private_bytes <= most_private_bytes) {
        return accept(schedule, *current, std::move(kernel), reloaded);
      }
      if (limits.arguments > 1) {
        limits = {limits.arguments * 3 / 4, limits.steps * 3 / 4};
      } else if (current->targets.size() > 1) {
        current = schedule.split_current();
        limits = {};
      } else {
        fail("plan", "one operator needs {} bytes of kernel arguments, and {} takes {}",
             kernel.parameter_bytes, device_.name, device_.parameter_bytes);
      }
    }
  }

  bool is_output(std::size_t buffer) const { return buffer < outputs_.size(); }
  const placement& input(const leaf_node& x) const {
    return inputs_[static_cast<std::size_t>(x.slot)];
  }

  static memory_use use_of(memory_use::kind is, std::size_t index, dtype type, const placement& x) {
    return {is, index, type, x.layout.span().second - 1, x.grain, x.with_output != overlap::none};
  }

  kernel_plan emit(const fused& body, const stage& current,
                   std::vector<const node*>& reloaded) const {
    using kind = memory_use::kind;
    std::vector<memory_use> writes;
    for (std::size_t i = 0; i < current.targets.size(); ++i) {
      const std::size_t buffer = current.writes[i];
      const target& t = current.targets[i];
      writes.push_back(is_output(buffer)
                           ? use_of(kind::output, buffer, t.value->type, outputs_[buffer])
                           : use_of(kind::temporary, buffer, t.value->type, {t.out}));
    }
    std::map<std::size_t, memory_use> reads;
    for (std::size_t id = 0; id < body.steps.size(); ++id) {
      const node& x = *body.steps[id].source;
      if (body.steps[id].does == step::action::load) {
        const leaf_node& leaf = *x.as<leaf_node>();
        reads[id] = use_of(kind::input, static_cast<std::size_t>(leaf.slot), x.type, input(leaf));
      } else if (body.steps[id].does == step::action::reload) {
        const auto place = static_cast<std::size_t>(
            std::find(reloaded.begin(), reloaded.end(), &x) - reloaded.begin());
        if (place == reloaded.size()) reloaded.push_back(&x);
        reads[id] = use_of(kind::temporary, ~place, x.type, {layout::dense(x.shape)});
      }
    }
    return emitter(body, device_, reads, writes).emit(libraries_);
  }

  void accept(scheduler& schedule, const stage& current, kernel_plan kernel,
              const std::vector<const node*>& reloaded) {
    for (const target& t : current.targets) {
      plan_.bytes_written += t.value->shape.count() * size_of(t.value->type);
    }
    for (std::size_t i = current.targets.size(); i < kernel.buffers.size(); ++i) {
      memory_use& read = kernel.buffers[i];
      std::int64_t count = read.last + 1;
      if (read.is == memory_use::kind::temporary) {
        read.index = schedule.buffer_for(reloaded[~read.index]);
      } else {
        count = std::min(count, inputs_[read.index].layout.shape.count());
      }
      plan_.bytes_read += count * size_of(read.type);
    }
    const memory_use& out = kernel.buffers[0];
    const std::int64_t bytes = is_output(out.index) ? 0 : (out.last + 1) * size_of(out.type);
    plan_.launches.push_back({std::move(kernel), bytes, {}});
  }

  const device_profile& device_;
  const kernel_libraries& libraries_;
  std::span<const placement> inputs_;
  std::span<const placement> outputs_;
  plan plan_;
};

}  // namespace samebits::detail
