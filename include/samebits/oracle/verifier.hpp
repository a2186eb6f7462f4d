#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/oracle/verification.hpp"

namespace samebits::detail {

/// Whether the oracle can be expected to hold every value of a graph. A slice of a huge `pad`, or
/// the sum of a huge broadcast, is no trouble to a backend that fuses, but is to one that does not.
inline bool suits_oracle(const flat_graph& graph) {
  constexpr std::int64_t always_fine = 1 << 27;
  constexpr std::int64_t most_growth = 8;
  std::int64_t largest_tensor = graph.roots()[0]->count();
  for (const array* x : graph.tensors()) {
    if (x->bytes() > 0)
      largest_tensor = std::max(largest_tensor, x->layout.span().second - x->layout.span().first);
  }
  const auto fits = [&](const node* x) {
    return x->count() <= always_fine || x->count() / most_growth <= largest_tensor;
  };
  return std::all_of(graph.nodes().begin(), graph.nodes().end(), fits);
}

/// Of two dense host tensors of one shape and dtype, which `name` computed.
inline verification compare_bits(std::string_view name, const array& got, const array& wanted) {
  const std::byte* bytes = got.data();
  std::int64_t at = std::mismatch(bytes, bytes + got.bytes(), wanted.data()).first - bytes;
  if (at == got.bytes()) return {};
  verification report{std::string(name), got.shape(), 0, 0, facts(got.type).size};
  at /= size_of(got.type);
  std::memcpy(&report.device_bits, bytes + at * size_of(got.type), report.element_bytes);
  std::memcpy(&report.reference_bits, wanted.data() + at * size_of(got.type), report.element_bytes);
  for (std::size_t axis = got.shape().size(); axis-- > 0; at /= got.shape()[axis]) {
    report.index[axis] = at % got.shape()[axis];
  }
  return report;
}

/// Runs an expression on a device and on a reference, which is a backend of the host, and, if they
/// differ, each of its operators alone on the reference's operands.
class verifier {
 public:
  verifier(const backend& device, const backend& reference)
      : device_(device), reference_(reference) {}

  verification run(const node_ptr& root) {
    const array got = device_.download_untyped(device_.eval_untyped({root})[0]);
    const flat_graph graph(
        moved(root, [&](const array& x) { return device_.download_untyped(x); }));
    verification whole = compare_bits("the fused kernel", got, on_host(graph.roots()[0]));
    if (whole) return whole;

    verification first;
    graph.rebuild([&](const node& x, std::vector<node_ptr> operands) {
      node_ptr alone = x.with(std::move(operands));
      if (!first || x.function() == nullptr) return alone;
      const array wanted = on_host(alone);
      const auto there = moved(alone, [&](const array& y) { return device_.upload_untyped(y); });
      first = compare_bits(x.function()->name,
                           device_.download_untyped(device_.eval_untyped(there)[0]), wanted);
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

  const backend& device_;
  const backend& reference_;
};

}  // namespace samebits::detail
