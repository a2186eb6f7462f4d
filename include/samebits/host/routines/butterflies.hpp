#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "samebits/core/dtype.hpp"
#include "samebits/core/unit_root.hpp"
#include "samebits/graph/fourier_stages.hpp"
#include "samebits/support/vector_units.hpp"

// The stages of a Fourier transform in the host's vectors. Each lane belongs to another column, so
// the arithmetic is that of docs/signals.md, lane by lane. No product goes into a sum but by an
// fma.
namespace samebits::detail {

template <std::size_t Count>
struct alignas(64) complex_lanes {
  static constexpr std::int64_t count = Count;
  using phases = std::array<std::int64_t, Count>;

  std::array<float, Count> re;
  std::array<float, Count> im;

  SAMEBITS_WITHIN_VECTORS complex_float get(std::size_t l) const { return {re[l], im[l]}; }

  SAMEBITS_WITHIN_VECTORS void set(std::size_t l, complex_float z) {
    re[l] = z.re;
    im[l] = z.im;
  }

  /// An inverse swaps its parts back, and is scaled.
  void finish(bool is_inverse, float scale) {
    const complex_lanes z = *this;
    for (std::size_t l = 0; is_inverse && l < Count; ++l)
      set(l, {z.im[l] * scale, z.re[l] * scale});
    for (std::size_t l = 0; l < Count; ++l) set(l, {canonical(re[l]), canonical(im[l])});
  }

  /// One stage of a pass, from x into y.
  struct stage_call {
    complex_lanes* y;
    const complex_lanes* x;
    const fourier_pass& pass;
    const fourier_stage& stage;
    const complex_float* twiddles;
    const phases& of_lanes;
  };

  using stage_loop = void (*)(const stage_call&);

  static stage_loop stage_for(vectors unit, std::int64_t radix) {
    if (unit == vectors::none) return [](const stage_call& call) { run_any(call); };
    return radix % 2 == 0 ? &run_even_in_vectors : &run_odd_in_vectors;
  }

 private:
  SAMEBITS_NARROW_FLOAT_VECTORS static void run_even_in_vectors(const stage_call& call) {
    run_even(call);
  }
  SAMEBITS_NARROW_FLOAT_VECTORS static void run_odd_in_vectors(const stage_call& call) {
    run<0>(call);
  }

  static void run_any(const stage_call& call) {
    call.stage.radix % 2 == 0 ? run_even(call) : run<0>(call);
  }

  SAMEBITS_WITHIN_VECTORS static void run_even(const stage_call& call) {
    switch (call.stage.radix) {
      case 2: return run<2>(call);
      case 4: return run<4>(call);
      case 8: return run<8>(call);
      default: return run<16>(call);
    }
  }

  /// `Radix` is 0 for any odd one.
  template <std::int64_t Radix>
  SAMEBITS_WITHIN_VECTORS static void run(const stage_call& call) {
    const std::int64_t radix = Radix > 0 ? Radix : call.stage.radix;
    const std::int64_t butterflies = call.pass.size / radix;
    const std::int64_t span = call.stage.span / call.pass.span();
    complex_lanes v[Radix > 0 ? Radix : largest_radix];  // NOLINT(*-member-init)
    for (std::int64_t first = 0; first < butterflies; first += span) {
      for (std::int64_t k = 0; k < span; ++k) {
        const complex_lanes* const x = call.x + first + k;
        complex_lanes* const y = call.y + first * radix + k;
        v[0] = x[0];
        for (std::int64_t r = 1; r < radix; ++r) v[r].twiddle(x[r * butterflies], call, r, k);
        if constexpr (Radix == 0) {
          odd_butterfly(y, span, v, radix, call.twiddles + call.stage.roots);
        } else {
          even_butterfly<Radix>(y, span, v, 1);
        }
      }
    }
  }

  SAMEBITS_WITHIN_VECTORS static complex_float times(complex_float a, complex_float w) {
    return {std::fma(a.re, w.re, -(a.im * w.im)), std::fma(a.re, w.im, a.im * w.re)};
  }

  SAMEBITS_WITHIN_VECTORS void set_product(const complex_lanes& x, complex_float w) {
    SAMEBITS_INDEPENDENT_TURNS
    for (std::size_t l = 0; l < Count; ++l) set(l, times(x.get(l), w));
  }

