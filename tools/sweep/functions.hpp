#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "atan2_inputs.hpp"
#include "inputs.hpp"
#include "samebits/cpu.hpp"

namespace samebits::tools {

inline std::string hex(float x) { return detail::hex(bits_of(x), sizeof x); }

/// An elementary function, as a user reaches it.
struct function {
  std::string_view name;
  expr<float> (*of)(const expr<float>& x, const expr<float>& y);
  bool binary = false;

  /// Only a binary function has these.
  inputs (*random_pairs)(std::uint64_t first, std::size_t count) = nullptr;
  inputs (*chosen_pairs)() = nullptr;

  /// A sweep covers every float, or 2^30 random pairs.
  std::uint64_t sweep_size() const { return std::uint64_t{1} << (binary ? 30 : 32); }

  inputs sweep_inputs(std::uint64_t first, std::size_t count) const {
    return binary ? random_pairs(first, count) : consecutive_floats(first, count);
  }

  std::vector<float> run(const backend& on, const inputs& in) const {
    std::vector<float> results(in.size());
    on.download(on.eval(of(on.upload(in.x), on.upload(in.y))), results);
    return results;
  }

  std::string mismatch(const inputs& in, std::size_t i, float got, float want) const {
    return format("{}({}{}) is {}, not {}", name, hex(in.x[i]),
                  binary ? format(", {}", hex(in.y[i])) : "", hex(got), hex(want));
  }

  /// Describes the first result whose bits are wrong. Empty if there is none.
  std::string first_mismatch(const backend& on, const inputs& in,
                             const std::vector<float>& want) const {
    const std::vector<float> got = run(on, in);
    for (std::size_t i = 0; i < in.size(); ++i) {
      if (bits_of(got[i]) != bits_of(want[i])) return mismatch(in, i, got[i], want[i]);
    }
    return {};
  }
};

inline constexpr function pow_function{"pow", [](auto& x, auto& y) { return pow(x, y); }, true,
                                       random_pow_pairs, chosen_pow_pairs};

/// lrn's own way to pow, which has the same results.
inline constexpr function plain_pow_function{
    "plain_pow",
    [](auto& x, auto& y) {
      return detail::elementary<"plain_pow", detail::math::pow_quick, detail::math::pow_slow>(x, y);
    },
    true};

inline constexpr function atan2_function{"atan2", [](auto& x, auto& y) { return atan2(x, y); },
                                         true, random_atan2_pairs, chosen_atan2_pairs};

inline constexpr std::array<function, 23> functions{{
    {"exp", [](auto& x, auto&) { return exp(x); }},
    {"expm1", [](auto& x, auto&) { return expm1(x); }},
    {"log", [](auto& x, auto&) { return log(x); }},
    {"log1p", [](auto& x, auto&) { return log1p(x); }},
    {"sin", [](auto& x, auto&) { return sin(x); }},
    {"cos", [](auto& x, auto&) { return cos(x); }},
    {"tanh", [](auto& x, auto&) { return tanh(x); }},
    {"erf", [](auto& x, auto&) { return erf(x); }},
    {"erfc", [](auto& x, auto&) { return erfc(x); }},
    {"rsqrt", [](auto& x, auto&) { return rsqrt(x); }},
    pow_function,
    {"exp2", [](auto& x, auto&) { return exp2(x); }},
    {"log2", [](auto& x, auto&) { return log2(x); }},
    {"tan", [](auto& x, auto&) { return tan(x); }},
    {"asin", [](auto& x, auto&) { return asin(x); }},
    {"acos", [](auto& x, auto&) { return acos(x); }},
    {"atan", [](auto& x, auto&) { return atan(x); }},
    {"sinh", [](auto& x, auto&) { return sinh(x); }},
    {"cosh", [](auto& x, auto&) { return cosh(x); }},
    {"asinh", [](auto& x, auto&) { return asinh(x); }},
    {"acosh", [](auto& x, auto&) { return acosh(x); }},
    {"atanh", [](auto& x, auto&) { return atanh(x); }},
    atan2_function,
}};

}  // namespace samebits::tools
