#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "samebits/cpu/products/factor_packer.hpp"
#include "samebits/plan/products/blocks.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// A matrix product, made ready for the host's threads to compute block by block, as
/// plan/products/blocks.hpp describes.
struct product_program {
  static constexpr std::int64_t memory_bytes = 3 << 20;
  static constexpr std::int64_t lines_transposed_at_once = 16;

  product_program(matrix_product of, int threads, vectors unit)
      : product(std::move(of)),
        loops(product.action().of->arithmetic->loops(unit, product.type_of(product.by_column))),
        panel_lanes(loops.terms_in_word > 1 ? 64
                                            : std::max(loops.tile_lanes, lines_transposed_at_once)),
        blocks(blocks_for(product, {threads, panel_lanes, memory_bytes, loops.terms_in_word})),
        terms_in_slab(blocks.depth * loops.terms_in_word),
        pitch(blocks.columns + blocks.gap),
        by_row(product, product.by_row, blocks.strip(), terms_in_slab),
        by_column(product, product.by_column, lines_of_columns(), terms_in_slab),
        results(product, 0,
                {{product.batch, 1},
                 {by_row.of.side, blocks.strip()},
                 {by_column.of.side, blocks.columns}},
                product.body.stores, place_of_sums()) {}

  /// Where a sum lies in a block's buffer. A block holds one batch, so the batch adds nothing to
  /// that. It is listed all the same, or a tile program would keep the sums of the batch before.
  affine place_of_sums() const {
    return affine::of(product.batch)
        .add(affine::of(by_row.of.side, pitch))
        .add(affine::of(by_column.of.side));
  }

  std::int64_t lines_of_columns() const {
    if (blocks.streams) return blocks.columns;
    return product.lies_along_terms(product.by_column) ? lines_transposed_at_once : panel_lanes;
  }

  /// Whether to give each row of a strip a line of terms, however the operand lies. That pays if
  /// the strip is deep, and is swept across many columns.
  bool transposes_strips() const {
    return blocks.depth >= 256 && blocks.columns >= 64 && !blocks.streams;
  }

  const matrix_product product;
  const product_loops& loops;

  /// A power of two. A panel as narrow as a tile is read straight through, which is quickest. Bytes
  /// are made into words more quickly in wide ones.
  const std::int64_t panel_lanes;
  const product_blocks blocks;
  const std::int64_t terms_in_slab;
  const std::int64_t pitch;  ///< Of the sums.
  const factor_plan by_row;
  const factor_plan by_column;
  const scope_program results;
};

/// One thread's work on a matrix product.
class product_worker {
 public:
  product_worker(const product_program& program, const stage_arguments& arguments, vectors unit)
      : program_(program),
        product_(program.product),
        loops_(program.loops),
        blocks_(program.blocks),
        size_(size_of(product_.type())),
        flips_rows_(loops_.needs_mixed_signs && program.by_row.type == program.by_column.type),
        rows_packer_(product_, program.by_row, loops_, arguments, unit, flips_rows_),
        columns_packer_(product_, program.by_column, loops_, arguments, unit, false),
        results_(program.results, arguments, unit),
        panel_pitch_(blocks_.depth * program.panel_lanes + blocks_.gap),
        sums_offset_(blocks_.streams ? 0 : blocks_.columns / program.panel_lanes * panel_pitch_),
        memory_(allocate_host((sums_offset_ + blocks_.levels * blocks_.level_words()) * size_)) {}

  /// Blocks are numbered by batch, then by row and then by column.
  void compute_block(std::int64_t number) {
    const auto take = [&](std::int64_t extent, std::int64_t each) {
      const std::int64_t start = number % divide_up(extent, each) * each;
      number /= divide_up(extent, each);
      return interval{start, std::min(each, extent - start)};
    };
    columns_ = take(product_.columns(), blocks_.columns);
    const interval rows = take(product_.rows(), blocks_.rows);
    batch_ = number;

    const std::int64_t first = segment() * product_.length();
    const std::int64_t stop =
        std::min({first + product_.length(), product_.terms(), reach_of(rows.stop() - 1)});
    top_ = 0;
    for (std::int64_t k = first;; k += program_.terms_in_slab) {
      if (k != first) interruption::point();
      terms_ = {k, std::clamp<std::int64_t>(stop - k, 0, program_.terms_in_slab)};
      is_last_ = k + program_.terms_in_slab >= stop;
      add_slab(rows, k - first);
      if (is_last_) return;
    }
  }

