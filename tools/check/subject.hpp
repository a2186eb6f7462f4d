#pragma once

#include <functional>
#include <memory>
#include <samebits/cpu.hpp>
#include <string>
#include <vector>

namespace samebits::check {

/// A backend to check. Opening it may throw.
struct subject {
  std::string name;
  std::function<std::unique_ptr<backend>()> open;
  std::function<void()> report_speed{};  ///< Devices only.
};

/// Every OpenCL device. With `other_paths`, each takes the paths that it would not choose: the
/// other shape of kernel, our own divide, and elementary functions without double.
std::vector<subject> devices(bool other_paths);

/// Runs every program and prints what is exact. False if one differs or fails; a refusal is
/// neither.
bool report_digests(const backend& on);

}  // namespace samebits::check
