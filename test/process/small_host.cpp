// On a 32-bit host, a size that does not fit is refused, and not cut to its low bits. `./dev matrix
// arm32` runs this.
#include <iostream>
#include <samebits/core/storage.hpp>

int main() try {
  samebits::detail::allocate_dense(samebits::detail::dtype::f32, {(std::int64_t{1} << 30) + 1});
  std::cerr << "4 GiB were allocated\n";
  return 1;
} catch (const samebits::error& fault) {
  std::cout << fault.what() << '\n';
  return 0;
}
