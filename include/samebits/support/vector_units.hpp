#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "samebits/support/system.hpp"

// Neither a user's build nor a wheel has -march=native. So the host's loops are compiled for each
// kind of vector unit, under these attributes, and the processor picks among them as it runs.

#if defined(__x86_64__)
/// Without FMA, a compiler cannot contract a user's `a * b + c`.
#define SAMEBITS_NARROW_VECTORS [[gnu::target("avx2"), gnu::flatten]]
#define SAMEBITS_NARROW_FLOAT_VECTORS [[gnu::target("avx2,fma,f16c"), gnu::flatten]]
#if defined(__clang__)
#define SAMEBITS_WIDE_VECTORS                                                            \
  [[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma"), clang::min_vector_width(512), \
    gnu::flatten]]
#else
#define SAMEBITS_WIDE_VECTORS \
  [[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma,prefer-vector-width=512"), gnu::flatten]]
#endif
#else
#define SAMEBITS_NARROW_VECTORS [[gnu::flatten]]
#define SAMEBITS_NARROW_FLOAT_VECTORS [[gnu::flatten]]
#define SAMEBITS_WIDE_VECTORS [[gnu::flatten]]
#endif

/// Marks a function that such a loop calls. Clang flattens only direct calls, and g++ flattens none
/// beneath a function that is always inline.
#if defined(__clang__)
#define SAMEBITS_WITHIN_VECTORS [[gnu::always_inline]]
#define SAMEBITS_LAMBDA_WITHIN_VECTORS __attribute__((always_inline))
#else
#define SAMEBITS_WITHIN_VECTORS
#define SAMEBITS_LAMBDA_WITHIN_VECTORS
#endif

/// Promises that no turn of the next loop reads what another writes.
#if defined(__clang__)
#define SAMEBITS_INDEPENDENT_TURNS _Pragma("clang loop vectorize(assume_safety)")
#else
#define SAMEBITS_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

namespace samebits {

/// The widest vector instructions that `sb::cpu` may use. None changes a result.
enum class vectors : std::uint8_t {
  none,    ///< Only what the program was compiled for.
  narrow,  ///< AVX2, or NEON.
  wide,    ///< AVX-512.
};

namespace detail {

#if defined(__x86_64__)
inline constexpr bool may_have_wide_vectors = true;

/// The registers eax and ecx after `cpuid`. The macros of <cpuid.h> would clash with Windows' own.
inline std::pair<unsigned, unsigned> ask_processor(unsigned leaf, unsigned subleaf) {
  unsigned others[2];
  __asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf), "=b"(others[0]), "=d"(others[1]));
  return {leaf, subleaf};
}

/// Clang 14's `__builtin_cpu_supports` does not know F16C. The answer is kept, since asking the
/// processor is slow in a virtual machine.
inline bool has_half_conversions() {
  constexpr unsigned f16c = 1U << 29;
  static constinit std::atomic<unsigned> features = 0;
  if (features == 0) features = ask_processor(1, 0).second;
  return (features & f16c) != 0;
}

/// Whether narrow vectors have an instruction for dot products of four bytes: AVX-VNNI.
inline bool has_byte_dot_products() {
  constexpr unsigned asked = 1U << 31;
  constexpr unsigned avx_vnni = 1U << 4;
  static constinit std::atomic<unsigned> features = 0;
  if (features == 0)
    features = asked | (ask_processor(0, 0).first >= 7 ? ask_processor(7, 1).first : 0);
  return (features & avx_vnni) != 0;
}

inline vectors widest_vectors() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_half_conversions())
    return vectors::none;
  const bool wide = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512vl");
  return wide ? vectors::wide : vectors::narrow;
}
#else
inline constexpr bool may_have_wide_vectors = false;

/// On Arm, that is `sdot`.
inline bool has_byte_dot_products() {
#if defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(__aarch64__)
  return os::has_arm_dot_products();
#else
  return false;
#endif
}

inline vectors widest_vectors() { return vectors::narrow; }
#endif

/// `Count` values of T, as one of the compiler's vectors.
template <class T, std::size_t Count>
struct vector_of {
  using type [[gnu::vector_size(sizeof(T) * Count)]] = T;
};

/// One loop, as compiled for each kind of vector unit.
template <class Loop>
struct by_vectors {
  Loop plain = nullptr;
  Loop narrow = nullptr;
  Loop wide = nullptr;  ///< May be null.

  Loop operator[](vectors unit) const {
    if (unit == vectors::none) return plain;
    return unit == vectors::wide && wide != nullptr ? wide : narrow;
  }
};

}  // namespace detail
}  // namespace samebits
