#pragma once

#include <optional>
#include <ostream>
#include <string_view>

#include "samebits/dynamic/table.hpp"

namespace samebits::detail {

/// Splits the dtypes in two, for a cast. It is no rule for users, and has no sentence.
template <bool Fixed>
struct fixed_if : rules::anything {
  static constexpr bool allows(any_dtype x) { return x.is_fixed() == Fixed; }
};

template <class Unused>
any_expr any_casts<Unused>::cast(const any_expr& x, any_dtype to, std::optional<overflow> policy,
                                 std::optional<rounding> mode) {
  constexpr std::string_view who = "cast";
  // Fixed point leaves by way of float, as in the typed cast. That spares 600 pairs of dtypes.
  if (x.dtype().is_fixed()) {
    const any_expr real = by_dtype<fixed_if<true>>(
        who, x.dtype(), [&]<class In>(In) { return samebits::cast<float>(x.as<In>()); });
    return to == real.dtype() ? real : cast(real, to, policy, mode);
  }
  return by_dtype<fixed_if<false>>(who, x.dtype(), [&]<class In>(In) {
    return by_dtype<rules::anything>(who, to, [&]<class Out>(Out) {
      return samebits::cast<Out>(x.as<In>(), policy.value_or(default_overflow<Out, In>),
                                 mode.value_or(default_rounding<Out>));
    });
  });
}

template <class Unused>
any_expr any_casts<Unused>::cast_if_needed(const any_expr& x, any_dtype to) {
  return x.dtype() == to ? x : cast(x, to);
}

template <class Unused>
any_expr any_casts<Unused>::as_expr(std::string_view who, const any_argument& x, any_dtype type) {
  if (!x.is_scalar()) return x.operand();
  return by_dtype<rules::anything>(who, type, [&]<class T>(T) { return x.as<T>(who); });
}

/// Fixed point prints as the floats that it stands for.
template <class Unused>
void any_printer<Unused>::print(std::ostream& out, const any_tensor& x) {
  if (!x.dtype().is_fixed()) {
    return by_dtype<fixed_if<false>, void>("print", x.dtype(),
                                           [&]<class T>(T) { out << x.as<const T>(); });
  }
  const any_expr real = by_dtype<fixed_if<true>>("print", x.dtype(), [&]<class T>(T) {
    return samebits::cast<float>(tensor<T>(on_host("print", x.untyped())));
  });
  out << cpu().eval(real.as<float>());
}

}  // namespace samebits::detail
