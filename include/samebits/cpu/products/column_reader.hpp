#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>

#include "samebits/cpu/products/factor_packer.hpp"

// How a product's loops get at the columns' operand, a slab at a time: in panels that were packed
// beforehand, in its tensor as that lies, or in panels that are filled for each slab.

namespace samebits::detail {

/// A matrix in memory that loops for few rows can read as it is. It is the columns' operand itself,
/// or the narrow elements that the operand only converts.
struct direct_matrix {
  strided_factor elements;
  step_id load;
  dtype type;
  std::optional<step_id> scale{};  ///< Of bytes that are dequantized. Both are loads or scalars.
  std::optional<step_id> zero{};

  static std::optional<direct_matrix> find(const matrix_product& product,
                                           const product_loops& loops) {
    const vector<step>& steps = product.body.steps;
    matrix_product::factor x = product.by_column;
    const step& top = steps[x.value];
    const opcode conversion =
        top.as<map_step>() ? top.as<map_step>()->function->in_chain.code : opcode::none;
    if (conversion == opcode::widen || conversion == opcode::dequantize ||
        (conversion == opcode::integer_to_float && size_of(steps[top.operands[0]].type()) == 1))
      x.value = top.operands[0];
    const dtype type = steps[x.value].type();
    const std::optional<strided_factor> elements = strided_factor::find(product, x);
    const bool along_terms = product.lies_along_terms(product.by_column);
    const product_loops::in_place& own = loops.of(type);
    if (!elements || size_of(type) >= 4 || type == dtype::b8 ||
        product.action().reach != no_variable ||
        (along_terms ? own.transposed : own.side_by_side).back() == nullptr ||
        !elements->is_matrix({0, product.columns()}, {0, product.terms()}) ||
        (along_terms ? elements->term_stride : elements->side_stride) != 1 ||
        product.terms() % (along_terms ? 4 / size_of(type) : loops.terms_in_word) != 0)
      return std::nullopt;
    if (conversion != opcode::dequantize) return direct_matrix{*elements, x.value, type};
    const auto is_by_column = [&](step_id id) {
      const vector<variable_id> used = steps[id].at.variables();
      const auto is_plain = [&](variable_id v) { return v == product.batch || v == x.side; };
      return steps[id].as<scalar_step>() ||
             (steps[id].as<load_step>() && std::all_of(used.begin(), used.end(), is_plain));
    };
    if (!is_by_column(top.operands[1]) || !is_by_column(top.operands[2])) return std::nullopt;
    return direct_matrix{*elements, x.value, type, top.operands[1], top.operands[2]};
  }
};

/// The columns' operand for one slab.
struct column_slab {
  const std::byte* data = nullptr;
  std::int64_t term_bytes = 0;  ///< From one word of the depth to the next.

  /// The columns come in groups of `lanes`, which lie `group_bytes` apart.
  std::int64_t lanes = 1;
  std::int64_t group_bytes = 0;

  /// The loops that take a whole group. If it is null, the columns are words side by side.
  const product_loops::by_rows* loops = nullptr;

  std::int64_t line_bytes = 0;  ///< From one column to the next, if they lie along the terms.
  std::int64_t bytes_ahead = 0;
};

/// What all threads know of the columns' operand.
struct column_plan {
  static constexpr std::int64_t lines_transposed_at_once = 16;

  column_plan(const matrix_product& product, const product_loops& loops,
              const std::optional<direct_matrix>& as_it_lies, const product_blocks& blocks,
              std::int64_t lanes, vectors unit)
      : panel_lanes(lanes), direct(blocks.streams ? as_it_lies : std::nullopt) {
    if (product.is_packed()) return;
    const std::int64_t lines = blocks.streams ? blocks.columns
                               : product.lies_along_terms(product.by_column)
                                   ? lines_transposed_at_once
                                   : lanes;
    copied.emplace(product, product.by_column, lines, blocks.depth * loops.terms_in_word, unit);
  }

