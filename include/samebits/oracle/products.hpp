#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "samebits/core/function_ref.hpp"
#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"
#include "samebits/oracle/tree.hpp"

// Products, as docs/products.md states them. The results that have the same taps are taken
// together, and each term is one pass of `multiply_add` over them.

namespace samebits::detail::oracle_parts {

/// The operands, dense and of the sums' shape, of term k.
using term_finder = function_ref<std::pair<array, array>(std::int64_t k)>;

inline array zeros(dtype type, const shape& extents) {
  array result = allocate_dense(type, extents);
  std::fill_n(result.data(), result.bytes(), std::byte{0});
  return result;
}

/// The runs, their tree, and the last +0.
inline array dot(const dot_product& arithmetic, const shape& extents, std::int64_t terms,
                 term_finder term) {
  const std::int64_t width = extents.count();
  const std::int64_t runs = std::max<std::int64_t>(divide_up(terms, run_length), 1);
  const dtype type = arithmetic.multiply_add->result;
  const array sums = zeros(type, {runs, width});
  for (std::int64_t k = 0; k < terms; ++k) {
    std::byte* const run = sums.data() + k / run_length * width * size_of(type);
    const auto [a, b] = term(k);
    const void* const operands[] = {a.data(), b.data(), run};
    arithmetic.multiply_add->on_host.plain(run, operands, as_size(width));
  }
  fold_tree(*arithmetic.sum.function, sums.data(), runs, width);
  array result = zeros(type, extents);
  const void* const operands[] = {sums.data(), result.data()};
  arithmetic.sum.function->on_host.plain(result.data(), operands, as_size(width));
  return result;
}

class product_formula {
 public:
  product_formula(const product_node& product, const shape& extents, const array& a, const array& b)
      : product_(product),
        a_(a),
        b_(b),
        rank_(extents.size()),
        first_window_(rank_ - product.stride.size()),
        result_(allocate_dense(product.arithmetic->multiply_add->result, extents)),
        chosen_(rank_),
        taps_(rank_, {0}) {}

  array compute() && {
    choose(0);
    return std::move(result_);
  }

 private:
  /// The indices from `first` on, `step` apart.
  struct choice {
    std::int64_t first = 0;
    std::int64_t step = 1;
  };

  bool is_causal(std::size_t axis) const { return product_.is_causal && axis + 2 == rank_; }

  /// Chooses results that have the same terms, along the axes from `axis` on, in every way.
  void choose(std::size_t axis) {
    if (axis == rank_) return compute_chosen();
    const std::int64_t extent = result_.shape()[axis];
    std::int64_t step = is_causal(axis) ? extent : 1;
    if (axis >= first_window_ && product_.is_transposed) step = product_.stride[axis - first_window_];
    for (std::int64_t first = 0; first < std::min(step, extent); ++first) {
      chosen_[axis] = {first, step};
      if (axis >= first_window_) taps_[axis] = taps_of(axis, first);
      choose(axis + 1);
    }
  }

  std::vector<std::int64_t> taps_of(std::size_t axis, std::int64_t i) const {
    const std::size_t k = axis - first_window_;
    std::vector<std::int64_t> taps;
    for (std::int64_t t = 0; t < b_.shape()[axis]; ++t) {
      const std::int64_t place = i + product_.before[k] - t * product_.dilation[k];
      if (!product_.is_transposed || place % product_.stride[k] == 0) taps.push_back(t);
    }
    return taps;
  }

  /// Where in the image tap t of result i lies.
  std::int64_t place_of(std::size_t axis, std::int64_t i, std::int64_t t) const {
    const std::size_t k = axis - first_window_;
    const std::int64_t shift = t * product_.dilation[k] - product_.before[k];
    return product_.is_transposed ? (i - shift) / product_.stride[k] : i * product_.stride[k] + shift;
  }

  void compute_chosen() {
    layout part = result_.layout;
    std::int64_t terms = a_.shape()[rank_];
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      part = part.sliced(static_cast<std::int64_t>(axis), chosen_[axis].first, end,
                         chosen_[axis].step);
      terms *= std::ssize(taps_[axis]);
    }
    if (product_.is_causal)
      terms = std::min(terms, chosen_[rank_ - 2].first + product_.first_row_terms);
    scatter(result_.with(part), dot(*product_.arithmetic, part.shape, terms,
                                    [&](std::int64_t k) { return term(part.shape, k); }));
  }

  std::pair<array, array> term(const shape& extents, std::int64_t k) const {
    const std::int64_t channel = k % a_.shape()[rank_];
    k /= a_.shape()[rank_];
    std::vector<std::int64_t> tap(rank_);
    for (std::size_t axis = rank_; axis-- > 0; k /= std::ssize(taps_[axis]))
      tap[axis] = taps_[axis][as_size(k % std::ssize(taps_[axis]))];

    const auto elements = [&](const array& x, const auto& along_window) {
      std::vector<positions> lists;
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        for (std::int64_t& i : lists.emplace_back(steps(extents[axis], chosen_[axis].step))) {
          i += chosen_[axis].first;
          i = axis >= first_window_ ? along_window(axis, i) : x.shape()[axis] == 1 ? 0 : i;
          i = i < 0 || i >= x.shape()[axis] ? outside : i * x.layout.strides[axis];
        }
      }
      layout from = x.layout;
      from.offset += channel * from.strides[rank_];
      return gather(
          x.with(from), [&](std::size_t axis, std::int64_t i) { return lists[axis](i); }, extents);
    };
    return {elements(a_, [&](std::size_t axis, std::int64_t i) { return place_of(axis, i, tap[axis]); }),
            elements(b_, [&](std::size_t axis, std::int64_t) { return tap[axis]; })};
  }

  const product_node& product_;
  const array& a_;
  const array& b_;
  std::size_t rank_;
  std::size_t first_window_;
  array result_;
  std::vector<choice> chosen_;                   // by axis
  std::vector<std::vector<std::int64_t>> taps_;  // of the chosen results, by axis
};

inline array multiplied(const product_node& product, const shape& extents,
                        std::span<const array> operands) {
  return product_formula(product, extents, operands[0], operands[1]).compute();
}

}  // namespace samebits::detail::oracle_parts
