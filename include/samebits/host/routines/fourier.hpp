#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/host/routines/butterflies.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// The Fourier transform, for `sb::cpu`. In each pass a thread copies 16 columns into the lanes of
/// its vectors, takes them through the pass's stages, and copies them back.
template <class Lanes>
class host_fourier {
 public:
  static host_routine prepare(const node& x) {
    return [made = std::make_shared<const host_fourier>(std::get<fourier_job>(
                x.as<routine_node>()->does))](const routine_call& call) { made->run(call); };
  }

  explicit host_fourier(const fourier_job& job) : job_(job), over_(job.over) {
    const vector<fourier_stage> stages = fourier_stages(over_.length);
    twiddles_.resize(static_cast<std::size_t>(twiddle_count(stages)));
    interruption::sparse_points stops;
    const auto set = [&](std::int64_t at, std::int64_t k, std::int64_t n) {
      stops.pass();
      twiddles_.data()[at] =
          unit_root(static_cast<std::uint64_t>(k), static_cast<std::uint64_t>(n));
    };
    for (const auto& [radix, span, roots] : stages) {
      for (std::int64_t at = span; at < span * radix; ++at)
        set(at, at / span * (at % span), span * radix);
      for (std::int64_t k = 0; k < radix; ++k) set(roots + k, k, radix);
    }

    // A pass stays within the second-level cache. A few lines are cut into enough columns.
    const std::int64_t fills_lanes = std::max<std::int64_t>(over_.count() / (lanes / 2), 16);
    passes_ = fourier_passes(
        stages, std::min<std::int64_t>(fills_lanes, over_.length <= 2048 ? 2048 : 256));
  }

 private:
  using form = fourier_job::form;
  static constexpr std::int64_t lanes = Lanes::count;

  /// Where a column lies. `place` and `phase` are as in codegen's `fourier_pass_writer`.
  struct column {
    std::int64_t outer;
    std::int64_t i;
    std::int64_t place;
    std::int64_t phase;
  };

  using columns = std::array<column, lanes>;

  void run(const routine_call& call) const {
    const auto copies = std::min<std::int64_t>(std::ssize(passes_) - 1, 2);
    const std::shared_ptr<storage> between = allocate_host(copies * over_.count() * 8);
    const float* from = call.operand<float>(0);
    for (std::size_t p = 0; p < passes_.size(); ++p) {
      const bool is_last = p + 1 == passes_.size();
      float* const to =
          is_last ? call.result_as<float>()
                  : reinterpret_cast<float*>(between->host) + (p % 2 == 0 ? 0 : 2 * over_.count());
      run_pass(call, passes_[p], to, from, p == 0 ? job_.is : form::forward,
               is_last ? job_.is : form::forward);
      from = to;
    }
  }

  void run_pass(const routine_call& call, const fourier_pass& pass, float* to, const float* from,
                form loading, form storing) const {
    const std::int64_t across = over_.length / pass.size;
    const std::int64_t all = over_.lines() * across;
    call.share(
        divide_up(all, lanes), static_cast<double>(32 * lanes * pass.size),
        [&](std::int64_t first, std::int64_t stop) {
          const std::shared_ptr<storage> memory =
              allocate_host(2 * pass.size * std::int64_t{sizeof(Lanes)});
          for (std::int64_t start = first * lanes; start < stop * lanes; start += lanes) {
            columns own{};
            typename Lanes::phases phases{};
            for (std::size_t l = 0; l < own.size(); ++l) {
              const std::int64_t number = std::min(start + static_cast<std::int64_t>(l), all - 1);
              const std::int64_t place = number / over_.inner % across;
              phases[l] = place % pass.span();
              own[l] = {number / over_.inner / across, number % over_.inner, place, phases[l]};
            }
            auto* x = reinterpret_cast<Lanes*>(memory->host);
            Lanes* y = x + pass.size;
            const auto count = static_cast<std::size_t>(std::min(lanes, all - start));
            load(x, from, own, pass, loading);
            for (const fourier_stage& stage : pass.stages) {
              Lanes::stage_for(call.unit,
                               stage.radix)({y, x, pass, stage, twiddles_.data(), phases});
              std::swap(x, y);
            }
            store(to, x, std::span(own).first(count), pass, storing);
          }
        });
  }

  void load(Lanes* x, const float* from, const columns& own, const fourier_pass& pass,
            form is) const {
    const std::int64_t length = is == form::to_real ? job_.operand_length() : over_.length;
    const std::int64_t across = over_.length / pass.size;
    const auto load_all = [&](auto element) {
      for (std::int64_t first = 0; first < pass.size; first += stretch) {
        for (std::size_t l = 0; l < own.size(); ++l) {
          const std::int64_t line = own[l].outer * length * over_.inner + own[l].i;
          for (std::int64_t m = first; m < std::min(first + stretch, pass.size); ++m)
            x[m].set(l, element(line, own[l].place + m * across));
        }
      }
    };
    const auto at = [from, inner = over_.inner](std::int64_t line, std::int64_t n) {
      return complex_float{from[2 * (line + n * inner)], from[2 * (line + n * inner) + 1]};
    };
    if (is == form::forward) return load_all(at);
    if (is == form::from_real) {
      return load_all([&](std::int64_t line, std::int64_t n) {
        return complex_float{from[line + n * over_.inner], 0};
      });
    }
    load_all([&](std::int64_t line, std::int64_t n) {
      const complex_float z = at(line, n < length ? n : over_.length - n);
      const bool is_real = is == form::to_real && (n == 0 || 2 * n == over_.length);
      return complex_float{is_real ? 0 : n < length ? z.im : -z.im, z.re};
    });
  }

  void store(float* to, Lanes* y, std::span<const column> own, const fourier_pass& pass,
             form is) const {
    const std::int64_t length = is == form::from_real ? job_.result_length() : over_.length;
    const bool is_inverse = is == form::inverse || is == form::to_real;
    const float scale = 1 / static_cast<float>(over_.length);
    for (std::int64_t m = 0; m < pass.size; ++m) y[m].finish(is_inverse, scale);
    for (std::int64_t first = 0; first < pass.size; first += stretch) {
      for (std::size_t l = 0; l < own.size(); ++l) {
        const auto [outer, i, place, phase] = own[l];
        const std::int64_t start = (place - phase) * pass.size + phase;
        for (std::int64_t m = first; m < std::min(first + stretch, pass.size); ++m) {
          const std::int64_t n = start + m * pass.span();
          const std::int64_t at = (outer * length + n) * over_.inner + i;
          if (is == form::to_real) {
            to[at] = y[m].re[l];
          } else if (n < length) {
            to[2 * at] = y[m].re[l];
            to[2 * at + 1] = y[m].im[l];
          }
        }
      }
    }
  }

  /// So many elements of a column are copied before the next column's, which uses whole cache lines
  /// whichever of the two lie side by side.
  static constexpr std::int64_t stretch = 8;

  fourier_job job_;
  axis_split over_;
  std::vector<complex_float> twiddles_;
  vector<fourier_pass> passes_;
};

}  // namespace samebits::detail
