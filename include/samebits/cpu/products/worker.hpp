#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "samebits/cpu/products/program.hpp"
#include "samebits/support/interruption.hpp"

namespace samebits::detail {

/// One thread's work on a matrix product.
class product_worker {
 public:
  product_worker(const product_program& program, const stage_arguments& arguments, vectors unit)
      : program_(program),
        product_(program.product),
        loops_(program.loops),
        blocks_(program.blocks),
        size_(size_of(product_.type())),
        flips_rows_(must_flip(program)),
        rows_packer_(product_, program.by_row, loops_, arguments, unit, flips_rows_),
        columns_reader_(product_, loops_, blocks_, program.by_column, arguments, unit),
        arguments_(arguments),
        sums_(allocate_host(blocks_.levels * program.level_words() * size_)) {
    if (program.results) results_.emplace(*program.results, arguments, unit);
  }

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
    columns_reader_.start_block(batch_, columns_, blank_);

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
  /// The columns of a slab that one call of a loop takes.
  struct column_part {
    const product_loops::by_rows* loops;
    const std::byte* lanes;
    std::int64_t column;  // in the block
    bool ends_in_half;
  };

  /// Whether the rows' bytes must change their signedness, for the instruction that multiplies
  /// them.
  static bool must_flip(const product_program& program) {
    const bool are_equal =
        program.by_row.type == program.product.type_of(program.product.by_column);
    return program.loops.needs ==
           (are_equal ? product_loops::signs::opposite : product_loops::signs::equal);
  }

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
    depth_ = divide_up(terms_.count, loops_.terms_in_word);
    slab_ = terms_.count > 0 ? columns_reader_.slab(terms_)
                             : column_slab{sums_->host, 0, loops_.tile_lanes};
    list_parts();
    if (flips_rows_ && terms_.count > 0) find_corrections();
    for (std::int64_t first = 0; first < rows.count; first += program_.strip) {
      const interval strip{rows.start + first, std::min(program_.strip, rows.count - first)};
      std::byte* const sums =
          sums_->host + (blocks_.has_one_slab ? 0 : first * program_.pitch * size_);
      if (is_last_ && program_.epilogue) start_epilogue(strip.start, sums);
      add_strip(strip, sums);
      if (is_last_ && results_) finish_strip(strip, sums);
    }
    top_ = is_float ? top_ + static_cast<int>(ends_run) - joins_ : 1;
  }

  /// Its results go straight to the output, if nothing else follows.
  void start_epilogue(std::int64_t row, std::byte* sums) {
    const affine& at = product_.body.stores[0].at;
    const matrix_axes axes = program_.axes();
    epilogue_ = program_.epilogue->from(arguments_, batch_, row, columns_.start);
    epilogue_.out = results_ ? reinterpret_cast<float*>(sums)
                             : axes.element(arguments_.writes[0], at, batch_, row, columns_.start);
    epilogue_.pitch = results_ ? program_.pitch : axes.pitch_of(at);
    epilogue_.columns = columns_.count;
  }

  void finish_strip(const interval& strip, std::byte* sums) {
    scope_program::runner& rest = results_.value();
    rest[product_.batch] = {batch_, 1};
    rest[product_.by_row.side] = strip;
    rest[product_.by_column.side] = columns_;
    rest.finish_sums(sums);
  }

  /// Inverting a byte's top bit adds to it what that makes of a zero. So the sums of a row of such
  /// zeros are what every row has too much.
  void find_corrections() {
    static constexpr std::uint32_t flipped_zeros = 0x80808080;
    corrections_.resize(static_cast<std::size_t>(round_up(blocks_.columns, 64)));
    product_tile tile = blank_;
    tile.rows = reinterpret_cast<const std::byte*>(&flipped_zeros);
    tile.depth = depth_;
    tile.sums = reinterpret_cast<std::byte*>(corrections_.data());
    sweep(tile, product_loops::row_counts.size() - 1);
    for (std::uint32_t& x : corrections_) x = -x;
  }

  /// Cuts the slab's columns into the widths that there are loops for.
  void list_parts() {
    blank_.lane_term_bytes = slab_.term_bytes;
    blank_.line_bytes = slab_.line_bytes;
    blank_.bytes_ahead = slab_.bytes_ahead;
    parts_.clear();
    const std::byte* group = slab_.data;
    for (std::int64_t j = 0; j < columns_.count; j += slab_.lanes, group += slab_.group_bytes) {
      if (slab_.loops != nullptr) {
        parts_.push_back({slab_.loops, group, j, false});
        continue;
      }
      const std::int64_t width = std::min(columns_.count - j, slab_.lanes);
      for (std::int64_t done = 0; done < width;) {
        const auto [loops, vectors] = loops_for(vectors_for(width - done));
        const std::int64_t stop = done + vectors * loops_.vector_lanes;
        parts_.push_back({&loops, group + done * size_, j + done, j + stop > program_.pitch});
        done = stop;
      }
    }
  }

  /// The place in `row_counts` of the most rows that the slab's loops can take, out of `left`.
  std::size_t kind_for(std::int64_t left) const {
    const product_loops::by_rows& loops = *parts_[0].loops;
    // Two rows have too few sums to keep a core busy, so eight are better taken as two fours.
    const std::int64_t most = left == 8 && loops[0] == nullptr ? 4 : left;
    std::size_t kind = 0;
    while (product_loops::row_counts[kind] > most || loops[kind] == nullptr) ++kind;
    return kind;
  }

