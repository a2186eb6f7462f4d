#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/core/shape.hpp"

namespace samebits::detail {

inline bool has_letter(std::string_view letters, char letter) {
  return letters.find(letter) != letters.npos;
}

/// An equation of `einsum`, with a letter for each axis of each operand and of the result. The axes
/// of an ellipsis get digits, of which the last is '7', so that they line up as in a broadcast.
struct einsum_equation {
  std::vector<std::string> terms;
  std::string result;

  einsum_equation(std::string_view given, std::span<const shape> operands) {
    std::string equation(given);
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::string rest = equation.substr(0, arrow) + ',';
    const auto count = static_cast<std::size_t>(std::count(rest.begin(), rest.end(), ','));
    if (count != operands.size())
      fail(who, "the equation has {} terms, and there are {} operands", count, operands.size());

    std::size_t most_hidden = 0;
    for (const shape& x : operands) {
      const std::string term = rest.substr(0, rest.find(','));
      rest.erase(0, term.size() + 1);
      const std::size_t hidden = x.size() - std::min(spelled_out(term, 0).size(), x.size());
      if (terms.emplace_back(spelled_out(term, hidden)).size() != x.size())
        fail(who, "the term \"{}\" does not fit the shape {}", term, x.str());
      most_hidden = std::max(most_hidden, hidden);
    }

    const std::string all = needed_from(0);
    result = spelled_out(arrow == equation.npos ? implied_result(all) : equation.substr(arrow + 2),
                         most_hidden);
    for (const char letter : result) {
      if (!has_letter(all, letter))
        fail(who, "the result has the letter {}, which no operand has", std::string(1, letter));
      if (result.find(letter) != result.rfind(letter))
        fail(who, "the result has the letter {} twice", std::string(1, letter));
    }
  }

  /// The letters of the result, and of the operands from `first` on.
  std::string needed_from(std::size_t first) const {
    std::string needed = result;
    for (std::size_t i = first; i < terms.size(); ++i) needed += terms[i];
    return needed;
  }

 private:
  static constexpr std::string_view who = "einsum";

  /// A term, with digits for an ellipsis of `hidden` axes.
  static std::string spelled_out(std::string term, std::size_t hidden) {
    const std::size_t ellipsis = term.find("...");
    if (ellipsis != term.npos) term.erase(ellipsis, 3);
    for (const char x : term) {
      if ((x >= 'a' && x <= 'z') || (x >= 'A' && x <= 'Z')) continue;
      fail(who,
           "a term has letters and at most one \"...\", but this equation has the character {}",
           x > ' ' && x <= '~' ? std::string(1, x) : hex(static_cast<unsigned char>(x), 1));
    }
    if (ellipsis == term.npos) return term;
    return term.insert(ellipsis, std::string_view("01234567").substr(max_rank - hidden));
  }

  /// Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
  static std::string implied_result(const std::string& letters) {
    std::string once = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (has_letter(letters, letter) && letters.find(letter) == letters.rfind(letter))
        once += letter;
    }
    return once;
  }
};

}  // namespace samebits::detail
