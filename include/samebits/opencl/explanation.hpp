#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>

#include "samebits/opencl/planner.hpp"

namespace samebits {

/// How a device would compute an expression.
class explanation {
 public:
  explicit explanation(detail::plan planned) : plan_(std::move(planned)) {}

  std::size_t kernel_count() const { return plan_.launches.size(); }

  /// Each kernel counts each of its tensors once, temporaries included.
  std::int64_t bytes_read() const { return plan_.bytes_read; }
  std::int64_t bytes_written() const { return plan_.bytes_written; }
  std::int64_t bytes_moved() const { return bytes_read() + bytes_written(); }

  /// The OpenCL C of all kernels, in the order in which they run.
  std::string source() const {
    std::string text;
    for (const detail::plan::launch& launch : plan_.launches) text += launch.kernel.source;
    return text;
  }

  friend std::ostream& operator<<(std::ostream& out, const explanation& x) {
    out << format("kernels: {}, bytes read: {}, bytes written: {}\n", x.kernel_count(),
                  x.bytes_read(), x.bytes_written());
    for (std::size_t i = 0; i < x.kernel_count(); ++i) {
      const detail::kernel_plan& k = x.plan_.launches[i].kernel;
      out << format("\n// Kernel {}: {} work-items in groups of {}\n{}", i + 1, k.items, k.group,
                    k.source);
    }
    return out;
  }

 private:
  detail::plan plan_;
};

}  // namespace samebits
