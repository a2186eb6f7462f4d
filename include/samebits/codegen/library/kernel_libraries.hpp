#pragma once

#include <string_view>

#include "samebits/codegen/profile.hpp"
#include "samebits/generated/access.hpp"
#include "samebits/generated/cpu_loops.hpp"
#include "samebits/generated/faults.hpp"
#include "samebits/generated/gpu_loops.hpp"
#include "samebits/generated/llvmpipe.hpp"
#include "samebits/generated/long_index.hpp"
#include "samebits/generated/narrow_index.hpp"
#include "samebits/generated/product_loops.hpp"
#include "samebits/generated/rolled_loops.hpp"

namespace samebits::detail {

/// The libraries that kernels link against, for each width of index.
class kernel_libraries {
 public:
  explicit kernel_libraries(const device_profile& device) : narrow_(make_library(device.library)) {
    narrow_.add(kernels::faults);
    if (device.is_llvmpipe) narrow_.add(kernels::llvmpipe);
    narrow_.add(loops_for(device));
    long_ = narrow_;
    add_inlined(narrow_, kernels::narrow_index);
    add_inlined(long_, kernels::long_index);
    for (linker* library : {&narrow_, &long_}) {
      add_inlined(*library, kernels::access);
      add_inlined(*library, kernels::product_loops);
    }
  }

  const linker& for_indices(bool are_long) const { return are_long ? long_ : narrow_; }

 private:
  static std::string_view loops_for(const device_profile& device) {
    if (device.gpu()) return kernels::gpu_loops;
    return device.is_cpu ? kernels::cpu_loops : kernels::rolled_loops;
  }

  linker narrow_;
  linker long_;
};

}  // namespace samebits::detail
