#include "model.hpp"

#include <cstdint>
#include <iostream>

namespace sb = samebits;

bool model_is_right(const sb::backend& backend) {
  const xt::xarray<std::uint8_t> frame = {{11, 12, 12, 3}};
  const xt::xarray<std::uint8_t> dark = {10};
  const auto x = sb::subtract(backend.upload(frame), backend.upload(dark), sb::saturate);
  const auto y = sb::lrn(sb::cast<float>(x), {.size = 7, .alpha = 7, .beta = 0.5F, .bias = 7});
  const xt::xarray<float> got = backend.download(backend.eval(y));
  const xt::xarray<float> want = {{0.25F, 0.5F, 0.5F, 0.F}};
  std::cout << "digest " << std::hex << sb::digest(got) << '\n';
  return sb::digest(got) == sb::digest(want);
}
