#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/onnx/operators/helpers.hpp"

// Einsum multiplies its operands from the left, two at a time. An axis is summed as soon as no
// later operand and not the result has its letter: by `sum` if one operand has it, and as terms of
// a `matmul`, in the left operand's order, if both do.

namespace samebits::detail::importer {

/// An operand with a letter for each axis. Those of an ellipsis are digits, and its last is '7'.
struct lettered {
  any_expr values;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  i64 extent(char letter) const { return has(letter) ? values.shape()[letters.find(letter)] : 1; }

  shape extents(std::string_view some) const {
    dims found;
    for (const char letter : some) found.push_back(extent(letter));
    return found;
  }

  /// The values with their axes in this order. A letter that it lacks gets an extent of 1.
  any_expr arranged(std::string_view order) const {
    dims axes;
    for (const char letter : order) {
      if (has(letter)) axes.push_back(letters.find(letter));
    }
    return reshape(transpose(values, axes), extents(order));
  }

  template <class Test>
  std::string letters_that(Test test) const {
    std::string some = letters;
    std::erase_if(some, [&](char letter) { return !test(letter); });
    return some;
  }

  /// With the diagonal wherever a letter repeats.
  lettered without_repeats() const {
    const dims strides = layout::dense(values.shape()).strides;
    std::string distinct;
    dims steps;
    for (std::size_t axis = 0; axis < letters.size(); ++axis) {
      if (values.shape()[axis] != extent(letters[axis]))
        reject("the axes {} of shape {} differ", letters.substr(axis, 1), values.shape().str());
      if (letters.find(letters[axis]) == axis) {
        distinct += letters[axis];
        steps.push_back(0);
      }
      steps[distinct.find(letters[axis])] += strides[axis];
    }
    if (distinct == letters) return *this;
    const layout diagonal{extents(distinct), steps};
    return {as_expr(make_node(view_node{diagonal}, values.dtype().untyped(), diagonal.shape,
                              {values.untyped()})),
            distinct};
  }

  /// Summed over the letters that are not `needed`.
  lettered keeping(std::string_view needed) const {
    const auto is_needed = [&](char letter) { return needed.find(letter) != needed.npos; };
    dims axes;
    for (std::size_t axis = 0; axis < letters.size(); ++axis) {
      if (!is_needed(letters[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return *this;
    return {converted(sum(values, axes), values.dtype()), letters_that(is_needed)};
  }
};

inline lettered contracted(const lettered& a, const lettered& b, std::string_view needed) {
  const auto is_needed = [&](char letter) { return needed.find(letter) != needed.npos; };
  const std::string batch = a.letters_that([&](char x) { return b.has(x) && is_needed(x); });
  const std::string terms = a.letters_that([&](char x) { return b.has(x) && !is_needed(x); });
  const std::string rows = a.letters_that([&](char x) { return !b.has(x); });
  const std::string columns = b.letters_that([&](char x) { return !a.has(x); });
  const std::string all = batch + rows + columns;
  if (terms.empty()) return {a.arranged(all) * b.arranged(all), all};

  const shape depth = broadcast("einsum", a.extents(terms), b.extents(terms));
  const auto matrix = [&](const lettered& x, const std::string& side) {
    const shape outer = x.extents(batch + side);
    return reshape(broadcast_to(x.arranged(batch + side + terms), followed_by(outer, depth)),
                   followed_by(x.extents(batch), {x.extents(side).count(), depth.count()}));
  };
  const any_expr sums =
      matmul(matrix(a, rows), with_axis_moved(matrix(b, columns), batch.size(), batch.size() + 1));
  const dims sides = followed_by(a.extents(rows), b.extents(columns));
  return {reshape(sums, followed_by(extents_of(sums, 0, batch.size()), sides)), all};
}

/// One side of an equation, with digits for an ellipsis of `hidden` axes.
inline std::string spelled_out(std::string term, std::size_t hidden) {
  const std::size_t ellipsis = term.find("...");
  if (ellipsis != term.npos) term.erase(ellipsis, 3);
  const auto is_letter = [](char x) { return (x >= 'a' && x <= 'z') || (x >= 'A' && x <= 'Z'); };
  if (!std::all_of(term.begin(), term.end(), is_letter))
    reject("its equation has the term {}", in_quotes(term));
  if (ellipsis == term.npos) return term;
  return term.insert(ellipsis, std::string_view("01234567").substr(max_rank - hidden));
}

/// Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
inline std::string implied_result(std::string letters) {
  std::sort(letters.begin(), letters.end());
  std::string result = "...";
  for (const char letter : letters) {
    if (letter >= 'A' && std::count(letters.begin(), letters.end(), letter) == 1) result += letter;
  }
  return result;
}

inline void einsum(call& c) {
  std::string equation = c.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow) + ',';
  std::vector<lettered> operands;
  std::string all_letters;
  std::size_t most_hidden = 0;
  for (std::size_t comma = 0; (comma = terms.find(',')) != terms.npos; terms.erase(0, comma + 1)) {
    const any_expr x = c.wide(operands.size());
    const std::string term = terms.substr(0, comma);
    const std::size_t hidden = x.rank() - std::min(spelled_out(term, 0).size(), x.rank());
    const std::string letters = spelled_out(term, hidden);
    if (letters.size() != x.rank())
      reject("its term {} does not fit the shape {}", in_quotes(term), x.shape().str());
    operands.push_back(lettered{x, letters}.without_repeats());
    all_letters += letters;
    most_hidden = std::max(most_hidden, hidden);
  }
  if (operands.size() != c.input_count()) reject("its equation has too few terms");
  const std::string result =
      spelled_out(arrow == equation.npos ? implied_result(all_letters) : equation.substr(arrow + 2),
                  most_hidden);
  if (result.find_first_not_of(all_letters) != result.npos)
    reject("its result has a letter that no operand has");

  const auto needed_from = [&](std::size_t first) {
    std::string needed = result;
    for (std::size_t i = first; i < operands.size(); ++i) needed += operands[i].letters;
    return needed;
  };
  lettered so_far = operands[0].keeping(needed_from(1));
  for (std::size_t i = 1; i < operands.size(); ++i) {
    const std::string needed = needed_from(i + 1);
    so_far = contracted(so_far, operands[i].keeping(needed + so_far.letters), needed);
  }
  c.give_rounded(so_far.arranged(result));
}

}  // namespace samebits::detail::importer
