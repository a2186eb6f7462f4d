#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "samebits/dynamic/operators.hpp"

// Indexing, scans, sorts, sampling, signals and recurrent layers, for calls in which some operand
// has a run-time dtype. The operators that only move elements need nothing here.
namespace samebits {
namespace detail {

/// Indices of any dtype, as int64.
template <class Unused>
expr<std::int64_t> long_indices(std::string_view who, const any_expr& indices) {
  require<rules::indices>(who, indices.dtype());
  return any_casts<Unused>::cast(indices, any_dtype::of<std::int64_t>(), saturate)
      .template as<std::int64_t>();
}

template <class = void>
struct any_indexing {
  static any_expr take(const any_expr& x, const any_expr& indices, std::int64_t axis);
  static any_expr take_along_axis(const any_expr& x, const any_expr& indices, std::int64_t axis);
  static any_expr scatter(const any_expr& x, const any_expr& indices, const any_argument& updates,
                          std::int64_t axis, combine how);
  static any_expr max_unpool(const any_expr& x, const any_expr& indices, const shape& to);
  static any_expr bincount(const any_expr& x, std::int64_t n);
  static any_tensor nonzero(const backend& on, const any_expr& x);

  static any_expr cumsum(const any_expr& x, std::int64_t axis, const scan_options& options);
  static any_expr cumprod(const any_expr& x, std::int64_t axis, const scan_options& options);
  static any_expr argsort(const any_expr& x, std::int64_t axis, sort_order order);
  static any_expr sort(const any_expr& x, std::int64_t axis, sort_order order);
  static std::pair<any_expr, any_expr> top_k(const any_expr& x, std::int64_t k, std::int64_t axis);
};

template <class = void>
struct any_sampling {
  static any_expr resize(const any_expr& x, const resize_options& options);
  static any_expr grid_sample(const any_expr& x, const any_expr& grid,
                              const grid_sample_options& options);
  static any_expr roi_align(const any_expr& x, const any_expr& regions, const any_expr& images,
                            const roi_align_options& options);
  static any_expr non_max_suppression(const any_expr& boxes, const any_expr& scores,
                                      const suppression_options& options);
  static std::array<any_expr, 3> recurrent(cell kind, const any_expr& x, const any_expr& w,
                                           const any_expr& r,
                                           const recurrent_options<any_expr>& options);

