// The table of plain operators: those for which Python needs nothing but their parameters. From
// each row, python/generate.py writes the public function, with these names, defaults and
// docstring. Operands come first.

#include <optional>

#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using namespace nb::literals;
using std::optional;

#define UNARY(name, doc) \
  m.def(                 \
      #name, [](value x) -> any_expr { return name(x); }, "x"_a, doc)
#define BINARY(name, first, second, doc)                                                     \
  m.def(                                                                                     \
      #name, [](argument a, argument b) -> any_expr { return name(a, b); }, nb::arg(#first), \
      nb::arg(#second), doc)

void bind_arithmetic(nb::module_& m) {
  m.def("negate", negate<any_expr, overflow>, "x"_a, "overflow"_a = wrap, "-x");
  m.def("abs", abs<any_expr, overflow>, "x"_a, "overflow"_a = wrap,
        "|x|. That of the least signed integer wraps or saturates.");
  m.def(
      "divide", [](argument a, argument b, rounding mode) { return divide(a, b, mode); }, "a"_a,
      "b"_a, "rounding"_a = toward_zero,
      "a / b. Of integers it is the exact quotient, rounded by `rounding`, and 0 where b is.");
  BINARY(floor_divide, a, b,
         "a // b: the floor of the exact quotient, as in NumPy. Of integers it is 0 where b is.");
  BINARY(remainder, a, b,
         "a % b, with the sign of b, as in NumPy. Of integers it is 0 where b is.");
  BINARY(fmod, a, b,
         "The exact remainder with the sign of a, as in C. Of integers it is 0 where b is.");
  BINARY(absdiff, a, b, "|a - b|. Of integers it is exact, and then saturates.");
  BINARY(minimum, a, b, "The lesser. NaN propagates, and -0 < +0.");
  BINARY(maximum, a, b, "The greater. NaN propagates, and -0 < +0.");
  UNARY(sign, "-1, +0 or 1, and NaN for NaN.");
  UNARY(floor, "The greatest whole float that is at most x.");
  UNARY(ceil, "The least whole float that is at least x.");
  UNARY(trunc, "The whole float next to x toward zero.");
  UNARY(round, "The nearest whole float, with ties to even.");
  UNARY(sqrt, "The square root, correctly rounded.");
  UNARY(isnan, "x != x");
  UNARY(isinf, "abs(x) == inf");
  m.def(
      "fma", [](argument a, argument b, argument c) { return fma(a, b, c); }, "a"_a, "b"_a, "c"_a,
      "a * b + c, rounded once, for float32 and float64.");
  m.def(
      "quantize",
      [](value x, argument scale, argument zero, any_dtype to) {
        return quantize(x, scale, zero, to);
      },
      "x"_a, "scale"_a, "zero"_a, "dtype"_a,
      "round(x / scale) + zero, saturated to an integer of 8 or 16 bits. NaN gives `zero`.");
  m.def(
      "dequantize",
      [](value q, argument scale, argument zero) { return dequantize(q, scale, zero); }, "q"_a,
      "scale"_a, "zero"_a, "float32(q - zero) * scale, where the difference is exact.");
}

void bind_bits(nb::module_& m) {
  UNARY(bitwise_not, "~x, for integers and bool.");
  BINARY(bitwise_and, a, b, "a & b, for integers and bool.");
  BINARY(bitwise_or, a, b, "a | b, for integers and bool.");
  BINARY(bitwise_xor, a, b, "a ^ b, for integers and bool.");
  UNARY(logical_not, "not x, for bool.");
  BINARY(logical_and, a, b, "a and b, for bool.");
  BINARY(logical_or, a, b, "a or b, for bool.");
  BINARY(shift_left, x, n,
         "The low bits of x * 2^n. It is 0 if n is negative or at least the width.");
  BINARY(shift_right, x, n,
         "x // 2^n. An n that is negative or at least the width leaves only the sign.");
}

void bind_elementary(nb::module_& m) {
  UNARY(exp, "e^x, correctly rounded.");
  UNARY(exp2, "2^x, correctly rounded.");
  UNARY(expm1, "e^x - 1, correctly rounded.");
  UNARY(rsqrt, "1 / sqrt(x), correctly rounded.");
  UNARY(log, "The natural logarithm, correctly rounded.");
  UNARY(log2, "The logarithm to base 2, correctly rounded.");
  UNARY(log1p, "log(1 + x), correctly rounded.");
  UNARY(sin, "The sine of x radians, correctly rounded.");
  UNARY(cos, "The cosine of x radians, correctly rounded.");
  UNARY(tan, "The tangent of x radians, correctly rounded.");
  UNARY(asin, "The angle from -pi/2 to pi/2 whose sine is x, correctly rounded.");
  UNARY(acos, "The angle from 0 to pi whose cosine is x, correctly rounded.");
  UNARY(atan, "The angle from -pi/2 to pi/2 whose tangent is x, correctly rounded.");
  UNARY(sinh, "(e^x - e^-x) / 2, correctly rounded.");
  UNARY(cosh, "(e^x + e^-x) / 2, correctly rounded.");
  UNARY(tanh, "sinh(x) / cosh(x), correctly rounded.");
  UNARY(asinh, "log(x + sqrt(x^2 + 1)), correctly rounded.");
  UNARY(acosh, "log(x + sqrt(x^2 - 1)), correctly rounded.");
  UNARY(atanh, "log((1 + x) / (1 - x)) / 2, correctly rounded.");
  UNARY(erf, "2 / sqrt(pi) times the integral of e^(-t^2) from 0 to x, correctly rounded.");
  UNARY(erfc, "1 - erf(x), correctly rounded.");
  BINARY(pow, x, y, "x^y, with C's special cases, correctly rounded.");
  BINARY(atan2, y, x, "The angle of the point (x, y), from -pi to pi, correctly rounded.");
}

void bind_plain_layers(nb::module_& m) {
  UNARY(relu, "maximum(x, 0)");
  UNARY(hard_swish, "x * (clamp(x + 3, 0, 6) / 6), and -0 for -inf.");
  UNARY(sigmoid, "1 / (1 + exp(-x))");
  UNARY(silu, "x * sigmoid(x), and -0 for -inf.");
  UNARY(gelu, "(x * 0.5) * erfc(x * -0.70710678), and -0 for -inf.");
  UNARY(gelu_tanh, "(0.5 * x) * (1 + tanh(0.79788453 * (x + 0.044715 * pow(x, 3)))), as in ONNX.");
  UNARY(softplus, "maximum(x, 0) + log1p(exp(-abs(x)))");
  m.def("leaky_relu", leaky_relu<any_expr>, "x"_a, "a"_a, "where(x < 0, x * a, x)");
  m.def("elu", elu<any_expr>, "x"_a, "a"_a, "where(x < 0, a * expm1(x), x)");
  m.def("softmax", softmax<any_expr>, "x"_a, "axis"_a, "e / sum(e), with e = exp(x - max(x)).");
  m.def("log_softmax", log_softmax<any_expr>, "x"_a, "axis"_a,
        "d - log(sum(exp(d))), with d = x - max(x).");
  m.def(
      "attention",
      [](value q, value k, value v, const optional<any_expr>& mask,
         const optional<any_expr>& key_counts, optional<float> scale, bool causal, float softcap,
         optional<std::int64_t> window) {
        attention_options options{scale, causal, softcap, window.value_or(0)};
        if (key_counts) {
          if (!key_counts->dtype().is_integer())
            detail::fail("attention", "key_counts must be integers; sum() a mask to get them");
          options.key_counts = cast<std::int32_t>(*key_counts, saturate).as<std::int32_t>();
        }
        // A long sequence has many slices.
        return without_gil([&] {
          return mask ? attention(q, k, v, *mask, options) : attention(q, k, v, options);
        });
      },
      "q"_a, "k"_a, "v"_a, "mask"_a = nb::none(), "key_counts"_a = nb::none(), nb::kw_only(),
      "scale"_a = nb::none(), "causal"_a = false, "softcap"_a = 0.F, "window"_a = nb::none(),
      "(e @ v) / sum(e), with e = exp(s - max(s)) and s = (q @ k.mT) * scale.\n\n"
      "`scale` is 1 / sqrt(q.shape[-1]) by default. A positive `softcap` makes s tanh(s / softcap) "
      "* softcap. A float mask is then added to s, and s is -inf where a bool mask is false. With "
      "`causal`, query i of Lq has the keys up to i + Lk - Lq, so a sequence gives the same bits "
      "token by token as all at once. A query with no key gives 0.\n\n"
      "k and v may have fewer heads than q, which then share them in groups. `key_counts` has, for "
      "each sequence, how many of the first keys there are, in place of Lk. With a positive "
      "`window`, a query has no key that is so many or more before its own place.");
  m.def(
      "rotary_embedding",
      [](value x, value cos, value sin, bool interleaved) {
        return rotary_embedding(x, cos, sin, {interleaved});
      },
      "x"_a, "cos"_a, "sin"_a, nb::kw_only(), "interleaved"_a = false,
      "Rotates n pairs (a, b) along x's last axis to (cos * a - sin * b, sin * a + cos * b).\n\n"
      "`cos` and `sin` have the shape (..., n). Pair i is the features i and n + i, or if "
      "`interleaved` 2i and 2i + 1. Any further features are kept.");
}

void bind_indexing(nb::module_& m) {
  m.def("take", take<any_expr, any_expr>, "x"_a, "indices"_a, "axis"_a,
        "The slices of x that the indices name. Their shape takes the place of `axis`.");
  m.def(
      "take_along_axis", take_along_axis<any_expr, any_expr>, "x"_a, "indices"_a, "axis"_a,
      "For each index, the element that is there along `axis`, and in its own place along others.");
  m.def(
      "scatter", scatter<any_expr, any_expr, detail::any_argument>, "x"_a, "indices"_a, "updates"_a,
      "axis"_a, "combine"_a = combine::replace,
      "A copy of x with e = combine(e, update) at each index, one at a time in row-major order.\n\n"
      "The indices are those of `take_along_axis`. With `replace` the last of equal ones wins.");
  m.def(
      "max_unpool", [](value x, value at, list to) { return max_unpool(x, at, to); }, "x"_a,
      "indices"_a, "shape"_a,
      "Zeros of `shape`, but for the elements of x at their row-major `indices` in it.");
  m.def("bincount", bincount<any_expr>, "x"_a, "n"_a,
        "How often each of 0 to n - 1 occurs in x, as int64. Any other value is a bad index.");
  m.def(
      "cumsum",
      [](value x, i64 axis, bool exclusive, bool reverse) {
        return cumsum(x, axis, {exclusive, reverse});
      },
      "x"_a, "axis"_a, nb::kw_only(), "exclusive"_a = false, "reverse"_a = false,
      "Element k is the `sum` of the first k + 1, with its order and its dtype.\n\n"
      "With `exclusive` it is that of the first k. With `reverse`, both count from the end.");
  m.def(
      "cumprod",
      [](value x, i64 axis, bool exclusive, bool reverse) {
        return cumprod(x, axis, {exclusive, reverse});
      },
      "x"_a, "axis"_a, nb::kw_only(), "exclusive"_a = false, "reverse"_a = false,
      "Element k is the `prod` of the first k + 1. The options are those of `cumsum`.");
  m.def("sort", sort<any_expr>, "x"_a, "axis"_a = -1, "order"_a = ascending,
        "The elements in order. It is stable, -0 < +0, and all NaNs are equal and the greatest.");
  m.def("argsort", argsort<any_expr>, "x"_a, "axis"_a = -1, "order"_a = ascending,
        "The int64 indices of the elements that `sort` gives.");
  m.def("searchsorted", searchsorted<any_expr, detail::any_argument>, "sorted"_a, "values"_a,
        "side"_a = side::left,
        "For each value, how many elements of the ascending `sorted` are less, as int64.\n\n"
        "With side=\"right\" equal ones count too. NaN is the greatest, and -0 equals +0. If "
        "`sorted` has several axes, each row of `values` is sought in its own row.");
  m.def(
      "tile", [](value x, list times) { return tile(x, times); }, "x"_a, "times"_a,
      "All of x, so many times along each of the last axes.");
  m.def("repeat", repeat<any_expr>, "x"_a, "times"_a, "axis"_a,
        "Each slice along `axis`, so many times in a row.");
  m.def("roll", roll<any_expr>, "x"_a, "shift"_a, "axis"_a,
        "x moved `shift` places up along `axis`. What leaves at one end comes in at the other.");
  m.def("tril", tril<any_expr>, "x"_a, "k"_a = 0,
        "x with zeros where column - row > k, in its last two axes.");
  m.def("triu", triu<any_expr>, "x"_a, "k"_a = 0,
        "x with zeros where column - row < k, in its last two axes.");
}

void bind_plain_signals(nb::module_& m) {
  m.def("fft", fft<any_expr>, "x"_a, "axis"_a,
        "Element k is the sum of x[j] exp(-2 pi i j k / n), for complex float32 of any length n.");
  m.def("ifft", ifft<any_expr>, "x"_a, "axis"_a,
        "Element j is the sum of x[k] exp(2 pi i j k / n), times 1 / n.");
  m.def("rfft", rfft<any_expr>, "x"_a, "axis"_a,
        "The first n // 2 + 1 elements of the `fft` of real x. The result has one axis more.");
  m.def("irfft", irfft<any_expr>, "x"_a, "axis"_a, "n"_a = nb::none(),
        "The n real numbers whose `rfft` is x. By default n is 2 * (extent - 1).");
  m.def(
      "grid_sample",
      [](value x, value grid, interpolation mode, grid_padding padding, bool align_corners) {
        return grid_sample(x, grid, {mode, padding, align_corners});
      },
      "x"_a, "grid"_a, nb::kw_only(), "mode"_a = interpolation::linear,
      "padding"_a = grid_padding::zeros, "align_corners"_a = false,
      "Images (N, C, one to three axes) at the points (N, as many axes, a coordinate for each).\n\n"
      "Along an axis of n, the coordinate g lies at ((g + 1) * n - 1) * 0.5, or with "
      "`align_corners` at (g + 1) * 0.5 * (n - 1). That of the fastest axis comes first.");
}

#undef UNARY
#undef BINARY

}  // namespace

void bind_plain_operators(nb::module_& m) {
  bind_arithmetic(m);
  bind_bits(m);
  bind_elementary(m);
  bind_plain_layers(m);
  bind_indexing(m);
  bind_plain_signals(m);
}

}  // namespace samebits::python
