#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "samebits/plan/plan.hpp"

namespace samebits::detail {

/// The values that an index takes: at most `count` different ones, from `low` to `high`.
struct footprint {
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t count = 1;
};

/// Finds the footprints of forms over one index space. A count is exact for slices, transposes and
/// broadcasts, and otherwise an upper bound.
class footprint_finder {
 public:
  explicit footprint_finder(const index_space& space)
      : space_(space), known_(space.variables.size()) {}

  footprint of(const affine& form) {
    footprint all{form.offset, form.offset, 1};
    for (const variable_id v : form.variables()) {
      const footprint term = of(v);
      if (term.count == 0) return {0, 0, 0};
      all.low += form[v] * (form[v] > 0 ? term.low : term.high);
      all.high += form[v] * (form[v] > 0 ? term.high : term.low);
      all.count = capped_product(all.count, term.count);
    }
    std::int64_t visits = 1;
    for (variable_id v = 0; v < known_.size(); ++v) {
      if (space_[v].derived() || !space_.depends(form, v)) continue;
      visits = capped_product(visits, space_[v].extent);
    }
    all.count = std::min({all.count, visits, all.high - all.low + 1});
    return all;
  }

  static std::int64_t capped_product(std::int64_t a, std::int64_t b) {
    return a > max_elements / b ? max_elements : a * b;
  }

 private:
  footprint of(variable_id v) {
    const variable& x = space_[v];
    if (!x.derived()) return {0, x.extent - 1, x.extent};
    if (known_[v]) return *known_[v];
    footprint own = of(x.source);
    own.low = std::max<std::int64_t>(own.low, 0) / x.divisor;
    if (x.is == variable::role::bounded) {
      own.high = std::min(own.high, x.extent - 1);
    } else {
      own.high /= x.divisor;
      own.count = std::min(own.count, own.high - own.low + 1);
      const bool wraps = own.low / x.extent != own.high / x.extent;
      own.low = wraps ? 0 : own.low % x.extent;
      own.high = wraps ? x.extent - 1 : own.high % x.extent;
    }
    own.count = std::max<std::int64_t>(std::min(own.count, own.high - own.low + 1), 0);
    return *(known_[v] = own);
  }

  const index_space& space_;
  vector<std::optional<footprint>> known_;
};

/// How many different values the footprints hold together, at most.
inline std::int64_t count_union(vector<footprint> parts) {
  std::sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.low < b.low; });
  std::int64_t total = 0;
  for (auto next = parts.begin(); next != parts.end();) {
    footprint run = *next++;
    for (; next != parts.end() && next->low <= run.high; ++next) {
      run.high = std::max(run.high, next->high);
      run.count = std::min(run.count + next->count, run.high - run.low + 1);
    }
    total += run.count;
  }
  return total;
}

/// How many different values a step may have, one for each index of the loads beneath it.
inline std::int64_t count_of_values(const fused& body, step_id id) {
  const vector<bool> is_beneath = body.steps_under({id});
  affine all;
  for (step_id below = 0; below <= id; ++below) {
    if (!is_beneath[below]) continue;
    for (const variable_id v : body.steps[below].at.variables()) all.set(v, 1);
  }
  vector<variable_id> used = body.axes;
  used.append(body.reduced);
  used.erase_if([&](variable_id v) { return !body.space.depends(all, v); });
  return body.space.count_over(used);
}

/// A gather's positions are taken to differ as much as they can.
inline footprint footprint_of_load(const fused& body, step_id id, footprint_finder& finder) {
  const step& s = body.steps[id];
  footprint all = finder.of(s.at);
  if (s.lookups.empty() || all.count == 0) return all;
  for (const lookup& by : s.lookups) {
    (by.stride < 0 ? all.low : all.high) += by.stride * (by.extent - 1);
    all.count = footprint_finder::capped_product(all.count, by.extent);
  }
  all.count = std::min({all.count, count_of_values(body, id), all.high - all.low + 1});
  return all;
}

/// The bytes that a stage reads, with each element of each tensor counted once.
inline std::int64_t bytes_read_by(const stage& s) {
  footprint_finder finder(s.body.space);
  small_map<const node*, vector<footprint>> by_tensor;
  for (const auto& [id, buffer] : s.reads) {
    by_tensor[s.body.steps[id].source].push_back(footprint_of_load(s.body, id, finder));
  }
  std::int64_t bytes = 0;
  for (const auto& [x, parts] : by_tensor) {
    bytes += std::min(count_union(parts), x->count()) * size_of(x->type);
  }
  return bytes;
}

inline std::int64_t bytes_written_by(const stage& s) {
  std::int64_t bytes = 0;
  for (const target& t : s.targets) bytes += t.value->bytes();
  return bytes;
}

}  // namespace samebits::detail
