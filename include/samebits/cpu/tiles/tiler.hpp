#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "samebits/cpu/tiles/region.hpp"
#include "samebits/graph/product_loops.hpp"
#include "samebits/plan/accesses.hpp"

namespace samebits::detail {

/// How the host walks a body's index space: in tiles that stay in the first-level cache.
struct host_tiling {
  vector<variable_id> order;   ///< All axes, slowest first. The last few span a tile.
  vector<std::int64_t> sizes;  ///< A whole tile's extent along each of them.
  bool has_planes = false;     ///< A tile is a long row for each of a pixel's channels.

  /// The tile's axes, slowest first. `unused` stands for those that it lacks.
  std::array<variable_id, tile_rank> tile_axes(variable_id unused) const {
    std::array<variable_id, tile_rank> axes{unused, unused, unused, unused};
    const auto count = static_cast<std::ptrdiff_t>(std::min(order.size(), tile_rank));
    std::copy_backward(order.end() - count, order.end(), axes.end());
    return axes;
  }

  std::int64_t size_along(variable_id v) const {
    const auto found = std::find(order.begin(), order.end(), v);
    return found == order.end() ? 1 : sizes[static_cast<std::size_t>(found - order.begin())];
  }
};

/// Chooses the order of the axes and the shape of a tile, for `sb::cpu`.
class host_tiler {
 public:
  explicit host_tiler(const fused& body) : body_(body), pattern_(body), order_(body.axes) {
    if (!body.reduced.empty()) {
      order_for_reduction();
    } else if (has_scattered_channels()) {
      rows_first_ = body.extent(order_.back());
      has_planes_ = body.extent(order_[order_.size() - 2]) >= transposed_width;
      make_innermost(order_[order_.size() - 2]);
    } else if (const variable_id across = pattern_.transposed_axis(order_.back());
               across != no_variable) {
      make_innermost(across);
      make_innermost(body.axes.back());
      if (body.extent(across) <= most_channels) {
        rows_first_ = body.extent(across);
      } else {
        widest_ = transposed_width;
      }
    }
  }

  /// Tiles of at most `capacity` elements, which is a power of two.
  host_tiling tiles_of(std::int64_t capacity) const {
    host_tiling tiles{order_, vector<std::int64_t>(order_.size(), 1), has_planes_};
    std::int64_t room = capacity;
    for (std::size_t i = order_.size(); i-- > 0 && order_.size() - i <= tile_rank;) {
      const bool is_innermost = i + 1 == order_.size();
      const std::int64_t most = is_innermost ? std::min(room / rows_first_, widest_) : room;
      tiles.sizes[i] = size_along(order_[i], std::max<std::int64_t>(most, 1));
      room /= tiles.sizes[i];
      // Rows that are folded segment by segment are best taken one at a time.
      if (is_reduced(order_[i]) && tiles.sizes[i] < body_.extent(order_[i])) room = 1;
    }
    return tiles;
  }

 private:
  static constexpr std::int64_t most_channels = 4;
  static constexpr std::int64_t shortest_row = 16;  // Shorter reductions go side by side.
  static constexpr std::int64_t transposed_width = 64;

  bool is_reduced(variable_id v) const { return !body_.reduced.empty() && v == body_.reduced[0]; }

  void make_innermost(variable_id v) {
    order_.erase_value(v);
    order_.push_back(v);
  }

  void order_for_reduction() {
    const variable_id across = pattern_.column_axis(shortest_row);
    const std::int64_t length = body_.extent(body_.reduced[0]);
    order_.push_back(body_.reduced[0]);
    if (across == no_variable) return;
    make_innermost(across);
    if (length <= shortest_row) rows_first_ = length;
    // Columns that are read more than once should stay in the second-level cache.
    const auto is_reduce = [](const step& s) { return s.as<reduce_step>() != nullptr; };
    if (std::count_if(body_.steps.begin(), body_.steps.end(), is_reduce) > 1 ||
        body_.stores[0].at[body_.reduced[0]] != 0) {
      constexpr std::int64_t cached_elements = 1 << 16;
      widest_ = std::max(cached_elements / length, transposed_width);
    }
  }

  /// Whether the last axis is a pixel's few channels, and something does not run on from one pixel
  /// to the next. Such a tile is held as planes. What is the same in every pixel does no harm.
  bool has_scattered_channels() const {
    const vector<variable_id>& axes = body_.axes;
    if (axes.size() < 2 || body_.extent(axes.back()) > most_channels) return false;
    const variable_id channel = axes.back();
    const variable_id pixel = axes[axes.size() - 2];
    const auto is_scattered = [&](const access_pattern::access& load) {
      return load.at[pixel] != 0 &&
             (load.at[channel] != 1 || load.at[pixel] != body_.extent(channel));
    };
    const auto cuts_pixels = [&](const variable& x) { return x.source[channel] != 0; };
    return std::any_of(pattern_.loads().begin(), pattern_.loads().end(), is_scattered) ||
           std::any_of(body_.space.variables.begin(), body_.space.variables.end(), cuts_pixels);
  }

  /// A window far longer than its input is taken for one output at a time, since only then are the
  /// taps that fall inside few.
  bool moves_huge_window(variable_id v) const {
    constexpr std::int64_t huge_ratio = 64;
    for (const scope& s : body_.scopes) {
      for (std::size_t k = 0; k < std::min(s.taps.size(), s.guards.size()); ++k) {
        const bool is_huge = body_.extent(s.taps[k]) > huge_ratio * body_.extent(s.guards[k]);
        if (is_huge && body_.space.depends(affine::of(s.guards[k]), v)) return true;
      }
    }
    return false;
  }

  /// All of an axis, or else a subtree of a reduction, or else equal parts in whole vectors.
  std::int64_t size_along(variable_id v, std::int64_t most) const {
    const std::int64_t extent = body_.extent(v);
    if (moves_huge_window(v)) return 1;
    if (extent <= most) return extent;
    if (is_reduced(v)) return power_of_two_within(most);
    constexpr auto block = 2 * static_cast<std::int64_t>(vector_block);
    constexpr std::int64_t pixels = lanewise_row::pixels_together;
    if (most < block) return most > pixels && body_.product() ? most / pixels * pixels : most;
    most = most / block * block;
    return round_up(divide_up(extent, divide_up(extent, most)), block);
  }

  const fused& body_;
  access_pattern pattern_;
  vector<variable_id> order_;
  bool has_planes_ = false;
  std::int64_t widest_ = max_elements;  // along the innermost axis
  std::int64_t rows_first_ = 1;         // The innermost axis leaves room for this many rows.
};

}  // namespace samebits::detail
