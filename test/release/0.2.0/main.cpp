// A program written against the public API of release 0.2.0, commit 6269e81. It must build and pass
// with every later version, so the files of this folder are not changed to follow the library.
#include <iostream>
#include <span>

#include "digests.hpp"
#include "manual.hpp"

// The headers alone would take minutes to compile these.
#ifdef RELEASED_WITH_ONNX
#include "models.hpp"
#endif

namespace released {
namespace {

bool digests_hold(std::span<const program> all, const backend& on) {
  std::size_t right = 0;
  for (const program& given : all) {
    inputs in(on);
    const u64 digest = given.run(in);
    if (digest == given.digest) {
      ++right;
    } else {
      std::cout << "WRONG: " << given.name << " gives " << std::hex << digest << std::dec << '\n';
    }
  }
  std::cout << right << " of " << all.size() << " digests hold\n";
  return right == all.size();
}

bool passes(const backend& on) {
  bool is_right = digests_hold(programs, on);
  is_right &= digests_hold(examples, on);
#ifdef RELEASED_WITH_ONNX
  is_right &= digests_hold(models, on);
#else
  std::cout << "skipping ONNX and run-time dtypes, which need samebits::compiled and protozero\n";
#endif
  return is_right;
}

}  // namespace
}  // namespace released

int main() try {
  const bool on_host = released::passes(samebits::cpu({.threads = 0}));
  return released::passes(samebits::opencl()) && on_host ? 0 : 1;
} catch (const std::exception& fault) {
  std::cerr << "samebits-released: " << fault.what() << '\n';
  return 1;
}
