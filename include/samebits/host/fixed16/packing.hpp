#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "samebits/graph/node.hpp"
#include "samebits/host/fixed16/loops.hpp"
#include "samebits/host/strided_copy.hpp"
#include "samebits/host/transposition.hpp"

namespace samebits::detail {

/// Of one packed matrix of so many lines and terms.
inline std::int64_t fixed16_bytes_on_host(const fixed16_words& words, bool are_columns,
                                          std::int64_t lines, std::int64_t terms) {
  return are_columns ? fixed16_panels{words, terms, lines}.bytes()
                     : fixed16_rows{words, terms}.bytes(lines);
}

/// One thread's work on a `packing_job`. A *piece* is one run of a panel, or of a few rows. It is
/// first gathered as floats, the way that its loop reads them.
class fixed16_packer {
 public:
  fixed16_packer(const node& x, const fixed16_loops& loops, const routine_call& call)
      : loops_(loops),
        call_(call),
        are_columns_(are_columns(x)),
        type_(x.operands[0]->type),
        widen_(x.function()),
        lines_{x.operands[0]->shape[1], call.strides[0][1]},
        terms_{x.operands[0]->shape[2], call.strides[0][2]},
        matrix_bytes_(x.shape[x.shape.size() - 1]),
        together_(lines_in_piece(x, loops)),
        memory_(allocate_host(2 * floats_in_piece * 4)) {}

  static std::int64_t lines_in_piece(const node& x, const fixed16_loops& loops) {
    return are_columns(x) ? loops.words.panel_lanes : rows_in_piece;
  }

  /// Pieces are numbered in the order in which they lie.
  void pack(std::int64_t piece) {
    const std::int64_t down = divide_up(lines_.count, together_);
    const std::int64_t runs = divide_up(terms_.count, run_length);
    const bool lies_along_terms = std::abs(terms_.stride) <= std::abs(lines_.stride);
    const std::int64_t matrix = piece / (down * runs);
    const std::int64_t line = (lies_along_terms ? piece / runs % down : piece % down) * together_;
    const std::int64_t run = lies_along_terms ? piece % runs : piece / down % runs;

    const axis lines{std::min(together_, lines_.count - line), lines_.stride};
    const axis terms{std::min(run_length, terms_.count - run * run_length), terms_.stride};
    const std::byte* const from =
        call_.operands[0] + size_of(type_) * (matrix * call_.strides[0][0] + line * lines.stride +
                                              run * run_length * terms.stride);
    std::byte* const to = call_.result + matrix * matrix_bytes_;
    if (are_columns_) {
      const fixed16_panels panels{loops_.words, terms_.count, lines_.count};
      pack_panel(to + line / together_ * panels.panel_pitch() + run * panels.run_pitch(),
                 panels.lanes(), from, lines, terms);
    } else {
      const fixed16_rows rows{loops_.words, terms_.count};
      pack_rows(to + line * rows.row_pitch() + run * rows.run_pitch(), rows.row_pitch(), from,
                lines, terms);
    }
  }

 private:
  struct axis {
    std::int64_t count;
    std::int64_t stride;
  };

  static constexpr std::int64_t block = vector_block;
  static constexpr std::int64_t rows_in_piece = 32;  // No panel has more lanes.
  static constexpr std::int64_t line_pitch = run_length + 16;
  static constexpr std::int64_t floats_in_piece = rows_in_piece * line_pitch;

  static bool are_columns(const node& x) {
    return std::get<packing_job>(x.as<routine_node>()->does).are_columns;
  }

  float* floats() const { return reinterpret_cast<float*>(memory_->host); }

  void pack_panel(std::byte* to, std::int64_t lanes, const std::byte* from, axis lines,
                  axis terms) const {
    const std::int64_t whole = lines.count == together_ ? terms.count : 0;
    std::fill(floats() + whole * together_, floats() + round_up(terms.count, 4) * together_, 0.F);
    gather(floats(), together_, from, terms, lines);
    loops_.round_panel({floats(), terms.count, to, lanes});
  }

