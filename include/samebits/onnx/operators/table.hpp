#pragma once

#include "samebits/onnx/operators/attention.hpp"
#include "samebits/onnx/operators/constants.hpp"
#include "samebits/onnx/operators/control.hpp"
#include "samebits/onnx/operators/einsum.hpp"
#include "samebits/onnx/operators/elementwise.hpp"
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
inline const operator_table& all_operators() {
  static const operator_table all = [] {
    operator_table merged{{"Einsum", {einsum}}, {"TfIdfVectorizer", {count_ngrams}}};
    for (const auto family :
         {activation_operators, attention_operators, constant_operators, control_operators,
          elementwise_operators, indexing_operators, layout_operators, norm_operators,
          pool_operators, product_operators, quantized_operators, random_operators,
          recurrent_operators, reduction_operators, sampling_operators, selection_operators,
          sequence_operators, signal_operators}) {
      merged.merge(family());
    }
    return merged;
  }();
  return all;
}

}  // namespace samebits::detail::importer
