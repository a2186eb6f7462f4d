#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "samebits/onnx/operators/attention.hpp"
#include "samebits/onnx/operators/layout.hpp"
#include "samebits/onnx/operators/microsoft/fused.hpp"
#include "samebits/onnx/operators/quantized.hpp"

// Attention as the optimizers of encoders fuse it: Attention, QAttention and MultiHeadAttention.

namespace samebits::detail::importer::microsoft {

/// A scale of 0 asks for the usual one.
inline std::optional<float> scale_of(const call& c) {
  return c.real("scale", 0) != 0 ? std::optional(c.real("scale")) : std::nullopt;
}

/// Which keys a mask lets each query see, as it broadcasts to (batch, heads, queries, keys). A list
/// has the end of each sequence, and if it is twice as long, then each start.
inline any_expr seen_through(const any_expr& mask, i64 batch, i64 queries, i64 keys) {
  if (mask.rank() == 1) {
    const any_expr key = arange(keys, mask.dtype());
    const auto bounds = [&](i64 first) {
      return reshape(slice(mask, 0, first, first + batch), {batch, 1, 1, 1});
    };
    return mask.size() == 2 * batch ? key < bounds(0) && key >= bounds(batch) : key < bounds(0);
  }
  if (mask.rank() == 4) return slice(slice(mask, 2, keys - queries, keys), 3, 0, keys) > 0;
  return expand_dims(mask.rank() == 2 ? expand_dims(mask, 1) : mask, 1) > 0;
}

/// q, k and v have an axis for their heads, and the result has them side by side. `past` keys came
/// before the first query.
inline any_expr attend(const call& c, const std::array<any_expr, 3>& qkv, i64 past,
                       std::size_t mask_input, std::optional<std::size_t> bias_input) {
  const any_expr q = widened(qkv[0]);
  const i64 queries = q.shape()[2];
  const i64 keys = qkv[1].shape()[2];
  std::optional<any_expr> added;
  if (c.has(mask_input)) {
    const any_expr seen = seen_through(c.with_rank(mask_input, 1, 4), q.shape()[0], queries, keys);
    added = where(seen, 0, full({}, c.real("mask_filter_value", -10000), q.dtype()));
  }
  if (bias_input && c.has(*bias_input))
    added = added ? *added + c.wide(*bias_input) : c.wide(*bias_input);
  const attention_options options{.scale = scale_of(c), .causal = c.flag("unidirectional")};
  if (options.causal && queries > 1 && past + queries != keys)
    reject("it is unidirectional, but has {} queries and {} new keys", queries, keys - past);
  return joined_heads(added ? attention(q, widened(qkv[1]), widened(qkv[2]), *added, options)
                            : attention(q, widened(qkv[1]), widened(qkv[2]), options));
}

/// `all` has the queries, the keys and the values side by side. The past and the present have the
/// keys and the values stacked.
inline void give_attended(call& c, const any_expr& all, any_dtype result, std::size_t mask_input,
                          std::size_t past_input, std::optional<std::size_t> bias_input) {
  const list sizes = c.ints("qkv_hidden_sizes", list(3, extent_of(all, -1) / 3));
  if (sizes.size() != 3) reject("its attribute qkv_hidden_sizes needs 3 numbers");
  // Stored, the bias and the scales stay in the kernel of the projection.
  const sequence pieces = pieces_of(as_expr(make_stored(all.untyped())), 2, sizes);
  std::array<any_expr, 3> qkv;
  for (std::size_t k = 0; k < 3; ++k) {
    qkv[k] = split_heads(pieces[k], c.integer("num_heads"));
    if (k > 0 && (c.has(past_input) || c.wants(1))) qkv[k] = converted(qkv[k], result);
    if (k > 0 && c.has(past_input))
      qkv[k] = concatenate(2, entry_of(c.with_rank(past_input, 5, 5), 0, k - 1), qkv[k]);
  }
  const i64 past = qkv[1].shape()[2] - qkv[0].shape()[2];
  c.give(converted(attend(c, qkv, past, mask_input, bias_input), result));
  if (c.wants(1)) c.give(stack(0, qkv[1], qkv[2]));
}

inline void project_and_attend(call& c) {
  const any_expr all =
      times_second_input(c, widened(c.with_rank(0, 3, 3)), widened(c.as_in_file(1)));
  give_attended(c, plus_input(c, all, 2), c.in().dtype(), 3, 4, 5);
}

inline void project_bytes_and_attend(call& c) {
  const any_expr sums = integer_matmul(c.with_rank(0, 3, 3), zero_point(c, 6), c.with_rank(1, 2, 2),
                                       zero_point(c, 7));
  give_attended(c, plus_input(c, in_floats(sums, c.in(3), c.in(4)), 2), c.in(3).dtype(), 5, 8, {});
}

/// With five axes, an input has its heads and then two or three of q, k and v. Keys and values with
/// four axes have been through a node before, and so have their bias.
inline void multi_head_attention(call& c) {
  const i64 heads = c.integer("num_heads");
  std::array<any_expr, 3> qkv;
  i64 bias_used = 0;
  for (std::size_t k = 0; k < 3; ++k) {
    const std::size_t from = c.in().rank() == 5 ? 0 : k > 0 && c.in(1).rank() == 5 ? 1 : k;
    const any_expr x = widened(c.with_rank(from, 3, 5));
    qkv[k] = x.rank() == 5   ? transpose(entry_of(x, 3, k - from), {0, 2, 1, 3})
             : x.rank() == 3 ? split_heads(x, heads)
                             : x;
    const i64 first = std::exchange(bias_used, bias_used + heads * qkv[k].shape()[3]);
    if (c.has(3) && x.rank() != 4)
      qkv[k] += reshape(slice(c.wide(3), 0, first, bias_used), {heads, 1, -1});
    if (k > 0 && (c.has(5 + k) || c.wants(k))) qkv[k] = converted(qkv[k], c.in().dtype());
    if (k > 0 && c.has(5 + k)) qkv[k] = concatenate(2, c.with_rank(5 + k, 4, 4), qkv[k]);
  }
  c.give_rounded(attend(c, qkv, c.has(6) ? c.in(6).shape()[2] : 0, 4, 5));
  c.give(qkv[1]);
  c.give(qkv[2]);
}

inline operator_table attention_operators() {
  constexpr std::string_view attributes =
      "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes "
      "rotary_embedding_dim scale unidirectional";
  return {
      {"Attention",
       {.compute = project_and_attend, .weights = float_matrix, .attributes = attributes}},
      {"MultiHeadAttention",
       {.compute = multi_head_attention,
        .attributes = "mask_filter_value num_heads scale unidirectional",
        .most_inputs = 8,
        .most_outputs = 3}},
      {"QAttention",
       {.compute = project_bytes_and_attend,
        .weights = {weight_input::matrix},
        .attributes = attributes}},
  };
}

}  // namespace samebits::detail::importer::microsoft
