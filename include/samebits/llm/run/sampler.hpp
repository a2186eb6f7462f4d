#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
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
  static constexpr std::string_view no_greatest_logit =
      "the greatest logit is infinite or NaN; the model's weights may be damaged, or its keys may "
      "need a cache of floats";

  /// None if the greatest logit is not finite.
  std::optional<llm::token> draw(std::span<const float> logits, const llm::sampling& how,
                                 std::int64_t position) const {
    const default_float_environment environment;
    const float best = host_.item(max(view(logits)));
    if (!std::isfinite(best)) return {};
    if (how.temperature == 0)
      return static_cast<llm::token>(std::find(logits.begin(), logits.end(), best) -
                                     logits.begin());
    if (how.top_k == 0 || how.top_k >= std::ssize(logits))
      return static_cast<llm::token>(draw_among(logits, best, how, position));

    const std::vector<candidate> kept = likeliest(logits, static_cast<std::size_t>(how.top_k));
    std::vector<float> few(kept.size());
    std::transform(kept.begin(), kept.end(), few.begin(), [](candidate x) { return x.logit; });
    return static_cast<llm::token>(kept[draw_among(few, best, how, position)].index);
  }

 private:
  struct candidate {
    float logit;
    std::uint32_t index;
  };

  static bool is_likelier(const candidate& a, const candidate& b) {
    return a.logit > b.logit || (a.logit == b.logit && a.index < b.index);
  }

  /// In the order of their ids. Until then they are a heap whose top is the least likely.
  static std::vector<candidate> likeliest(std::span<const float> logits, std::size_t count) {
    std::vector<candidate> kept(count);
    for (std::uint32_t i = 0; i < count; ++i) kept[i] = {logits[i], i};
    std::make_heap(kept.begin(), kept.end(), is_likelier);
    for (std::size_t i = count; i < logits.size(); ++i) {
      if (logits[i] <= kept[0].logit) continue;
      std::pop_heap(kept.begin(), kept.end(), is_likelier);
      kept.back() = {logits[i], static_cast<std::uint32_t>(i)};
      std::push_heap(kept.begin(), kept.end(), is_likelier);
    }
    std::sort(kept.begin(), kept.end(), [](candidate a, candidate b) { return a.index < b.index; });
    return kept;
  }

  static std::uint64_t floor_of(float weight) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(weight));
  }

  std::size_t draw_among(std::span<const float> logits, float best, const llm::sampling& how,
                         std::int64_t position) const {
    const tensor<float> all = host_.eval(exp((view(logits) - best) / how.temperature) * 0x1p40F);
    const std::span weights(all.data(), logits.size());
    const std::uint64_t total =
        how.top_p < 1 ? keep_nucleus(logits, weights, how.top_p)
                      : std::transform_reduce(weights.begin(), weights.end(), std::uint64_t{0},
                                              std::plus(), floor_of);
    const double_word<false> bits =
        ops::philox_block(static_cast<std::uint64_t>(position), 0, how.seed).first;
    auto drawn = static_cast<std::uint64_t>(bits * total >> 64);
    std::size_t next = 0;
    for (; drawn >= floor_of(weights[next]); ++next) drawn -= floor_of(weights[next]);
    return next;
  }

  /// Zeroes all weights but those of the fewest likeliest that reach p, and gives their sum. A
  /// likelier token never weighs less, so a histogram leaves just one bin to sort.
  static std::uint64_t keep_nucleus(std::span<const float> logits, std::span<float> weights,
                                    float p) {
    constexpr int shift = 18;  // 32 bins for each power of two
    const auto bin_of = [](float weight) { return std::bit_cast<std::uint32_t>(weight) >> shift; };
    std::vector<std::uint64_t> sums(bin_of(0x1p40F) + 1);
    for (const float weight : weights) sums[bin_of(weight)] += floor_of(weight);
    const double goal =
        static_cast<double>(p) * static_cast<double>(std::reduce(sums.begin(), sums.end()));

    std::uint64_t total = 0;
    std::uint32_t last = bin_of(0x1p40F);
    for (; static_cast<double>(total + sums[last]) < goal; --last) total += sums[last];
    std::vector<candidate> border;
    for (std::uint32_t i = 0; i < weights.size(); ++i) {
      const std::uint32_t bin = bin_of(weights[i]);
      if (bin == last) border.push_back({logits[i], i});
      const std::uint32_t mask = bin >= last ? ~0U : 0;  // A branch here is often mispredicted.
      weights[i] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(weights[i]) & mask);
    }
    std::sort(border.begin(), border.end(), is_likelier);
    for (const candidate& x : border) {
      if (total > 0 && static_cast<double>(total) >= goal) weights[x.index] = 0;
      total += floor_of(weights[x.index]);
    }
    return total;
  }

  cpu host_;
};

}  // namespace samebits::detail::decoder
