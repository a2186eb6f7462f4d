#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include "samebits/cpu/products/factor_gatherer.hpp"
#include "samebits/cpu/products/scope_program.hpp"
#include "samebits/host/transposition.hpp"
#include "samebits/plan/products/blocks.hpp"

namespace samebits::detail {

/// How blocks of one operand of a product are had: from its tensor, or by computing them.
struct factor_plan {
  /// A block has at most `lines` rows or columns, and `terms` terms.
  factor_plan(const matrix_product& product, const matrix_product::factor& x, std::int64_t lines,
              std::int64_t terms, vectors unit)
      : of(x),
        type(product.type_of(x)),
        lies_along_terms(product.lies_along_terms(x)),
        most_lines(lines),
        pitch(round_up(lies_along_terms ? terms : lines, vector_block) + 64 / size_of(type)),
        elements(pitch * round_up(lies_along_terms ? lines : terms, 4)),
        strided(strided_factor::find(product, x)) {
    if (strided) return;
    vector<scope_program::block_axis> axes{
        {product.batch, 1}, {x.side, lines}, {product.term, terms}};
    if (!lies_along_terms) std::swap(axes[1], axes[2]);
    const affine at = affine::of(axes[1].first, pitch).add(affine::of(axes[2].first));
    computed.emplace(product, x.scope, axes, vector<store>{{x.value, at}}, unit);
  }

  matrix_product::factor of;
  dtype type;
  bool lies_along_terms;
  std::int64_t most_lines;
  std::int64_t pitch;     ///< Of a block that is held the way that the operand lies.
  std::int64_t elements;  ///< Of such a block.
  std::optional<strided_factor> strided;
  std::optional<scope_program> computed;
};

/// Words of an operand, at strides that count words.
struct word_matrix {
  const std::byte* data;
  std::int64_t side_stride;
  std::int64_t term_stride;
  std::span<const row_piece> pieces{};
};

/// One thread's work on an operand. It gives blocks of it as the words that `product_loops` take.
class factor_packer {
 public:
  factor_packer(const matrix_product& product, const factor_plan& plan, const product_loops& loops,
                const stage_arguments& arguments, vectors unit, bool flips)
      : product_(product),
        plan_(plan),
        loops_(loops),
        unit_(unit),
        flips_(flips),
        size_(size_of(plan.type)),
        word_size_(size_of(product.type())),
        tensor_(arguments.reads[plan.of.value]) {
    if (plan.strided) gatherer_.emplace(*plan.strided, plan.type, tensor_, unit);
    if (plan.computed) runner_.emplace(*plan.computed, arguments, unit);
  }

  /// A block where it lies in its tensor, if its words are side by side there. Along the side it is
  /// read in whole vectors, which must end within the tensor.
  std::optional<word_matrix> in_place(std::int64_t batch, const interval& side,
                                      const interval& terms) const {
    if (!plan_.strided || (loops_.to_words != nullptr && !has_words())) return std::nullopt;
    const strided_factor& x = *plan_.strided;
    if (!x.is_matrix(side, terms) || (plan_.lies_along_terms ? x.term_stride : x.side_stride) != 1)
      return std::nullopt;
    if (terms.count % loops_.terms_in_word != 0) return std::nullopt;
    const std::int64_t first =
        x.line_of(batch, side.start).position + x.term_of(terms.start).position;
    const std::int64_t last_line =
        first + std::max<std::int64_t>((terms.count - 1) * x.term_stride, 0);
    if (!plan_.lies_along_terms &&
        last_line + round_up(side.count, loops_.vector_lanes) > x.span.second)
      return std::nullopt;
    return word_matrix{tensor_ + first * size_, x.side_stride / loops_.terms_in_word,
                       x.term_stride};
  }

  /// A block of at most `most_lines`, the way that the operand lies.
  word_matrix block(std::int64_t batch, const interval& side, const interval& terms) {
    const bool along_terms = plan_.lies_along_terms;
    if (along_terms) {
      if (const auto as_it_is = in_place(batch, side, terms)) return *as_it_is;
    }
    std::byte* const elements = held();
    if (runner_) {
      compute(elements, batch, side, terms);
    } else if (along_terms) {
      gatherer_->along_terms(elements, plan_.pitch, batch, side, terms);
    } else {
      gatherer_->along_side({elements, plan_.pitch, plan_.pitch, 0}, batch, side, terms);
    }
    if (loops_.to_words != nullptr) return in_words(elements, side.count, terms.count);
    return {elements, along_terms ? plan_.pitch : 1, along_terms ? 1 : plan_.pitch};
  }

  /// Prepares `patches` for a block that is not a matrix in memory, if that can be read by pieces.
  bool list_patches(std::int64_t batch, const interval& side, const interval& terms) {
    if (!has_words() || unit_ == vectors::none || plan_.strided->is_matrix(side, terms))
      return false;
    pieces_ = gatherer_->list_patches(batch, side, terms, loops_.terms_in_word);
    return !pieces_.empty();
  }

  /// Some lines of that block. They are copied if they are at the image's edge.
  word_matrix patches(std::int64_t first, std::int64_t count) {
    if (const std::byte* there = gatherer_->patches(first, count))
      return {there, plan_.strided->side_stride / loops_.terms_in_word, 1, pieces_};
    gatherer_->copy_patches(held(), plan_.pitch, first, count);
    return {held(), plan_.pitch / loops_.terms_in_word, 1};
  }

