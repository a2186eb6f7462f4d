#pragma once

#include <utility>
#include <variant>

namespace samebits::detail {

template <class... Cases>
struct overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls the one of `cases` that takes the alternative that `x` holds. Each case names its type,
/// and none takes `auto`, so an alternative that was forgotten does not compile.
template <class... Alternatives, class... Cases>
decltype(auto) match(const std::variant<Alternatives...>& x, Cases... cases) {
  return std::visit(overloaded<Cases...>{std::move(cases)...}, x);
}

}  // namespace samebits::detail
