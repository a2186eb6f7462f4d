#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"

namespace samebits::detail::oracle_parts {

/// A product, one result at a time: it lists that result's terms, and takes their dot product.
class product_formula {
 public:
  product_formula(const product_node& product, const shape& extents,
                  std::span<const array> operands)
      : product_(product),
        a_(dense(operands[0])),
        b_(dense(operands[1])),
        result_(allocate_dense(product.arithmetic->multiply_add->result, extents)),
        rank_(extents.size()),
        first_window_(rank_ - product.stride.size()),
        channels_(a_.shape()[rank_]) {}

  array compute() && {
    std::byte* out = result_.data();
    for (std::int64_t n = 0; n < result_.shape().count(); ++n, out += size_of(result_.type)) {
      interruption::point();
      index_ = result_.shape();
      for (std::size_t axis = rank_, rest = as_size(n); axis-- > 0;
           rest /= as_size(result_.shape()[axis]))
        index_[axis] = static_cast<std::int64_t>(rest % as_size(result_.shape()[axis]));
      a_terms_.clear();
      b_terms_.clear();
      list_terms(0, 0, 0);
      std::int64_t terms = std::ssize(a_terms_) / size_of(a_.type);
      if (product_.is_causal)
        terms = std::clamp<std::int64_t>(index_[rank_ - 2] + product_.first_row_terms, 0, terms);
      product_.arithmetic->formula(out, a_terms_.data(), b_terms_.data(), as_size(terms));
    }
    return std::move(result_);
  }

 private:
  /// Lists the terms along the axes from `axis` on. Along the earlier ones, the operands' row-major
  /// indices are `in_a`, or `outside`, and `in_b`.
  void list_terms(std::size_t axis, std::int64_t in_a, std::int64_t in_b) {
    if (axis == rank_) {
      append_channels(a_terms_, a_, in_a);
      return append_channels(b_terms_, b_, in_b);
    }
    const std::int64_t i = index_[axis];
    const std::int64_t a_extent = a_.shape()[axis];
    const std::int64_t b_extent = b_.shape()[axis];
    if (axis < first_window_) {
      return list_terms(axis + 1, in_a * a_extent + (a_extent == 1 ? 0 : i),
                        in_b * b_extent + (b_extent == 1 ? 0 : i));
    }
    const std::int64_t stride = product_.stride[axis - first_window_];
    for (std::int64_t tap = 0; tap < b_extent; ++tap) {
      const std::int64_t shift =
          tap * product_.dilation[axis - first_window_] - product_.before[axis - first_window_];
      if (product_.is_transposed && (i - shift) % stride != 0) continue;
      const std::int64_t place = product_.is_transposed ? (i - shift) / stride : i * stride + shift;
      const bool is_inside = in_a != outside && place >= 0 && place < a_extent;
      list_terms(axis + 1, is_inside ? in_a * a_extent + place : outside, in_b * b_extent + tap);
    }
  }

  void append_channels(std::vector<std::byte>& terms, const array& x, std::int64_t pixel) const {
    const std::int64_t bytes = channels_ * size_of(x.type);
    if (pixel == outside) return terms.resize(terms.size() + as_size(bytes));
    terms.insert(terms.end(), x.data() + pixel * bytes, x.data() + (pixel + 1) * bytes);
  }

  const product_node& product_;
  array a_;
  array b_;
  array result_;
  std::size_t rank_;
  std::size_t first_window_;
  std::int64_t channels_;
  dims index_;  // of the current result
  std::vector<std::byte> a_terms_;
  std::vector<std::byte> b_terms_;
};

}  // namespace samebits::detail::oracle_parts
