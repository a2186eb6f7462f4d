#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "samebits/cpu/tiles/worker.hpp"
#include "samebits/plan/interior.hpp"
#include "samebits/plan/partition.hpp"
#include "samebits/support/thread_pool.hpp"

namespace samebits::detail {

/// The processors that a run may use.
struct host_resources {
  thread_pool& pool;
  vectors unit;

  int threads() const { return pool.helpers() + 1; }

  /// How many threads are worth waking for `count` pieces of work, each of so many additions.
  int threads_for(std::int64_t count, double work_each) const {
    constexpr double work_for_a_thread = 100'000;
    const double useful = static_cast<double>(count) * std::min(work_each / work_for_a_thread, 1.);
    return static_cast<int>(std::clamp<double>(useful, 1, threads()));
  }
};

/// The host's processors, as the planner sees them.
class host_machine final : public machine {
 public:
  explicit host_machine(const host_resources& on) : resources(on), threads_(on.threads()) {
    costs = {.byte = 2.5,
             .cached_byte = 0.25,
             .stage = threads_ > 1 ? 100'000. : 20'000.,
             .lanes = 1024,
             .overlaps_work = false,
             .shares_taps = false,
             .computes_patches = false,
             .divides_indices = false};
    largest_buffer = max_elements * 8;  // So there is one arena.
    limits = {.arguments = 512, .steps = 256};
    short_reduction = threads_ > 1 ? shortest_segment * 2 : max_elements;
    longest_untiled_product = longest_untiled_on_cores;
    lifts_padding = true;
    prefers_routines = true;
  }

  const host_resources resources;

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

  node_ptr arranged(const node_ptr& x) const override {
    return x->as<product_node>()->arithmetic->on_cpu().arrange(x, *this);
  }

  verdict lower(stage& /*next*/) override { return verdict::accepted; }

 private:
  static constexpr std::int64_t shortest_segment = 256;

  std::int64_t threads_;
};

/// A body, and the program that computes it tile by tile.
struct tile_pass {
  tile_pass(fused of, vectors unit, direct_finder find_direct)
      : body(std::move(of)), program(body, unit, false, find_direct) {}

  const fused body;
  const tile_program program;
};

/// The passes of one stage, which write different results and so may go in any order.
struct host_stage {
  vector<std::unique_ptr<tile_pass>> by_tile;
  vector<std::function<void(const stage_arguments&, const host_resources&)>> products;
  host_routine routine;
  vector<dims> strides;  ///< Of its operands.

  /// Adds the passes of a body with no matrix product.
  void add_passes(const fused& body, const host_machine& on, direct_finder find_direct = nullptr) {
    for (fused& pass : passes_of(body, on))
      by_tile.push_back(
          std::make_unique<tile_pass>(std::move(pass), on.resources.unit, find_direct));
  }
};

}  // namespace samebits::detail
