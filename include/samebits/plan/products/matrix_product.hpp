#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "samebits/plan/fused.hpp"

namespace samebits::detail {

/// A body with a product, rewritten as a batch of matrix products. It has just four variables that
/// are not derived, and its old ones are digits of those. A convolution's pixels are then the rows
/// or the columns, and its taps and channels the terms.
///
/// Columns are the side along which the output is contiguous, unless that side is too narrow.
/// So with channels first, a convolution's weights give the rows and its image the columns. With
/// channels last it is the other way round.
class matrix_product {
 public:
  /// An operand of the product.
  struct factor {
    step_id value;
    scope_id scope;
    variable_id side;     ///< The rows or the columns.
    std::size_t operand;  ///< Its place among the operands of the product's node.
  };

  /// Whether the product's second operand may give the rows.
  enum class sides : std::uint8_t { may_swap, stay };

  explicit matrix_product(fused part, sides order = sides::may_swap)
      : body(std::move(part)), id(*body.product()) {
    const step& s = body.steps[id];
    by_row = {s.operands[0], s.inner_scopes[0], no_variable, 0};
    by_column = {s.operands[1], s.inner_scopes[1], no_variable, 1};
    address_without_guards();
    axis_lists sorted = sorted_axes();
    if (order == sides::may_swap && are_better_swapped(sorted)) {
      std::swap(sorted.rows, sorted.columns);
      std::swap(by_row, by_column);
    }
    batch = merged(sorted.batch);
    by_row.side = merged(sorted.rows);
    by_column.side = merged(sorted.columns);
    term = merged(body.scopes[by_row.scope].taps);
    body.axes = {batch, by_row.side, by_column.side};
    for (scope& inner : body.scopes) inner.taps.clear();
  }

  fused body;
  step_id id;  ///< Of the product's step.
  factor by_row{};
  factor by_column{};
  variable_id batch;
  variable_id term;

  const product_step& action() const { return *body.steps[id].as<product_step>(); }
  dtype type() const { return body.steps[id].type(); }
  dtype type_of(const factor& x) const { return body.steps[x.value].type(); }

  /// Whether the columns' operand lies in panels.
  bool is_packed() const { return action().of->panel_lanes > 0; }

  std::int64_t batches() const { return body.extent(batch); }
  std::int64_t rows() const { return body.extent(by_row.side); }
  std::int64_t columns() const { return body.extent(by_column.side); }
  std::int64_t terms() const { return body.extent(term); }

  /// The most terms that one result has.
  std::int64_t length() const { return action().of->segment > 0 ? action().of->segment : terms(); }

  /// How many finished subtrees may wait while a run is computed.
  std::int64_t most_waiting_subtrees() const {
    return std::bit_width(static_cast<std::uint64_t>((length() - 1) / run_length));
  }

  /// Its multiplications, in one pass.
  double work() const { return static_cast<double>(body.points()) * static_cast<double>(length()); }

  /// Whether a GPU takes longer to start it than to compute it, as for a decoder's one query. Such
  /// products share as few programs as they can, since their lengths change at every token.
  bool is_launch_bound() const {
    constexpr double little_work = 1 << 20;
    return rows() <= 4 && batches() * columns() <= 1 << 14 && work() <= little_work;
  }

  /// The terms of one tap, which for `matmul` are all of them.
  std::int64_t channels() const {
    const shape& image = body.steps[id].source->operands[0]->shape;
    return image[image.size() - 1];
  }

  /// Whether to compute each result by itself, as one more step of an element-wise stage. Tiles of
  /// the operands pay only where many results share each element, or past `most_terms`.
  bool is_better_untiled(std::int64_t most_terms) const {
    constexpr std::int64_t narrow = 4;
    constexpr std::int64_t small = 16;
    // A core would gather the terms one by one, if they lie side by side.
    const bool are_gathered =
        most_terms < max_elements && lies_along_terms(rows() > columns() ? by_row : by_column);
    const std::int64_t few_terms = are_gathered ? 8 : 32;
    if (is_packed()) return false;
    const bool is_depthwise = channels() == 1;
    // A tiny product takes the tiled kernel, whose program is likely to be built already.
    constexpr double tiny_work = 1 << 14;
    if (work() < tiny_work ||
        (is_launch_bound() && most_terms == max_elements && action().of->stride.empty()))
      return false;
    // The gradient of a convolution's weights in narrow groups would leave a GPU's tiles empty.
    if (most_terms == max_elements && !action().of->stride.empty() && terms() > run_length &&
        std::min(rows(), columns()) <= narrow && std::max(rows(), columns()) <= narrow * small)
      return true;
    return (std::max(rows(), columns()) < small && (terms() <= most_terms || is_depthwise)) ||
           (std::min(rows(), columns()) <= narrow && (terms() <= few_terms || is_depthwise));
  }

