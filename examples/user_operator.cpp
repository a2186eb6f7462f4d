// An operator of one's own. It fuses with the library's, and `verify` finds a mistake in it.
#include <iostream>

#include "check.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;

/// Blends two pixels: (a * weight + b * (255 - weight)) / 255, rounded to nearest.
struct blend {
  using signature = u8(u8, u8, u8);
  static constexpr std::string_view name = "blend";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view weight) {
    return sb::format("(uchar)(({0} * {2} + {1} * (255 - {2}) + 127) / 255)", a, b, weight);
  }
  static auto reference(const auto& a, const auto& b, const auto& weight) {
    return (a * weight + b * (255 - weight) + 127) / 255;
  }
};

/// The same, but its device face forgets to round.
struct faulty_blend : blend {
  static constexpr std::string_view name = "faulty_blend";

  static std::string opencl(std::string_view a, std::string_view b, std::string_view weight) {
    return sb::format("(uchar)(({0} * {2} + {1} * (255 - {2})) / 255)", a, b, weight);
  }
};

/// A photograph over the negative of its mirror image, darkened.
template <class Blend>
sb::expr<u8> double_exposure(const sb::expr<u8>& photo) {
  return sb::subtract(sb::apply<Blend>(photo, ~sb::flip(photo, 1), 180), 16, sb::saturate);
}

int main() {
  const sb::opencl gpu;
  const auto photo = gpu.upload(examples::camera());

  examples::require(gpu.explain(double_exposure<blend>(photo)).kernel_count() == 1,
                    "it is one kernel");
  const auto sound = gpu.verify(double_exposure<blend>(photo));
  const auto faulty = gpu.verify(double_exposure<faulty_blend>(photo));
  std::cout << sound << '\n' << faulty << '\n';
  examples::require(static_cast<bool>(sound), "the faces of blend agree");
  examples::require(!faulty && faulty.op == "faulty_blend", "verify names faulty_blend");
  return 0;
}
