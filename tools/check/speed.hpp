#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <samebits/samebits.hpp>
#include <string_view>

#include "program.hpp"

namespace samebits::check {

/// Bytes read and written in a second by `f(x)`, at best, or 0 if the device refuses it. Launches
/// are queued back to back, so that the host's work is hidden.
template <class T, class F>
double rate(const opencl& on, const tensor<T>& x, F f) {
  using clock = std::chrono::steady_clock;
  constexpr int launches = 8;
  if (!on.validate(f, info<T>{x.shape()})) return 0;
  const auto configured = on.configure(f, info<T>{x.shape()});
  const auto out = on.empty<T>(configured.shape());
  auto best = clock::duration::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = clock::now();
    for (int i = 0; i < launches; ++i) configured.run(out, x);
    on.finish();
    best = std::min(best, clock::now() - start);
  }
  const auto bytes = static_cast<double>(x.size() + out.size()) * sizeof(T);
  return launches * bytes / std::chrono::duration<double>(best).count();
}

/// Prints the rates of a few operators, beside that of a copy.
inline void report_speed(const opencl& on) {
  inputs in(on);
  const auto bytes = on.eval(broadcast_to(in.any<std::uint8_t>({4096}), {32768, 4096}));
  const double copy = rate(on, bytes, [](const auto& x) { return expr(x); });
  const auto print = [&](std::string_view name, double bytes_per_second) {
    if (bytes_per_second == 0) return;
    const auto tenths = std::llround(bytes_per_second / 1e8);
    std::cout << format("  {}: {}.{} GB/s, {}% of a copy\n", name, tenths / 10, tenths % 10,
                        std::lround(100 * bytes_per_second / copy));
  };
  print("copy of 128 MiB", copy);
  print("uint8 subtract", rate(on, bytes, [](const auto& x) { return subtract(x, 7, saturate); }));

  const auto floats = on.eval(broadcast_to(in.moderate<float>({4096}), {128, 64, 4096}));
  print("float exp", rate(on, floats, [](const auto& x) { return exp(x); }));
  print("float sum", rate(on, floats, [](const auto& x) { return sum(x, {-1}); }));
  print("float softmax", rate(on, floats, [](const auto& x) { return softmax(x, -1); }));
  print("float lrn", rate(on, floats, [](const auto& x) { return lrn(x); }));
}

}  // namespace samebits::check
