#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "samebits/graph/views.hpp"
#include "samebits/ops/indexing/assembly.hpp"
#include "samebits/ops/reduce/reduced_axes.hpp"

namespace samebits {

SAMEBITS_RULE(argmin, !x.is_fixed(),
              "argmin is for integers, floats and bool; cast<float>() first");
SAMEBITS_RULE(argmax, !x.is_fixed(),
              "argmax is for integers, floats and bool; cast<float>() first");

namespace detail {

enum class seeking : std::uint8_t { least, greatest };

/// An unsigned integer that is smaller the better x is, and smallest for a NaN.
template <class T, class Sought>
struct search_key : nan_blind, flush_proof {
  static constexpr seeking Goal = Sought::value;
  using key = bits_t<T>;
  using signature = key(T);
  static constexpr std::string_view name = Goal == seeking::least ? "argmin" : "argmax";
  static constexpr key top = key{1} << (8 * sizeof(T) - 1);

  static std::string opencl(std::string_view x) {
    constexpr std::string_view type = opencl_type<key>;
    constexpr std::string_view order = Goal == seeking::least ? "" : "~";
    if constexpr (integer<T>) {
      return format("({})({}({} ^ {}))", type, order, x,
                    hex(std::is_signed_v<T> ? top : 0, sizeof(T)));
    } else {
      return format("({0} != {0} ? 0 : {1}(as_{2}({0}) ^ ((as_{3}({0}) >> {4}) | {5})))", x, order,
                    type, opencl_type<std::make_signed_t<key>>, 8 * sizeof(T) - 1,
                    hex(top, sizeof(T)));
    }
  }

  static auto reference(const auto& xs) {
    const auto place = [](T x) -> key {
      if constexpr (integer<T>) {
        return to_bits(x) - to_bits(std::numeric_limits<T>::min());
      } else {
        return std::signbit(x) ? top - 1 - to_bits(-x) : top + to_bits(x);
      }
    };
    return each(
        [place](T x) -> key {
          if (floating<T> && std::isnan(x)) return 0;
          return Goal == seeking::least ? place(x) : std::numeric_limits<key>::max() - place(x);
        },
        xs);
  }
};

/// The index of the first least key along `axis`.
template <any_operand Keys>
expr<std::int64_t> first_least(std::string_view who, const Keys& keys, std::int64_t axis,
                               keepdims_t keep) {
  using u64 = deferred<std::uint64_t, Keys>;
  const reduction over = reduction(who, keys.shape(), axis, keep).not_empty();
  expr<u64> index = arange<u64>(over.length());
  for (auto i = checked_axis(who, axis, keys.rank()) + 1; i < keys.rank(); ++i) {
    index = expand_dims(index, -1);
  }

  // One pass if a key and an index fit in one word.
  if (size_of(keys.untyped()->type) <= 4 && over.length() <= std::int64_t{1} << 32) {
    return cast<std::int64_t>(over.min((cast_if_needed<u64>(keys) << 32) | index) & 0xffffffffU);
  }
  const auto is_least = cast_if_needed<bool>(keys == over.keeping_dims().min(keys));
  return cast<std::int64_t>(over.min(where(is_least, index, std::numeric_limits<u64>::max())));
}

constexpr any_dtype searched_dtype(any_dtype x) {
  return x.is_bool() ? any_dtype::of<std::uint8_t>() : working_dtype(x);
}

template <seeking Goal, any_operand X>
expr<std::int64_t> search(const X& x, std::int64_t axis, keepdims_t keep) {
  const auto type = derive<searched_dtype>(dtype_in(x));
  const op& key = *look_up<op, rules::working_numbers, search_key, known<Goal>>(type);
  const node_ptr keys = make_map(key, {cast_if_needed(x, type).untyped()});
  return first_least(key.name, with_dtype(derive<bits_dtype>(type), keys), axis, keep);
}

}  // namespace detail

/// The index of the first least element (-0 < +0), or of the first NaN.
template <detail::any_operand X>
detail::expr_of<std::int64_t, X> argmin(const X& x, std::int64_t axis,
                                        keepdims_t keep = detail::dropdims) {
  detail::require<detail::rules::argmin>("argmin", detail::dtype_in(x));
  return detail::search<detail::seeking::least>(x, axis, keep);
}

/// The index of the first greatest element (-0 < +0), or of the first NaN.
template <detail::any_operand X>
detail::expr_of<std::int64_t, X> argmax(const X& x, std::int64_t axis,
                                        keepdims_t keep = detail::dropdims) {
  detail::require<detail::rules::argmax>("argmax", detail::dtype_in(x));
  return detail::search<detail::seeking::greatest>(x, axis, keep);
}

}  // namespace samebits
