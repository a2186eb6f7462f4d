#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/ops/products/einsum_equation.hpp"
#include "samebits/ops/products/matmul.hpp"
#include "samebits/ops/reduce/reductions.hpp"

namespace samebits {

SAMEBITS_RULE(einsum, x.is_number(), "einsum is for integers and floats; cast<T>() first");

namespace detail {

/// An expression with a letter for each axis.
template <any_operand X>
struct lettered {
  X values;
  std::string letters;

  bool has(char letter) const { return has_letter(letters, letter); }
  std::int64_t extent(char letter) const {
    return has(letter) ? values.shape()[letters.find(letter)] : 1;
  }

  shape extents(std::string_view some) const {
    dims found;
    for (const char letter : some) found.push_back(extent(letter));
    return found;
  }

  /// The values with their axes in this order. A letter that it lacks gets an extent of 1.
  X arranged(std::string_view order) const {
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
        fail("einsum", "the axes {} of shape {} differ", letters.substr(axis, 1),
             values.shape().str());
      if (letters.find(letters[axis]) == axis) {
        distinct += letters[axis];
        steps.push_back(0);
      }
      steps[distinct.find(letters[axis])] += strides[axis];
    }
    if (distinct == letters) return *this;
    const layout diagonal{extents(distinct), steps};
    const node_ptr& all = values.untyped();
    return {with_dtype_of(values, make_node(view_node{diagonal}, all->type, diagonal.shape, {all})),
            distinct};
  }

  /// Summed over the letters that are not `needed`.
  lettered keeping(std::string_view needed) const {
    const auto is_needed = [&](char letter) { return has_letter(needed, letter); };
    dims axes;
    for (std::size_t axis = 0; axis < letters.size(); ++axis) {
      if (!is_needed(letters[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return *this;
    return {cast_if_needed(sum(values, axes), dtype_in(values)), letters_that(is_needed)};
  }

  /// This times `b`, summed over the letters of both that are not `needed`.
  lettered contracted(const lettered& b, std::string_view needed, matmul_maker by) const {
    const std::string batch =
        letters_that([&](char x) { return b.has(x) && has_letter(needed, x); });
    const std::string terms =
        letters_that([&](char x) { return b.has(x) && !has_letter(needed, x); });
    const std::string rows = letters_that([&](char x) { return !b.has(x); });
    const std::string columns = b.letters_that([&](char x) { return !has(x); });
    const std::string all = batch + rows + columns;
    const shape batches = broadcast("einsum", extents(batch), b.extents(batch));
    if (terms.empty()) return {arranged(all) * b.arranged(all), all};

    const shape depth = broadcast("einsum", extents(terms), b.extents(terms));
    const auto matrix = [&](const lettered& x, const std::string& side) {
      const shape outer = x.extents(batch + side);
      return reshape(broadcast_to(x.arranged(batch + side + terms), followed_by(outer, depth)),
                     followed_by(x.extents(batch), {x.extents(side).count(), depth.count()}));
    };
    const X sums = matmul_by(
        by, matrix(*this, rows),
        with_dtype_of(values, with_axis_last(matrix(b, columns).untyped(), batch.size())));
    return {reshape(sums, followed_by(batches, followed_by(extents(rows), b.extents(columns)))),
            all};
  }
};

/// `einsum`, in which operand i is multiplied by `products[i]`, if there is one.
template <any_operand X>
X einsum_by(std::span<const matmul_maker> products, std::string_view equation,
            const std::vector<X>& given) {
  constexpr std::string_view who = "einsum";
  std::vector<shape> shapes;
  shapes.reserve(given.size());
  for (const auto& x : given) shapes.push_back(x.shape());
  const einsum_equation parsed(equation, shapes);
  const auto type = dtype_in(given[0]);
  require<rules::einsum>(who, type);

  const auto factor = [&](std::size_t i) {
    using working = decltype(to_working(given[i]));
    return lettered<working>{to_working(who, type, given[i]), parsed.terms[i]}.without_repeats();
  };
  auto so_far = factor(0).keeping(parsed.needed_from(1));
  for (std::size_t i = 1; i < given.size(); ++i) {
    const std::string needed = parsed.needed_from(i + 1);
    so_far = so_far.contracted(factor(i).keeping(needed + so_far.letters), needed,
                               i < products.size() ? products[i] : nullptr);
  }
  return from_working(type, so_far.arranged(parsed.result).untyped());
}

}  // namespace detail

/// NumPy's `einsum`, of operands of one dtype. 16-bit floats work in float, and round once.
///
/// The operands are multiplied from the left, two at a time. An axis is summed as soon as no later
/// operand and not the result has its letter: by `sum` if one operand has it, and as terms of a
/// `matmul`, in the left operand's order, if both do.
template <std::ranges::input_range R, detail::any_operand X = std::ranges::range_value_t<R>>
detail::expr_like<X> einsum(std::string_view equation, R&& operands) {
  using namespace detail;
  return einsum_by(
      {}, equation,
      std::vector<expr_like<X>>(std::ranges::begin(operands), std::ranges::end(operands)));
}

template <detail::any_operand X, detail::any_operand... More>
detail::expr_like<X, More...> einsum(std::string_view equation, const X& first,
                                     const More&... more) {
  using namespace detail;
  return samebits::einsum(equation, std::vector<expr_like<X, More...>>{
                                        first, expr_as("einsum", dtype_in(first), more)...});
}

}  // namespace samebits