 private:
  /// The columns' operand for one slab, packed or where it lies.
  struct panels {
    const std::byte* data;
    std::int64_t pitch;  ///< From one term to the next, in words.
    std::int64_t panel_pitch;
    std::int64_t line_stride = 0;  ///< From one column to the next, if they are not side by side.
    bool is_in_place = false;
  };

  std::byte* word(std::int64_t offset) const { return memory_->host + offset * size_; }

  std::int64_t segment() const {
    const variable_id v = product_.action().segment;
    return v == no_variable
               ? 0
               : product_.value_at(product_.body.space[v].source, product_.batch, batch_);
  }

  std::int64_t reach_of(std::int64_t row) const {
    const variable_id v = product_.action().reach;
    if (v == no_variable) return max_elements;
    const affine& reach = product_.body.space[v].source;
    return reach.offset + reach[product_.by_row.side] * row;
  }

  /// Adds `terms_`, which follow `done` others. Integers need no tree, and add each slab to the
  /// last.
  void add_slab(const interval& rows, std::int64_t done) {
    const bool is_float = is_floating(product_.type());
    const bool ends_run = is_float && (done + program_.terms_in_slab) % run_length == 0;
    resumes_ = is_float && done % run_length != 0;
    joins_ = is_last_   ? top_
             : ends_run ? std::countr_one(static_cast<std::uint64_t>(done / run_length))
                        : 0;
    if (!is_float) joins_ = top_;
    if (terms_.count > 0) pack_columns();
    for (std::int64_t first = 0; first < rows.count; first += blocks_.strip()) {
      const interval strip{rows.start + first, std::min(blocks_.strip(), rows.count - first)};
      std::byte* const sums =
          word(sums_offset_ + (blocks_.has_one_slab ? 0 : first * program_.pitch));
      add_strip(strip, sums);
      if (!is_last_) continue;
      results_[product_.batch] = {batch_, 1};
      results_[product_.by_row.side] = strip;
      results_[product_.by_column.side] = columns_;
      results_.finish_sums(sums);
    }
    top_ = is_float ? top_ + static_cast<int>(ends_run) - joins_ : 1;
  }

  void pack_columns() {
    const std::int64_t lanes = program_.panel_lanes;
    if (blocks_.streams) {
      const std::optional<word_matrix> there = columns_packer_.in_place(batch_, columns_, terms_);
      const word_matrix x = there ? *there : columns_packer_.block(batch_, columns_, terms_);
      panels_ = {x.data, x.term_stride, lanes, x.side_stride, there.has_value()};
    } else {
      panels_ = {word(0), lanes, panel_pitch_};
      columns_packer_.fill({word(0), lanes, lanes, panel_pitch_}, batch_, columns_, terms_);
    }
    if (flips_rows_) find_corrections();
  }

  /// Inverting a byte's top bit adds to it what that makes of a zero. So the sums of a row of such
  /// zeros are what every row has too much.
  void find_corrections() {
    static constexpr std::uint32_t flipped_zeros = 0x80808080;
    corrections_.resize(static_cast<std::size_t>(blocks_.columns));
    product_tile tile{};
    tile.rows = reinterpret_cast<const std::byte*>(&flipped_zeros);
    tile.depth = divide_up(terms_.count, loops_.terms_in_word);
    tile.sums = reinterpret_cast<std::byte*>(corrections_.data());
    sweep(tile, product_loops::row_counts.size() - 1);
    for (std::uint32_t& x : corrections_) x = -x;
  }

  void add_strip(const interval& strip, std::byte* sums) {
    const word_matrix rows = terms_.count == 0 ? word_matrix{word(0), 0, 0}
                             : program_.transposes_strips()
                                 ? rows_packer_.block_in_lines(batch_, strip, terms_)
                                 : rows_packer_.block(batch_, strip, terms_);
    for (std::int64_t i = 0; i < strip.count;) {
      // Two rows have too few sums to keep a core busy, so eight are better taken as two fours.
      const std::int64_t left = strip.count - i;
      std::size_t kind = 0;
      while (product_loops::row_counts[kind] > (left == 8 ? 4 : left)) ++kind;
      const word_matrix some{rows.data + i * rows.side_stride * size_, rows.side_stride,
                             rows.term_stride};
      add_rows(strip.start + i, kind, some, sums + i * program_.pitch * size_);
      i += product_loops::row_counts[kind];
    }
  }

