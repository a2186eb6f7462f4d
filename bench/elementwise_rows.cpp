// The founding operators, chains of operators and changes of layout.
#include "rows.hpp"

namespace bench {
namespace {

constexpr float per_255 = 1.F / 255;

template <class A, class B = A, class F>
work binary(F f) {
  return [f](inputs& in) {
    const auto a = in.random_large<A>();
    return results(f(a, in.random<B>(a.shape())));
  };
}

template <class T>
void add_founding(const std::string& type) {
  if constexpr (sb::floating<T> || std::is_signed_v<T>) {
    add_row("negate/" + type, 95, [](inputs& in) { return -in.random_large<T>(); });
  }
  const int target = std::same_as<T, u8> ? 97 : 95;
  add_row("subtract/" + type, target,
          binary<T>([](auto a, auto b) { return sb::subtract(a, b, sb::saturate); }));
  add_row("multiply/" + type, target, binary<T>([](auto a, auto b) {
            if constexpr (sb::fixed<T> || std::same_as<T, s32>) {
              return sb::multiply(a, b, sb::saturate);
            } else {
              return sb::multiply(a, b, per_255, sb::saturate, sb::nearest_even);
            }
          }));
}

template <class T>
results crop(inputs& in) {
  return -sb::slice(sb::slice(in.random_large<T>({8192}), 0, 1, sb::end), 1, 3, -2);
}

template <class T>
results transposed(inputs& in) {
  return -sb::transpose(in.random_large<T>({8192}));
}

results preprocess(inputs& in, const sb::shape& frames) {
  const auto planes = sb::transpose(in.random<u8>(frames), {0, 3, 1, 2});
  const auto mean = in.random<float>({3, 1, 1});
  const auto deviation = in.backend().eval(sb::abs(in.random<float>({3, 1, 1})));
  return sb::cast<sb::half>((sb::cast<float>(planes) / 255.F - mean) / deviation);
}

void add_layouts() {
  add_row("crop/f32", 92, crop<float>);
  add_row("crop/u8", 80, crop<u8>);
  add_row("transpose/f32", 92, transposed<float>);
  add_row("transpose/f16", 0, transposed<sb::half>);
  add_row("transpose/u8", 0, transposed<u8>);
  add_row("preprocess/1080p", 92, [](inputs& in) {
    return preprocess(in, in.large<u8>({1080, 1920, 3}));
  });
  add_row("interleave/u8", 0, [](inputs& in) {
    return ~sb::transpose(in.random_large<u8>({3, 1080, 1920}), {0, 2, 3, 1});
  });
  add_row("channel_bias/f32_first", 0, [](inputs& in) {
    return in.random_large<float>({96, 55, 55}) + in.random<float>({96, 1, 1});
  });
  add_row("channel_bias/u8_last", 0, [](inputs& in) {
    return in.random_large<u8>({1080, 1920, 3}) - in.random<u8>({3});
  });
  add_row("pad/f32", 0,
          [](inputs& in) { return sb::pad(in.random_large<float>({4096}), 1, 1, 1, 0.F); });
  add_row("frame/preprocess", 0, [](inputs& in) { return preprocess(in, {1, 1080, 1920, 3}); });
}

template <class T>
void add_interleaved(const std::string& type) {
  const auto frames = [](inputs& in) { return in.random_large<T>({1080, 1920, 3}); };
  add_row_for_cpus("rgb/gain_" + type, 50, [=](inputs& in) {
    return sb::cast<T>(sb::cast<float>(frames(in)) * in.random<float>({3}));
  });
  add_row_for_cpus("rgb/flip_" + type, 50, [=](inputs& in) { return sb::flip(frames(in), 3); });
  add_row_for_cpus("rgb/concatenate_" + type, 50, [](inputs& in) {
    const auto plane = [&] {
      return in.random<T>({in.large<T>({1080, 1920, 3})[0], 1080, 1920, 1});
    };
    return sb::concatenate(3, plane(), plane(), plane());
  });
}

}  // namespace

void add_elementwise_rows() {
  const work invert = [](inputs& in) { return ~in.random_large<u8>(); };
  const auto subtract = [](auto a, auto b) { return sb::subtract(a, b, sb::saturate); };
  add_row("bitwise_not/u8", 97, invert);
  add_founding<u8>("u8");
  add_founding<s16>("s16");
  add_founding<s32>("s32");
  add_founding<sb::qs8<4>>("qs8");
  add_founding<sb::qs16<8>>("qs16");
  add_founding<sb::half>("f16");
  add_founding<float>("f32");
  add_row("subtract/u8_s16", 95,
          binary<u8, s16>([](auto a, auto b) { return sb::subtract<s16>(a, b, sb::saturate); }));
  add_row("multiply/u8_to_s16", 95, binary<u8>([](auto a, auto b) {
            return sb::multiply<s16>(a, b, 0.25F, sb::saturate, sb::nearest_up);
          }));
  add_row("chain_of_ten/f32", 95, binary<float>([](auto a, auto b) {
            return sb::maximum(sb::abs((a + b) * 0.5F - a * b) / 3.F + 1.F, -b) - a;
          }));
  add_layouts();
  add_interleaved<u8>("u8");
  add_interleaved<float>("f32");

  add_row("frame/subtract", 0, [=](inputs& in) {
    return subtract(in.random<u8>({1080, 1920, 3}), in.random<u8>({1080, 1920, 3}));
  });
  for (int power = 10; power <= 30; power += 2) {
    add_row(sb::format("size/2^{}", power), 0,
            [=](inputs& in) { return -in.random<float>({s64{1} << (power - 2)}); });
  }

  add_cpu_row("bitwise_not/u8", 0, invert);
  add_reference_row("bitwise_not/u8", invert);
  add_reference_row("subtract/u8", binary<u8>(subtract));
  add_reference_row("multiply/u8", binary<u8>([](auto a, auto b) {
                      return sb::multiply(a, b, per_255, sb::saturate, sb::nearest_even);
                    }));
}

}  // namespace bench
