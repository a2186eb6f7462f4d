#pragma once

#include <cstdint>
#include <cstring>

namespace samebits::detail {

/// a * b + c, rounded once, with no such instruction. Wide must hold every product of two T.
///
/// The sum is rounded to odd in Wide: an inexact one gets the neighbour whose last bit is set. With
/// two bits to spare, that lies on the same side of every tie of T as the true sum does.
template <class Wide, class T>
T soft_fma(T a, T b, T c) {
  const Wide product = static_cast<Wide>(a) * b;
  Wide sum = product + c;
  const Wide part_of_c = sum - product;
  const Wide rest = (product - (sum - part_of_c)) + (c - part_of_c);
  if (rest < 0 || rest > 0) {
    std::uint64_t words[sizeof sum / 8];  // The lowest comes first.
    std::memcpy(words, &sum, sizeof sum);
    // Toward zero, by a subtraction that borrows from the next word, and then to odd.
    if ((rest < 0) != (sum < 0)) {
      for (std::uint64_t& word : words) {
        if (word-- != 0) break;
      }
    }
    words[0] |= 1;
    std::memcpy(&sum, words, sizeof sum);
  }
  return static_cast<T>(sum);
}

}  // namespace samebits::detail
