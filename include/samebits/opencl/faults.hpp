#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "samebits/graph/kinds/check.hpp"
#include "samebits/opencl/events.hpp"
#include "samebits/support/float_environment.hpp"

// A kernel that meets a bad index writes to its run's record in device memory. Nothing waits for
// that. Instead each tensor knows the runs that it was computed from, and their records are read
// when the host wants its values. A fault stays with the values until they are written again.
namespace samebits::detail {

using rule_list = std::shared_ptr<const vector<index_rule>>;

/// The records of a number of runs of one backend. Any thread may call any member.
class fault_page {
 public:
  static constexpr std::size_t size = 1024;
  using runs = std::bitset<size>;

  explicit fault_page(std::shared_ptr<const home_queue> home)
      : home_(std::move(home)), records_(size), buffer_(translating_errors("run", [&] {
          return compute::buffer(home_->context, size * sizeof(record),
                                 CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, records_.data());
        })) {}

  const compute::buffer& buffer() const { return buffer_; }

  /// The record of the next run, which is `size` if the page is full.
  std::size_t next() const {
    const std::lock_guard lock(mutex_);
    return launched_.size();
  }

  /// Notes that the next run has been launched. `done` is null if it is on the backend's own queue.
  void add(rule_list rules, const compute::event& done) {
    const std::lock_guard lock(mutex_);
    open_.set(launched_.size());
    launched_.push_back({std::move(rules), done});
  }

  /// The runs that have met a bad index, or may have.
  runs open() const {
    const std::lock_guard lock(mutex_);
    return open_;
  }

  /// Waits for these runs, and reads their records.
  void settle(runs wanted) {
    std::unique_lock lock(mutex_);
    wanted &= open_;
    vector<compute::event> elsewhere;
    std::size_t first = size;
    std::size_t stop = 0;
    for (std::size_t i = 0; i < launched_.size(); ++i) {
      if (!wanted[i]) continue;
      elsewhere.push_back(launched_[i].done);
      first = std::min(first, i);
      stop = i + 1;
    }
    lock.unlock();
    if (stop == 0) return;

    const default_float_environment environment;
    for (const compute::event& done : elsewhere) wait_for(done);
    vector<record> seen(stop - first);
    check("run",
          clEnqueueReadBuffer(home_->queue, buffer_.get(), CL_TRUE, first * sizeof(record),
                              seen.size() * sizeof(record), seen.data(), 0, nullptr, nullptr));
    lock.lock();
    for (std::size_t i = first; i < stop; ++i) {
      if (!wanted[i]) continue;
      records_[i] = seen[i - first];
      if (records_[i].rule == 0) open_.reset(i);
    }
  }

  /// A bad index, and the rule that refuses it.
  using fault = std::pair<index_rule, std::int64_t>;

  /// The first fault of these runs that `settle` has found. They all count as reported from now on.
  std::optional<fault> report(const runs& wanted) {
    const std::lock_guard lock(mutex_);
    std::optional<fault> found;
    for (std::size_t i = 0; i < launched_.size(); ++i) {
      if (!wanted[i] || records_[i].rule == 0) continue;
      reported_.set(i);
      if (!found) found.emplace((*launched_[i].rules)[records_[i].rule - 1], records_[i].index);
    }
    return found;
  }

  /// The open runs whose fault has not been thrown yet.
  runs unreported() const {
    const std::lock_guard lock(mutex_);
    return open_ & ~reported_;
  }

 private:
  /// As kernels/targets/faults.cl writes it.
  struct record {
    std::uint32_t rule = 0;
    std::uint32_t unused = 0;
    std::int64_t index = 0;
  };

  struct launch {
    rule_list rules;
    compute::event done;
  };

  std::shared_ptr<const home_queue> home_;
  vector<record> records_;
  compute::buffer buffer_;
  mutable std::mutex mutex_;
  vector<launch> launched_;
  runs open_;
  runs reported_;
};

/// Runs that may have met a bad index.
class suspect_runs {
 public:
  bool empty() const { return entries_.empty(); }

  void add(const std::shared_ptr<fault_page>& page, const fault_page::runs& runs) {
    const auto known = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const entry& e) { return e.page == page; });
    (known != entries_.end() ? *known : entries_.emplace_back(entry{page, {}})).runs |= runs;
  }

  void add(const suspect_runs& others) {
    for (const entry& e : others.entries_) add(e.page, e.runs);
  }

  /// Forgets all but those that a member of their page names.
  void keep_only(fault_page::runs (fault_page::*named)() const) {
    for (entry& e : entries_) e.runs &= (*e.page.*named)();
    entries_.erase_if([](const entry& e) { return e.runs.none(); });
  }

  /// Waits for them, and throws if one has met a bad index.
  void require_no_fault() const {
    for (const entry& e : entries_) e.page->settle(e.runs);
    require_no_known_fault();
  }

  /// The same, but it does not wait.
  void require_no_known_fault() const {
    std::optional<fault_page::fault> first;
    for (const entry& e : entries_) {
      if (const auto found = e.page->report(e.runs); !first) first = found;
    }
    if (first) first->first.refuse(first->second);
  }

 private:
  struct entry {
    std::shared_ptr<fault_page> page;
    fault_page::runs runs;
  };

  vector<entry> entries_;
};

}  // namespace samebits::detail
