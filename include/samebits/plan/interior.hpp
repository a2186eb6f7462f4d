#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/plan/plan.hpp"
#include "samebits/plan/simplify.hpp"

namespace samebits::detail {

/// A border is a gather, which is slow along the axis of a vector's lanes. But away from that
/// axis's ends its positions just count up. So a large body becomes two: its interior, with plain
/// loads, and its two margins. The padding of a long row's windows can be left to the margins in
/// the same way.
class interior_finder {
 public:
  /// The bodies that together do the work of this one.
  static vector<fused> split(const fused& body, bool lifts_padding) {
    const interior_finder finder(body, lifts_padding);
    const auto moves = [&](const store& s) { return s.at[finder.axis_] != 0; };
    if (finder.guards_.empty() || !body.reduced.empty() ||
        !std::all_of(body.stores.begin(), body.stores.end(), moves))
      return {body};
    if (finder.margin_ == 0) return {finder.interior()};
    return {finder.interior(), finder.margins()};
  }

 private:
  using role = variable::role;

  interior_finder(const fused& body, bool lifts_padding) : body_(body) {
    constexpr std::int64_t most_channels = 4;
    constexpr std::int64_t long_row = 512;
    const bool has_channels =
        body.axes.size() > 1 && body.extent(body.axes.back()) <= most_channels;
    axis_ = body.axes[body.axes.size() - (has_channels ? 2 : 1)];
    for (const step& s : body.steps) {
      for (const lookup& by : s.lookups) consider(by.straight, 0);
    }
    if (!lifts_padding || body.extent(axis_) < long_row) return;
    for (const scope& s : body.scopes) {
      for (std::size_t k = 0; k < std::min(s.taps.size(), s.guards.size()); ++k)
        consider(s.guards[k], 1);
    }
  }

  /// Takes a guard that follows the axis, and holds but for a narrow margin of at least `least`.
  void consider(variable_id guard, std::int64_t least) {
    if (guard == no_variable || is_taken(guard)) return;
    affine place = affine::of(guard);
    for (variable_id u = body_.space.variables.size(); u-- > 0;) {
      const std::int64_t factor = place[u];
      if (factor == 0 || body_.space[u].is != role::bounded) continue;
      place.set(u, 0);
      place.add(body_.space[u].source, factor);
    }
    for (const variable_id u : place.variables()) {
      if (u != axis_ && body_.space[u].is != role::tap) return;
    }
    if (place[axis_] == 0) return;
    const auto [low, high] = body_.space.range_of(place);
    const std::int64_t excess = std::max({-low, high - (body_.extent(guard) - 1), std::int64_t{0}});
    const std::int64_t margin = divide_up(excess, std::abs(place[axis_]));
    if (margin < least || 4 * margin > body_.extent(axis_)) return;
    guards_.push_back(guard);
    margin_ = std::max(margin_, margin);
  }

  bool is_taken(variable_id guard) const {
    return std::find(guards_.begin(), guards_.end(), guard) != guards_.end();
  }

  fused interior() const {
    fused body = body_;
    for (step& s : body.steps) {
      for (std::size_t k = s.lookups.size(); k-- > 0;) {
        if (!is_taken(s.lookups[k].straight)) continue;
        s.at.add(affine::of(s.lookups[k].straight), s.lookups[k].stride);
        s.lookups.erase(s.lookups.begin() + static_cast<std::ptrdiff_t>(k));
        s.operands.erase(s.operands.begin() + static_cast<std::ptrdiff_t>(k));
      }
    }
    for (const variable_id guard : guards_)
      body.substitute(guard, std::exchange(body.space.variables[guard].source, affine()),
                      body.extent(guard));
    clear_dead_steps(body);
    body.substitute(axis_, affine::of(axis_).add(affine(margin_)),
                    body.extent(axis_) - 2 * margin_);
    simplify(body);
    return body;
  }

  fused margins() const {
    fused body = body_;
    const variable_id side = body.space.add({role::axis, 2});
    body.substitute(axis_, affine::of(axis_).add(affine::of(side, body.extent(axis_) - margin_)),
                    margin_);
    body.axes.push_back(side);
    if (margin_ == 1) {
      body.substitute(axis_, affine(), 1);
      body.axes.erase_value(axis_);
    }
    simplify(body);
    return body;
  }

  /// Takes the steps that nothing needs out of the index space. They keep their numbers, by which
  /// the stage knows its loads.
  static void clear_dead_steps(fused& body) {
    vector<step_id> stored;
    for (const store& s : body.stores) stored.push_back(s.value);
    const vector<bool> is_live = body.steps_under(std::move(stored));
    for (step_id id = 0; id < body.steps.size(); ++id) {
      if (!is_live[id]) body.steps[id].at = affine();
    }
  }

  const fused& body_;
  variable_id axis_ = no_variable;
  vector<variable_id> guards_;  // that hold throughout the interior
  std::int64_t margin_ = 0;
};

/// The passes that compute a body with no matrix product.
inline vector<fused> passes_of(const fused& body, const machine& on) {
  if (body.points() < on.least_points_to_split) return {body};
  return interior_finder::split(body, on.lifts_padding);
}

}  // namespace samebits::detail
