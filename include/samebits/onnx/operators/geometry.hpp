#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "samebits/onnx/operators/helpers.hpp"

namespace samebits::detail::importer {

/// The attributes that pools and convolutions share. Each list has an entry for each spatial axis.
struct geometry {
  enum class padding : std::uint8_t { given, none, more_after, more_before };

  /// `auto_pad` is not yet applied.
  geometry(const call& c, const shape& taps)
      : size(taps),
        stride(checked(c, "strides", taps.size(), 1)),
        dilation(checked(c, "dilations", taps.size(), 1)),
        automatic(c.choice<padding>("auto_pad", {{"NOTSET", padding::given},
                                                 {"", padding::given},
                                                 {"VALID", padding::none},
                                                 {"SAME_UPPER", padding::more_after},
                                                 {"SAME_LOWER", padding::more_before}})) {
    if (taps.empty() || taps.count() == 0 || taps.count() > max_window_parameter)
      reject("its window has the shape {}", taps.str());
    const list pads = automatic == padding::given ? checked(c, "pads", 2 * taps.size(), 0)
                                                  : list(2 * taps.size(), 0);
    before = std::span(pads).first(taps.size());
    after = std::span(pads).last(taps.size());
  }

  /// For windows that slide over the first input, (N, C, ...).
  static geometry sliding(const call& c, const shape& taps) {
    geometry g(c, taps);
    const any_expr& x = c.with_rank(0, taps.size() + 2, taps.size() + 2);
    for (std::size_t i = 0; g.keeps_size() && i < taps.size(); ++i) {
      const i64 last = std::max<i64>(x.shape()[i + 2] - 1, 0);
      g.share_padding(i, std::max<i64>(g.span(i) - 1 - last % g.stride[i], 0));
    }
    return g;
  }

  /// An attribute with `count` entries, whose default is also their least value.
  static list checked(const call& c, std::string_view name, std::size_t count, i64 least) {
    list values = c.ints(name, {});
    if (values.empty()) values.assign(count, least);
    const auto fits = [&](i64 x) { return x >= least && x <= max_window_parameter; };
    if (values.size() != count || !std::all_of(values.begin(), values.end(), fits))
      reject("its attribute {} needs {} numbers from {} to 2^31 - 1", name, count, least);
    return values;
  }

  std::size_t rank() const { return size.size(); }
  i64 span(std::size_t i) const { return (size[i] - 1) * dilation[i] + 1; }

  bool keeps_size() const {
    return automatic == padding::more_after || automatic == padding::more_before;
  }

  void share_padding(std::size_t i, i64 total) {
    before[i] = automatic == padding::more_after ? total / 2 : total - total / 2;
    after[i] = total - before[i];
  }

  /// How many windows fit along each axis of an image.
  shape windows_over(const shape& image) const {
    dims counts;
    for (std::size_t i = 0; i < rank(); ++i) {
      const window_axis along{i, image[i], size[i], stride[i], dilation[i], before[i], after[i]};
      counts.push_back(along.count_windows(false));
    }
    return counts;
  }

  /// The extents that transposed windows cover before they are cropped.
  shape covered_by(const shape& windows) const {
    dims extents;
    for (std::size_t i = 0; i < rank(); ++i)
      extents.push_back(shape{windows[i], stride[i]}.count() - stride[i] + span(i));
    return extents;
  }

  /// Where the taps lie along axis i, as (taps, windows), both in row-major order.
  any_expr places(const shape& windows, std::size_t i) const {
    const auto of_all = [&](const shape& box) {
      return flattened(broadcast_to(places_along(box, i), box));
    };
    return expand_dims(of_all(size) * dilation[i], 1) + (of_all(windows) * stride[i] - before[i]);
  }

  /// Their row-major positions in an image, and whether they are inside it.
  std::pair<any_expr, any_expr> positions(const shape& windows, const shape& image) const {
    any_expr position = zeros({}, index_dtype);
    any_expr inside = constant(true);
    for (std::size_t i = 0; i < rank(); ++i) {
      const any_expr place = places(windows, i);
      position = position * image[i] + place;
      inside = inside && place >= 0 && place < image[i];
    }
    return {position, inside};
  }

  shape size;
  dims stride;
  dims dilation;
  padding automatic;
  dims before;
  dims after;
};

/// (N, C, pixels) of an image with any number of axes.
inline any_expr with_flat_pixels(const any_expr& x) {
  return reshape(x, {extent_of(x, 0), extent_of(x, 1), extents_of(x, 2).count()});
}

}  // namespace samebits::detail::importer
