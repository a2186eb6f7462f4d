#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "samebits/cpu/tiles/region.hpp"
#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// Lines of floats, `pitch` bytes apart.
struct float_lines {
  const std::byte* data;
  std::int64_t pitch;
  bool is_in_place;
};

/// The operands of one run of an `attention_job`. A *row* is one query of one head. The rows that
/// share their keys are counted by query and then by head, and cut into blocks.
class attention_rows {
 public:
  static constexpr std::int64_t most_rows = 48;
  static constexpr std::size_t keys = 1;
  static constexpr std::size_t values = 2;

  struct block {
    std::int64_t batch;
    std::int64_t group;
    std::int64_t first;
    std::int64_t count;
    std::int64_t key_count;
  };

  attention_rows(const node& x, const routine_call& call)
      : job(std::get<attention_job>(x.as<routine_node>()->does)),
        key_width(x.operands[0]->shape[3]),
        value_width(x.shape[3]),
        rows_in_a_block(std::min(most_rows, x.shape[1] / x.operands[1]->shape[1] * x.shape[2])),
        has_float_mask(x.operands.size() > 4 && x.operands[4]->type == dtype::f32),
        x_(x),
        call_(call),
        groups_(x.operands[1]->shape[1]),
        heads_(x.shape[1] / groups_),
        rows_(heads_ * x.shape[2]) {}

  const attention_job& job;
  const std::int64_t key_width;
  const std::int64_t value_width;
  const std::int64_t rows_in_a_block;
  const bool has_float_mask;

  std::int64_t blocks() const { return x_.shape[0] * groups_ * divide_up(rows_, rows_in_a_block); }

  block block_at(std::int64_t number) const {
    const std::int64_t each = divide_up(rows_, rows_in_a_block);
    const std::int64_t batch = number / each / groups_;
    const std::int64_t group = number / each % groups_;
    const std::int64_t first = number % each * rows_in_a_block;
    return {batch, group, first, std::min(rows_in_a_block, rows_ - first),
            *reinterpret_cast<const std::int32_t*>(at(3, batch, group, 0))};
  }

  interval keys_of(const block& rows, std::int64_t row) const {
    const auto [first, stop] =
        job.keys_of((rows.first + row) / heads_, x_.shape[2], rows.key_count);
    return {first, stop - first};
  }

  /// From its first row's first key to its last row's last. It is at least 1.
  std::int64_t most_keys_of_a_block() const {
    std::int64_t most = 1;
    for (std::int64_t n = 0; n < blocks(); ++n) {
      const block rows = block_at(n);
      most = std::max(most, keys_of(rows, rows.count - 1).stop() - keys_of(rows, 0).start);
    }
    return most;
  }

  const float* query(const block& rows, std::int64_t row) const {
    return reinterpret_cast<const float*>(of_row(0, rows, row));
  }

  /// Null if there is none.
  const std::byte* mask(const block& rows, std::int64_t row, std::int64_t key) const {
    return x_.operands.size() > 4 && !job.is_paged
               ? of_row(4, rows, row) + key * (has_float_mask ? 4 : 1)
               : nullptr;
  }

  float* result(const block& rows, std::int64_t row) const {
    const std::int64_t head =
        (rows.batch * groups_ + rows.group) * heads_ + (rows.first + row) % heads_;
    return call_.result_as<float>() +
           (head * x_.shape[2] + (rows.first + row) / heads_) * value_width;
  }

  /// Some of the keys or of the values, as floats that can be read in multiples of `lanes`. They
  /// are made in `spare` unless they lie so.
  float_lines lines(std::size_t operand, const block& rows, const interval& some,
                    std::int64_t lanes, const product_loops& loops, float* spare) const {
    const dtype type = x_.operands[operand]->type;
    const std::int64_t width = x_.operands[operand]->shape[3];
    const std::int64_t pitch = call_.strides[operand][2] * size_of(type);
    const std::byte* line = of_key(operand, rows, some.start);
    const std::int64_t together = job.is_paged ? x_.operands[operand]->shape[2] : max_elements;
    std::int64_t left = together - some.start % together;
    if (type == dtype::f32 && width % lanes == 0 && some.count <= left) return {line, pitch, true};
    const std::int64_t padded = round_up(width, lanes);
    const auto unpack = loops.of(type).unpack;
    const std::int64_t in_vectors = unpack != nullptr ? width / loops.vector_lanes : 0;
    for (std::int64_t i = 0; i < some.count; ++i, --left, line += pitch) {
      if (left == 0) {
        line = of_key(operand, rows, some.start + i);
        left = together;
      }
      float* const to = spare + i * padded;
      const auto next =
          reinterpret_cast<std::uintptr_t>(line) + static_cast<std::uintptr_t>(some.count * pitch);
      for (std::int64_t k = 0; k < width * size_of(type); k += 64)
        __builtin_prefetch(reinterpret_cast<const void*>(next + static_cast<std::uintptr_t>(k)), 0,
                           2);
      if (in_vectors > 0) unpack(reinterpret_cast<std::byte*>(to), line, in_vectors);
      for (std::int64_t k = in_vectors * loops.vector_lanes; k < padded; ++k)
        to[k] = k < width ? element(type, line, k) : 0;
    }
    return {reinterpret_cast<const std::byte*>(spare), 4 * padded, false};
  }

 private:
  static float element(dtype type, const std::byte* line, std::int64_t k) {
    if (type == dtype::f16) return static_cast<float>(reinterpret_cast<const half*>(line)[k]);
    if (type == dtype::bf16) return static_cast<float>(reinterpret_cast<const bfloat16*>(line)[k]);
    return reinterpret_cast<const float*>(line)[k];
  }

  const std::byte* at(std::size_t operand, std::int64_t i, std::int64_t j, std::int64_t k) const {
    const dims& by = call_.strides[operand];
    return call_.operands[operand] +
           (i * by[0] + j * by[1] + k * by[2]) * size_of(x_.operands[operand]->type);
  }

  const std::byte* of_key(std::size_t operand, const block& rows, std::int64_t key) const {
    if (!job.is_paged) return at(operand, rows.batch, rows.group, key);
    const std::int64_t page = x_.operands[operand]->shape[2];
    return at(operand, *reinterpret_cast<const std::int32_t*>(at(4, rows.batch, 0, key / page)),
              rows.group, key % page);
  }

  const std::byte* of_row(std::size_t operand, const block& rows, std::int64_t row) const {
    return at(operand, rows.batch, rows.group * heads_ + (rows.first + row) % heads_,
              (rows.first + row) / heads_);
  }

  const node& x_;
  const routine_call& call_;
  std::int64_t groups_;
  std::int64_t heads_;  // in a group
  std::int64_t rows_;   // of a group
};

}  // namespace samebits::detail
