#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "samebits/onnx/operators/helpers.hpp"

// Fourier transforms and their windows. A last axis of 1 holds real numbers, and one of 2 complex.

namespace samebits::detail::importer {

inline any_expr transformed(const any_expr& x, std::size_t axis, bool one_sided) {
  if (extent_of(x, -1) == 1 && one_sided) return rfft(squeeze(x, -1), axis);
  const any_expr all = fft(with_length(x, -1, 2), axis);
  return one_sided ? slice(all, axis, 0, x.shape()[axis] / 2 + 1) : all;
}

inline const any_expr& signal_of(const call& c, std::size_t least_rank) {
  const any_expr& x = c.with_rank(0, least_rank);
  if (extent_of(x, -1) != 1 && extent_of(x, -1) != 2)
    reject("shape {} is of neither real nor complex numbers", x.shape().str());
  return x;
}

/// The one-sided inverse gives a real signal.
inline void fourier_transform(call& c) {
  const any_expr x = widened(signal_of(c, 2));
  const i64 given = c.opset() < 20 ? c.integer("axis", 1) : c.has(2) ? c.scalar(2) : -2;
  const std::size_t axis = checked_axis("axis", given, x.rank());
  const auto length = c.has(1) ? std::optional(c.scalar(1)) : std::nullopt;
  if (c.flag("inverse") && c.flag("onesided"))
    return c.give_rounded(expand_dims(irfft(with_length(x, -1, 2), axis, length), -1));
  const any_expr cut = length ? with_length(x, axis, *length) : x;
  c.give_rounded(c.flag("inverse") ? ifft(with_length(cut, -1, 2), axis)
                                   : transformed(cut, axis, c.flag("onesided")));
}

/// The first `bins` of the transform of real frames, as a product with the windowed roots of unity.
inline any_expr transformed_directly(const any_expr& frames, const any_expr& window, i64 bins) {
  const i64 length = extent_of(frames, -1);
  std::vector<float> roots;
  for (i64 n = 0; n < length * bins; ++n) {
    const complex_float root = unit_root(n / bins * (n % bins) % length, length);
    roots.insert(roots.end(), {root.re, root.im});
  }
  return reshape(matmul(frames, window * tensor_of(roots, {length, 2 * bins})),
                 followed_by(extents_of(frames, 0, 2), {bins, 2}));
}

/// PyTorch leaves out the last axis of a real signal.
inline void short_time_transform(call& c) {
  const any_expr x = widened(c.in().rank() == 2 ? expand_dims(c.in(), 2) : signal_of(c, 3));
  const i64 step = c.scalar(1);
  const i64 samples = x.shape()[1];
  const i64 length = c.has(3) ? c.scalar(3) : c.has(2) ? c.in(2).size() : samples;
  if (x.rank() != 3 || step < 1 || length < 1 || length > samples)
    reject("frames of {}, {} apart, do not fit the shape {}", length, step, x.shape().str());
  const i64 parts = x.shape()[2];
  const layout overlapping{{x.shape()[0], (samples - length) / step + 1, length, parts},
                           {samples * parts, std::min(step, samples) * parts, parts, 1}};
  const any_expr frames = as_expr(
      make_node(view_node{overlapping}, x.dtype().untyped(), overlapping.shape, {x.untyped()}));
  const any_expr window = c.has(2) ? reshape(c.wide(2), {length, 1}) : full({}, 1, x.dtype());
  const bool one_sided = c.flag("onesided", true);

  // Vocoders take the phases of short frames as atan(im / re). The butterflies of a steady signal
  // often cancel exactly, which makes that NaN, and a chain of fused products does not.
  constexpr i64 longest_direct = 64;
  c.give_rounded(
      parts == 1 && length <= longest_direct
          ? transformed_directly(squeeze(frames, 3), window, one_sided ? length / 2 + 1 : length)
          : transformed(frames * window, 2, one_sided));
}

inline void give_cosine_window(call& c, float a0, float a1, float a2) {
  const i64 size = c.scalar(0);
  const any_expr period = full({}, c.flag("periodic", true) ? size : size - 1, float_dtype);
  const any_expr angle = arange(size, float_dtype) * (6.2831855F / period);
  c.give(converted(a0 - a1 * cos(angle) + a2 * cos(angle * 2),
                   c.dtype("output_datatype", float_dtype)));
}

inline void hamming_window(call& c) {
  if (c.opset() < 29) return give_cosine_window(c, 0.54347825F, 0.45652175F, 0);
  give_cosine_window(c, c.real("alpha", 0.54F), c.real("beta", 0.46F), 0);
}

/// Triangles between edges that lie evenly on the mel scale, which is a multiple of
/// log1p(hertz / 700).
inline void mel_weights(call& c) {
  const i64 bands = shape{c.scalar(0)}[0];
  const i64 length = shape{c.scalar(1)}[0];
  const auto mel = [&](std::size_t i) {
    return log1p(full({}, c.scalar<float>(i), float_dtype) / 700);
  };
  const any_expr mels = arange(bands + 2, float_dtype) * ((mel(4) - mel(3)) / (bands + 2)) + mel(3);
  const any_expr edges = floor(700 * expm1(mels) * (length + 1) / c.scalar(2));
  const any_expr low = slice(edges, 0, 0, bands);
  const any_expr top = slice(edges, 0, 1, bands + 1);
  const any_expr high = slice(edges, 0, 2, bands + 2);
  const any_expr bin = expand_dims(arange(length / 2 + 1, float_dtype), 1);
  const any_expr slope = where(bin < top, (bin - low) / (top - low), (high - bin) / (high - top));
  c.give(converted(where(bin == top, 1, where(bin > low && bin < high, slope, 0)),
                   c.dtype("output_datatype", float_dtype)));
}

inline operator_table signal_operators() {
  return {
      {"BlackmanWindow", {[](call& c) { give_cosine_window(c, 0.42F, 0.5F, 0.08F); }}},
      {"DFT", {.compute = fourier_transform, .lacks_double = true}},
      {"HammingWindow", {hamming_window}},
      {"HannWindow", {[](call& c) { give_cosine_window(c, 0.5F, 0.5F, 0); }}},
      {"MelWeightMatrix", {mel_weights}},
      {"STFT", {.compute = short_time_transform, .lacks_double = true}},
  };
}

}  // namespace samebits::detail::importer
