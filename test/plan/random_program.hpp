#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

#include "harness/harness.hpp"

namespace test {

/// Grows random expressions over random views. One seed gives one program on every backend.
///
/// If a `length` is given, a third of the extents are that one. Another length then gives much the
/// same program, with other extents.
class random_program {
 public:
  random_program(const sb::backend& on, unsigned seed, s64 length = 0)
      : on_(on), random_(seed), values_(~seed), length_(length) {}

  /// Calls f with a value of one of the dtypes that programs use.
  template <class F>
  auto with_a_dtype(F f) {
    switch (below(8)) {
      case 0:
      case 1: return f(u8{});
      case 2: return f(s16{});
      case 3: return f(s64{});
      case 4: return f(sb::half{});
      default: return f(float{});
    }
  }

  sb::shape some_shape() {
    sb::dims extents;
    for (s64 room = 6000, axes = below(5); axes > 0; --axes) {
      const s64 extent = std::min(some_extent(), room);
      extents.push_back(below(150) == 0 ? 0 : extent);
      room /= extent;
    }
    return shuffled(extents);
  }

  /// Random values, and a view into them with gaps, flips and axes in any order.
  template <class T>
  std::pair<sb::tensor<T>, sb::tensor<T>> buffer_and_view(const sb::shape& shape) {
    const bool plain = below(2) == 0;
    const sb::dims order =
        plain || below(2) == 0 ? iota(shape.size()) : shuffled(iota(shape.size()));
    sb::detail::layout where{shape, shape, plain ? 16 * below(2) : below(20)};
    s64 length = plain || below(4) != 0 ? 1 : 2 + below(4);
    for (std::size_t i = shape.size(); i-- > 0;) {
      const auto axis = static_cast<std::size_t>(order[i]);
      where.strides[axis] = length;
      length = length * std::max<s64>(shape[axis], 1) + (plain || below(2) == 0 ? 0 : below(9));
    }
    const auto buffer =
        on_.upload(generate<T>({where.offset + length + 32}, [&](s64) { return some_value<T>(); }));
    for (s64 axis = 0; !plain && axis < std::ssize(shape); ++axis) {
      if (below(5) == 0) where = where.flipped(axis);
    }
    return {buffer, sb::tensor<T>(buffer.untyped().with(where))};
  }

  /// Lets later expressions use `x`.
  void offer(const sb::operand auto& x) { made_.push_back(sb::detail::node_of(x)); }

  template <class T>
  sb::expr<T> grow(const sb::shape& shape, int depth) {
    for (const auto& old : made_) {
      const bool fits = old->type == sb::detail::dtype_for<T> && old->shape == shape;
      if (fits && below(4) == 0) return sb::expr<T>(old);
    }
    const sb::expr<T> x = fresh<T>(shape, depth);
    offer(x);
    return x;
  }

  s64 below(s64 n) { return static_cast<s64>(random_() % static_cast<u64>(n)); }

 private:
  template <class T>
  sb::expr<T> fresh(const sb::shape& shape, int depth) {
    if (depth <= 0) {
      if (below(12) == 0) return sb::reshape(sb::arange<T>(shape.count()), shape);
      return buffer_and_view<T>(shape).second;
    }
    const bool may_grow = !shape.empty() && shape.count() > 0 && volume(shape) <= most_elements_;
    const s64 kind = below(may_grow ? 15 : 6);
    if (kind < 2) return combined<T>(shape, depth - 1);
    if (kind == 2) return mapped(grow<T>(shape, depth - 1));
    if (kind == 3) {
      return with_a_dtype([&]<class U>(U) { return sb::cast<T>(grow<U>(shape, depth - 1)); });
    }
    if (kind < 6) return reduced<T>(shape, depth - 1);
    const auto axis = static_cast<std::size_t>(below(std::ssize(shape)));
    if (kind < 8) return viewed<T>(shape, axis, depth - 1);
    if (kind == 8) return joined<T>(shape, axis, depth - 1);
    if (kind == 9) return pooled<T>(shape, axis, depth - 1);
    if (kind == 10 || kind == 11) return gathered<T>(shape, axis, depth - 1);
    if (kind == 12) return along_lines<T>(shape, axis, depth - 1);
    return normalized(grow<T>(shape, depth - 1), static_cast<s64>(axis));
  }

