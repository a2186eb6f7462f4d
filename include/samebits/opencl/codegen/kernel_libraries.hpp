#pragma once

#include <string_view>

#include "samebits/generated/access.hpp"
#include "samebits/generated/boxes.hpp"
#include "samebits/generated/cpu_loops.hpp"
#include "samebits/generated/faults.hpp"
#include "samebits/generated/fourier.hpp"
#include "samebits/generated/gpu_loops.hpp"
#include "samebits/generated/histogram.hpp"
#include "samebits/generated/llvmpipe.hpp"
#include "samebits/generated/long_index.hpp"
#include "samebits/generated/narrow_index.hpp"
#include "samebits/generated/products.hpp"
#include "samebits/generated/radix_sort.hpp"
#include "samebits/generated/rolled_loops.hpp"
#include "samebits/generated/scan.hpp"
#include "samebits/generated/scatter.hpp"
#include "samebits/generated/short_sort.hpp"
#include "samebits/generated/tensor_cores.hpp"
#include "samebits/opencl/codegen/profile.hpp"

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
      for (const std::string_view text :
           {kernels::products, kernels::scan, kernels::short_sort, kernels::radix_sort,
            kernels::scatter, kernels::histogram, kernels::fourier, kernels::boxes})
        add_inlined(*library, text);
      if (device.library.ptx) library->add(kernels::tensor_cores);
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
