#pragma once

#include <mpi.h>

#include <array>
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

/// The processes of a communicator. It uses only collective calls, which cannot meet the caller's
/// own messages, so all ranks must make the same calls in the same order.
class ranks {
 public:
  ranks(std::string_view who, MPI_Comm communicator) : who_(who), communicator_(communicator) {
    int has_started = 0;
    int has_ended = 0;
    check(MPI_Initialized(&has_started));
    check(MPI_Finalized(&has_ended));
    if (has_started == 0 || has_ended != 0) fail(who, "call it between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL) fail(who, "the communicator is MPI_COMM_NULL");
    int has_two_groups = 0;
    check(MPI_Comm_test_inter(communicator, &has_two_groups));
    if (has_two_groups != 0) fail(who, "this is an intercommunicator; use MPI_Intercomm_merge");
    check(MPI_Comm_rank(communicator, &own_));
    check(MPI_Comm_size(communicator, &count_));
  }

  std::string_view who() const { return who_; }
  std::size_t own() const { return static_cast<std::size_t>(own_); }
  std::size_t count() const { return static_cast<std::size_t>(count_); }

  /// Each rank's `value`.
  template <class T>
  std::vector<T> gather(const T& value) const {
    std::vector<T> all(count());
    check(MPI_Allgather(&value, sizeof value, MPI_BYTE, all.data(), sizeof value, MPI_BYTE,
                        communicator_));
    return all;
  }

  /// Each rank has filled its own range of `data`, and gets all the others.
  void complete(void* data, const byte_ranges& ranges) const {
    check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, data, ranges.counts.data(),
                         ranges.starts.data(), MPI_BYTE, communicator_));
  }

  /// Each rank sends a range to each.
  void exchange(const void* from, const byte_ranges& sent, void* to, const byte_ranges& got) const {
    check(MPI_Alltoallv(from, sent.counts.data(), sent.starts.data(), MPI_BYTE, to,
                        got.counts.data(), got.starts.data(), MPI_BYTE, communicator_));
  }

  /// The `text` that one rank has.
  std::string text_of(std::size_t rank, std::string text) const {
    auto size = static_cast<int>(text.size());
    check(MPI_Bcast(&size, 1, MPI_INT, static_cast<int>(rank), communicator_));
    text.resize(static_cast<std::size_t>(size));
    check(MPI_Bcast(text.data(), size, MPI_CHAR, static_cast<int>(rank), communicator_));
    return text;
  }

  /// Throws the `failure` of one rank.
  [[noreturn]] void fail_as(std::size_t rank, const std::optional<std::string>& failure) const {
    fail(who_, "on rank {}: {}", rank, text_of(rank, failure.value_or("")));
  }

 private:
  /// By default MPI ends the program itself.
  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int size = 0;
    MPI_Error_string(status, text.data(), &size);
    fail(who_, "MPI failed: {}", text.data());
  }

  std::string_view who_;
  MPI_Comm communicator_;
  int own_ = 0;
  int count_ = 0;
};

}  // namespace samebits::detail