  template <class T>
  sb::expr<T> combined(const sb::shape& shape, int depth) {
    sb::dims narrower;
    const bool broadcast = below(2) == 0;
    for (const s64 extent : shape) narrower.push_back(broadcast && below(2) == 0 ? 1 : extent);
    const auto a = grow<T>(shape, depth);
    const auto b = grow<T>(narrower, depth - static_cast<int>(below(2)));
    switch (below(10)) {
      case 0: return a + b;
      case 1: return sb::subtract(b, a, sb::saturate);
      case 2: return a * b;
      case 3: return a / b;
      case 4: return sb::absdiff(a, b);
      case 5: return sb::clamp(a, b, sb::constant(some_value<T>()));
      case 6: return sb::where((a < b) | (a == b), a, b - a);
      default: break;
    }
    if constexpr (sb::floating<T>) return a - b;
    if constexpr (sb::integer<T>) return below(2) == 0 ? (a ^ b) % b : (a << (b & 7)) >> 1;
  }

  template <class T>
  sb::expr<T> mapped(const sb::expr<T>& x) {
    const s64 kind = below(8);
    if constexpr (sb::floating<T>) {
      if (kind == 0) return sb::exp(x);
      if (kind == 1) return sb::sqrt(sb::abs(x));
      if (kind == 2) return sb::round(x * 0.3F);
      if (kind == 3)
        return sb::cast<T>(sb::dequantize(sb::quantize<u8>(x, 0.1F, u8{9}), 0.2F, u8{3}));
      if (kind == 4) return -x;
    } else if constexpr (sizeof(T) <= 2) {
      if (kind < 3) return sb::multiply(x, x, 1.F / 255, sb::saturate, sb::nearest_even);
      if (kind == 3) return ~x;
    }
    return kind == 5 ? sb::sign(x) : x + some_value<T>();
  }

