// Every operator, and the enumerations that they take.

#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include <functional>
#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>

#include "gil.hpp"
#include "module.hpp"

namespace samebits::python {
namespace {

using argument = const detail::any_argument&;
using value = const any_expr&;
using list = const numbers&;
using i64 = std::int64_t;
using std::optional;

template <class Enum>
void bind_enum(nb::module_& m, const char* name, const char* meaning,
               std::initializer_list<std::pair<const char*, Enum>> members) {
  nb::enum_<Enum> bound(m, name, meaning);
  for (const auto& [word, member] : members) bound.value(word, member);
}

void bind_enums(nb::module_& m) {
#define NAMED(kind, member) std::pair(#member, kind::member)
  bind_enum<overflow>(m, "overflow", "What becomes of an integer result that does not fit.",
                      {NAMED(overflow, wrap), NAMED(overflow, saturate)});
  bind_enum<rounding>(
      m, "rounding", "How a value between two integers becomes one of them.",
      {NAMED(rounding, toward_zero), NAMED(rounding, downward), NAMED(rounding, nearest_even),
       NAMED(rounding, nearest_up), NAMED(rounding, nearest_away)});
  bind_enum<border>(
      m, "border", "How `pad` carries an axis on past its ends.",
      {NAMED(border, edge), NAMED(border, reflect), NAMED(border, symmetric), NAMED(border, wrap)});
  bind_enum<combine>(m, "combine", "What an update of `scatter` does to an element.",
                     {NAMED(combine, replace), NAMED(combine, add), NAMED(combine, multiply),
                      NAMED(combine, minimum), NAMED(combine, maximum)});
  bind_enum<sort_order>(m, "sort_order", "The direction of a sort.",
                        {NAMED(sort_order, ascending), NAMED(sort_order, descending)});
  bind_enum<interpolation>(
      m, "interpolation", "How `resize` and `grid_sample` weigh the elements near a position.",
      {NAMED(interpolation, nearest), NAMED(interpolation, linear), NAMED(interpolation, cubic)});
  bind_enum<coordinates>(m, "coordinates",
                         "Where each result of `resize` lies among its operand's elements.",
                         {NAMED(coordinates, half_pixel), NAMED(coordinates, half_pixel_symmetric),
                          NAMED(coordinates, pytorch_half_pixel), NAMED(coordinates, align_corners),
                          NAMED(coordinates, asymmetric), NAMED(coordinates, tf_half_pixel_for_nn),
                          NAMED(coordinates, tf_crop_and_resize)});
  bind_enum<nearest_mode>(
      m, "nearest_mode", "How `resize` rounds a position to the nearest element.",
      {NAMED(nearest_mode, round_prefer_floor), NAMED(nearest_mode, round_prefer_ceil),
       NAMED(nearest_mode, floor), NAMED(nearest_mode, ceil)});
  bind_enum<antialiasing>(
      m, "antialiasing", "Whether `resize` widens its filter where an axis shrinks.",
      {NAMED(antialiasing, none), NAMED(antialiasing, onnx), NAMED(antialiasing, pillow)});
  bind_enum<aspect_ratio>(m, "aspect_ratio", "How `resize` reads its `size`.",
                          {NAMED(aspect_ratio, stretch), NAMED(aspect_ratio, not_larger),
                           NAMED(aspect_ratio, not_smaller)});
  bind_enum<grid_padding>(
      m, "grid_padding", "What `grid_sample` reads outside an image.",
      {NAMED(grid_padding, zeros), NAMED(grid_padding, border), NAMED(grid_padding, reflection)});
  bind_enum<direction>(
      m, "direction", "The order in which a recurrent layer takes its steps.",
      {NAMED(direction, forward), NAMED(direction, reverse), NAMED(direction, bidirectional)});
  bind_enum<vectors>(m, "vectors", "The widest instructions of `cpu`: AVX2 or NEON, or AVX-512.",
                     {NAMED(vectors, none), NAMED(vectors, narrow), NAMED(vectors, wide)});
#undef NAMED
}

// The rows of the library's table.

template <class Row, class Arguments, class Options>
struct row_call;

template <class Row, std::size_t... I, class... Options>
struct row_call<Row, std::index_sequence<I...>, std::tuple<Options...>> {
  static any_expr call(const std::tuple_element_t<I, typename Row::arguments>&... xs,
                       const Options&... options) {
    return detail::call_row<Row>({xs...}, {options...});
  }
};

/// A function of the row's arguments and then its options.
template <class Row>
constexpr auto row_function =
    row_call<Row, std::make_index_sequence<std::tuple_size_v<typename Row::arguments>>,
             typename Row::options>::call;

template <class Row>
any_expr reduce(value x, list axes, bool keep) {
  return detail::call_row<Row>({x}, {axes, keepdims_t(keep)});
}

template <class Row>
any_expr search(value x, i64 axis, bool keep) {
  return detail::call_row<Row>({x}, {axis, keepdims_t(keep)});
}

template <class Row>
any_expr pool(value x, list axes, list size, list stride, list before, list after, list dilation,
              bool ceil_mode, bool count_padding) {
  return detail::call_row<Row>(
      {x}, {pool_options{axes, size, stride, before, after, dilation, ceil_mode, count_padding}});
}

template <class Row>
void bind_norm(nb::module_& m, const char* name) {
  m.def(name, [](value x, list axes, float eps) {
    return detail::call_row<Row>({x}, {axes, eps});
  });
  m.def(name, [](value x, argument gamma, argument beta, list axes, float eps) {
    return detail::call_norm<Row>(x, {axes, eps}, {gamma, beta});
  });
}

void bind_rows(nb::module_& m) {
  namespace rows = detail::rows;
#define BIND_ROW(name, ...) m.def(#name, row_function<rows::name>);
#define BIND_REDUCTION(name, ...) m.def(#name, reduce<rows::name>);
#define BIND_NORM(name) bind_norm<rows::name>(m, #name);
  SAMEBITS_PLAIN_OPERATORS(BIND_ROW)
  SAMEBITS_COMPARISONS(BIND_ROW)
  SAMEBITS_REDUCTIONS(BIND_REDUCTION)
  SAMEBITS_NORMS(BIND_NORM)
#undef BIND_ROW
#undef BIND_REDUCTION
#undef BIND_NORM
  m.def("negate", row_function<rows::negate>);
  m.def("abs", row_function<rows::abs>);
  m.def("divide", row_function<rows::divide>);
  m.def("leaky_relu", row_function<rows::leaky_relu>);
  m.def("elu", row_function<rows::elu>);
  m.def("softmax", row_function<rows::softmax>);
  m.def("log_softmax", row_function<rows::log_softmax>);
  m.def("argmin", search<rows::argmin>);
  m.def("argmax", search<rows::argmax>);
  m.def("max_pool", pool<rows::max_pool>);
  m.def("avg_pool", pool<rows::avg_pool>);
  m.def("lrn", [](value x, list axes, i64 size, float alpha, float beta, float bias, bool scaled) {
    return lrn(x, {axes, size, alpha, beta, bias, scaled});
  });
}

// All others.

void bind_mixed_dtypes(nb::module_& m) {
  using arithmetic = detail::any_arithmetic<>;
  using others = detail::any_others<>;
  using named = optional<any_dtype>;
  m.def("add", [](argument a, argument b, named out, overflow policy) {
    return arithmetic::add(out, a, b, policy);
  });
  m.def("subtract", [](argument a, argument b, named out, overflow policy) {
    return arithmetic::subtract(out, a, b, policy);
  });
  m.def("multiply", [](argument a, argument b, named out, overflow policy, optional<float> scale,
                       rounding mode) {
    return scale ? arithmetic::multiply(out, a, b, *scale, policy, mode)
                 : arithmetic::multiply(out, a, b, policy);
  });
  m.def("cast", detail::any_casts<>::cast);
  m.def("where", others::where);
  m.def("quantize", others::quantize);
  m.def("dequantize", others::dequantize);
  m.def("batch_norm", [](value x, argument mean, argument var, float eps) {
    return others::batch_norm(x, mean, var, eps, {});
  });
  m.def("batch_norm", [](value x, argument mean, argument var, argument gamma, argument beta,
                         float eps) {
    return others::batch_norm(x, mean, var, eps, detail::scale_and_shift_arguments{gamma, beta});
  });
}

void bind_products(nb::module_& m) {
  using products = detail::any_products<>;
  using named = optional<any_dtype>;
  m.def("matmul", [](value a, value b, named out) { return products::matmul(out, a, b); });
  m.def("conv", [](value x, value w, named out, list stride, list before, list after, list dilation,
                   i64 groups) {
    return products::conv(out, x, w, {stride, before, after, dilation, groups});
  });
  m.def("conv_transpose", [](value x, value w, named out, list stride, list before, list after,
                             list dilation, i64 groups, list output_padding) {
    return products::conv_transpose(out, x, w,
                                    {stride, before, after, dilation, groups, output_padding});
  });
  m.def("attention", [](value q, value k, value v, const optional<any_expr>& mask,
                        optional<float> scale, bool causal) {
    // A long sequence has many slices.
    return without_gil([&] { return products::attention(q, k, v, mask, {scale, causal}); });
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
    return broadcast_to(detail::any_casts<>::as_expr(who, x, type), to);
  });
  m.def("arange", arange<any_dtype>);
  m.def("eye",
        [](i64 rows, i64 columns, i64 k, any_dtype type) { return eye(rows, columns, k, type); });
  m.def("linspace", [](double start, double stop, i64 count, bool endpoint, any_dtype type) {
    return linspace(start, stop, count, endpoint, type);
  });
  m.def("concatenate", [](pieces xs, i64 axis) { return concatenate(axis, xs); });
  m.def("stack", [](pieces xs, i64 axis) { return stack(axis, xs); });
  m.def("pad_with_value", detail::any_others<>::pad);
  m.def("pad_with_border", [](value x, i64 axis, i64 before, i64 after, border mode) {
    return pad(x, axis, before, after, mode);
  });
  m.def("tile", [](value x, list times) { return tile(x, times); });
  m.def("repeat", repeat<any_expr>);
  m.def("roll", roll<any_expr>);
  m.def("tril", tril<any_expr>);
  m.def("triu", triu<any_expr>);
}

void bind_indexing(nb::module_& m) {
  using indexing = detail::any_indexing<>;
  m.def("take", indexing::take);
  m.def("take_along_axis", indexing::take_along_axis);
  m.def("scatter", indexing::scatter);
  m.def("max_unpool", [](value x, value at, list to) { return max_unpool(x, at, to); });
  m.def("bincount", indexing::bincount);
  m.def("cumsum", [](value x, i64 axis, bool exclusive, bool reverse) {
    return cumsum(x, axis, {exclusive, reverse});
  });
  m.def("cumprod", [](value x, i64 axis, bool exclusive, bool reverse) {
    return cumprod(x, axis, {exclusive, reverse});
  });
  m.def("argsort", indexing::argsort);
  m.def("sort", indexing::sort);
  m.def("top_k", indexing::top_k);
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
  m.def("grid_sample",
        [](value x, value grid, interpolation mode, grid_padding padding, bool align_corners) {
          return grid_sample(x, grid, {mode, padding, align_corners});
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
  return detail::any_sampling<>::recurrent(Kind, x, w, r, options);
}

template <auto Draw>
any_expr draw(list extents, std::uint64_t seed, std::uint64_t stream) {
  return Draw(extents, seed, stream);
}

void bind_signals(nb::module_& m) {
  using signals = detail::any_sampling<>;
  m.def("fft", signals::fft);
  m.def("ifft", signals::ifft);
  m.def("rfft", signals::rfft);
  m.def("irfft", signals::irfft);
  m.def("random_bits", draw<random_bits<>>);
  m.def("random_uniform", draw<random_uniform<>>);
  m.def("random_normal", draw<random_normal<>>);
  m.def("rnn", recurrent<detail::cell::rnn>);
  m.def("gru", recurrent<detail::cell::gru>);
  m.def("lstm", recurrent<detail::cell::lstm>);
}

}  // namespace

void bind_operators(nb::module_& m) {
  bind_enums(m);
  nb::module_ operators = m.def_submodule("operators");
  bind_rows(operators);
  bind_mixed_dtypes(operators);
  bind_products(operators);
  bind_views<any_tensor>(operators);
  bind_views<any_expr>(operators);
  bind_arrangements(operators);
  bind_indexing(operators);
  bind_sampling(operators);
  bind_signals(operators);
}

}  // namespace samebits::python
