#pragma once

#include <cstddef>
#include <cstdint>

#include "samebits/ops/products/matmul.hpp"
#include "samebits/ops/signal/fourier.hpp"
#include "samebits/transforms/gradients/site.hpp"

// The rules of the routines that only float has: Fourier transforms and `roi_align`.
namespace samebits::detail::gradients {

template <class W>
expr<W> of_fourier(const site<W>& s, const fourier_job& job) {
  using form = fourier_job::form;
  const std::int64_t n = job.over.length;
  const auto as_operand = [&](const expr<W>& x) { return reshape(x, s.input(0)->shape); };
  if (job.is == form::to_real) {
    // All numbers but the first and the middle one stand for their conjugates too.
    const auto k = reshape(arange<deferred<std::int64_t, W>>(job.operand_length()), {-1, 1, 1});
    const expr<W> z = rfft(reshape(s.g, {job.over.outer, n, job.over.inner}), 1) / n;
    return as_operand(
        where((k == 0) | (2 * k == n), where(arange<deferred<bool, W>>(2), 0, z), z * 2));
  }
  const expr<W> g = reshape(s.g, {job.over.outer, job.result_length(), job.over.inner, 2});
  if (job.is == form::inverse) return as_operand(fft(g, 1) / n);
  const expr<W> z = flip(fft(flip(pad(g, 1, 0, n - job.result_length(), 0), 3), 1), 3);
  return as_operand(job.is == form::from_real ? slice(z, 3, 0, 1) : z);
}

/// Along one axis, the weight of each pixel in each bin of each region: (R, bins, pixels).
template <class W>
expr<W> weights_in_bins(const site<W>& s, const region_job& job, std::size_t axis) {
  const std::int64_t pixels = s.x().shape()[2 + axis];
  const auto geometry = [&](std::int64_t row) {
    const std::int64_t at = 2 * row + static_cast<std::int64_t>(axis);
    return reshape(slice(reshape(s.x(2), {-1, 8}), 1, at, at + 1), {-1, 1, 1, 1});
  };
  const expr<W> bin = reshape(arange<W>(s.g.shape()[2 + axis]), {-1, 1, 1});
  const expr<W> sample = expand_dims(arange<W>(job.samples > 0 ? job.samples : 2 * pixels + 2), 1);
  const expr<W> at = fma(sample + 0.5F, geometry(2), fma(bin, geometry(1), geometry(0)));
  const expr<W> weight = maximum(1 - abs(clamp(at, 0, pixels - 1) - arange<W>(pixels)), 0);
  return sum(where((sample < geometry(3)) & (at >= -1) & (at <= pixels), weight, 0), {2});
}

/// The sums of `roi_align` are products with those weights, along each axis.
template <class W>
expr<W> of_regions(const site<W>& s, const region_job& job) {
  using index = deferred<std::int64_t, W>;
  if (job.takes_maximum) refuse_operator("roi_align with the option maximum");
  if (s.varies[2]) refuse_operator("roi_align, by its regions,");
  const shape images = s.x().shape();
  const expr<W> across = matmul(s.g, expand_dims(weights_in_bins(s, job, 1), 1));
  const auto is_own = expand_dims(arange<index>(images[0]), 1) == expr<index>(s.input(1));
  const expr<W> down = where(reshape(is_own, {images[0], -1, 1, 1}), weights_in_bins(s, job, 0), 0);
  return matmul(transpose(reshape(down, {images[0], 1, -1, images[2]}), {0, 1, 3, 2}),
                reshape(transpose(across, {1, 0, 2, 3}), {images[1], -1, images[3]}));
}

}  // namespace samebits::detail::gradients
