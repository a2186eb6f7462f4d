#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "samebits/ops/faces.hpp"
#include "samebits/ops/spelling.hpp"

// The faces from which `cast` is composed.

namespace samebits::detail::ops {

template <class Out, class In>
struct conversion : nan_blind {
  using signature = Out(In);
  static constexpr std::string_view name = "cast";
};

/// What C does: from bool, to bool, and to float or double with one rounding.
template <class Out, class In>
struct convert : conversion<Out, In> {
  static constexpr opcode in_chain = opcode_for<Out>(
      (integer<In> && sizeof(In) == 1) || std::same_as<In, bool> || std::same_as<In, std::int32_t>
          ? opcode::integer_to_float
          : opcode::none);
  static std::string opencl(std::string_view x) {
    return std::same_as<Out, bool> ? format("(uchar)({} != 0)", x) : spell::as<Out>(x);
  }
  static std::string opencl_flushing(std::string_view x) {
    if constexpr (std::same_as<Out, bool>) return opencl(spell::lifted(x));
    if constexpr (std::floating_point<In> && !std::same_as<In, Out>)
      return format("sb_{}_to_{}({})", opencl_type<In>, opencl_type<Out>, x);
    return opencl(x);
  }
  static auto reference(const auto& x) {
    return each([](In v) { return static_cast<Out>(v); }, x);
  }
#if defined(__x86_64__)
  static constexpr op::host_loop narrow_loop() requires(std::same_as<Out, float>&& integer<In> &&
                                                        sizeof(In) == 1) {
    return &bytes_to_floats<In>;
  }
#endif
};

/// Vector units convert between half and float, and no other of these pairs.
template <class Out, class In>
struct small_float_conversion : conversion<Out, In> {};
template <>
struct small_float_conversion<float, half> : conversion<float, half> {
  static constexpr instruction host_instruction = instruction::half_to_float;
};
template <>
struct small_float_conversion<half, float> : conversion<half, float> {
  static constexpr instruction host_instruction = instruction::float_to_half;
};

template <class In>
struct widen : small_float_conversion<float, In>, flush_proof {
  static constexpr opcode in_chain = opcode::widen;
  static std::string opencl(std::string_view x) {
    return format("sb_{}_to_float({})", facts(dtype_for<In>).name, x);
  }
  static auto reference(const auto& x) {
    return each([](In v) { return static_cast<float>(v); }, x);
  }
};

/// A device goes through float, rounding to odd where float cannot hold every In.
template <class Out, class In>
struct narrow : small_float_conversion<Out, In>, flush_proof {
  static std::string opencl(std::string_view x) {
    std::string single(x);
    if constexpr (std::same_as<In, double>) {
      single = format("sb_double_to_odd_float({})", x);
    } else if constexpr (integer<In> && sizeof(In) > 2 && std::same_as<Out, bfloat16>) {
      single = format("sb_{}_to_odd_float({})", has_sign<In> ? "long" : "ulong", x);
    }
    return format("sb_float_to_{}({})", facts(dtype_for<Out>).name, single);
  }
  static auto reference(const auto& x) {
    return each([](In v) { return Out(v); }, x);
  }
};

template <integer Out, integer In, overflow Policy>
struct resize : conversion<Out, In> {
  static std::string opencl(std::string_view x) {
    return spell::fit<Out, Policy, In>(std::string(x));
  }
  static auto reference(const auto& x) {
    return each([](In v) { return fit<Out, Policy>(v); }, x);
  }
};

/// Rounds and saturates. NaN gives 0.
template <integer Out, std::floating_point In, rounding Mode>
struct round_saturating : conversion<Out, In> {
  /// The highest Out that is also an In.
  static constexpr int lost = std::max(digits<Out> - std::numeric_limits<In>::digits, 0);
  static constexpr Out top = highest<Out> >> lost << lost;
  static constexpr opcode in_chain = opcode_for<Out(In), std::uint8_t(float)>(
      Mode == nearest_even ? opcode::round_to_byte : opcode::none);

