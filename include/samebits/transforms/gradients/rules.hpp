#pragma once

#include <concepts>

#include "samebits/transforms/gradients/indexing_rules.hpp"
#include "samebits/transforms/gradients/named_rules.hpp"
#include "samebits/transforms/gradients/product_rules.hpp"
#include "samebits/transforms/gradients/signal_rules.hpp"

namespace samebits::detail::gradients {

template <class W>
shares<W> of_routine(const site<W>& s, const routine_node& routine) {
  if (const auto* job = std::get_if<scan_job>(&routine.does)) return {of_scan(s, *job)};
  if (const auto* job = std::get_if<scatter_job>(&routine.does)) return of_scatter(s, *job);
  if constexpr (std::same_as<W, float>) {
    if (const auto* job = std::get_if<fourier_job>(&routine.does)) return {of_fourier(s, *job)};
    if (const auto* job = std::get_if<region_job>(&routine.does)) return {of_regions(s, *job)};
  }
  refuse_operator(routine.function != nullptr ? routine.function->name : "a routine");
}

/// What a node contributes to its inputs. Views and the users' own rules do not come here.
template <class W>
shares<W> by_rule(const site<W>& s) {
  using out = shares<W>;
  const auto by_name = [&](std::string_view name, bool is_users) {
    const auto rule = is_users ? nullptr : named_rules<W>::find(name);
    if (rule == nullptr) refuse_operator(name);
    return rule(s);
  };
  return match(
      s.of.kind, [](const leaf_node&) { return out(); }, [](const constant_node&) { return out(); },
      [](const index_node&) { return out(); }, [](const check_node&) { return out(); },
      [](const view_node&) { return out(); },
      [&](const map_node& map) { return by_name(map.function->name, map.function->is_users); },
      [&](const composite_node& named) { return by_name(named.name, false); },
      [&](const reduce_node& reduce) { return out{of_reduction(s, reduce)}; },
      [&](const window_node& window) {
        return out{of_window(s, window, s.x(), window.axes.size())};
      },
      [&](const concat_node& concat) { return of_concatenation(s, concat); },
      [&](const gather_node& gather) { return out{of_gather(s, gather)}; },
      [&](const product_node& product) { return of_product(s, product); },
      [&](const routine_node& routine) { return of_routine(s, routine); });
}

}  // namespace samebits::detail::gradients
