#pragma once

#include <memory>
#include <span>

#include "samebits/graph/host_backend.hpp"

namespace samebits {

/// The backend that the others are checked against: plain, slow and independent. It computes one
/// node at a time, over whole arrays, on the calling thread, and has no state. Nothing in oracle/
/// includes anything from plan/, cpu/ or opencl/, so it shares none of their faults.
class oracle : public detail::host_backend {
 public:
 private:
  std::shared_ptr<const backend> shared_copy() const override { return std::make_shared<oracle>(); }
  SAMEBITS_INLINE void execute(const detail::flat_graph& graph,
                               std::span<const detail::array> outs) const override;
  SAMEBITS_INLINE std::unique_ptr<const detail::program> make_program(
      detail::traced_function f) const override;
};

}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/oracle/backend_impl.hpp"
#endif
