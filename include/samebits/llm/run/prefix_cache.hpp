#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>

#include "samebits/llm/model.hpp"
#include "samebits/llm/run/batch.hpp"

namespace samebits::detail::decoder {

inline std::int64_t common_length(std::span<const llm::token> a, std::span<const llm::token> b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

inline std::int64_t in_whole_pages(std::int64_t tokens) { return tokens - tokens % page_length; }

/// Replaces `own` by the start of `other`, if that is longer.
inline void adopt_prefix(llm::sequence& own, const llm::sequence& other, std::int64_t length) {
  if (length <= own.size()) return;
  own = other;
  own.truncate(length);
}

/// The sequences of replies that have ended, whose keys may serve a later prompt.
class prefix_cache {
 public:
  prefix_cache(std::int64_t capacity, bool shares_whole_pages)
      : capacity_(capacity), shares_whole_pages_(shares_whole_pages) {}

  void keep(const std::string& owner, llm::sequence tokens) {
    tokens.truncate(shared_part(tokens.size()));
    if (tokens.size() == 0) return;
    std::erase_if(entries_, [&](const entry& old) {
      return old.owner == owner &&
             common_length(old.tokens.tokens(), tokens.tokens()) == old.tokens.size();
    });
    entries_.push_back({owner, std::move(tokens)});
    if (std::ssize(entries_) > capacity_) drop_oldest();
  }

  /// Lengthens `own` to as much of `wanted` as is known.
  void lend(const std::string& owner, std::span<const llm::token> wanted,
            llm::sequence& own) const {
    for (const entry& old : entries_) {
      if (old.owner == owner && old.tokens.size() > own.size())
        adopt_prefix(own, old.tokens, shared_part(common_length(old.tokens.tokens(), wanted)));
    }
  }

  /// False if there is none.
  bool drop_oldest() {
    if (entries_.empty()) return false;
    entries_.pop_front();
    return true;
  }

  llm::sequence newest() const {
    return entries_.empty() ? llm::sequence() : entries_.back().tokens;
  }

 private:
  struct entry {
    std::string owner;
    llm::sequence tokens;
  };

  std::int64_t shared_part(std::int64_t tokens) const {
    return shares_whole_pages_ ? in_whole_pages(tokens) : tokens;
  }

  std::int64_t capacity_;
  bool shares_whole_pages_;
  std::deque<entry> entries_;
};

}  // namespace samebits::detail::decoder
