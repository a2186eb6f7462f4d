#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "samebits/core/storage.hpp"
#include "samebits/support/vector.hpp"

namespace samebits::detail {

/// Finds the outputs of a run that lie near a tensor, in a time that does not grow with the others.
class output_index {
 public:
  explicit output_index(std::span<const array> outputs) : count_(outputs.size()) {
    if (count_ <= few) return;
    for (std::size_t i = 0; i < count_; ++i) {
      if (outputs[i].memory) by_start_.push_back(entry_for(outputs[i], i));
    }
    std::sort(by_start_.begin(), by_start_.end(),
              [](const entry& a, const entry& b) { return a.start < b.start; });
    for (std::size_t k = 1; k < by_start_.size(); ++k)
      by_start_[k].reach = std::max(by_start_[k].reach, by_start_[k - 1].reach);
  }

  /// Calls f(number) for each output within `margin` bytes of `x`, and perhaps for others.
  template <class F>
  void for_each_near(const array& x, std::int64_t margin, F f) const {
    for (std::size_t i = 0; count_ <= few && i < count_; ++i) f(i);
    if (by_start_.empty() || !x.memory) return;
    entry own = entry_for(x, 0);
    own.start.second -= margin;
    own.reach.second += margin;
    auto next = std::partition_point(by_start_.begin(), by_start_.end(),
                                     [&](const entry& e) { return e.start < own.reach; });
    while (next != by_start_.begin() && (--next)->reach > own.start) f(next->output);
  }

 private:
  static constexpr std::size_t few = 16;  // searched faster than sorted

  using address = std::pair<std::int64_t, std::int64_t>;  // a space, and a byte in it

  struct entry {
    address start;
    address reach;  // the furthest end of this and all earlier entries
    std::size_t output;
  };

  static entry entry_for(const array& x, std::size_t output) {
    const auto at = [&](std::int64_t position) {
      return address(address_of(x.memory->space), x.memory->origin + position * size_of(x.type));
    };
    const auto [low, high] = x.layout.span();
    return {at(low), at(high), output};
  }

  std::size_t count_;
  vector<entry> by_start_;
};

}  // namespace samebits::detail
