#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "samebits/onnx.hpp"

// What --info and --profile print.

namespace samebits::run {

using detail::importer::printable;
using detail::importer::why_it_cannot_run;

inline void print_info(const onnx::model_info& model) {
  const auto line = [](const onnx::value_info& x) {
    std::cout << format("  {} {} {}{}\n", printable(x.name), x.type, x.shape_text(),
                        x.has_default ? ", with a default" : "");
  };
  std::cout << "opset " << model.opset;
  if (!model.producer.empty()) std::cout << ", from " << printable(model.producer);
  std::cout << "\ninputs\n";
  std::for_each(model.inputs.begin(), model.inputs.end(), line);
  std::cout << "outputs\n";
  std::for_each(model.outputs.begin(), model.outputs.end(), line);
  std::cout << "operators\n";
  for (const auto& [name, count] : model.operators)
    std::cout << format("  {} {}\n", printable(name), count);
  if (!model.obstacles.empty()) std::cout << why_it_cannot_run(model) << '\n';
}

inline double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Calls `measure` at least three times, and for about a second.
template <class Measure>
void repeatedly(Measure measure) {
  const auto stop = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (int turn = 0; turn < 3 || (turn < 1000 && std::chrono::steady_clock::now() < stop); ++turn)
    measure();
}

/// The inputs are on the backend, and the model has run once.
inline void print_profile(const backend& on, const onnx::session& net,
                          const onnx::named_values& inputs, const onnx::run_options& options) {
  std::vector<onnx::kernel_time> kernels;
  std::vector<std::vector<double>> times;
  repeatedly([&] {
    kernels = net.profile(inputs, options);
    times.resize(kernels.size());
    for (std::size_t i = 0; i < kernels.size(); ++i) times[i].push_back(kernels[i].seconds);
  });
  std::vector<double> runs;
  repeatedly([&] {
    const auto start = std::chrono::steady_clock::now();
    net.run_values(inputs, options);
    on.finish();
    runs.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  });

  const auto print = [](double seconds, const std::string& what) {
    std::cout << std::fixed << std::setprecision(1) << std::setw(12) << seconds * 1e6 << " us  "
              << what << '\n';
  };
  double total = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const double seconds = median_of(times[i]);
    total += seconds;
    print(seconds, format("{} {}", kernels[i].shape.str(), detail::join(kernels[i].nodes, ", ")));
  }
  print(total, format("all {} kernels", kernels.size()));
  print(median_of(runs), format("a whole run, as the median of {}", runs.size()));
}

}  // namespace samebits::run
