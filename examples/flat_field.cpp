// Flat-field correction of a photograph, as seen by a simulated 16-bit sensor.
#include "check.hpp"
#include "jobs.hpp"

namespace sb = samebits;
using u16 = std::uint16_t;
using u32 = std::uint32_t;

/// Eight frames from a sensor with an offset, noise, uneven gain and a few dead pixels.
sb::expr<u16> expose(const sb::expr<std::uint8_t>& light) {
  const auto pixel = sb::reshape(sb::arange<u32>(200 * 200), {200, 200});
  const auto noise = sb::reshape(sb::arange<u32>(8 * 200 * 200), {8, 200, 200}) * 2654435761U >> 27;
  const auto gain = sb::where(pixel % 1009 == 0, 0, 130 + pixel % 200 / 4 + pixel % 7);
  return sb::cast<u16>(100 + noise + gain * sb::cast<u32>(light));
}

std::uint64_t correct(const sb::backend& b) {
  const auto four = [&](const std::array<u16, 4>& pixels) { return b.upload(pixels); };
  const auto known = jobs::correct_flat_field(
      four({1100, 90, 40000, 500}), four({100, 100, 100, 100}), four({2100, 2100, 50100, 100}));
  examples::require(b.download(b.eval(known)) == xt::xarray<u16>{5000, 0, 7980, 0},
                    "four pixels give 5000, 0, 7980 and 0");

  const auto blank = [&](std::uint8_t light) { return b.eval(expose(sb::constant(light))); };
  const auto dark = b.eval(jobs::mean_frame(blank(0)));
  const auto flat = b.eval(jobs::mean_frame(blank(255)));
  const auto face = sb::slice(sb::slice(examples::camera(), 0, 50, 250), 1, 150, 350);
  const auto raw = b.eval(expose(b.upload(face)));
  return examples::digest_of(b, b.eval(jobs::correct_flat_field(raw, dark, flat)));
}

int main() { return examples::check(correct, 0x646723c265967093); }
