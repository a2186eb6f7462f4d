// A user's file: ten expressions, each computed on a device and on the host.
#include <iostream>
#include <samebits/samebits.hpp>

namespace sb = samebits;

namespace {

std::uint64_t digest_on(const sb::backend& on) {
  const auto x = on.eval(sb::reshape(sb::arange<float>(4096), {4, 16, 8, 8}));
  const auto a = on.eval(sb::cast<std::uint8_t>(x));
  std::uint64_t all = 0;
  const auto add = [&](const auto& e) { all ^= sb::digest(on.download(e)); };
  add(~a);
  add(sb::subtract(a, 7, sb::saturate));
  add(sb::multiply(a, a, 1.F / 255, sb::saturate, sb::nearest_even));
  add(-x * x + 1.F);
  add(sb::cast<sb::half>(sb::cast<float>(a) / 255.F));
  add(sb::lrn(x));
  add(sb::sum(x, {1}));
  add(sb::softmax(x, -1));
  add(sb::layer_norm(x, {-1}, 1e-5F));
  add(sb::max_pool(x, {.axes = {2, 3}, .size = {3, 3}}));
  return all;
}

}  // namespace

int main() {
  const bool same = digest_on(sb::opencl()) == digest_on(sb::cpu());
  std::cout << (same ? "the same bits\n" : "different bits\n");
  return same ? 0 : 1;
}
