#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "samebits/core/shape.hpp"
#include "samebits/graph/kinds/weight_format.hpp"
#include "samebits/graph/lowerings.hpp"
#include "samebits/graph/op.hpp"
#include "samebits/graph/product_loops.hpp"

namespace samebits::detail {

/// A dot product adds its terms one by one within runs of this many, and joins the runs by a tree.
inline constexpr std::int64_t run_length = 512;

/// A dot product at one choice of dtypes: all that a backend knows of it.
struct dot_product {
  const op* multiply_add;  ///< Of an element of each operand, and the sum so far.
  fold sum;

  /// The whole of one, of `count` terms that lie side by side, as the documentation states it.
  void (*formula)(void* result, const void* a, const void* b, std::size_t count);

  const product_loops& (*loops)(vectors unit, dtype in_lanes);

  /// Null if there is none for such a unit, operands and number of channels.
  lanewise_loop (*lanewise)(vectors unit, dtype a, dtype b, const lanewise_taps& taps,
                            std::int64_t channels);

  product_lowering<host_machine, host_stage> (*on_cpu)();
  product_lowering<device_machine, device_stage> (*on_device)();

  /// Only a scaled product has this, as packing.hpp describes it, and then has no `sum` and no
  /// loops. It gives operand number `side` packed, as (batch..., 1, 1, bytes).
  std::shared_ptr<const node> (*packed)(const std::shared_ptr<const node>& operand,
                                        std::size_t side, const packing_target&) = nullptr;
};

/// A dot product for each element. It stands for matrix products and for convolutions.
///
/// The two operands have the result's axes, along which they broadcast, and then an axis of
/// channels. The result's last `stride.size()` axes are the exception: there the first operand is
/// an image, and the second has taps. The terms are the taps in row-major order, and within a tap
/// the channels. Tap t of result i reads the image at i * stride + t * dilation - before, and reads
/// 0 outside it.
///
/// So `matmul` has operands of (M, 1, K) and (1, N, K) for a result of (M, N), and no taps. A
/// `conv` in one group has (1, H, W, C) and (O, 3, 3, C) for a result of (O, H', W').
struct product_node {
  const dot_product* arithmetic;
  dims stride{};
  dims dilation{};
  dims before{};

  /// Result i has only the taps for which (i + before - t * dilation) / stride is whole, and reads
  /// the image there.
  bool is_transposed = false;

  /// Row i, along the result's last axis but one, has only its first i + first_row_terms terms.
  bool is_causal = false;
  std::int64_t first_row_terms = 0;

  /// Only plans set this. It cuts the terms into segments of this many, a power of two of runs, and
  /// gives the result a new first axis, which counts them.
  std::int64_t segment = 0;

  /// Only transforms set this, for `sb::cpu`. The second operand is then a tensor whose shape is as
  /// above, but whose memory holds panels of so many lanes, as transforms/panels.hpp describes. It
  /// may be of a 16-bit float.
  std::int64_t panel_lanes = 0;

  /// Of a scaled product, whose operands no longer show it once they are packed. Otherwise 0.
  std::int64_t scaled_terms = 0;

  /// Quantized weights are a second operand that is packed from the start, in this format. Such a
  /// product is (rows, columns), and has no `formula`.
  weight_format weights{};

  /// It may have two more operands, which say that its first is `rms_norm` of the third, with the
  /// `eps` of these bits, times the fourth. A plan keeps either those two or the first.
  std::uint32_t norm_eps = 0;

  bool is_scaled() const { return scaled_terms > 0; }
  bool has_quantized_weights() const { return weights.bits > 0; }

  auto fields() const {
    return std::tie(arithmetic, stride, dilation, before, is_transposed, is_causal, first_row_terms,
                    segment, panel_lanes, scaled_terms, weights.bits, weights.is, weights.group,
                    weights.has_float_scales, norm_eps);
  }
};

}  // namespace samebits::detail
