#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <samebits/quantized.hpp>
#include <samebits/transforms/frozen.hpp>
#include <string_view>
#include <vector>

namespace samebits::check {

/// Makes the same inputs on any backend. It uses integer arithmetic alone, so that no compiler
/// flag or floating-point mode can change them. Draw at most once in a call's arguments, whose
/// order of evaluation is the compiler's.
class inputs {
 public:
  explicit inputs(const backend& on) : backend_(&on) {}

  /// Any bits at all. A quarter of them are edge cases.
  template <class T>
  expr<T> any(const shape& extents = {1021}) {
    return draw<T>(extents, [this] {
      return next() % 4 != 0 ? next() : edge(8 * sizeof(T), fraction_bits<T>);
    });
  }

  /// Floats of either sign from 2^-8 to 2^4, whose sums round and stay finite.
  template <floating T>
  expr<T> moderate(const shape& extents = {1021}) {
    return draw<T>(extents, [this] {
      constexpr int width = 8 * sizeof(T);
      constexpr std::uint64_t bias = ones(width - fraction_bits<T> - 2);
      const std::uint64_t exponent = bias - 8 + next() % 12;
      return (next() & (ones(fraction_bits<T>) | ~ones(width - 1))) | exponent << fraction_bits<T>;
    });
  }

  /// Any bytes, but every other one lacks its bit 6. That keeps every scale among them below 2.
  quantized_weights quantized(gguf_type type, const shape& extents) {
    const detail::gguf_format& of = *detail::find_gguf_format(static_cast<std::int64_t>(type));
    std::vector<std::byte> bytes(
        static_cast<std::size_t>(extents.count() / of.format.group * of.group_bytes()));
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::byte>(next() & (i % 2 == 0 ? 0xff : 0xbf));
    return quantized_weights::from_gguf(*backend_, type, bytes, extents);
  }

  /// The result of `layer(x, weights)`, by a configured function that has the weights frozen.
  template <class X, class W>
  auto with_frozen(const expr<X>& x, const expr<W>& weights, auto layer) const {
    const auto frozen = backend_->freeze(weights);
    const auto f =
        backend_->configure([&](auto given) { return layer(given, frozen); }, info<X>{x.shape()});
    auto y = backend_->empty<dtype_of<decltype(layer(x, frozen))>>(f.shape(0));
    f.run(y, backend_->eval(x));
    return expr(y);
  }

 private:
  template <class T>
  static constexpr int fraction_bits = std::same_as<T, half>       ? 10
                                       : std::same_as<T, bfloat16> ? 7
                                       : std::same_as<T, float>    ? 23
                                       : std::same_as<T, double>   ? 52
                                                                   : 4 * sizeof(T);

  static constexpr std::uint64_t ones(int count) { return (std::uint64_t{1} << count) - 1; }

  /// SplitMix64.
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  /// Each of three fields is nearly all zeros or nearly all ones. As floats these are zeros,
  /// subnormals, extremes, infinities and NaNs; as integers, small numbers and the limits.
  std::uint64_t edge(int width, int low_bits) {
    const auto field = [this](int bits) {
      constexpr std::uint64_t patterns[] = {0, 0, 1, ~0ULL, ~0ULL, ~1ULL};
      return patterns[next() % 6] & ones(bits);
    };
    const std::uint64_t sign = field(1);
    const std::uint64_t high = field(width - low_bits - 1);
    return sign << (width - 1) | high << low_bits | field(low_bits);
  }

  template <class T>
  expr<T> draw(const shape& extents, auto bits) {
    std::vector<T> values(static_cast<std::size_t>(extents.count()));
    for (T& value : values) value = std::bit_cast<T>(static_cast<detail::bits_t<T>>(bits()));
    return backend_->upload(view(values.data(), extents));
  }

  const backend* backend_;
  std::uint64_t state_ = 0;
};

/// An expression of any dtype.
struct output {
  template <class T>
  explicit output(const expr<T>& x)
      : node(x.untyped()),
        validate([x](const backend& on) { return on.validate([&] { return x; }); }),
        digest([](const backend& on, const detail::array& values) {
          return samebits::digest(on.download(tensor<T>(values)));
        }) {}

  detail::node_ptr node;
  std::function<status(const backend&)> validate;
  std::uint64_t (*digest)(const backend&, const detail::array&);
};

using outputs = std::vector<output>;

outputs outputs_of(const auto&... results) { return {output(results)...}; }

/// Expressions that are evaluated together, and the digest of their digests.
struct program {
  std::string_view name;
  outputs (*build)(inputs&);
  std::uint64_t digest;
};

using programs = std::vector<program>;

programs integer_programs();
programs float_programs();
programs reduction_programs();
programs product_programs();
programs indexing_programs();
programs gradient_programs();

inline programs all_programs() {
  programs all;
  for (const programs& family : {integer_programs(), float_programs(), reduction_programs(),
                                 product_programs(), indexing_programs(), gradient_programs()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

}  // namespace samebits::check
