#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "samebits/codegen/tiling/tiling.hpp"
#include "samebits/codegen/writers/source.hpp"
#include "samebits/plan/index_space.hpp"

namespace samebits::detail {

/// An integer that a kernel has by name, such as where its block starts along an axis. Within a
/// kernel every index is an affine form over such counters.
struct counter {
  block_value held;
  std::int64_t largest = 0;          ///< Its magnitude is at most this.
  std::int64_t multiple = 1;         ///< It is a multiple of this, once `early_by` is added.
  std::optional<affine> early_by{};  ///< Over earlier counters.
};

/// The first two counters are `l` and `r`, which run over a block.
inline constexpr variable_id lane_counter = 0;
inline constexpr variable_id row_counter = 1;

/// An index, split as `base + rows * r + lanes * l`.
struct block_index {
  affine base;
  std::int64_t rows = 0;
  std::int64_t lanes = 0;
};

/// The index arithmetic of one scope of a kernel. It turns forms over the variables of the index
/// space into forms over counters, and those into text. An inner scope starts as a copy.
class indexer {
 public:
  indexer(const index_space& space, kernel_source& source, const block_shape& extents)
      : block(extents), space_(&space), source_(&source), counters_{{{"l"}}, {{"r"}}} {}

  block_shape block;
  bool covers_taps = false;     ///< Its block is widened to all the taps of a block of windows.
  bool prefetches = true;       ///< A CPU will go on from where the block ends.
  std::int64_t rows_ahead = 0;  ///< If not, it will come back to the same lanes, so many rows on.
  std::string preamble;         ///< Declares the counters that were made here.

  indexer inner() const {
    indexer copy = *this;
    copy.preamble.clear();
    return copy;
  }

  kernel_source& source() const { return *source_; }

  affine add(counter made) {
    source_->note_index(static_cast<double>(made.largest));
    counters_.push_back(std::move(made));
    return affine::of(counters_.size() - 1);
  }

  /// Appends to `code` a variable of indices, each of which is `value`.
  block_value declare_counters(std::string& code, const block_shape& over,
                               const std::string& value) const {
    block_value held{source_->name("d"), over};
    source_->note_index_array(over);
    code += over.count() == 1
                ? format("const sb_index {} = {};\n", held.name, value)
                : format("sb_index {}[{}];\n", held.name, over.count()) + held.set_to(value);
    return held;
  }

  void bind(variable_id v, const affine& over_counters) { known_[v] = over_counters; }

  /// Binds `v` to `start + within`, where none of its `digits` wraps, and `start` is a multiple of
  /// `multiple`. Those digits are then worked out for `start` alone.
  void bind_between_carries(variable_id v, const vector<variable_id>& digits, const affine& start,
                            std::int64_t multiple, const affine& within) {
    bind(v, start);
    for (const variable_id d : digits) {
      affine digit = resolve(d);
      if ((*space_)[d].divisor > 1) continue;
      counters_.back().multiple = multiple;
      bind(d, digit.add(within));
    }
    bind(v, affine(start).add(within));
  }

  affine resolve(const affine& form) {
    affine result(form.offset);
    for (const variable_id v : form.variables()) result.add(resolve(v), form[v]);
    return result;
  }

  affine resolve(variable_id v) {
    if (const auto found = known_.find(v); found != known_.end()) return found->second;
    const variable& x = (*space_)[v];
    const affine whole = resolve(x.source);
    return known_[v] = x.is == variable::role::digit ? digit_of(whole, x) : whole;
  }

  /// The rows and lanes along which `form` changes.
  block_shape shape_of(const affine& form) const {
    block_shape over{form[row_counter] != 0 ? block.rows : 1,
                     form[lane_counter] != 0 ? block.lanes : 1};
    for (const variable_id c : form.variables()) over = covering(over, counters_[c].held.shape);
    return over;
  }

