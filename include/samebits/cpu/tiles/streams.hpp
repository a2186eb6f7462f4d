#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "samebits/cpu/tiles/step.hpp"

namespace samebits::detail {

/// A load or a store that covers a short, unbroken range of memory in each tile, and so is worth
/// prefetching.
struct tile_stream {
  bool is_store;
  std::size_t index;  ///< Among the body's steps, or its stores.
  tile_form at;       ///< At a window's last tap, which is the one that is new to a tile.
  std::int64_t size;
};

/// Finds the streams of a plan whose tiles are sized.
class stream_finder {
 public:
  static vector<tile_stream> find(const tile_plan& plan) {
    stream_finder finder(plan);
    finder.choose_streams();
    return std::move(finder.streams_);
  }

 private:
  explicit stream_finder(const tile_plan& plan) : plan_(plan) {}

  /// Whether another load reads the same elements a little earlier, as a stencil's taps do.
  bool trails_another(const step& load) const {
    constexpr std::int64_t longest_lead = 1 << 16;
    return std::any_of(plan_.body.steps.begin(), plan_.body.steps.end(), [&](const step& other) {
      const affine lead = affine(other.at).add(load.at, -1);
      return other.source == load.source && other.lookups.empty() && lead.variables().empty() &&
             lead.offset > 0 && lead.offset < longest_lead;
    });
  }

  void choose_streams() {
    constexpr std::int64_t cached_points = 1 << 17;
    if (plan_.body.points() <= cached_points) return;
    for (const tile_step& s : plan_.steps) {
      const step& x = *s.source;
      if (!s.is_broadcast && x.as<load_step>() && x.lookups.empty() && !trails_another(x))
        add_stream({false, s.id, s.at, s.size()}, x.source->count());
    }
    for (std::size_t k = 0; k < plan_.stores.size(); ++k) {
      const tile_step& x = plan_.steps[plan_.stores[k].value];
      add_stream({true, k, plan_.stores[k].at, x.size()}, x.source->source->count());
    }
  }

  void add_stream(tile_stream made, std::int64_t tensor_elements) {
    constexpr std::int64_t most_bytes = 256 << 10;
    constexpr std::size_t most_streams = 8;
    made.at.outer.erase_if([&](const tile_form::term& term) {
      const bool is_tap = plan_.body.space[term.first].is == variable::role::tap;
      if (is_tap) made.at.fixed.base += term.second * (plan_.body.extent(term.first) - 1);
      return is_tap;
    });
    std::int64_t span = 1;
    std::int64_t touched = 1;
    for (std::size_t d = 0; d < tile_rank; ++d) {
      if (made.at.fixed.strides[d] == 0) continue;
      const bool is_reduced = !plan_.body.reduced.empty() && d == plan_.reduced_place();
      const std::int64_t count =
          is_reduced ? plan_.body.extent(plan_.axes[d]) : plan_.tiles.size_along(plan_.axes[d]);
      span += std::abs(made.at.fixed.strides[d]) * (count - 1);
      touched *= count;
    }
    // Small gaps share their cache lines with what is used. Those between reduced rows do not.
    const bool reduces_rows =
        !plan_.body.reduced.empty() && made.at.fixed.strides[plan_.reduced_place()] == 1;
    const bool is_compact = reduces_rows ? 4 * span <= 5 * touched : span <= 5 * touched;
    if (made.at.digits.empty() && is_compact && span * made.size <= most_bytes &&
        tensor_elements * made.size > most_bytes && streams_.size() < most_streams) {
      streams_.push_back(std::move(made));
    }
  }

  const tile_plan& plan_;
  vector<tile_stream> streams_;
};

}  // namespace samebits::detail
