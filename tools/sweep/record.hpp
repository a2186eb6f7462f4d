#pragma once

#include <cmath>
#include <cstdint>
#include <fstream>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "functions.hpp"

/// What a sweep found, as test/data/elementary.txt holds it. Numbers are bit patterns:
///   NAME digest DIGEST
///   NAME hard X [Y] RESULT  # the exact result's relative distance from a tie
namespace samebits::tools {

struct hard_case {
  float x, y, result;
  double distance;
};

struct record {
  std::uint64_t digest = 0;
  std::vector<hard_case> hardest;
};

inline void print(std::ostream& out, const function& f, const record& found) {
  out << f.name << " digest " << detail::hex(found.digest, 8) << '\n';
  for (const hard_case& c : found.hardest) {
    out << format("{} hard {}{} {}  # 2^{}\n", f.name, hex(c.x),
                  f.binary ? format(" {}", hex(c.y)) : "", hex(c.result),
                  std::round(10 * std::log2(c.distance)) / 10);
  }
  out.flush();
}

inline record committed_record(const function& f) {
  constexpr const char* path = SAMEBITS_SOURCE_DIR "/test/data/elementary.txt";
  std::ifstream file(path);
  record found;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name, kind;
    if (!(words >> name >> kind) || name != f.name) continue;
    const auto next = [&] {
      std::uint64_t bits = 0;
      if (!(words >> std::hex >> bits)) detail::fail(path, "bad line: {}", line);
      return bits;
    };
    if (kind == "digest") {
      found.digest = next();
    } else {
      found.hardest.push_back(
          {float_of(next()), float_of(f.binary ? next() : 0), float_of(next()), 0});
    }
  }
  if (found.hardest.empty()) detail::fail(path, "no record of {}", f.name);
  return found;
}

}  // namespace samebits::tools
