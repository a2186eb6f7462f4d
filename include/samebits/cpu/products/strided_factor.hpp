#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "samebits/cpu/tiles/region.hpp"
#include "samebits/plan/products/matrix_product.hpp"

namespace samebits::detail {

/// An operand of a matrix product that is a tensor as it lies in memory. The position of an element
/// is then a sum of three shares: its batch's, its row's or column's, and its term's. So is its
/// place along each axis of an image, which tells whether it is padding.
class strided_factor {
 public:
  static constexpr std::size_t most_guards = 3;

  struct share {
    std::int64_t position = 0;
    std::array<std::int64_t, most_guards> places{};

    share& add(const share& other, std::int64_t times = 1) {
      position += times * other.position;
      for (std::size_t g = 0; g < most_guards; ++g) places[g] += times * other.places[g];
      return *this;
    }
  };

  /// Terms that have the same places, as one tap's channels do, and lie `term_stride` apart.
  struct term_span {
    std::int64_t first;  ///< Counted from the first that was asked for.
    std::int64_t count;
    share start;
  };

  static std::optional<strided_factor> find(const matrix_product& product,
                                            const matrix_product::factor& x) {
    if (!product.body.steps[x.value].as<load_step>() ||
        product.body.scopes[x.scope].guards.size() > most_guards)
      return std::nullopt;
    strided_factor made(product, x);
    const auto is_own_axis = [&](const affine& form) {
      return form == affine::of(product.batch) || form == affine::of(x.side) ||
             form == affine::of(product.term);
    };
    for (const affine& form : made.forms_) {
      for (const variable_id v : form.variables()) {
        if (product.body.space[v].derived() && !is_own_axis(product.body.space[v].source))
          return std::nullopt;
      }
    }
    return made;
  }

  std::int64_t side_stride;
  std::int64_t term_stride;
  std::pair<std::int64_t, std::int64_t> span;  ///< Of the tensor, which may all be read.

  bool has_padding() const { return forms_.size() > 1; }

  bool is_inside(const share& a, const share& b) const {
    bool inside = true;
    for (std::size_t g = 0; g < most_guards; ++g)
      inside &= static_cast<std::uint64_t>(a.places[g] + b.places[g]) < extents_[g];
    return inside;
  }

  /// Whether the elements of a block lie at two strides, with no padding among them.
  bool is_matrix(const interval& side, const interval& terms) const {
    return !has_padding() && stretch_from(side.start, side_stretch_) >= side.count &&
           stretch_from(terms.start, term_stretch_) >= terms.count;
  }

  /// The share of a row or a column, with its batch's.
  share line_of(std::int64_t batch, std::int64_t i) const {
    share all{forms_[0].offset};
    for (std::size_t g = 1; g < forms_.size(); ++g) all.places[g - 1] = forms_[g].offset;
    return all.add(share_of(batch_, batch)).add(share_of(side_, i));
  }

  /// How many lines from i on are evenly spaced.
  std::int64_t lines_in_step(std::int64_t i) const { return stretch_from(i, side_stretch_); }

  /// It is written out, so that the result stays in registers.
  share line_after(const share& line, std::int64_t steps) const {
    static_assert(most_guards == 3);
    const auto place = [&](std::size_t g) { return line.places[g] + steps * side_step_.places[g]; };
    return {line.position + steps * side_stride, {place(0), place(1), place(2)}};
  }

  share term_of(std::int64_t k) const { return share_of(term_, k); }

  void list_lines(std::int64_t batch, const interval& side, vector<share>& lines) const {
    lines.resize(static_cast<std::size_t>(side.count));
    share* next = lines.data();
    const share step = side_step_;
    for (std::int64_t i = side.start; i < side.stop();) {
      share line = line_of(batch, i);
      const std::int64_t stop = std::min(side.stop(), i + lines_in_step(i));
      for (; i < stop; ++i, line.add(step)) *next++ = line;
    }
  }

  void list_spans(const interval& terms, vector<term_span>& spans) const {
    spans.clear();
    const bool moves_places = term_step_.places != share().places;
    for (std::int64_t k = terms.start; k < terms.stop(); k += spans.back().count) {
      const std::int64_t count =
          moves_places ? 1 : std::min(terms.stop() - k, stretch_from(k, term_stretch_));
      spans.push_back({k - terms.start, count, term_of(k)});
    }
  }

 private:
  strided_factor(const matrix_product& product, const matrix_product::factor& x)
      : space_(&product.body.space),
        batch_(product.batch),
        side_(x.side),
        term_(product.term),
        side_stretch_(product.linear_length(x, x.side)),
        term_stretch_(product.linear_length(x, product.term)) {
    const step& load = product.body.steps[x.value];
    forms_.push_back(load.at);
    for (const variable_id guard : product.body.scopes[x.scope].guards) {
      extents_[forms_.size() - 1] = static_cast<std::uint64_t>(product.body.extent(guard));
      forms_.push_back(product.body.space[guard].source);
    }
    side_step_ = share_of(side_, 1);
    term_step_ = share_of(term_, 1);
    side_stride = side_step_.position;
    term_stride = term_step_.position;
    span = load.loads_stored() ? std::pair<std::int64_t, std::int64_t>(0, load.source->count())
                               : load.source->as<leaf_node>()->data.layout.span();
  }

  /// How many indices from i on come before a digit wraps.
  static std::int64_t stretch_from(std::int64_t i, std::int64_t stretch) {
    return stretch == 0 ? max_elements : stretch - i % stretch;
  }

  share share_of(variable_id axis, std::int64_t i) const {
    share own;
    for (variable_id v = 0; i > 0 && v < space_->variables.size(); ++v) {
      const variable& x = (*space_)[v];
      if (v != axis && (x.is != variable::role::digit || x.source[axis] == 0)) continue;
      const std::int64_t value = v == axis ? i : i / x.divisor % x.extent;
      own.position += forms_[0][v] * value;
      for (std::size_t g = 1; g < forms_.size(); ++g) own.places[g - 1] += forms_[g][v] * value;
    }
    return own;
  }

  const index_space* space_;
  variable_id batch_;
  variable_id side_;
  variable_id term_;
  std::int64_t side_stretch_;
  std::int64_t term_stretch_;
  vector<affine> forms_;  // the position, and then each guard's place
  std::array<std::uint64_t, most_guards> extents_{1, 1, 1};
  share side_step_;
  share term_step_;
};

}  // namespace samebits::detail
