#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ostream>
#include <string>
#include <string_view>

#include "samebits/core/error.hpp"

namespace samebits {

inline constexpr std::size_t max_rank = 8;

namespace detail {

/// The limit on element counts, strides and offsets. Under it, byte counts cannot overflow.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 56;

template <class R>
concept integer_range = requires(const R& range) {
  requires std::integral<std::remove_cvref_t<decltype(*std::begin(range))>>;
};

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

/// The least power of two that is at least n, and the greatest that is at most n.
constexpr std::int64_t power_of_two_from(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}
constexpr std::int64_t power_of_two_within(std::int64_t n) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(n)));
}

}  // namespace detail

/// One signed number for each axis: strides, a list of axes, or a shape with a -1 in it.
class dims {
 public:
  using value_type = std::int64_t;

  dims() = default;

  template <std::integral... Is>
  dims(Is... values) {
    (push_back(values), ...);
  }

  template <detail::integer_range R>
  dims(const R& values) {
    for (const auto value : values) push_back(value);
  }

  template <std::integral I>
  void push_back(I value) {
    if (size_ == max_rank) detail::fail("shape", "a tensor has at most {} axes", max_rank);
    if (std::is_unsigned_v<I> && static_cast<std::int64_t>(value) < 0) {
      detail::fail("shape", "{} is too large for an extent or a stride", value);
    }
    values_[size_++] = static_cast<std::int64_t>(value);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const std::int64_t* data() const { return values_.data(); }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return values_[axis]; }

  /// As in "(2, 3)".
  std::string str() const {
    std::string text = "(";
    for (std::size_t i = 0; i < size_; ++i) text += format(i == 0 ? "{}" : ", {}", values_[i]);
    return text + ')';
  }

  friend bool operator==(const dims&, const dims&) = default;
  friend std::ostream& operator<<(std::ostream& out, const dims& x) { return out << x.str(); }

 private:
  std::array<std::int64_t, max_rank> values_{};
  std::size_t size_ = 0;
};

/// The extents of a tensor, slowest axis first. None is negative.
class shape : public dims {
 public:
  shape() = default;

  template <std::integral... Is>
  shape(Is... extents) : dims(extents...) {
    check();
  }

  template <detail::integer_range R>
  shape(const R& extents) : dims(extents) {
    check();
  }

  std::int64_t operator[](std::size_t axis) const { return dims::operator[](axis); }

  /// The number of elements.
  std::int64_t count() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : *this) product *= extent;
    return product;
  }

  /// This shape with one extent replaced.
  shape with(std::size_t axis, std::int64_t extent) const {
    dims extents = *this;
    extents[axis] = extent;
    return extents;
  }

 private:
  using dims::push_back;

  void check() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : *this) {
      if (extent < 0) detail::fail("shape", "{} has a negative extent", str());
      if (__builtin_mul_overflow(product, std::max<std::int64_t>(extent, 1), &product) ||
          product > detail::max_elements) {
        detail::fail("shape", "{} is too large: the limit is 2^56 elements", str());
      }
    }
  }
};

namespace detail {

/// `axis`, counted from the end if negative.
inline std::size_t checked_axis(std::string_view who, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail(who, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

/// `axes` in their given order, none negative and none repeated.
inline dims checked_axes(std::string_view who, const dims& axes, std::size_t rank) {
  dims result;
  for (const std::int64_t given : axes) {
    const auto axis = static_cast<std::int64_t>(checked_axis(who, given, rank));
    if (std::count(result.begin(), result.end(), axis) != 0) {
      fail(who, "axes {} name axis {} twice", axes.str(), axis);
    }
    result.push_back(axis);
  }
  return result;
}

/// The axes below `rank` that are not among `axes`.
inline dims other_axes(const dims& axes, std::size_t rank) {
  dims others;
  for (std::int64_t axis = 0; axis < static_cast<std::int64_t>(rank); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

/// The numbers from `first` up to `stop`.
inline dims axes_from(std::size_t first, std::size_t stop) {
  dims axes;
  for (std::size_t axis = first; axis < stop; ++axis) axes.push_back(axis);
  return axes;
}

/// The permutation that undoes `order`.
inline dims inverse_of(const dims& order) {
  dims back = order;
  for (std::size_t i = 0; i < order.size(); ++i)
    back[static_cast<std::size_t>(order[i])] = static_cast<std::int64_t>(i);
  return back;
}

inline dims followed_by(dims first, const dims& second) {
  for (const std::int64_t value : second) first.push_back(value);
  return first;
}

inline bool broadcasts_to(const shape& from, const shape& to) {
  if (from.size() > to.size()) return false;
  return std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

/// The shape to which both broadcast, by NumPy's rule.
inline shape broadcast(std::string_view who, const shape& a, const shape& b) {
  const shape& shorter = a.size() < b.size() ? a : b;
  dims result = a.size() < b.size() ? b : a;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::int64_t& extent = result[result.size() - shorter.size() + i];
    if (extent == 1) extent = shorter[i];
    if (shorter[i] != 1 && shorter[i] != extent) {
      fail(who, "shapes {} and {} do not broadcast", a.str(), b.str());
    }
  }
  return result;
}

}  // namespace detail
}  // namespace samebits
