#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Asks for the next tile's memory while this one is computed. A tile touches memory in its first
/// and last steps only, and a processor's own prefetcher stops when the accesses do. So without
/// this, a thread would compute and wait for memory in turns.
///
/// It expects each stream to move as it last did, and each tile to take as much work as the last.
class prefetcher {
 public:
  /// A light loop does at least this many bytes between two of its turns.
  static constexpr std::int64_t stretch_bytes = 1024;

  explicit prefetcher(std::size_t streams) : streams_(streams) {}

  /// The address and the length of stream k in the tile that starts now.
  void expect(std::size_t k, std::uintptr_t now, std::int64_t bytes) {
    stream& s = streams_[k];
    const std::uintptr_t moved = now - std::exchange(s.last, now);
    s.next = now + moved;
    s.lines = moved == 0 || moved == now ? 0 : (bytes + line - 1) / line;
    s.asked = 0;
  }

  void start_tile() {
    share_per_work_ = work_ == 0 ? 0 : whole / work_ + 1;
    std::int64_t lines = 1;
    for (const stream& s : streams_) lines += s.lines;
    work_per_turn_ = work_ * lines_per_turn / lines;
    work_ = 0;
  }

  /// How much work may pass between two turns. A tile with many passes needs few turns in each.
  std::int64_t work_per_turn() const { return work_per_turn_; }

  bool is_active() const { return !streams_.empty(); }

  /// Notes work, in any unit, that is about to be done, and asks for as large a share of the
  /// memory.
  void advance(std::int64_t work) {
    work_ += work;
    const std::int64_t share = std::min(work_ * share_per_work_, whole);
    for (stream& s : streams_) {
      const std::int64_t due = s.lines * share / whole;
      for (std::int64_t i = s.asked; i < due; ++i) {
        const std::uintptr_t address = s.next + static_cast<std::uintptr_t>(i * line);
        __builtin_prefetch(reinterpret_cast<const void*>(address), 0, to_outer_cache);
      }
      s.asked = due;
    }
  }

 private:
  /// The tile at work needs the first-level cache. Prefetching into that costs 40% on Zen 4.
  static constexpr int to_outer_cache = 1;
  static constexpr std::int64_t line = 64;
  static constexpr std::int64_t lines_per_turn = 32;
  static constexpr std::int64_t whole = std::int64_t{1} << 30;

  struct stream {
    std::uintptr_t last = 0;
    std::uintptr_t next = 0;
    std::int64_t lines = 0;
    std::int64_t asked = 0;
  };

  vector<stream> streams_;
  std::int64_t work_ = 0;
  std::int64_t work_per_turn_ = 0;
  std::int64_t share_per_work_ = 0;
};

}  // namespace samebits::detail
