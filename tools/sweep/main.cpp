// The proof that the elementary functions are correctly rounded: see docs/elementary.md.
#include <algorithm>
#include <exception>
#include <iostream>
#include <string_view>
#include <vector>

#include "device.hpp"

#ifdef SAMEBITS_HAS_MPFR
#include "judge.hpp"
#else
namespace samebits::tools {
bool sweep_reference(const function&) {
  throw error("this build has no MPFR, so only --device works");
}
}  // namespace samebits::tools
#endif

namespace tools = samebits::tools;

int usage() {
  std::cerr
      << "usage: samebits-sweep [--device] [FUNCTION...]\n"
         "Judges the reference by MPFR or, with --device, a device by the committed digests.\n"
         "Functions:";
  for (const tools::function& f : tools::functions) std::cerr << ' ' << f.name;
  std::cerr << '\n';
  return 2;
}

int main(int argc, char** argv) try {
  bool on_device = false;
  std::vector<tools::function> chosen;
  for (const std::string_view argument : std::vector(argv + 1, argv + argc)) {
    const auto* named = std::ranges::find(tools::functions, argument, &tools::function::name);
    if (named != tools::functions.end()) {
      chosen.push_back(*named);
    } else if (argument == "--device") {
      on_device = true;
    } else {
      return usage();
    }
  }
  if (chosen.empty()) chosen.assign(tools::functions.begin(), tools::functions.end());
  const auto sweep = on_device ? tools::sweep_device : tools::sweep_reference;
  return std::ranges::count_if(chosen, sweep) == std::ssize(chosen) ? 0 : 1;
} catch (const std::exception& fault) {
  std::cerr << "samebits-sweep: " << fault.what() << '\n';
  return 2;
}
