#pragma once

#include <cstddef>
#include <stdexcept>

#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// A map of few entries, as one sorted `vector`, which compiles far sooner than a `std::map`. A new
/// entry moves the others, and so ends all references to them.
template <class Key, class T>
class small_map {
 public:
  struct entry {
    Key first;
    T second;
  };

  const entry* begin() const { return entries_.begin(); }
  const entry* end() const { return entries_.end(); }
  void clear() { entries_.clear(); }

  const entry* find(const Key& key) const {
    const entry* place = lower_bound(key);
    return place != end() && place->first == key ? place : end();
  }
  bool contains(const Key& key) const { return find(key) != end(); }

  const T& at(const Key& key) const {
    if (!contains(key)) throw std::out_of_range("samebits: small_map::at");
    return find(key)->second;
  }

  T& operator[](const Key& key) {
    const auto i = static_cast<std::size_t>(lower_bound(key) - begin());
    if (!contains(key)) entries_.insert(begin() + i, {key, T()});
    return entries_[i].second;
  }

 private:
  const entry* lower_bound(const Key& key) const {
    const entry* place = end();
    while (place != begin() && !(place[-1].first < key)) --place;
    return place;
  }

  vector<entry> entries_;
};

}  // namespace samebits::detail
