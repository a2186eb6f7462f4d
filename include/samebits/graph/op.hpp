#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/core/dtype.hpp"
#include "samebits/core/xtensor.hpp"

namespace samebits {

/// The xtensor expression that applies `f` to each element of `xs`.
template <class F, class... Xs>
auto each(F f, const Xs&... xs) {
  return xt::make_lambda_xfunction(std::move(f), xs...);
}

namespace detail {

/// What a quick face returns for a float that it leaves to the full one.
inline constexpr std::uint32_t unsettled = 0xffffffff;

/// An element-wise operator at one dtype: all that a backend knows of it.
struct op {
  using opencl_face = std::string (*)(const std::string* operands);

  std::string_view name;
  dtype result;
  bool ignores_nan_bits;              ///< Its operands' NaNs need not be made canonical first.
  std::string_view opencl_functions;  ///< Definitions that `opencl` calls.
  opencl_face opencl;
  opencl_face opencl_quick;  ///< May be null.
  /// May be null. A face for blocks that share the last operand, and the test of whether it
  /// applies.
  opencl_face opencl_shared;
  opencl_face opencl_can_share;
  void (*reference)(void* out, const void* const* operands, std::size_t count);
};

/// The base of operators that treat all NaNs alike, which lets kernels put off making them
/// canonical until a store.
struct nan_blind {
  static constexpr bool ignores_nan_bits = true;
};

template <class Op, class Signature = typename Op::signature, class Indices = void>
struct faces;

template <class Op, class Out, class... Ins>
struct faces<Op, Out(Ins...)> : faces<Op, Out(Ins...), std::index_sequence_for<Ins...>> {};

template <class Op, class Out, class... Ins, std::size_t... I>
struct faces<Op, Out(Ins...), std::index_sequence<I...>> {
  using result_type = Out;
  static constexpr bool has_quick = requires {
    Op::opencl_quick((void(I), std::string_view())...);
  };

  /// Tiles hold a bool as the byte 0 or 1. g++ vectorises no loop that loads or stores a `bool`.
  template <class T>
  using held_as = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

  template <class T>
  static auto tile(const void* data, std::size_t count) {
    return xt::adapt(static_cast<const held_as<T>*>(data), count, xt::no_ownership(),
                     std::array<std::size_t, 1>{count});
  }

  static void reference(void* out, const void* const* operands, std::size_t count) {
    evaluate(static_cast<held_as<Out>*>(out), count, tile<Ins>(operands[I], count)...);
  }

  static void evaluate(held_as<Out>* out, std::size_t count, const auto&... tiles) {
    const auto full = Op::reference(tiles...);
    if constexpr (has_quick) {
      // `out` may be an operand, so results wait here until the full face has had its turn.
      const auto quick = Op::reference_quick(tiles...);
      std::array<Out, 256> held;  // NOLINT(*-member-init)
      for (std::size_t first = 0; first < count; first += held.size()) {
        const std::size_t n = std::min(held.size(), count - first);
        unsigned open = 0;
        for (std::size_t i = 0; i < n; ++i) held[i] = quick.data_element(first + i);
        for (std::size_t i = 0; i < n; ++i) open |= to_bits(held[i]) == unsettled;
        for (std::size_t i = 0; open != 0 && i < n; ++i) {
          if (to_bits(held[i]) == unsettled) held[i] = full.data_element(first + i);
        }
        for (std::size_t i = 0; i < n; ++i) out[first + i] = canonical(held[i]);
      }
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        out[i] = canonical(static_cast<Out>(full.data_element(i)));
      }
    }
  }

  static constexpr op describe() {
    op result{Op::name, dtype_for<Out>, false, {}, nullptr, nullptr, nullptr, nullptr, &reference};
    result.opencl = [](const std::string* x) -> std::string { return Op::opencl(x[I]...); };
    if constexpr (has_quick) {
      result.opencl_quick = [](const std::string* x) { return Op::opencl_quick(x[I]...); };
    }
    if constexpr (requires { Op::opencl_shared((void(I), "")...); }) {
      result.opencl_shared = [](const std::string* x) { return Op::opencl_shared(x[I]...); };
      result.opencl_can_share = [](const std::string* x) { return Op::opencl_can_share(x[I]...); };
    }
    if constexpr (requires { Op::ignores_nan_bits; }) {
      result.ignores_nan_bits = Op::ignores_nan_bits;
    }
    if constexpr (requires { Op::opencl_functions; }) {
      result.opencl_functions = Op::opencl_functions;
    }
    return result;
  }
};

template <class Op>
inline constexpr op op_for = faces<Op>::describe();

}  // namespace detail
}  // namespace samebits
