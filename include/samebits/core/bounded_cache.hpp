#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace samebits::detail {

/// A map of limited size. It has no lock.
///
/// When it is full, a new entry takes the place of a random one. Evicting the least recently used
/// would miss every time on a cycle that is one entry too long; this way misses grow gradually.
template <class T>
class bounded_cache {
 public:
  explicit bounded_cache(std::size_t capacity) : capacity_(capacity) {}
  bounded_cache(bounded_cache&&) noexcept = default;
  bounded_cache& operator=(bounded_cache&&) noexcept = default;

  /// Null if there is no such entry.
  const T* find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  /// The entry for `key`, which is `value` unless there was one already.
  const T& insert(const std::string& key, T value) {
    const auto [entry, is_new] = entries_.try_emplace(key, std::move(value));
    if (is_new && keys_.size() < capacity_) {
      keys_.push_back(&entry->first);
    } else if (is_new) {
      const std::string* evicted = std::exchange(keys_[random_() % capacity_], &entry->first);
      entries_.erase(entries_.find(*evicted));
    }
    return entry->second;
  }

 private:
  std::size_t capacity_;
  std::unordered_map<std::string, T> entries_;
  std::vector<const std::string*> keys_;  // those in `entries_`
  std::minstd_rand random_;
};

}  // namespace samebits::detail