  /// The value of a form that depends on `v` alone, where that is `i`.
  std::int64_t value_at(const affine& form, variable_id v, std::int64_t i) const {
    std::int64_t value = form.offset;
    for (const variable_id used : form.variables())
      value += form[used] * (used == v ? i : i / body.space[used].divisor % body.extent(used));
    return value;
  }

  /// Where the batch's matrix of a packed operand starts.
  affine start_of_matrix(const factor& x) const {
    affine at = body.steps[x.value].at;
    for (const variable_id v : at.variables()) {
      if (body.space[v].is == variable::role::tap) at.set(v, 0);
    }
    return at;
  }

  /// The load that moves the most bytes for an operand, if it has any.
  const step* main_load(const factor& x) const {
    const step* main = nullptr;
    for (const step& s : body.steps) {
      if (s.scope != x.scope || !s.as<load_step>()) continue;
      if (main == nullptr || s.source->bytes() > main->source->bytes()) main = &s;
    }
    return main;
  }

  /// How far that load moves with a step along `v`, where no digit wraps.
  std::int64_t stride_of(const factor& x, variable_id v) const {
    const step* load = main_load(x);
    return load == nullptr ? 0 : body.over_axes(load->at)[v];
  }

  /// Whether an operand is better read term after term than along its side.
  bool lies_along_terms(const factor& x) const {
    const std::int64_t across = std::abs(stride_of(x, x.side));
    const std::int64_t along = std::abs(stride_of(x, term));
    return across == 0 || (along != 0 && along < across);
  }

  /// The digits of `v` itself that an operand uses.
  vector<variable_id> digits_of(const factor& x, variable_id v) const {
    vector<variable_id> digits;
    for (variable_id d = 0; d < body.space.variables.size(); ++d) {
      if (body.space[d].is == variable::role::digit && body.space[d].source == affine::of(v) &&
          moves(x, d))
        digits.push_back(d);
    }
    return digits;
  }

  /// For how many indices along `v` an operand's address keeps one stride, counted from a multiple
  /// of that. For a convolution's terms it is usually the channels of one tap. 0 means without end.
  std::int64_t linear_length(const factor& x, variable_id v) const {
    std::int64_t stretch = 0;
    for (const variable_id d : digits_of(x, v))
      stretch =
          std::gcd(stretch, body.space[d].divisor == 1 ? body.extent(d) : body.space[d].divisor);
    return stretch;
  }

  /// Whether an operand's address jumps between terms, as it does from one tap to the next.
  bool has_taps(const factor& x) const { return linear_length(x, term) > 0; }

  /// Whether each `count` elements of an operand along `v`, from a multiple of that on, are side by
  /// side in memory and aligned.
  bool has_chunks(const factor& x, variable_id v, std::int64_t count) const {
    if (stride_of(x, v) != 1 || linear_length(x, v) % count != 0) return false;
    const affine& at = main_load(x)->at;
    const vector<variable_id> used = at.variables();
    const auto is_off = [&](variable_id other) { return at[other] % count != 0; };
    return at.offset % count == 0 && std::count_if(used.begin(), used.end(), is_off) == 1;
  }

  /// Whether an operand's elements are far apart both ways, as a convolution's weights usually are,
  /// so that each costs a cache line's time.
  bool is_scattered(const factor& x) const {
    return std::min(std::abs(stride_of(x, x.side)), std::abs(stride_of(x, term))) > 2;
  }

 private:
  /// Slowest first, in the first output.
  struct axis_lists {
    vector<variable_id> batch;
    vector<variable_id> rows;
    vector<variable_id> columns;
  };

  /// Puts each guard's source in its place, so that neighbouring rows of an image can run on into
  /// each other. A guard that cannot fail is then dropped.
  void address_without_guards() {
    vector<variable_id>& guards = body.scopes[by_row.scope].guards;
    for (const variable_id guard : guards) {
      const affine place = body.space[guard].source;
      body.substitute(guard, place, body.extent(guard));
    }
    guards.erase_if([&](variable_id guard) {
      const auto [low, high] = body.space.range_of(body.space[guard].source);
      return low >= 0 && high < body.extent(guard);
    });
  }

  bool moves(const factor& x, variable_id v) const {
    const auto at_index = [&](const step& s) {
      return s.scope == x.scope && body.space.depends(s.at, v);
    };
    const auto at_guard = [&](variable_id guard) {
      return body.space.depends(affine::of(guard), v);
    };
    const vector<variable_id>& guards = body.scopes[x.scope].guards;
    return std::any_of(body.steps.begin(), body.steps.end(), at_index) ||
           std::any_of(guards.begin(), guards.end(), at_guard);
  }

