// Five operators on a photograph, on the best device and on the reference.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <samebits/samebits.hpp>
#include <string>
#include <vector>

#include "image.hpp"
#include "label.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;
using s16 = std::int16_t;

namespace {

sb::expr<u8> inverted(const sb::expr<u8>& photo) { return sb::bitwise_not(photo); }

/// Each pixel less its right-hand neighbour.
sb::expr<s16> edges(const sb::expr<u8>& photo) {
  const auto right =
      sb::concatenate(1, sb::slice(photo, 1, 1, sb::end), sb::slice(photo, 1, -1, sb::end));
  return sb::subtract<s16>(photo, right);
}

sb::expr<s16> negated(const sb::expr<s16>& edges) { return sb::negate(edges); }

sb::expr<u8> squared(const sb::expr<u8>& photo) {
  return sb::multiply<u8>(photo, photo, 1.F / 160, sb::saturate, sb::nearest_even);
}

/// Each value over the root mean square of the 9 x 9 around it.
sb::expr<float> local_contrast(const sb::expr<u8>& photo) {
  return sb::lrn(sb::cast<float>(photo),
                 {.axes = {0, 1}, .size = 9, .alpha = 1.F, .beta = 0.5F, .bias = 16.F});
}

/// Millions of pixels a second, over a tenth of a second.
template <class T>
double rate(const sb::backend& b, const sb::tensor<T>& out, const sb::expr<T>& work) {
  using clock = std::chrono::steady_clock;
  const auto start = clock::now();
  std::chrono::duration<double> took{};
  double pixels = 0;
  for (; took.count() < 0.1; took = clock::now() - start) {
    b.assign(out, work);
    b.finish();
    pixels += static_cast<double>(out.shape()[0] * out.shape()[1]);
  }
  return pixels / took.count() / 1e6;
}

class demo {
 public:
  demo() {
    std::printf("device: %s\n\n%-12s %-16s  %-16s  %10s %10s\n", gpu_.device().name().c_str(),
                "operator", "device digest", "reference digest", "device", "reference");
  }

  /// Runs a stage on both backends, prints its row, and returns the device's result.
  template <class Out, class In>
  sb::tensor<Out> run(const char* name, sb::expr<Out> (*stage)(const sb::expr<In>&),
                      const sb::tensor<In>& input) {
    const auto device_work = stage(gpu_.upload(input));
    const auto on_device = gpu_.eval(device_work);
    const auto want = cpu_.eval(stage(input));
    auto got = cpu_.empty<Out>(want.shape());
    gpu_.download(on_device, got);
    const unsigned long long digests[] = {sb::digest(got), sb::digest(want)};
    std::printf("%-12s %016llx  %016llx  %10.0f %10.0f Mpixel/s\n", name, digests[0], digests[1],
                rate(gpu_, on_device, device_work), rate(cpu_, want, stage(input)));
    same_ = same_ && digests[0] == digests[1];
    return got;
  }

  bool same() const { return same_; }

 private:
  sb::opencl gpu_;
  sb::cpu cpu_;
  bool same_ = true;
};

/// x * gain + offset, as a picture.
sb::expr<u8> shown(const auto& x, float gain, float offset) {
  return sb::cast<u8>(sb::cast<float>(x) * gain + offset, sb::nearest_even);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("usage: samebits-demo [IMAGE]\n", stderr);
    return 2;
  }
  const auto photo = argc == 2 ? examples::read_image(argv[1], 3) : examples::chelsea();
  std::printf("image: %s\n", photo.shape().str().c_str());
  demo both;
  const auto negative = both.run("bitwise_not", inverted, photo);
  const auto slopes = both.run("subtract", edges, photo);
  const auto opposite = both.run("negate", negated, slopes);
  const auto square = both.run("multiply", squared, photo);
  const auto contrast = both.run("lrn", local_contrast, photo);
  std::puts(both.same() ? "\nThe same bits on both." : "\nTHE BITS DIFFER.");

  const sb::cpu cpu;
  const auto panel = [&](const sb::expr<u8>& picture, const char* label) {
    return examples::labelled(cpu.eval(picture), label);
  };
  const auto top =
      sb::concatenate(1, panel(photo, "the photograph"), panel(negative, "bitwise_not"),
                      panel(shown(slopes, 4, 128), "subtract: edges"));
  const auto bottom = sb::concatenate(1, panel(shown(opposite, 4, 128), "negate: of the edges"),
                                      panel(square, "multiply: squared"),
                                      panel(shown(contrast, 400, -272), "lrn: local contrast"));
  examples::write_image("samebits-demo.png",
                        cpu.download(cpu.eval(sb::concatenate(0, top, bottom))));
  std::puts("samebits-demo.png shows the photograph and the five results.");
  return both.same() ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "samebits-demo: %s\n", fault.what());
  return 2;
}