  template <class T>
  sb::expr<T> reduced(const sb::shape& shape, int depth) {
    std::vector<s64> extents(shape.begin(), shape.end());
    sb::dims axes;
    s64 room = most_elements_ / volume(shape);
    for (s64 n = below(3) / 2, at = 0; n >= 0 && extents.size() < sb::max_rank; --n, ++at) {
      at += below(std::ssize(extents) + 1 - at);
      const s64 extent = below(6) == 0 ? 1 + below(40'000) : some_extent();
      extents.insert(extents.begin() + at, std::clamp<s64>(room, 1, extent));
      room /= extents[static_cast<std::size_t>(at)];
      axes.push_back(at);
    }
    const auto x = grow<T>(sb::shape(extents), depth);
    const s64 kind = below(7);
    if (kind == 0) return sb::max(x, axes);
    if (kind == 1) return sb::cast<T>(sb::variance(x, axes));
    if (kind == 2) return sb::cast<T>(sb::any(x > some_value<T>(), axes));
    if (kind == 3 && axes.size() == 1) return sb::cast<T>(sb::argmin(x, axes[0]));
    return sb::cast<T>(sb::sum(x, axes));
  }

  template <class T>
  sb::expr<T> viewed(const sb::shape& shape, std::size_t axis, int depth) {
    const auto along = static_cast<s64>(axis);
    const s64 kind = below(6);
    if (kind == 0) return sb::flip(grow<T>(shape, depth), along);
    if (kind == 1) return sb::reshape(grow<T>(shuffled(shape), depth), shape);
    if (kind == 2) return sb::reshape(grow<T>({shape.count()}, depth), shape);
    if (kind == 3) return sb::broadcast_to(grow<T>(shape.with(axis, 1), depth), shape);
    if (kind == 4) {
      const s64 start = below(4);
      const s64 step = 1 + below(3);
      const auto x = grow<T>(shape.with(axis, start + shape[axis] * step), depth);
      return sb::slice(x, along, start, sb::end, step);
    }
    const sb::dims order = shuffled(iota(shape.size()));
    sb::dims from = shape;
    for (std::size_t i = 0; i < order.size(); ++i)
      from[static_cast<std::size_t>(order[i])] = shape[i];
    return sb::transpose(grow<T>(from, depth), order);
  }

  template <class T>
  sb::expr<T> joined(const sb::shape& shape, std::size_t axis, int depth) {
    if (shape[axis] <= 4 && below(2) == 0) {
      std::vector<sb::expr<T>> planes;
      while (std::ssize(planes) < shape[axis])
        planes.push_back(grow<T>(shape.with(axis, 1), depth));
      return sb::concatenate(static_cast<s64>(axis), planes);
    }
    const s64 first = below(shape[axis] + 1);
    const s64 rest = shape[axis] - first;
    const auto head = grow<T>(shape.with(axis, first), depth);
    const auto along = static_cast<s64>(axis);
    if (below(2) == 0) return sb::pad(head, along, rest / 2, rest - rest / 2, some_value<T>());
    return sb::concatenate(along, head, grow<T>(shape.with(axis, rest), depth));
  }

  /// Indices from -n up to n.
  sb::expr<s16> some_indices(const sb::shape& shape, s64 n, int depth) {
    return grow<s16>(shape, depth) % std::min<s64>(n, 30'000);
  }

  template <class T>
  sb::expr<T> gathered(const sb::shape& shape, std::size_t axis, int depth) {
    const auto along = static_cast<s64>(axis);
    const s64 kind = below(3);
    const s64 n = 1 + below(kind == 0 ? shape[axis] : 2 * shape[axis]);
    const auto x = grow<T>(shape.with(axis, n), depth);
    if (kind == 1) return sb::take(x, some_indices({shape[axis]}, n, depth), along);
    if (kind == 2) return sb::take_along_axis(x, some_indices(shape, n, depth), along);
    const s64 before = below(shape[axis] - n + 1);
    return sb::pad(x, along, before, shape[axis] - n - before, static_cast<sb::border>(below(4)));
  }

  template <class T>
  sb::expr<T> along_lines(const sb::shape& shape, std::size_t axis, int depth) {
    const auto along = static_cast<s64>(axis);
    const auto x = grow<T>(shape, depth);
    const s64 kind = below(3);
    if (kind == 0) return sb::cast<T>(sb::cumsum(x, along, {below(4) == 0, below(4) == 0}));
    if (kind == 1) return sb::sort(x, along);
    const auto indices = some_indices(shape, shape[axis], depth);
    const auto updates = grow<T>(shape, depth);
    return sb::scatter(x, indices, updates, along, static_cast<sb::combine>(below(5)));
  }

  template <class T>
  sb::expr<T> pooled(const sb::shape& shape, std::size_t first, int depth) {
    sb::pool_options window;
    sb::shape from = shape;
    for (std::size_t axis = first; axis < std::min(shape.size(), first + 2); ++axis) {
      if (from.count() > most_elements_) break;
      const s64 size = 1 + below(4);
      const s64 stride = 1 + below(3);
      const s64 dilation = 1 + below(4) / 3;
      const s64 before = dilation == 1 ? below(size) : 0;
      window.axes.push_back(axis);
      window.size.push_back(size);
      window.stride.push_back(stride);
      window.dilation.push_back(dilation);
      window.before.push_back(before);
      window.after.push_back(0);
      from = from.with(axis, (shape[axis] - 1) * stride + (size - 1) * dilation + 1 - before);
    }
    const auto x = grow<T>(from, depth);
    return below(2) == 0 ? sb::max_pool(x, window) : sb::cast<T>(sb::avg_pool(x, window));
  }

  template <class T>
  sb::expr<T> normalized(const sb::expr<T>& x, s64 axis) {
    if constexpr (sb::floating<T>) {
      const s64 kind = below(5);
      if (kind == 0) return sb::softmax(x, axis);
      if (kind == 1) return sb::layer_norm(x, {axis}, 1e-5F);
      if (kind == 2) return sb::lrn(x, {.axes = {axis}, .size = 1 + below(6), .alpha = 0.1F});
      if (kind == 3 && axis > 0) return sb::lrn(x, {.axes = {0, axis}, .size = 3, .alpha = 0.1F});
    }
    return x - sb::min(x, {axis}, sb::keepdims);
  }

  /// Special values are rare, so that most long sums stay finite.
  template <class T>
  T some_value() {
    const u64 bits = values_();
    if (!sb::floating<T> || bits % 20'000 == 0) {
      return std::bit_cast<T>(static_cast<sb::detail::bits_t<T>>(bits >> 3));
    }
    return static_cast<T>(static_cast<float>(static_cast<s32>(bits >> 32)) * 0x1p-28F);
  }

  s64 some_extent() {
    if (length_ > 0 && below(3) == 0) return length_;
    constexpr std::array usual{1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 32, 33, 64, 96, 130, 256, 1024};
    return below(4) == 0 ? 1 + below(300) : usual.at(static_cast<std::size_t>(below(usual.size())));
  }

  /// The elements of a shape with 1 for each extent of 0, as an operand that broadcasts may have.
  static s64 volume(const sb::shape& shape) {
    s64 count = 1;
    for (const s64 extent : shape) count *= std::max<s64>(extent, 1);
    return count;
  }

  static sb::dims iota(std::size_t n) {
    sb::dims axes;
    while (axes.size() < n) axes.push_back(axes.size());
    return axes;
  }

  sb::dims shuffled(sb::dims values) {
    for (std::size_t i = values.size(); i > 1; --i) {
      std::swap(values[i - 1], values[static_cast<std::size_t>(below(static_cast<s64>(i)))]);
    }
    return values;
  }

  const sb::backend& on_;
  std::mt19937_64 random_;
  std::mt19937_64 values_;  // Their number must not change the program.
  s64 length_;
  s64 most_elements_ = below(4) == 0 ? 60'000 : 6000;  // A larger shape grows no further.
  std::vector<sb::detail::node_ptr> made_;
};

}  // namespace test