  /// A panel as narrow as a tile is read straight through, which is quickest. Bytes are made into
  /// words more quickly in wide ones.
  static std::int64_t panel_lanes_for(const matrix_product& product, const product_loops& loops) {
    if (product.is_packed()) return product.action().of->panel_lanes;
    return loops.terms_in_word > 1 ? 64 : std::max(loops.tile_lanes, lines_transposed_at_once);
  }

  std::int64_t panel_lanes;
  std::optional<direct_matrix> direct;
  std::optional<factor_plan> copied;
};

/// One thread's work on the columns' operand.
class column_reader {
 public:
  column_reader(const matrix_product& product, const product_loops& loops,
                const product_blocks& blocks, const column_plan& plan,
                const stage_arguments& arguments, vectors unit)
      : product_(product),
        loops_(loops),
        blocks_(blocks),
        plan_(plan),
        arguments_(arguments),
        unit_(unit),
        word_size_(size_of(product.type())) {}

  /// Comes before the slabs of a block. `tile` gets what the loops need to dequantize.
  void start_block(std::int64_t batch, const interval& columns, product_tile& tile) {
    batch_ = batch;
    columns_ = columns;
    if (!plan_.direct || size_of(plan_.direct->type) > 1 || loops_.terms_in_word > 1) return;
    const bool is_signed = plan_.direct->type == dtype::s8;
    const auto room = static_cast<std::size_t>(columns.count + loops_.tile_lanes);
    scales_.resize(room, 1.F);
    zeros_.resize(room, is_signed ? 128.F : 0.F);
    if (plan_.direct->scale) {
      for_each_column(*plan_.direct->scale, [&](std::size_t j, const std::byte* x) {
        std::memcpy(&scales_[j], x, sizeof(float));
      });
      for_each_column(plan_.direct->zero.value(), [&](std::size_t j, const std::byte* x) {
        zeros_[j] = static_cast<float>(static_cast<int>(*x) ^ (is_signed ? 0x80 : 0));
      });
    }
    tile.flip = is_signed ? 0x80 : 0;
    tile.scales = scales_.data();
    tile.zeros = zeros_.data();
  }

  column_slab slab(const interval& terms) {
    if (product_.is_packed()) return of_packed(terms);
    if (const auto there = plan_.direct ? in_place(*plan_.direct, terms) : std::nullopt)
      return *there;
    if (!packer_) packer_.emplace(product_, *plan_.copied, loops_, arguments_, unit_, false);
    if (blocks_.streams) return streamed(terms);
    const column_slab own = own_panels();
    packer_->fill({panels_->host, own.lanes, own.lanes, own.group_bytes / word_size_}, batch_,
                  columns_, terms);
    return own;
  }

 private:
  static constexpr std::int64_t page_bytes = 4096;

  template <class F>
  void for_each_column(step_id id, F f) const {
    const step& s = product_.body.steps[id];
    const auto* scalar = s.as<scalar_step>();
    const std::int64_t stride = s.at[product_.by_column.side] * size_of(s.type());
    const std::byte* const first =
        scalar != nullptr ? reinterpret_cast<const std::byte*>(&arguments_.scalars[scalar->slot])
                          : arguments_.reads[id] +
                                (s.at.offset + s.at[product_.batch] * batch_) * size_of(s.type());
    for (std::int64_t j = 0; j < columns_.count; ++j)
      f(static_cast<std::size_t>(j), first + (columns_.start + j) * stride);
  }

  column_slab own_panels() {
    const std::int64_t lanes = plan_.panel_lanes;
    const std::int64_t bytes = (blocks_.depth * lanes + blocks_.gap) * word_size_;
    if (!panels_) panels_ = allocate_host(blocks_.columns / lanes * bytes);
    return {panels_->host, lanes * word_size_, lanes, bytes};
  }

