// From a camera's raw frame to a picture, which it writes to developed.png: demosaic, colour
// matrix, gamma table, unsharp mask, resize and histogram equalisation.
#include "check.hpp"
#include "darkroom.hpp"

namespace sb = samebits;
using darkroom::u8;

/// What a sensor would have seen of a photograph: one colour at each pixel, in linear light.
sb::expr<u8> raw_frame(const sb::expr<u8>& photo) {
  const auto is_odd = [](std::int64_t n) { return sb::arange<u8>(n) & 1; };
  const auto colour = sb::expand_dims(is_odd(photo.shape()[0]), 1) + is_odd(photo.shape()[1]);
  const auto seen = sb::squeeze(sb::take_along_axis(photo, sb::expand_dims(colour, 2), 2), 2);
  return darkroom::look_up(seen, darkroom::gamma_table(1 / 2.2F));
}

std::uint64_t develop(const sb::backend& b) {
  const auto frame = b.eval(raw_frame(b.upload(examples::chelsea())));
  const auto matrix = b.upload(sb::view(darkroom::saturation.data(), {3, 3}));
  const auto picture = b.download(darkroom::develop(frame, matrix, darkroom::gamma_table(2.2F)));
  examples::write_image("developed.png", picture);

  const auto counts = sb::cpu().eval(sb::bincount(sb::view(picture) >> 6, 4));
  for (int quarter = 0; quarter < 4; ++quarter)
    examples::require(std::abs(counts(quarter) - 45'000) < 4500,
                      "each quarter of the range has about a quarter of the values");
  return sb::digest(picture);
}

int main() {
  constexpr std::uint64_t expected = 0x71b012402e9dfa71;
  const int status = examples::check(develop, expected);
  return examples::is_expected("oracle", develop(sb::oracle()), expected) ? status : 1;
}
