#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "samebits/cpu/backend.hpp"

namespace samebits {

/// What `verify` found: true if the device and the reference agree in every bit.
struct verification {
  std::string op{};  ///< The first operator that differs, or empty.
  dims index{};      ///< Of the first element of its result that differs.
  std::uint64_t device_bits = 0;
  std::uint64_t reference_bits = 0;
  std::size_t element_bytes = 0;

  explicit operator bool() const { return op.empty(); }

  std::string message() const {
    if (*this) return "the device and the reference agree in every bit";
    return format("{} differs at {}: the device gives {}, and the reference {}", op, index.str(),
                  detail::hex(device_bits, element_bytes),
                  detail::hex(reference_bits, element_bytes));
  }

  friend std::ostream& operator<<(std::ostream& out, const verification& report) {
    return out << report.message();
  }
};

namespace detail {

/// Runs an expression on a device and on the reference and, if they differ, each of its
/// operators alone on the reference's operands.
class verifier {
 public:
  explicit verifier(const backend& device) : device_(device) {}

  verification run(const node_ptr& root) {
    const array got = device_.download_untyped(device_.eval_untyped({root})[0]);
    const flat_graph graph(
        moved(root, [&](const array& x) { return device_.download_untyped(x); }));
    verification whole = compare("the fused kernel", got, on_host(graph.roots()[0]));
    if (whole) return whole;

    verification first;
    graph.rebuild([&](const node& x, std::vector<node_ptr> operands) {
      node_ptr alone = x.with(std::move(operands));
      if (!first || x.function() == nullptr) return alone;
      const array wanted = on_host(alone);
      const auto there = moved(alone, [&](const array& y) { return device_.upload_untyped(y); });
      first = compare(x.function()->name, device_.download_untyped(device_.eval_untyped(there)[0]),
                      wanted);
      return make_leaf(wanted);
    });
    return first ? whole : first;
  }

 private:
  template <class Copy>
  static std::vector<node_ptr> moved(const node_ptr& root, Copy copy) {
    return flat_graph({root}).rebuild([&](const node& x, std::vector<node_ptr> operands) {
      const auto* leaf = x.as<leaf_node>();
      return leaf ? make_leaf(copy(leaf->data)) : x.with(std::move(operands));
    });
  }

  array on_host(const node_ptr& x) const { return reference_.eval_untyped({x})[0]; }

  static verification compare(std::string_view name, const array& got, const array& wanted) {
    const std::byte* bytes = got.data();
    std::int64_t at = std::mismatch(bytes, bytes + got.bytes(), wanted.data()).first - bytes;
    if (at == got.bytes()) return {};
    verification report{std::string(name), got.shape(), 0, 0, facts(got.type).size};
    at /= size_of(got.type);
    std::memcpy(&report.device_bits, bytes + at * size_of(got.type), report.element_bytes);
    std::memcpy(&report.reference_bits, wanted.data() + at * size_of(got.type),
                report.element_bytes);
    for (std::size_t axis = got.shape().size(); axis-- > 0; at /= got.shape()[axis]) {
      report.index[axis] = at % got.shape()[axis];
    }
    return report;
  }

  const backend& device_;
  cpu reference_;
};

}  // namespace detail
}  // namespace samebits
