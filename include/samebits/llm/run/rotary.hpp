#pragma once

#include <cstdint>

#include "samebits/cpu.hpp"
#include "samebits/llm/families/architecture.hpp"

namespace samebits::detail::decoder {

/// The angle by which each pair of a head turns from one position to the next.
inline expr<float> frequencies_of(const rotation& turn, std::int64_t head_width) {
  const auto plain =
      1.F / pow(turn.base, arange<float>(head_width / 2) * 2.F / static_cast<float>(head_width));
  if (turn.original_context == 0) return plain / turn.factor;

  // Llama 3 keeps the pairs that turn often within its original context, and slows those that do
  // not.
  const auto turns = turn.original_context / (6.2831855F / plain);
  const auto kept = (turns - turn.low_frequency) / (turn.high_frequency - turn.low_frequency);
  const auto blend = (1.F - kept) * plain / turn.factor + kept * plain;
  return where(turns > turn.high_frequency, plain,
               where(turns <= turn.low_frequency, plain / turn.factor, blend));
}

}  // namespace samebits::detail::decoder
