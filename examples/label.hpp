#pragma once

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <cstdint>
#include <samebits/cpu.hpp>
#include <string>
#include <vector>

namespace examples {

/// Writes ASCII text, white on black, into the top left corner of a dense (height, width, channels)
/// picture in host memory, and returns that. The letters grow with the picture, and what does not
/// fit is cut off.
inline samebits::tensor<std::uint8_t> labelled(samebits::tensor<std::uint8_t> picture,
                                               std::string text) {
  const std::int64_t height = picture.shape()[0];
  const std::int64_t width = picture.shape()[1];
  const std::int64_t channels = picture.shape()[2];
  const std::int64_t zoom = std::max<std::int64_t>(std::min(width / 200, height / 100), 1);

  struct corner {
    float x, y, z;
    std::uint32_t colour;
  };
  const auto paint = [&](const corner& first, const corner& last, std::uint8_t grey) {
    const auto within = [&](float place, std::int64_t extent) {
      return std::min(static_cast<std::int64_t>(place) * zoom, extent);
    };
    for (std::int64_t y = within(first.y, height); y < within(last.y, height); ++y) {
      std::uint8_t* const row = picture.data() + y * width * channels;
      std::fill(row + within(first.x, width) * channels, row + within(last.x, width) * channels,
                grey);
    }
  };

  // The font gives each stroke of a letter as the four corners of a rectangle.
  constexpr std::size_t most_strokes_in_a_letter = 16;
  constexpr float margin = 3;
  std::vector<corner> corners(4 * most_strokes_in_a_letter * text.size());
  const int strokes = stb_easy_font_print(margin, margin, text.data(), nullptr, corners.data(),
                                          static_cast<int>(corners.size() * sizeof(corner)));
  const auto right = static_cast<float>(stb_easy_font_width(text.data())) + 2 * margin;
  const auto bottom = static_cast<float>(stb_easy_font_height(text.data())) + margin;
  paint({}, {right, bottom, 0, 0}, 0);
  for (int i = 0; i < strokes; ++i) paint(corners[4 * i], corners[4 * i + 2], 255);
  return picture;
}

}  // namespace examples
