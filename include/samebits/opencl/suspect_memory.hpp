#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "samebits/core/storage.hpp"
#include "samebits/opencl/faults.hpp"

namespace samebits::detail {

/// The runs from which each part of a buffer was computed. Any thread may call any member.
///
/// A part is a range of bytes, so a view with gaps makes those suspect too. A write clears a part
/// if it has no gaps itself, or is through that same view.
class suspect_memory {
 public:
  /// Those of the bytes from `first` up to `stop`.
  suspect_runs of(std::int64_t first, std::int64_t stop) const {
    suspect_runs found;
    if (!has_any_) return found;
    const std::lock_guard lock(mutex_);
    for (const part& p : parts_) {
      if (p.first < stop && first < p.stop) found.add(p.runs);
    }
    return found;
  }

  suspect_runs of(const array& x) const {
    if (!has_any_) return {};
    const part all = part_for(x, {});
    return of(all.first, all.stop);
  }

  /// Notes that some elements of `x` have been computed from `runs`.
  void add(const array& x, const suspect_runs& runs) {
    if (runs.empty()) return;
    const std::lock_guard lock(mutex_);
    parts_.push_back(part_for(x, runs));
    tidy();
  }

  /// Notes that every element of `x` has been computed from `runs`, and from no others.
  void replace(const array& x, const suspect_runs& runs) {
    if (!has_any_) return add(x, runs);
    const part written = part_for(x, runs);
    const bool has_gaps = written.stop - written.first != x.bytes();
    const std::lock_guard lock(mutex_);
    for (const part& p : std::exchange(parts_, {written})) {
      if (has_gaps) {
        if (p.view != written.view || p.first != written.first) parts_.push_back(p);
      } else {
        parts_.push_back({p.first, std::min(p.stop, written.first), p.view, p.runs});
        parts_.push_back({std::max(p.first, written.stop), p.stop, p.view, p.runs});
      }
    }
    tidy();
  }

 private:
  struct part {
    std::int64_t first;
    std::int64_t stop;
    layout view;
    suspect_runs runs;
  };

  static part part_for(const array& x, const suspect_runs& runs) {
    const auto [low, high] = x.layout.span();
    return {low * size_of(x.type), high * size_of(x.type), x.layout, runs};
  }

  /// Drops what is sound. Too many parts become one, so that a write takes a bounded time.
  void tidy() {
    constexpr std::size_t most_parts = 16;
    for (part& p : parts_) p.runs.keep_only(&fault_page::open);
    parts_.erase_if([](const part& p) { return p.first >= p.stop || p.runs.empty(); });
    if (parts_.size() > most_parts) {
      part all{parts_[0].first, parts_[0].stop, {}, {}};
      for (const part& p : parts_) {
        all.first = std::min(all.first, p.first);
        all.stop = std::max(all.stop, p.stop);
        all.runs.add(p.runs);
      }
      parts_ = {all};
    }
    has_any_ = !parts_.empty();
  }

  mutable std::mutex mutex_;
  vector<part> parts_;
  std::atomic<bool> has_any_ = false;
};

}  // namespace samebits::detail
