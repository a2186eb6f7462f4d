#pragma once

#include <boost/predef/architecture.h>
#include <boost/config.hpp>
#include <samebits/cpu.hpp>
#include <string>

namespace samebits::check {

/// The lines that open a report. They name no user, machine or path, so it can be sent as it is.
inline std::string host_facts() {
  constexpr const char* processor = BOOST_ARCH_X86 ? "x86" : BOOST_ARCH_ARM ? "Arm" : "other";
  constexpr const char* vector_names[] = {"no", BOOST_ARCH_X86 ? "AVX2" : "128-bit", "AVX-512"};
  return format("samebits {}, built for {} by {}\n", version, BOOST_PLATFORM, BOOST_COMPILER) +
         format("The host: {}-bit {}, {} cores, {} vectors{}\n", 8 * sizeof(void*), processor,
                detail::os::usable_cores(),
                vector_names[static_cast<int>(detail::widest_vectors())],
                detail::has_byte_dot_products() ? ", dot products of bytes" : "");
}

}  // namespace samebits::check
