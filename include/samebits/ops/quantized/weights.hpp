#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "samebits/graph/any_expr.hpp"
#include "samebits/graph/backend.hpp"
#include "samebits/ops/quantized/formats.hpp"
#include "samebits/support/linkage.hpp"

namespace samebits {

/// A matrix of (outputs, inputs) quantized weights on a backend. It never changes, and its copies
/// share it. See docs/quantized.md.
class quantized_weights {
 public:
  /// From the bytes of a GGUF tensor, which are its rows in turn.
  SAMEBITS_INLINE static quantized_weights from_gguf(const backend& on, gguf_type type,
                                                     std::span<const std::byte> bytes,
                                                     const samebits::shape& extents);

  /// From the inputs of ONNX's MatMulNBits, as host tensors: `levels` and `zero_points` are bytes,
  /// and `scales` are `half` or `float`.
  SAMEBITS_INLINE static quantized_weights from_onnx(
      const backend& on, const onnx_blocks& blocks, const samebits::shape& extents,
      const any_tensor& levels, const any_tensor& scales,
      const std::optional<any_tensor>& zero_points = {});

  /// `panels` is a leaf, of bytes in that format.
  quantized_weights(detail::node_ptr panels, const detail::weight_format& format,
                    const samebits::shape& extents)
      : panels_(std::move(panels)), format_(format), shape_(extents) {}

  const samebits::shape& shape() const { return shape_; }

  /// The memory that it takes.
  std::int64_t bytes() const { return untyped()->bytes(); }

  const detail::weight_format& format() const { return format_; }

  const detail::node_ptr& untyped() const {
    if (!panels_) detail::fail_moved_from("quantized_weights");
    return panels_;
  }

 private:
  detail::node_ptr panels_;
  detail::weight_format format_;
  samebits::shape shape_;
};

namespace detail {

/// The same as `from_gguf`, for whole rows that lie in several places.
SAMEBITS_INLINE quantized_weights
joined_from_gguf(const backend& on, gguf_type type,
                 std::span<const std::span<const std::byte>> pieces, const shape& extents);

/// `x` is (..., terms) floats.
SAMEBITS_INLINE node_ptr make_quantized_matmul(const node_ptr& x, const quantized_weights& w);

}  // namespace detail
}  // namespace samebits
