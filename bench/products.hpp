#pragma once

#include <string>

#include "rows.hpp"

// The products that are timed on GPUs and on CPUs.

namespace bench {

/// M x K x N. `layout` has a letter for each operand: t if it is transposed in memory, and else n.
struct matrices {
  s64 rows;
  s64 terms;
  s64 columns;
  std::string layout = "nn";

  std::string name() const { return sb::format("{}x{}x{}/{}", rows, terms, columns, layout); }
  double operations() const { return 2 * static_cast<double>(rows * terms * columns); }

  template <class T>
  sb::tensor<T> a(inputs& in) const {
    return layout[0] == 't' ? sb::transpose(in.random<T>({terms, rows}))
                            : in.random<T>({rows, terms});
  }

  template <class T>
  sb::tensor<T> b(inputs& in) const {
    return layout[1] == 't' ? sb::transpose(in.random<T>({columns, terms}))
                            : in.random<T>({terms, columns});
  }

  /// The first operand is drawn first.
  template <class Out, class A = Out, class B = A>
  results product(inputs& in) const {
    const sb::tensor<A> first = a<A>(in);
    return sb::matmul<Out>(first, b<B>(in));
  }
};

/// Square images and filters, padded so that a stride of 1 keeps their size.
struct layer {
  s64 images;
  s64 channels;
  s64 side;
  s64 filters;
  s64 taps;
  s64 stride = 1;
  s64 groups = 1;
  bool channels_last = false;

  layer with_channels_last() const {
    return {images, channels, side, filters, taps, stride, groups, true};
  }
  s64 padding() const { return (taps - 1) / 2; }
  s64 result_side() const { return side / stride; }

  std::string name() const {
    return sb::format("{0}x{1}x{2}x{2}/{3}x{4}x{4}{5}{6}", images, channels, side, filters, taps,
                      stride > 1 ? sb::format("s{}", stride) : "",
                      channels_last ? "/channels_last" : "");
  }

  double operations() const {
    const s64 terms = channels / groups * taps * taps;
    return 2 * static_cast<double>(images * result_side() * result_side() * filters * terms);
  }

  /// A tensor of shape (count, depth, extent, extent), in this layer's layout.
  sb::tensor<float> planes(inputs& in, s64 count, s64 depth, s64 extent) const {
    if (!channels_last) return in.random<float>({count, depth, extent, extent});
    return sb::transpose(in.random<float>({count, extent, extent, depth}), {0, 3, 1, 2});
  }

  sb::tensor<float> image(inputs& in) const { return planes(in, images, channels, side); }
  sb::tensor<float> weights(inputs& in) const {
    return planes(in, filters, channels / groups, taps);
  }

  sb::expr<float> product_of(const sb::expr<float>& x, const sb::expr<float>& w) const {
    const sb::dims pad{padding(), padding()};
    const auto y =
        sb::conv(x, w, {.stride = {stride, stride}, .before = pad, .after = pad, .groups = groups});
    return channels_last ? sb::transpose(y, {0, 2, 3, 1}) : y;
  }

  results product(inputs& in) const {
    const sb::tensor<float> x = image(in);
    return product_of(x, weights(in));
  }
};

}  // namespace bench