  block_index split(affine form) const {
    const std::int64_t rows = block.rows > 1 ? form[row_counter] : 0;
    const std::int64_t lanes = block.lanes > 1 ? form[lane_counter] : 0;
    form.set(row_counter, 0);
    form.set(lane_counter, 0);
    return {form, rows, lanes};
  }

  /// `form` modulo `n`, if that is the same everywhere.
  std::optional<std::int64_t> residue(affine form, std::int64_t n) const {
    for (variable_id c = counters_.size(); c-- > 0;) {
      if (form[c] % n * (counters_[c].multiple % n) % n != 0) return std::nullopt;
      if (counters_[c].early_by) form.add(*counters_[c].early_by, -form[c]);
    }
    return (form.offset % n + n) % n;
  }

  /// `form` in OpenCL C. Only the short steps within a block are literal numbers.
  std::string text(const affine& form) const {
    std::string sum;
    auto largest = static_cast<double>(std::abs(form.offset));
    // Rows and lanes come last: what precedes them is the same throughout a block.
    vector<variable_id> order = form.variables();
    const auto first_other = std::find_if_not(order.begin(), order.end(), runs_over_block);
    std::rotate(order.begin(), first_other, order.end());
    if (form.offset != 0) sum = source_->number("offset", form.offset);
    for (const variable_id c : order) {
      const std::int64_t last = runs_over_block(c) ? count_of(c) - 1 : counters_[c].largest;
      if (runs_over_block(c) && last == 0) continue;
      const std::int64_t factor = std::abs(form[c]);
      largest += static_cast<double>(factor) * static_cast<double>(last);
      const bool is_literal = factor == 1 || (runs_over_block(c) && factor <= run_stride);
      sum += is_literal && form[c] < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
      sum += counters_[c].held.at();
      if (factor == 1) continue;
      sum += " * " + (is_literal ? format("{}", factor) : source_->number("stride", form[c]));
    }
    source_->note_index(largest);
    return sum.empty() ? "0" : sum;
  }

  /// The condition that variable `v` is within its extent.
  std::string inside(variable_id v) {
    const std::string index = text(resolve(v));
    return format("(sb_unsigned)({}) < {}", index, extent_of(v));
  }

  /// The name of the parameter that holds the extent of `v`.
  std::string extent_of(variable_id v) {
    std::string& name = extents_[v];
    if (name.empty()) name = source_->number("extent", (*space_)[v].extent);
    return name;
  }

 private:
  static bool runs_over_block(variable_id c) { return c == lane_counter || c == row_counter; }
  std::int64_t count_of(variable_id c) const { return c == row_counter ? block.rows : block.lanes; }

  /// One division serves all lanes if no carry falls between them.
  affine digit_of(affine whole, const variable& x) {
    affine first = whole;
    first.set(lane_counter, 0);
    const bool lanes_together = whole[lane_counter] == 1 && shape_of(first).lanes == 1 &&
                                residue(first, block.lanes) == 0 &&
                                (x.divisor == 1 ? x.extent : x.divisor) % block.lanes == 0;
    const bool counts_lanes = lanes_together && x.divisor == 1;
    if (lanes_together) whole = first;

    std::string code = format("max((sb_index)({}), (sb_index)0)", text(whole));
    if (x.divisor > 1)
      code = format("sb_quotient({}, {})", code, source_->divisor("divisor", x.divisor));
    code = format("sb_remainder({}, {})", code, source_->divisor("divisor", x.extent));
    const block_value held = declare_counters(preamble, shape_of(whole), code);
    affine digit = add({held, x.extent, counts_lanes ? block.lanes : 1});
    return counts_lanes ? digit.add(affine::of(lane_counter)) : digit;
  }

  const index_space* space_;
  kernel_source* source_;
  vector<counter> counters_;
  small_map<variable_id, affine> known_;
  small_map<variable_id, std::string> extents_;
};

}  // namespace samebits::detail
