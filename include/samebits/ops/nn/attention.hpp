#pragma once

#include <cmath>
#include <concepts>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/ops/nn/attention_operands.hpp"

namespace samebits {

SAMEBITS_RULE(attention, x.is_floating(), "attention is for floats; cast<float>() first");
SAMEBITS_RULE(attention_mask, y.is_bool() || y == x || y == any_dtype::of<float>(),
              "an attention mask is bool, float, or of the queries' dtype");

namespace detail {

/// `inputs` are q, k and v in `W`, and perhaps a mask.
template <class W, class Mask>
node_ptr make_attention(std::vector<node_ptr> inputs, const attention_options& options) {
  constexpr std::string_view who = "attention";
  if (!std::isfinite(options.softcap) || options.softcap < 0)
    fail(who, "the softcap is {}, but must be finite and positive, or 0 for none", options.softcap);
  if (options.window < 0)
    fail(who, "the window is {}, but must be positive, or 0 for none", options.window);
  const attention_operands<W, Mask> operands(inputs, options);
  composite_node named{.name = who,
                       .cap = options.softcap,
                       .flag = options.causal,
                       .window = options.window,
                       .scale = options.scale};
  if constexpr (std::same_as<W, float>) {
    if (options.key_counts) inputs.push_back(options.key_counts->untyped());
    if (operands.needs_routine())
      return make_composite(named, operands.by_routine(), std::move(inputs));
    named.has_routine = operands.has_many_scores();
    if (named.has_routine) inputs.push_back(operands.by_routine());
  }
  return make_composite(named, operands.by_formula(), std::move(inputs));
}

/// A `mask` that is not of bool is added. It may be null.
template <bool IsBool, any_operand Q>
expr_like<Q> attended(const Q& q, const any_operand auto& k, const any_operand auto& v,
                      const node_ptr& mask, const attention_options& options) {
  constexpr std::string_view who = "attention";
  const auto type = dtype_in(q);
  require<rules::attention>(who, type);
  std::vector<node_ptr> inputs{to_working(q).untyped(), to_working(who, type, k).untyped(),
                               to_working(who, type, v).untyped()};
  if (mask) inputs.push_back(mask);
  const auto in = [&]<class W>(W) {
    return make_attention<W, std::conditional_t<IsBool, bool, W>>(std::move(inputs), options);
  };
  return from_working(type,
                      with_type<rules::one_of<float, double>>(derive<working_dtype>(type), in));
}

constexpr any_dtype mask_dtype(any_dtype queries, any_dtype mask) {
  return mask.is_bool() ? mask : working_dtype(queries);
}

}  // namespace detail

/// With s = matmul(q, k's last two axes swapped) * scale and e = exp(s - max(s)), this is
/// matmul(e, v) / sum(e). k and v may have fewer heads than q, which then share them in groups. A
/// query with no key, or with nothing but -inf, gives 0.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V>
detail::expr_like<Q, K, V> attention(const Q& q, const K& k, const V& v,
                                     const attention_options& options = {}) {
  return detail::attended<true>(q, k, v, nullptr, options);
}

/// A float mask is added to s, and s is -inf where a bool mask is false.
template <detail::any_operand Q, detail::any_operand K, detail::any_operand V,
          detail::any_operand M>
detail::expr_like<Q, K, V, M> attention(const Q& q, const K& k, const V& v, const M& mask,
                                        const attention_options& options = {}) {
  using namespace detail;
  require<rules::attention_mask>("attention", dtype_in(q), dtype_in(mask));
  const auto with_mask_of = [&]<class Mask>(Mask) {
    const node_ptr given = cast_if_needed<Mask>(mask).untyped();
    return node_ptr(attended<std::same_as<Mask, bool>>(q, k, v, given, options).untyped());
  };
  const auto type = derive<mask_dtype>(dtype_in(q), dtype_in(mask));
  return with_dtype_of(q, with_type<rules::one_of<bool, float, double>>(type, with_mask_of));
}

}  // namespace samebits
