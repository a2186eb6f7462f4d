// A program written against the public API of release 0.1.0, commit decb658. It must build and pass
// with every later version, so the files of this folder are not changed to follow the library.
//
// With --as-released it expects the digests from before any correction, as the release's own
// headers give them.
#include <iostream>

#include "digests.hpp"
#include "interface.hpp"

namespace released {
namespace {

int count_wrong_digests(const backend& on, const std::string& name, bool as_released) {
  int wrong = 0;
  for (const program& given : programs) {
    inputs in(on);
    const u64 digest = given.run(in);
    if (digest == (as_released ? given.digest : given.corrected.value_or(given.digest))) continue;
    std::cout << "WRONG: " << given.name << " gives " << std::hex << digest << std::dec << '\n';
    ++wrong;
  }
  std::cout << name << ": " << std::ssize(programs) - wrong << " of " << std::ssize(programs)
            << " digests hold\n";
  return wrong;
}

bool passes(bool as_released) {
  const opencl gpu;
  use_host_types();
  use_backend(cpu());
  use_backend(gpu);
  use_device(gpu);
  const int wrong = count_wrong_digests(cpu(), "reference", as_released) +
                    count_wrong_digests(gpu, gpu.device().name(), as_released);
  std::cout << gpu.programs().compiled << " programs compiled, " << gpu.programs().loaded
            << " loaded\n";
  return wrong == 0;
}

}  // namespace
}  // namespace released

int main(int argc, char** argv) try {
  return released::passes(argc > 1 && std::string_view(argv[1]) == "--as-released") ? 0 : 1;
} catch (const std::exception& fault) {
  std::cerr << "samebits-released: " << fault.what() << '\n';
  return 1;
}
