#pragma once

#include <memory>
#include <span>
#include <utility>

#include "samebits/cpu/backend.hpp"
#include "samebits/cpu/runtime.hpp"
#include "samebits/support/system.hpp"

namespace samebits {

SAMEBITS_INLINE cpu::cpu(const options& chosen) {
  constexpr int most_threads = 4096;
  if (chosen.threads < 0 || chosen.threads > most_threads) {
    detail::fail("cpu", "threads is {}, but must be from 1 to {}, or 0 for one on each core",
                 chosen.threads, most_threads);
  }
  runtime_ = std::make_shared<detail::host_runtime>(
      chosen.threads == 0 ? detail::os::usable_cores() : chosen.threads, chosen.vectors);
}

SAMEBITS_INLINE int cpu::threads() const { return runtime_->threads; }

SAMEBITS_INLINE detail::layout_preferences cpu::preferences() const {
  const vectors unit = runtime_->resources().unit;
  return {.channels_last = true,
          .routines = true,
          .panels_for = unit,
          .packs_for = {detail::packing_target::reader::host, unit}};
}

SAMEBITS_INLINE std::shared_ptr<const backend> cpu::shared_copy() const {
  return std::make_shared<cpu>(*this);
}

SAMEBITS_INLINE void cpu::execute(const detail::flat_graph& graph,
                                  std::span<const detail::array> outs) const {
  runtime_->run(graph, outs);
}

SAMEBITS_INLINE std::unique_ptr<const detail::program> cpu::make_program(
    detail::traced_function f) const {
  return std::make_unique<detail::host_program>(std::move(f), runtime_);
}

}  // namespace samebits
