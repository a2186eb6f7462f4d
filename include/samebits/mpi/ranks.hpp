#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/core/error.hpp"
#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// Where each rank's bytes lie in one buffer.
struct byte_ranges {
  std::vector<int> counts;
  std::vector<int> starts;
  int total = 0;

  void add(std::int64_t bytes) {
    starts.push_back(total);
    counts.push_back(static_cast<int>(bytes));
    total += counts.back();
  }
};

/// What `work` threw, if anything. A rank that fails must still take part in what the others wait
/// for, and then all throw together.
inline std::optional<std::string> failure_of(function_ref<void()> work) try {
  work();
  return std::nullopt;
} catch (const std::exception& fault) {
  return fault.what();
}

/// The processes that work together. They use only collective calls, which cannot meet the caller's
/// own messages, so all ranks must make the same calls in the same order. C++ makes them through
/// MPI's library, and Python through mpi4py.
class ranks {
 public:
  ranks(std::string_view who, int own, int count) : who_(who), own_(own), count_(count) {}

  std::string_view who() const { return who_; }
  std::size_t own() const { return static_cast<std::size_t>(own_); }
  std::size_t count() const { return static_cast<std::size_t>(count_); }

  /// Each rank has filled its own range of `data`, and gets all the others.
  virtual void complete(void* data, const byte_ranges& ranges) const = 0;

  /// Each rank sends a range to each.
  virtual void exchange(const void* from, const byte_ranges& sent, void* to,
                        const byte_ranges& got) const = 0;

  /// Each rank's `value`.
  template <class T>
  std::vector<T> gather(const T& value) const {
    std::vector<T> all(count(), value);
    byte_ranges ranges;
    for (std::size_t rank = 0; rank < count(); ++rank) ranges.add(sizeof value);
    complete(all.data(), ranges);
    return all;
  }

  /// The `text` that one rank has.
  std::string text_of(std::size_t source, std::string text) const {
    text.resize(gather(text.size())[source]);
    byte_ranges ranges;
    for (std::size_t rank = 0; rank < count(); ++rank)
      ranges.add(rank == source ? std::ssize(text) : 0);
    complete(text.data(), ranges);
    return text;
  }

  /// Throws the `failure` of one rank.
  [[noreturn]] void fail_as(std::size_t rank, const std::optional<std::string>& failure) const {
    fail(who_, "on rank {}: {}", rank, text_of(rank, failure.value_or("")));
  }

 protected:
  ~ranks() = default;

 private:
  std::string_view who_;
  int own_;
  int count_;
};

}  // namespace samebits::detail
