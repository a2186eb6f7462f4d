#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "samebits/graph/index_space.hpp"
#include "samebits/opencl/source.hpp"
#include "samebits/opencl/tiling.hpp"

namespace samebits::detail {

/// An integer that a kernel has by name. Indices are affine in atoms.
struct atom {
  value held;
  std::int64_t reach = 0;        ///< Its magnitude is at most this.
  std::int64_t multiple = 1;     ///< It is a multiple of this, once `skew` is added.
  std::optional<affine> skew{};  ///< Over earlier atoms.
};

inline constexpr variable_id lane_atom = 0;
inline constexpr variable_id row_atom = 1;

/// An index, split as `base + rows * r + lanes * l`.
struct block_index {
  affine base;
  std::int64_t rows = 0;
  std::int64_t lanes = 0;
};

/// The index arithmetic of one scope of a kernel: it turns forms over the variables of the index
/// space into forms over atoms, and those into text. An inner scope starts as a copy.
class frame {
 public:
  frame(const index_space& space, kernel_source& source, const spread& extents)
      : block(extents), space_(&space), source_(&source), atoms_{{{"l"}}, {{"r"}}} {}

  spread block;
  bool slid = false;     ///< It covers the taps of a block of windows.
  std::string preamble;  ///< Declares the atoms that were made here.

  frame inner() const {
    frame copy = *this;
    copy.preamble.clear();
    return copy;
  }

  kernel_source& source() const { return *source_; }

  affine add(atom made) {
    source_->note_reach(static_cast<double>(made.reach));
    atoms_.push_back(std::move(made));
    return affine::of(atoms_.size() - 1);
  }

  void bind(variable_id v, const affine& over_atoms) { known_[v] = over_atoms; }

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

  spread spread_of(const affine& form) const {
    spread over{form[row_atom] != 0 ? block.rows : 1, form[lane_atom] != 0 ? block.lanes : 1};
    for (const variable_id a : form.variables()) over = over | atoms_[a].held.spread;
    return over;
  }

  block_index split(affine form) const {
    const std::int64_t rows = block.rows > 1 ? form[row_atom] : 0;
    const std::int64_t lanes = block.lanes > 1 ? form[lane_atom] : 0;
    form.set(row_atom, 0);
    form.set(lane_atom, 0);
    return {form, rows, lanes};
  }

  /// `form` modulo `n`, if that is the same everywhere.
  std::optional<std::int64_t> residue(affine form, std::int64_t n) const {
    for (variable_id a = atoms_.size(); a-- > 0;) {
      if (form[a] % n * (atoms_[a].multiple % n) % n != 0) return std::nullopt;
      if (atoms_[a].skew) form.add(*atoms_[a].skew, -form[a]);
    }
    return (form.offset % n + n) % n;
  }

  /// Extents, strides and offsets become arguments, so that a new size builds nothing.
  std::string text(const affine& form) const {
    std::string sum;
    auto reach = static_cast<double>(std::abs(form.offset));
    // Rows and lanes come last: what precedes them is the same throughout a block.
    std::vector<variable_id> order = form.variables();
    std::stable_partition(order.begin(), order.end(), [](variable_id a) { return a > row_atom; });
    if (form.offset != 0) sum = source_->number("offset", form.offset);
    for (const variable_id a : order) {
      const std::int64_t last = a > row_atom ? atoms_[a].reach : count_of(a) - 1;
      if (a <= row_atom && last == 0) continue;
      const std::int64_t factor = std::abs(form[a]);
      reach += static_cast<double>(factor) * static_cast<double>(last);
      const bool small = factor == 1 || (a <= row_atom && factor <= run_stride);
      sum += small && form[a] < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
      sum += atoms_[a].held.at();
      if (factor == 1) continue;
      sum += " * " + (small ? format("{}", factor) : source_->number("stride", form[a]));
    }
    source_->note_reach(reach);
    return sum.empty() ? "0" : sum;
  }

  /// The condition that variable `v` is within its extent.
  std::string inside(variable_id v) {
    const std::string index = text(resolve(v));
    return format("(sb_unsigned)({}) < {}", index, bound(v));
  }

  /// The extent of `v`, as an unsigned argument.
  std::string bound(variable_id v) {
    std::string& name = bounds_[v];
    if (name.empty()) name = source_->number("extent", (*space_)[v].extent);
    return name;
  }

 private:
  std::int64_t count_of(variable_id a) const { return a == row_atom ? block.rows : block.lanes; }

  /// One division serves all lanes if no carry falls between them.
  affine digit_of(affine whole, const variable& x) {
    affine first = whole;
    first.set(lane_atom, 0);
    const bool together = whole[lane_atom] == 1 && spread_of(first).lanes == 1 &&
                          residue(first, block.lanes) == 0 &&
                          (x.divisor == 1 ? x.extent : x.divisor) % block.lanes == 0;
    const bool counts_lanes = together && x.divisor == 1;
    if (together) whole = first;

    std::string code = format("max((sb_index)({}), (sb_index)0)", text(whole));
    if (x.divisor > 1) {
      code = format("sb_quotient({}, {})", code, source_->number("divisor", x.divisor, true));
    }
    code = format("sb_remainder({}, {})", code, source_->number("divisor", x.extent, true));
    const value held{source_->name("d"), spread_of(whole)};
    source_->note_index_array(held.spread);
    preamble += held.spread.count() == 1
                    ? format("const sb_index {} = {};\n", held.name, code)
                    : format("sb_index {}[{}];\n", held.name, held.spread.count()) +
                          repeat(held.spread, format("{} = {};\n", held.at(), code));
    affine digit = add({held, x.extent, counts_lanes ? block.lanes : 1});
    return counts_lanes ? digit.add(affine::of(lane_atom)) : digit;
  }

  const index_space* space_;
  kernel_source* source_;
  std::vector<atom> atoms_;
  std::map<variable_id, affine> known_;
  std::map<variable_id, std::string> bounds_;
};

}  // namespace samebits::detail
