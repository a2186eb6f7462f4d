#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "rows.hpp"

namespace samebits {
class opencl;
}  // namespace samebits

namespace bench {

/// Something to time: `start` may return before its work is done, and `finish` waits for it.
struct activity {
  std::function<void()> start;
  std::function<void()> finish = [] {};
};

/// An activity, and the one against which it is measured.
struct contest {
  activity subject;
  activity baseline;
  s64 bytes = 0;  ///< What the subject must read and write.
};

/// Registers a benchmark that times both sides in turn. Its counters are medians: `us` for a run,
/// `GB/s`, and `share`, the baseline's time as a percentage of the subject's.
void add_contest(const std::string& name, int target, const std::function<contest()>& prepare);

const sb::opencl& device();

/// The size of a large tensor, which no cache holds.
s64 large_bytes();

/// Plain copies that read and write `bytes` in all.
activity device_copy(s64 bytes);
activity host_copy(s64 bytes);

void add_runtime_rows();
void add_cpu_peer_rows();

}  // namespace bench
