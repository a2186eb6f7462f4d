#pragma once

#include <boost/algorithm/string/predicate.hpp>
#include <exception>
#include <iostream>
#include <locale>
#include <string>
#include <string_view>
#include <vector>

#include "../options.hpp"
#include "caller.hpp"
#include "host.hpp"
#include "subject.hpp"

namespace samebits::check {

inline constexpr std::string_view usage = R"(usage: {} [OPTION...]
Runs a fixed set of programs on the host's backends and on each OpenCL device, and says which give
the committed digests, which are refused, and how fast the device is.

  --only TEXT      only the backends with TEXT in their name, such as "reference" for the host's
  --no-speed       do not time anything
  --other-paths    have each device take the code paths that it would not choose
  --flushing       have each device flush subnormals, and use the kernels that allow for it
  --multipliers M  have each device multiply bytes with at best plain, dot_products, mma or wgmma
  --mode MODE      call samebits under flush-to-zero, upward, downward or toward-zero
  --locale NAME    call samebits under this global locale

The exit status is 1 if a result is wrong, and 2 if nothing could be checked.
)";

struct settings {
  std::string only;
  bool speed = true;
  paths on_devices;
};

/// Modes and locales take effect at once.
inline settings apply_options(const std::vector<std::string>& arguments) {
  settings result;
  for (tools::option_reader words(arguments); words.next();) {
    const std::string argument = words.argument();
    const std::string option = words.option();
    if (option == "--only") {
      result.only = words.value();
    } else if (argument == "--no-speed") {
      result.speed = false;
    } else if (argument == "--other-paths") {
      result.on_devices.other = true;
    } else if (argument == "--flushing") {
      result.on_devices.flushing = true;
    } else if (option == "--multipliers") {
      result.on_devices.multipliers = detail::multipliers_named(option, words.value());
    } else if (option == "--mode") {
      set_float_mode(words.value());
    } else if (option == "--locale") {
      set_locale(words.value());
    } else {
      detail::fail(argument, "there is no such option; see --help");
    }
  }
  return result;
}

inline bool passes(const subject& given, const settings& options) try {
  std::cout << given.name << std::endl;
  if (given.facts) std::cout << "  " << given.facts() << std::endl;
  const auto mode = float_mode_fingerprint();
  const auto on = given.open();
  const bool right = report_digests(*on);
  if (float_mode_fingerprint() != mode) throw error("the floating-point mode was not restored");
  if (options.speed && given.report_speed) given.report_speed();
  return right;
} catch (const std::exception& fault) {
  std::cout << "  FAILED   " << fault.what() << '\n';
  return false;
}

inline int run(const settings& options) {
  std::cout << host_facts();
  const cpu::options other{.threads = 3, .vectors = vectors::narrow};
  std::vector<subject> subjects = {
      {"reference: sb::oracle", [] { return std::make_unique<oracle>(); }},
      {"reference: sb::cpu", [] { return std::make_unique<cpu>(); }},
      {"reference: sb::cpu, with 3 threads and narrow vectors",
       [=] { return std::make_unique<cpu>(other); }}};
  std::string_view advice;
  if (options.only != "reference") {
    const std::vector<subject> found = devices(options.on_devices);
    if (found.empty())
      std::cout << "There is no OpenCL device. A GPU needs its driver for OpenCL.\n";
    advice = missing_gpu_advice();
    subjects.insert(subjects.end(), found.begin(), found.end());
  }
  if (!advice.empty()) std::cout << "Not checked: " << advice << '\n';
  std::erase_if(subjects, [&](const subject& s) {
    return !boost::icontains(s.name, options.only, std::locale::classic());
  });
  if (subjects.empty()) detail::fail("--only", "no backend has {} in its name", options.only);

  bool fine = true;
  for (const subject& given : subjects) fine = passes(given, options) && fine;
  std::cout << (fine ? "No result is wrong."
                     : "SOME RESULTS ARE WRONG. Please report that, with these lines.")
            << (advice.empty() ? "" : " The NVIDIA GPU was not checked: see above.") << std::endl;
  if (!std::cout) throw error("the report could not be written");
  return fine ? 0 : 1;
}

/// The whole program, under this name. It returns the exit status.
inline int command(std::string_view name, const std::vector<std::string>& arguments) try {
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    std::cout << format(usage, name) << std::flush;
    return 0;
  }
  return run(apply_options(arguments));
} catch (const std::exception& fault) {
  std::cerr << name << ": " << fault.what() << '\n';
  return 2;
}

}  // namespace samebits::check
