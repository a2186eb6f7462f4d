#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"
#include "samebits/llm/run/batch.hpp"
#include "samebits/llm/run/cache_update.hpp"

namespace samebits::detail::decoder {

/// The same values, which a plan stores whole, whatever views are taken of them.
template <class X>
X stored(const X& x) {
  const node_ptr copy = make_stored(x.untyped());
  return like(x, make_node(view_node{layout::dense(x.shape())}, copy->type, x.shape(), {copy}));
}

inline expr<std::int32_t> part_of(const expr<std::int32_t>& indices, std::int64_t first,
                                  const shape& extents) {
  return reshape(slice(indices, 0, first, first + extents.count()), extents);
}

/// Causal attention with rotary positions, for a batch over one layer's cache. Its bits are those
/// of `rotary_embedding` and `attention` for each sequence alone. The batch's indices are within
/// range, so nothing checks them.
struct cached_attention {
  const batch_shape& sizes;
  expr<std::int32_t> indices;
  expr<float> angles;  ///< (T, 2, half a head): the cosines, and the sines.
  any_expr cache;      ///< (pages, 2 G, page_length, width): the keys' heads, and the values'.
  float scale;
  std::int64_t window;
  pairing pairs;

  /// On a device the routines rotate what they read, which saves a launch.
  bool is_on_device;

  /// The queries are (T, H, width), and the others (T, G, width). `cache` gets the new keys.
  expr<float> operator()(const expr<float>& q, const expr<float>& k, const expr<float>& v) {
    update_cache(k, v);
    std::vector<expr<float>> results;
    if (sizes.singles > 0) results.push_back(attend_singly(slice(q, 0, 0, sizes.singles)));
    std::int64_t row = sizes.singles;
    std::int64_t at = sizes.prompts_at();
    for (const auto [tokens, keys] : sizes.prompts) {
      const std::int64_t pages = divide_up(keys, page_length);
      results.push_back(attend_together(rotated(slice(q, 0, row, row + tokens), row),
                                        part_of(indices, at, {pages}), keys));
      row += tokens;
      at += pages;
    }
    return concatenate(0, results);
  }

 private:
  std::int64_t groups() const { return cache.shape()[1] / 2; }

  /// `x` is the batch's rows from `first` on.
  expr<float> rotated(const expr<float>& x, std::int64_t first = 0) const {
    const expr<float> own = slice(angles, 0, first, first + x.shape()[0]);
    return rotary_embedding(x, slice(own, 1, 0, 1), slice(own, 1, 1, 2),
                            {.interleaved = pairs == pairing::neighbours});
  }

  void update_cache(const expr<float>& k, const expr<float>& v) {
    std::vector<node_ptr> operands{cache.untyped(),
                                   part_of(indices, sizes.places_at(), {sizes.tokens}).untyped(),
                                   (is_on_device ? k : rotated(k)).untyped(), v.untyped()};
    if (is_on_device) operands.push_back(angles.untyped());
    const routine_node update{cache_update_job{is_on_device ? pairs : pairing::none},
                              &cache_update_on_cpu, &write_cache_update,
                              cast(v, cache.dtype()).untyped()->function()};
    cache =
        like(cache, make_node(update, cache.untyped()->type, cache.shape(), std::move(operands)));
  }

  /// Each query reads the pages of its own sequence where they lie.
  expr<float> attend_singly(const expr<float>& q) const {
    const std::int64_t count = sizes.singles;
    const expr<float> queries = expand_dims(is_on_device ? q : rotated(q), 2);
    std::vector<node_ptr> operands{
        queries.untyped(), slice(cache, 1, 0, groups()).untyped(),
        slice(cache, 1, groups(), end).untyped(),
        broadcast_to(part_of(indices, sizes.counts_at(), {count, 1, 1}), {count, groups(), 1})
            .untyped(),
        part_of(indices, sizes.pages_at(), {count, 1, sizes.pages_of_single}).untyped()};
    if (is_on_device) operands.push_back(slice(angles, 0, 0, count).untyped());
    const attention_job job{.arithmetic = &arithmetic_of_attention<float>,
                            .scale = to_bits(scale),
                            .cap = 0,
                            .is_causal = true,
                            .window = window,
                            .is_paged = true,
                            .rotates = is_on_device ? pairs : pairing::none};
    return reshape(expr<float>(make_attention_routine(job, queries.shape(), std::move(operands))),
                   q.shape());
  }

  /// The queries are the last of a sequence of so many keys. Those are first gathered, which costs
  /// little beside the products.
  expr<float> attend_together(const expr<float>& q, const expr<std::int32_t>& pages,
                              std::int64_t keys) const {
    const std::int64_t unseen =
        window > 0 ? std::max<std::int64_t>(keys - q.shape()[0] - window, 0) / page_length : 0;
    const any_expr own =
        like(cache, make_take(cache.untyped(), 0, slice(pages, 0, unseen, end).untyped()));
    const any_expr by_head =
        stored(reshape(transpose(own, {1, 0, 2, 3}), {2 * groups(), -1, cache.shape()[3]}));
    const expr<float> all =
        to_working(slice(by_head, 1, 0, keys - unseen * page_length)).as<float>();
    const expr<float> heads =
        attention(stored(transpose(q, {1, 0, 2})), slice(all, 0, 0, groups()),
                  slice(all, 0, groups(), end), {.scale = scale, .causal = true, .window = window});
    return transpose(heads, {1, 0, 2});
  }
};

}  // namespace samebits::detail::decoder
