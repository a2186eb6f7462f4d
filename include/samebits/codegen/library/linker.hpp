#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "samebits/support/vector.hpp"

namespace samebits::detail {

inline constexpr std::string_view identifier_letters =
    "abcdefghijklmnopqrstuvwxyz_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

constexpr bool is_in_identifier(char c) {
  return (c >= 'a' && c <= 'z') || c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z');
}

/// The identifiers that start with `prefix`, outside line comments.
inline vector<std::string_view> names_in(std::string_view code, std::string_view prefix = "sb_") {
  vector<std::string_view> names;
  for (std::size_t at = 0; at < code.size();) {
    if (code[at] == '/' && code.substr(at, 2) == "//") {
      at = std::min(code.find('\n', at), code.size());
      continue;
    }
    const std::size_t start = at;
    while (at < code.size() && is_in_identifier(code[at])) ++at;
    if (at == start) {
      ++at;
    } else if (code[start] == prefix[0] && code.substr(start, at - start).starts_with(prefix)) {
      names.push_back(code.substr(start, at - start));
    }
  }
  return names;
}

/// A library of OpenCL C definitions, from which a program takes only those that it uses.
///
/// Definitions are separated by a blank line before an unindented one, and follow what they use.
/// Each is known by the first `sb_` name in it that is new; a paragraph with none is dropped.
class linker {
 public:
  /// The definitions of `base` may be used by this library's, and are not repeated by it.
  explicit linker(const linker* base = nullptr) : base_(base) {}

  void add(std::string_view text) {
    for (std::size_t begin = 0; begin < text.size();) {
      std::size_t end = text.find("\n\n", begin);
      while (end != npos && end + 2 < text.size() && text[end + 2] == ' ') {
        end = text.find("\n\n", end + 2);
      }
      end = end == npos ? text.size() : end + 1;
      define(text.substr(begin, end - begin));
      begin = end + 1;
    }
  }

  /// The definitions that `code` needs, directly or not.
  std::string definitions_for(std::string_view code) const {
    vector<char> used(definitions_.size());
    for (const std::string_view name : names_in(code)) {
      if (const auto found = index_.find(name); found != index_.end()) used[found->second] = 1;
    }
    for (std::size_t i = used.size(); i-- > 0;) {
      if (!used[i]) continue;
      for (const std::size_t need : definitions_[i].needs) used[need] = 1;
    }
    std::string text;
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (used[i]) text += definitions_[i].text + '\n';
    }
    return text;
  }

 private:
  static constexpr std::size_t npos = std::string_view::npos;

  struct definition {
    std::string text;
    vector<std::size_t> needs;
  };

  void define(std::string_view text) {
    definition entry{std::string(text), {}};
    std::string_view own_name;
    for (const std::string_view name : names_in(text)) {
      if (const auto found = index_.find(name); found != index_.end()) {
        entry.needs.push_back(found->second);
      } else if (own_name.empty() && !(base_ != nullptr && base_->index_.contains(name))) {
        own_name = name;
      }
    }
    if (own_name.empty()) return;
    index_.emplace(own_name, definitions_.size());
    definitions_.push_back(std::move(entry));
  }

  const linker* base_;
  vector<definition> definitions_;
  std::map<std::string, std::size_t, std::less<>> index_;
};

}  // namespace samebits::detail
