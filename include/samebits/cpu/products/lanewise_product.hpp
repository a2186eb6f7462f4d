#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "samebits/cpu/tiles/step.hpp"

namespace samebits::detail {

/// A product that is computed result by result, where both operands are tensors with a channel for
/// each result along the tile's last axis. A depthwise convolution with its channels last is one.
/// Its sums stay in registers through all taps.
class lanewise_product final : public direct_step {
 public:
  /// Null unless the product `s` is of that kind.
  static std::shared_ptr<const direct_step> find(const tile_plan& plan, const tile_step& s,
                                                 vectors unit) {
    const product_step& product = *s.source->as<product_step>();
    const scope& image = plan.body.scopes[s.source->inner_scopes[0]];
    const tile_step& a = plan.steps[s.operands[0]];
    const tile_step& b = plan.steps[s.operands[1]];
    const auto is_regular = [&](variable_id guard) {
      return plan.sources[guard].digits.empty() && plan.sources[guard].fixed.strides[channel] == 0;
    };
    if (!a.is_plain_load || !b.is_plain_load || !product.guards.empty() ||
        a.at.fixed.strides[channel] != 1 || b.at.fixed.strides[channel] != 1 ||
        b.at.fixed.strides[pixel] != 0 || image.guards.size() > most_guards ||
        plan.body.space.count_over(image.taps) > most_taps ||
        !std::all_of(image.guards.begin(), image.guards.end(), is_regular))
      return nullptr;
    const lanewise_loop loop = product.of->arithmetic->lanewise(
        unit, a.type(), b.type(), plan.body.extent(plan.axes[channel]));
    return loop != nullptr ? std::make_shared<lanewise_product>(plan, s, loop) : nullptr;
  }

  lanewise_product(const tile_plan& plan, const tile_step& s, lanewise_loop loop)
      : loop_(loop), changes_(s.changes) {
    const scope& image = plan.body.scopes[s.source->inner_scopes[0]];
    for (std::size_t k = 0; k < 2; ++k) {
      loads_[k] = plan.steps[s.operands[k]].id;
      forms_.push_back(plan.steps[s.operands[k]].at);
    }
    size_ = plan.steps[s.operands[0]].size();
    for (const variable_id guard : image.guards) {
      extents_[forms_.size()] = plan.body.extent(guard);
      forms_.push_back(plan.sources[guard]);
    }
    // Each tap's share of each form is listed, and taken out of it.
    taps_.resize(static_cast<std::size_t>(plan.body.space.count_over(image.taps)));
    const affine order = plan.body.space.index_over(image.taps);
    for (std::size_t f = 0; f < forms_.size(); ++f) {
      forms_[f].outer.erase_if([&](const tile_form::term& term) {
        const auto [v, factor] = term;
        for (std::size_t t = 0; order[v] != 0 && t < taps_.size(); ++t)
          taps_[t][f] += factor * (static_cast<std::int64_t>(t) / order[v] % plan.body.extent(v));
        return order[v] != 0;
      });
    }
  }

  void compute(const region& over, std::span<std::byte* const> reads, std::byte* out,
               std::byte* spare) const override {
    const tile_numbers counts = over.counts(changes_);
    if (forms_.size() > 2) std::memset(spare, 0, static_cast<std::size_t>(counts[channel] * size_));
    values corner{};
    for (std::size_t f = 0; f < forms_.size(); ++f) corner[f] = over.first_of(forms_[f]);
    for (std::int64_t line = 0; line < counts[0] * counts[1]; ++line) {
      for (std::int64_t done = 0; done < counts[pixel];) {
        values at = corner;
        for (std::size_t f = 0; f < forms_.size(); ++f) {
          const tile_numbers& by = forms_[f].fixed.strides;
          at[f] += line / counts[1] * by[0] + line % counts[1] * by[1] + done * by[pixel];
        }
        const std::int64_t pixels =
            compute_stretch(at, reads, spare, {{}, counts[pixel] - done, counts[channel], out});
        done += pixels;
        out += pixels * counts[channel] * 4;
      }
    }
  }

 private:
  static constexpr std::size_t channel = tile_rank - 1;
  static constexpr std::size_t pixel = tile_rank - 2;
  static constexpr std::size_t most_guards = 3;
  static constexpr std::int64_t most_taps = run_length;

  /// One for each form.
  using values = std::array<std::int64_t, 2 + most_guards>;

  /// Computes the first pixels of `row`, for as long as the same taps are padding. Returns how
  /// many.
  std::int64_t compute_stretch(const values& at, std::span<std::byte* const> reads,
                               const std::byte* zeros, lanewise_row row) const {
    lanewise_row::term terms[most_taps];
    const std::int64_t pixel_bytes = forms_[0].fixed.strides[pixel] * size_;
    for (std::size_t t = 0; t < taps_.size(); ++t) {
      bool is_inside = true;
      for (std::size_t f = 2; f < forms_.size(); ++f) {
        const std::int64_t stride = forms_[f].fixed.strides[pixel];
        // The place is counted in the direction in which it moves.
        const std::int64_t from_start = at[f] + taps_[t][f];
        const std::int64_t place = stride < 0 ? extents_[f] - 1 - from_start : from_start;
        is_inside &= place >= 0 && place < extents_[f];
        const std::int64_t room = place < 0 ? -place : extents_[f] - place;
        if (room > 0 && room <= (row.pixels - 1) * std::abs(stride))
          row.pixels = divide_up(room, std::abs(stride));
      }
      terms[t] = {is_inside ? reads[loads_[0]] + (at[0] + taps_[t][0]) * size_ : zeros,
                  is_inside ? pixel_bytes : 0, reads[loads_[1]] + (at[1] + taps_[t][1]) * size_};
    }
    row.terms = {terms, taps_.size()};
    loop_(row);
    return row.pixels;
  }

  lanewise_loop loop_;
  axis_set changes_;
  std::array<step_id, 2> loads_{};
  std::int64_t size_ = 0;    // of an operand's element
  vector<tile_form> forms_;  // the two positions, and then each guard's place
  values extents_{};         // of the guards
  vector<values> taps_;
};

}  // namespace samebits::detail
