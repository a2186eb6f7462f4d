#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "samebits/dynamic/indexing.hpp"

namespace samebits::detail {

/// All but fixed point. It is no rule for users, and has no sentence.
struct stored_dtypes : rules::anything {
  static constexpr bool allows(any_dtype x) { return !x.is_fixed(); }
};

/// f(x as a typed expression), where fixed point is its raw integer.
template <class Result = node_ptr, class F>
Result as_stored(std::string_view who, const any_expr& x, const F& f) {
  return by_dtype<stored_dtypes, Result>(who, any_dtype(x.dtype().untyped()),
                                         [&]<class T>(T) { return f(expr<T>(x.untyped())); });
}

template <class Unused>
any_expr any_indexing<Unused>::take(const any_expr& x, const any_expr& indices, std::int64_t axis) {
  return by_dtype<rules::indices>("take", indices.dtype(), [&]<class I>(I) {
    return with_untyped(x, taken(x.untyped(), indices.as<I>(), axis));
  });
}

template <class Unused>
any_expr any_indexing<Unused>::take_along_axis(const any_expr& x, const any_expr& indices,
                                               std::int64_t axis) {
  return by_dtype<rules::indices>("take_along_axis", indices.dtype(), [&]<class I>(I) {
    return with_untyped(x, taken_along_axis(x.untyped(), indices.as<I>(), axis));
  });
}

template <class Unused>
any_expr any_indexing<Unused>::scatter(const any_expr& x, const any_expr& indices,
                                       const any_argument& updates, std::int64_t axis,
                                       combine how) {
  constexpr std::string_view who = "scatter";
  const expr<std::int64_t> places = long_indices<Unused>(who, indices);
  if (!updates.is_scalar()) require<rules::same_dtype>(who, x.dtype(), updates.dtype());
  require_combinable(how, x.dtype());
  const node_ptr given = any_casts<Unused>::as_expr(who, updates, x.dtype()).untyped();
  return with_untyped(x, as_stored(who, x, [&]<class T>(const expr<T>& typed) {
                        return scattered(typed, places, expr<T>(given), axis, how).untyped();
                      }));
}

template <class Unused>
any_expr any_indexing<Unused>::max_unpool(const any_expr& x, const any_expr& indices,
                                          const shape& to) {
  const expr<std::int64_t> places = long_indices<Unused>("max_unpool", indices);
  return with_untyped(x, as_stored("max_unpool", x, [&](const auto& typed) {
                        return samebits::max_unpool(typed, places, to).untyped();
                      }));
}

template <class Unused>
any_expr any_indexing<Unused>::bincount(const any_expr& x, std::int64_t n) {
  return by_dtype<rules::bincount>("bincount", x.dtype(),
                                   [&]<class T>(T) { return samebits::bincount(x.as<T>(), n); });
}

template <class Unused>
any_tensor any_indexing<Unused>::nonzero(const backend& on, const any_expr& x) {
  return on.nonzero(
      any_casts<Unused>::cast_if_needed(x, any_dtype::of<bool>()).template as<bool>());
}

template <class Unused>
any_expr any_indexing<Unused>::cumsum(const any_expr& x, std::int64_t axis,
                                      const scan_options& options) {
  return by_dtype<rules::cumsum>(
      "cumsum", x.dtype(), [&]<class T>(T) { return samebits::cumsum(x.as<T>(), axis, options); });
}

template <class Unused>
any_expr any_indexing<Unused>::cumprod(const any_expr& x, std::int64_t axis,
                                       const scan_options& options) {
  return by_dtype<rules::cumprod>("cumprod", x.dtype(), [&]<class T>(T) {
    return samebits::cumprod(x.as<T>(), axis, options);
  });
}

template <class Unused>
any_expr any_indexing<Unused>::argsort(const any_expr& x, std::int64_t axis, sort_order order) {
  return as_stored<any_expr>(
      "argsort", x, [&](const auto& typed) { return samebits::argsort(typed, axis, order); });
}

template <class Unused>
any_expr any_indexing<Unused>::sort(const any_expr& x, std::int64_t axis, sort_order order) {
  return with_untyped(x, as_stored("sort", x, [&](const auto& typed) {
                        return samebits::sort(typed, axis, order).untyped();
                      }));
}

template <class Unused>
std::pair<any_expr, any_expr> any_indexing<Unused>::top_k(const any_expr& x, std::int64_t k,
                                                          std::int64_t axis) {
  return as_stored<std::pair<any_expr, any_expr>>("top_k", x, [&](const auto& typed) {
    const auto [values, indices] = samebits::top_k(typed, k, axis);
    return std::pair(with_untyped(x, values.untyped()), any_expr(indices));
  });
}

}  // namespace samebits::detail
