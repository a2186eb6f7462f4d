#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/ops/nn/attention_operands.hpp"

namespace samebits {

SAMEBITS_RULE(attention, is_up_to_float(x),
              "attention is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(attention_mask, y.is_bool() || y == x || y == any_dtype::of<float>(),
              "an attention mask is bool, float, or of the queries' dtype");

namespace detail {

template <class Mask, any_operand Q>
expr_like<Q> attended(const Q& q, const any_operand auto& k, const any_operand auto& v,
                      const std::optional<expr<Mask>>& mask, const attention_options& options) {
  constexpr std::string_view who = "attention";
  using real = deferred<float, Q>;
  const auto type = dtype_in(q);
  require<rules::attention>(who, type);
  if (!std::isfinite(options.softcap) || options.softcap < 0)
    fail(who, "the softcap is {}, but must be finite and positive, or 0 for none", options.softcap);
  if (options.window < 0)
    fail(who, "the window is {}, but must be positive, or 0 for none", options.window);
  std::vector<node_ptr> inputs{to_working(q).untyped(), to_working(who, type, k).untyped(),
                               to_working(who, type, v).untyped()};
  if (mask) inputs.push_back(mask->untyped());
  const attention_operands<real, Mask> operands(inputs, options);
  if (options.key_counts) inputs.push_back(options.key_counts->untyped());
  composite_node named{.name = who,
                       .parameter = attention_scale(options, q.shape()[q.rank() - 1]),
                       .cap = options.softcap,
                       .flag = options.causal,
                       .window = options.window};
  if (operands.needs_routine())
    return from_working(type, make_composite(named, operands.by_routine(), std::move(inputs)));
  named.has_routine = operands.has_many_scores();
  if (named.has_routine) inputs.push_back(operands.by_routine());
  return from_working(type, make_composite(named, operands.by_formula(), std::move(inputs)));
}

constexpr any_dtype mask_dtype(any_dtype x) { return x.is_bool() ? x : any_dtype::of<float>(); }

}  // namespace detail

/// With s = matmul(q, k's last two axes swapped) * scale and e = exp(s - max(s)), this is
/// matmul(e, v) / sum(e). k and v may have fewer heads than q, which then share them in groups. A
/// query with no key, or with nothing but -inf, gives 0.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V>
detail::expr_like<Q, K, V> attention(const Q& q, const K& k, const V& v,
                                     const attention_options& options = {}) {
  return detail::attended<bool>(q, k, v, std::nullopt, options);
}

/// A float mask is added to s, and s is -inf where a bool mask is false.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V,
          detail::any_operand M>
detail::expr_like<Q, K, V, M> attention(const Q& q, const K& k, const V& v, const M& mask,
                                        const attention_options& options = {}) {
  using namespace detail;
  require<rules::attention_mask>("attention", dtype_in(q), dtype_in(mask));
  const auto with_mask_of = [&]<class Mask>(Mask) {
    return node_ptr(attended<Mask>(q, k, v, cast_if_needed<Mask>(mask), options).untyped());
  };
  return with_dtype_of(
      q, with_type<rules::one_of<bool, float>>(derive<mask_dtype>(dtype_in(mask)), with_mask_of));
}

}  // namespace samebits
