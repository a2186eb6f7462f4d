#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "samebits/graph/flat_graph.hpp"
#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// A tensor of up to this many elements on the host is told from others by its values.
inline constexpr std::int64_t most_kept_on_host = 4096;

inline bool is_small_on_host(const array& x, std::int64_t most = most_kept_on_host) {
  return x.memory && !x.on_device() && x.shape().count() <= most && x.layout.is_dense();
}

/// Appends a cache key for `x`: its values if it is small and on the host, and otherwise its
/// address and layout. A key that holds an address is valid only while the tensor lives.
inline void describe(std::string& to, const array& x,
                     std::int64_t most_by_value = most_kept_on_host) {
  const bool by_value = is_small_on_host(x, most_by_value);
  key facts;
  facts << x.type << x.shape() << by_value;
  if (!by_value) facts << x.memory.get() << x.layout.strides << x.layout.offset;
  to += facts.bytes();
  if (by_value && x.bytes() > 0)
    to.append(reinterpret_cast<const char*>(x.data()), static_cast<std::size_t>(x.bytes()));
}

/// The results of constant folding, by their formulas, so that all programs share one copy of each.
/// It keeps no tensor alive, and has no lock.
class folded_constants {
 public:
  /// Tensors of up to so many elements count by their values, since shapes are computed anew for
  /// each trace, and weights are not.
  static constexpr std::int64_t most_by_value = 64;

  /// What tells formulas apart, but for their tensors.
  static std::string name_of(const flat_graph& formula) {
    key structure = formula.structure();
    for (const std::uint64_t bits : formula.scalars()) structure << bits;
    return structure.bytes();
  }

  /// The values of the formula of that name over `tensors`. If no program holds them, `compute`
  /// must give them, densely.
  array find_or_compute(std::string identity, std::span<const array* const> tensors,
                        function_ref<array()> compute) {
    for (const array* tensor : tensors) describe(identity, *tensor, most_by_value);

    if (const auto known = entries_.find(identity);
        known != entries_.end() && !is_stale(known->second)) {
      array values = known->second.values;
      values.memory = known->second.memory.lock();
      if (values.memory) return values;
    }
    array values = compute();
    entry made{{nullptr, values.layout, values.type}, values.memory, {}};
    for (const array* tensor : tensors) {
      if (!is_small_on_host(*tensor, most_by_value)) made.sources.push_back(tensor->memory);
    }
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& other) { return is_stale(other.second); });
      next_sweep_ = 2 * entries_.size() + 16;
    }
    entries_[identity] = made;
    return values;
  }

 private:
  struct entry {
    array values;  // without their memory
    std::weak_ptr<storage> memory;
    std::vector<std::weak_ptr<storage>> sources;  // those that the key names by their addresses
  };

  static bool is_stale(const entry& x) {
    const auto has_ended = [](const std::weak_ptr<storage>& memory) { return memory.expired(); };
    return has_ended(x.memory) || std::any_of(x.sources.begin(), x.sources.end(), has_ended);
  }

  std::unordered_map<std::string, entry> entries_;
  std::size_t next_sweep_ = 0;
};

}  // namespace samebits::detail
