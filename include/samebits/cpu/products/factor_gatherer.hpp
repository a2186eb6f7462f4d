#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "samebits/cpu/products/panel_moves.hpp"
#include "samebits/cpu/products/strided_factor.hpp"
#include "samebits/cpu/tiles/copy.hpp"
#include "samebits/host/strided_copy.hpp"

namespace samebits::detail {

/// Copies blocks of a strided operand out of its tensor, with zeros for the padding. For an image
/// that makes a small part of its matrix of patches.
class factor_gatherer {
 public:
  factor_gatherer(const strided_factor& x, dtype type, const std::byte* base, vectors unit)
      : x_(x), type_(type), size_(size_of(type)), base_(base), unit_(unit) {}

  /// Makes a line of terms for each row or column. They lie `pitch` elements apart.
  void along_terms(std::byte* to, std::int64_t pitch, std::int64_t batch, const interval& side,
                   const interval& terms) {
    list(batch, side, terms);
    if (x_.term_stride == 1 && unit_ != vectors::none) return copy_in_vectors(to, pitch, lines_);
    for (const share& line : lines_) {
      const bool is_whole = has_no_padding(line);
      for (const term_span& span : is_whole ? joined_ : spans_) {
        std::byte* const out = to + span.first * size_;
        if (is_whole || x_.is_inside(line, span.start)) {
          strided_copy(type_, out, 1, base_ + (line.position + span.start.position) * size_,
                       x_.term_stride, span.count);
        } else {
          std::memset(out, 0, static_cast<std::size_t>(span.count * size_));
        }
      }
      to += pitch * size_;
    }
  }

  /// Makes a line of rows or columns for each term. It may write up to a vector past each line.
  void along_side(const panel_layout& to, std::int64_t batch, const interval& side,
                  const interval& terms) {
    list(batch, side, terms);
    const bool in_vectors = list_moves(to);
    start_mask();
    for (const term_span& span : spans_) {
      set_mask(span.start);
      for (std::int64_t k = 0; k < span.count; ++k) {
        const std::int64_t position = span.start.position + k * x_.term_stride;
        std::byte* const out = to.data + (span.first + k) * to.pitch * size_;
        if (in_vectors && position + lowest_ >= x_.span.first &&
            position + highest_ <= x_.span.second) {
          const auto from = reinterpret_cast<std::uintptr_t>(base_) +
                            static_cast<std::uintptr_t>(position * size_);
          prefetch(from + static_cast<std::uintptr_t>(terms_ahead * x_.term_stride * size_));
          (x_.side_stride == 1 ? move_masked : move_masked_evens)(out, from, mask_.data(), moves_);
        } else {
          one_by_one({out, to.pitch, to.lanes, to.panel_pitch}, position);
        }
      }
    }
  }

  // A patch need not be copied unless it has padding: a product can read its pieces where they lie.

  /// Prepares `patches` for a block. Returns the pieces of a patch, in words of `terms_in_word`
  /// elements, or none if they would be too short to pay.
  std::span<const row_piece> list_patches(std::int64_t batch, const interval& side,
                                          const interval& terms, std::int64_t terms_in_word) {
    constexpr std::int64_t shortest_piece = 8;
    batch_ = batch;
    side_ = side;
    stretch_ = {0, 0};
    list_terms(terms);
    pieces_.clear();
    if (terms.count < shortest_piece * terms_in_word * std::ssize(joined_)) return {};
    for (const term_span& span : joined_) {
      const std::int64_t offset = span.start.position - joined_[0].start.position;
      if (offset % terms_in_word != 0 || span.count % terms_in_word != 0) return {};
      pieces_.push_back({offset / terms_in_word, span.count / terms_in_word});
    }
    return pieces_;
  }

  /// The first piece of the block's line `first`, if the next `count` are evenly spaced and have no
  /// padding. Otherwise it is null.
  const std::byte* patches(std::int64_t first, std::int64_t count) {
    move_to(first);
    if (first < unpadded_.start || first + count > unpadded_.stop()) return nullptr;
    return base_ + (line_at(first).position + joined_[0].start.position) * size_;
  }