  /// Becomes operand r of butterfly k. In the first pass all lanes have the same twiddle.
  SAMEBITS_WITHIN_VECTORS
  void twiddle(const complex_lanes& x, const stage_call& call, std::int64_t r, std::int64_t k) {
    const complex_float* const table = call.twiddles + r * call.stage.span + k * call.pass.span();
    if (call.stage.span == 1) {
      *this = x;
    } else if (call.pass.span() == 1) {
      set_product(x, *table);
    } else {
      for (std::size_t l = 0; l < Count; ++l) set(l, table[call.of_lanes[l]]);
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t l = 0; l < Count; ++l) set(l, times(x.get(l), get(l)));
    }
  }

  /// The operands lie `from` apart, and the results `to`.
  template <std::int64_t Radix>
  SAMEBITS_WITHIN_VECTORS static void even_butterfly(complex_lanes* y, std::int64_t to,
                                                     const complex_lanes* v, std::int64_t from) {
    if constexpr (Radix > 4) {
      constexpr std::int64_t second = Radix / 4;
      static constexpr auto roots = [] {
        std::array<complex_float, Radix> all{};
        for (std::size_t e = 0; e < Radix; ++e) all[e] = unit_root(e, Radix);
        return all;
      }();
      complex_lanes u[Radix];  // NOLINT(*-member-init)
      for (std::int64_t r = 0; r < second; ++r) even_butterfly<4>(u + 4 * r, 1, v + r, second);
      for (std::int64_t k = 0; k < 4; ++k) {
        for (std::int64_t r = 1; r < second && k > 0; ++r)
          u[4 * r + k].set_product(u[4 * r + k], roots.data()[r * k]);
        even_butterfly<second>(y + k * to, 4 * to, u + k, 4);
      }
    } else {
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t l = 0; l < Count; ++l) {
        const auto [a, b] = sum_and_difference(v[0].get(l), v[Radix / 2 * from].get(l));
        if constexpr (Radix == 2) {
          y[0].set(l, a);
          y[to].set(l, b);
        } else {
          const auto [c, d] = sum_and_difference(v[from].get(l), v[3 * from].get(l));
          y[0].set(l, {a.re + c.re, a.im + c.im});
          y[to].set(l, {b.re + d.im, b.im - d.re});
          y[2 * to].set(l, {a.re - c.re, a.im - c.im});
          y[3 * to].set(l, {b.re - d.im, b.im + d.re});
        }
      }
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static std::array<complex_float, 2> sum_and_difference(complex_float a, complex_float b) {
    return {{{a.re + b.re, a.im + b.im}, {a.re - b.re, a.im - b.im}}};
  }

  SAMEBITS_WITHIN_VECTORS
  static void odd_butterfly(complex_lanes* y, std::int64_t to, complex_lanes* v, std::int64_t p,
                            const complex_float* roots) {
    y[0] = v[0];
    for (std::int64_t j = 1; j <= p / 2; ++j) {
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t l = 0; l < Count; ++l) {
        const auto [sum, difference] = sum_and_difference(v[j].get(l), v[p - j].get(l));
        v[j].set(l, sum);
        v[p - j].set(l, difference);
        y[0].set(l, {y[0].re[l] + sum.re, y[0].im[l] + sum.im});
      }
    }
    for (std::int64_t k = 1; k <= p / 2; ++k) {
      complex_lanes even = v[0];
      complex_lanes odd{};
      for (std::int64_t j = 1, e = k; j <= p / 2; ++j, e += e + k < p ? k : k - p) {
        even.add_product(roots[e].re, v[j]);
        odd.add_product(roots[e].im, v[p - j]);
      }
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t l = 0; l < Count; ++l) {
        y[k * to].set(l, {even.re[l] - odd.im[l], even.im[l] + odd.re[l]});
        y[(p - k) * to].set(l, {even.re[l] + odd.im[l], even.im[l] - odd.re[l]});
      }
    }
  }

  SAMEBITS_WITHIN_VECTORS void add_product(float factor, const complex_lanes& x) {
    SAMEBITS_INDEPENDENT_TURNS
    for (std::size_t l = 0; l < Count; ++l)
      set(l, {std::fma(factor, x.re[l], re[l]), std::fma(factor, x.im[l], im[l])});
  }
};

}  // namespace samebits::detail
