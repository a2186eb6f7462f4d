#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace samebits {
namespace detail {

/// A piece of a message or of kernel source. Numbers never depend on the locale.
class piece {
 public:
  piece(const char* text) : text_(text) {}
  piece(std::string_view text) : text_(text) {}
  piece(const std::string& text) : text_(text) {}

  template <class T>
  requires std::is_arithmetic_v<T> piece(T number) {
    length_ = static_cast<std::size_t>(
        std::to_chars(digits_.data(), digits_.data() + digits_.size(), +number).ptr -
        digits_.data());
  }

  std::string_view text() const {
    return length_ == 0 ? text_ : std::string_view(digits_.data(), length_);
  }

 private:
  std::string_view text_;
  std::array<char, 32> digits_{};
  std::size_t length_ = 0;
};

[[gnu::noinline]] inline std::string fill(std::string_view pattern,
                                          std::initializer_list<piece> pieces) {
  std::string text;
  std::size_t next = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    const bool numbered =
        rest.size() > 2 && rest[0] == '{' && rest[1] >= '0' && rest[1] <= '9' && rest[2] == '}';
    const std::size_t which = numbered ? static_cast<std::size_t>(rest[1] - '0') : next;
    if ((numbered || rest.starts_with("{}")) && which < pieces.size()) {
      text += pieces.begin()[which].text();
      at += numbered ? 2 : 1;
      next += numbered ? 0 : 1;
    } else {
      text += rest[0];
    }
  }
  return text;
}

inline std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty()) text += separator;
    text += part;
  }
  return text;
}

inline std::string replace_all(std::string text, std::string_view from, std::string_view to) {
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
