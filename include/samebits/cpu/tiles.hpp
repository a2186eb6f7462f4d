#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "samebits/core/strided_copy.hpp"
#include "samebits/graph/fusion.hpp"

namespace samebits::detail {

/// Evaluates fused element-wise steps over tiles that stay in the cache. A tile is a range of
/// the flat iteration order, so it is made of runs along the last axis.
class tile_evaluator {
 public:
  /// `memory` holds the base of each step that reads memory, and `outs` that of each store.
  tile_evaluator(const fused& body, std::span<const std::byte* const> memory,
                 std::span<std::byte* const> outs)
      : body_(body),
        memory_(memory),
        outs_(outs),
        inner_(body.axes.empty() ? no_variable : body.axes.back()),
        values_(body.space.variables.size()),
        tiles_(body.steps.size()) {
    std::int64_t bytes = 0;
    for (const step& s : body.steps) bytes += size_of(s.source->type);
    total_ = body.space.count_over(body.axes);
    width_ = std::min(divide_up(total_, 64), std::clamp<std::int64_t>(384 / bytes, 2, 128)) * 64;
    scratch_ = allocate_host(bytes * width_);
    std::byte* next = scratch_->host;
    for (const step& s : body.steps) {
      own_.push_back(next);
      next += size_of(s.source->type) * width_;
      if (s.does == step::action::scalar) {
        const auto* bits = reinterpret_cast<const std::byte*>(&s.source->as<constant_node>()->bits);
        strided_copy(s.source->type, own_.back(), 1, bits, 0, width_);
      }
    }
    has_digits_ = std::any_of(body.space.variables.begin(), body.space.variables.end(),
                              [](const variable& v) { return v.derived(); });
  }

  void run() {
    for (std::int64_t first = 0; first < total_; first += count_) {
      cut_runs(first);
      for (std::size_t id = 0; id < body_.steps.size(); ++id) compute(id);
      for (std::size_t k = 0; k < body_.stores.size(); ++k) write(k);
    }
  }

 private:
  /// Cuts the next tile into runs, and notes the variables at the start of each. A long last axis
  /// gets tiles of one run, which need no copies. Digits are not linear, so their runs are single.
  void cut_runs(std::int64_t first) {
    lengths_.clear();
    origins_.clear();
    const std::int64_t row = inner_ == no_variable || has_digits_ ? 1 : body_.space[inner_].extent;
    const std::size_t most_runs = row >= 256 ? 1 : 256;
    const std::int64_t limit = std::min(width_, total_ - first);
    for (count_ = 0; count_ < limit && lengths_.size() < most_runs; count_ += lengths_.back()) {
      std::int64_t rest = first + count_;
      lengths_.push_back(std::min(row - rest % row, limit - count_));
      for (std::size_t i = body_.axes.size(); i-- > 0; rest /= body_.space[body_.axes[i]].extent) {
        values_[body_.axes[i]] = rest % body_.space[body_.axes[i]].extent;
      }
      for (variable_id v = 0; has_digits_ && v < values_.size(); ++v) {
        const variable& digit = body_.space[v];
        if (digit.derived()) {
          values_[v] = value_of(digit.source, values_.data()) / digit.divisor % digit.extent;
        }
      }
      origins_.insert(origins_.end(), values_.begin(), values_.end());
    }
  }

  std::int64_t value_of(const affine& form, const std::int64_t* values) const {
    std::int64_t sum = form.offset;
    for (variable_id v = 0; v < values_.size(); ++v) sum += form[v] * values[v];
    return sum;
  }

  /// f(index in the tile, position, stride, length) for each run.
  template <class F>
  void for_each_run(const affine& form, F f) const {
    std::int64_t at = 0;
    for (std::size_t run = 0; run < lengths_.size(); at += lengths_[run++]) {
      f(at, value_of(form, origins_.data() + run * values_.size()), form[inner_], lengths_[run]);
    }
  }

