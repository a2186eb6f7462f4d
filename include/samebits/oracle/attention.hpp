#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"
#include "samebits/oracle/tree.hpp"

// Attention over each query's own keys, as docs/products.md states it.

namespace samebits::detail::oracle_parts {

inline const std::byte* element_at(const array& x, const dims& index) {
  const std::int64_t position =
      std::inner_product(index.begin(), index.end(), x.layout.strides.begin(), std::int64_t{0});
  return x.data() + position * size_of(x.type);
}

inline std::int64_t integer_at(const array& x, const dims& index) {
  return *reinterpret_cast<const std::int32_t*>(element_at(x, index));
}

inline float real_at(const array& x, const dims& index) {
  const std::byte* const at = element_at(x, index);
  if (x.type == dtype::f16) return static_cast<float>(*reinterpret_cast<const half*>(at));
  if (x.type == dtype::bf16) return static_cast<float>(*reinterpret_cast<const bfloat16*>(at));
  return *reinterpret_cast<const float*>(at);
}

template <class... Floats>
float applied(const op& function, Floats... xs) {
  const void* const operands[] = {&xs...};
  float y = 0;
  function.on_host.plain(&y, operands, 1);
  return y;
}

inline float tree_of(const op& function, std::vector<float> xs) {
  fold_tree(function, reinterpret_cast<std::byte*>(xs.data()), std::ssize(xs), 1);
  return xs[0];
}

/// Writes the results of query (b, h, i).
inline void attend(const attention_job& job, std::span<const array> x, std::int64_t b,
                   std::int64_t h, std::int64_t i, std::span<float> results) {
  const attention_arithmetic& by = *job.arithmetic;
  const op& add = *by.dot->sum.function;
  const shape& queries = x[0].shape();
  const std::int64_t group = h / (queries[1] / x[1].shape()[1]);
  const std::int64_t count = integer_at(x[3], {b, group, 0});
  const auto of_key = [&](const array& from, std::int64_t j, std::size_t e) {
    if (!job.is_paged) return real_at(from, {b, group, j, e});
    const std::int64_t page = from.shape()[2];
    return real_at(from, {integer_at(x[4], {b, 0, j / page}), group, j % page, e});
  };
  const std::int64_t place = i + count - queries[2];
  const auto dot = [&](const std::vector<float>& a, const auto& other) {
    std::vector<float> terms(a.size());
    for (std::size_t k = 0; k < a.size(); ++k) terms[k] = other(k);
    float sum = 0;
    by.dot->formula(&sum, a.data(), terms.data(), a.size());
    return sum;
  };

  std::vector<float> query;
  for (std::int64_t e = 0; e < queries[3]; ++e) query.push_back(real_at(x[0], {b, h, i, e}));
  std::vector<std::int64_t> keys;
  std::vector<float> scores;
  for (std::int64_t j = 0; j < count; ++j) {
    if ((job.is_causal && j > place) || (job.window > 0 && place - j >= job.window)) continue;
    float s = dot(query, [&](std::size_t e) { return of_key(x[1], j, e); });
    s = applied(*by.multiply, s, std::bit_cast<float>(job.scale));
    if (const auto cap = std::bit_cast<float>(job.cap); cap > 0)
      s = applied(*by.multiply, applied(*by.tanh, applied(*by.divide, s, cap)), cap);
    if (x.size() > 4 && x[4].type == dtype::f32) s = applied(add, s, real_at(x[4], {b, h, i, j}));
    if (x.size() > 4 && x[4].type == dtype::b8 && *element_at(x[4], {b, h, i, j}) == std::byte{0})
      s = -std::numeric_limits<float>::infinity();
    keys.push_back(j);
    scores.push_back(s);
  }
  std::fill(results.begin(), results.end(), 0.F);
  if (keys.empty()) return;

  const float most = applied(*by.max.function, tree_of(*by.max.function, scores),
                             std::numeric_limits<float>::lowest());
  for (float& s : scores) s = applied(*by.exp, applied(*by.subtract, s, most));
  const float total = tree_of(add, scores);
  for (std::size_t v = 0; total != 0 && v < results.size(); ++v) {
    const float sum = dot(scores, [&](std::size_t k) { return of_key(x[2], keys[k], v); });
    results[v] = applied(*by.divide, sum, total);
  }
}

inline array attended(const attention_job& job, const shape& extents, std::span<const array> x) {
  array result = allocate_dense(dtype::f32, extents);
  auto* const results = reinterpret_cast<float*>(result.data());
  for (std::int64_t row = 0; row < extents.count() / extents[3]; ++row) {
    interruption::point();
    attend(job, x, row / extents[2] / extents[1], row / extents[2] % extents[1], row % extents[2],
           {results + row * extents[3], as_size(extents[3])});
  }
  return result;
}

inline array updated_cache(const array& cache, const array& places, const array& rows) {
  array result = copy_of(cache);
  const std::int64_t page = cache.shape()[2];
  for (std::int64_t t = 0; t < places.shape()[0]; ++t) {
    const std::int64_t place = integer_at(places, {t});
    const layout own = result.layout.sliced(0, place / page, place / page + 1)
                           .sliced(2, place % page, place % page + 1);
    const array row = dense(rows.with(rows.layout.sliced(0, t, t + 1)));
    scatter(result.with(own), row.with(*row.layout.reshaped(own.shape)));
  }
  return result;
}

}  // namespace samebits::detail::oracle_parts
