#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "samebits/core/unit_root.hpp"
#include "samebits/graph/fourier_stages.hpp"
#include "samebits/graph/node.hpp"
#include "samebits/oracle/positions.hpp"

// The Fourier transform, as docs/signals.md states it. Each product is the last operand of an fma,
// or is stored, so a compiler has nothing to contract.
namespace samebits::detail::oracle_parts {

using signal = std::vector<complex_float>;

inline complex_float operator+(complex_float a, complex_float b) {
  return {a.re + b.re, a.im + b.im};
}

inline complex_float operator-(complex_float a, complex_float b) {
  return {a.re - b.re, a.im - b.im};
}

inline complex_float operator*(complex_float a, complex_float w) {
  return {std::fma(a.re, w.re, -(a.im * w.im)), std::fma(a.re, w.im, a.im * w.re)};
}

inline complex_float times_i(complex_float a) { return {-a.im, a.re}; }

inline signal odd_butterfly(const signal& v) {
  const std::size_t p = v.size();
  signal y(p, v[0]);
  for (std::size_t j = 1; j <= p / 2; ++j) y[0] = y[0] + (v[j] + v[p - j]);
  for (std::size_t k = 1; k <= p / 2; ++k) {
    complex_float even = v[0];
    complex_float odd{0, 0};
    for (std::size_t j = 1; j <= p / 2; ++j) {
      const complex_float w = unit_root(j * k % p, p);
      const complex_float sum = v[j] + v[p - j];
      const complex_float difference = v[j] - v[p - j];
      even = {std::fma(w.re, sum.re, even.re), std::fma(w.re, sum.im, even.im)};
      odd = {std::fma(w.im, difference.re, odd.re), std::fma(w.im, difference.im, odd.im)};
    }
    y[k] = even + times_i(odd);
    y[p - k] = even - times_i(odd);
  }
  return y;
}

inline signal after_stage(const signal& x, std::size_t radix, std::size_t span, bool is_inner);

inline signal butterfly(const signal& v) {
  if (v.size() % 2 == 1) return odd_butterfly(v);
  if (v.size() == 2) return {v[0] + v[1], v[0] - v[1]};
  if (v.size() > 4) return after_stage(after_stage(v, 4, 1, true), v.size() / 4, 4, true);
  return {(v[0] + v[2]) + (v[1] + v[3]), (v[0] - v[2]) - times_i(v[1] - v[3]),
          (v[0] + v[2]) - (v[1] + v[3]), (v[0] - v[2]) + times_i(v[1] - v[3])};
}

/// The two stages within a butterfly of 8 or 16 are `inner`, and skip every twiddle of 1.
inline signal after_stage(const signal& x, std::size_t radix, std::size_t span, bool is_inner) {
  const std::size_t butterflies = x.size() / radix;
  signal y(x.size());
  signal v(radix);
  for (std::size_t j = 0; j < butterflies; ++j) {
    interruption::point();
    const std::size_t k = j % span;
    for (std::size_t r = 0; r < radix; ++r) {
      v[r] = x[j + r * butterflies];
      if (r > 0 && (is_inner ? k > 0 : span > 1)) v[r] = v[r] * unit_root(r * k, span * radix);
    }
    v = butterfly(v);
    for (std::size_t r = 0; r < radix; ++r) y[(j - k) * radix + k + r * span] = v[r];
  }
  return y;
}

/// Line (o, i) of the operand, as `length` complex numbers.
inline signal line_of(const fourier_job& job, const float* x, std::int64_t o, std::int64_t i) {
  const std::int64_t n = job.over.length;
  signal line;
  for (std::int64_t k = 0; k < n; ++k) {
    const bool is_mirrored = k >= job.operand_length();
    const std::int64_t at =
        (o * job.operand_length() + (is_mirrored ? n - k : k)) * job.over.inner + i;
    if (job.is == fourier_job::form::from_real) {
      line.push_back({x[at], 0});
    } else if (job.is == fourier_job::form::to_real && 2 * k % n == 0) {
      line.push_back({x[2 * at], 0});
    } else {
      line.push_back({x[2 * at], is_mirrored ? -x[2 * at + 1] : x[2 * at + 1]});
    }
  }
  return line;
}

/// The inverse is the forward transform between two swaps of the real and the imaginary parts.
inline signal transformed(const fourier_job& job, signal line) {
  if (job.is_inverse()) {
    for (complex_float& z : line) z = {z.im, z.re};
  }
  for (const fourier_stage& stage : fourier_stages(job.over.length))
    line = after_stage(line, as_size(stage.radix), as_size(stage.span), false);
  if (job.is_inverse()) {
    const float scale = 1 / static_cast<float>(job.over.length);
    for (complex_float& z : line) z = {z.im * scale, z.re * scale};
  }
  return line;
}

inline array transformed(const fourier_job& job, const shape& extents, const array& operand) {
  const array x = dense(operand);
  array result = allocate_dense(dtype::f32, extents);
  auto* const out = reinterpret_cast<float*>(result.data());
  for (std::int64_t n = 0; n < job.over.lines(); ++n) {
    const std::int64_t o = n / job.over.inner;
    const std::int64_t i = n % job.over.inner;
    const signal line = transformed(job, line_of(job, reinterpret_cast<float*>(x.data()), o, i));
    for (std::int64_t k = 0; k < job.result_length(); ++k) {
      const std::int64_t at = (o * job.result_length() + k) * job.over.inner + i;
      if (job.is == fourier_job::form::to_real) {
        out[at] = canonical(line[as_size(k)].re);
      } else {
        out[2 * at] = canonical(line[as_size(k)].re);
        out[2 * at + 1] = canonical(line[as_size(k)].im);
      }
    }
  }
  return result;
}

}  // namespace samebits::detail::oracle_parts
