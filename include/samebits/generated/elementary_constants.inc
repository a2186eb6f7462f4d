// Made from kernels/elementary/elementary_constants.cl by cmake/embed.cmake. Do not edit.
// Made by tools/constants.cpp. Do not edit.

inline constexpr auto sb_math_log2_e = (0x1.715476p+0f);

// ln 2 as a sum of three floats.
inline constexpr auto sb_math_ln2_high = (0x1.62e43p-1f);

inline constexpr auto sb_math_ln2_middle = (-0x1.05c61p-29f);

inline constexpr auto sb_math_ln2_low = (-0x1.950d88p-54f);

// floor(2^192 ln 2).
inline constexpr uint sb_math_ln2_limbs[] = {
    0x00000000u, 0xb17217f7u, 0xd1cf79abu, 0xc9e3b398u, 0x03f2f6afu, 0x40f34326u, 0x7298b62du,
};

// floor(2^233 / pi).
inline constexpr uint sb_math_inverse_pi[] = {
    0x00000000u, 0x000000a2u, 0xf9836e4eu, 0x441529fcu, 0x2757d1f5u,
    0x34ddc0dbu, 0x6295993cu, 0x439041feu, 0x5163abdeu,
};
