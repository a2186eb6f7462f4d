#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

  const array& input(std::size_t i) const { return *inputs_[i]; }
  const array& output(std::size_t i) const { return outputs_[i]; }
  std::size_t output_count() const { return outputs_.size(); }

  /// The position that a kernel adds to the pointer of `x`: whole chunks in every dtype.
  static std::int64_t base(const array& x) { return x.layout.span().first & -chunk_bytes; }

  /// Adds bytes that are equal for bindings that the same plan serves.
  void describe(key& to) const {
    for_each_placement([&](const placement& p) {
      to << p.layout.strides << p.layout.offset << p.grain
         << static_cast<std::int64_t>(p.with_output) << static_cast<std::int64_t>(p.twin);
    });
  }

  plan make_plan(const flat_graph& graph, const device_profile& device,
                 const kernel_libraries& libraries) const {
    std::vector<placement> all;
    for_each_placement([&](const placement& p) { all.push_back(p); });
    const std::span<const placement> both(all);
    return planner(device, libraries, both.first(inputs_.size()), both.last(outputs_.size()))
        .make(graph);
  }

  template <class F>
  void for_each_storage(F f) const {
    for (const array* x : inputs_) {
      if (x->on_device()) f(device_side(*x));
    }
    for (const array& x : outputs_) {
      if (x.on_device()) f(device_side(x));
    }
  }

 private:
  /// Inputs, then outputs. Only `assign` can have overlap, and it has one output.
  template <class F>
  void for_each_placement(F f) const {
    overlap any = overlap::none;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      placement p = place(input(i));
      p.twin = twin_of(i);
      if (input(i).memory && outputs_[0].memory) p.with_output = overlap_of(input(i), outputs_[0]);
      any = std::max(any, p.with_output);
      f(p);
    }
    for (const array& out : outputs_) {
      placement p = place(out);
      p.with_output = any;
      f(p);
    }
  }

  static placement place(const array& x) {
    placement p{x.layout};
    const auto [low, high] = x.layout.span();
    if (!x.on_device() || x.bytes() == 0) {
      p.layout.offset -= low;
      return p;
    }
    p.layout.offset -= base(x);
    const device_storage& memory = device_side(x);
    p.grain = memory.alignment;
    while (divide_up(high * size_of(x.type), p.grain) * p.grain > memory.bytes) p.grain /= 2;
    return p;
  }

  /// A recent input that is the same tensor is loaded once for both.
  std::size_t twin_of(std::size_t i) const {
    constexpr std::size_t recent = 64;
    const array& x = input(i);
    for (std::size_t j = i - std::min(i, recent); x.memory && j < i; ++j) {
      const array& y = input(j);
      if (y.memory == x.memory && y.type == x.type && y.layout == x.layout) return j;
    }
    return i;
  }

  std::span<const array* const> inputs_;
  std::span<const array> outputs_;
};

}  // namespace samebits::detail
