#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "plan/random_program.hpp"

namespace test {

/// Makes a random product, with random layouts and random steps before and after it. One seed gives
/// one program on every backend. Its extents cluster round the sizes of tiles and runs.
class random_product {
 public:
  /// No product has more than about `most_work` terms in all.
  random_product(const sb::backend& on, unsigned seed, s64 most_work)
      : on_(on), program_(on, seed), room_(most_work) {}

  std::string description;

  /// The whole buffer round the program's output.
  sb::detail::array run() {
    switch (below(16)) {
      case 0: return stored(product<double, double, double>());
      case 1: return stored(product<s64, s64, s16>());
      case 2: return stored(product<s32, s32, s32>());
      case 3: return stored(product<s32, u8, s8>());
      case 4: return stored(product<s32, s8, s8>());
      case 5: return stored(below(2) == 0 ? product<s32, u8, u8>() : product<s32, s8, u8>());
      case 6: return stored(product<sb::half, sb::half, sb::half>());
      case 7: return stored(attention());
      default: return stored(product<float, float, float>());
    }
  }

  sb::detail::array run_in_fixed16() {
    precision_ = sb::fixed16;
    if (below(6) == 0) return stored(matmul<sb::half, sb::bfloat16, sb::half>());
    return stored(matmul<float, float, float>());
  }

 private:
  s64 below(s64 n) { return program_.below(n); }

  s64 one_of(std::initializer_list<s64> values) {
    return values.begin()[below(std::ssize(values))];
  }

  /// One of `edges` or a neighbour of it, if there is room left for that.
  s64 extent(std::initializer_list<s64> edges) {
    const s64 edge = one_of(edges);
    const s64 chosen = std::clamp<s64>(edge + one_of({-1, 0, 0, 0, 1}), 1, room_);
    room_ /= chosen;
    return chosen;
  }

  s64 side() { return extent({1, 1, 3, 6, 8, 16, 32, 48, 64, 96, 128, 200, 256, 300}); }

  /// Values whose sums round. Now and then a tensor also has zeros, an infinity or a NaN.
  template <class T>
  sb::tensor<T> tensor_of(const sb::shape& shape) {
    const auto [buffer, view] = program_.buffer_and_view<T>(shape);
    description += sb::format(" {} strides {}", shape.str(), view.strides().str());
    if constexpr (sb::floating<T>) {
      const s64 odd_one = below(6) == 0 ? below(buffer.size()) : -1;
      const float odd = below(2) == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
      const auto value = [&](s64 i) {
        return i == odd_one ? odd : static_cast<float>(below(2001) - 1000) / 317;
      };
      on_.assign(buffer, on_.upload(generate<T>(buffer.shape(), value)));
    }
    return view;
  }

  sb::shape broadcasting_to(const sb::shape& shape) {
    sb::dims extents;
    for (const s64 whole : shape) extents.push_back(below(2) == 0 ? 1 : whole);
    return extents;
  }

  template <class T>
  sb::expr<T> operand(const sb::shape& shape) {
    if constexpr (std::same_as<T, float>) {
      switch (below(14)) {
        case 0: return sb::cast<float>(tensor_of<sb::half>(shape));
        case 1: {
          const auto scale = tensor_of<float>(broadcasting_to(shape));
          return sb::dequantize(tensor_of<s8>(shape), scale, 3);
        }
        case 2: return sb::tanh(tensor_of<float>(shape));
        case 3: return sb::full<float>(shape, 0.3F);
        default: break;
      }
    }
    if (below(12) > 0) return tensor_of<T>(shape);
    // A reshape of a transpose, whose index has digits.
    sb::dims reversed;
    for (std::size_t axis = shape.size(); axis-- > 0;) reversed.push_back(shape[axis]);
    return sb::reshape(sb::expr(tensor_of<T>(reversed)), shape);
  }

  template <class Out, class A, class B>
  sb::expr<Out> product() {
    return below(2) == 0 ? matmul<Out, A, B>() : convolution<Out, A, B>();
  }

  template <class Out, class A, class B>
  sb::expr<Out> matmul() {
    description = "matmul";
    const s64 terms = extent({1, 4, 8, 16, 33, 64, 128, 512, 512, 1024, 1536, 2560, 4096, 9000});
    const s64 rows = side();
    const s64 columns = side();
    sb::dims batch;
    for (s64 axes = one_of({0, 0, 1, 2}); axes > 0; --axes) batch.push_back(extent({2, 3, 40}));
    const auto a = operand<A>(sb::detail::followed_by(broadcasting_to(batch), {rows, terms}));
    const auto b = operand<B>(sb::detail::followed_by(broadcasting_to(batch), {terms, columns}));
    if constexpr (sb::floating<Out> && sizeof(Out) <= 4) return sb::matmul<Out>(a, b, precision_);
    return sb::matmul<Out>(a, b);
  }

