#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "harness/formulas.hpp"

/// The products of dense tensors in plain host arithmetic, term by term.
namespace test::host {

/// Integers are multiplied in 64 bits, whose low ones are those of the exact sum.
template <class Out>
using summed_as = std::conditional_t<sb::floating<Out>, working<Out>, u64>;

template <class W>
using terms = std::vector<std::pair<W, W>>;

template <class W>
W dot(const terms<W>& all) {
  std::vector<W> runs((std::max<std::size_t>(all.size(), 1) + 511) / 512);
  for (std::size_t k = 0; k < all.size(); ++k) {
    W& run = runs[k / 512];
    if constexpr (std::is_floating_point_v<W>) {
      run = std::fma(all[k].first, all[k].second, run);
    } else {
      run += all[k].first * all[k].second;
    }
  }
  return sum(runs) + 0;
}

/// Of two matrices.
template <class Out, class A, class B>
sb::tensor<Out> matmul(const sb::tensor<A>& a, const sb::tensor<B>& b) {
  const s64 length = a.shape()[1];
  const s64 columns = b.shape()[1];
  const A* const left = a.data();
  const B* const right = b.data();
  return generate<Out>({a.shape()[0], columns}, [&](s64 i) {
    terms<summed_as<Out>> all;
    for (s64 k = 0; k < length; ++k)
      all.emplace_back(left[i / columns * length + k], right[k * columns + i % columns]);
    return rounded<Out>(dot(all));
  });
}

/// The index in `shape` of the element with this row-major number.
inline std::vector<s64> index_of(s64 number, const sb::shape& shape) {
  std::vector<s64> index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
    index[axis] = number % shape[axis];
  return index;
}

/// The element at this index, or 0 outside the tensor.
template <class T>
T element(const sb::tensor<T>& dense, const std::vector<s64>& index) {
  s64 number = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= dense.shape()[axis]) return T{};
    number = number * dense.shape()[axis] + index[axis];
  }
  return dense.data()[number];
}

/// A convolution of either kind with a result of this shape. Every list of `o` must be full.
template <class Out, class X, class W, class Options>
sb::tensor<Out> convolution(const sb::tensor<X>& x, const sb::tensor<W>& w, const Options& o,
                            const sb::shape& result) {
  constexpr bool is_transposed = std::same_as<Options, sb::conv_transpose_options>;
  const s64 channels = x.shape()[1] / o.groups;
  const s64 filters = result[1] / o.groups;
  const sb::shape taps = w.shape().with(0, 1).with(1, 1);
  return generate<Out>(result, [&](s64 number) {
    const std::vector<s64> out = index_of(number, result);
    terms<summed_as<Out>> all;
    for (s64 t = 0; t < taps.count(); ++t) {
      std::vector<s64> tap = index_of(t, taps);
      std::vector<s64> place = out;
      bool is_term = true;
      for (std::size_t i = 0; i + 2 < out.size(); ++i) {
        const s64 shift = tap[i + 2] * o.dilation[i] - o.before[i];
        const s64 own = out[i + 2];
        place[i + 2] = is_transposed ? (own - shift) / o.stride[i] : own * o.stride[i] + shift;
        is_term = is_term && (!is_transposed || (own - shift) % o.stride[i] == 0);
      }
      for (s64 c = 0; is_term && c < channels; ++c) {
        place[1] = out[1] / filters * channels + c;
        tap[0] = is_transposed ? place[1] : out[1];
        tap[1] = is_transposed ? out[1] % filters : c;
        all.emplace_back(element(x, place), element(w, tap));
      }
    }
    return rounded<Out>(dot(all));
  });
}

}  // namespace test::host
