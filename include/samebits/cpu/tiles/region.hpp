#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "samebits/plan/index_space.hpp"
#include "samebits/support/function_ref.hpp"

// The part of an index space that a thread is working on, and the values that indices take there.
//
// Within a tile nearly every index is linear, so that it is a strided copy or no copy at all. Where
// a digit wraps or a guard fails within the tile, the tile is cut into parts in which none does.

namespace samebits::detail {

/// A tile spans at most this many axes. Every other variable has one value in it.
inline constexpr std::size_t tile_rank = 4;
using tile_numbers = std::array<std::int64_t, tile_rank>;

/// A set of a tile's axes: bit d stands for axis d.
using axis_set = unsigned;
constexpr bool has_axis(axis_set axes, std::size_t d) { return (axes >> d & 1U) != 0; }

/// The values from `start` up to `start + count`.
struct interval {
  std::int64_t start = 0;
  std::int64_t count = 1;

  std::int64_t stop() const { return start + count; }
  friend bool operator==(const interval&, const interval&) = default;
};

/// base + the sum of strides[d] * (the variable that is the tile's axis d).
struct linear {
  std::int64_t base = 0;
  tile_numbers strides{};
};

/// An affine form, made ready for evaluation over tiles with given axes.
struct tile_form {
  using term = std::pair<variable_id, std::int64_t>;

  linear fixed;
  vector<term> outer;          ///< Of the variables that have one value in a tile.
  vector<term> digits;         ///< Its own digits.
  vector<variable_id> needed;  ///< Those, after the digits that they are made from.

  tile_form() = default;

  tile_form(affine form, const index_space& space, std::span<const variable_id> tile_axes) {
    // A guarded variable is used only where it equals its source.
    for (bool again = true; std::exchange(again, false);) {
      for (const variable_id v : form.variables()) {
        if (space[v].is != variable::role::bounded) continue;
        const std::int64_t factor = form[v];
        form.set(v, 0);
        form.add(space[v].source, factor);
        again = true;
      }
    }
    fixed.base = form.offset;
    for (const variable_id v : form.variables()) {
      const auto axis = std::find(tile_axes.begin(), tile_axes.end(), v);
      if (axis != tile_axes.end()) {
        fixed.strides[static_cast<std::size_t>(axis - tile_axes.begin())] = form[v];
      } else {
        (space[v].derived() ? digits : outer).emplace_back(v, form[v]);
      }
    }
    vector<char> listed(space.variables.size());
    list_digits(form, space, listed);
  }

 private:
  void list_digits(const affine& form, const index_space& space, vector<char>& listed) {
    for (const variable_id v : form.variables()) {
      if (std::exchange(listed[v], 1) != 0) continue;
      list_digits(space[v].source, space, listed);
      if (space[v].is == variable::role::digit) needed.push_back(v);
    }
  }
};

class region {
 public:
  using visitor = function_ref<void(const linear&)>;

  /// `sources` has the source of each derived variable. The variable after the last of `space`
  /// stands for the tile's axes that are not in use.
  region(const index_space& space, const std::array<variable_id, tile_rank>& axes,
         std::span<const tile_form> sources)
      : space_(space), sources_(sources), variables_(space.variables.size() + 1) {
    for (std::size_t d = 0; d < tile_rank; ++d) axes_[d] = &(*this)[axes[d]];
  }
  region(const region&) = delete;
  region& operator=(const region&) = delete;

  interval& operator[](variable_id v) { return variables_[v].values; }
  const interval& operator[](variable_id v) const { return variables_[v].values; }
  const interval& along(std::size_t d) const { return *axes_[d]; }

  /// The region's extents along these axes, and 1 along the others.
  tile_numbers counts(axis_set axes) const {
    return {count(axes, 0), count(axes, 1), count(axes, 2), count(axes, 3)};
  }
  std::int64_t elements(axis_set axes) const {
    return count(axes, 0) * count(axes, 1) * count(axes, 2) * count(axes, 3);
  }

  /// Whether elements that lie at these strides along these axes are side by side, in order.
  bool is_dense(const tile_numbers& strides, axis_set axes) const {
    std::int64_t stride = 1;
    bool dense = true;
#pragma GCC unroll 4
    for (std::size_t i = 1; i <= tile_rank; ++i) {
      dense &= count(axes, tile_rank - i) == 1 || strides[tile_rank - i] == stride;
      stride *= count(axes, tile_rank - i);
    }
    return dense;
  }

  /// The value of `x` at the region's first element.
  std::int64_t first_of(const linear& x) const {
    const auto term = [&](std::size_t d) { return x.strides[d] * along(d).start; };
    return x.base + term(0) + term(1) + term(2) + term(3);
  }

  /// The same for a form with no digits.
  std::int64_t first_of(const tile_form& form) const {
    std::int64_t value = first_of(form.fixed);
    for (const auto& [v, factor] : form.outer) value += factor * (*this)[v].start;
    return value;
  }

  /// The least and the greatest value of `x`.
  std::pair<std::int64_t, std::int64_t> range_of(const linear& x) const {
    return range_from(first_of(x), x.strides);
  }

  /// The same for a form with no digits.
  std::pair<std::int64_t, std::int64_t> range_of(const tile_form& form) const {
    return range_from(first_of(form), form.fixed.strides);
  }

