// The operators whose public functions are written by hand, in samebits/_operators, since they have
// habits of NumPy's or several forms. Their arguments here are positional.

#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include <functional>
#include <optional>

#include "module.hpp"

namespace samebits::python {
namespace {

using std::optional;
using named = optional<any_dtype>;

void bind_elementwise(nb::module_& m) {
  m.def("add", [](argument a, argument b, named out, overflow policy) {
    return out ? add(a, b, *out, policy) : add(a, b, policy);
  });
  m.def("subtract", [](argument a, argument b, named out, overflow policy) {
    return out ? subtract(a, b, *out, policy) : subtract(a, b, policy);
  });
  m.def("multiply", [](argument a, argument b, named out, overflow policy, optional<float> scale,
                       rounding mode) {
    if (!scale) return out ? multiply(a, b, *out, policy) : multiply(a, b, policy);
    return out ? multiply(a, b, *out, *scale, policy, mode) : multiply(a, b, *scale, policy, mode);
  });
  m.def("cast", [](value x, any_dtype to, optional<overflow> policy, optional<rounding> mode) {
    return cast(x, to, policy, mode);
  });
  m.def("where", [](value condition, argument a, argument b) { return where(condition, a, b); });
  m.def("clamp", [](argument x, argument low, argument high) { return clamp(x, low, high); });

#define COMPARISON(name, sign) \
  m.def(#name, [](argument a, argument b) -> any_expr { return a sign b; })
  COMPARISON(equal, ==);
  COMPARISON(not_equal, !=);
  COMPARISON(less, <);
  COMPARISON(less_equal, <=);
  COMPARISON(greater, >);
  COMPARISON(greater_equal, >=);
#undef COMPARISON
}

void bind_reductions(nb::module_& m) {
#define REDUCTION(name, Axes) \
  m.def(#name, [](value x, Axes axes, bool keep) { return name(x, axes, keepdims_t(keep)); })
  REDUCTION(sum, list);
  REDUCTION(prod, list);
  REDUCTION(mean, list);
  REDUCTION(variance, list);
  REDUCTION(stddev, list);
  REDUCTION(min, list);
  REDUCTION(max, list);
  REDUCTION(any, list);
  REDUCTION(all, list);
  REDUCTION(argmin, i64);
  REDUCTION(argmax, i64);
#undef REDUCTION
  m.def("top_k", top_k<any_expr>);
}

template <auto Pool>
any_expr pool(value x, list axes, list size, list stride, list before, list after, list dilation,
              bool ceil_mode, bool count_padding) {
  return Pool(x, {axes, size, stride, before, after, dilation, ceil_mode, count_padding});
}

void bind_layers(nb::module_& m) {
#define NORM(name)                                                                  \
  m.def(#name, [](value x, list axes, float eps) {                                  \
     return name(x, axes, eps);                                                     \
   }).def(#name, [](value x, argument gamma, argument beta, list axes, float eps) { \
    return name(x, axes, eps, gamma, beta);                                         \
  })
  NORM(layer_norm);
  NORM(rms_norm);
  NORM(l2_normalize);
#undef NORM
  m.def("batch_norm", [](value x, argument mean, argument var, float eps) {
    return batch_norm(x, mean, var, eps);
  });
  m.def("batch_norm", [](value x, argument mean, argument var, argument gamma, argument beta,
                         float eps) { return batch_norm(x, mean, var, eps, gamma, beta); });
  m.def("max_pool", pool<max_pool<any_expr>>);
  m.def("avg_pool", pool<avg_pool<any_expr>>);
  m.def("lrn", [](value x, list axes, i64 size, float alpha, float beta, float bias, bool scaled) {
    return lrn(x, {axes, size, alpha, beta, bias, scaled});
  });
}

void bind_products(nb::module_& m) {
  m.def("matmul", [](value a, value b, named out, precision in) {
    return out ? matmul(a, b, *out, in) : matmul(a, b, in);
  });
  m.def("conv", [](value x, value w, named out, list stride, list before, list after, list dilation,
                   i64 groups) {
    const conv_options options{stride, before, after, dilation, groups};
    return out ? conv(x, w, *out, options) : conv(x, w, options);
  });
  m.def("conv_transpose", [](value x, value w, named out, list stride, list before, list after,
                             list dilation, i64 groups, list output_padding) {
    const conv_transpose_options options{stride, before, after, dilation, groups, output_padding};
    return out ? conv_transpose(x, w, *out, options) : conv_transpose(x, w, options);
  });
  m.def("einsum", [](const std::vector<any_expr>& xs, const std::string& equation) {
    return einsum(equation, xs);
  });
}

/// A view of a tensor is a tensor, and a view of an expression is an expression.
template <class X>
void bind_views(nb::module_& m) {
  m.def("slice", slice<X>);
  m.def("flip", flip<X>);
  m.def("expand_dims", expand_dims<X>);
  m.def("transpose", [](const X& x, list axes) { return transpose(x, axes); });
  m.def("broadcast_to", [](const X& x, list to) { return broadcast_to(x, to); });
  m.def("reshape", [](const X& x, list to) { return reshape(x, to); });
  m.def("squeeze", [](const X& x, list axes) { return squeeze(x, axes); });
  m.def("split", [](const X& x, i64 count, i64 axis) { return split(x, count, axis); });
  m.def("split", [](const X& x, list places, i64 axis) { return split(x, places, axis); });
}

void bind_arrangements(nb::module_& m) {
  using pieces = const std::vector<any_expr>&;
  m.def("full", [](const std::string& who, list to, argument x, any_dtype type) {
    return broadcast_to(detail::expr_as(who, type, x), to);
  });
  m.def("arange", arange<any_dtype>);
  m.def("eye",
        [](i64 rows, i64 columns, i64 k, any_dtype type) { return eye(rows, columns, k, type); });
  m.def("linspace", [](double start, double stop, i64 count, bool endpoint, any_dtype type) {
    return linspace(start, stop, count, endpoint, type);
  });
  m.def("concatenate", [](pieces xs, i64 axis) { return concatenate(axis, xs); });
  m.def("stack", [](pieces xs, i64 axis) { return stack(axis, xs); });
  m.def("pad_with_value", [](value x, i64 axis, i64 before, i64 after, argument filler) {
    return pad(x, axis, before, after, filler);
  });
  m.def("pad_with_border", [](value x, i64 axis, i64 before, i64 after, border mode) {
    return pad(x, axis, before, after, mode);
  });
}

void bind_sampling(nb::module_& m) {
  using floats = const std::vector<float>&;
  m.def("resize", [](value x, list axes, list size, floats scales, interpolation mode,
                     coordinates places, nearest_mode nearest, antialiasing antialias,
                     optional<float> coefficient, bool exclude_outside, aspect_ratio ratio,
                     floats roi, float outside, bool float_lengths) {
    return resize(x, {axes, size, scales, mode, places, nearest, antialias, coefficient,
                      exclude_outside, ratio, roi, outside, float_lengths});
  });
  m.def("roi_align", [](value x, value regions, value images, list size, float scale, i64 ratio,
                        bool half_pixel, bool greatest) {
    return roi_align(x, regions, images, {size, scale, ratio, half_pixel, greatest});
  });
  m.def("non_max_suppression", [](value boxes, value scores, i64 most, float overlap,
                                  optional<float> least_score, bool centered) {
    return non_max_suppression(boxes, scores, {most, overlap, least_score, centered});
  });
}

using maybe = const optional<any_expr>&;
using any_activation = std::function<any_expr(value)>;

template <detail::cell Kind>
auto recurrent(value x, value w, value r, maybe bias, maybe initial_h, maybe initial_c,
               maybe peepholes, maybe lengths, direction way, bool batch_first,
               const std::vector<any_activation>& activations, optional<float> clip,
               bool linear_before_reset, bool input_forget) {
  recurrent_options<any_expr> options{
      bias,        initial_h, initial_c, peepholes,           {},          way,
      batch_first, {},        clip,      linear_before_reset, input_forget};
  if (lengths) {
    detail::require<detail::rules::indices>(name_of(Kind), lengths->dtype());
    options.lengths = cast<std::int32_t>(*lengths, saturate).template as<std::int32_t>();
  }
  for (const any_activation& f : activations)
    options.activations.emplace_back([f](const expr<float>& y) { return f(y).as<float>(); });
  return detail::recurrent(Kind, x, w, r, options);
}

void bind_signals(nb::module_& m) {
#define DRAW(name)                                                      \
  m.def(#name, [](value seed, value stream, list extents) -> any_expr { \
    return name(extents, seed, stream);                                 \
  })
  DRAW(random_bits);
  DRAW(random_uniform);
  DRAW(random_normal);
#undef DRAW
  m.def("rnn", recurrent<detail::cell::rnn>);
  m.def("gru", recurrent<detail::cell::gru>);
  m.def("lstm", recurrent<detail::cell::lstm>);
}

}  // namespace

void bind_operators(nb::module_& m) {
  bind_elementwise(m);
  bind_reductions(m);
  bind_layers(m);
  bind_products(m);
  bind_views<any_tensor>(m);
  bind_views<any_expr>(m);
  bind_arrangements(m);
  bind_sampling(m);
  bind_signals(m);
}

}  // namespace samebits::python
