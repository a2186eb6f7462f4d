#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "samebits/core/thread_pool.hpp"
#include "samebits/cpu/product_worker.hpp"
#include "samebits/cpu/tile_worker.hpp"
#include "samebits/graph/traced.hpp"
#include "samebits/plan/partition.hpp"
#include "samebits/plan/passes.hpp"

namespace samebits::detail {

/// The host's processors, as the planner sees them.
class host_machine final : public machine {
 public:
  explicit host_machine(int threads) : threads_(threads) {
    costs = {.byte = 2.5,
             .cached_byte = 0.25,
             .stage = threads > 1 ? 100'000. : 20'000.,
             .lanes = 1024,
             .overlaps_work = false,
             .shares_taps = false,
             .computes_patches = false};
    largest_buffer = max_elements * 8;  // So there is one arena.
    limits = {.arguments = 512, .steps = 256};
    short_reduction = threads > 1 ? shortest_segment * 2 : max_elements;
    longest_untiled_product = longest_untiled_on_cores;
    lifts_padding = true;
  }

  bool takes_shortcut(std::int64_t /*length*/) const override { return true; }

  /// A thread takes a reduction of any length. It is cut only to give every thread a share.
  std::optional<std::int64_t> segment_for(const fused& alone) const override {
    const variable_id across = access_pattern(alone).column_axis(0);
    const std::int64_t side_by_side =
        across == no_variable ? 1 : std::min<std::int64_t>(alone.extent(across), 4096);
    const std::int64_t shares = alone.space.count_over(alone.axes) / side_by_side;
    const std::int64_t length = alone.extent(alone.reduced[0]);
    if (shares >= 4 * threads_ || alone.points() < 1 << 17) return std::nullopt;
    const std::int64_t wanted = divide_up(8 * threads_, shares);
    return std::max(power_of_two_from(divide_up(length, wanted)), shortest_segment);
  }

  std::int64_t segment_for(const matrix_product& alone) const override {
    return segment_for_cores(alone, threads_);
  }

  bool wants_copy(const matrix_product& alone, const matrix_product::factor& x) const override {
    return cores_want_copy(alone, x);
  }

  verdict lower(stage& /*next*/) override { return verdict::accepted; }

 private:
  static constexpr std::int64_t shortest_segment = 256;

  std::int64_t threads_;
};

/// The processors that a run may use.
struct host_resources {
  thread_pool& pool;
  vectors unit;
};

/// A plan for the host. Any number of threads may run it at once.
class host_executable {
 public:
  host_executable(const flat_graph& graph, const run_tensors& tensors, const host_resources& on) {
    const int threads = on.pool.helpers() + 1;
    host_machine processors(threads);
    plan_ = partitioner::run(graph, tensors.placed(place), processors).value();
    for (const stage& s : plan_.stages) {
      interruption::point();
      stage_programs& made = programs_.emplace_back();
      if (s.routine() != nullptr) {
        made.routine = s.routine()->on_host(*s.targets[0].value);
        continue;
      }
      for (const pass& part : passes_of(s.body, processors)) {
        match(
            part, [&](const fused& body) { made.by_tile.emplace_back(bodies_.emplace_back(body)); },
            [&](const matrix_product& product) {
              made.by_block.emplace_back(product, threads, on.unit);
            });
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
        for (const tile_program& program : programs_[i].by_tile)
          run_tiles(program, whole_axes(program.body), arguments, on);
        for (const product_program& program : programs_[i].by_block)
          run_blocks(program, arguments, on);
        if (programs_[i].routine)
          run_routine(programs_[i].routine, plan_.stages[i].body, arguments, on);
      });
      if (timings == nullptr) continue;
      const std::chrono::duration<double> taken = clock::now() - start;
      timings->emplace_back(plan_.stages[i].untimed()).seconds = taken.count();
    }
  }

  /// Computes only `part` of the one output, if the plan is a single stage whose axes allow that.
  /// Returns whether it did.
  bool run_part(const window& part, const run_tensors& tensors,
                std::span<const std::uint64_t> scalars, const host_resources& on) const {
    if (programs_.size() != 1 || tensors.outputs.size() != 1 || programs_[0].by_tile.size() != 1 ||
        plan_.stages[0].body.product())
      return false;
    const fused& body = programs_[0].by_tile[0].body;
    const layout& out = tensors.outputs[0].layout;
    std::vector<interval> ranges = whole_axes(body);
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
      run_tiles(programs_[0].by_tile[0], ranges, arguments, on);
    });
    return true;
  }

 private:
  /// The passes of one stage, which write different results and so may go in any order.
  struct stage_programs {
    std::vector<tile_program> by_tile;
    std::list<product_program> by_block;
    host_routine routine;
  };

  /// By variable.
  static std::vector<interval> whole_axes(const fused& body) {
    std::vector<interval> ranges(body.space.variables.size());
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
    std::vector<std::byte*> addresses(current.body.steps.size() + current.writes.size());
    const std::span<std::byte*> writes = std::span(addresses).last(current.writes.size());
    for (const auto& [id, buffer] : current.reads) addresses[id] = address(buffer);
    std::transform(current.writes.begin(), current.writes.end(), writes.begin(), address);
    run({addresses, writes, scalars});
  }

  /// How many threads are worth waking for `count` pieces of work, each of so many additions.
  static int threads_for(std::int64_t count, double work_each, const host_resources& on) {
    constexpr double work_for_a_thread = 100'000;
    const double useful = static_cast<double>(count) * std::min(work_each / work_for_a_thread, 1.);
    return static_cast<int>(std::clamp(useful, 1., on.pool.helpers() + 1.));
  }

  static void run_blocks(const product_program& program, const stage_arguments& arguments,
                         const host_resources& on) {
    const matrix_product& product = program.product;
    const std::int64_t blocks = program.blocks.count(product);
    const double work = static_cast<double>(program.blocks.rows * program.blocks.columns) *
                        static_cast<double>(product.length()) / 4;
    std::atomic<std::int64_t> taken = 0;
    on.pool.run(threads_for(blocks, work, on) - 1, [&] {
      if (taken >= blocks) return;
      product_worker worker(program, arguments, on.unit);
      for (std::int64_t next = taken++; next < blocks; next = taken++) {
        interruption::point();
        worker.compute_block(next);
      }
    });
  }

  /// Threads take runs of neighbouring pieces, long ones at first and shorter toward the end. Each
  /// calls `with_runs` once, and passes the function that it is given what is to do those runs.
  template <class WithRuns>
  static void share(std::int64_t pieces, double work_each, const host_resources& on,
                    WithRuns with_runs) {
    const int threads = threads_for(pieces, work_each, on);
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

  static void run_routine(const host_routine& routine, const fused& loads,
                          const stage_arguments& arguments, const host_resources& on) {
    std::vector<std::byte*> operands;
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
      routine({operands, arguments.writes[0], on.unit, on.pool.helpers() + 1, share_work});
    } catch (const std::bad_alloc&) {
      fail("cpu", "the host has no room for an operator's working memory");
    }
  }

  plan plan_;
  std::deque<fused> bodies_;
  std::deque<stage_programs> programs_;  // by stage
};

}  // namespace samebits::detail
