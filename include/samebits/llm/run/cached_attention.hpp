#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/llm/run/batch.hpp"
#include "samebits/llm/run/cache_update.hpp"

// Attention for a batch, over one layer's cache of (pages, 2 G heads, page_length, width): the
// keys' heads and then the values'. Its bits are those of `attention` for each sequence alone. The
// batch's indices are within range, so nothing checks them.

namespace samebits::detail::decoder {

inline expr<std::int32_t> part_of(const expr<std::int32_t>& indices, std::int64_t first,
                                  const shape& extents) {
  return reshape(slice(indices, 0, first, first + extents.count()), extents);
}

/// The same values, which a plan stores whole, whatever views are taken of them.
template <class X>
X stored(const X& x) {
  const node_ptr copy = make_stored(x.untyped());
  return like(x, make_node(view_node{layout::dense(x.shape())}, copy->type, x.shape(), {copy}));
}

/// The cache, with `rows` of (T, 2 G, width) in these places.
inline any_expr with_rows(const any_expr& cache, const expr<std::int32_t>& places,
                          const expr<float>& rows) {
  const op* const rounding = cast(rows, cache.dtype()).untyped()->function();
  return {make_node(
              routine_node{cache_update_job{}, &cache_update_on_cpu, &write_cache_update, rounding},
              cache.untyped()->type, cache.shape(),
              {cache.untyped(), places.untyped(), rows.untyped()}),
          cache.dtype()};
}

/// Each of the queries, (B, H, width), reads the pages of its own sequence where they lie.
inline expr<float> attend_in_pages(const expr<float>& q, const any_expr& cache,
                                   const expr<std::int32_t>& counts,
                                   const expr<std::int32_t>& pages,
                                   const attention_options& options) {
  const std::int64_t groups = cache.shape()[1] / 2;
  const attention_job job{&arithmetic_of_attention<float>,
                          to_bits(options.scale.value()),
                          0,
                          true,
                          options.window,
                          true};
  const expr<float> queries = expand_dims(q, 2);
  return expr<float>(make_reshape(
      make_attention_routine(
          job, queries.shape(),
          {queries.untyped(), slice(cache, 1, 0, groups).untyped(),
           slice(cache, 1, groups, end).untyped(),
           broadcast_to(reshape(counts, {-1, 1, 1}), {q.shape()[0], groups, 1}).untyped(),
           expand_dims(pages, 1).untyped()}),
      q.shape()));
}

/// The queries, (T, H, width), are the last of a sequence of so many keys. Those are first
/// gathered, which costs little beside the products.
inline expr<float> attend_together(const expr<float>& q, const any_expr& cache,
                                   const expr<std::int32_t>& pages, std::int64_t keys,
                                   const attention_options& options) {
  const std::int64_t groups = cache.shape()[1] / 2;
  const std::int64_t unseen =
      options.window > 0
          ? std::max<std::int64_t>(keys - q.shape()[0] - options.window, 0) / page_length
          : 0;
  const any_expr own(make_take(cache.untyped(), 0, slice(pages, 0, unseen, end).untyped()),
                     cache.dtype());
  const any_expr by_head =
      stored(reshape(transpose(own, {1, 0, 2, 3}), {2 * groups, -1, cache.shape()[3]}));
  const expr<float> all = to_working(slice(by_head, 1, 0, keys - unseen * page_length)).as<float>();
  return transpose(attention(transpose(q, {1, 0, 2}), slice(all, 0, 0, groups),
                             slice(all, 0, groups, end), options),
                   {1, 0, 2});
}

/// The cache has the batch's own keys already.
inline expr<float> attend_in_batch(const expr<float>& q, const any_expr& cache,
                                   const batch_shape& sizes, const expr<std::int32_t>& indices,
                                   const attention_options& options) {
  std::vector<expr<float>> results;
  if (sizes.singles > 0) {
    results.push_back(attend_in_pages(
        slice(q, 0, 0, sizes.singles), cache, part_of(indices, sizes.counts_at(), {sizes.singles}),
        part_of(indices, sizes.pages_at(), {sizes.singles, sizes.pages_of_single}), options));
  }
  std::int64_t row = sizes.singles;
  std::int64_t at = sizes.prompts_at();
  for (const auto [tokens, keys] : sizes.prompts) {
    const std::int64_t pages = divide_up(keys, page_length);
    results.push_back(attend_together(slice(q, 0, row, row + tokens), cache,
                                      part_of(indices, at, {pages}), keys, options));
    row += tokens;
    at += pages;
  }
  return concatenate(0, results);
}

}  // namespace samebits::detail::decoder
