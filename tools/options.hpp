#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "samebits/core/error.hpp"

namespace samebits::tools {

/// Takes a program's arguments one by one. An option's value follows it, or an equals sign.
class option_reader {
 public:
  explicit option_reader(std::span<const std::string> arguments) : arguments_(arguments) {}

  /// Moves on, and returns whether there was another.
  bool next() { return ++taken_ <= arguments_.size(); }

  std::string argument() const { return arguments_[taken_ - 1]; }
  std::string option() const { return argument().substr(0, argument().find('=')); }

  /// It may take the next argument.
  std::string value() {
    const std::string name = option();
    if (name != argument()) return argument().substr(name.size() + 1);
    if (!next()) refuse_missing_value(name);
    return argument();
  }

  [[noreturn]] static void refuse_missing_value(const std::string& option) {
    detail::fail(option, "a value is missing");
  }

 private:
  std::span<const std::string> arguments_;
  std::size_t taken_ = 0;
};

}  // namespace samebits::tools