  /// Rows that lie along their terms are taken one by one, and so stay in the first-level cache.
  void pack_rows(std::byte* to, std::int64_t pitch, const std::byte* from, axis lines,
                 axis terms) const {
    const bool is_gathered = terms.stride != 1;
    if (is_gathered) gather(floats(), line_pitch, from, lines, terms);
    for (std::int64_t i = 0; i < lines.count; ++i) {
      float* const row = floats() + (is_gathered ? i * line_pitch : 0);
      if (!is_gathered) read_line(row, from + i * lines.stride * size_of(type_), terms);
      std::fill(row + terms.count, row + round_up(terms.count, block), 0.F);
      loops_.round_row({row, terms.count, to + i * pitch, 1});
    }
  }

  /// Copies a line along `inner` for each step along `outer`.
  void gather(float* to, std::int64_t pitch, const std::byte* from, axis outer, axis inner) const {
    const std::int64_t size = size_of(type_);
    if (call_.unit == vectors::none || outer.stride != 1 || outer.count < 4 || inner.count < 8) {
      for (std::int64_t i = 0; i < outer.count; ++i) {
        prefetch(from, (i * outer.stride + inner.count * inner.stride) * size);
        read_line(to + i * pitch, from + i * outer.stride * size, inner);
      }
      return;
    }
    std::int64_t from_pitch = inner.stride * size;
    if (widen_ != nullptr) {
      float* const wide = floats() + floats_in_piece;
      const std::int64_t wide_pitch = round_up(outer.count, block);
      for (std::int64_t j = 0; j < inner.count; ++j)
        read_line(wide + j * wide_pitch, from + j * from_pitch, outer);
      from = reinterpret_cast<const std::byte*>(wide);
      from_pitch = 4 * wide_pitch;
    }
    transpose_words(reinterpret_cast<std::byte*>(to), 4 * pitch, from, from_pitch, inner.count,
                    outer.count);
  }

  /// It may write zeros after the line, up to a multiple of `block`.
  void read_line(float* to, const std::byte* from, axis along) const {
    if (widen_ == nullptr)
      return strided_copy(type_, reinterpret_cast<std::byte*>(to), 1, from, along.stride,
                          along.count);
    std::uint16_t narrow[run_length];
    const std::int64_t count = round_up(along.count, block);
    strided_copy(type_, reinterpret_cast<std::byte*>(narrow), 1, from, along.stride, along.count);
    std::fill(narrow + along.count, narrow + count, 0);
    const void* const operands[] = {narrow};
    widen_->on_host[call_.unit](to, operands, static_cast<std::size_t>(count));
  }

  const fixed16_loops& loops_;
  const routine_call& call_;
  bool are_columns_;
  dtype type_;
  const op* widen_;  // null for floats
  axis lines_;
  axis terms_;
  std::int64_t matrix_bytes_;
  std::int64_t together_;  // lines in a piece
  std::shared_ptr<storage> memory_;
};

/// The plan keeps `x` alive.
template <class = void>
host_routine fixed16_packing_on_host(const node& x) {
  const packing_target target = std::get<packing_job>(x.as<routine_node>()->does).target;
  const fixed16_loops& loops = fixed16_loops_for<>(target.unit);
  return [&x, &loops](const routine_call& call) {
    const shape& extents = x.operands[0]->shape;
    const std::int64_t together = fixed16_packer::lines_in_piece(x, loops);
    const std::int64_t pieces =
        extents[0] * divide_up(extents[1], together) * divide_up(extents[2], run_length);
    const auto each = std::min(extents[1], together) * std::min(extents[2], run_length);
    call.share(pieces, 4 * static_cast<double>(each), [&](std::int64_t first, std::int64_t stop) {
      fixed16_packer packer(x, loops, call);
      for (std::int64_t piece = first; piece < stop; ++piece) packer.pack(piece);
    });
  };
}

}  // namespace samebits::detail