  template <class Out, class A, class B>
  sb::expr<Out> convolution() {
    const bool is_transposed = below(3) == 0;
    const bool is_depthwise = below(5) == 0;
    sb::conv_transpose_options o;
    const s64 channels = is_depthwise ? 1 : extent({1, 3, 4, 8, 16, 32, 64, 130});
    const s64 filters = is_depthwise ? one_of({1, 1, 2}) : extent({1, 4, 16, 32, 64, 128});
    o.groups = is_depthwise ? extent({1, 4, 16, 33}) : below(4) == 0 ? extent({2, 3}) : 1;
    sb::dims image;
    sb::dims taps;
    for (s64 axes = one_of({1, 2, 2, 2, 3}); axes > 0; --axes) {
      taps.push_back(below(2) == 0 ? std::min<s64>(3, room_) : extent({1, 2, 4, 6, 24}));
      o.stride.push_back(one_of({1, 1, 1, 2, 2, 3, 4}));
      o.dilation.push_back(one_of({1, 1, 1, 1, 2, 3}));
      o.output_padding.push_back(one_of({0, 0, 1}));
      const s64 span = (*(taps.end() - 1) - 1) * *(o.dilation.end() - 1) + 1;
      const s64 usual = (span - 1) / 2;
      o.before.push_back(one_of({0, usual, usual, is_transposed ? usual : span + 1}));
      o.after.push_back(one_of({0, usual, usual}));
      const s64 least = is_transposed ? 1 : span - *(o.before.end() - 1) - *(o.after.end() - 1);
      image.push_back(std::max(extent({2, 7, 8, 14, 16, 32}), least));
    }
    description = sb::format("{}: stride {}, padding {} {}, dilation {}, groups {},",
                             is_transposed ? "conv_transpose" : "conv", o.stride.str(),
                             o.before.str(), o.after.str(), o.dilation.str(), o.groups);
    const s64 images = extent({1, 2, 3});
    const auto x = operand<A>(sb::detail::followed_by({images, o.groups * channels}, image));
    if (is_transposed) {
      const auto w = operand<B>(sb::detail::followed_by({o.groups * channels, filters}, taps));
      return sb::conv_transpose<Out>(x, w, o);
    }
    const auto w = operand<B>(sb::detail::followed_by({o.groups * filters, channels}, taps));
    return sb::conv<Out>(x, w, {o.stride, o.before, o.after, o.dilation, o.groups});
  }

  sb::expr<float> attention() {
    const bool causal = below(3) > 0;
    description = causal ? "causal attention" : "attention";
    const s64 keys = extent({1, 8, 64, 128, 512, 1100});
    const s64 queries = below(2) == 0 && keys <= room_ ? extent({keys}) : side();
    const s64 width = extent({4, 16, 64});
    const s64 heads = extent({1, 3});
    const auto q = operand<float>({heads, queries, width});
    const auto k = operand<float>({one_of({1, heads}), keys, width});
    const auto v = operand<float>({one_of({1, heads}), keys, one_of({1, width, 40})});
    if (below(3) > 0) return sb::attention(q, k, v, {.causal = causal});
    const auto mask = tensor_of<float>(broadcasting_to({heads, queries, keys}));
    if (below(2) == 0) return sb::attention(q, k, v, mask, {.scale = 0.3F, .causal = causal});
    return sb::attention(q, k, v, mask > 0.F, {.causal = causal});
  }

  template <class T>
  sb::detail::array stored(sb::expr<T> y) {
    const s64 axis = below(static_cast<s64>(y.rank()));
    const s64 way = below(12);
    description += sb::format(", then step {} on axis {}", way, axis);
    if (way == 0) y = sb::transpose(y);
    if (way == 1) y = sb::slice(y, axis, 1, sb::end, one_of({1, 2}));
    if (way == 2) y = sb::flip(y, axis);
    if (way == 3) y = sb::reshape(y, {-1});
    if (way == 4) y = y - sb::flip(y, axis);
    if (way == 5) y = sb::max(y, {axis});
    if (below(2) == 0) y = sb::relu(y + tensor_of<T>(broadcasting_to(y.shape())));
    if constexpr (std::same_as<T, float>) {
      if (below(8) == 0) y = sb::sigmoid(y);
    }
    const auto [buffer, out] = program_.buffer_and_view<T>(y.shape());
    description += sb::format(" into strides {}", out.strides().str());
    on_.assign(out, below(4) == 0 ? y + out : y);
    return on_.download_untyped(buffer.untyped());
  }

  const sb::backend& on_;
  random_program program_;
  s64 room_;
  sb::precision precision_ = sb::precision::full;
};

}  // namespace test
