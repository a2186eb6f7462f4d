#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>

#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// What a cache may hold, unless it has a reason for another bound.
inline constexpr std::size_t cache_bytes = 64 << 20;

/// A map whose entries take a limited amount of memory, or else has just the newest. It has no
/// lock.
///
/// When it is full, a new entry takes the place of a random one. Evicting the least recently used
/// would miss every time on a cycle that is one entry too long; this way misses grow gradually.
template <class T>
class bounded_cache {
 public:
  bounded_cache() = default;
  explicit bounded_cache(std::size_t bytes) : capacity_(bytes) {}
  bounded_cache(bounded_cache&&) noexcept = default;
  bounded_cache& operator=(bounded_cache&&) noexcept = default;

  /// Null if there is no such entry.
  const T* find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  /// The entry for `key`, which is `value` unless there was one already. `bytes` are the memory
  /// that the value keeps in use.
  const T& insert(const std::string& key, T value, std::size_t bytes) {
    const auto [entry, is_new] = entries_.try_emplace(key, std::move(value));
    if (!is_new) return entry->second;
    const std::size_t size = key.size() + bytes;
    for (used_ += size; used_ > capacity_ && !tenants_.empty(); tenants_.pop_back()) {
      std::swap(tenants_[random_() % tenants_.size()], tenants_.back());
      used_ -= tenants_.back().size;
      entries_.erase(entries_.find(*tenants_.back().key));
    }
    tenants_.push_back({&entry->first, size});
    return entry->second;
  }

 private:
  struct tenant {
    const std::string* key;  // in `entries_`
    std::size_t size;
  };

  std::size_t capacity_ = cache_bytes;
  std::size_t used_ = 0;
  std::unordered_map<std::string, T> entries_;
  vector<tenant> tenants_;
  std::minstd_rand random_;
};

}  // namespace samebits::detail
