// Made from kernels/elementary/double_constants.cl by cmake/embed.cmake. Do not edit.
#pragma once

#include <string_view>

namespace samebits::kernels {
inline constexpr std::string_view double_constants = R"cl(// Made by tools/constants.cpp. Do not edit.

#define sb_double_log2_e (0x1.71547652b82fep+0)

#define sb_double_inverse_pi (0x1.45f306dc9c883p-2)

#define sb_double_ln2_high (0x1.62e42fefa39efp-1)

#define sb_double_ln2_low (0x1.abc9e3b39803fp-56)

#define sb_double_half_pi_high (0x1.921fb54442d18p+0)

#define sb_double_half_pi_middle (0x1.1a62633145c07p-54)

#define sb_double_half_pi_low (-0x1.f1976b7ed8fbcp-110)

#define sb_mp_ln2 0

#define sb_mp_pi 20

#define sb_mp_two_over_root_pi 40

#define sb_mp_inverse_pi 60

// The limbs of those four, from the first that is not 0.
// clang-format off
__constant uint sb_mp_constants[] = {
    0xb17217f7u, 0xd1cf79abu, 0xc9e3b398u, 0x03f2f6afu, 0x40f34326u,
    0x7298b62du, 0x8a0d175bu, 0x8baafa2bu, 0xe7b87620u, 0x6debac98u,
    0x559552fbu, 0x4afa1b10u, 0xed2eae35u, 0xc1382144u, 0x27573b29u,
    0x1169b825u, 0x3e96ca16u, 0x224ae8c5u, 0x1acbda11u, 0x317c387eu,
    0x00000003u, 0x243f6a88u, 0x85a308d3u, 0x13198a2eu, 0x03707344u,
    0xa4093822u, 0x299f31d0u, 0x082efa98u, 0xec4e6c89u, 0x452821e6u,
    0x38d01377u, 0xbe5466cfu, 0x34e90c6cu, 0xc0ac29b7u, 0xc97c50ddu,
    0x3f84d5b5u, 0xb5470917u, 0x9216d5d9u, 0x8979fb1bu, 0xd1310ba6u,
    0x00000001u, 0x20dd7504u, 0x29b6d11au, 0xe3a914feu, 0xd7fd8688u,
    0x281341d7u, 0x587cea2eu, 0x7342b061u, 0x99cc4161u, 0x80eb39f0u,
    0xb24e1e22u, 0x81806c12u, 0xd98f35d7u, 0x7a3e9ddcu, 0x91c394f0u,
    0xe9eedf0eu, 0xfffd84a2u, 0xa4ac3b98u, 0x489b8cbdu, 0x3845e8feu,
    0x517cc1b7u, 0x27220a94u, 0xfe13abe8u, 0xfa9a6ee0u, 0x6db14accu,
    0x9e21c820u, 0xff28b1d5u, 0xef5de2b0u, 0xdb92371du, 0x2126e970u,
    0x03249775u, 0x04e8c90eu, 0x7f0ef58eu, 0x5894d39fu, 0x74411afau,
    0x975da242u, 0x74ce3813u, 0x5a2fbf20u, 0x9cc8eb1cu, 0xc1a99cfau,
    0x4e422fc5u, 0xdefc941du, 0x8ffc4bffu, 0xef02cc07u, 0xf79788c5u,
    0xad05368fu, 0xb69b3f67u, 0x93e584dbu, 0xa7a31fb3u, 0x4f2ff516u,
    0xba93dd63u, 0xf5f2f8bdu, 0x9e839cfbu, 0xc5294975u, 0x35fdafd8u,
    0x8fc6ae84u, 0x2b019823u, 0x7e3db5d5u, 0xf867de10u, 0x4d7a1b0eu,
    0xd4f1c8b0u, 0xaf730d84u, 0x32ccc2afu, 0x8a503420u, 0x46ffec40u,
    0x26b99398u, 0x83030aabu, 0x6539d464u, 0xb0713de0u, 0x4635a3e2u,
};
// clang-format on
)cl";
}  // namespace samebits::kernels
