#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "samebits/core/dtype_rules.hpp"
#include "samebits/core/policies.hpp"
#include "samebits/graph/any_expr.hpp"
#include "samebits/ops/faces.hpp"

// An operator is one function, for `expr<T>` and `any_expr` alike. It works on untyped nodes, and
// holds each dtype as a `known_dtype<T>` or as an `any_dtype`. The functions here take either. With
// the first they check a rule when compiling, and compile the code of that one dtype. With the
// second they check at run time, and compile the code of every dtype that the rule allows.
namespace samebits::detail {

template <element T>
struct known_dtype {
  using type = T;
  constexpr operator any_dtype() const { return any_dtype::of<T>(); }
};

template <element T>
inline constexpr known_dtype<T> as_dtype{};

template <class... Dtypes>
concept all_known = (!std::same_as<Dtypes, any_dtype> && ...);

/// The expression whose values are those of `x`.
template <class T>
expr<T> with_dtype(known_dtype<T> /*type*/, node_ptr x) {
  return expr<T>(std::move(x));
}
inline any_expr with_dtype(any_dtype type, node_ptr x) { return {std::move(x), type}; }

// Every dtype, in a fixed order.

template <int... Short, int... Long>
std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t, std::int16_t,
           std::int32_t, std::int64_t, half, bfloat16, float, double, bool, qs8<Short + 1>...,
           qs16<Long + 1>...>
    list_dtypes(std::integer_sequence<int, Short...>, std::integer_sequence<int, Long...>);

using all_dtypes = decltype(list_dtypes(std::make_integer_sequence<int, 6>(),
                                        std::make_integer_sequence<int, 14>()));

constexpr std::size_t place_of(any_dtype x) {
  if (!x.is_fixed()) return static_cast<std::size_t>(x.untyped());
  return dtype_table.size() +
         static_cast<std::size_t>(x.fraction_bits() + (x.size() == 1 ? -1 : 5));
}

template <class Rule, class T>
using if_allowed = std::conditional_t<Rule::allows(any_dtype::of<T>()), T, void>;

template <class Result, class T, class F>
Result call_unless_void([[maybe_unused]] const F& f) {
  if constexpr (std::is_void_v<T>) {
    return Result();
  } else {
    return f(T{});
  }
}

template <class Rule, class Result, class F, class... Ts>
Result call_at(std::size_t place, const F& f, const std::tuple<Ts...>* /*all*/) {
  static constexpr Result (*table[])(const F&) = {
      &call_unless_void<Result, if_allowed<Rule, Ts>, F>...};
  return table[place](f);
}

/// f(T()) for the T that `type` stands for, or `Result()` unless `Rule` allows that.
template <class Rule, class Result = node_ptr, class F>
Result with_type(any_dtype type, const F& f) {
  return call_at<Rule, Result>(place_of(type), f, static_cast<const all_dtypes*>(nullptr));
}

template <class Rule, class Result = node_ptr, class T, class F>
Result with_type(known_dtype<T> /*type*/, const F& f) {
  return call_unless_void<Result, if_allowed<Rule, T>>(f);
}

// Rules, and dtypes that follow from others.

[[noreturn, gnu::cold]] inline void refuse(std::string_view who, std::string_view sentence,
                                           std::initializer_list<any_dtype> given) {
  std::string names;
  for (const any_dtype type : given) names += (names.empty() ? "" : ", ") + type.name();
  fail(who, "{} (given {})", sentence, names);
}

template <class Rule, class... Dtypes>
void require([[maybe_unused]] std::string_view who, [[maybe_unused]] Dtypes... given) {
  if constexpr (all_known<Dtypes...>) {
    Rule::template require<typename Dtypes::type...>();
  } else if (!Rule::allows(given...)) {
    refuse(who, Rule::sentence, {given...});
  }
}

/// F(types...), which gives a dtype or a policy. It is known if they are.
template <auto F, class... Dtypes>
constexpr auto derive([[maybe_unused]] Dtypes... types) {
  if constexpr (!all_known<Dtypes...>) {
    return F(types...);
  } else if constexpr (std::same_as<decltype(F(types...)), any_dtype>) {
    return as_dtype<std::tuple_element_t<place_of(F(Dtypes()...)), all_dtypes>>;
  } else {
    return always<F(Dtypes()...)>;
  }
}

template <auto F, element... Ts>
using derived_t = typename decltype(derive<F>(as_dtype<Ts>...))::type;

/// False if these dtypes are known to fail `Test`. A branch that is for others need not compile.
template <auto Test, class... Dtypes>
inline constexpr bool may_be =
    !std::same_as<decltype(derive<Test>(std::declval<Dtypes>()...)), known<false>>;

// Records: what backends know of an operator, a fold, a product or a routine at one dtype.

template <class Record, class Member>
constexpr const Record* record_in() {
  if constexpr (std::same_as<Record, op>) {
    return &op_for<Member>;
  } else {
    return &Member::value;
  }
}

/// Whether the program links a library that holds the records of every dtype. A call with known
/// dtypes then looks them up there too, and so compiles none.
#if defined(SAMEBITS_COMPILED_DTYPES)
inline constexpr bool links_all_dtypes = true;
#else
inline constexpr bool links_all_dtypes = false;
#endif

/// `find` is defined outside the class, so that the lists in ops/compiled/ can leave it to a
/// library.
template <class Record, class Rule, template <class...> class Family, class... More>
struct record_table {
  static const Record* find(any_dtype type);
};

template <class Record, class Rule, template <class...> class Family, class... More>
const Record* record_table<Record, Rule, Family, More...>::find(any_dtype type) {
  return with_type<Rule, const Record*>(
      type, []<class T>(T) { return record_in<Record, Family<T, More...>>(); });
}

/// The record of `Family<T, More...>` for the T that `type` stands for, or null unless `Rule`
/// allows that. A family of operators has their faces, and any other has the record as its `value`.
template <class Record, class Rule, template <class...> class Family, class... More, class Dtype>
const Record* look_up([[maybe_unused]] Dtype type) {
  if constexpr (!all_known<Dtype> || links_all_dtypes) {
    return record_table<Record, Rule, Family, More...>::find(type);
  } else if constexpr (Rule::allows(Dtype())) {
    return record_in<Record, Family<typename Dtype::type, More...>>();
  } else {
    return nullptr;
  }
}

}  // namespace samebits::detail