  /// Rows that differ in their terms add those that they share, and then each its own.
  void add_rows(std::int64_t first, std::size_t kind, const word_matrix& rows, std::byte* sums) {
    const auto depth_of = [&](std::int64_t row) {
      return divide_up(std::clamp<std::int64_t>(reach_of(row) - terms_.start, 0, terms_.count),
                       loops_.terms_in_word);
    };
    const std::int64_t level = blocks_.level_words();
    std::byte* const top = sums + top_ * level * size_;
    product_tile tile{.rows = rows.data,
                      .row_stride = rows.side_stride,
                      .row_term_stride = rows.term_stride,
                      .depth = depth_of(first),
                      .start = resumes_ ? top : nullptr,
                      .start_pitch = program_.pitch,
                      .sums = top - joins_ * level * size_,
                      .pitch = program_.pitch,
                      .joins = joins_,
                      .level_pitch = level,
                      .is_final = is_last_};
    if (flips_rows_ && terms_.count > 0) {
      tile.start = reinterpret_cast<const std::byte*>(corrections_.data());
      tile.start_pitch = 0;
    }
    const std::int64_t count = product_loops::row_counts[kind];
    if (depth_of(first + count - 1) == tile.depth) return sweep(tile, kind);

    product_tile shared = tile;
    shared.sums = top;
    shared.joins = 0;
    sweep(shared, kind);
    for (std::int64_t i = 0; i < count; ++i) {
      product_tile rest = tile;
      rest.rows += (i * rows.side_stride + shared.depth * rows.term_stride) * size_;
      rest.depth = depth_of(first + i) - shared.depth;
      rest.start = top + i * program_.pitch * size_;
      rest.sums += i * program_.pitch * size_;
      sweep(rest, product_loops::row_counts.size() - 1, shared.depth);
    }
  }

  /// Takes a few rows across all the columns, from word `skipped` of the slab on.
  void sweep(product_tile tile, std::size_t kind, std::int64_t skipped = 0) const {
    const bool transposes = blocks_.streams && program_.by_column.lies_along_terms;
    const std::byte* const first = panels_.data + skipped * panels_.pitch * size_;
    for (std::int64_t j = 0; j < columns_.count;) {
      const std::int64_t lanes = transposes ? sum_transposed_tile(tile, kind, first, j)
                                            : sum_panel_tile(tile, kind, first, j);
      j += lanes;
      tile.sums += lanes * size_;
      if (tile.start != nullptr) tile.start += lanes * size_;
    }
  }

  // These two compute a tile from column j on, and return its width. The first reads an operand
  // whose terms are neighbours in memory, and the second one whose columns are.

  std::int64_t sum_transposed_tile(product_tile& tile, std::size_t kind, const std::byte* first,
                                   std::int64_t j) const {
    tile.lanes = first + j * panels_.line_stride * size_;
    tile.line_stride = panels_.line_stride;
    tile.lines = columns_.count - j;
    loops_.of_transposed[kind](tile);
    return loops_.transposed_lanes;
  }

  std::int64_t sum_panel_tile(product_tile& tile, std::size_t kind, const std::byte* first,
                              std::int64_t j) const {
    const std::int64_t panel =
        j >> std::countr_zero(static_cast<std::uint64_t>(program_.panel_lanes));
    const bool is_whole = columns_.count - j > loops_.tile_lanes - loops_.vector_lanes;
    const std::int64_t lanes = is_whole ? loops_.tile_lanes : loops_.vector_lanes;
    tile.lanes = first + (panel * (panels_.panel_pitch - program_.panel_lanes) + j) * size_;
    tile.lane_term_stride = panels_.pitch;
    if (panels_.is_in_place && !blocks_.streams_long_lines)
      tile.ahead = blocks_.depth * panels_.pitch;
    (is_whole ? loops_.of_tile : loops_.of_vector)[kind](tile);
    return lanes;
  }

  const product_program& program_;
  const matrix_product& product_;
  const product_loops& loops_;
  const product_blocks& blocks_;
  std::int64_t size_;  // of a word
  bool flips_rows_;
  factor_packer rows_packer_;
  factor_packer columns_packer_;
  scope_program::runner results_;
  std::int64_t panel_pitch_;
  std::int64_t sums_offset_;
  std::shared_ptr<storage> memory_;  // the panels, and then the levels of sums
  vector<std::uint32_t> corrections_;

  // The block, and the slab.
  std::int64_t batch_ = 0;
  interval columns_;
  interval terms_;
  panels panels_{word(0), 0, 0};
  int top_ = 0;  // The level of the sums in the making. Finished subtrees wait below it.
  int joins_ = 0;
  bool resumes_ = false;
  bool is_last_ = false;
};

}  // namespace samebits::detail
