// The library's own vector and map, against the standard ones.
#include <map>
#include <random>
#include <string>
#include <vector>

#include "harness/seeds.hpp"
#include "samebits/support/small_map.hpp"
#include "samebits/support/vector.hpp"

using namespace test;

TEST_CASE("a vector follows std::vector through random changes") {
  for_each_seed(20, [](unsigned seed) {
    std::mt19937 random(seed);
    sb::detail::vector<std::string> ours;
    std::vector<std::string> theirs;
    for (int change = 0; change < 200; ++change) {
      // It is too long to lie inside the string, so a lost or doubled element is a fault of memory.
      const std::string value(30, static_cast<char>('a' + random() % 5));
      const std::size_t place = theirs.empty() ? 0 : random() % theirs.size();
      switch (theirs.empty() ? 0 : random() % 8) {
        case 1:  // The argument lies in memory that growing frees.
          ours.push_back(ours[place]);
          theirs.push_back(theirs[place]);
          break;
        case 2:
          ours.erase(ours.begin() + place);
          theirs.erase(theirs.begin() + static_cast<std::ptrdiff_t>(place));
          break;
        case 3:
          ours.erase_value(value);
          std::erase(theirs, value);
          break;
        case 4:
          ours.resize(place + 3, value);
          theirs.resize(place + 3, value);
          break;
        case 5: ours = sb::detail::vector<std::string>(ours); break;
        default: ours.push_back(value); theirs.push_back(value);
      }
      REQUIRE(std::vector(ours.begin(), ours.end()) == theirs);
    }
  });
}

TEST_CASE("a small map follows std::map") {
  std::mt19937 random(1);
  sb::detail::small_map<unsigned, int> ours;
  std::map<unsigned, int> theirs;
  for (int change = 0; change < 100; ++change) {
    const auto key = static_cast<unsigned>(random() % 40);
    REQUIRE(ours.contains(key) == theirs.contains(key));
    ours[key] += change;
    theirs[key] += change;
  }
  CHECK(std::ranges::equal(ours, theirs, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second == b.second;
  }));
}
