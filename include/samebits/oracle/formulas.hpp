#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/oracle/attention.hpp"
#include "samebits/oracle/boxes.hpp"
#include "samebits/oracle/fourier.hpp"
#include "samebits/oracle/indexing.hpp"
#include "samebits/oracle/positions.hpp"
#include "samebits/oracle/products.hpp"
#include "samebits/oracle/quantized_product.hpp"

// What each kind of node computes, as the documentation states it. No array here is empty.

namespace samebits::detail::oracle_parts {

/// The operator's xtensor face, over dense operands of the result's shape.
inline array elementwise(const op& function, const shape& extents,
                         std::span<const array> operands) {
  array result = allocate_dense(function.result, extents);
  std::vector<const void*> data;
  for (const array& x : operands) data.push_back(x.data());
  function.on_host.plain(result.data(), data.data(), as_size(extents.count()));
  return result;
}

/// In memory, any byte but 0 is true.
inline array tensor_values(const array& x) {
  if (x.type != dtype::b8) return x;
  array truths = copy_of(x);
  std::replace_if(
      truths.data(), truths.data() + truths.bytes(), [](std::byte b) { return b != std::byte{0}; },
      std::byte{1});
  return truths;
}

inline array filled(dtype type, std::uint64_t bits, const shape& extents) {
  const array one = allocate_dense(type, {});
  std::memcpy(one.data(), &bits, facts(type).size);
  return one.with(one.layout.broadcast("oracle", extents));
}

inline array row_major_indices(const shape& extents) {
  array result = allocate_dense(dtype::s64, extents);
  auto* const first = reinterpret_cast<std::int64_t*>(result.data());
  std::iota(first, first + extents.count(), std::int64_t{0});
  return result;
}

inline array viewed(const array& x, layout seen) {
  const array flat = dense(x);
  seen.offset += flat.layout.offset;
  return flat.with(seen);
}

inline array mapped(const op& function, const shape& extents, std::vector<array> operands) {
  for (array& x : operands) x = dense(x.with(x.layout.broadcast("oracle", extents)));
  return elementwise(function, extents, operands);
}

inline array reduced(const reduce_node& reduce, const shape& extents, const array& x) {
  const dims reduced_first = followed_by(reduce.axes, other_axes(reduce.axes, x.layout.rank()));
  const array rows = copy_of(x.with(x.layout.transposed(reduced_first)));
  fold_tree(*reduce.by.function, rows.data(), x.shape().count() / extents.count(), extents.count());
  return copy_of(rows.with(layout::dense(extents)));
}

/// For each window along the window's axis k, the place of the `n`th of its taps that are inside.
inline positions nth_taps(const window_node& window, std::size_t k, std::int64_t windows,
                          std::int64_t extent, std::int64_t n) {
  positions places = steps(windows, window.stride[k]);
  for (std::int64_t& place : places) {
    place -= window.before[k];
    const std::int64_t tap = n + (place < 0 ? divide_up(-place, window.dilation[k]) : 0);
    place += tap * window.dilation[k];
    if (tap >= window.size[k] || place >= extent) place = outside;
  }
  return places;
}

/// Folds into `sums` the taps of the window's axes from k on, in row-major order. Along the earlier
/// axes, `lists` has one tap of each window. The identity stands in where a window has run out.
inline void fold_taps(const window_node& window, std::size_t k, const array& x,
                      std::vector<positions> lists, array& sums) {
  if (k == window.axes.size()) {
    const auto listed = [&](std::size_t axis, std::int64_t i) { return lists[axis](i); };
    const array taps = gather(x, listed, sums.shape(), window.by.identity);
    sums = mapped(*window.by.function, sums.shape(), {sums, taps});
    return;
  }
  const std::size_t axis = as_size(window.axes[k]);
  for (std::int64_t n = 0; n < std::min(window.size[k], x.shape()[axis]); ++n) {
    lists[axis] = nth_taps(window, k, sums.shape()[axis], x.shape()[axis], n);
    for (std::int64_t& place : lists[axis])
      place = place == outside ? outside : place * x.layout.strides[axis];
    fold_taps(window, k + 1, x, lists, sums);
  }
}

inline array pooled(const window_node& window, const shape& extents, const array& x) {
  array sums = filled(x.type, window.by.identity, extents);
  fold_taps(window, 0, x, steps_of(x.layout), sums);
  return sums;
}

inline array joined(std::size_t axis, const shape& extents, std::span<const array> pieces) {
  array result = allocate_dense(pieces[0].type, extents);
  std::int64_t start = 0;
  for (const array& piece : pieces) {
    const std::int64_t stop = start + piece.shape()[axis];
    scatter(result.with(result.layout.sliced(static_cast<std::int64_t>(axis), start, stop)),
            dense(piece));
    start = stop;
  }
  return result;
}

inline array routine_value(const routine_node& routine, const shape& extents,
                           const std::vector<array>& x) {
  const auto refuse_plan = []() -> array {
    fail("oracle", "it cannot run another backend's plan");
  };
  return match(
      routine.does, [&](const scan_job& job) { return scanned(job, x[0]); },
      [&](const order_job&) { return ordered(x[0]); },
      [&](const scatter_job& job) { return scattered(job, x[0], x[1], x[2]); },
      [&](const histogram_job& job) { return counted(job.rule, x[0]); },
      [&](const fourier_job& job) { return transformed(job, extents, x[0]); },
      [&](const suppression_job&) { return unsuppressed(extents, x); },
      [&](const attention_job& job) {
        return job.rotates == pairing::none ? attended(job, extents, x) : refuse_plan();
      },
      [&](const cache_update_job& job) {
        if (job.rotates != pairing::none) return refuse_plan();
        const array rows = joined(1, x[2].shape().with(1, extents[1]), std::span(x).subspan(2));
        return updated_cache(x[0], x[1], mapped(*routine.function, rows.shape(), {rows}));
      },
      [&](const packing_job&) { return refuse_plan(); },
      [&](const byte_rounding_job&) { return refuse_plan(); },
      [&](const region_job& job) { return pooled_regions(job, extents, x); });
}

inline array value_of(const node& x, const std::vector<array>& operands) {
  return match(
      x.kind, [&](const leaf_node& leaf) { return tensor_values(leaf.data); },
      [&](const constant_node& constant) { return filled(x.type, constant.bits, x.shape); },
      [&](const index_node&) { return row_major_indices(x.shape); },
      [&](const view_node& view) { return viewed(operands[0], view.layout); },
      [&](const map_node& map) { return mapped(*map.function, x.shape, operands); },
      [&](const reduce_node& reduce) { return reduced(reduce, x.shape, operands[0]); },
      [&](const window_node& window) { return pooled(window, x.shape, operands[0]); },
      [&](const concat_node& concat) { return joined(concat.axis, x.shape, operands); },
      [&](const gather_node& at) { return taken(at.axis, x.shape, operands[0], operands[1]); },
      [&](const check_node& check) { return checked(check.rule, operands[0]); },
      [&](const routine_node& routine) { return routine_value(routine, x.shape, operands); },
      [&](const composite_node&) { return operands[0]; },
      [&](const product_node& product) {
        if (product.has_quantized_weights())
          return quantized_product(product, x.shape, operands[0], operands[1]);
        return product_formula(product, x.shape, operands).compute();
      });
}

}  // namespace samebits::detail::oracle_parts
