#pragma once

#include <string_view>

#include "samebits/core/any_dtype.hpp"

/// Defines `detail::rules::name`: which dtypes an operator takes, and the sentence that refuses the
/// others. `condition` is over up to three dtypes, x, y and z. Where those are known when
/// compiling, a misuse is a compile error, and otherwise it throws the same sentence. This is a
/// macro because `static_assert` takes its sentence only as a literal.
#define SAMEBITS_RULE(name, condition, words)                             \
  namespace detail::rules {                                               \
  struct name {                                                           \
    static constexpr std::string_view sentence = words;                   \
    static constexpr bool allows([[maybe_unused]] any_dtype x,            \
                                 [[maybe_unused]] any_dtype y = unused,   \
                                 [[maybe_unused]] any_dtype z = unused) { \
      return condition;                                                   \
    }                                                                     \
    template <class... Ts>                                                \
    static constexpr void require() {                                     \
      static_assert(allows(any_dtype::of<Ts>()...), "samebits: " words);  \
    }                                                                     \
  };                                                                      \
  }                                                                       \
  static_assert(true)

namespace samebits {
namespace detail {

// Tests of a dtype, as functions that a template can take.
constexpr bool is_number(any_dtype x) { return x.is_number(); }
constexpr bool is_integer(any_dtype x) { return x.is_integer(); }
constexpr bool is_real(any_dtype x) { return x.is_floating(); }
constexpr bool is_fixed(any_dtype x) { return x.is_fixed(); }
constexpr bool is_not_fixed(any_dtype x) { return !x.is_fixed(); }
constexpr bool is_short_integer(any_dtype x) { return x.is_integer() && x.size() <= 2; }
constexpr bool is_narrow_float(any_dtype x) { return x.is_floating() && x.size() == 2; }
constexpr bool is_up_to_float(any_dtype x) { return x.is_floating() && x.size() <= 4; }

namespace rules {
inline constexpr any_dtype unused = any_dtype::of<bool>();

/// These only list the dtypes for which something is compiled. No user's call breaks them.
template <class... Ts>
struct one_of {
  static constexpr bool allows(any_dtype x) { return ((x == any_dtype::of<Ts>()) || ...); }
};
template <auto Test>
struct such_that {
  static constexpr bool allows(any_dtype x) { return Test(x); }
};
}  // namespace rules

}  // namespace detail

// The rules that many operators share. Each other rule is beside its operator.
SAMEBITS_RULE(anything, true, "every dtype is allowed");
SAMEBITS_RULE(bool_scalar, x.is_bool() == y.is_bool(),
              "bool does not mix with a scalar of another type");
SAMEBITS_RULE(
    integer_scalar, !x.is_integer() || y.is_integer(),
    "a scalar beside an integer tensor must be an integer; cast<float>() the tensor first");
SAMEBITS_RULE(
    same_dtype, x == y,
    "the operands' dtypes differ, and nothing is promoted silently; cast<T>() one of them");
SAMEBITS_RULE(assign, x == y, "assign needs an expression of the output's dtype; cast<T>() it");
SAMEBITS_RULE(indices, x.is_integer(),
              "indices are integers; cast<std::int64_t>() them, or take nonzero() of a mask");

}  // namespace samebits
