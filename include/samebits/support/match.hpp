#pragma once

#include <cstddef>
#include <variant>

namespace samebits::detail {

template <class... Cases>
struct overloaded : Cases... {
  using Cases::operator()...;
};

/// `std::visit`, for which libstdc++ instantiates a dozen functions for each alternative.
template <std::size_t I = 0, class F, class... Alternatives>
decltype(auto) visit(const F& f, const std::variant<Alternatives...>& x) {
  if constexpr (I + 1 < sizeof...(Alternatives)) {
    if (x.index() != I) return detail::visit<I + 1>(f, x);
  }
  return f(*std::get_if<I>(&x));
}

/// Calls the one of `cases` that takes the alternative that `x` holds. Each case names its type,
/// and none takes `auto`, so an alternative that was forgotten does not compile.
template <class... Alternatives, class... Cases>
decltype(auto) match(const std::variant<Alternatives...>& x, const Cases&... cases) {
  return detail::visit(overloaded<Cases...>{cases...}, x);
}

}  // namespace samebits::detail
