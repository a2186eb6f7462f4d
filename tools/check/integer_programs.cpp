#include <cstdint>

#include "program.hpp"

namespace samebits::check {
namespace {

using u8 = std::uint8_t;
using s8 = std::int8_t;
using u16 = std::uint16_t;
using s16 = std::int16_t;
using u32 = std::uint32_t;
using s32 = std::int32_t;
using u64 = std::uint64_t;
using s64 = std::int64_t;

template <class T>
outputs integer_arithmetic(inputs& in) {
  const auto a = in.any<T>(), b = in.any<T>();
  const auto small = b >> (4 * sizeof(T) + 1);
  return outputs_of(-a, abs(a, saturate), a + b, add(a, b, saturate), a - b,
                    subtract(a, b, saturate), a * b, multiply(a, small, saturate), a / small,
                    divide(a, small, nearest_even), a % small, remainder(a, small), absdiff(a, b),
                    sign(a), a << (b & 127), clamp(a, small, b));
}

outputs bits_and_comparisons(inputs& in) {
  const auto a = in.any<u16>(), b = in.any<u16>();
  return outputs_of(~a, a & b, a | b, a ^ b, a == b, a != b, a <= b, a >= b, relu(in.any<s8>()),
                    where(logical_and(a < b, logical_not(a > 999)), a, b),
                    logical_or(a == 0, b == 0));
}

outputs mixed_types(inputs& in) {
  const auto a = in.any<u8>();
  const auto b = in.any<s16>();
  const auto c = in.any<u32>();
  const auto d = in.any<s64>();
  return outputs_of(subtract<s16>(a, b), subtract<s16>(a, b, saturate), add<u64>(c, d, saturate),
                    multiply<s32>(b, c, saturate), cast<s8>(c), cast<u16>(d, saturate),
                    cast<bool>(b), cast<s32>(a > 9));
}

template <class Q>
outputs fixed_arithmetic(inputs& in) {
  const auto a = in.any<Q>(), b = in.any<Q>();
  return outputs_of(negate(a, saturate), abs(a), a + b, subtract(a, b, saturate), a * b,
                    multiply(a, b, saturate), minimum(a, b), a < b);
}

outputs scaled_products(inputs& in) {
  const auto a = in.any<u8>(), b = in.any<u8>();
  const auto c = in.any<s16>(), d = in.any<s16>();
  constexpr float per_255 = 1.F / 255;
  return outputs_of(multiply(a, b, per_255, saturate, nearest_even), multiply<s16>(a, b, 0.5F),
                    multiply(c, d, per_255, wrap, nearest_up),
                    multiply(c, d, 0x1p-15F, saturate, downward),
                    multiply(c, d, 1e-4F, saturate, nearest_away));
}

outputs quantization(inputs& in) {
  const auto x = in.moderate<float>({3, 341});
  const auto scale = abs(in.moderate<float>({3, 1}));
  const auto zero = in.any<s8>({3, 1});
  return outputs_of(quantize<s8>(x, scale, zero), quantize<u8>(x, 0.1F, 128),
                    dequantize(in.any<s8>({3, 341}), scale, zero));
}

/// One assembler loses such signs. See opencl/ptx_edits.hpp.
outputs negated_extremes(inputs& in) {
  const auto x = in.any<s32>({64, 16});
  const auto y = in.any<s32>({64, 16});
  return outputs_of(minimum(minimum(-x, y), in.any<s32>({16})), max(-x, {1}));
}

outputs views(inputs& in) {
  const auto x = in.any<u8>({37, 45, 3});
  const auto crop = slice(slice(x, 0, 1, -3), 1, 5, end, 2);
  return outputs_of(transpose(flip(crop, 2), {2, 0, 1}),
                    reshape(transpose(x), {-1, 15}) + broadcast_to(in.any<u8>({15}), {333, 15}));
}

outputs creation(inputs& in) {
  const auto x = in.any<s32>({5, 33});
  const auto row = expand_dims(arange<s32>(33), 0);
  return outputs_of(pad(concatenate(0, x, row, full<s32>({2, 33}, -7)), 1, 3, 4, 9));
}

}  // namespace

programs integer_programs() {
  return {
      {"uint8 arithmetic", integer_arithmetic<u8>, 0xd86c0383b7b52cea},
      {"int16 arithmetic", integer_arithmetic<s16>, 0x5c8467978cd2ceb1},
      {"uint32 arithmetic", integer_arithmetic<u32>, 0xa38f12c1ff41f18f},
      {"int64 arithmetic", integer_arithmetic<s64>, 0xbb82a71ce6dc36c7},
      {"bits and comparisons", bits_and_comparisons, 0x9a7fe661c4785482},
      {"mixed integers", mixed_types, 0x88798ad86ebec1dc},
      {"qs8 arithmetic", fixed_arithmetic<qs8<4>>, 0xcb54c5c8e692c130},
      {"qs16 arithmetic", fixed_arithmetic<qs16<9>>, 0x582cbad7205fe699},
      {"scaled products", scaled_products, 0x011eebfe16dc2e2e},
      {"quantization", quantization, 0xe4f810d1373c4463},
      {"extremes of negated integers", negated_extremes, 0x9f6c2c1baef97118},
      {"views", views, 0xc8f544eed1516cae},
      {"creation", creation, 0x3349bed545c99682},
  };
}

}  // namespace samebits::check
