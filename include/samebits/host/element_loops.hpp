#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "samebits/core/xtensor.hpp"
#include "samebits/graph/op.hpp"
#include "samebits/host/instructions.hpp"

// An operator's xtensor face, made into the loops that the host runs.

// A loop that Clang cannot vectorise is still right.
#if defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

namespace samebits {

/// The xtensor expression that applies `f` to each element of `xs`.
template <class F, class... Xs>
auto each(F f, const Xs&... xs) {
  return xt::make_lambda_xfunction(std::move(f), xs...);
}

namespace detail {

/// The base of the library's operators that treat all NaNs alike, which lets kernels put off making
/// them canonical until a store.
struct nan_blind {
  static constexpr bool ignores_nan_bits = true;
};

/// Tiles hold a bool as the byte 0 or 1. g++ vectorises no loop that loads or stores a `bool`.
template <class T>
using held_as = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class T>
auto flat_tile(const void* data, std::size_t count) {
  return xt::adapt(static_cast<const held_as<T>*>(data), count, xt::no_ownership(),
                   std::array<std::size_t, 1>{count});
}

template <class Op>
concept has_own_vector_face = std::is_base_of_v<nan_blind, Op> && requires {
  &Op::in_vectors;
};

template <class Op, class Signature = typename Op::signature, class Indices = void>
struct host_loops;

template <class Op, class Out, class... Ins>
struct host_loops<Op, Out(Ins...)> : host_loops<Op, Out(Ins...), std::index_sequence_for<Ins...>> {
};

template <class Op, class Out, class... Ins, std::size_t... I>
struct host_loops<Op, Out(Ins...), std::index_sequence<I...>> {
  /// The library's float operators give the same bits whether or not a compiler contracts them, so
  /// they alone may be compiled with FMA, which AVX-512 always has.
  static constexpr bool is_float_operator = std::is_base_of_v<nan_blind, Op> &&
                                            std::is_floating_point_v<Out> &&
                                            (std::is_floating_point_v<Ins> && ...);

  static void plain(void* out, const void* const* operands, std::size_t count) {
    const auto run = [&](const auto&... tiles) {
      const auto values = Op::reference(tiles...);
      for (std::size_t i = 0; i < count; ++i) {
        static_cast<held_as<Out>*>(out)[i] = canonical(static_cast<Out>(values.data_element(i)));
      }
    };
    run(flat_tile<Ins>(operands[I], count)...);
  }

  SAMEBITS_NARROW_VECTORS
  static void narrow(void* out, const void* const* operands, std::size_t count) {
    in_blocks(out, operands, count);
  }

  SAMEBITS_NARROW_FLOAT_VECTORS
  static void narrow_floats(void* out, const void* const* operands, std::size_t count) {
    in_blocks(out, operands, count);
  }

  SAMEBITS_WIDE_VECTORS
  static void wide(void* out, const void* const* operands, std::size_t count) {
    in_blocks(out, operands, count);
  }

  static constexpr by_vectors<op::host_loop> all() {
    if constexpr (has_instructions && requires { Op::host_instruction; }) {
      return {&plain, &instruction_loop<Op::host_instruction, Out, Ins...>};
    } else if constexpr (requires { Op::narrow_loop(); }) {
      return {&plain, Op::narrow_loop()};
    } else if constexpr (requires { requires Op::may_have_first_tries; }) {
      constexpr auto loops = Op::template with_first_tries<&narrow_floats, &wide>();
      return {&plain, loops[0], loops[1]};
    } else if constexpr (is_float_operator && may_have_wide_vectors) {
      return {&plain, &narrow_floats, &wide};
    } else {
      return {&plain, &narrow};
    }
  }

 private:
  /// An operator may have a scalar function for this loop alone: `in_vectors`, which is the same as
  /// its face in fewer instructions, or `quick`, which now and then leaves a result to `slow`.
  SAMEBITS_WITHIN_VECTORS
  static void in_blocks(void* out, const void* const* operands, std::size_t count) {
    // At -O2, g++ vectorises a loop only if it can tell that there is no tail.
    count = count / vector_block * vector_block;
    auto* const results = static_cast<held_as<Out>*>(out);
    if constexpr (has_own_vector_face<Op>) {
      from_scalars(results, count, static_cast<const Ins*>(operands[I])...);
    } else if constexpr (requires { &Op::quick; } && is_float_operator) {
      quick_and_then_slow(results, count, static_cast<const Ins*>(operands[I])...);
    } else {
      from_tiles(results, count, flat_tile<Ins>(operands[I], count)...);
    }
  }

  SAMEBITS_WITHIN_VECTORS
  static void from_tiles(held_as<Out>* out, std::size_t count, const auto&... tiles) {
    const auto values = Op::reference(tiles...);
    SAMEBITS_INDEPENDENT_TURNS
    for (std::size_t i = 0; i < count; ++i)
      out[i] = canonical(static_cast<Out>(values.data_element(i)));
  }

  SAMEBITS_WITHIN_VECTORS
  static void from_scalars(held_as<Out>* out, std::size_t count, const Ins*... xs) {
    SAMEBITS_INDEPENDENT_TURNS
    for (std::size_t i = 0; i < count; ++i) out[i] = Op::in_vectors(xs[i]...);
  }

  /// `out` may be an operand, so results wait apart until the slow function has had its turn.
  SAMEBITS_WITHIN_VECTORS
  static void quick_and_then_slow(Out* out, std::size_t count, const Ins*... xs) {
    alignas(64) std::array<Out, 256> held;  // NOLINT(*-member-init)
    for (std::size_t first = 0; first < count; first += held.size()) {
      const std::size_t n = std::min(held.size(), count - first) / vector_block * vector_block;
      // `unsettled` is the greatest of all patterns. With a narrow integer in the loop, g++ works
      // on several vectors at once, which hides the latency of a polynomial.
      using top_bits = std::conditional_t<sizeof(Out) == 4, std::uint8_t, std::uint16_t>;
      constexpr int below = 8 * (sizeof(Out) - sizeof(top_bits));
      top_bits greatest = 0;
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t i = 0; i < n; ++i) {
        held[i] = Op::quick(xs[first + i]...);
        greatest = std::max(greatest, static_cast<top_bits>(to_bits(held[i]) >> below));
      }
      for (std::size_t i = 0; greatest == static_cast<top_bits>(unsettled) && i < n; ++i) {
        if (is_unsettled(held[i])) held[i] = Op::slow(xs[first + i]...);
      }
      SAMEBITS_INDEPENDENT_TURNS
      for (std::size_t i = 0; i < n; ++i) out[first + i] = canonical(held[i]);
    }
  }
};

}  // namespace detail
}  // namespace samebits

#if defined(__clang__)
#pragma clang diagnostic pop
#endif
