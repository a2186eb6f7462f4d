#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include "samebits/cpu/products/epilogue_steps.hpp"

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
    const auto made = std::make_shared<lanewise_product>(plan, s);
    for (const lanewise_taps taps : {lanewise_taps{7, 1}, {5, 1}, {5, 2}, {3, 1}, {3, 2}, {1, 1}}) {
      const lanewise_loop loop = product.of->arithmetic->lanewise(
          unit, a.type(), b.type(), taps, plan.body.extent(plan.axes[channel]));
      if (loop != nullptr && made->takes(loop, taps)) return made;
    }
    return nullptr;
  }

  lanewise_product(const tile_plan& plan, const tile_step& s) : changes_(s.changes), id_(s.id) {
    if (s.type() == dtype::f32)
      epilogue_.emplace(plan.body, matrix_axes{no_variable, no_variable, plan.axes[channel]});
    const scope& image = plan.body.scopes[s.source->inner_scopes[0]];
    for (std::size_t k = 0; k < 2; ++k) {
      loads_[k] = plan.steps[s.operands[k]].id;
      forms_.push_back(plan.steps[s.operands[k]].at);
    }
    size_ = plan.steps[s.operands[0]].size();
    constexpr std::int64_t cached_bytes = 512 << 10;
    if (plan.steps[s.operands[0]].source->source->bytes() > cached_bytes)
      bytes_ahead_ = forms_[0].fixed.strides[pixel - 1] * size_;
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

  step_id last() const override { return epilogue_ ? epilogue_->last() : id_; }

  void compute(const region& over, const stage_arguments& arguments, std::byte* out,
               std::byte* spare) const override {
    const tile_numbers counts = over.counts(changes_);
    std::memset(spare, 0, static_cast<std::size_t>(counts[channel] * size_));
    values corner{};
    for (std::size_t f = 0; f < forms_.size(); ++f) corner[f] = over.first_of(forms_[f]);
    const std::byte* inputs[most_inputs];
    const std::byte* weights[most_taps];
    lanewise_row row{inputs, 0, {weights, taps_.size()}, 0, counts[channel], out, bytes_ahead_};
    if (epilogue_) row.epilogue = epilogue_->from(arguments, 0, 0, over.along(channel).start);
    row.epilogue.pitch = row.epilogue.columns = row.channels;

    for (std::int64_t line = 0; line < counts[0] * counts[1]; ++line) {
      for (std::int64_t done = 0; done < counts[pixel]; done += row.pixels) {
        values at = corner;
        for (std::size_t f = 0; f < forms_.size(); ++f) {
          const tile_numbers& by = forms_[f].fixed.strides;
          at[f] += line / counts[1] * by[0] + line % counts[1] * by[1] + done * by[pixel];
        }
        row.pixels = std::min(counts[pixel] - done, most_pixels_);
        row.pitch = inputs_of(round_up(row.pixels, row.pixels_together));
        for (std::size_t t = 0; t < taps_.size(); ++t)
          weights[t] = arguments.reads[loads_[1]] + (at[1] + taps_[t][1]) * size_;
        list_inputs(inputs, row, at, arguments.reads[loads_[0]], spare);
        row.epilogue.out = reinterpret_cast<float*>(row.sums);
        loop_(row);
        row.sums += row.pixels * row.channels * 4;
      }
    }
  }

 private:
  static constexpr std::size_t channel = tile_rank - 1;
  static constexpr std::size_t pixel = tile_rank - 2;
  static constexpr std::size_t most_guards = 3;
  static constexpr std::int64_t most_taps = run_length;
  static constexpr std::int64_t most_inputs = most_taps * lanewise_row::pixels_together;

  /// One for each form.
  using values = std::array<std::int64_t, 2 + most_guards>;

  /// Takes the loop if the taps come in such rows.
  bool takes(lanewise_loop loop, const lanewise_taps& rows) {
    const auto count = static_cast<std::size_t>(rows.count);
    if (taps_.size() % count != 0) return false;
    for (std::size_t f = 0; f < forms_.size(); ++f) {
      if (f == 1) continue;
      const std::int64_t stride = forms_[f].fixed.strides[pixel];
      if (stride % rows.stride != 0) return false;
      step_[f] = stride / rows.stride;
      for (std::size_t t = 0; t < taps_.size(); ++t) {
        if (t % count != 0 && taps_[t][f] != taps_[t - 1][f] + step_[f]) return false;
      }
    }
    loop_ = loop;
    rows_ = rows;
    const std::int64_t room = most_inputs / (std::ssize(taps_) / rows.count);
    most_pixels_ = ((room - rows.count) / rows.stride + 1) / lanewise_row::pixels_together *
                   lanewise_row::pixels_together;
    return true;
  }

  /// How many inputs a row of taps reads for so many pixels.
  std::int64_t inputs_of(std::int64_t pixels) const {
    return (pixels - 1) * rows_.stride + rows_.count;
  }

  /// Padding gets `zeros`, and so do the inputs of pixels past the last.
  void list_inputs(const std::byte** to, const lanewise_row& row, const values& at,
                   const std::byte* image, const std::byte* zeros) const {
    const std::int64_t pitch = row.pitch;
    const std::int64_t step = step_[0] * size_;
    for (std::size_t t = 0; t < taps_.size(); t += static_cast<std::size_t>(rows_.count)) {
      std::int64_t first = 0;
      std::int64_t stop = inputs_of(row.pixels);
      for (std::size_t f = 2; f < forms_.size(); ++f) {
        // The place is counted in the direction in which it moves.
        const std::int64_t from_start = at[f] + taps_[t][f];
        const std::int64_t place = step_[f] < 0 ? extents_[f] - 1 - from_start : from_start;
        const auto steps_to = [&, by = std::abs(step_[f])](std::int64_t end) {
          return end <= place ? 0
                 : by == 0    ? pitch
                 : by == 1    ? end - place
                              : divide_up(end - place, by);
        };
        first = std::max(first, steps_to(0));
        stop = std::min(stop, steps_to(extents_[f]));
      }
      first = std::min(first, stop);
      const std::int64_t start = (at[0] + taps_[t][0]) * size_;
      std::fill(to, to + first, zeros);
#pragma GCC unroll 4
      for (std::int64_t i = first; i < stop; ++i) to[i] = image + (start + i * step);
      std::fill(to + stop, to + pitch, zeros);
      to += pitch;
    }
  }

  lanewise_loop loop_ = nullptr;
  lanewise_taps rows_;
  std::int64_t most_pixels_ = 0;  // for one call of the loop
  std::int64_t bytes_ahead_ = 0;
  axis_set changes_;
  step_id id_;
  std::optional<epilogue_steps> epilogue_;
  std::array<step_id, 2> loads_{};
  std::int64_t size_ = 0;    // of an operand's element
  vector<tile_form> forms_;  // the two positions, and then each guard's place
  values extents_{};         // of the guards
  values step_{};            // from one input of a row of taps to the next
  vector<values> taps_;
};

}  // namespace samebits::detail