  /// `block` with a line of terms for each row, where that is quick to make. A few rows that lie
  /// side by side use a part of a cache line for each term, and so crowd the first-level cache.
  word_matrix block_in_lines(std::int64_t batch, const interval& side, const interval& terms) {
    const word_matrix x = block(batch, side, terms);
    const std::int64_t depth = divide_up(terms.count, loops_.terms_in_word);
    if (x.term_stride == 1 || !can_transpose(depth, side.count)) return x;
    constexpr std::int64_t pitch = run_length + product_blocks::gap;
    if (!transposed_) transposed_ = allocate_host(plan_.most_lines * pitch * word_size_);
    transpose_words(transposed_->host, pitch * word_size_, x.data, x.term_stride * word_size_,
                    depth, side.count);
    return {transposed_->host, pitch, 1};
  }

  /// Fills panels with a block of any width.
  void fill(const panel_layout& panels, std::int64_t batch, const interval& side,
            const interval& terms) {
    const std::int64_t depth = divide_up(terms.count, loops_.terms_in_word);
    if (gatherer_ && !plan_.lies_along_terms && loops_.to_words == nullptr) {
      gatherer_->along_side(panels, batch, side, terms);
    } else {
      for (std::int64_t first = 0; first < side.count; first += plan_.most_lines) {
        const std::int64_t count = std::min(plan_.most_lines, side.count - first);
        copy(panels, first, block(batch, {side.start + first, count}, terms), count, depth);
      }
    }
    const std::int64_t idle = round_up(side.count, loops_.vector_lanes) - side.count;
    for (std::int64_t k = 0; idle > 0 && k < depth; ++k) {
      std::memset(panels.data + (panels.place_of(side.count) + k * panels.pitch) * word_size_, 0,
                  static_cast<std::size_t>(idle * word_size_));
    }
  }

 private:
  /// Whether the tensor holds the very words that the loops take, along its terms.
  bool has_words() const {
    return plan_.strided && plan_.lies_along_terms && plan_.strided->term_stride == 1 && !flips_ &&
           loops_.terms_in_word * size_ == word_size_ &&
           plan_.strided->side_stride % loops_.terms_in_word == 0;
  }

  std::byte* held() {
    if (held_) return held_->host;
    // Idle lanes are computed too, and what happened to lie there could be subnormal, and slow.
    const std::int64_t bytes = plan_.elements * size_ * (loops_.to_words != nullptr ? 3 : 1);
    held_ = allocate_host(bytes);
    if (!plan_.lies_along_terms) std::memset(held_->host, 0, static_cast<std::size_t>(bytes));
    return held_->host;
  }

  void compute(std::byte* to, std::int64_t batch, const interval& side, const interval& terms) {
    const std::int64_t lines = plan_.lies_along_terms ? side.count : terms.count;
    if (!product_.body.scopes[plan_.of.scope].guards.empty())
      std::memset(to, 0, static_cast<std::size_t>(lines * plan_.pitch * size_));
    (*runner_)[product_.batch] = {batch, 1};
    (*runner_)[plan_.of.side] = side;
    (*runner_)[product_.term] = terms;
    runner_->compute_into(to);
  }

  /// The last word is filled up with zeros.
  word_matrix in_words(std::byte* bytes, std::int64_t lines, std::int64_t terms) const {
    const std::int64_t pitch = plan_.pitch;
    const std::int64_t padded = round_up(terms, loops_.terms_in_word);
    std::byte* const words = bytes + plan_.elements;
    const bool is_signed = plan_.type == dtype::s8;
    if (!plan_.lies_along_terms) {
      std::fill(bytes + terms * pitch, bytes + padded * pitch, std::byte{0});
      loops_.to_words({words, pitch, bytes, pitch, padded, lines, false, is_signed, flips_});
      return {words, 1, pitch};
    }
    for (std::int64_t i = 0; padded > terms && i < lines; ++i)
      std::fill(bytes + i * pitch + terms, bytes + i * pitch + padded, std::byte{0});
    const std::int64_t word_pitch = pitch / loops_.terms_in_word;
    loops_.to_words({words, word_pitch, bytes, pitch, lines, padded, true, is_signed, flips_});
    return {words, word_pitch, 1};
  }

  bool can_transpose(std::int64_t lines, std::int64_t length) const {
    return lines >= 8 && length >= 4 && word_size_ == 4 && unit_ != vectors::none;
  }

  /// Copies `count` lines of words to the lanes from `first` on, all in one panel.
  void copy(const panel_layout& panels, std::int64_t first, const word_matrix& from,
            std::int64_t count, std::int64_t depth) const {
    const std::int64_t size = word_size_;
    std::byte* const to = panels.data + panels.place_of(first) * size;
    if (plan_.lies_along_terms && can_transpose(count, depth))
      return transpose_words(to, panels.pitch * size, from.data, from.side_stride * size, count,
                             depth);
    for (std::int64_t k = 0; k < depth; ++k)
      strided_copy(product_.type(), to + k * panels.pitch * size, 1,
                   from.data + k * from.term_stride * size, from.side_stride, count);
  }

  const matrix_product& product_;
  const factor_plan& plan_;
  const product_loops& loops_;
  vectors unit_;
  bool flips_;
  std::int64_t size_;
  std::int64_t word_size_;
  const std::byte* tensor_;
  std::optional<factor_gatherer> gatherer_;
  std::optional<scope_program::runner> runner_;
  std::shared_ptr<storage> held_;  // a block's elements and then, of bytes, its words
  std::shared_ptr<storage> transposed_;
  std::span<const row_piece> pieces_;
};

}  // namespace samebits::detail
