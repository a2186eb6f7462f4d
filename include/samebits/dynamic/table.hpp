#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string_view>
#include <tuple>

#include "samebits/cpu.hpp"
#include "samebits/dynamic/by_dtype.hpp"

// The operators whose arguments all have one dtype. A row has the operator's name, its rule in
// core/dtype_rules.hpp, its number of arguments, and the types of the options that follow them.
// An operator with run-time dtypes checks the rule, and calls the typed one of the same name.

// clang-format off
#define SAMEBITS_PLAIN_OPERATORS(ROW)                                                              \
  ROW(bitwise_not, bitwise, 1)   ROW(bitwise_and, bitwise, 2)   ROW(bitwise_or, bitwise, 2)        \
  ROW(bitwise_xor, bitwise, 2)   ROW(logical_not, logical, 1)   ROW(logical_and, logical, 2)       \
  ROW(logical_or, logical, 2)    ROW(shift_left, shift, 2)      ROW(shift_right, shift, 2)         \
  ROW(fmod, fmod, 2)             ROW(remainder, remainder, 2)   ROW(absdiff, absdiff, 2)           \
  ROW(sign, sign, 1)             ROW(isnan, classify, 1)        ROW(isinf, classify, 1)            \
  ROW(minimum, extremum, 2)      ROW(maximum, extremum, 2)      ROW(clamp, extremum, 3)            \
  ROW(floor, real, 1)            ROW(ceil, real, 1)             ROW(trunc, real, 1)                \
  ROW(round, real, 1)            ROW(sqrt, real, 1)             ROW(fma, fma, 3)                   \
  ROW(exp, elementary, 1)        ROW(expm1, elementary, 1)      ROW(log, elementary, 1)            \
  ROW(log1p, elementary, 1)      ROW(sin, elementary, 1)        ROW(cos, elementary, 1)            \
  ROW(tanh, elementary, 1)       ROW(erf, elementary, 1)        ROW(erfc, elementary, 1)           \
  ROW(exp2, elementary, 1)       ROW(log2, elementary, 1)       ROW(tan, elementary, 1)            \
  ROW(asin, elementary, 1)       ROW(acos, elementary, 1)       ROW(atan, elementary, 1)           \
  ROW(sinh, elementary, 1)       ROW(cosh, elementary, 1)       ROW(atan2, elementary, 2)          \
  ROW(asinh, elementary, 1)      ROW(acosh, elementary, 1)      ROW(atanh, elementary, 1)          \
  ROW(rsqrt, elementary, 1)      ROW(pow, elementary, 2)        ROW(relu, relu, 1)                 \
  ROW(hard_swish, hard_swish, 1) ROW(sigmoid, sigmoid, 1)       ROW(silu, silu, 1)                 \
  ROW(gelu, gelu, 1)             ROW(softplus, softplus, 1)

#define SAMEBITS_REDUCTIONS(ROW)                                                                   \
  ROW(sum, sum, 1, axis_list, keepdims_t)             ROW(prod, prod, 1, axis_list, keepdims_t)    \
  ROW(min, min, 1, axis_list, keepdims_t)             ROW(max, max, 1, axis_list, keepdims_t)      \
  ROW(variance, variance, 1, axis_list, keepdims_t)   ROW(mean, mean, 1, axis_list, keepdims_t)    \
  ROW(any, any, 1, axis_list, keepdims_t)             ROW(all, all, 1, axis_list, keepdims_t)      \
  ROW(stddev, stddev, 1, axis_list, keepdims_t)

#define SAMEBITS_OPERATORS_WITH_OPTIONS(ROW)                                                       \
  ROW(negate, negate, 1, overflow)                    ROW(abs, negate, 1, overflow)                \
  ROW(divide, divide, 2, rounding)                                                                 \
  ROW(leaky_relu, leaky_relu, 1, float)               ROW(elu, elu, 1, float)                      \
  ROW(argmin, argmin, 1, std::int64_t, keepdims_t)                                                 \
  ROW(argmax, argmax, 1, std::int64_t, keepdims_t)                                                 \
  ROW(softmax, softmax, 1, std::int64_t)                                                           \
  ROW(log_softmax, log_softmax, 1, std::int64_t)                                                   \
  ROW(lrn, lrn, 1, lrn_options)                                                                    \
  ROW(max_pool, max_pool, 1, pool_options)            ROW(avg_pool, avg_pool, 1, pool_options)

#define SAMEBITS_COMPARISONS(ROW)                                                                  \
  ROW(equal, ==)   ROW(not_equal, !=)   ROW(less, <)                                               \
  ROW(less_equal, <=)   ROW(greater, >)   ROW(greater_equal, >=)

