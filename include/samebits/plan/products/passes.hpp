#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "samebits/plan/plan.hpp"
#include "samebits/plan/products/matrix_product.hpp"
#include "samebits/plan/products/parts.hpp"
#include "samebits/plan/simplify.hpp"
#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// A body whose product has at most one run for each result, made into an ordinary body.
inline fused with_untiled_product(fused body) {
  using role = variable::role;
  const step& s = body.steps[*body.product()];
  product_step& action = body.product_action();
  vector<variable_id> terms = body.scopes[s.inner_scopes[0]].taps;
  affine term = body.space.index_over(terms);
  if (action.segment != no_variable) {
    // The segment's terms are counted by a new variable, of which the old ones become digits.
    const variable_id within = body.space.add({role::tap, run_length});
    term = affine::of(within).add(body.space[action.segment].source, run_length);
    const variable_id whole = body.space.add({role::bounded, body.space.count_over(terms), term});
    action.guards.push_back(whole);
    const affine places = body.space.index_over(terms);
    for (const variable_id v : terms) {
      const std::int64_t extent = body.extent(v);
      const variable_id digit =
          extent == body.extent(whole)
              ? whole
              : body.space.add({role::digit, extent, affine::of(whole), places[v]});
      body.substitute(v, affine::of(digit), 1);
    }
    for (const scope_id inner : s.inner_scopes) body.scopes[inner].taps = {within};
  }
  if (action.reach != no_variable) {
    // The number of terms after this one, which must not be negative.
    affine left = body.space[action.reach].source;
    left.add(term, -1).offset -= 1;
    const shape& results = s.source->shape;
    const std::int64_t plenty =
        action.of->is_causal ? results[results.size() - 2] + action.of->first_row_terms : 1;
    action.guards.push_back(
        body.space.add({role::bounded, std::max<std::int64_t>(plenty, 1), left}));
  }
  simplify(body);
  return body;
}

/// Calls `tiled` with each pass of a product's stage that is a matrix product, and `untiled` with
/// each that is an ordinary body.
inline void for_each_pass(const fused& body, const machine& on,
                          function_ref<void(const matrix_product&)> tiled,
                          function_ref<void(const fused&)> untiled) {
  for (fused& part : parts_of(body)) {
    const matrix_product as_matrices(part);
    if (as_matrices.is_better_untiled(on.longest_untiled_product) &&
        as_matrices.length() <= run_length) {
      untiled(with_untiled_product(std::move(part)));
    } else {
      tiled(as_matrices);
    }
  }
}

}  // namespace samebits::detail
