#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <utility>

#include "samebits/plan/plan.hpp"
#include "samebits/support/interruption.hpp"

// The order in which stages run, and how long that keeps each temporary.

namespace samebits::detail {

/// The stages that write outputs, and those that they need, each as late as it can be: a value
/// that is made just before its use is live for the shortest time.
///
/// `stages` are in the order of their making, in which a stage comes before those that it reads
/// from. If `outputs_last`, no output is written before every temporary is.
inline vector<stage> in_running_order(vector<stage> stages, bool outputs_last) {
  std::map<buffer_id, std::size_t> writer_of;
  vector<std::size_t> of_outputs;
  for (std::size_t i = stages.size(); i-- > 0;) {
    for (const buffer_id& written : stages[i].writes) writer_of[written] = i;
    if (stages[i].writes[0].is == buffer_id::role::output) of_outputs.push_back(i);
  }

  vector<stage> ordered;
  vector<char> has_run(stages.size());
  const auto run = [&](std::size_t i) {
    if (std::exchange(has_run[i], 1) == 0) ordered.push_back(std::move(stages[i]));
  };
  // Of the stages that `i` waits for, the one that was made first.
  const auto awaited_by = [&](std::size_t i) {
    std::size_t first = stages.size();
    for (const auto& [id, buffer] : stages[i].reads) {
      const auto writer = writer_of.find(buffer);
      if (writer == writer_of.end() || has_run[writer->second] != 0) continue;
      first = std::min(first, writer->second);
    }
    return first;
  };
  for (const std::size_t goal : of_outputs) {
    for (vector<std::size_t> path{goal}; !path.empty() && has_run[goal] == 0;) {
      interruption::sparse_point();
      if (const std::size_t awaited = awaited_by(path.back()); awaited < stages.size()) {
        path.push_back(awaited);
        continue;
      }
      if (path.size() > 1 || !outputs_last) run(path.back());
      path.pop_back();
    }
  }
  for (const std::size_t i : of_outputs) run(i);
  return ordered;
}

/// For each of `count` temporaries. One that no stage writes has no bytes.
inline vector<lifetime> lifetimes(std::span<const stage> ordered, std::size_t count) {
  vector<lifetime> lives(count);
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    const stage& s = ordered[i];
    for (std::size_t k = 0; k < s.writes.size(); ++k) {
      if (s.writes[k].is == buffer_id::role::temporary)
        lives[s.writes[k].index] = {s.targets[k].value->bytes(), i, i};
    }
    for (std::size_t k = 0; k < s.scratch_bytes.size(); ++k)
      lives[s.first_scratch + k] = {s.scratch_bytes[k], i, i};
    for (const auto& [id, buffer] : s.reads) {
      if (buffer.is == buffer_id::role::temporary) lives[buffer.index].last = i;
    }
  }
  return lives;
}

}  // namespace samebits::detail
