#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "samebits/core/digest.hpp"
#include "samebits/mpi/ranks.hpp"

namespace samebits::detail {

/// A rank's part in a call.
struct own_piece {
  std::string call;  ///< In words. It is the same on all ranks, or the call is refused.
  std::int64_t extent = 0;
};

/// An operand in those words, as in "float (3, *, 5)".
inline std::string outline(dtype type, const shape& extents, std::size_t split) {
  std::vector<std::string> words;
  for (const std::int64_t extent : extents) words.push_back(format("{}", extent));
  words[split] = "*";
  return format("{} ({})", facts(type).name, join(words, ", "));
}

/// How an axis is split among the ranks.
class split_axis {
 public:
  /// Throws on every rank if `describe` throws on any, or if they disagree.
  split_axis(const ranks& among, function_ref<own_piece()> describe) {
    struct summary {
      std::uint64_t call;
      std::int64_t extent;  // or -1, on a rank that failed
    };
    own_piece own;
    const auto failure = failure_of([&] { own = describe(); });
    const auto letters = std::vector<std::uint8_t>(own.call.begin(), own.call.end());
    const auto all = among.gather(summary{digest(letters), failure ? -1 : own.extent});
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank].extent < 0) among.fail_as(rank, failure);
    }
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank].call != all[0].call) {
        const std::string first = among.text_of(0, own.call);
        fail(among.who(), "the ranks disagree: rank 0 asks for {}, and rank {} for {}", first, rank,
             among.text_of(rank, own.call));
      }
      starts_.push_back(extent() + all[rank].extent);
      if (extent() > max_elements) fail(among.who(), "the whole axis has more than 2^56 elements");
    }
  }

  std::int64_t start(std::size_t rank) const { return starts_[rank]; }
  std::int64_t stop(std::size_t rank) const { return starts_[rank + 1]; }
  std::int64_t extent() const { return starts_.back(); }

 private:
  std::vector<std::int64_t> starts_{0};
};

}  // namespace samebits::detail
