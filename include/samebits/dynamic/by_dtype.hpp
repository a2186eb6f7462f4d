#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/core/scalars.hpp"
#include "samebits/dynamic/any_tensor.hpp"

// From dtypes that are values to the types that the typed operators take.

namespace samebits::detail {

template <class... Ts>
struct type_list {};

template <int... Short, int... Long>
type_list<bool, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
          std::int16_t, std::int32_t, std::int64_t, half, bfloat16, float, double,
          qs8<Short + 1>..., qs16<Long + 1>...>
    list_dtypes(std::integer_sequence<int, Short...>, std::integer_sequence<int, Long...>);

using all_dtypes = decltype(list_dtypes(std::make_integer_sequence<int, 6>(),
                                        std::make_integer_sequence<int, 14>()));

namespace rules {

struct anything {
  static constexpr std::string_view sentence{};
  static constexpr bool allows(any_dtype /*x*/) { return true; }
};

}  // namespace rules

[[noreturn]] inline void refuse(std::string_view who, std::string_view sentence,
                                std::initializer_list<any_dtype> given) {
  std::vector<std::string> names;
  for (const any_dtype type : given) names.push_back(type.name());
  fail(who, "{} (given {})", sentence, join(names, ", "));
}

/// Throws the rule's sentence unless it allows these dtypes.
template <class Rule, std::same_as<any_dtype>... Dtypes>
void require(std::string_view who, Dtypes... given) {
  if (!Rule::allows(given...)) refuse(who, Rule::sentence, {given...});
}

template <class Rule, class Result, class T, class F>
constexpr auto entry_for() {
  Result (*call)(const F&) = nullptr;
  if constexpr (Rule::allows(any_dtype::of<T>()))
    call = [](const F& f) -> Result { return f(T{}); };
  return std::pair(any_dtype::of<T>(), call);
}

template <class Rule, class Result, class F, class... Ts>
Result call_for_dtype(std::string_view who, any_dtype type, const F& f, type_list<Ts...> /*all*/) {
  static constexpr std::pair<any_dtype, Result (*)(const F&)> table[] = {
      entry_for<Rule, Result, Ts, F>()...};
  for (const auto& [candidate, call] : table) {
    if (candidate == type && call != nullptr) return call(f);
  }
  refuse(who, Rule::sentence, {type});
}

/// f(T()) for the T that `type` stands for. It is compiled only for those that `Rule` allows, and
/// any other throws the rule's sentence.
template <class Rule, class Result = any_expr, class F>
Result by_dtype(std::string_view who, any_dtype type, const F& f) {
  return call_for_dtype<Rule, Result>(who, type, f, all_dtypes());
}

/// An operand of either kind, or a C++ scalar.
class any_argument {
 public:
  template <detail::any_operand X>
  any_argument(const X& x) : operand_(x), dtype_(operand_->dtype()) {}

  template <element S>
  any_argument(S x) : dtype_(any_dtype::of<S>()), bits_(to_bits(x)) {
    if constexpr (integer<S>) {
      value_ = static_cast<std::conditional_t<std::is_signed_v<S>, std::int64_t, std::uint64_t>>(x);
    } else {
      value_ = static_cast<std::conditional_t<std::is_arithmetic_v<S>, S, float>>(x);
    }
  }

  bool is_scalar() const { return !operand_; }
  any_dtype dtype() const { return dtype_; }
  const any_expr& operand() const { return operand_.value(); }

  /// A scalar, converted as it would be beside a tensor of T.
  template <element T>
  T scalar(std::string_view who) const {
    constexpr any_dtype wanted = any_dtype::of<T>();
    if (dtype_ == wanted) return std::bit_cast<T>(static_cast<bits_t<T>>(bits_));
    require<rules::bool_scalar>(who, wanted, dtype_);
    require<rules::integer_scalar>(who, wanted, dtype_);
    const auto convert = [&]<class S>(S x) {
      constexpr any_dtype given = any_dtype::of<S>();
      if constexpr (rules::bool_scalar::allows(wanted, given) &&
                    rules::integer_scalar::allows(wanted, given)) {
        return scalar_as<T>(who, x);
      }
      return T{};
    };
    return std::visit(convert, value_);
  }

  /// As an expression of T. Only a scalar is converted.
  template <element T>
  expr<T> as(std::string_view who) const {
    if (is_scalar()) return constant(scalar<T>(who));
    require<rules::same_dtype>(who, any_dtype::of<T>(), dtype_);
    return expr<T>(operand().untyped());
  }

 private:
  std::optional<any_expr> operand_;
  any_dtype dtype_;
  std::uint64_t bits_ = 0;
  std::variant<bool, std::int64_t, std::uint64_t, float, double> value_;
};

/// The dtype of the first argument that is not a scalar, or else of the last.
inline any_dtype common_dtype_of(std::span<const any_argument> all) {
  for (const any_argument& x : all) {
    if (!x.is_scalar()) return x.dtype();
  }
  return all.back().dtype();
}

/// Calls f with the arguments as a typed operator on T takes them. Each is an expression, but for a
/// scalar beside a 16-bit float, which stays a float.
template <element T, class F>
any_expr with_typed(std::string_view /*who*/, const F& f) {
  return f();
}

template <element T, class F, class... Rest>
any_expr with_typed(std::string_view who, const F& f, const any_argument& first,
                    const Rest&... rest) {
  const auto go_on = [&](const auto& x) {
    return with_typed<T>(
        who, [&](const auto&... others) -> any_expr { return f(x, others...); }, rest...);
  };
  if constexpr (narrow_float<T>) {
    if (first.is_scalar()) return go_on(first.scalar<float>(who));
  }
  return go_on(first.as<T>(who));
}

}  // namespace samebits::detail
