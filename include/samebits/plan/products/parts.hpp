#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include "samebits/plan/fused.hpp"

// A transposed product's results have different taps, by their *phase*: the remainder of their
// index, divided by the stride. Within a phase it is an ordinary product. So its body is cut into
// parts, each of which takes as many phases as one affine index can follow.

namespace samebits::detail {

/// Along one axis: the results from `first` on, a stride apart, and the same for `count` phases.
struct phase_group {
  struct start {
    std::int64_t tap = 0;    ///< The first one.
    std::int64_t place = 0;  ///< Where that tap of the first result lies.
    friend bool operator==(const start&, const start&) = default;
  };

  std::int64_t first;
  std::int64_t results;
  std::int64_t taps = 0;
  start from{};
  std::int64_t count = 1;
  start step{};  ///< From each phase to the next.

  /// Takes in the next phase, if it goes on as the others do.
  bool take(const phase_group& next) {
    if (next.results != results || next.taps != taps) return false;
    if (count == 1) step = {next.from.tap - from.tap, next.from.place - from.place};
    if (next.from != start{from.tap + count * step.tap, from.place + count * step.place})
      return false;
    return ++count, true;
  }
};

/// One axis of a transposed product, as a body has it.
class transposed_axis {
 public:
  transposed_axis(const fused& body, std::size_t k) {
    const step& s = body.steps[*body.product()];
    const product_node& product = *s.as<product_step>()->of;
    const scope& image = body.scopes[s.inner_scopes[0]];
    stride_ = product.stride[k];
    dilation_ = product.dilation[k];
    common_ = std::gcd(stride_, dilation_);
    tap_ = image.taps[k];
    guard_ = image.guards[k];
    size_ = body.extent(tap_);
    offset_ = body.space[guard_].source.offset;
    for (const variable_id v : body.space[guard_].source.variables()) {
      if (v != tap_) axis_ = v;
    }
    extent_ = axis_ == no_variable ? 1 : body.extent(axis_);
  }

  vector<phase_group> groups() const {
    const std::int64_t phases = std::min(stride_, extent_);
    vector<phase_group> each;
    for (std::int64_t first = 0; first < phases; ++first)
      each.push_back({first, divide_up(extent_ - first, stride_)});
    for (std::int64_t t = 0; t < std::min(size_, stride_ / common_); ++t) {
      const std::int64_t first = ((t * dilation_ - offset_) % stride_ + stride_) % stride_;
      if (first >= phases) continue;
      phase_group& phase = each[static_cast<std::size_t>(first)];
      phase.taps = divide_up(size_ - t, stride_ / common_);
      phase.from = {t, (first + offset_ - t * dilation_) / stride_};
    }
    vector<phase_group> joined;
    for (const phase_group& phase : each) {
      if (joined.empty() || !joined.back().take(phase)) joined.push_back(phase);
    }
    return joined;
  }

  /// Narrows a body to these phases.
  void select(fused& body, const phase_group& group) const {
    using role = variable::role;
    const variable_id phase = body.space.add({role::axis, group.count});
    body.axes.push_back(phase);
    affine place(group.from.place);
    place.set(phase, group.step.place);
    place.set(tap_, -dilation_ / common_);
    if (axis_ != no_variable) {
      affine result(group.first);
      result.set(phase, 1);
      body.substitute(axis_, result.add(affine::of(axis_, stride_)), group.results);
      place.set(axis_, 1);
    }
    affine tap(group.from.tap);
    tap.set(phase, group.step.tap);
    body.substitute(tap_, tap.add(affine::of(tap_, stride_ / common_)),
                    std::max<std::int64_t>(group.taps, 1));
    body.space.variables[guard_].source = place;
    if (group.taps == 0)
      body.product_action().reach = body.space.add({role::bounded, 1, affine(0)});
  }

 private:
  std::int64_t stride_;
  std::int64_t dilation_;
  std::int64_t common_;  // their greatest common divisor
  std::int64_t size_;
  std::int64_t offset_;  // the padding, and where the body's axis starts
  std::int64_t extent_;
  variable_id axis_ = no_variable;
  variable_id tap_;
  variable_id guard_;
};

/// Bodies with ordinary products that together compute `whole`, and have the same steps as it.
inline vector<fused> parts_of(const fused& whole) {
  const product_node& product = *whole.steps[*whole.product()].as<product_step>()->of;
  vector<fused> parts{whole};
  for (std::size_t k = 0; product.is_transposed && k < product.stride.size(); ++k) {
    const transposed_axis along(whole, k);
    const vector<phase_group> groups = along.groups();
    for (const fused& wider : std::exchange(parts, {})) {
      for (const phase_group& group : groups) along.select(parts.emplace_back(wider), group);
    }
  }
  for (fused& part : parts) part.drop_single_values();
  return parts;
}

}  // namespace samebits::detail
