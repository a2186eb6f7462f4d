#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>

#include "samebits/graph/node.hpp"

namespace samebits::detail {

/// Bytes that are equal exactly when what was added is. Keys find cached plans, and common
/// subexpressions.
class key {
 public:
  key() { bytes_.reserve(256); }

  template <class T>
  requires std::integral<T> || std::is_enum_v<T> key& operator<<(T value) {
    return add(static_cast<std::uint64_t>(value));
  }

  key& operator<<(const void* address) { return add(reinterpret_cast<std::uintptr_t>(address)); }
  key& operator<<(const fold& by) { return *this << by.function << by.identity; }

  key& operator<<(const dims& values) {
    *this << values.size();
    for (const std::int64_t value : values) *this << value;
    return *this;
  }

  /// All of `x` but which nodes its operands are.
  key& operator<<(const node& x) {
    *this << x.kind.index() << x.type << x.shape << x.operands.size();
    return add_fields(x.kind);
  }

  key& operator<<(const routine_node::job& job) { return (*this << job.index()).add_fields(job); }

  const std::string& bytes() const { return bytes_; }

 private:
  template <class... Kinds>
  key& add_fields(const std::variant<Kinds...>& x) {
    const auto add_all = [this](const auto&... fields) { ((*this << fields), ...); };
    detail::visit([&](const auto& kind) { std::apply(add_all, kind.fields()); }, x);
    return *this;
  }

  /// Seven bits to a byte, whose top bit says that more follow.
  key& add(std::uint64_t value) {
    for (; value >= 128; value >>= 7) bytes_ += static_cast<char>(value | 128);
    bytes_ += static_cast<char>(value);
    return *this;
  }

  std::string bytes_;
};

}  // namespace samebits::detail
