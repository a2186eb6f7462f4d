#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "samebits/graph/program.hpp"
#include "samebits/plan/costs.hpp"
#include "samebits/plan/fuser.hpp"
#include "samebits/plan/memory_plan.hpp"
#include "samebits/support/small_map.hpp"

// What the planner makes, and what it asks of the backend for which it plans.

namespace samebits::detail {

/// Memory that a stage reads or writes.
struct buffer_id {
  enum class role : std::uint8_t { input, output, temporary };

  role is;
  std::size_t index;  ///< Among those of its role.

  friend auto operator<=>(const buffer_id&, const buffer_id&) = default;
};

/// Work whose results are stored. It is usually one pass, which on a device is one kernel. A
/// transposed product or a border may take several, each for a part of the results, and a routine
/// as many as it likes.
struct stage {
  vector<target> targets{};
  fused body{};
  small_map<step_id, buffer_id> reads{};  ///< For each load.
  vector<buffer_id> writes{};             ///< For each target.
  std::size_t number = 0;                 ///< How many stages the machine had accepted before it.

  /// Temporaries that only this stage uses, which the machine asks for as it lowers a routine.
  std::size_t first_scratch = 0;
  vector<std::int64_t> scratch_bytes{};

  buffer_id add_scratch(std::int64_t bytes) {
    scratch_bytes.push_back(bytes);
    return {buffer_id::role::temporary, first_scratch + scratch_bytes.size() - 1};
  }

  /// The routine that the stage runs, if it is one's. Its body then only says what it reads.
  const routine_node* routine() const {
    return targets[0].must == target::duty::compute ? targets[0].value->as<routine_node>()
                                                    : nullptr;
  }

  /// All of its entry in a profile but the time.
  kernel_timing untimed() const {
    std::vector<std::uint32_t> origins;
    const auto add = [&](std::uint32_t origin) {
      const auto place = std::lower_bound(origins.begin(), origins.end(), origin);
      if (origin != 0 && (place == origins.end() || *place != origin))
        origins.insert(place, origin);
    };
    add(targets[0].value->origin);
    for (const step& s : body.steps) {
      if (!s.as<load_step>()) add(s.source->origin);
    }
    return {std::move(origins), targets[0].value->shape};
  }
};

struct plan {
  std::vector<node_ptr> roots;  ///< They keep alive the nodes that the stages point to.
  vector<stage> stages;         ///< In the order in which they run.
  memory_plan memory;
};

/// A core gathers the terms of an untiled product one by one, so longer ones are better in blocks.
inline constexpr std::int64_t longest_untiled_on_cores = 64;

/// A backend, as the planner sees it.
class machine {
 public:
  enum class verdict : std::uint8_t {
    accepted,
    too_large,  ///< Try again with less fused.
    give_up,    ///< The backend will start again, with other limits.
  };

  machine_costs costs{};
  fusion_limits limits;
  std::int64_t largest_buffer = max_elements;  ///< In bytes.

  /// A reduction of up to this many elements is never cut into segments.
  std::int64_t short_reduction = 0;

  /// A product of few rows and few columns is computed result by result, up to this many terms.
  std::int64_t longest_untiled_product = max_elements;

  /// A body of this many points is worth a second pass for its borders.
  std::int64_t least_points_to_split = 1 << 15;

  /// So is one for the padding of its windows.
  bool lifts_padding = false;

  /// It takes the routine of a composite that has one.
  bool prefers_routines = false;

  /// What `arranged` has made of the operands of scaled products, by arithmetic, operand and side.
  mutable small_map<std::tuple<const dot_product*, const node*, std::size_t>, node_ptr>
      packed_operands;

  /// Whether it gains by a shortcut on rows of this length.
  virtual bool takes_shortcut(std::int64_t length) const = 0;

  /// The length of the segments, a power of two, into which a reduction is to be cut, or nothing to
  /// leave it whole. `alone` computes just that reduction.
  virtual std::optional<std::int64_t> segment_for(const fused& alone) const = 0;

  /// The product `x`, rewritten as plan/products/arrange.hpp describes.
  virtual node_ptr arranged(const node_ptr& x) const = 0;

  /// Turns a stage into what the backend runs, and keeps that under the stage's number.
  virtual verdict lower(stage& next) = 0;

 protected:
  ~machine() = default;
};

}  // namespace samebits::detail
