#pragma once

#include <array>
#include <cstdint>
#include <samebits/cpu.hpp>

// The stages that make a picture of a camera's raw frame. Each is a function of expressions, so any
// number of them fuse. A picture is (height, width, 3) bytes.
namespace darkroom {

namespace sb = samebits;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using bytes = sb::expr<u8>;

/// The picture's neighbours at each offset, with a mirrored border.
template <class T>
class neighbours {
 public:
  neighbours(const sb::expr<T>& x, int down, int across)
      : padded_(sb::pad(sb::pad(x, 0, down, down, sb::border::reflect), 1, across, across,
                        sb::border::reflect)),
        size_(x.shape()),
        down_(down),
        across_(across) {}

  sb::expr<T> operator()(int dy, int dx) const {
    const auto rows = sb::slice(padded_, 0, down_ + dy, down_ + dy + size_[0]);
    return sb::slice(rows, 1, across_ + dx, across_ + dx + size_[1]);
  }

 private:
  sb::expr<T> padded_;
  sb::shape size_;
  int down_;
  int across_;
};

/// A frame whose even rows are R G R G, and whose odd ones are G B G B. Each missing colour is the
/// mean of its nearest samples.
inline bytes demosaic(const bytes& frame) {
  const neighbours at(frame, 1, 1);
  const auto beside = sb::add<u16>(at(0, -1), at(0, 1));
  const auto above = sb::add<u16>(at(-1, 0), at(1, 0));
  const auto corners = sb::add<u16>(at(-1, -1), at(-1, 1)) + sb::add<u16>(at(1, -1), at(1, 1));
  const auto half = [](const sb::expr<u16>& sum) { return sb::cast<u8>((sum + 1) >> 1); };
  const auto quarter = [](const sb::expr<u16>& sum) { return sb::cast<u8>((sum + 2) >> 2); };

  const auto is_odd = [](std::int64_t n) { return (sb::arange<u8>(n) & 1) == 1; };
  const auto blue_row = sb::expand_dims(is_odd(frame.shape()[0]), 1);
  const auto is_green = blue_row != is_odd(frame.shape()[1]);
  const auto of_this_row = sb::where(is_green, half(beside), frame);
  const auto of_other_rows = sb::where(is_green, half(above), quarter(corners));
  return sb::stack(2, sb::where(blue_row, of_other_rows, of_this_row),
                   sb::where(is_green, frame, quarter(beside + above)),
                   sb::where(blue_row, of_this_row, of_other_rows));
}

/// Row i of the matrix has the shares of red, green and blue in the new channel i.
inline bytes mix_colours(const bytes& picture, const sb::expr<float>& matrix) {
  const auto channel = [&](int k) { return sb::cast<float>(sb::slice(picture, 2, k, k + 1)); };
  const auto shares = [&](int k) { return sb::squeeze(sb::slice(matrix, 1, k, k + 1), 1); };
  const auto mixed =
      sb::fma(channel(2), shares(2), sb::fma(channel(1), shares(1), channel(0) * shares(0)));
  return sb::cast<u8>(mixed, sb::nearest_even);
}

inline bytes gamma_table(float gamma) {
  return sb::cast<u8>(sb::pow(sb::arange<float>(256) / 255.F, 1 / gamma) * 255.F, sb::nearest_even);
}

inline bytes look_up(const bytes& picture, const bytes& table) {
  return sb::take(table, picture, 0);
}

/// Adds to the picture its difference from a 5 x 5 binomial blur.
inline bytes sharpen(const bytes& picture) {
  const auto binomial = [](const auto& at) {
    return sb::add<u16>(at(-2), at(2)) + sb::add<u16>(at(-1), at(1)) * 4 +
           sb::multiply<u16>(at(0), 6);
  };
  const neighbours rows(picture, 2, 0);
  const neighbours columns(binomial([&](int dy) { return rows(dy, 0); }), 0, 2);
  const auto blurred = (binomial([&](int dx) { return columns(0, dx); }) + 128) >> 8;
  return sb::subtract<u8>(sb::add<u16>(picture, picture), blurred, sb::saturate);
}

inline bytes shrink(const bytes& picture, std::int64_t height, std::int64_t width) {
  return sb::resize(picture, {.axes = {0, 1}, .size = {height, width}});
}

/// Spreads the values so that all are about equally common. The least becomes 0.
inline bytes equalize(const bytes& picture) {
  const auto at_most = sb::cumsum(sb::bincount(picture, 256), 0);
  const auto least = sb::min(sb::where(at_most > 0, at_most, picture.size()));
  const auto table = sb::divide((at_most - least) * 255, picture.size() - least, sb::nearest_even);
  return look_up(picture, sb::cast<u8>(table, sb::saturate));
}

inline constexpr std::array<float, 9> saturation{1.4F,  -0.3F, -0.1F, -0.2F, 1.3F,
                                                 -0.1F, 0,     -0.4F, 1.4F};

/// All of them, into a picture of two thirds the size.
inline bytes develop(const bytes& frame, const sb::expr<float>& matrix, const bytes& gamma) {
  const bytes sharp = sharpen(look_up(mix_colours(demosaic(frame), matrix), gamma));
  return equalize(shrink(sharp, frame.shape()[0] * 2 / 3, frame.shape()[1] * 2 / 3));
}

}  // namespace darkroom
