#pragma once

#include "samebits/onnx/operators/helpers.hpp"

// Reductions, searches and scans.

namespace samebits::detail::importer {

/// The axes of a Reduce node, and whether they stay.
struct reduced_axes {
  explicit reduced_axes(const call& c) : keep(c.flag("keepdims", true)) {
    const list given = c.ints_from("axes", 1).value_or(list());
    const bool all = given.empty() && !c.flag("noop_with_empty_axes");
    axes = (all ? axis_list::all() : axis_list(distinct_axes(given, c.in().rank())))
               .resolve("axes", c.in().rank());
    for (const i64 axis : axes) length *= extent_of(c.in(), axis);
  }

  any_expr sum(const any_expr& x) const { return samebits::sum(x, axes, keep); }

  /// Of no elements it is the other extreme. Of `bool` it is `any` or `all`.
  any_expr greatest_or_least(const any_expr& x, bool greatest) const {
    if (x.dtype().is_bool()) return greatest ? any(x, axes, keep) : all(x, axes, keep);
    if (length == 0) return broadcast_to(extreme(x.dtype(), !greatest), sum(x).shape());
    return greatest ? max(x, axes, keep) : min(x, axes, keep);
  }

  dims axes;
  keepdims_t keep;
  i64 length = 1;
};

/// Integers go through functions as floats.
inline any_expr as_real(const any_expr& x) { return x.dtype().is_floating() ? x : cast<float>(x); }

inline any_expr reduce_mean(const any_expr& x, const reduced_axes& over) {
  return x.dtype().is_integer() ? over.sum(x) / over.length : mean(x, over.axes, over.keep);
}

/// Integers go through `double`, which holds the squares of far more of them.
inline any_expr reduce_l2(const any_expr& given, const reduced_axes& over) {
  if (given.dtype().is_integer()) {
    const any_expr x = cast<double>(given);
    return sqrt(over.sum(x * x));
  }
  const any_expr scale = scale_of_rows(given, over.axes);
  const any_expr x = given * scale;
  const any_expr norm = sqrt(over.sum(x * x));
  return given.size() == 0 ? norm : norm / reshape(scale, norm.shape());
}

/// The greatest element is taken out first, unless it is infinite, so that nothing overflows. That
/// of integers stays an integer.
inline any_expr reduce_log_sum_exp(const any_expr& x, const reduced_axes& over) {
  if (over.length == 0) return log(over.sum(as_real(x)));
  const any_expr greatest = max(x, over.axes, keepdims);
  if (x.dtype().is_integer()) {
    const any_expr rest = log(over.sum(exp(-as_real(absdiff(greatest, x)))));
    const any_expr below = add(reshape(greatest, rest.shape()), cast(rest, x.dtype()), saturate);
    return where(below < 0 && floor(rest) != rest, below + 1, below);
  }
  const any_expr shift = where(isinf(greatest), 0, greatest);
  const any_expr rest = log(over.sum(exp(x - shift)));
  return rest + reshape(shift, rest.shape());
}

/// The last such index is the first one of the flipped input.
template <bool Greatest>
void search(call& c) {
  const auto axis = static_cast<i64>(c.axis(0));
  const bool last = c.flag("select_last_index");
  const any_expr x = with_one_zero(last ? flip(c.in(), axis) : c.in());
  const keepdims_t keep(c.flag("keepdims", true));
  const any_expr first = Greatest ? argmax(x, axis, keep) : argmin(x, axis, keep);
  c.give(last ? extent_of(x, axis) - 1 - first : first);
}

template <bool Multiplies>
void running_total(call& c) {
  const scan_options options{c.flag("exclusive"), c.flag("reverse")};
  c.give_rounded(Multiplies ? cumprod(c.in(), c.scalar(1), options)
                            : cumsum(c.in(), c.scalar(1), options));
}

/// log(exp(a) + exp(b)), which overflows only if that does.
inline any_expr log_add_exp(const any_expr& a, const any_expr& b) {
  return maximum(a, b) + log1p(exp(where(a == b, 0, -abs(a - b))));
}

/// At the distances 1, 2, 4 and so on, each element takes in the one that far before it.
inline void running_log_sum_exp(call& c) {
  const auto axis = static_cast<i64>(c.axis(0));
  any_expr y = c.wide();
  for (i64 distance = 1; distance < extent_of(y, axis); distance *= 2) {
    y = concatenate(axis, slice(y, axis, 0, distance),
                    log_add_exp(slice(y, axis, 0, -distance), slice(y, axis, distance, end)));
  }
  c.give_rounded(y);
}

inline operator_table reduction_operators() {
#define SAMEBITS_REDUCE(formula) \
  [](call& c) {                  \
    const reduced_axes over(c);  \
    const any_expr x = c.wide(); \
    c.give_rounded(formula);     \
  }
  return {
      {"ArgMax", {.compute = search<true>, .has_other_dtype = true}},
      {"ArgMin", {.compute = search<false>, .has_other_dtype = true}},
      {"CumProd", {running_total<true>}},
      {"CumSum", {running_total<false>}},
      {"LogCumSumExp", {running_log_sum_exp}},
      {"ReduceL1", {SAMEBITS_REDUCE(over.sum(abs(x)))}},
      {"ReduceL2", {SAMEBITS_REDUCE(reduce_l2(x, over))}},
      {"ReduceLogSum", {SAMEBITS_REDUCE(log(as_real(over.sum(x))))}},
      {"ReduceLogSumExp", {SAMEBITS_REDUCE(reduce_log_sum_exp(x, over))}},
      {"ReduceMax", {SAMEBITS_REDUCE(over.greatest_or_least(x, true))}},
      {"ReduceMean", {SAMEBITS_REDUCE(reduce_mean(x, over))}},
      {"ReduceMin", {SAMEBITS_REDUCE(over.greatest_or_least(x, false))}},
      {"ReduceProd", {SAMEBITS_REDUCE(prod(x, over.axes, over.keep))}},
      {"ReduceSum", {SAMEBITS_REDUCE(over.sum(x))}},
      {"ReduceSumSquare", {SAMEBITS_REDUCE(over.sum(x * x))}},
  };
#undef SAMEBITS_REDUCE
}

}  // namespace samebits::detail::importer
