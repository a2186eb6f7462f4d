#pragma once

#include "samebits/graph/gradient_marks.hpp"
#include "samebits/ops/faces.hpp"
#include "samebits/ops/operands.hpp"

namespace samebits {
namespace detail {

template <class Op, class Out, class... Ins, class... Xs>
expr<Out> apply_as(Out (* /*signature*/)(Ins...), const Xs&... xs) {
  static_assert(sizeof...(Ins) == sizeof...(Xs),
                "samebits: apply needs one argument for each parameter of the signature");
  if constexpr (requires(expr<Out> y) { Op::gradient(y, y, expr<Ins>()...); }) {
    const auto f = [](const auto&... ys) {
      return expr<Out>(make_map(op_for<Op>, {ys.untyped()...}));
    };
    const auto rule = [](const auto&... ys) { return Op::gradient(ys...); };
    return with_own_rule(Op::name, f, rule, expr_as(Op::name, as_dtype<Ins>, xs)...);
  } else {
    return expr<Out>(make_map(op_for<Op>, {node_as(Op::name, as_dtype<Ins>, xs)...}));
  }
}

}  // namespace detail

/// The element-wise operator `Op` over arguments that broadcast. `Op` has four members:
///
///     using signature = Out(Ins...);
///     static constexpr std::string_view name;
///     static std::string opencl(std::string_view...);  // a scalar OpenCL C expression
///     static auto reference(const auto&...);           // an xtensor expression
///
/// Every operator of the library is made this way. See docs/extending.md.
template <class Op, argument... Xs>
expr<typename detail::faces<Op>::result_type> apply(const Xs&... xs) {
  return detail::apply_as<Op>(static_cast<typename Op::signature*>(nullptr), xs...);
}

}  // namespace samebits
