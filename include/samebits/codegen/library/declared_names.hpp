#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string_view>

#include "samebits/codegen/library/linker.hpp"

namespace samebits::detail {

/// The names that a piece of OpenCL C declares for the rest of its file. It reads tokens and counts
/// brackets, and does not run the preprocessor, so it misses what only a macro's expansion
/// declares.
class declared_names {
 public:
  explicit declared_names(std::string_view code) {
    scan(code);
    find_declarations();
  }

  bool has_include_guard = false;  ///< `#ifndef NAME` and then `#define NAME`, with no value.
  std::set<std::string_view> macros;
  std::set<std::string_view> others;  ///< Functions, variables, types, tags and enumerators.

 private:
  static bool is_name(std::string_view token) {
    return identifier_letters.find(token[0]) != token.npos && (token[0] < '0' || token[0] > '9');
  }

  /// The length of the word, comment, literal or single character with which `code` starts.
  static std::size_t token_length(std::string_view code) {
    const auto up_to = [&](std::size_t end) { return std::min(end, code.size()); };
    if (code.starts_with("//")) return up_to(code.find('\n'));
    if (code.starts_with("/*")) return up_to(up_to(code.find("*/", 2)) + 2);
    if (code.starts_with("\\\n")) return 2;
    if (code.starts_with("\\\r\n")) return 3;
    if (code[0] == '"' || code[0] == '\'') {
      std::size_t end = 1;
      while (end < code.size() && code[end] != code[0]) end += code[end] == '\\' ? 2 : 1;
      return up_to(end + 1);
    }
    return std::max<std::size_t>(up_to(code.find_first_not_of(identifier_letters)), 1);
  }

  /// Notes the macros, and keeps the tokens that are outside comments and directives.
  void scan(std::string_view code) {
    vector<std::string_view> directive;
    std::string_view tested;  // by the directive before
    while (!code.empty()) {
      const std::string_view token = code.substr(0, token_length(code));
      code.remove_prefix(token.size());
      if (token == "\n" && !directive.empty()) {
        const bool names_one = directive.size() == 3;
        has_include_guard |= names_one && directive[1] == "define" && directive[2] == tested;
        tested = names_one && directive[1] == "ifndef" ? directive[2] : "";
        directive.clear();
      }
      if (token[0] <= ' ' || token[0] == '\\' || (token[0] == '/' && token.size() > 1)) continue;
      if (directive.size() == 2 && directive[1] == "define") macros.insert(token);
      (token == "#" || !directive.empty() ? directive : tokens_).push_back(token);
    }
  }

  /// A name is being declared if it is outside all brackets and initializers and one of a few
  /// punctuators follows it, or if it starts an item in an enumeration's braces.
  void find_declarations() {
    int depth = 0;
    bool in_initializer = false;
    bool in_enumeration = false;
    for (std::size_t i = 0; i < tokens_.size(); i = next(i)) {
      const std::string_view token = tokens_[i];
      if (is_name(token)) {
        const bool declarator = depth == 0 && !in_initializer && is_one_of(next(i), "([{=,;");
        const bool enumerator = depth == 1 && in_enumeration && is_one_of(i - 1, "{,");
        if ((declarator || enumerator) && is_the_users(token)) others.insert(token);
      }
      depth += is_one_of(i, "([{") - is_one_of(i, ")]}");
      if (depth != 0) continue;
      in_initializer = token == "=" || (in_initializer && !is_one_of(i, ",;"));
      in_enumeration =
          token == "enum" || (in_enumeration && is_name(token) && tokens_[i - 1] == "enum");
    }
  }

  bool is_one_of(std::size_t i, std::string_view punctuators) const {
    return i < tokens_.size() && punctuators.find(tokens_[i][0]) != punctuators.npos;
  }

  /// The token after the ith, past any `__attribute__((...))`.
  std::size_t next(std::size_t i) const {
    for (++i; i < tokens_.size() && tokens_[i] == "__attribute__"; ++i) {
      for (int depth = 0; ++i < tokens_.size();) {
        if ((depth += is_one_of(i, "(") - is_one_of(i, ")")) == 0) break;
      }
    }
    return i;
  }

  bool is_the_users(std::string_view name) const {
    static constexpr std::string_view keywords[] = {"struct",  "union",          "enum",
                                                    "_Pragma", "_Static_assert", "__attribute__"};
    return !macros.contains(name) && !name.starts_with("sb_") &&
           std::find(std::begin(keywords), std::end(keywords), name) == std::end(keywords);
  }

  vector<std::string_view> tokens_;
};

}  // namespace samebits::detail