  bool follows(variable_id derived, variable_id v) const {
    return derived != no_variable && body.space[derived].source[v] != 0;
  }

  std::int64_t output_stride(variable_id v) const { return std::abs(body.stores[0].at[v]); }

  /// Where rows differ in their terms, they are the one axis along which they do.
  axis_lists sorted_axes() const {
    vector<variable_id> axes = body.axes;
    std::stable_sort(axes.begin(), axes.end(), [&](variable_id a, variable_id b) {
      return output_stride(a) > output_stride(b);
    });
    axis_lists sorted;
    if (is_packed()) return axes_by_panels(axes);
    if (action().of->is_scaled()) return axes_as_packed(axes);
    for (const variable_id v : axes) {
      const bool is_row =
          action().reach != no_variable ? follows(action().reach, v) : !moves(by_column, v);
      if (follows(action().segment, v) || (moves(by_row, v) && !is_row)) {
        sorted.batch.push_back(v);
      } else {
        (is_row ? sorted.rows : sorted.columns).push_back(v);
      }
    }
    return sorted;
  }

  /// The columns of panels keep their order, whatever the output's is.
  axis_lists axes_by_panels(const vector<variable_id>& axes) const {
    const step& panels = body.steps[by_column.value];
    const shape& weights = panels.source->shape;
    const std::int64_t in_a_group =
        action().of->stride.empty() ? weights.count() : weights.count() / weights[1];
    axis_lists sorted;
    for (const variable_id v : axes) {
      const bool is_batch = follows(action().segment, v) || panels.at[v] >= in_a_group;
      (is_batch ? sorted.batch : panels.at[v] == 0 ? sorted.rows : sorted.columns).push_back(v);
    }
    std::stable_sort(sorted.columns.begin(), sorted.columns.end(),
                     [&](variable_id a, variable_id b) { return panels.at[a] > panels.at[b]; });
    return sorted;
  }

  /// So do both sides of a scaled product.
  axis_lists axes_as_packed(const vector<variable_id>& axes) const {
    axis_lists sorted;
    const affine place =
        affine(body.space[action().row].source).add(body.space[action().column].source);
    for (const variable_id v : axes) {
      vector<variable_id>& list = follows(action().row, v)      ? sorted.rows
                                  : follows(action().column, v) ? sorted.columns
                                                                : sorted.batch;
      const auto is_faster = [&](variable_id other) { return place[other] < place[v]; };
      list.insert(std::find_if(list.begin(), list.end(), is_faster), v);
    }
    return sorted;
  }

  bool are_better_swapped(const axis_lists& sorted) const {
    constexpr std::int64_t narrow = 16;
    if (action().reach != no_variable || is_packed()) return false;
    const std::int64_t row_count = body.space.count_over(sorted.rows);
    const std::int64_t column_count = body.space.count_over(sorted.columns);
    if (std::min(row_count, column_count) < narrow)
      return column_count < row_count && (row_count >= narrow || action().of->is_scaled());
    return output_stride(sorted.rows.back()) < output_stride(sorted.columns.back());
  }

  /// A new variable that counts through `axes` in row-major order, and takes their place. They may
  /// be more than a layout has, so they are merged from the innermost on, a few at a time.
  variable_id merged(vector<variable_id> axes) {
    const auto few = static_cast<std::ptrdiff_t>(std::min(axes.size(), max_rank));
    const vector<variable_id> inner(axes.end() - few, axes.end());
    const variable_id all = body.space.add({variable::role::axis, body.space.count_over(inner)});
    const auto rewritten = [&](affine form) {
      dims extents;
      dims strides;
      for (const variable_id v : inner) {
        extents.push_back(body.extent(v));
        strides.push_back(form[v]);
        form.set(v, 0);
      }
      // Most forms run on from each axis into the next, or have none of them.
      bool runs_on = true;
      for (std::size_t k = 1; k < inner.size(); ++k)
        runs_on &= strides[k - 1] == strides[k] * extents[k];
      if (runs_on) {
        if (body.extent(all) > 1) form.set(all, strides[inner.size() - 1]);
        return form;
      }
      return form.add(body.space.through({extents, strides}, affine::of(all)));
    };
    for (variable_id v = 0; v < all; ++v) {
      affine source = rewritten(body.space[v].source);
      body.space.variables[v].source = std::move(source);
    }
    for (step& s : body.steps) s.at = rewritten(s.at);
    for (store& s : body.stores) s.at = rewritten(s.at);
    axes.resize(axes.size() - static_cast<std::size_t>(few));
    axes.push_back(all);
    return axes.size() == 1 ? all : merged(axes);
  }
};

}  // namespace samebits::detail
