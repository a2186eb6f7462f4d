#pragma once

#include <algorithm>

#include "samebits/onnx/operators/helpers.hpp"

namespace samebits::detail::importer {

/// How often each of `grams`, (count, n), occurs in each row of `tokens` with `step` from one of
/// its tokens to the next.
inline any_expr occurrences(const any_expr& tokens, const any_expr& grams, i64 step) {
  const i64 n = grams.shape()[1];
  const i64 starts = tokens.shape()[1] - (n - 1) * step;
  any_expr matches = constant(true);
  for (i64 k = 0; k < n; ++k) {
    matches = matches && expand_dims(slice(tokens, 1, k * step, k * step + starts), 1) ==
                             slice(grams, 1, k, k + 1);
  }
  return cast<float>(sum(matches, {2}));
}

/// TfIdfVectorizer of integers. Its pool lists the single tokens, then the pairs, and so on.
inline void count_ngrams(call& c) {
  const any_expr& x = c.with_rank(0, 1, 2);
  const any_expr tokens = converted(x.rank() == 1 ? expand_dims(x, 0) : x, index_dtype);
  const any_expr pool = tensor_of(c.ints("pool_int64s", {}));
  const list places = c.ints("ngram_indexes", {});
  list firsts = c.ints("ngram_counts", {});
  firsts.push_back(pool.size());
  const i64 most_skipped = c.integer("max_skip_count");

  sequence counts;
  for (i64 n = 1; n < std::ssize(firsts); ++n) {
    const any_expr grams = reshape(slice(pool, 0, firsts[n - 1], firsts[n]), {-1, n});
    counts.push_back(zeros({tokens.shape()[0], grams.shape()[0]}, float_dtype));
    if (n < c.integer("min_gram_length") || n > c.integer("max_gram_length")) continue;
    const i64 longest_step = n == 1 ? 1 : (tokens.shape()[1] - 1) / (n - 1);
    for (i64 step = 1; step <= longest_step && step - 1 <= most_skipped; ++step)
      counts.back() += occurrences(tokens, grams, step);
  }
  const i64 greatest = places.empty() ? 0 : *std::max_element(places.begin(), places.end());
  any_expr y = scatter(zeros({tokens.shape()[0], shape{greatest}[0] + 1}, float_dtype),
                       expand_dims(tensor_of(places), 0), concatenate(1, counts), 1, combine::add);

  const std::string mode = c.text("mode");
  if (mode == "IDF") y = minimum(y, 1);
  if (const auto* weights = c.attribute("weights"); weights != nullptr && mode != "TF")
    y *= tensor_of(weights->reals);
  c.give(x.rank() == 1 ? squeeze(y, 0) : y);
}

}  // namespace samebits::detail::importer