  static std::string opencl(std::string_view x) {
    return spell_number(has_sign<Out> ? format("{0} == {0} ? {0} : 0", x) : std::string(x), x);
  }
  static std::string opencl_flushing(std::string_view x) {
    return opencl(Mode == downward ? spell::lifted(x) : std::string(x));
  }
  static auto reference(const auto& x) {
    return each([](In v) { return of(v); }, x);
  }

#if defined(__x86_64__)
  static constexpr op::host_loop narrow_loop() requires(
      std::same_as<Out(In), std::uint8_t(float)> && (Mode == toward_zero || Mode == nearest_even)) {
    return &floats_to_bytes<Mode == toward_zero>;
  }
#endif

  /// `number` is `x` with no NaN, which an unsigned Out does not need.
  static std::string spell_number(std::string_view number, std::string_view x) {
    const std::string high = spell::literal<In>(top);
    std::string value = spell::call<In>("limit", number, spell::literal<In>(lowest<Out>), high);
    if constexpr (Mode == nearest_even && sizeof(Out) <= 2 && std::same_as<In, float>) {
      value = format("sb_nearest_small_int({})", value);
    } else if constexpr (Mode != toward_zero) {
      value = spell::call<In>(name_of(Mode), value);
    }
    if constexpr (lost == 0) return spell::as<Out>(value);
    return format("{} > {} ? {} : {}", x, high, spell::literal<Out>(highest<Out>),
                  spell::as<Out>(value));
  }

  /// `of`, in fewer instructions for pixels. Positive floats are in the order of their bits.
  static Out in_vectors(In v) {
    if constexpr (std::same_as<In, float> && !has_sign<Out> && sizeof(Out) <= 2) {
      const int positive = std::bit_cast<int>(pick(v > 0, v, 0.F));
      const int inside = std::min(positive, std::bit_cast<int>(In{top}));
      return static_cast<Out>(round_small<Mode>(std::bit_cast<float>(inside)));
    } else {
      return of(v);
    }
  }

  static Out of(In v) {
    const In inside = confine(v, In{lowest<Out>}, In{top});
    if constexpr (sizeof(Out) <= 2) {
      return static_cast<Out>(round_small<Mode>(inside));
    } else {
      // Beyond `top`, the bits that it lacks are set.
      return round_to<Out, Mode>(inside) | (highest<Out> - top) * (v > In{top});
    }
  }
};

/// Rounds and keeps the low bits. Infinity gives 0.
template <integer Out, rounding Mode>
struct round_wrapping : conversion<Out, float> {
  static std::string opencl(std::string_view x) {
    const bool truncates = Mode == toward_zero && sizeof(Out) != 2;
    const std::string whole = truncates ? std::string(x) : spell::call<float>(name_of(Mode), x);
    using low = std::conditional_t<sizeof(Out) <= 2, bits_t<Out>, std::uint64_t>;
    return spell::as<Out>(format("sb_low_{}({})", opencl_type<low>, whole));
  }
  static std::string opencl_flushing(std::string_view x) {
    return opencl(Mode == downward ? spell::lifted(x) : std::string(x));
  }

  static auto reference(const auto& x) {
    // A float too large for this type is a multiple of 2^width<Out>.
    using whole = signed_with<23 + width<Out>>;
    return each(
        [](float v) {
          constexpr auto limit = static_cast<float>(uint128{1} << digits<whole>);
          return static_cast<Out>(round_to<whole, Mode>(pick(std::fabs(v) < limit, v, 0.F)));
        },
        x);
  }
};

/// Multiplies by a power of two, to move between a fixed-point value and its raw integer.
template <std::floating_point T>
struct rescale : nan_blind {
  using signature = T(T, T);
  static constexpr std::string_view name = "cast";
  static std::string opencl(std::string_view x, std::string_view factor) {
    return format("{} * {}", x, factor);
  }
  static std::string opencl_flushing(std::string_view x, std::string_view factor) {
    return spell::call<T>("multiply", x, factor);
  }
  static auto reference(const auto& x, const auto& factor) { return x * factor; }
};

}  // namespace samebits::detail::ops
