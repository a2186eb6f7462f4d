#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "samebits/graph/key.hpp"
#include "samebits/llm/options.hpp"

namespace samebits::detail::decoder {

/// The cache keeps the keys of so many neighbouring tokens together.
inline constexpr std::int64_t page_length = 64;

/// Some new tokens of one sequence.
struct segment {
  std::span<const llm::token> tokens;
  std::int64_t position;            ///< Of the first.
  std::vector<std::int32_t> pages;  ///< The sequence's, up to the last of these tokens.
  std::int64_t wanted;              ///< How many of the last ones have their logits read.
};

/// The sizes of a batch, on which its programs depend. A batch is the *single* tokens, each of
/// which attends by itself, and then the *prompts*, whose tokens attend together. It has no
/// padding.
///
/// All else is read at run time, from one vector of int32: for each token its id, its position and
/// its place in the cache; for each single its count of keys and its pages; for each prompt its
/// pages; and the rows whose logits are wanted.
struct batch_shape {
  struct prompt {
    std::int64_t tokens;
    std::int64_t keys;
  };

  std::int64_t tokens = 0;
  std::int64_t singles = 0;
  std::int64_t pages_of_single = 0;  ///< It is rounded up, so that it seldom changes.
  std::vector<prompt> prompts;
  std::int64_t wanted = 0;

  std::int64_t positions_at() const { return tokens; }
  std::int64_t places_at() const { return 2 * tokens; }
  std::int64_t counts_at() const { return 3 * tokens; }
  std::int64_t pages_at() const { return counts_at() + singles; }
  std::int64_t prompts_at() const { return pages_at() + singles * pages_of_single; }
  std::int64_t wanted_at() const {
    std::int64_t at = prompts_at();
    for (const prompt& each : prompts) at += divide_up(each.keys, page_length);
    return at;
  }

  /// Adds all that a layer depends on.
  void describe(key& identity) const {
    identity << tokens << singles << pages_of_single;
    for (const prompt& each : prompts) identity << each.tokens << each.keys;
  }
};

struct batch {
  batch(std::span<const segment> segments, bool is_on_device)
      : favours_singles_(is_on_device &&
                         std::all_of(segments.begin(), segments.end(), [](const segment& s) {
                           return s.pages.size() <= fewest_pages_of_single;
                         })) {
    measure(segments);
    indices.resize(static_cast<std::size_t>(sizes.wanted_at() + sizes.wanted));
    std::int64_t next_single = 0;
    std::int64_t next_in_prompt = sizes.singles;
    auto pages_of_prompts = indices.begin() + sizes.prompts_at();
    auto wanted = indices.begin() + sizes.wanted_at();
    for (const segment& s : segments) {
      if (is_prompt(s))
        pages_of_prompts = std::copy(s.pages.begin(), s.pages.end(), pages_of_prompts);
      for (std::int64_t i = 0; i < std::ssize(s.tokens); ++i) {
        const std::int64_t row = is_prompt(s) ? next_in_prompt++ : next_single++;
        add_token(row, s, i);
        if (i >= std::ssize(s.tokens) - s.wanted) *wanted++ = static_cast<std::int32_t>(row);
      }
    }
  }

  batch_shape sizes;
  std::vector<std::int32_t> indices;

 private:
  static constexpr std::uint64_t fewest_pages_of_single = 16;

  /// On a device each prompt costs several launches, and each count of prompts other kernels. So
  /// small ones are singles, unless a long sequence gives every single much room for its scores.
  bool is_prompt(const segment& s) const {
    const std::int64_t count = std::ssize(s.tokens);
    return count > 16 && !(favours_singles_ && count * (s.position + count) <= 1 << 14);
  }

  void measure(std::span<const segment> segments) {
    std::uint64_t most_pages = 0;
    for (const segment& s : segments) {
      const std::int64_t count = std::ssize(s.tokens);
      sizes.tokens += count;
      sizes.wanted += s.wanted;
      if (is_prompt(s)) {
        sizes.prompts.push_back({count, s.position + count});
      } else {
        sizes.singles += count;
        most_pages = std::max<std::uint64_t>(most_pages, s.pages.size());
      }
    }
    const auto step = static_cast<std::int64_t>(
        std::max<std::uint64_t>(std::bit_floor(most_pages) / 4, fewest_pages_of_single));
    sizes.pages_of_single = round_up(static_cast<std::int64_t>(most_pages), step);
  }

  void add_token(std::int64_t row, const segment& s, std::int64_t i) {
    const auto set = [&](std::int64_t at, std::int64_t x) {
      indices[static_cast<std::size_t>(at + row)] = static_cast<std::int32_t>(x);
    };
    const std::int64_t position = s.position + i;
    set(0, s.tokens[static_cast<std::size_t>(i)]);
    set(sizes.positions_at(), position);
    set(sizes.places_at(), s.pages[static_cast<std::size_t>(position / page_length)] * page_length +
                               position % page_length);
    if (is_prompt(s)) return;
    set(sizes.counts_at(), position + 1);
    std::copy(s.pages.begin(), s.pages.end(),
              indices.begin() + sizes.pages_at() + row * sizes.pages_of_single);
  }

  bool favours_singles_;
};

}  // namespace samebits::detail::decoder
