#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "samebits/host/chain_machine.hpp"
#include "samebits/host/element_loops.hpp"

// From an operator, which is a type with two faces, to the record of it that backends use.

namespace samebits::detail {

/// The costs of some kinds of operator, in additions.
namespace costs {
inline constexpr int division = 8;
inline constexpr int elementary = 40;
inline constexpr int hard_elementary = 100;
}  // namespace costs

/// The base of an operator whose OpenCL face is right on a device that flushes subnormals, too.
struct flush_proof {
  static constexpr bool survives_flushing = true;
};

/// An operator's instruction in a chain, if its operands are of the dtype that a lane holds.
template <class T, class Lane = float>
constexpr opcode opcode_for(opcode code) {
  return std::same_as<T, Lane> ? code : opcode::none;
}

namespace ops {
/// Argument-dependent lookup finds this only for an operator of this namespace.
void is_in_library(const void*);
}  // namespace ops

template <class Op, class Signature = typename Op::signature, class Indices = void>
struct faces;

template <class Op, class Out, class... Ins>
struct faces<Op, Out(Ins...)> : faces<Op, Out(Ins...), std::index_sequence_for<Ins...>> {};

template <class Op, class Out, class... Ins, std::size_t... I>
struct faces<Op, Out(Ins...), std::index_sequence<I...>> {
  using result_type = Out;

  static constexpr op describe() {
    op result{.name = Op::name, .result = dtype_for<Out>};
    if constexpr (requires { typename Op::loops_of; }) {
      result.on_host = host_loops<typename Op::loops_of>::all();
    } else {
      result.on_host = host_loops<Op>::all();
    }
    if constexpr (requires { requires Op::in_chain != opcode::none; })
      result.in_chain = {Op::in_chain, &chain_machine<>::run};
    result.opencl = [](const std::string* x) -> std::string { return Op::opencl(x[I]...); };
    if constexpr (requires { Op::opencl_quick((void(I), std::string_view())...); }) {
      result.opencl_quick = [](const std::string* x) { return Op::opencl_quick(x[I]...); };
    }
    constexpr bool at_risk =
        (can_be_flushed(dtype_for<Out>) || ... || can_be_flushed(dtype_for<Ins>));
    if constexpr (at_risk && requires { Op::opencl_flushing((void(I), std::string_view())...); }) {
      result.opencl_flushing = [](const std::string* x) -> std::string {
        return Op::opencl_flushing(x[I]...);
      };
    } else if constexpr (!at_risk || requires { requires Op::survives_flushing; }) {
      result.opencl_flushing = result.opencl;
    }
    if constexpr (requires { Op::opencl_shared((void(I), "")...); }) {
      result.opencl_shared = [](const std::string* x) { return Op::opencl_shared(x[I]...); };
      result.opencl_can_share = [](const std::string* x) { return Op::opencl_can_share(x[I]...); };
    }
    if constexpr (requires { Op::ignores_nan_bits; }) {
      result.ignores_nan_bits = Op::ignores_nan_bits;
    }
    result.is_users = !requires(const Op* face) { is_in_library(face); };
    result.is_shortcut = requires { requires Op::takes_a_shortcut; };
    if constexpr (requires { Op::opencl_functions; }) {
      result.opencl_functions = Op::opencl_functions;
      result.cost = costs::elementary;
    }
    if constexpr (requires { Op::kernel_files; }) result.kernel_files = Op::kernel_files;
    if constexpr (requires { std::integral_constant<int, Op::cost_in_additions>(); }) {
      result.cost = Op::cost_in_additions;
    }
    return result;
  }
};

/// It is defined outside its class, so that ops/compiled/common.inc can leave it to a library.
template <class Op>
struct record_of {
  static const op value;
};
template <class Op>
constinit const op record_of<Op>::value = faces<Op>::describe();

template <class Op>
inline constexpr const op& op_for = record_of<Op>::value;

}  // namespace samebits::detail
