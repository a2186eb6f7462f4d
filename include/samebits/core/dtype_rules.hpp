#pragma once

#include <string_view>

#include "samebits/core/any_dtype.hpp"

// Which dtypes each operator takes, and the sentence that refuses the others. A typed operator
// calls `require`, and a misuse is a compile error. One with run-time dtypes asks `allows`, and
// throws the same sentence.

namespace samebits::detail::rules {

constexpr bool is_up_to_float(any_dtype x) { return x.is_floating() && x.size() <= 4; }
constexpr bool is_short_integer(any_dtype x) { return x.is_integer() && x.size() <= 2; }

inline constexpr any_dtype unused = any_dtype::of<bool>();

// `condition` is over up to three dtypes: x, y and z. It is a macro, because `static_assert` takes
// its sentence only as a literal. `require_that` is for a rule that C++ applies to its own types.
#define SAMEBITS_RULE(name, condition, words)                                        \
  struct name {                                                                      \
    static constexpr std::string_view sentence = words;                              \
    static constexpr bool allows(any_dtype x, [[maybe_unused]] any_dtype y = unused, \
                                 [[maybe_unused]] any_dtype z = unused) {            \
      return condition;                                                              \
    }                                                                                \
    template <bool Holds, class... About>                                            \
    static constexpr void require_that() {                                           \
      static_assert(Holds, "samebits: " words);                                      \
    }                                                                                \
    template <class... Ts>                                                           \
    static constexpr void require() {                                                \
      require_that<allows(any_dtype::of<Ts>()...), Ts...>();                         \
    }                                                                                \
  }

// Scalars, and operands of several dtypes.
SAMEBITS_RULE(bool_scalar, x.is_bool() == y.is_bool(),
              "bool does not mix with a scalar of another type");
SAMEBITS_RULE(
    integer_scalar, !x.is_integer() || y.is_integer(),
    "a scalar beside an integer tensor must be an integer; cast<float>() the tensor first");
SAMEBITS_RULE(
    same_dtype, x == y,
    "the operands' dtypes differ, and nothing is promoted silently; cast<T>() one of them");
SAMEBITS_RULE(assign, x == y, "assign needs an expression of the output's dtype; cast<T>() it");

// Arithmetic. For the first rule, x is the result, and y and z are the operands.
SAMEBITS_RULE(arithmetic,
              (x.is_number() && y.is_number() && z.is_number()) ||
                  (x.is_fixed() && y == x && z == x),
              "add, subtract and multiply are for integers and floats, or for fixed point of one "
              "type; cast<T>() the operands first");
SAMEBITS_RULE(unnamed_result, x == y,
              "the operands' dtypes differ, and nothing is promoted silently; name the result's, "
              "as in subtract<std::int16_t>(a, b), or cast<T>() one of them");
SAMEBITS_RULE(scaled, !x.is_fixed(), "fixed point has no scaled multiply; cast<float>() it");
SAMEBITS_RULE(scaled_integers, x.size() <= 2 && y.size() <= 2,
              "a scaled multiply into an integer is for operands of up to 16 bits; cast<float>() "
              "or cast<double>() them first");
SAMEBITS_RULE(divide, x.is_number(), "divide is for integers and floats; cast<T>() the operands");
SAMEBITS_RULE(fmod, x.is_number(), "fmod and % are for integers and floats");
SAMEBITS_RULE(remainder, x.is_number(), "remainder is for integers and floats");
SAMEBITS_RULE(negate, !x.is_bool(), "negate and abs are not for bool; logical_not() inverts one");
SAMEBITS_RULE(absdiff, x.is_number(), "absdiff is for integers and floats");
SAMEBITS_RULE(sign, x.is_number(), "sign is for integers and floats");

// Bits, comparisons and choices.
SAMEBITS_RULE(bitwise, x.is_integer() || x.is_bool(),
              "bitwise operators are for integers and bool");
SAMEBITS_RULE(logical, x.is_bool(),
              "logical operators are for bool; compare with 0, or cast<bool>()");
SAMEBITS_RULE(shift, x.is_integer(), "shifts are for integers");
SAMEBITS_RULE(classify, x.is_floating(), "isnan and isinf are for floats");
SAMEBITS_RULE(extremum, !x.is_bool(),
              "minimum, maximum and clamp are not for bool; use logical_and() or logical_or()");
SAMEBITS_RULE(condition, x.is_bool(),
              "where needs a bool condition; compare with 0, or cast<bool>()");
SAMEBITS_RULE(two_scalars, x == y,
              "two scalars in where give the result's dtype, so they must have one");

// Functions of floats, and quantization.
SAMEBITS_RULE(real, x.is_floating(),
              "floor, ceil, trunc, round and sqrt are for floats; cast<float>() first");
SAMEBITS_RULE(linspace, x.is_floating(), "linspace gives floats; cast<T>() its result");
SAMEBITS_RULE(fma, x.is_floating() && x.size() >= 4, "fma is for float and double");
SAMEBITS_RULE(elementary, is_up_to_float(x),
              "the elementary functions are for float, half and bfloat16; cast<float>() first");
SAMEBITS_RULE(quantize, is_up_to_float(x),
              "quantize is for float, half and bfloat16; cast<float>() first");
SAMEBITS_RULE(quantize_result, is_short_integer(x), "quantize gives an 8 or 16-bit integer");
SAMEBITS_RULE(dequantize, is_short_integer(x), "dequantize takes an 8 or 16-bit integer");

// Reductions, norms and windows.
SAMEBITS_RULE(sum, !x.is_fixed(), "sum is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(prod, x.is_number(), "prod is for integers and floats; all() is for bool");
SAMEBITS_RULE(min, x.is_number(), "min is for integers and floats; all() is for bool");
SAMEBITS_RULE(max, x.is_number(), "max is for integers and floats; any() is for bool");
SAMEBITS_RULE(mean, x.is_number(), "mean is for integers and floats; cast<float>() first");
SAMEBITS_RULE(variance, x.is_number(), "variance is for integers and floats; cast<float>() first");
SAMEBITS_RULE(stddev, x.is_number(), "stddev is for integers and floats; cast<float>() first");
SAMEBITS_RULE(any, x.is_bool(), "any is for bool; compare first");
SAMEBITS_RULE(all, x.is_bool(), "all is for bool; compare first");
SAMEBITS_RULE(argmin, !x.is_fixed(),
              "argmin is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(argmax, !x.is_fixed(),
              "argmax is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(softmax, is_up_to_float(x),
              "softmax is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(log_softmax, is_up_to_float(x),
              "log_softmax is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(norm, x.is_floating(), "norms are for floats; cast<float>() first");
SAMEBITS_RULE(norm_parameter, y == x || y == any_dtype::of<float>(),
              "gamma, beta, mean and var have the input's dtype, or float");
SAMEBITS_RULE(lrn, is_up_to_float(x), "lrn is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(max_pool, x.is_number(), "max_pool is for integers and floats; cast() first");
SAMEBITS_RULE(avg_pool, x.is_number(), "avg_pool is for integers and floats; cast<float>() first");

// Products. For the first rule, x is the result, and y and z are the operands.
SAMEBITS_RULE(product,
              (is_up_to_float(x) && is_up_to_float(y) && is_up_to_float(z)) ||
                  (x.is_integer() && y.is_integer() && z.is_integer()) ||
                  (x == any_dtype::of<double>() && y == x && z == x),
              "a product's operands and result are all integers, all double, or all of half, "
              "bfloat16 and float; cast<T>() or dequantize() the operands first");
SAMEBITS_RULE(unnamed_product, x == y,
              "the operands' dtypes differ, and nothing is promoted silently; name the result's, "
              "as in matmul<float>(a, b), or cast<T>() one of them");
SAMEBITS_RULE(attention, is_up_to_float(x),
              "attention is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(attention_mask, y.is_bool() || y == x || y == any_dtype::of<float>(),
              "an attention mask is bool, float, or of the queries' dtype");

// Indexing, scans, sampling and signals.
SAMEBITS_RULE(indices, x.is_integer(),
              "indices are integers; cast<std::int64_t>() them, or take nonzero() of a mask");
SAMEBITS_RULE(bincount, x.is_integer(), "bincount is for integers; cast<T>() first");
SAMEBITS_RULE(cumsum, !x.is_fixed(),
              "cumsum is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(cumprod, x.is_number(), "cumprod is for integers and floats; cast<T>() first");
SAMEBITS_RULE(grid, x.is_floating(), "a grid's coordinates are floats; cast<float>() them");
SAMEBITS_RULE(
    boxes, is_up_to_float(x) && is_up_to_float(y),
    "roi_align and non_max_suppression are for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(recurrent, is_up_to_float(x),
              "rnn, gru and lstm are for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(fourier, x == any_dtype::of<float>(),
              "fft and its kin are for float; cast<float>() first");

// Activations.
SAMEBITS_RULE(relu, x.is_number(), "relu is for integers and floats");
SAMEBITS_RULE(leaky_relu, x.is_floating(), "leaky_relu is for floats; cast<float>() first");
SAMEBITS_RULE(hard_swish, x.is_floating(), "hard_swish is for floats; cast<float>() first");
SAMEBITS_RULE(sigmoid, is_up_to_float(x),
              "sigmoid is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(silu, is_up_to_float(x), "silu is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(gelu, is_up_to_float(x), "gelu is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(elu, is_up_to_float(x), "elu is for half, bfloat16 and float; cast<float>() first");
SAMEBITS_RULE(softplus, is_up_to_float(x),
              "softplus is for half, bfloat16 and float; cast<float>() first");

#undef SAMEBITS_RULE

}  // namespace samebits::detail::rules
