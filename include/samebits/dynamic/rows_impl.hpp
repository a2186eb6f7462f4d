#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "samebits/dynamic/table.hpp"

namespace samebits::detail {

template <class Row>
any_expr call_row(const typename Row::arguments& xs, const typename Row::options& options) {
  const auto typed = [&](const auto&... arguments) -> any_expr {
    // Some argument is always an operand, so the other case is only compiled.
    if constexpr ((operand<std::remove_cvref_t<decltype(arguments)>> || ...)) {
      return std::apply([&](const auto&... more) { return Row::typed(arguments..., more...); },
                        options);
    }
    return {};
  };
  return by_dtype<typename Row::rule>(Row::who, common_dtype_of(xs), [&]<class T>(T) {
    return std::apply([&](const auto&... x) { return with_typed<T>(Row::who, typed, x...); }, xs);
  });
}

/// `gamma`, `beta`, `mean` or `var`, in the working type of a norm of T.
template <floating T, class W = working_t<T>>
expr<W> any_norm_parameter(std::string_view who, const any_argument& x) {
  if (x.is_scalar()) return x.as<W>(who);
  require<rules::norm_parameter>(who, any_dtype::of<T>(), x.dtype());
  if (x.dtype() == any_dtype::of<T>()) return cast_if_needed<W>(x.as<T>(who));
  return cast_if_needed<W>(x.as<float>(who));
}

template <class Row>
any_expr call_norm(const any_expr& x, const typename Row::options& options,
                   const scale_and_shift_arguments& with) {
  return by_dtype<typename Row::rule>(Row::who, x.dtype(), [&]<class T>(T) {
    return Row::typed(x.as<T>(), std::get<0>(options), std::get<1>(options),
                      any_norm_parameter<T>(Row::who, with.gamma),
                      any_norm_parameter<T>(Row::who, with.beta));
  });
}

template <class Unused>
any_expr any_others<Unused>::batch_norm(const any_expr& x, const any_argument& mean,
                                        const any_argument& var, float eps,
                                        const std::optional<scale_and_shift_arguments>& with) {
  constexpr std::string_view who = "batch_norm";
  return by_dtype<rules::norm>(who, x.dtype(), [&]<class T>(T) {
    const auto typed = [&](const any_argument& parameter) {
      return any_norm_parameter<T>(who, parameter);
    };
    if (!with) return samebits::batch_norm(x.as<T>(), typed(mean), typed(var), eps);
    return samebits::batch_norm(x.as<T>(), typed(mean), typed(var), eps, typed(with->gamma),
                                typed(with->beta));
  });
}

template <class Unused>
any_expr any_others<Unused>::where(const any_argument& condition, const any_argument& a,
                                   const any_argument& b) {
  constexpr std::string_view who = "where";
  require<rules::condition>(who, condition.dtype());
  if (a.is_scalar() && b.is_scalar()) require<rules::two_scalars>(who, a.dtype(), b.dtype());
  const expr<bool> chooses = condition.as<bool>(who);
  return by_dtype<rules::anything>(
      who, common_dtype_of(std::array{a, b}), [&]<class T>(T) -> any_expr {
        if (a.is_scalar() && b.is_scalar())
          return samebits::where(chooses, a.scalar<T>(who), b.scalar<T>(who));
        return with_typed<T>(
            who, [&](const auto& x, const auto& y) { return samebits::where(chooses, x, y); }, a,
            b);
      });
}

template <class Unused>
any_expr any_others<Unused>::quantize(const any_expr& x, const any_argument& scale,
                                      const any_argument& zero, any_dtype to) {
  constexpr std::string_view who = "quantize";
  return by_dtype<rules::quantize_result>(who, to, [&]<class Q>(Q) {
    return by_dtype<rules::quantize>(who, x.dtype(), [&]<class T>(T) {
      return samebits::quantize<Q>(x.as<T>(), scale.as<float>(who), zero.as<Q>(who));
    });
  });
}

template <class Unused>
any_expr any_others<Unused>::dequantize(const any_expr& q, const any_argument& scale,
                                        const any_argument& zero) {
  constexpr std::string_view who = "dequantize";
  return by_dtype<rules::dequantize>(who, q.dtype(), [&]<class Q>(Q) {
    return samebits::dequantize(q.as<Q>(), scale.as<float>(who), zero.as<Q>(who));
  });
}

template <class Unused>
any_expr any_others<Unused>::pad(const any_expr& x, std::int64_t axis, std::int64_t before,
                                 std::int64_t after, const any_argument& value) {
  return by_dtype<rules::anything>("pad", x.dtype(), [&]<class T>(T) {
    return samebits::pad(x.as<T>(), axis, before, after, value.scalar<T>("pad"));
  });
}

}  // namespace samebits::detail