  /// `along_terms` for some of the block's lines.
  void copy_patches(std::byte* to, std::int64_t pitch, std::int64_t first, std::int64_t count) {
    lines_.resize(static_cast<std::size_t>(count));
    for (share& line : lines_) {
      move_to(first);
      line = line_at(first++);
    }
    copy_in_vectors(to, pitch, lines_);
  }

 private:
  using share = strided_factor::share;
  using term_span = strided_factor::term_span;

  static constexpr std::int64_t terms_ahead = 4;

  /// The same as `along_terms`, for spans that are side by side. They are too short for `memcpy`.
  SAMEBITS_NARROW_VECTORS
  void copy_in_vectors(std::byte* to, std::int64_t pitch, std::span<const share> lines) const {
    static constexpr std::byte zeros[move_bytes] = {};
    const std::int64_t size = size_;
    for (const share& line : lines) {
      const bool is_whole = has_no_padding(line);
      for (const term_span& span : is_whole ? joined_ : spans_) {
        // The spans ascend, so each overwrites what the last one wrote too much.
        std::byte* const out = to + span.first * size;
        const std::int64_t bytes = span.count * size;
        const std::int64_t first = line.position + span.start.position;
        if (!is_whole && !x_.is_inside(line, span.start)) {
          for (std::int64_t at = 0; at < bytes; at += move_bytes) move_vector(out + at, zeros);
        } else if ((x_.span.second - first) * size < bytes + move_bytes) {
          std::memcpy(out, base_ + first * size, static_cast<std::size_t>(bytes));
        } else {
          const std::byte* const from = base_ + first * size;
#pragma GCC unroll 2
          for (std::int64_t at = 0; at < bytes; at += move_bytes) move_vector(out + at, from + at);
        }
      }
      to += pitch * size;
    }
  }

  /// A term's line is too short for the processor to see it coming, and a network's weights come
  /// from main memory. Lines that are mostly gaps are left alone.
  void prefetch(std::uintptr_t line) const {
    constexpr std::int64_t cache_line = 64;
    if (highest_ - lowest_ > 4 * std::ssize(lines_)) return;
    for (std::int64_t at = lowest_ * size_; at < highest_ * size_; at += cache_line)
      __builtin_prefetch(reinterpret_cast<const void*>(line + static_cast<std::uintptr_t>(at)));
  }

  /// Finds the stretch of the block's line i. Lines are asked for in ascending order.
  void move_to(std::int64_t i) {
    if (i < stretch_.stop()) return;
    stretch_ = {i, std::min(x_.lines_in_step(side_.start + i), side_.count - i)};
    stretch_start_ = x_.line_of(batch_, side_.start + i);
    std::int64_t stop = stretch_.stop();
    while (i < stop && !has_no_padding(line_at(i))) ++i;
    while (i < stop && !has_no_padding(line_at(stop - 1))) --stop;
    unpadded_ = {i, stop - i};
  }

  share line_at(std::int64_t i) const { return x_.line_after(stretch_start_, i - stretch_.start); }

  void list(std::int64_t batch, const interval& side, const interval& terms) {
    x_.list_lines(batch, side, lines_);
    list_terms(terms);
  }

  void list_terms(const interval& terms) {
    if (terms == listed_terms_) return;
    listed_terms_ = terms;
    x_.list_spans(terms, spans_);
    joined_.clear();
    least_ = greatest_ = spans_[0].start;
    for (const term_span& span : spans_) {
      for (std::size_t g = 0; g < strided_factor::most_guards; ++g) {
        least_.places[g] = std::min(least_.places[g], span.start.places[g]);
        greatest_.places[g] = std::max(greatest_.places[g], span.start.places[g]);
      }
      const bool runs_on =
          !joined_.empty() && span.start.position == joined_.back().start.position +
                                                         joined_.back().count * x_.term_stride;
      if (runs_on) {
        joined_.back().count += span.count;
      } else {
        joined_.push_back(span);
      }
    }
  }

