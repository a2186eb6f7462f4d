#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "samebits/llm/run/sampler.hpp"
#include "samebits/support/system.hpp"
#include "samebits/support/thread_pool.hpp"

namespace samebits::detail::decoder {

/// Draws a token from each of several rows of logits.
class batch_sampler {
 public:
  struct draw {
    std::int64_t row;
    llm::sampling how;
    std::int64_t position;
    std::optional<llm::token> drawn{};  ///< None if the greatest logit is not finite.
  };

  explicit batch_sampler(std::int64_t most_rows)
      : threads_(most_rows > 1 ? os::usable_cores() - 1 : 0) {}

  void draw_on_host(const tensor<float>& rows, std::span<draw> all) {
    const std::int64_t vocabulary = rows.shape()[1];
    std::atomic<std::size_t> next = 0;
    threads_.run(static_cast<int>(all.size()) - 1, [&] {
      for (std::size_t i = next++; i < all.size(); i = next++) {
        const float* const row = rows.data() + all[i].row * vocabulary;
        all[i].drawn = sampler_.draw({row, row + vocabulary}, all[i].how, all[i].position);
      }
    });
  }

  /// What a temperature of 0 draws, without fetching the rows.
  static void draw_greedily(const backend& on, const tensor<float>& rows, std::span<draw> all) {
    if (all.empty()) return;
    const auto best = cast<llm::token>(argmax(rows + 0.F, 1));  // Zeros of both signs are equal.
    const auto is_sound = abs(max(rows, {1})) <= std::numeric_limits<float>::max();
    const auto ids = on.download(where(is_sound, best, -1));
    for (draw& each : all) {
      if (const llm::token id = ids.data()[each.row]; id >= 0) each.drawn = id;
    }
  }

 private:
  sampler sampler_;
  thread_pool threads_;
};

}  // namespace samebits::detail::decoder
