#pragma once

#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <samebits/cpu.hpp>
#include <stdexcept>
#include <string>
#include <system_error>

namespace examples {

/// A PNG or JPEG file as 8-bit (height, width, channels), in host memory.
inline samebits::tensor<std::uint8_t> read_image(const std::string& path, int channels) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  int width = 0, height = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_file(file.get(), &width, &height, nullptr, channels), stbi_image_free);
  if (std::ferror(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  }
  if (!pixels) {
    const char* reason = std::feof(file.get()) != 0 && std::ftell(file.get()) == 0
                             ? "the file is empty"
                             : stbi_failure_reason();
    throw std::runtime_error("cannot decode " + path +
                             " as PNG or JPEG: " + (reason ? reason : "corrupt"));
  }
  return samebits::cpu().upload(samebits::view(pixels.get(), {height, width, channels}));
}

/// Writes (height, width, channels) as a PNG file.
inline void write_image(const std::string& path, const xt::xarray<std::uint8_t>& image) {
  const auto extent = [&](std::size_t axis) { return static_cast<int>(image.shape(axis)); };
  if (stbi_write_png(path.c_str(), extent(1), extent(0), extent(2), image.data(), 0) == 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

/// The sample photographs: 512 x 512 grey, and 300 x 451 x 3 RGB.
inline samebits::tensor<std::uint8_t> camera() {
  return samebits::reshape(read_image(SAMEBITS_PHOTOS "/camera.png", 1), {512, 512});
}
inline samebits::tensor<std::uint8_t> chelsea() {
  return read_image(SAMEBITS_PHOTOS "/chelsea.png", 3);
}

}  // namespace examples
