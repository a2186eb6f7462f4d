#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <set>
#include <tuple>
#include <vector>

#include "functions.hpp"
#include "oracle.hpp"
#include "parallel.hpp"
#include "record.hpp"

namespace samebits::tools {

/// Compares the reference with MPFR, from any number of threads. Where the C library's double is
/// more than 4096 of its ulps from a rounding boundary, it is taken to round as MPFR would.
class judge {
 public:
  explicit judge(const function& f) : f_(f), oracle_(oracle_for(f.name)) {}

  /// Judges the results for `in`, and returns them.
  std::vector<float> check(const inputs& in) {
    std::vector<float> got = f_.run(cpu(), in);
    for (std::size_t i = 0; i < in.size(); ++i) {
      const double estimate = oracle_.estimate(in.x[i], in.y_at(i));
      const auto inner = float(estimate * (1 - 0x1p-40));
      const auto outer = float(estimate * (1 + 0x1p-40));
      float want = detail::canonical(inner);
      if (inner != outer && !std::isnan(inner)) want = settle(in.x[i], in.y_at(i), inner, outer);
      if (bits_of(got[i]) != bits_of(want) && wrong_++ < 20) {
        std::cerr << f_.mismatch(in, i, got[i], want) + '\n';
      }
    }
    inputs_ += in.size();
    ordinary_ += std::ranges::count_if(got, [](float r) { return std::isnormal(r) && r != 1; });
    return got;
  }

  bool passed() const { return wrong_ == 0; }

  std::string summary() const {
    return format("{}: {} inputs, {} with a normal result other than 1, {} close calls, {} wrong",
                  f_.name, inputs_.load(), ordinary_.load(), close_calls_.size(), wrong_.load());
  }

  /// The inputs closest to a tie without being one, no two with the same significand. The angle
  /// of a quotient that is a tie lies within 2^-250 of it, and counts as one.
  std::vector<hard_case> hardest(std::size_t count) {
    std::ranges::sort(close_calls_, {}, [](const hard_case& c) {
      return std::tuple(c.distance, bits_of(c.x), bits_of(c.y));
    });
    std::vector<hard_case> kept;
    std::set<std::uint32_t> significands;
    for (const hard_case& c : close_calls_) {
      if (kept.size() == count) break;
      if (c.distance > 0x1p-250 && significands.insert(bits_of(c.x) << 9).second) kept.push_back(c);
    }
    return kept;
  }

 private:
  float settle(float x, float y, float inner, float outer) {
    const real exact = oracle_.exact(x, y);
    const double boundary = (inner + std::clamp<double>(outer, -0x1p128, 0x1p128)) / 2;
    const hard_case found{x, y, exact.to_float(), std::abs((exact / boundary - 1).to_double())};
    const std::lock_guard lock(mutex_);
    close_calls_.push_back(found);
    return found.result;
  }

  function f_;
  oracle oracle_;
  std::atomic<std::uint64_t> inputs_ = 0, ordinary_ = 0, wrong_ = 0;
  std::mutex mutex_;
  std::vector<hard_case> close_calls_;
};

/// Judges `f` on the reference, and prints its record. True if every result is right.
inline bool sweep_reference(const function& f) {
  constexpr std::size_t chunk = 1 << 14;
  judge mpfr(f);
  std::atomic<std::uint64_t> digest = 0;
  for_each_chunk(f.name, f.sweep_size(), chunk, [&](std::uint64_t first) {
    const std::vector<float> results = mpfr.check(f.sweep_inputs(first, chunk));
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < chunk; ++i) {
      sum += digest_term<std::uint64_t>(first + i, bits_of(results[i]));
    }
    digest += sum;
  });
  if (f.binary) {
    std::cout << "# Random pairs alone, " << mpfr.summary() << '\n';
    mpfr.check(f.chosen_pairs());
  }
  std::cout << "# " << mpfr.summary() << '\n';
  print(std::cout, f, {digest, mpfr.hardest(32)});
  return mpfr.passed();
}

}  // namespace samebits::tools
