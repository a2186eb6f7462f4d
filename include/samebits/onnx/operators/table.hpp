#pragma once

#include "samebits/onnx/operators/attention.hpp"
#include "samebits/onnx/operators/attributes.hpp"
#include "samebits/onnx/operators/constants.hpp"
#include "samebits/onnx/operators/control.hpp"
#include "samebits/onnx/operators/elementwise.hpp"
#include "samebits/onnx/operators/gguf_blocks.hpp"
#include "samebits/onnx/operators/linear_attention.hpp"
#include "samebits/onnx/operators/microsoft/table.hpp"
#include "samebits/onnx/operators/ngrams.hpp"
#include "samebits/onnx/operators/norms.hpp"
#include "samebits/onnx/operators/pools.hpp"
#include "samebits/onnx/operators/quantized.hpp"
#include "samebits/onnx/operators/random.hpp"
#include "samebits/onnx/operators/recurrent.hpp"
#include "samebits/onnx/operators/reductions.hpp"
#include "samebits/onnx/operators/sampling.hpp"
#include "samebits/onnx/operators/selection.hpp"
#include "samebits/onnx/operators/signals.hpp"

namespace samebits::detail::importer {

/// Every operator, by its name. docs/onnx-operators.md gives their formulas.
inline operator_table all_operators() {
  operator_table all{{"DequantizePacked", {dequantize_blocks}},
                     {"LinearAttention", {linear_attention}},
                     {"TfIdfVectorizer", {count_ngrams}}};
  for (const auto family :
       {activation_operators, attention_operators, bit_operators, constant_operators,
        control_operators, elementwise_operators, indexing_operators, layout_operators,
        norm_operators, pool_operators, product_operators, quantized_operators, random_operators,
        recurrent_operators, reduction_operators, sampling_operators, selection_operators,
        sequence_operators, signal_operators}) {
    all.merge(family());
  }
  for (auto& [type, record] : all) {
    for (const auto& [types, attributes] : attributes_of_operators) {
      if (has_word(types, type)) record.attributes = attributes;
    }
  }
  all.merge(microsoft::all_operators());
  return all;
}

}  // namespace samebits::detail::importer
