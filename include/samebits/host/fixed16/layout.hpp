#pragma once

#include <algorithm>
#include <cstdint>

#include "samebits/graph/kinds/product.hpp"
#include "samebits/graph/op.hpp"

// The packed operands of a product in fixed16, as `sb::cpu` keeps them. A *word* is what one lane
// multiplies at once: four terms of a byte, or else two of 16 bits.

namespace samebits::detail {

/// What the layouts depend on.
struct fixed16_words {
  std::int64_t terms_in_word;
  std::int64_t panel_lanes;
};

/// Each row is its runs in turn. A run is a `head` and two planes of words, which zeros fill up to
/// `vector_block` terms. Bytes are the terms' high and low ones. Words of 16 bits are the whole
/// terms, and their high bytes.
struct fixed16_rows {
  struct head {
    float scale;
    std::uint32_t excess;  ///< What a run's total has too much, if the columns' bytes are unsigned.
  };

  static constexpr std::int64_t head_bytes = sizeof(head);

  fixed16_words words;
  std::int64_t terms;

  /// Of a run of so many terms.
  std::int64_t plane_bytes(std::int64_t count) const {
    return round_up(count, std::int64_t{vector_block}) * 4 / words.terms_in_word;
  }
  std::int64_t run_pitch() const { return head_bytes + 2 * plane_bytes(run_length); }
  std::int64_t row_pitch() const {
    return divide_up(terms, run_length) * head_bytes + 2 * plane_bytes(terms);
  }
  std::int64_t bytes(std::int64_t rows) const { return rows * row_pitch(); }
};

/// Columns are cut into panels, each of which is its runs in turn. A run is a scale for each lane,
/// and then (words, 2 planes, lanes, terms in a word) bytes. Zeros fill the last panel and the last
/// word. If there is just one panel it has no spare lanes, and loops read past its lines.
struct fixed16_panels {
  fixed16_words words;
  std::int64_t terms;
  std::int64_t columns;

  std::int64_t lanes() const { return std::min(columns, words.panel_lanes); }
  std::int64_t run_pitch() const { return lanes() * (4 + 2 * run_length); }
  std::int64_t panel_pitch() const {
    return lanes() * (4 * divide_up(terms, run_length) + 2 * round_up(terms, 4));
  }
  std::int64_t bytes() const {
    return divide_up(columns, lanes()) * panel_pitch() + 4 * (words.panel_lanes - lanes());
  }
};

}  // namespace samebits::detail