  static any_expr fft(const any_expr& x, std::int64_t axis);
  static any_expr ifft(const any_expr& x, std::int64_t axis);
  static any_expr rfft(const any_expr& x, std::int64_t axis);
  static any_expr irfft(const any_expr& x, std::int64_t axis, std::optional<std::int64_t> n);
};

}  // namespace detail

template <detail::any_operand X, detail::any_operand I>
requires detail::dynamic_arguments<X, I> any_expr take(const X& x, const I& indices,
                                                       std::int64_t axis) {
  return detail::any_indexing<>::take(x, indices, axis);
}

template <detail::any_operand X, detail::any_operand I>
requires detail::dynamic_arguments<X, I> any_expr take_along_axis(const X& x, const I& indices,
                                                                  std::int64_t axis) {
  return detail::any_indexing<>::take_along_axis(x, indices, axis);
}

template <detail::any_operand X, detail::any_operand I, class U>
requires detail::dynamic_arguments<X, I, U> any_expr scatter(const X& x, const I& indices,
                                                             const U& updates, std::int64_t axis,
                                                             combine how = combine::replace) {
  return detail::any_indexing<>::scatter(x, indices, updates, axis, how);
}

template <detail::any_operand X, detail::any_operand I>
requires detail::dynamic_arguments<X, I> any_expr max_unpool(const X& x, const I& indices,
                                                             const shape& to) {
  return detail::any_indexing<>::max_unpool(x, indices, to);
}

template <detail::dynamic_operand X>
any_expr bincount(const X& x, std::int64_t n) {
  return detail::any_indexing<>::bincount(x, n);
}

template <detail::dynamic_operand X>
detail::deferred<any_tensor, X> backend::nonzero(const X& x) const {
  return detail::any_indexing<>::nonzero(*this, x);
}

template <detail::dynamic_operand X>
any_expr cumsum(const X& x, std::int64_t axis, const scan_options& options = {}) {
  return detail::any_indexing<>::cumsum(x, axis, options);
}

template <detail::dynamic_operand X>
any_expr cumprod(const X& x, std::int64_t axis, const scan_options& options = {}) {
  return detail::any_indexing<>::cumprod(x, axis, options);
}

template <detail::dynamic_operand X>
any_expr argsort(const X& x, std::int64_t axis, sort_order order = ascending) {
  return detail::any_indexing<>::argsort(x, axis, order);
}

template <detail::dynamic_operand X>
any_expr sort(const X& x, std::int64_t axis, sort_order order = ascending) {
  return detail::any_indexing<>::sort(x, axis, order);
}

template <detail::dynamic_operand X>
std::pair<any_expr, any_expr> top_k(const X& x, std::int64_t k, std::int64_t axis) {
  return detail::any_indexing<>::top_k(x, k, axis);
}

template <detail::dynamic_operand X>
any_expr resize(const X& x, const resize_options& options) {
  return detail::any_sampling<>::resize(x, options);
}

template <detail::any_operand X, detail::any_operand G>
requires detail::dynamic_arguments<X, G> any_expr
grid_sample(const X& x, const G& grid, const grid_sample_options& options = {}) {
  return detail::any_sampling<>::grid_sample(x, grid, options);
}

template <detail::any_operand X, detail::any_operand R, detail::any_operand I>
requires detail::dynamic_arguments<X, R, I> any_expr
roi_align(const X& x, const R& regions, const I& images, const roi_align_options& options = {}) {
  return detail::any_sampling<>::roi_align(x, regions, images, options);
}

template <detail::any_operand B, detail::any_operand S>
requires detail::dynamic_arguments<B, S> any_expr
non_max_suppression(const B& boxes, const S& scores, const suppression_options& options = {}) {
  return detail::any_sampling<>::non_max_suppression(boxes, scores, options);
}

template <detail::any_operand X, detail::any_operand W, detail::any_operand R>
requires detail::dynamic_arguments<X, W, R> std::tuple<any_expr, any_expr> rnn(
    const X& x, const W& w, const R& r, const recurrent_options<any_expr>& options = {}) {
  const auto [y, h, c] = detail::any_sampling<>::recurrent(detail::cell::rnn, x, w, r, options);
  return {y, h};
}

template <detail::any_operand X, detail::any_operand W, detail::any_operand R>
requires detail::dynamic_arguments<X, W, R> std::tuple<any_expr, any_expr> gru(
    const X& x, const W& w, const R& r, const recurrent_options<any_expr>& options = {}) {
  const auto [y, h, c] = detail::any_sampling<>::recurrent(detail::cell::gru, x, w, r, options);
  return {y, h};
}

template <detail::any_operand X, detail::any_operand W, detail::any_operand R>
requires detail::dynamic_arguments<X, W, R> std::tuple<any_expr, any_expr, any_expr> lstm(
    const X& x, const W& w, const R& r, const recurrent_options<any_expr>& options = {}) {
  const auto [y, h, c] = detail::any_sampling<>::recurrent(detail::cell::lstm, x, w, r, options);
  return {y, h, c};
}

template <detail::dynamic_operand X>
any_expr fft(const X& x, std::int64_t axis) {
  return detail::any_sampling<>::fft(x, axis);
}

template <detail::dynamic_operand X>
any_expr ifft(const X& x, std::int64_t axis) {
  return detail::any_sampling<>::ifft(x, axis);
}

template <detail::dynamic_operand X>
any_expr rfft(const X& x, std::int64_t axis) {
  return detail::any_sampling<>::rfft(x, axis);
}

template <detail::dynamic_operand X>
any_expr irfft(const X& x, std::int64_t axis, std::optional<std::int64_t> n = {}) {
  return detail::any_sampling<>::irfft(x, axis, n);
}

}  // namespace samebits

#if !defined(SAMEBITS_COMPILED)
#include "samebits/dynamic/indexing_impl.hpp"
#include "samebits/dynamic/sampling_impl.hpp"
#endif
