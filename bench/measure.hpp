#pragma once

#include <cstdint>
#include <functional>
#include <map>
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

  /// More counters, by name.
  std::map<std::string, double> facts{};

  /// The sides have threads of their own, which spin for a while after their work. So each side
  /// waits for the other's to sleep.
  bool has_rival_threads = false;
};

/// Registers a benchmark that times both sides in turn. Its counters are medians: `us` for a run,
/// `GB/s`, and `share`, the baseline's time as a percentage of the subject's.
void add_contest(const std::string& name, int target, const std::function<contest()>& prepare);

const sb::opencl& device();
bool device_is_gpu();

/// `target` if the device is a GPU, and otherwise none.
inline int on_gpu(int target) { return device_is_gpu() ? target : 0; }

/// `sb::cpu` with a thread for each core.
const sb::cpu& all_cores();

/// Throws unless `got` has the bits of `wanted`, or checks are turned off.
void require_same_bits(const sb::backend& on, const results& got, const results& wanted);

/// Throws unless `on` gives the bits of `sb::cpu`, or that of the oracle, or checks are turned off.
void require_right(const sb::backend& on, const results& x);

/// Makes a row's inputs on the device, and compares its results with those of `sb::cpu`.
results checked_on_device(const work& make);

/// Computes `x` again and again.
activity evaluation(const sb::backend& on, const results& x);

/// Each input and each result once, whatever the plan moves.
s64 bytes_of(const results& x);

/// The size of a large tensor, which no cache holds.
s64 large_bytes();

/// Plain copies that read and write `bytes` in all.
activity device_copy(s64 bytes);
activity host_copy(s64 bytes, int threads);

void add_camera_rows();
void add_decoder_rows();
void add_fixed16_rows();
void add_flushing_rows();
void add_frozen_rows();
void add_indexing_rows();
void add_planner_rows();
void add_quantized_rows();
void add_runtime_rows();
void add_cpu_peer_rows();
void add_gpu_product_rows();
void add_cpu_product_rows();

}  // namespace bench
