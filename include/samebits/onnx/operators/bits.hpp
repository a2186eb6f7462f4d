#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "samebits/onnx/operators/helpers.hpp"

// BitCast, Pack and Unpack.

namespace samebits::detail::importer {

/// From a float to the unsigned integer of its size, or back.
template <class Out, class In>
struct same_bits : flush_proof {
  using signature = Out(In);
  static constexpr std::string_view name = "bit_cast";

  static std::string opencl(std::string_view x) {
    return format("as_{}({})", facts(dtype_for<Out>).opencl, x);
  }
  static auto reference(const auto& x) {
    return each([](In v) { return std::bit_cast<Out>(v); }, x);
  }
};

/// The same bits in another dtype of their size. As everywhere, a NaN that is made is canonical.
inline any_expr with_bits_of(const any_expr& x, any_dtype to) {
  if (to.size() != x.dtype().size())
    reject("{} and {} differ in size", x.dtype().name(), to.name());
  if (to == x.dtype()) return x;
  using reals = rules::such_that<is_real>;
  const auto to_integer = [&]<class T>(T) {
    return apply<same_bits<derived_t<bits_dtype, T>, T>>(x.as<T>()).untyped();
  };
  const any_expr bits = x.dtype().is_floating() ? as_expr(with_type<reals>(x.dtype(), to_integer))
                                                : converted(x, bits_dtype(to));
  const auto to_real = [&]<class T>(T) {
    using integer = derived_t<bits_dtype, T>;
    return apply<same_bits<T, integer>>(bits.as<integer>()).untyped();
  };
  return to.is_floating() ? as_expr(with_type<reals>(to, to_real)) : converted(bits, to);
}

/// The fields of `bits` bits in each byte, lowest first, in turn along the last axis.
inline any_expr fields_of_bytes(const any_expr& bytes, i64 bits) {
  if (bits == 8) return bytes;
  const any_expr shifts = arange(8 / bits, bytes.dtype()) * bits;
  const any_expr fields = (expand_dims(bytes, -1) >> shifts) & ((1 << bits) - 1);
  return reshape(fields, bytes.shape().with(bytes.rank() - 1, extent_of(bytes, -1) * (8 / bits)));
}

/// How Pack and Unpack join codes: `digits` of them make a number in a radix, of `width` bits.
struct code_groups {
  static constexpr any_dtype wide = any_dtype::of<std::uint64_t>();

  explicit code_groups(const call& c) {
    const bool by_bits = c.attribute("bits") != nullptr;
    if (by_bits == (c.attribute("radix") != nullptr)) reject("it needs either bits or a radix");
    radix = by_bits ? i64{1} << c.integer("bits") : c.integer("radix");
    digits = by_bits ? 1 : c.integer("group_size");
    i64 power = 1;
    for (i64 k = 0; k < digits; ++k, power *= radix) {
      if (radix < 2 || radix > 256 || power > std::numeric_limits<i64>::max() / radix) break;
      powers.push_back(static_cast<std::uint64_t>(power));
    }
    if (digits < 1 || std::ssize(powers) < digits)
      reject("it cannot join {} digits of radix {}", digits, radix);
    width = std::bit_width(static_cast<std::uint64_t>(power - 1));
  }

  /// The last axis of `x` in groups of so many, with zeros to fill the last.
  static any_expr grouped(const any_expr& x, i64 size) {
    const i64 groups = divide_up(extent_of(x, -1), size);
    return reshape(with_length(x, -1, groups * size),
                   followed_by(extents_of(x, 0, x.rank() - 1), {groups, size}));
  }

  static any_expr ungrouped(const any_expr& x) {
    return reshape(
        x, followed_by(extents_of(x, 0, x.rank() - 2), {extents_of(x, x.rank() - 2).count()}));
  }

  /// The bits of numbers of `from` bits, as numbers of `to` bits.
  static any_expr regrouped(const any_expr& x, i64 from, i64 to) {
    const any_expr bits = ungrouped((expand_dims(x, -1) >> arange(from, wide)) & 1);
    return sum(grouped(bits, to) << arange(to, wide), {-1});
  }

  i64 radix = 0;
  i64 digits = 0;
  i64 width = 0;
  std::vector<std::uint64_t> powers;
};

inline void pack_codes(call& c) {
  const code_groups how(c);
  const std::size_t axis = c.axis(-1);
  const std::size_t last = c.in().rank() - 1;
  const any_dtype word = c.dtype("output_type", any_dtype::of<std::uint8_t>());
  const any_expr codes = cast(with_axis_moved(c.in(), axis, last), code_groups::wide);
  const any_expr numbers =
      sum(code_groups::grouped(codes, how.digits) * tensor_of(how.powers), {-1});
  const any_expr words = code_groups::regrouped(numbers, how.width, 8 * size_of(word.untyped()));
  c.give(with_axis_moved(cast(words, word), last, axis));
}

inline void unpack_codes(call& c) {
  const code_groups how(c);
  const std::size_t axis = c.axis(-1);
  const std::size_t last = c.in().rank() - 1;
  const i64 count = shape{c.scalar(1)}[0];
  const i64 word_bits = 8 * size_of(c.in().dtype().untyped());
  const i64 needed = divide_up(divide_up(count, how.digits) * how.width, word_bits);
  if (needed != c.in().shape()[axis])
    reject("{} codes take {} words, but there are {}", count, needed, c.in().shape()[axis]);
  const any_expr words = cast(with_axis_moved(c.in(), axis, last), code_groups::wide);
  const any_expr numbers = code_groups::regrouped(words, word_bits, how.width);
  const any_expr codes = expand_dims(numbers, -1) / tensor_of(how.powers) % how.radix;
  c.give(with_axis_moved(cast<std::uint8_t>(slice(code_groups::ungrouped(codes), -1, 0, count)),
                         last, axis));
}

inline operator_table bit_operators() {
  return {
      {"BitCast", {[](call& c) { c.give(with_bits_of(c.in(), c.dtype("to"))); }}},
      {"Pack", {pack_codes}},
      {"Unpack", {unpack_codes}},
  };
}

}  // namespace samebits::detail::importer