  std::int64_t vectors_for(std::int64_t lanes) const {
    return ((lanes - 1) >> std::countr_zero(static_cast<std::uint64_t>(loops_.vector_lanes))) + 1;
  }

  /// The loops over the most vectors, up to so many, and their number.
  std::pair<const product_loops::by_rows&, std::int64_t> loops_for(std::int64_t vectors) const {
    std::size_t count = std::min(static_cast<std::size_t>(vectors), loops_.of_vectors.size());
    while (loops_.of_vectors[count - 1].back() == nullptr) --count;
    return {loops_.of_vectors[count - 1], static_cast<std::int64_t>(count)};
  }

  void add_strip(const interval& strip, std::byte* sums) {
    // Only the plainest loops take their rows in pieces.
    const bool by_patches = terms_.count > 0 && slab_.loops == nullptr && slab_.bytes_ahead == 0 &&
                            product_.action().reach == no_variable &&
                            rows_packer_.list_patches(batch_, strip, terms_);
    const word_matrix rows = terms_.count == 0 || by_patches ? word_matrix{sums_->host, 0, 0}
                             : program_.transposes_strips()
                                 ? rows_packer_.block_in_lines(batch_, strip, terms_)
                                 : rows_packer_.block(batch_, strip, terms_);
    const std::int64_t level = program_.level_words();
    const bool is_corrected = flips_rows_ && terms_.count > 0;
    product_tile tile = blank_;
    tile.depth = depth_;
    tile.start_pitch = is_corrected ? 0 : program_.pitch;
    tile.pitch = program_.pitch;
    tile.joins = joins_;
    tile.level_pitch = level;
    tile.is_final = is_last_;
    if (is_last_ && program_.epilogue) tile.epilogue = &epilogue_;
    for (std::int64_t i = 0; i < strip.count;) {
      const std::size_t kind = kind_for(strip.count - i);
      const word_matrix some = by_patches ? rows_packer_.patches(i, product_loops::row_counts[kind])
                                          : word_matrix{rows.data + i * rows.side_stride * size_,
                                                        rows.side_stride, rows.term_stride};
      std::byte* const top = sums + (top_ * level + i * program_.pitch) * size_;
      tile.rows = some.data;
      tile.row_stride = some.side_stride;
      tile.row_term_stride = some.term_stride;
      tile.pieces = some.pieces;
      tile.row = i;
      tile.sums = top - joins_ * level * size_;
      tile.start = is_corrected ? reinterpret_cast<const std::byte*>(corrections_.data())
                   : resumes_   ? top
                                : nullptr;
      if (product_.action().reach == no_variable) {
        sweep(tile, kind);
      } else {
        add_uneven_rows(tile, kind, strip.start + i, top);
      }
      i += product_loops::row_counts[kind];
    }
  }

  /// Rows that differ in their terms add those that they share, and then each its own.
  void add_uneven_rows(product_tile tile, std::size_t kind, std::int64_t first, std::byte* top) {
    const auto depth_of = [&](std::int64_t row) {
      return divide_up(std::clamp<std::int64_t>(reach_of(row) - terms_.start, 0, terms_.count),
                       loops_.terms_in_word);
    };
    tile.depth = depth_of(first);
    const std::int64_t count = product_loops::row_counts[kind];
    if (depth_of(first + count - 1) == tile.depth) return sweep(tile, kind);

    product_tile shared = tile;
    shared.sums = top;
    shared.joins = 0;
    sweep(shared, kind);
    for (std::int64_t i = 0; i < count; ++i) {
      product_tile rest = tile;
      rest.rows += (i * tile.row_stride + shared.depth * tile.row_term_stride) * size_;
      rest.depth = depth_of(first + i) - shared.depth;
      rest.start = top + i * program_.pitch * size_;
      rest.sums += i * program_.pitch * size_;
      sweep(rest, product_loops::row_counts.size() - 1, shared.depth);
    }
  }

  /// Takes a few rows across all the columns, from word `skipped` of the slab on. `tile` is left at
  /// the last of them.
  void sweep(product_tile& tile, std::size_t kind, std::int64_t skipped = 0) const {
    std::byte* const sums = tile.sums;
    const std::byte* const start = tile.start;
    for (const column_part& part : parts_) {
      tile.lanes = part.lanes + skipped * slab_.term_bytes;
      tile.column = part.column;
      tile.lines = columns_.count - part.column;
      tile.ends_in_half = part.ends_in_half;
      tile.sums = sums + part.column * size_;
      if (start != nullptr) tile.start = start + part.column * size_;
      (*part.loops)[kind](tile);
    }
  }

  const product_program& program_;
  const matrix_product& product_;
  const product_loops& loops_;
  const product_blocks& blocks_;
  std::int64_t size_;  // of a word
  bool flips_rows_;
  factor_packer rows_packer_;
  column_reader columns_reader_;
  const stage_arguments& arguments_;
  std::optional<scope_program::runner> results_;
  std::shared_ptr<storage> sums_;  // level after level
  vector<std::uint32_t> corrections_;

  // The block, and the slab.
  std::int64_t batch_ = 0;
  interval columns_;
  interval terms_;
  std::int64_t depth_ = 0;  // their words
  column_slab slab_;
  vector<column_part> parts_;
  product_tile blank_;     // with what all tiles of the slab share
  sum_epilogue epilogue_;  // of the strip
  int top_ = 0;            // The level of the sums in the making. Finished subtrees wait below it.
  int joins_ = 0;
  bool resumes_ = false;
  bool is_last_ = false;
};

}  // namespace samebits::detail
