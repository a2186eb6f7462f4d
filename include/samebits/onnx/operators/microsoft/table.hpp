#pragma once

#include "samebits/onnx/operators/microsoft/block_weights.hpp"
#include "samebits/onnx/operators/microsoft/decoders.hpp"
#include "samebits/onnx/operators/microsoft/experts.hpp"
#include "samebits/onnx/operators/microsoft/hybrids.hpp"
#include "samebits/onnx/operators/microsoft/norms.hpp"
#include "samebits/onnx/operators/microsoft/quantized.hpp"

namespace samebits::detail::importer::microsoft {

/// The operators of com.microsoft. docs/onnx-microsoft.md gives their formulas. A model may have
/// them without importing ONNX's own.
inline operator_table all_operators() {
  operator_table all;
  for (const auto family :
       {attention_operators, block_operators, decoder_operators, expert_operators, fused_operators,
        hybrid_operators, norm_operators, quantized_operators}) {
    for (auto [name, record] : family()) {
      record.since = 0;
      all.emplace("com.microsoft." + name, record);
    }
  }
  return all;
}

}  // namespace samebits::detail::importer::microsoft
