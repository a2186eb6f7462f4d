#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "samebits/support/text.hpp"

namespace samebits::detail::importer {

/// All that keeps a well-formed model from running, so that a user learns of it at once.
class obstacle_list {
 public:
  void add(const std::string& cause, std::string place) {
    places& known = by_cause_[cause];
    if (++known.count <= most_named) known.named.push_back(std::move(place));
  }

  /// One for each cause.
  std::vector<std::string> sentences() const {
    std::vector<std::string> all;
    for (const auto& [cause, at] : by_cause_) {
      all.push_back(format("{}: {}", cause, join(at.named, ", ")));
      if (at.count > most_named) all.back() += format(" and {} more", at.count - most_named);
    }
    return all;
  }

 private:
  static constexpr std::size_t most_named = 8;

  struct places {
    std::vector<std::string> named;
    std::size_t count = 0;
  };

  std::map<std::string, places> by_cause_;
};

}  // namespace samebits::detail::importer
