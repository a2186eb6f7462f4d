#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "harness/exact_values.hpp"

namespace test {

/// Bit patterns at which operators change their behaviour, and a few random ones. For 8 bits, all.
std::vector<u64> integer_edges(int bits);
std::vector<u64> float_edges(float_format format);

template <class T>
std::vector<u64> edges() {
  if constexpr (std::same_as<T, bool>) {
    return {0, 1};
  } else if constexpr (sb::floating<T>) {
    return float_edges(format_of<T>);
  } else {
    return integer_edges(8 * sizeof(T));
  }
}

template <class T>
sb::tensor<T> with_bits(const std::vector<u64>& patterns) {
  return generate<T>({patterns.size()}, [&](std::size_t i) { return from_bits<T>(patterns[i]); });
}

/// The bits of three operands, element by element.
struct columns {
  std::vector<u64> a;
  std::vector<u64> b;
  std::vector<u64> c;

  /// Adds every pair of one of `as` and one of `bs`, each with a random one of `as` for `c`.
  columns& cross(const std::vector<u64>& as, const std::vector<u64>& bs);

  /// Adds `count` random elements, in which `a` takes every 16-bit pattern in turn.
  columns& scatter(std::size_t count);

  /// Adds `count` random floats whose sums, products or quotients lie round the least normal one.
  columns& underflow(float_format format, std::size_t count);
};

/// Operands, and rows that each give an expression of them and the exact formula for it:
///
///     table<u8> t;
///     t.row("a + b", t.a + t.b, [](whole a, whole b) { return a + b; });
///     check_packed(t.rows);
template <class A, class B = A>
class table {
 public:
  explicit table(const columns& bits = columns().cross(edges<A>(), edges<B>()))
      : a(with_bits<A>(bits.a)), b(with_bits<B>(bits.b)), c(with_bits<A>(bits.c)) {
    for (std::int64_t i = 0; i < a.size(); ++i) {
      values_.push_back({exactly(a.data()[i]), exactly(b.data()[i]), exactly(c.data()[i])});
    }
  }

  /// `formula` takes `exactly` of the first one, two or three operands, and its result is `stored`.
  template <class Out, class Formula>
  void row(const std::string& label, const sb::expr<Out>& x, Formula formula) {
    const auto wanted = cpu().empty<Out>(x.shape());
    Out* out = wanted.data();
    for (const element& e : values_) {
      if constexpr (requires { formula(e.a); }) {
        *out++ = stored<Out>(formula(e.a));
      } else if constexpr (requires { formula(e.a, e.b); }) {
        *out++ = stored<Out>(formula(e.a, e.b));
      } else {
        *out++ = stored<Out>(formula(e.a, e.b, e.c));
      }
    }
    rows.emplace_back(label, x, wanted);
  }

  /// The rows that every dtype has.
  void add_comparisons() {
    using value = decltype(exactly(A{}));
    row("==", a == b, [](value x, value y) { return x == y; });
    row("!=", a != b, [](value x, value y) { return x != y; });
    row("<", a < b, [](value x, value y) { return x < y; });
    row("<=", a <= b, [](value x, value y) { return x <= y; });
    row(">", a > b, [](value x, value y) { return x > y; });
    row(">=", a >= b, [](value x, value y) { return x >= y; });
    row("where", sb::where(a < c, a, b), [](value x, value y, value z) { return x < z ? x : y; });
  }

  sb::tensor<A> a;
  sb::tensor<B> b;
  sb::tensor<A> c;
  subjects rows;

 private:
  struct element {
    decltype(exactly(A{})) a;
    decltype(exactly(B{})) b;
    decltype(exactly(A{})) c;
  };
  std::vector<element> values_;
};

}  // namespace test