  bool contiguous(const affine& form) const { return lengths_.size() == 1 && form[inner_] == 1; }

  /// Such a load needs a copy: an earlier store may overwrite its memory, as in a swap.
  bool waits_for_store(std::size_t id) const {
    return std::any_of(body_.stores.begin() + 1, body_.stores.end(),
                       [&](const store& s) { return s.value == id; });
  }

  void compute(std::size_t id) {
    const step& s = body_.steps[id];
    const dtype type = s.source->type;
    const std::int64_t size = size_of(type);
    std::byte* tile = own_[id];
    tiles_[id] = tile;
    if (s.does == step::action::map) {
      const store& out = body_.stores.back();
      if (body_.stores.size() == 1 && out.value == id && contiguous(out.at)) {
        tiles_[id] = tile = outs_[0] + value_of(out.at, origins_.data()) * size;
      }
      operands_.clear();
      for (const std::size_t operand : s.operands) operands_.push_back(tiles_[operand]);
      s.source->function()->reference(tile, operands_.data(), static_cast<std::size_t>(count_));
    } else if (s.does == step::action::index) {
      for_each_run(s.at, [&](auto at, auto index, auto stride, auto length) {
        for (std::int64_t i = 0; i < length; ++i, index += stride) {
          strided_copy(type, tile + (at + i) * size, 1, reinterpret_cast<std::byte*>(&index), 1, 1);
        }
      });
    } else if (s.reads_memory() && contiguous(s.at) && type != dtype::b8 && !waits_for_store(id)) {
      tiles_[id] = memory_[id] + value_of(s.at, origins_.data()) * size;
    } else if (s.reads_memory()) {
      for_each_run(s.at, [&](auto at, auto position, auto stride, auto length) {
        strided_copy(type, tile + at * size, 1, memory_[id] + position * size, stride, length);
      });
      if (type == dtype::b8) {
        std::transform(tile, tile + count_, tile,
                       [](std::byte b) { return static_cast<std::byte>(b != std::byte{0}); });
      }
    }
  }

  void write(std::size_t k) const {
    const store& out = body_.stores[k];
    const dtype type = body_.steps[out.value].source->type;
    for_each_run(out.at, [&](auto at, auto position, auto stride, auto length) {
      std::byte* to = outs_[k] + position * size_of(type);
      const std::byte* from = tiles_[out.value] + at * size_of(type);
      if (to != from) strided_copy(type, to, stride, from, 1, length);
    });
  }

  const fused& body_;
  std::span<const std::byte* const> memory_;
  std::span<std::byte* const> outs_;
  variable_id inner_;
  bool has_digits_ = false;
  std::int64_t total_ = 0;
  std::int64_t width_ = 0;  // of the widest tile
  std::int64_t count_ = 0;  // of this tile
  std::vector<std::int64_t> lengths_;
  std::vector<std::int64_t> origins_;
  std::vector<std::int64_t> values_;
  std::shared_ptr<storage> scratch_;
  std::vector<std::byte*> own_;
  std::vector<const std::byte*> tiles_;
  std::vector<const void*> operands_;
};

/// Computes `value`, which is small and has only element-wise nodes, into `out`. They may share
/// memory only element for element.
inline void evaluate_into(const array& out, const node_ptr& value) {
  if (out.bytes() == 0) return;
  const fused body = fuser::run({{value.get(), out.layout}}, {}, {});
  std::vector<const std::byte*> memory;
  for (const step& s : body.steps) {
    memory.push_back(s.reads_memory() ? s.source->as<leaf_node>()->data.memory->host : nullptr);
  }
  tile_evaluator(body, memory, {&out.memory->host, 1}).run();
}

/// Copies every bit between host arrays of one shape that do not overlap.
inline void copy_bits(const array& to, const array& from) {
  evaluate_into(to.as_bits(), make_leaf(from.as_bits()));
}

}  // namespace samebits::detail