  /// The value of a form whose digits, if it has any, are worked out for this region.
  linear value_of(const tile_form& form) const {
    linear x = form.fixed;
    for (const auto& [v, factor] : form.outer) x.base += factor * (*this)[v].start;
    for (const auto& [v, factor] : form.digits) {
      const linear& digit = variables_[v].digit;
      x.base += factor * digit.base;
      for (std::size_t d = 0; d < tile_rank; ++d) x.strides[d] += factor * digit.strides[d];
    }
    return x;
  }

  /// Narrows the region to each part in which `form` is linear, and calls f with its value there.
  void for_each_part(const tile_form& form, visitor f) { work_out_digits(form, 0, f); }

  /// True if it is plain that all of `guards` are in range throughout the region.
  bool is_inside(std::span<const variable_id> guards) const {
    return std::all_of(guards.begin(), guards.end(), [&](variable_id guard) {
      const auto [least, greatest] = range_of(sources_[guard]);
      return sources_[guard].digits.empty() && least >= 0 && greatest < space_[guard].extent;
    });
  }

  /// Narrows the region to each part in which all of `guards` are in range, and calls f.
  void for_each_inside(std::span<const variable_id> guards, function_ref<void()> f) {
    if (guards.empty()) return f();
    const std::int64_t extent = space_[guards[0]].extent;
    constexpr std::int64_t endless = std::int64_t{1} << 61;
    const auto cell_of = [&](std::int64_t x) {
      return x < 0        ? interval{-endless, endless}
             : x < extent ? interval{0, extent}
                          : interval{extent, endless};
    };
    for_each_part(sources_[guards[0]], [&](const linear& place) {
      cut(place, cell_of, [&](const interval& cell) {
        if (cell.start == 0) for_each_inside(guards.subspan(1), f);
      });
    });
  }

 private:
  using cell_finder = function_ref<interval(std::int64_t)>;
  using cell_visitor = function_ref<void(const interval&)>;

  struct variable_state {
    interval values;  // of an axis or a tap
    linear digit;
  };

  std::int64_t count(axis_set axes, std::size_t d) const {
    return has_axis(axes, d) ? along(d).count : 1;
  }

  std::pair<std::int64_t, std::int64_t> range_from(std::int64_t first,
                                                   const tile_numbers& strides) const {
    std::int64_t least = first;
    std::int64_t greatest = first;
#pragma GCC unroll 4
    for (std::size_t d = 0; d < tile_rank; ++d) {
      const std::int64_t reach = strides[d] * (along(d).count - 1);
      least += std::min<std::int64_t>(reach, 0);
      greatest += std::max<std::int64_t>(reach, 0);
    }
    return {least, greatest};
  }

  void work_out_digits(const tile_form& form, std::size_t done, visitor f) {
    if (done == form.needed.size()) return f(value_of(form));
    const variable_id v = form.needed[done];
    divide(value_of(sources_[v]), space_[v].divisor, [&](const linear& quotient, const linear&) {
      divide(quotient, space_[v].extent, [&](const linear&, const linear& remainder) {
        const linear outer = std::exchange(variables_[v].digit, remainder);
        work_out_digits(form, done + 1, f);
        variables_[v].digit = outer;
      });
    });
  }

  /// Calls f(x / n, x % n), rounding downward, for each part in which both are linear.
  void divide(const linear& x, std::int64_t n, function_ref<void(const linear&, const linear&)> f) {
    if (n == 1) return f(x, {});
    linear quotient;
    linear rest{x.base};
    for (std::size_t d = 0; d < tile_rank; ++d) {
      if (x.strides[d] == 0) continue;
      const bool is_whole = x.strides[d] % n == 0;
      (is_whole ? quotient : rest).strides[d] = is_whole ? x.strides[d] / n : x.strides[d];
    }
    const auto cell_of = [n](std::int64_t y) { return interval{y - (y % n + n) % n, n}; };
    cut(rest, cell_of, [&](const interval& cell) {
      f({cell.start / n, quotient.strides}, {rest.base - cell.start, rest.strides});
    });
  }

  /// Narrows the region to each part in which `x` stays within one cell, and calls f(that cell).
  void cut(const linear& x, cell_finder cell_of, cell_visitor f) {
    const auto [least, greatest] = range_of(x);
    if (const interval cell = cell_of(least); greatest < cell.stop()) return f(cell);

    std::int64_t stride = 0;  // the longest
    interval* axis = nullptr;
    for (std::size_t d = 0; d < tile_rank; ++d) {
      if (along(d).count == 1 || std::abs(x.strides[d]) <= std::abs(stride)) continue;
      stride = x.strides[d];
      axis = axes_[d];
    }
    const interval whole = *axis;
    for (std::int64_t start = whole.start; start < whole.stop();) {
      *axis = {start, 1};
      const auto [low, high] = range_of(x);
      const interval cell = cell_of(low);
      if (high < cell.stop()) {
        const std::int64_t room = stride > 0 ? cell.stop() - 1 - high : low - cell.start;
        axis->count = std::min(1 + room / std::abs(stride), whole.stop() - start);
      }
      start = axis->stop();
      cut(x, cell_of, f);
    }
    *axis = whole;
  }

  const index_space& space_;
  std::array<interval*, tile_rank> axes_{};
  std::span<const tile_form> sources_;
  vector<variable_state> variables_;
};

}  // namespace samebits::detail
