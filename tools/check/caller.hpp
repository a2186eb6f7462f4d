#pragma once

#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <locale>
#include <samebits/core/error.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

// The floating-point modes and locales that a program which calls samebits may have set.

namespace samebits::check {

inline void flush_subnormals_to_zero() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#elif defined(__arm__)
  std::uint32_t control = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(control));
  asm volatile("vmsr fpscr, %0" : : "r"(control | 1U << 24));
#else
  detail::fail("--mode", "flush-to-zero is for x86-64 and Arm");
#endif
}

inline void set_float_mode(std::string_view mode) {
  if (mode == "flush-to-zero") {
    flush_subnormals_to_zero();
  } else if (mode == "upward") {
    std::fesetround(FE_UPWARD);
  } else if (mode == "downward") {
    std::fesetround(FE_DOWNWARD);
  } else if (mode == "toward-zero") {
    std::fesetround(FE_TOWARDZERO);
  } else {
    detail::fail("--mode", "{} is not flush-to-zero, upward, downward or toward-zero", mode);
  }
}

inline void set_locale(const std::string& name) try {
  std::locale::global(std::locale(name));
} catch (const std::runtime_error&) {
  detail::fail("--locale", "this system has no locale {}", name);
}

/// Results that tell all of those modes apart.
inline std::array<std::uint32_t, 3> float_mode_fingerprint() {
  const volatile float one = 1, minus_one = -1, three = 3, least_normal = 0x1p-126F;
  const volatile float quotients[] = {one / three, minus_one / three, least_normal / three};
  const auto bits = [](float x) { return std::bit_cast<std::uint32_t>(x); };
  return {bits(quotients[0]), bits(quotients[1]), bits(quotients[2])};
}

}  // namespace samebits::check
