#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include "samebits/core/shape.hpp"
#include "samebits/support/interruption.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// A temporary's size, and the stages from the one that writes it to the last that reads it.
struct lifetime {
  std::int64_t bytes = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Where the temporaries of a plan lie: in a few arenas, usually one, that a run allocates at its
/// start. Temporaries that are never live together share their bytes.
struct memory_plan {
  static constexpr std::int64_t alignment = 256;

  struct place {
    std::size_t arena = 0;
    std::int64_t offset = 0;  ///< In bytes.
  };

  vector<std::int64_t> arenas;  ///< The bytes of each.
  vector<place> temporaries;

  memory_plan() = default;

  /// Takes the largest temporary first, and puts each in the lowest gap that is free all its life.
  /// Only an arena that holds a single temporary may pass `largest_arena`.
  memory_plan(const vector<lifetime>& lives, std::int64_t largest_arena)
      : temporaries(lives.size()) {
    std::multimap<std::int64_t, std::size_t> largest_first;
    for (std::size_t i = 0; i < lives.size(); ++i) {
      if (lives[i].bytes > 0) largest_first.emplace(-lives[i].bytes, i);
    }
    vector<tenants> by_arena;
    for (const auto& [negative_bytes, i] : largest_first) {
      interruption::sparse_point();
      const std::int64_t bytes = round_up(lives[i].bytes, alignment);
      place& where = temporaries[i];
      for (; where.arena < arenas.size(); ++where.arena) {
        where.offset = lowest_gap(by_arena[where.arena], lives, lives[i]);
        if (where.offset + bytes <= largest_arena) break;
      }
      if (where.arena == arenas.size()) {
        where.offset = 0;
        arenas.push_back(0);
        by_arena.emplace_back();
      }
      arenas[where.arena] = std::max(arenas[where.arena], where.offset + bytes);
      by_arena[where.arena].emplace(where.offset, i);
    }
  }

  std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const std::int64_t arena : arenas) total += arena;
    return total;
  }

 private:
  using tenants = std::multimap<std::int64_t, std::size_t>;  // temporaries, by their offsets

  static std::int64_t lowest_gap(const tenants& placed, const vector<lifetime>& lives,
                                 const lifetime& next) {
    std::int64_t free_from = 0;
    for (const auto& [offset, i] : placed) {
      if (lives[i].last < next.first || next.last < lives[i].first) continue;
      if (free_from + next.bytes <= offset) break;
      free_from = std::max(free_from, offset + round_up(lives[i].bytes, alignment));
    }
    return free_from;
  }
};

}  // namespace samebits::detail
