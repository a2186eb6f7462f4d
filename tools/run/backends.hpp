#pragma once

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "samebits/opencl/device_choice.hpp"
#include "samebits/opencl/disk_cache.hpp"
#include "samebits/samebits.hpp"
// On Windows this brings the system's macros.
#include "../command_line.hpp"

namespace samebits::run {

/// A terminal gets one line that changes, and a log a line now and then.
class build_progress {
 public:
  void operator()(std::size_t done, std::size_t all) {
    const std::string line = format("building kernels: {} of {} steps", done, all);
    if (tools::errors_go_to_a_terminal()) {
      std::cerr << '\r' + (done < all ? line : std::string(line.size(), ' ') + '\r');
    } else if (clock::now() >= next_line_) {
      std::cerr << line + '\n';
      next_line_ = clock::now() + std::chrono::seconds(2);
    }
  }

 private:
  using clock = std::chrono::steady_clock;

  clock::time_point next_line_;
};

inline std::unique_ptr<const backend> backend_named(const std::optional<std::string>& option) {
  const char* const variable = std::getenv("SAMEBITS_DEVICE");
  const std::string name = option.value_or(variable != nullptr ? variable : "");
  if (name == "cpu") return std::make_unique<cpu>(cpu::options{.threads = 0});
  if (name == "oracle") return std::make_unique<oracle>();
  const auto all = detail::some_devices("install a driver, or use --device cpu");
  const auto device =
      option ? detail::best_device_named(name.c_str(), "--device", all) : detail::best_device();
  return std::make_unique<opencl>(
      device,
      opencl::options{.cache_dir = detail::users_cache_directory(), .on_build = build_progress()});
}

}  // namespace samebits::run
