#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "samebits/codegen/profile.hpp"
#include "samebits/core/storage.hpp"
#include "samebits/generated/access.hpp"
#include "samebits/generated/cpu_loops.hpp"
#include "samebits/generated/faults.hpp"
#include "samebits/generated/gpu_loops.hpp"
#include "samebits/generated/llvmpipe.hpp"
#include "samebits/generated/long_index.hpp"
#include "samebits/generated/narrow_index.hpp"
#include "samebits/generated/product_loops.hpp"
#include "samebits/generated/rolled_loops.hpp"
#include "samebits/support/bounded_cache.hpp"
#include "samebits/support/fork_safe.hpp"

namespace samebits::detail {

struct linked_definitions {
  std::string text;
  std::int64_t constant_tables = 0;  ///< Each counts against a device's limit on such arguments.
  bool asks_for_size = false;        ///< It tests the macro FILLS_DEVICE.
};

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

  /// What a kernel needs of the library, and of these files of kernels/. A new length writes the
  /// same kernel again, so the answers are kept. Any thread may call it.
  linked_definitions definitions_for(const std::string& macros, const std::string& code,
                                     const vector<std::string_view>& files,
                                     bool has_long_indices) const {
    std::string identity = format("{} {} {} ", has_long_indices, files.size(), macros.size());
    for (const std::string_view file : files) identity += format("{} ", address_of(file.data()));
    identity.append(macros).append(code);
    return linked_.with([&](cache& known) {
      if (const linked_definitions* found = known.find(identity)) return *found;
      const linker& library = has_long_indices ? long_ : narrow_;
      linker own(&library);
      for (const std::string_view file : files) add_inlined(own, file);
      linked_definitions made{own.definitions_for(macros + code)};
      made.text.insert(0, library.definitions_for(macros + made.text + code));
      for (std::size_t at = 0; (at = made.text.find("\n__constant ", at)) != made.text.npos; ++at)
        ++made.constant_tables;
      made.asks_for_size = made.text.find("FILLS_DEVICE") != made.text.npos;
      return known.insert(identity, made, made.text.size());
    });
  }

 private:
  struct cache : bounded_cache<linked_definitions> {
    cache() : bounded_cache(4 << 20) {}
  };

  static std::string_view loops_for(const device_profile& device) {
    if (device.gpu()) return kernels::gpu_loops;
    return device.is_cpu ? kernels::cpu_loops : kernels::rolled_loops;
  }

  linker narrow_;
  linker long_;
  mutable fork_safe<cache> linked_;
};

}  // namespace samebits::detail
