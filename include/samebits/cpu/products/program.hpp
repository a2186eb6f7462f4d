#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "samebits/cpu/products/column_reader.hpp"
#include "samebits/cpu/products/epilogue_steps.hpp"
#include "samebits/plan/products/blocks.hpp"

namespace samebits::detail {

/// A matrix product, made ready for the host's threads to compute block by block, as
/// plan/products/blocks.hpp describes.
struct product_program {
  static constexpr std::int64_t memory_bytes = 3 << 20;

  product_program(matrix_product of, int threads, vectors unit)
      : product(std::move(of)),
        loops(product.action().of->arithmetic->loops(unit, product.type_of(product.by_column))),
        direct(product.is_packed() ? std::nullopt : direct_matrix::find(product, loops)),
        blocks(blocks_for(product, {threads, column_plan::panel_lanes_for(product, loops),
                                    memory_bytes, loops.terms_in_word, direct.has_value()})),
        terms_in_slab(blocks.depth * loops.terms_in_word),
        pitch(pitch_of_sums()),
        strip(rows_in_a_strip()),
        by_row(product, product.by_row, strip, terms_in_slab, unit),
        by_column(product, loops, direct, blocks, column_plan::panel_lanes_for(product, loops),
                  unit) {
    const fused& body = product.body;
    if (takes_epilogue()) epilogue.emplace(body, axes());
    if (epilogue && body.stores.size() == 1 && body.stores[0].value == epilogue->last() &&
        axes().fit(body.stores[0].at))
      return;
    const vector<scope_program::block_axis> block{
        {product.batch, 1},
        {product.by_row.side, strip},
        {product.by_column.side, std::min(blocks.columns, product.columns())}};
    results.emplace(product, 0, block, body.stores, unit, epilogue ? epilogue->last() : product.id,
                    place_of_sums());
  }

  matrix_axes axes() const { return {product.batch, product.by_row.side, product.by_column.side}; }

  /// Few rows have loops of their own, unless they read whole words from panels.
  bool takes_epilogue() const {
    const bool has_words = product.is_packed() && product.type_of(product.by_column) == dtype::f32;
    return loops.has_epilogue && (has_words || product.rows() > blocks.rows_in_registers) &&
           product.action().reach == no_variable && product.body.scopes[0].guards.empty();
  }

  /// What follows the sums is quickest if they are dense. Loops for few rows write whole tiles.
  std::int64_t pitch_of_sums() const {
    if (product.rows() <= product_blocks::rows_in_registers) return round_up(blocks.columns, 64);
    return std::min(blocks.columns, round_up(product.columns(), loops.vector_lanes / 2));
  }

  /// Few columns get a taller strip, so that what follows the sums has enough to work on.
  std::int64_t rows_in_a_strip() const {
    constexpr std::int64_t wanted_sums = 4096;
    constexpr std::int64_t most_words = 16 << 10;
    const std::int64_t words = std::min(blocks.depth, product.terms());
    const std::int64_t strips =
        std::min(wanted_sums / pitch, most_words / words) / blocks.tallest_strip;
    return std::min(blocks.rows, std::max<std::int64_t>(strips, 1) * blocks.tallest_strip);
  }

  /// With one slab, each strip's sums are finished before the next strip needs their place.
  std::int64_t level_words() const {
    return (blocks.has_one_slab ? strip : blocks.rows) * pitch + blocks.gap;
  }

  /// Where a sum lies in a block's buffer. A block holds one batch, so the batch adds nothing to
  /// that. It is listed all the same, or a tile program would keep the sums of the batch before.
  affine place_of_sums() const {
    return affine::of(product.batch)
        .add(affine::of(product.by_row.side, pitch))
        .add(affine::of(product.by_column.side));
  }

  /// Whether to give each row of a strip a line of terms, however the operand lies. That pays if
  /// the strip is deep, and is swept across many columns.
  bool transposes_strips() const {
    return blocks.depth >= 256 && blocks.columns >= 64 && !blocks.streams;
  }

  const matrix_product product;
  const product_loops& loops;
  const std::optional<direct_matrix> direct;
  const product_blocks blocks;
  const std::int64_t terms_in_slab;
  const std::int64_t pitch;  ///< Of the sums.
  const std::int64_t strip;  ///< Its rows.
  const factor_plan by_row;
  const column_plan by_column;
  std::optional<epilogue_steps> epilogue;
  std::optional<scope_program> results;  ///< All else that follows the sums, if anything does.
};

}  // namespace samebits::detail
