#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "samebits/graph/node.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// The stable order of rows of unsigned keys, for `sb::cpu`. A short row compares each key with all
/// the others, in vectors. A long one is sorted by radix, a byte at a time.
template <class Key>
class host_order {
 public:
  static host_routine prepare(const node& x) {
    const std::int64_t length = x.shape[x.shape.size() - 1];
    return host_order(x.count() / length, length);
  }

  void operator()(const routine_call& call) const {
    const auto sort_rows = [&](std::int64_t first, std::int64_t stop, std::int64_t parts) {
      const auto rank = call.unit == vectors::none ? &rank_plainly : &rank_in_vectors;
      radix_sorter sorter(call, length_ > longest_ranked ? length_ : 0, parts);
      for (std::int64_t at = first * length_; at < stop * length_; at += length_) {
        const Key* const keys = call.operand<Key>(0) + at;
        std::int64_t* const order = call.result_as<std::int64_t>() + at;
        length_ > longest_ranked ? sorter.sort(keys, order) : rank(keys, order, length_);
      }
    };
    if (rows_ < call.threads && length_ >= 1 << 16) return sort_rows(0, rows_, call.threads);
    call.share(rows_, static_cast<double>(length_) * 32,
               [&](std::int64_t first, std::int64_t stop) { sort_rows(first, stop, 1); });
  }

 private:
  static constexpr std::int64_t longest_ranked = 96;
  static constexpr std::size_t block = 16;

  host_order(std::int64_t rows, std::int64_t length) : rows_(rows), length_(length) {}

  static void rank_plainly(const Key* keys, std::int64_t* order, std::int64_t length) {
    rank_all(keys, order, static_cast<std::size_t>(length));
  }

  SAMEBITS_NARROW_VECTORS
  static void rank_in_vectors(const Key* keys, std::int64_t* order, std::int64_t length) {
    rank_all(keys, order, static_cast<std::size_t>(length));
  }

  SAMEBITS_WITHIN_VECTORS
  static void rank_all(const Key* keys, std::int64_t* order, std::size_t length) {
    for (std::size_t first = 0; first < length; first += block) {
      std::array<Key, block> own{};
      std::array<Key, block> index{};
      std::array<Key, block> rank{};
      for (std::size_t i = 0; i < block; ++i) {
        own[i] = keys[std::min(first + i, length - 1)];
        index[i] = static_cast<Key>(first + i);
      }
      for (Key j = 0; j < static_cast<Key>(length); ++j) {
        const Key other = keys[j];
        for (std::size_t i = 0; i < block; ++i)
          rank[i] +=
              static_cast<Key>(Key{other < own[i]} | (Key{other == own[i]} & Key{j < index[i]}));
      }
      for (std::size_t i = 0; i < std::min(block, length - first); ++i)
        order[rank[i]] = static_cast<std::int64_t>(index[i]);
    }
  }

  /// Sorts one row after another. Threads share out the `parts` of each, if it has several.
  class radix_sorter {
   public:
    radix_sorter(const routine_call& call, std::int64_t length, std::int64_t parts)
        : call_(call),
          length_(length),
          entries_(allocate_host(2 * length * std::int64_t{sizeof(entry)})),
          next_(static_cast<std::size_t>(parts)) {}

    void sort(const Key* keys, std::int64_t* order) {
      auto* from = reinterpret_cast<entry*>(entries_->host);
      entry* to = from + length_;
      for_each_part([&](counts&, std::int64_t first, std::int64_t stop) {
        for (std::int64_t i = first; i < stop; ++i)
          from[i] = {keys[i], static_cast<std::uint32_t>(i)};
      });
      for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
        if (move_by_digit(to, from, shift)) std::swap(from, to);
      }
      for_each_part([&](counts&, std::int64_t first, std::int64_t stop) {
        for (std::int64_t i = first; i < stop; ++i) order[i] = from[i].index;
      });
    }

   private:
    using counts = std::array<std::uint32_t, 256>;

    struct entry {
      Key key;
      std::uint32_t index;
    };

    void for_each_part(function_ref<void(counts&, std::int64_t, std::int64_t)> work) {
      const std::int64_t parts = std::ssize(next_);
      if (length_ >= 1 << 16) interruption::point();
      if (parts == 1) return work(next_[0], 0, length_);
      call_.share(parts, static_cast<double>(length_) * 8,
                  [&](std::int64_t first, std::int64_t stop) {
                    for (std::int64_t p = first; p < stop; ++p)
                      work(next_[static_cast<std::size_t>(p)], length_ * p / parts,
                           length_ * (p + 1) / parts);
                  });
    }

    /// Returns false, and moves nothing, if all keys have the same digit.
    bool move_by_digit(entry* to, const entry* from, unsigned shift) {
      const auto digit = [shift](const entry& e) {
        return static_cast<std::uint8_t>(e.key >> shift);
      };
      for_each_part([=](counts& kept, std::int64_t first, std::int64_t stop) {
        counts seen{};
        for (std::int64_t i = first; i < stop; ++i) ++seen[digit(from[i])];
        kept = seen;
      });
      std::uint32_t sum = 0;
      for (std::size_t d = 0; d < 256; ++d) {
        const std::uint32_t before = sum;
        for (counts& part : next_) {
          const std::uint32_t count = std::exchange(part[d], sum);
          sum += count;
        }
        if (sum - before == length_) return false;
      }
      for_each_part([=](const counts& kept, std::int64_t first, std::int64_t stop) {
        counts next = kept;
        for (std::int64_t i = first; i < stop; ++i) to[next[digit(from[i])]++] = from[i];
      });
      return true;
    }

    const routine_call& call_;
    std::int64_t length_;
    std::shared_ptr<storage> entries_;  // two copies
    std::vector<counts> next_;          // by part: where its next key with each digit goes
  };

  std::int64_t rows_;
  std::int64_t length_;
};

}  // namespace samebits::detail
