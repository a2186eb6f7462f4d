#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "samebits/cpu.hpp"

namespace bench {

namespace sb = samebits;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

/// Makes a row's inputs, on the backend that is measured.
class inputs {
 public:
  inputs(const sb::backend& on, s64 bytes) : on_(on), bytes_(bytes) {}

  /// A shape of `inner`, with an axis in front that makes a tensor of T large.
  template <class T>
  sb::shape large(const sb::shape& inner = {}) const {
    const s64 each = inner.count() * static_cast<s64>(sizeof(T));
    return sb::detail::followed_by({(bytes_ + each - 1) / each}, inner);
  }

  /// Random bits or, of floats, values from -4 to 4.
  template <class T>
  sb::tensor<T> random(const sb::shape& shape) {
    const sb::expr<u32> bits = noise(shape);
    if constexpr (sb::integer<T>) {
      return on_.eval(sb::cast<T>(bits));
    } else {
      return on_.eval(sb::cast<T>(sb::cast<float>(bits) * 0x1p-29F - 4.F));
    }
  }

  template <class T>
  sb::tensor<T> random_large(const sb::shape& inner = {}) {
    return random<T>(large<T>(inner));
  }

  const sb::backend& backend() const { return on_; }

 private:
  sb::expr<u32> noise(const sb::shape& shape);

  const sb::backend& on_;
  s64 bytes_;
  u32 seed_ = 0;
};

/// What a row computes: one expression, or several in one `eval`.
struct results {
  template <sb::operand... Xs>
  results(const Xs&... xs) : roots{sb::detail::node_of(xs)...} {}
  std::vector<sb::detail::node_ptr> roots;
};

using work = std::function<results(inputs&)>;

/// A row on the device. `target` is its share of a copy on a GPU, in percent, or 0 for none.
void add_row(const std::string& name, int target, const work& make);

/// A row on one thread of `sb::cpu`.
void add_reference_row(const std::string& name, const work& make);

/// A row on every thread of `sb::cpu`. `target` is its share of a copy on as many, or 0 for none.
void add_cpu_row(const std::string& name, int target, const work& make);

/// The same, and a row on the device, with that target if the device is a CPU.
void add_row_for_cpus(const std::string& name, int target, const work& make);

void add_elementwise_rows();
void add_elementary_rows();
void add_reduction_rows();
void add_job_rows();

}  // namespace bench
