#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "samebits/cpu/tiles/step.hpp"
#include "samebits/support/small_map.hpp"

// Joins a tile's cheap maps into the chains of graph/chain.hpp.

namespace samebits::detail {

/// Writes the program of one chain. Its last member takes over the operands of all.
class chain_writer {
 public:
  /// `members` are in the order of `steps`.
  chain_writer(std::span<tile_step> steps, std::span<const std::size_t> members)
      : steps_(steps), members_(members) {
    for (const std::size_t id : members) {
      for (const std::size_t operand : steps[id].operands) note_operand(operand);
    }
    places_ = operands_.size();
    for (std::size_t k = 0; k < members.size(); ++k) write(k);
    const dtype type = steps[members.back()].type();
    add(type == dtype::f32   ? opcode::store_floats
        : size_of(type) == 4 ? opcode::store_words
                             : opcode::store_bytes,
        places_);
  }

  void replace_members() && {
    tile_step& last = steps_[members_.back()];
    last.operand_sizes.clear();
    for (const std::size_t id : members_) last.goes_by_rows |= steps_[id].goes_by_rows;
    const axis_set at_once = last.goes_by_rows ? 1U << (tile_rank - 1) : ~0U;
    for (std::size_t& id : operands_) {
      const tile_step& x = steps_[id];
      if (x.is_broadcast && steps_[x.operands[0]].changes == 0) id = x.operands[0];
      last.operand_sizes.push_back((steps_[id].changes & at_once) == 0 ? -x.size() : x.size());
    }
    for (const std::size_t id : members_) steps_[id].operands.clear();
    last.operands = std::move(operands_);
    last.chain = std::move(program_);
  }

 private:
  static bool is_mirrored(opcode code) { return code >= opcode::subtract && code < opcode::add; }
  static bool commutes(opcode code) { return code >= opcode::add && code <= opcode::not_equal; }

  static opcode mirror_of(opcode code) {
    constexpr auto first = static_cast<int>(opcode::subtract);
    return static_cast<opcode>(first + ((static_cast<int>(code) - first) ^ 1));
  }

  void note_operand(std::size_t id) {
    if (std::binary_search(members_.begin(), members_.end(), id) || operands_.contains(id)) return;
    if (steps_[id].size() == 4) in_lanes_[id] = operands_.size();
    operands_.push_back(id);
  }

  void add(opcode code, std::size_t place = 0) {
    program_.push_back({code, static_cast<std::uint8_t>(place)});
  }

  void load(std::size_t id) {
    if (std::exchange(held_, id) == id) return;
    if (in_lanes_.contains(id)) return add(opcode::load, in_lanes_[id]);
    const auto place = std::find(operands_.begin(), operands_.end(), id) - operands_.begin();
    const dtype type = steps_[id].type();
    add(type == dtype::f16    ? opcode::load_halves
        : type == dtype::bf16 ? opcode::load_bfloat16s
        : type == dtype::s8   ? opcode::load_signed_bytes
                              : opcode::load_unsigned_bytes,
        static_cast<std::size_t>(place));
  }

  /// Puts a value in memory, with a lane for each element, unless it is there.
  void keep(std::size_t id) {
    if (in_lanes_.contains(id)) return;
    load(id);
    add(opcode::keep, in_lanes_[id] = places_++);
  }

  bool is_used_after(std::size_t k, std::size_t id) const {
    return std::any_of(members_.begin() + static_cast<std::ptrdiff_t>(k + 1), members_.end(),
                       [&](std::size_t user) { return steps_[user].operands.contains(id); });
  }

  void write(std::size_t k) {
    const tile_step& s = steps_[members_[k]];
    opcode code = s.function()->in_chain.code;
    vector<std::size_t> xs = s.operands;
    if (xs.size() > 1 && xs[0] != held_ && xs[1] == held_ &&
        (is_mirrored(code) || commutes(code) || code == opcode::fma)) {
      std::swap(xs[0], xs[1]);
      if (is_mirrored(code)) code = mirror_of(code);
    } else if (code == opcode::fma && xs[2] == held_) {
      std::swap(xs[0], xs[2]);
      code = opcode::fma_onto;
    }
    const auto is_ready = [&](std::size_t id) { return id != held_ && in_lanes_.contains(id); };
    if (held_ != no_step && (xs[0] != held_ || is_used_after(k, held_) ||
                             !std::all_of(xs.begin() + 1, xs.end(), is_ready)))
      keep(held_);
    for (std::size_t i = 1; i < xs.size(); ++i) keep(xs[i]);
    load(xs[0]);
    if (code != opcode::widen) add(code, xs.size() > 1 ? in_lanes_[xs[1]] : 0);
    if (xs.size() > 2) add(opcode::operand, in_lanes_[xs[2]]);
    held_ = members_[k];
  }

  std::span<tile_step> steps_;
  std::span<const std::size_t> members_;
  vector<std::size_t> operands_;
  vector<chain_instruction> program_;
  small_map<std::size_t, std::size_t> in_lanes_;  // the place of each value that has one
  std::size_t places_;
  std::size_t held_ = no_step;  // by the accumulator
};

/// A map joins the chain of its users, if they all have the same one and it changes as they do.
/// `wanted` are the steps that are stored.
inline void form_chains(std::span<tile_step> steps, std::span<const std::size_t> wanted) {
  constexpr std::size_t several = no_step - 1;
  const auto can_join = [](const tile_step& s) {
    return s.function() != nullptr && s.function()->in_chain.code != opcode::none &&
           !s.picks_by_tile;
  };
  vector<std::size_t> chain_of(steps.size(), no_step);  // by its last step
  vector<std::size_t> length(steps.size());
  for (const std::size_t id : wanted) chain_of[id] = several;
  for (std::size_t id = steps.size(); id-- > 0;) {
    const tile_step& s = steps[id];
    std::size_t& own = chain_of[id];
    if (own >= several || !can_join(s) || length[own] == chain_call::most_operators ||
        steps[own].changes != s.changes || steps[own].depends_on != s.depends_on ||
        steps[own].source->scope != s.source->scope)
      own = id;
    ++length[own];
    for (const std::size_t operand : s.operands) {
      const bool is_alone = chain_of[operand] == no_step || chain_of[operand] == own;
      chain_of[operand] = can_join(s) && is_alone ? own : several;
    }
  }
  vector<std::size_t> members;
  for (std::size_t last = 0; last < steps.size(); ++last) {
    if (length[last] < (steps[last].goes_by_rows && can_join(steps[last]) ? 1 : 2)) continue;
    members.clear();
    for (std::size_t id = 0; id <= last; ++id) {
      if (chain_of[id] == last) members.push_back(id);
    }
    chain_writer(steps, members).replace_members();
  }
}

}  // namespace samebits::detail
