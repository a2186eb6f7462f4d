#pragma once

#include <memory>
#include <span>

#include "samebits/graph/host_backend.hpp"

namespace samebits {

/// None of these changes a result.
struct cpu_options {
  int threads = 1;  ///< The calling thread is one of them. 0 is one for each core.
  samebits::vectors vectors = vectors::wide;  ///< The widest to use, if the processor has them.
};

namespace detail {
class host_runtime;
}  // namespace detail

/// The host's processors, working in tiles and vectors. Its copies share threads and plans.
class cpu : public detail::host_backend {
 public:
  using options = cpu_options;

  cpu() : cpu(options{}) {}
  SAMEBITS_INLINE explicit cpu(const options& chosen);

  // A move is a copy, so that what was moved from still works.
  cpu(const cpu&) = default;
  cpu& operator=(const cpu&) = default;

  SAMEBITS_INLINE int threads() const;

 private:
  SAMEBITS_INLINE detail::layout_preferences preferences() const override;
  SAMEBITS_INLINE std::shared_ptr<const backend> shared_copy() const override;
  SAMEBITS_INLINE void execute(const detail::flat_graph& graph,
                               std::span<const detail::array> outs) const override;
  SAMEBITS_INLINE std::unique_ptr<const detail::program> make_program(
      detail::traced_function f) const override;

  std::shared_ptr<detail::host_runtime> runtime_;
};

}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/cpu/backend_impl.hpp"
#endif
