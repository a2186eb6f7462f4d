#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <samebits/samebits.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "image.hpp"

namespace examples {

inline void require(bool holds, std::string_view claim) {
  if (!holds) throw std::runtime_error("expected that " + std::string(claim));
}

/// The digest of several results, of any dtypes.
template <class... Tensors>
std::uint64_t digest_of(const samebits::backend& b, const Tensors&... results) {
  const std::array digests{samebits::digest(b.download(results))...};
  return samebits::digest(digests);
}

/// Prints a backend's digest, and whether it is the one `expected`.
inline bool is_expected(const std::string& name, std::uint64_t digest, std::uint64_t expected) {
  std::printf("%016llx %s  %s\n", static_cast<unsigned long long>(digest),
              digest == expected ? "as expected" : "WRONG", name.c_str());
  return digest == expected;
}

/// Runs `job(backend)` on the best device and on the reference, and returns the exit status:
/// 0 if both give the digest `expected`.
template <class Job>
int check(Job job, std::uint64_t expected) {
  const samebits::opencl gpu;
  const bool on_device = is_expected(gpu.device().name(), job(gpu), expected);
  return is_expected("reference", job(samebits::cpu()), expected) && on_device ? 0 : 1;
}

}  // namespace examples
