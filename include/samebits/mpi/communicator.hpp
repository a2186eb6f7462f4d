#pragma once

#include <mpi.h>

#include <array>
#include <string_view>

#include "samebits/mpi/ranks.hpp"

namespace samebits::detail {

/// The ranks of a communicator of MPI's.
class mpi_ranks final : public ranks {
 public:
  mpi_ranks(std::string_view who, MPI_Comm communicator)
      : ranks(who, asked(who, communicator, MPI_Comm_rank),
              asked(who, communicator, MPI_Comm_size)),
        communicator_(communicator) {
    if (asked(who, communicator, MPI_Comm_test_inter) != 0)
      fail(who, "this is an intercommunicator; use MPI_Intercomm_merge");
  }

  void complete(void* data, const byte_ranges& ranges) const override {
    check(who(), MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, data, ranges.counts.data(),
                                ranges.starts.data(), MPI_BYTE, communicator_));
  }

  void exchange(const void* from, const byte_ranges& sent, void* to,
                const byte_ranges& got) const override {
    check(who(), MPI_Alltoallv(from, sent.counts.data(), sent.starts.data(), MPI_BYTE, to,
                               got.counts.data(), got.starts.data(), MPI_BYTE, communicator_));
  }

 private:
  static int asked(std::string_view who, MPI_Comm communicator, int (*question)(MPI_Comm, int*)) {
    int has_started = 0;
    int has_ended = 0;
    check(who, MPI_Initialized(&has_started));
    check(who, MPI_Finalized(&has_ended));
    if (has_started == 0 || has_ended != 0) fail(who, "call it between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL) fail(who, "the communicator is MPI_COMM_NULL");
    int answer = 0;
    check(who, question(communicator, &answer));
    return answer;
  }

  /// By default MPI ends the program itself.
  static void check(std::string_view who, int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int size = 0;
    MPI_Error_string(status, text.data(), &size);
    fail(who, "MPI failed: {}", text.data());
  }

  MPI_Comm communicator_;
};

}  // namespace samebits::detail
