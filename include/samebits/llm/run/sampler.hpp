#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "samebits/cpu.hpp"
#include "samebits/llm/options.hpp"
#include "samebits/support/double_word.hpp"

namespace samebits::detail::decoder {

inline void require_sampling(std::string_view who, const llm::sampling& how) {
  if (!(how.temperature >= 0) || std::isinf(how.temperature))
    fail(who, "the temperature is {}, but must be finite, and not negative", how.temperature);
  if (how.top_k < 0) fail(who, "top_k is {}, but must be positive, or 0 for all", how.top_k);
  if (!(how.top_p >= 0 && how.top_p <= 1))
    fail(who, "top_p is {}, but must be from 0 to 1", how.top_p);
}

/// Draws tokens as docs/llm.md states it. A token's *weight* is an integer, so no sum has an order.
class sampler {
 public:
  llm::token draw(std::span<const float> logits, const llm::sampling& how,
                  std::int64_t position) const {
    const default_float_environment environment;
    const float best = host_.item(max(view(logits)));
    if (!std::isfinite(best)) refuse_logits();
    if (how.temperature == 0)
      return static_cast<llm::token>(std::ranges::find(logits, best) - logits.begin());

    std::vector<candidate> kept = likeliest(logits, how.top_k);
    weigh(kept, best, how.temperature);
    if (how.top_p < 1) keep_nucleus(kept, how.top_p);
    if (!std::ranges::is_sorted(kept, {}, &candidate::id))
      std::ranges::sort(kept, {}, &candidate::id);
    const double_word<false> bits =
        ops::philox_block(static_cast<std::uint64_t>(position), 0, how.seed).first;
    auto drawn = static_cast<std::uint64_t>(bits * total_of(kept) >> 64);
    const candidate* next = kept.data();
    for (; drawn >= next->weight; ++next) drawn -= next->weight;
    return next->id;
  }

  /// Appends what a temperature of 0 draws from each row, without fetching the rows.
  static void draw_greedily(const backend& on, const tensor<float>& rows,
                            std::vector<llm::token>& drawn) {
    const auto best = cast<llm::token>(argmax(rows + 0.F, 1));  // Zeros of both signs are equal.
    const auto is_sound = abs(max(rows, {1})) <= std::numeric_limits<float>::max();
    for (const llm::token id : on.download(where(is_sound, best, -1))) {
      if (id < 0) refuse_logits();
      drawn.push_back(id);
    }
  }

 private:
  [[noreturn]] static void refuse_logits() {
    fail("sample",
         "the greatest logit is infinite or NaN; the model's weights may be damaged, or its keys "
         "may need a cache of floats");
  }

  struct candidate {
    float logit;
    llm::token id;
    std::uint64_t weight = 0;
  };

  static bool is_likelier(const candidate& a, const candidate& b) {
    return a.logit > b.logit || (a.logit == b.logit && a.id < b.id);
  }

  static std::uint64_t total_of(const std::vector<candidate>& all) {
    return std::accumulate(all.begin(), all.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const candidate& x) { return sum + x.weight; });
  }

  /// With a limit, they are a heap whose top is the least likely.
  static std::vector<candidate> likeliest(std::span<const float> logits, std::int64_t most) {
    const std::size_t count =
        most > 0 && most < std::ssize(logits) ? static_cast<std::size_t>(most) : logits.size();
    std::vector<candidate> kept(count);
    for (std::size_t i = 0; i < count; ++i) kept[i] = {logits[i], static_cast<llm::token>(i)};
    if (count < logits.size()) std::ranges::make_heap(kept, is_likelier);
    for (std::size_t i = count; i < logits.size(); ++i) {
      if (logits[i] <= kept[0].logit) continue;
      std::ranges::pop_heap(kept, is_likelier);
      kept.back() = {logits[i], static_cast<llm::token>(i)};
      std::ranges::push_heap(kept, is_likelier);
    }
    return kept;
  }

  void weigh(std::vector<candidate>& all, float best, float temperature) const {
    const auto logits = view(&all[0].logit, {all.size()}, {sizeof(candidate) / sizeof(float)});
    const tensor<float> weights = host_.eval(exp((logits - best) / temperature) * 0x1p40F);
    const float* next = weights.data();
    for (candidate& x : all)
      x.weight = static_cast<std::uint64_t>(static_cast<std::int64_t>(*next++));
  }

  /// Keeps the fewest likeliest that reach p. It halves the range that holds the last of them, so
  /// it sorts nothing.
  static void keep_nucleus(std::vector<candidate>& all, float p) {
    const double goal = static_cast<double>(p) * static_cast<double>(total_of(all));
    auto first = all.begin();
    auto stop = all.end();
    for (std::uint64_t before = 0; stop - first > 1;) {
      const auto middle = first + (stop - first) / 2;
      std::nth_element(first, middle, stop, is_likelier);
      std::uint64_t sum = before;
      for (auto x = first; x != middle; ++x) sum += x->weight;
      if (static_cast<double>(sum) >= goal) {
        stop = middle;
      } else {
        first = middle;
        before = sum;
      }
    }
    all.erase(stop, all.end());
  }

  cpu host_;
};

}  // namespace samebits::detail::decoder
