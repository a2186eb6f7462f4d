#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace samebits {
namespace detail {

/// A piece of a message or of kernel source. Numbers never depend on the locale.
class piece {
 public:
  piece(const char* text) : piece(std::string_view(text)) {}
  piece(const std::string& text) : piece(std::string_view(text)) {}
  piece(std::string_view text) : value_(text.data()), length_(text.size()) {}

  /// It only points to the number, so that a call of `format` is a few stores.
  template <class T>
  requires std::is_arithmetic_v<T> piece(const T& number)
      : value_(&number), append_number_(append<T>) {}

  void append_to(std::string& text) const {
    if (append_number_ != nullptr) return append_number_(text, value_);
    text.append(static_cast<const char*>(value_), length_);
  }

 private:
  template <class T>
  static void append(std::string& text, const void* number) {
    char digits[32];
    text.append(digits,
                std::to_chars(digits, digits + 32, +*static_cast<const T*>(number)).ptr - digits);
  }

  const void* value_;
  std::size_t length_ = 0;
  void (*append_number_)(std::string&, const void*) = nullptr;
};

[[gnu::noinline]] inline std::string fill(std::string_view pattern,
                                          std::initializer_list<piece> pieces) {
  std::string text;
  text.reserve(pattern.size() + 16 * pieces.size());
  std::size_t next = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t brace = pattern.find('{', at);
    text += pattern.substr(at, brace - at);
    if (brace == pattern.npos) break;
    const std::string_view rest = pattern.substr(at = brace);
    const bool numbered =
        rest.size() > 2 && rest[0] == '{' && rest[1] >= '0' && rest[1] <= '9' && rest[2] == '}';
    const std::size_t which = numbered ? static_cast<std::size_t>(rest[1] - '0') : next;
    if ((numbered || rest.starts_with("{}")) && which < pieces.size()) {
      pieces.begin()[which].append_to(text);
      at += numbered ? 2 : 1;
      next += numbered ? 0 : 1;
    } else {
      text += rest[0];
    }
  }
  return text;
}

template <class Strings = std::initializer_list<std::string>>
[[gnu::noinline]] std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty()) text += separator;
    text += part;
  }
  return text;
}

[[gnu::noinline]] inline std::string replace_all(std::string text, std::string_view from,
                                                 std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// `bits` as 0x and two digits for each of `bytes`.
inline std::string hex(std::uint64_t bits, std::size_t bytes) {
  std::string text = "0x";
  for (std::size_t digit = 2 * bytes; digit-- > 0;) {
    text += "0123456789abcdef"[bits >> (4 * digit) & 15U];
  }
  return text;
}

}  // namespace detail

/// `pattern` with each `{}`, or `{0}` to `{9}`, replaced by that argument: a string or a number.
/// Other braces stand for themselves. It is an object so that lookup never finds `std::format`.
inline constexpr auto format = [](std::string_view pattern, const auto&... args) {
  return detail::fill(pattern, {detail::piece(args)...});
};

}  // namespace samebits
