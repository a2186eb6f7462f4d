#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <iostream>
#include <string_view>
#include <thread>
#include <vector>

#include "samebits/support/text.hpp"

namespace samebits::tools {

/// Calls `work(first)` for each multiple of `chunk` below `count`, with progress on stderr.
template <class Work>
void for_each_chunk(std::string_view title, std::uint64_t count, std::uint64_t chunk,
                    const Work& work, unsigned threads = std::thread::hardware_concurrency()) {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const std::uint64_t reports = terminal ? 100 : 4;
  std::atomic<std::uint64_t> next = 0;
  const auto take_chunks = [&] {
    for (std::uint64_t first = 0; (first = next.fetch_add(chunk)) < count;) {
      work(first);
      if ((first + chunk) * reports / count == first * reports / count) continue;
      std::cerr << format("{}: {}%{}", title, (first + chunk) * 100 / count,
                          terminal ? "\r" : "\n");
    }
  };
  std::vector<std::future<void>> workers(std::max(threads, 1U));
  for (auto& worker : workers) worker = std::async(std::launch::async, take_chunks);
  for (auto& worker : workers) worker.get();
}

}  // namespace samebits::tools
