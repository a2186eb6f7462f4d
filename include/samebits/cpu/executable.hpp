#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include "samebits/cpu/machine.hpp"
#include "samebits/graph/program.hpp"

namespace samebits::detail {

/// A plan for the host. Any number of threads may run it at once.
class host_executable {
 public:
  host_executable(const flat_graph& graph, const run_tensors& tensors, const host_resources& on) {
    host_machine processors(on);
    plan_ = partitioner::run(graph, tensors.placed(place), processors).value();
    for (stage& s : plan_.stages) {
      interruption::point();
      host_stage& made = programs_.emplace_back();
      if (s.routine() != nullptr) {
        made.routine = s.routine()->on_host(*s.targets[0].value);
        made.strides = strides_of_operands(*s.targets[0].value, s.body);
      } else if (s.body.product()) {
        s.body.product_action().of->arithmetic->on_cpu().lower(s.body, processors, made);
      } else {
        made.add_passes(s.body, processors);
      }
    }
  }

  /// A stage counts positions from a tensor's first element.
  static placement place(const array& x, bool /*is_output*/) {
    return {{x.shape(), x.layout.strides}};
  }

  std::int64_t temporary_bytes() const { return plan_.memory.bytes(); }

  /// `arena` has room for the temporaries. Each stage is added to `timings`, if that is given.
  void run(const run_tensors& tensors, std::span<const std::uint64_t> scalars, std::byte* arena,
           const host_resources& on, std::vector<kernel_timing>* timings = nullptr) const {
    using clock = std::chrono::steady_clock;
    for (std::size_t i = 0; i < programs_.size(); ++i) {
      const clock::time_point start = timings != nullptr ? clock::now() : clock::time_point();
      with_arguments(i, tensors, scalars, arena, [&](const stage_arguments& arguments) {
        for (const auto& pass : programs_[i].by_tile)
          run_tiles(pass->program, whole_axes(pass->body), arguments, on);
        for (const auto& product : programs_[i].products) product(arguments, on);
        if (programs_[i].routine) run_routine(programs_[i], plan_.stages[i].body, arguments, on);
      });
      if (timings == nullptr) continue;
      const std::chrono::duration<double> taken = clock::now() - start;
      timings->emplace_back(plan_.stages[i].untimed()).seconds = taken.count();
    }
  }

  /// Computes only `part` of the one output, if the plan is a single stage whose axes allow that.
  /// Returns whether it did.
  bool run_part(const crop& part, const run_tensors& tensors,
                std::span<const std::uint64_t> scalars, const host_resources& on) const {
    if (programs_.size() != 1 || tensors.outputs.size() != 1 || programs_[0].by_tile.size() != 1 ||
        plan_.stages[0].body.product())
      return false;
    const fused& body = programs_[0].by_tile[0]->body;
    const layout& out = tensors.outputs[0].layout;
    vector<interval> ranges = whole_axes(body);
    for (std::size_t k = 0; k < part.start.size(); ++k) {
      const std::int64_t count = std::min(part.stop[k], out.shape[k]) - part.start[k];
      if (count == 0) return true;
      if (count == out.shape[k]) continue;
      // The axis must be the slowest part of one of the stage's.
      const auto holds_it = [&](variable_id v) {
        const std::int64_t stride = body.stores[0].at[v];
        return stride > 0 && out.strides[k] % stride == 0 &&
               stride * body.extent(v) == out.strides[k] * out.shape[k];
      };
      const auto axis = std::find_if(body.axes.begin(), body.axes.end(), holds_it);
      if (axis == body.axes.end()) return false;
      const std::int64_t inner = out.strides[k] / body.stores[0].at[*axis];
      ranges[*axis] = {part.start[k] * inner, count * inner};
    }
    with_arguments(0, tensors, scalars, nullptr, [&](const stage_arguments& arguments) {
      run_tiles(programs_[0].by_tile[0]->program, ranges, arguments, on);
    });
    return true;
  }

 private:
  /// By variable.
  static vector<interval> whole_axes(const fused& body) {
    vector<interval> ranges(body.space.variables.size());
    for (const variable_id v : body.axes) ranges[v] = {0, body.extent(v)};
    return ranges;
  }

  void with_arguments(std::size_t i, const run_tensors& tensors,
                      std::span<const std::uint64_t> scalars, std::byte* arena,
                      function_ref<void(const stage_arguments&)> run) const {
    const auto address = [&](const buffer_id& buffer) {
      switch (buffer.is) {
        case buffer_id::role::input: return tensors.inputs[buffer.index]->data();
        case buffer_id::role::output: return tensors.outputs[buffer.index].data();
        case buffer_id::role::temporary: break;
      }
      return arena + plan_.memory.temporaries[buffer.index].offset;
    };
    const stage& current = plan_.stages[i];
    vector<std::byte*> addresses(current.body.steps.size() + current.writes.size());
    const std::span<std::byte*> writes = std::span(addresses).last(current.writes.size());
    for (const auto& [id, buffer] : current.reads) addresses[id] = address(buffer);
    std::transform(current.writes.begin(), current.writes.end(), writes.begin(), address);
    run({addresses, writes, scalars});
  }

  /// Threads take runs of neighbouring pieces, long ones at first and shorter toward the end. Each
  /// calls `with_runs` once, and passes the function that it is given what is to do those runs.
  template <class WithRuns>
  static void share(std::int64_t pieces, double work_each, const host_resources& on,
                    WithRuns with_runs) {
    const int threads = on.threads_for(pieces, work_each);
    std::atomic<std::int64_t> taken = 0;
    const auto take_runs = [&](routine_call::work work) {
      while (true) {
        const std::int64_t count =
            threads == 1 ? pieces : std::max<std::int64_t>((pieces - taken) / (2 * threads), 1);
        const std::int64_t first = taken.fetch_add(count);
        if (first >= pieces) return;
        work(first, std::min(first + count, pieces));
      }
    };
    on.pool.run(threads - 1, [&] {
      if (taken < pieces) with_runs(take_runs);
    });
  }

  static void run_tiles(const tile_program& program, std::span<const interval> ranges,
                        const stage_arguments& arguments, const host_resources& on) {
    share(program.tiles_in(ranges), program.work_per_tile, on, [&](const auto& take_runs) {
      tile_worker worker(program, arguments, on.unit);
      take_runs([&](std::int64_t first, std::int64_t stop) {
        worker.compute_tiles(ranges, first, stop - first);
      });
    });
  }

  static void run_routine(const host_stage& of, const fused& loads,
                          const stage_arguments& arguments, const host_resources& on) {
    vector<std::byte*> operands;
    operands.reserve(loads.steps.size());
    for (const step& load : loads.steps)
      operands.push_back(arguments.reads[operands.size()] + load.at.offset * size_of(load.type()));
    const auto share_work = [&](std::int64_t count, double additions, routine_call::work work) {
      const auto between_checks = 1 + static_cast<std::int64_t>(1e8 / std::max(additions, 1.));
      const auto with_checks = [&](std::int64_t first, std::int64_t stop) {
        for (; first < stop; first += between_checks) {
          interruption::point();
          work(first, std::min(first + between_checks, stop));
        }
      };
      share(count, additions, on, [&](const auto& take_runs) { take_runs(with_checks); });
    };
    try {
      of.routine({operands, of.strides, arguments.writes[0], on.unit, on.threads(), share_work});
    } catch (const std::bad_alloc&) {
      fail("cpu", "the host has no room for an operator's working memory");
    }
  }

  plan plan_;
  vector<host_stage> programs_;  // by stage
};

}  // namespace samebits::detail