  /// Covers the lines with vectors, in ascending order, so that each overwrites what the last one
  /// took too much. Returns whether that beats single elements.
  bool list_moves(const panel_layout& to) {
    const std::int64_t stride = x_.side_stride;
    if (unit_ == vectors::none || (stride != 1 && (stride != 2 || size_ != 4))) return false;
    const std::int64_t lanes = move_bytes / size_;
    moves_.clear();
    lowest_ = highest_ = lines_[0].position;
    for (std::int64_t i = 0; i < std::ssize(lines_);) {
      const std::int64_t first = lines_[static_cast<std::size_t>(i)].position;
      moves_.push_back({to.place_of(i) * size_, first * size_, i * size_});
      lowest_ = std::min(lowest_, first);
      highest_ = std::max(highest_, first + lanes * stride);
      const std::int64_t stop =
          std::min<std::int64_t>({i + lanes, round_up(i + 1, to.lanes), std::ssize(lines_)});
      for (std::int64_t next = first;
           i < stop && lines_[static_cast<std::size_t>(i)].position == next; next += stride)
        ++i;
    }
    return 2 * moves_.size() <= lines_.size();
  }

  bool has_no_padding(const share& line) const {
    return x_.is_inside(line, least_) && x_.is_inside(line, greatest_);
  }

  void start_mask() {
    mask_.assign(lines_.size() * static_cast<std::size_t>(size_), std::byte{0xff});
    mask_.resize(mask_.size() + move_bytes);
    at_edges_.clear();
    for (std::size_t i = 0; x_.has_padding() && i < lines_.size(); ++i) {
      if (!has_no_padding(lines_[i])) at_edges_.push_back(i);
    }
  }

  void set_mask(const share& term) {
    with_bits([&]<class Bits>(Bits) {
      for (const std::size_t i : at_edges_) {
        const Bits x = x_.is_inside(lines_[i], term) ? std::numeric_limits<Bits>::max() : 0;
        std::memcpy(&mask_[i * sizeof x], &x, sizeof x);
      }
    });
  }

  /// Calls `f` with an unsigned integer as wide as an element.
  void with_bits(const auto& f) const {
    if (size_ == 1) return f(std::uint8_t());
    if (size_ == 4) return f(std::uint32_t());
    f(std::uint64_t());
  }

  void one_by_one(const panel_layout& to, std::int64_t position) const {
    with_bits([&]<class Bits>(Bits) {
      for (std::int64_t first = 0; first < std::ssize(lines_); first += to.lanes) {
        std::byte* out = to.data + to.place_of(first) * size_;
        for (std::int64_t i = first;
             i < std::min<std::int64_t>(first + to.lanes, std::ssize(lines_));
             ++i, out += sizeof(Bits)) {
          Bits x = 0;
          if (mask_[static_cast<std::size_t>(i) * sizeof x] != std::byte{0})
            std::memcpy(&x,
                        base_ + (lines_[static_cast<std::size_t>(i)].position + position) * size_,
                        sizeof x);
          std::memcpy(out, &x, sizeof x);
        }
      }
    });
  }

  const strided_factor& x_;
  dtype type_;
  std::int64_t size_;
  const std::byte* base_;
  vectors unit_;

  vector<share> lines_;
  interval listed_terms_{0, 0};
  vector<term_span> spans_;
  vector<term_span> joined_;  // The same, for lines that no padding breaks.
  vector<row_piece> pieces_;
  share least_;  // of the terms' places
  share greatest_;

  // The block of `list_patches`, and some of its lines that are evenly spaced.
  std::int64_t batch_ = 0;
  interval side_;
  interval stretch_;
  share stretch_start_;
  interval unpadded_;  // within those

  vector<masked_move> moves_;
  std::int64_t lowest_ = 0;  // The moves read from this position up to `highest_`, plus a term's.
  std::int64_t highest_ = 0;
  vector<std::byte> mask_;        // all ones for each line that is inside
  vector<std::size_t> at_edges_;  // the lines for which some term is padding
};

}  // namespace samebits::detail
