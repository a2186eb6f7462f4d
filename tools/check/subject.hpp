#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <samebits/cpu.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace samebits::check {

/// A backend to check. Opening it may throw.
struct subject {
  std::string name;
  std::function<std::unique_ptr<backend>()> open;
  std::function<std::string()> facts{};  ///< Devices only.
  std::function<void()> report_speed{};  ///< Likewise.
};

/// The paths that a device would not choose.
struct paths {
  bool other = false;  ///< The other shape of kernel, our own divide, and functions without double.
  bool flushing = false;  ///< Those of a device without subnormals.
  std::optional<samebits::multipliers> multipliers{};
};

/// Every OpenCL device.
std::vector<subject> devices(const paths& chosen);

/// What to tell a user whose GPU is not among them. Empty if none is missing.
std::string_view missing_gpu_advice();

/// Runs every program and prints what is exact. False if one differs or fails; a refusal is
/// neither.
bool report_digests(const backend& on);

}  // namespace samebits::check
