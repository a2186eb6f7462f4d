#pragma once

#include <cstdint>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/mpi/subtrees.hpp"
#include "samebits/support/float_environment.hpp"

namespace samebits::detail {

/// Neighbouring subtrees of one size, which a backend computes in one pass.
struct subtree_run {
  subtree start;
  std::int64_t count;
  node_ptr sums;  ///< Of the result's shape if there is one, and otherwise (outer, count, inner).
};

/// The sums of one rank's subtrees, on the host: a row of `width` for each.
template <class Sum>
class own_sums {
 public:
  own_sums() = default;

  own_sums(const backend& on, const std::vector<subtree_run>& runs, std::int64_t width) {
    std::int64_t count = 0;
    for (const subtree_run& run : runs) count += run.count;
    const tensor<Sum> all = on.empty<Sum>({count, width});
    if (all.size() > 0) compute(on, runs, all);
    held_ = all.on_device() ? tensor<Sum>(on.download_untyped(all.untyped())) : all;

    const default_float_environment environment;
    subtree_stack<Sum> stack(width);
    Sum* row = held_.data();
    for (const auto& [start, subtrees, sums] : runs) {
      for (std::int64_t i = 0; i < subtrees; ++i, row += width)
        stack.push({start.first + i * start.size, start.size}, row);
    }
    rows_ = stack.rows();
  }

  /// For the largest subtrees that the runs make up.
  const std::vector<Sum*>& rows() const { return rows_; }

 private:
  static void compute(const backend& on, const std::vector<subtree_run>& runs,
                      const tensor<Sum>& all) {
    std::vector<array> outs;
    std::vector<node_ptr> roots;
    for (std::int64_t next = 0; const auto& [start, count, sums] : runs) {
      const tensor<Sum> rows = slice(all, 0, next, next + count);
      const shape& as = sums->shape;
      outs.push_back((count == 1 ? reshape(rows, as)
                                 : transpose(reshape(rows, {count, as[0], as[2]}), {1, 0, 2}))
                         .untyped());
      roots.push_back(sums);
      next += count;
    }
    on.assign_untyped(outs, roots);
  }

  tensor<Sum> held_;
  std::vector<Sum*> rows_;
};

}  // namespace samebits::detail
