#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/ops/indexing/arrangement.hpp"
#include "samebits/ops/indexing/gathers.hpp"
#include "samebits/ops/reduce/reductions.hpp"
#include "samebits/ops/signal/interpolation.hpp"
#include "samebits/ops/signal/resize_geometry.hpp"

namespace samebits {
namespace detail {

/// A resize along one axis, in W: gathers, and for each a weight. Positions and weights are small
/// expressions of their own, which the planner stores if they are used often.
template <class W>
class axis_resizer {
 public:
  axis_resizer(const resize_axis& along, const resize_options& options, std::size_t rank)
      : along_(along),
        options_(options),
        upright_(only_along(along.axis, along.to, rank)),
        numerators_(reshape(arange<index>(along.to), {along.to, 1}) * along.step + along.start) {}

  expr<bool> is_outside() const {
    const std::int64_t last = resize_product(along_.from - 1, along_.denominator);
    return reshape((numerators_ < 0) | (numerators_ > last), upright_);
  }

  node_ptr nearest(const node_ptr& x) const {
    const std::int64_t d = along_.denominator;
    const std::array<std::int64_t, 4> shifts{(d - 1) / 2, d / 2, 0, d - 1};
    if (options_.nearest > nearest_mode::ceil)
      fail("resize", "{} is none of the nearest modes", static_cast<int>(options_.nearest));
    return taps_at(x, whole_part(numerators_ + shifts[static_cast<std::size_t>(options_.nearest)]));
  }

  expr<W> interpolated(const expr<W>& x) const {
    const auto [p, q] = along_.scale;
    const bool is_widened = options_.antialias != antialiasing::none && p < q;
    const std::int64_t support = options_.mode == interpolation::linear ? 1 : 2;
    const std::int64_t reach = is_widened ? divide_up(support * q, p) : support;
    const std::int64_t d = along_.denominator;
    resize_product(reach, d);

    // These have a row for each result, and a column for each tap.
    const auto below = whole_part(numerators_);
    const auto places = below + (arange<index>(2 * reach) - (reach - 1));
    const auto distances = cast<W>(abs(places * d - numerators_)) / nearest_real<W>(d);
    expr<W> weights = filter(
        is_widened ? distances * (constant(nearest_real<W>(p)) / nearest_real<W>(q)) : distances);
    const bool excludes = options_.exclude_outside || options_.antialias == antialiasing::pillow;
    if (excludes) weights = where((places >= 0) & (places < along_.from), weights, 0);

    const expr<W> total =
        reach <= 2 ? sum_of_few(x, places, weights) : sum_of_many(x, places, weights);
    return is_widened || excludes ? total / reshape(sum(weights, {1}), upright_) : total;
  }

 private:
  using index = deferred<std::int64_t, W>;

  expr<index> whole_part(const expr<index>& numerators) const {
    return samebits::apply<ops::integer_divide<index, downward>>(numerators, along_.denominator);
  }

  expr<W> filter(const expr<W>& distances) const {
    if (options_.mode == interpolation::linear) return maximum(1 - distances, 0);
    const float a = options_.cubic_coefficient.value_or(
        options_.antialias == antialiasing::pillow ? -0.5F : -0.75F);
    return where(distances < 1, near_cubic(distances, a),
                 where(distances < 2, far_cubic(distances, a), 0));
  }

  node_ptr taps_at(const node_ptr& x, const expr<index>& places) const {
    const auto inside =
        reshape(clamp(places, 0, along_.from - 1), upright_.with(along_.axis, places.size()));
    return make_gather(x, along_.axis, as_positions(inside, along_.from));
  }

  expr<W> sum_of_few(const expr<W>& x, const expr<index>& places, const expr<W>& weights) const {
    std::vector<expr<W>> terms;
    for (std::int64_t tap = 0; tap < places.shape()[1]; ++tap) {
      const expr<W> values(taps_at(x.untyped(), slice(places, 1, tap, tap + 1)));
      terms.push_back(values * reshape(slice(weights, 1, tap, tap + 1), upright_));
    }
    return sum_of_taps<W>(terms);
  }

  expr<W> sum_of_many(const expr<W>& x, const expr<index>& places, const expr<W>& weights) const {
    const axis_split over = split_at(x.shape(), along_.axis);
    const auto values =
        reshape(expr<W>(taps_at(x.untyped(), places)), {over.outer, along_.to, -1, over.inner});
    return reshape(sum(values * expand_dims(weights, 2), {2}),
                   x.shape().with(along_.axis, along_.to));
  }

  resize_axis along_;
  const resize_options& options_;
  shape upright_;           // of one number for each result along the axis
  expr<index> numerators_;  // of their positions, as a column
};

/// The resize of `x`, which is of W unless the mode is `nearest`. `outside` is of x's dtype.
template <class W>
node_ptr resized(node_ptr x, const resize_options& options, const node_ptr& outside) {
  const std::vector<resize_axis> axes = resize_geometry(x->shape, options);
  shape to = x->shape;
  for (const resize_axis& along : axes) to = to.with(along.axis, along.to);
  if (to.count() == 0) return make_constant(x->type, 0, to);

  std::vector<expr<bool>> are_outside;
  for (const resize_axis& along : axes) {
    if (along.changes_nothing()) continue;
    const axis_resizer<W> resizer(along, options, to.size());
    x = options.mode == interpolation::nearest ? resizer.nearest(x)
                                               : resizer.interpolated(expr<W>(x)).untyped();
    if (options.coordinates == coordinates::tf_crop_and_resize)
      are_outside.push_back(resizer.is_outside());
  }
  for (const expr<bool>& is_outside : are_outside) x = make_choice(is_outside, outside, x);
  return x;
}

}  // namespace detail

/// ONNX's Resize, axis by axis in ascending order. `nearest` takes any dtype and keeps every bit.
/// The other modes work in float, or in double for double, and round once.
template <detail::any_operand X>
detail::expr_like<X> resize(const X& x, const resize_options& options) {
  using namespace detail;
  return interpolating(x, [&]<class W>(W) {
    const expr<W> outside = full<W>({}, options.extrapolation_value);
    if (!interpolates("resize", options.mode, dtype_in(x)))
      return resized<W>(node_of(x), options, from_interpolated(dtype_in(x), outside).untyped());
    const expr<W> y(resized<W>(cast_if_needed<W>(x).untyped(), options, outside.untyped()));
    return node_ptr(from_interpolated(dtype_in(x), y).untyped());
  });
}

}  // namespace samebits
