#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include "samebits/opencl/memory.hpp"
#include "samebits/plan/placement.hpp"
#include "samebits/plan/plan.hpp"

namespace samebits::detail {

/// The device tensors of one run of a graph, and what of them a plan depends on.
class binding {
 public:
  binding(std::span<const array* const> inputs, std::span<const array> outputs)
      : tensors_{inputs, outputs} {}

  /// An input or an output.
  const array& tensor_of(const buffer_id& buffer) const {
    return buffer.is == buffer_id::role::input ? *tensors_.inputs[buffer.index]
                                               : tensors_.outputs[buffer.index];
  }

  /// The position that a kernel adds to that tensor's pointer.
  std::int64_t base_of(const buffer_id& buffer) const {
    const array& x = tensor_of(buffer);
    return base(x, buffer.is == buffer_id::role::input && borders_output(x));
  }

  /// Adds bytes that are equal for bindings that the same plan serves.
  void describe(key& to) const {
    tensors_.for_each_placement([&](const array& x, bool is_output) { return place(x, is_output); },
                                [&](const placement& p) { to << p; });
  }

  placements placed() const {
    return tensors_.placed([&](const array& x, bool is_output) { return place(x, is_output); });
  }

  /// f(tensor, whether it is written) for each tensor that has elements, the inputs first.
  template <class F>
  void for_each_tensor(F f) const {
    for (const array* x : tensors_.inputs) {
      if (x->bytes() > 0) f(*x, false);
    }
    for (const array& x : tensors_.outputs) {
      if (x.bytes() > 0) f(x, true);
    }
  }

 private:
  /// Loads may stray from a tensor's first element down to its base, and up to the end of its last
  /// chunk. The base is a whole number of chunks in every dtype, unless loads must be `confined`.
  static std::int64_t base(const array& x, bool confined) {
    return confined ? x.layout.span().first : x.layout.span().first & -chunk_bytes;
  }

  /// Whether `x` is apart from an output, but so near it that stray loads would race with stores.
  bool borders_output(const array& x) const {
    const auto borders = [&](const array& out) {
      if (!may_overlap(x, out) || overlap_of(x, out) != overlap::none) return false;
      layout strayed = layout::dense({x.layout.span().second + chunk_bytes - base(x, false)});
      strayed.offset = base(x, false);
      return overlap_of(x.with(strayed), out) != overlap::none;
    };
    bool found = false;
    tensors_.nearby.for_each_near(x, chunk_bytes * size_of(x.type),
                                  [&](std::size_t i) { found |= borders(tensors_.outputs[i]); });
    return found;
  }

  placement place(const array& x, bool is_output) const {
    placement p{x.layout, chunk_bytes};
    const auto [low, high] = x.layout.span();
    if (!x.on_device() || x.bytes() == 0) {
      p.layout.offset -= low;
      return p;
    }
    const bool borders = (!is_output || tensors_.outputs.size() > 1) && borders_output(x);
    const bool confined = borders && !is_output;
    const device_storage& memory = device_side(x);
    p.layout.offset -= base(x, confined);
    p.readable = !borders && (memory.flags & CL_MEM_WRITE_ONLY) == 0;
    p.alignment = memory.alignment;
    if (confined) p.alignment = std::gcd(p.alignment, std::gcd(low, high) * size_of(x.type));
    while (round_up(high * size_of(x.type), p.alignment) > memory.bytes) p.alignment /= 2;
    return p;
  }

  run_tensors tensors_;
};

}  // namespace samebits::detail
