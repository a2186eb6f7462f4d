#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "samebits/opencl/memory.hpp"
#include "samebits/opencl/planner.hpp"

namespace samebits::detail {

/// The tensors of one run of a graph, and what of them a plan depends on. A tensor without memory
/// stands for one that starts a pooled buffer.
class binding {
 public:
  binding(std::span<const array* const> inputs, std::span<const array> outputs)
      : inputs_(inputs), outputs_(outputs) {}

  /// The input or output that a kernel uses.
  const array& tensor_of(const memory_use& use) const {
    return use.is == memory_use::kind::input ? *inputs_[use.index] : outputs_[use.index];
  }

  /// The position that the kernel adds to that tensor's pointer.
  std::int64_t base_of(const memory_use& use) const {
    const array& x = tensor_of(use);
    return base(x, use.is == memory_use::kind::input && borders_output(x));
  }

  /// Adds bytes that are equal for bindings that the same plan serves.
  void describe(key& to) const {
    for_each_placement([&](const placement& p) {
      to << p.layout.strides << p.layout.offset << p.grain
         << static_cast<std::int64_t>(p.shared.how) << static_cast<std::int64_t>(p.shared.output)
         << static_cast<std::int64_t>(p.twin);
    });
  }

  plan make_plan(const flat_graph& graph, const device_profile& device,
                 const kernel_libraries& libraries) const {
    std::vector<placement> all;
    for_each_placement([&](const placement& p) { all.push_back(p); });
    const std::span<const placement> both(all);
    return planner::make(graph, device, libraries, both.first(inputs_.size()),
                         both.last(outputs_.size()));
  }

  /// f(storage, whether it is written) for each tensor that has elements.
  template <class F>
  void for_each_storage(F f) const {
    for (const array* x : inputs_) {
      if (x->bytes() > 0) f(device_side(*x), false);
    }
    for (const array& x : outputs_) {
      if (x.bytes() > 0) f(device_side(x), true);
    }
  }

 private:
  /// Inputs, then outputs.
  template <class F>
  void for_each_placement(F f) const {
    overlap any = overlap::none;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      placement p = place(*inputs_[i], borders_output(*inputs_[i]));
      p.twin = twin_of(i);
      p.shared = sharing_of(*inputs_[i], outputs_);
      any = std::max(any, p.shared.how);
      f(p);
    }
    for (const array& out : outputs_) {
      placement p = place(out, false);
      p.shared.how = any;
      f(p);
    }
  }

  /// Loads may stray from a tensor's first element down to its base, and up to the end of its last
  /// chunk. The base is a whole number of chunks in every dtype, unless loads must be `confined`.
  static std::int64_t base(const array& x, bool confined) {
    return confined ? x.layout.span().first : x.layout.span().first & -chunk_bytes;
  }

  /// Whether `x` is apart from the outputs, but so near one that stray loads would race with
  /// stores.
  bool borders_output(const array& x) const {
    const auto borders = [&](const array& out) {
      if (!may_overlap(x, out) || overlap_of(x, out) != overlap::none) return false;
      layout strayed = layout::dense({x.layout.span().second + chunk_bytes - base(x, false)});
      strayed.offset = base(x, false);
      return overlap_of(x.with(strayed), out) != overlap::none;
    };
    return std::any_of(outputs_.begin(), outputs_.end(), borders);
  }

  static placement place(const array& x, bool confined) {
    placement p{x.layout};
    const auto [low, high] = x.layout.span();
    if (!x.on_device() || x.bytes() == 0) {
      p.layout.offset -= low;
      return p;
    }
    p.layout.offset -= base(x, confined);
    const device_storage& memory = device_side(x);
    p.grain = memory.alignment;
    if (confined) p.grain = std::gcd(p.grain, std::gcd(low, high) * size_of(x.type));
    while (divide_up(high * size_of(x.type), p.grain) * p.grain > memory.bytes) p.grain /= 2;
    return p;
  }

  /// A recent input that is the same tensor is loaded once for both.
  std::size_t twin_of(std::size_t i) const {
    constexpr std::size_t recent = 64;
    const array& x = *inputs_[i];
    for (std::size_t j = i - std::min(i, recent); x.memory && j < i; ++j) {
      const array& y = *inputs_[j];
      if (y.memory == x.memory && y.type == x.type && y.layout == x.layout) return j;
    }
    return i;
  }

  std::span<const array* const> inputs_;
  std::span<const array> outputs_;
};

}  // namespace samebits::detail
