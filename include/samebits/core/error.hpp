#pragma once

#include <stdexcept>
#include <string_view>

#include "samebits/support/text.hpp"

namespace samebits {

/// The base of every exception that samebits throws.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

[[noreturn, gnu::cold]] inline void raise(std::string_view who, std::string_view pattern,
                                          std::initializer_list<piece> pieces) {
  throw error(std::string(who) + ": " + fill(pattern, pieces));
}

/// Throws "who: message".
template <class... Args>
[[noreturn]] void fail(std::string_view who, std::string_view pattern, const Args&... args) {
  raise(who, pattern, {piece(args)...});
}

[[noreturn]] inline void fail_moved_from(std::string_view who) {
  fail(who, "this object was moved from; assign to it before you use it again");
}

}  // namespace detail
}  // namespace samebits