/// Each of these also has an overload with `gamma` and `beta`.
#define SAMEBITS_NORMS(ROW) ROW(layer_norm) ROW(rms_norm) ROW(l2_normalize)
// clang-format on

namespace samebits::detail {

template <class Rule, std::size_t Count, class... Options>
struct row_of {
  using rule = Rule;
  using arguments = std::array<any_argument, Count>;
  using options = std::tuple<Options...>;
};

namespace rows {

#define SAMEBITS_DEFINE_ROW(name, rule, ...)                               \
  struct name : row_of<rules::rule, __VA_ARGS__> {                         \
    static constexpr std::string_view who = #name;                         \
    static auto typed(const auto&... xs) { return samebits::name(xs...); } \
  };
#define SAMEBITS_DEFINE_COMPARISON(name, symbol)                           \
  struct name : row_of<rules::anything, 2> {                               \
    static constexpr std::string_view who = #symbol;                       \
    static auto typed(const auto& a, const auto& b) { return a symbol b; } \
  };
#define SAMEBITS_DEFINE_NORM(name) SAMEBITS_DEFINE_ROW(name, norm, 1, axis_list, float)

SAMEBITS_PLAIN_OPERATORS(SAMEBITS_DEFINE_ROW)
SAMEBITS_REDUCTIONS(SAMEBITS_DEFINE_ROW)
SAMEBITS_OPERATORS_WITH_OPTIONS(SAMEBITS_DEFINE_ROW)
SAMEBITS_COMPARISONS(SAMEBITS_DEFINE_COMPARISON)
SAMEBITS_NORMS(SAMEBITS_DEFINE_NORM)

#undef SAMEBITS_DEFINE_ROW
#undef SAMEBITS_DEFINE_COMPARISON
#undef SAMEBITS_DEFINE_NORM

}  // namespace rows

// All that follows are templates, so that a file compiles only the operators that it uses. With
// samebits::compiled it compiles none, and src/ instantiates them all.

template <class Row>
any_expr call_row(const typename Row::arguments& xs, const typename Row::options& options = {});

struct scale_and_shift_arguments {
  any_argument gamma;
  any_argument beta;
};

template <class Row>
any_expr call_norm(const any_expr& x, const typename Row::options& options,
                   const scale_and_shift_arguments& with);

// The operators whose arguments have several dtypes.

template <class = void>
struct any_casts {
  static any_expr cast(const any_expr& x, any_dtype to, std::optional<overflow> policy = {},
                       std::optional<rounding> mode = {});

  static any_expr cast_if_needed(const any_expr& x, any_dtype to);

  /// An operand as it is, or a scalar as a constant of `type`.
  static any_expr as_expr(std::string_view who, const any_argument& x, any_dtype type);
};

template <class = void>
struct any_arithmetic {
  using named = std::optional<any_dtype>;  ///< The result's dtype, if the caller names it.

  static any_expr add(named out, const any_argument& a, const any_argument& b, overflow policy);
  static any_expr subtract(named out, const any_argument& a, const any_argument& b,
                           overflow policy);
  static any_expr multiply(named out, const any_argument& a, const any_argument& b,
                           overflow policy);
  static any_expr multiply(named out, const any_argument& a, const any_argument& b, float scale,
                           overflow policy, rounding mode);
};

template <class = void>
struct any_others {
  static any_expr where(const any_argument& condition, const any_argument& a,
                        const any_argument& b);
  static any_expr quantize(const any_expr& x, const any_argument& scale, const any_argument& zero,
                           any_dtype to);
  static any_expr dequantize(const any_expr& q, const any_argument& scale,
                             const any_argument& zero);
  static any_expr batch_norm(const any_expr& x, const any_argument& mean, const any_argument& var,
                             float eps, const std::optional<scale_and_shift_arguments>& with);
  static any_expr pad(const any_expr& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                      const any_argument& value);
};

template <class = void>
struct any_products {
  using named = std::optional<any_dtype>;  ///< The result's dtype, if the caller names it.

  static any_expr matmul(named out, const any_expr& a, const any_expr& b);
  static any_expr conv(named out, const any_expr& x, const any_expr& w,
                       const conv_options& options);
  static any_expr conv_transpose(named out, const any_expr& x, const any_expr& w,
                                 const conv_transpose_options& options);
  static any_expr attention(const any_expr& q, const any_expr& k, const any_expr& v,
                            const std::optional<any_expr>& mask, const attention_options& options);
};

template <class = void>
struct any_printer {
  static void print(std::ostream& out, const any_tensor& x);
};

}  // namespace samebits::detail