  /// Narrow elements are widened as they are read, or with many rows once for the slab.
  column_slab of_packed(const interval& terms) {
    const step& load = product_.body.steps[product_.by_column.value];
    const std::int64_t lanes = plan_.panel_lanes;
    const std::int64_t line = lanes * loops_.terms_in_word * size_of(load.type());
    const std::int64_t panel_bytes = divide_up(product_.terms(), loops_.terms_in_word) * line;
    affine in_batch(load.at);
    for (const variable_id v : in_batch.variables()) {
      if (!product_.body.space.depends(affine::of(v), product_.batch)) in_batch.set(v, 0);
    }
    const std::int64_t group =
        (product_.value_at(in_batch, product_.batch, batch_) - load.at.offset) /
        (product_.columns() * product_.terms());
    const std::int64_t panel =
        group * divide_up(product_.columns(), lanes) + columns_.start / lanes;
    column_slab there{arguments_.reads[product_.by_column.value] + panel * panel_bytes +
                          terms.start / loops_.terms_in_word * line,
                      line, lanes, panel_bytes};
    const bool has_few_rows = product_.rows() <= product_blocks::rows_in_registers;
    if (has_few_rows) there.bytes_ahead = page_bytes / 2;
    if (line == lanes * word_size_) return there;
    const product_loops::in_place& narrow = loops_.of(load.type());
    there.loops = &narrow.packed;
    if (has_few_rows) return there;
    const column_slab own = own_panels();
    for (std::int64_t p = 0; p * lanes < columns_.count; ++p) {
      narrow.unpack(panels_->host + p * own.group_bytes, there.data + p * panel_bytes,
                    divide_up(terms.count, loops_.terms_in_word) * lanes / loops_.vector_lanes);
    }
    return own;
  }

  /// Along the side, whole tiles are read, which must end within the tensor.
  std::optional<column_slab> in_place(const direct_matrix& x, const interval& terms) const {
    const strided_factor& at = x.elements;
    const std::int64_t size = size_of(x.type);
    const std::int64_t first =
        at.line_of(batch_, columns_.start).position + at.term_of(terms.start).position;
    const std::byte* const data = arguments_.reads[x.load] + first * size;
    if (plan_.copied->lies_along_terms)
      return transposed(loops_.of(x.type), data, at.side_stride * size);
    const std::int64_t last_line =
        first + std::max<std::int64_t>((terms.count - 1) * at.term_stride, 0);
    if (last_line + round_up(columns_.count, loops_.tile_lanes) > at.span.second)
      return std::nullopt;
    const std::int64_t term_bytes = at.term_stride * loops_.terms_in_word * size;
    return column_slab{data,
                       term_bytes,
                       loops_.tile_lanes,
                       loops_.tile_lanes * size,
                       &loops_.of(x.type).side_by_side,
                       0,
                       columns_.count * size < page_bytes ? blocks_.depth * term_bytes : 0};
  }

  static column_slab transposed(const product_loops::in_place& loops, const std::byte* data,
                                std::int64_t line_bytes) {
    const std::int64_t group_bytes = loops.transposed_lanes * line_bytes;
    return {data,
            0,
            loops.transposed_lanes,
            group_bytes,
            &loops.transposed,
            line_bytes,
            line_bytes < page_bytes ? group_bytes : 0};
  }

  column_slab streamed(const interval& terms) {
    const std::optional<word_matrix> there = packer_->in_place(batch_, columns_, terms);
    const word_matrix x = there ? *there : packer_->block(batch_, columns_, terms);
    column_slab words{x.data, x.term_stride * word_size_, loops_.tile_lanes,
                      loops_.tile_lanes * word_size_};
    if (plan_.copied->lies_along_terms) {
      words = transposed(loops_.of_own, x.data, x.side_stride * word_size_);
      words.term_bytes = word_size_;
    } else if (!blocks_.streams_long_lines) {
      words.bytes_ahead = blocks_.depth * words.term_bytes;
    }
    if (!there) words.bytes_ahead = 0;
    return words;
  }

  const matrix_product& product_;
  const product_loops& loops_;
  const product_blocks& blocks_;
  const column_plan& plan_;
  const stage_arguments& arguments_;
  vectors unit_;
  std::int64_t word_size_;

  std::optional<factor_packer> packer_;
  std::shared_ptr<storage> panels_;
  vector<float> scales_;
  vector<float> zeros_;
  std::int64_t batch_ = 0;
  interval columns_;
};

}  // namespace samebits::detail
