// A user's file: the five operators that samebits began with, on a device and on the host.
#include <iostream>
#include <samebits/samebits.hpp>

namespace sb = samebits;

namespace {

std::uint64_t digest_on(const sb::backend& on) {
  const auto a = on.upload<std::uint8_t>({{1, 2, 3}, {250, 251, 252}});
  const auto x = on.upload<float>({{1, 2, 3}, {4, 5, 6}});
  return sb::digest(on.download(sb::bitwise_not(a))) ^
         sb::digest(on.download(sb::subtract(a, 7, sb::saturate))) ^
         sb::digest(on.download(sb::multiply(a, a, 1.F / 255, sb::saturate, sb::nearest_even))) ^
         sb::digest(on.download(sb::negate(x))) ^ sb::digest(on.download(sb::lrn(x)));
}

}  // namespace

int main() {
  const bool same = digest_on(sb::opencl()) == digest_on(sb::cpu());
  std::cout << (same ? "the same bits\n" : "different bits\n");
  return same ? 0 : 1;
}
