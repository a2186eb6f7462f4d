#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "samebits/support/text.hpp"

namespace samebits {
namespace detail {

struct explained_plan {
  struct launch {
    std::string source;
    std::size_t work_items;
    std::size_t work_group;
  };

  std::vector<launch> launches;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
  std::int64_t temporary_bytes = 0;
};

}  // namespace detail

/// How a device would compute an expression.
class explanation {
 public:
  explicit explanation(detail::explained_plan planned) : plan_(std::move(planned)) {}

  std::size_t kernel_count() const { return plan_.launches.size(); }

  /// The different programs among those kernels, each of which is built once.
  std::size_t program_count() const {
    std::unordered_set<std::string_view> sources;
    for (const auto& launch : plan_.launches) sources.insert(launch.source);
    return sources.size();
  }

  /// Each kernel counts each of its tensors once, temporaries included.
  std::int64_t bytes_read() const { return plan_.bytes_read; }
  std::int64_t bytes_written() const { return plan_.bytes_written; }
  std::int64_t bytes_moved() const { return bytes_read() + bytes_written(); }

  /// The memory that a run takes besides its inputs and outputs.
  std::int64_t temporary_bytes() const { return plan_.temporary_bytes; }

  /// The OpenCL C of all kernels, in the order in which they run.
  std::string source() const {
    std::string text;
    for (const auto& launch : plan_.launches) text += launch.source;
    return text;
  }

  friend std::ostream& operator<<(std::ostream& out, const explanation& x) {
    out << format("kernels: {}, bytes read: {}, bytes written: {}\n", x.kernel_count(),
                  x.bytes_read(), x.bytes_written());
    for (std::size_t i = 0; i < x.kernel_count(); ++i) {
      const auto& k = x.plan_.launches[i];
      out << format("\n// Kernel {}: {} work-items in groups of {}\n{}", i + 1, k.work_items,
                    k.work_group, k.source);
    }
    return out;
  }

 private:
  detail::explained_plan plan_;
};

}  // namespace samebits
