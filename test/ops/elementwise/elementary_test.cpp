// The quick part of the proof in docs/elementary.md. `./dev sweep` is the rest.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <string_view>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"
#include "sweep/record.hpp"

#ifdef SAMEBITS_HAS_MPFR
#include "sweep/judge.hpp"
#endif

using namespace samebits;
using namespace samebits::tools;

namespace {

/// The special cases, and about 2^16 inputs spread over the whole sweep.
inputs sample_for(const function& f) {
  if (f.binary) {
    inputs in = special_pairs();
    in.append(f.random_pairs(0, 1 << 16));
    return in;
  }
  inputs in{special_floats(), {}};
  in.append(floats_at_seams());
  for (std::uint64_t bits = 0; bits < f.sweep_size(); bits += 65521) in.x.push_back(float_of(bits));
  return in;
}

/// The recorded hard cases, exact and halfway powers, and the angles of halfway quotients.
known_values hard_cases_for(const function& f) {
  known_values all;
  if (f.name == "pow") all = exact_and_halfway_powers(23);
  if (f.name == "atan2") all = halfway_quotients(101);
  for (const hard_case& c : committed_record(f).hardest) {
    all.add(c.x, c.y);
    all.results.push_back(c.result);
  }
  return all;
}

TEST_CASE("the hardest inputs and a sample have the right bits on both paths", "[elementary]") {
  const std::array paths{opencl({.double_functions = true}),
                         opencl({.double_functions = false, .gpu_style = true})};
  for (const function& f : functions) {
    known_values all = hard_cases_for(f);
    CHECK(f.first_mismatch(cpu(), all, all.results) == "");

    const inputs sample = sample_for(f);
    all.append(sample);
    for (const float result : f.run(cpu(), sample)) all.results.push_back(result);
    for (const opencl& device : paths) CHECK(f.first_mismatch(device, all, all.results) == "");
  }
}

/// Operands and results on both sides of the least normal number, and every power of two.
inputs underflows_for(const function& f) {
  inputs in;
  for (std::uint64_t i = 0; i < 1 << 14; ++i) {
    const float tiny = float_of((mix(i) & 0x81ffffffU) >> (i % 2 == 0 ? 0 : i % 25));
    const float small =
        std::ldexp(float_of(0x3f800000U | mix(i) >> 41), -static_cast<int>(i % 150));
    const float ramp = static_cast<float>(i) / (1 << 14);
    if (f.binary) {
      for (const float other : {2.F, -1.F, ramp * 4 - 2, small, 1 / small, -tiny * ramp}) {
        in.add(i % 3 == 0 ? small : tiny, other);
        in.add(other, tiny);
      }
      in.add(0.3F, 70 + 20 * ramp);
    } else {
      in.x.insert(in.x.end(), {tiny, i % 2 == 0 ? small : -small, -85 - 20 * ramp, -124 - 28 * ramp,
                               9 + 1.2F * ramp});
    }
  }
  return in;
}

TEST_CASE("a device that flushes has the right bits too", "[elementary][flushing][slow]") {
  // The last has no quick path, and the first one's is that of the second.
  const test::styles all = test::flushing_styles();
  const test::styles styles(all.end() - std::min<std::ptrdiff_t>(std::ssize(all), 2), all.end());
  for (const function& f : functions) {
    known_values known = hard_cases_for(f);
    inputs sample = underflows_for(f);
    sample.append(sample_for(f));
    known.append(sample);
    for (const float result : f.run(cpu(), sample)) known.results.push_back(result);
    for (const test::style how : styles) {
      CHECK(f.first_mismatch(test::device(how), known, known.results) == "");
      if (f.name == "pow")
        CHECK(plain_pow_function.first_mismatch(test::device(how), known, known.results) == "");
    }
  }
}

TEST_CASE("a GPU's rough tries at erfc and at lrn's pow have the right bits",
          "[elementary][slow]") {
  const opencl& device = test::device(test::style::gpu);
  const function& erfc = *std::ranges::find(functions, "erfc", &function::name);
  inputs in = sample_for(erfc);
  for (const hard_case& c : committed_record(erfc).hardest) in.x.push_back(c.x);
  for (int i = -(1 << 17); i < 11 << 15; ++i) in.x.push_back(float(i) * 0x1.0001p-15F);
  CHECK(erfc.first_mismatch(device, in, erfc.run(cpu(), in)) == "");

  // The bases lie between 2^-32 and 2^32, and the exponents between -4.5 and 4.5.
  inputs pairs = special_pairs();
  pairs.append(hard_cases_for(pow_function));
  for (std::uint64_t i = 0; i < 1 << 19; ++i) {
    pairs.add(float_of(bits_of(0x1p-32F) + (mix(i) >> 35)), float(mix(i) % 9001) / 1000 - 4.5F);
  }
  CHECK(plain_pow_function.first_mismatch(device, pairs, pow_function.run(cpu(), pairs)) == "");
}

// Which inputs reach the slow path depends on the quick one, so it must be right on any.
TEST_CASE("the slow path is right on ordinary inputs", "[elementary]") {
  namespace math = detail::math;
#define SLOW_PATH(name) {#name, [](float x, float) { return math::name##_slow(x); }},
  const std::map<std::string_view, float (*)(float, float)> slow_paths{
      {"pow", math::pow_slow}, {"atan2", math::atan2_slow}, SAMEBITS_UNARY_FUNCTIONS(SLOW_PATH)};
#undef SLOW_PATH
  CHECK(slow_paths.size() == functions.size());
  for (const function& f : functions) {
    const inputs sample = sample_for(f);
    known_values slow;
    for (std::size_t i = 0; i < sample.size(); i += i < special_floats().size() ? 1 : 31) {
      const float x = sample.x[i], y = sample.y_at(i);
      slow.add(x, y);
      slow.results.push_back(detail::canonical(slow_paths.at(f.name)(x, y)));
    }
    CHECK(f.first_mismatch(cpu(), slow, slow.results) == "");
  }
}

TEST_CASE("pow has C's special cases", "[elementary]") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const inputs in{{nan, 1, -1, -0.F, -0.F, -0.F, -8, -inf, -inf, 0.5F, 2, 4097},
                  {0, nan, inf, -3, -2, 3, 0.5F, 3, -0.5F, -inf, -150, 2}};
  const std::vector<float> wanted{1, 1, 1, -inf, inf, -0.F, nan, -inf, 0, inf, 0, 16785408};
  CHECK(pow_function.first_mismatch(cpu(), in, wanted) == "");
}

TEST_CASE("atan2 has C's special cases", "[elementary]") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float pi = std::numbers::pi_v<float>;
  const inputs in{{0.F, -0.F, 0.F, -0.F, -0.F, 1, -1, inf, -inf, inf, -3e38F, 1, nan, 0},
                  {0.F, 0.F, -0.F, -0.F, -1, 0.F, -0.F, inf, -inf, -1, inf, -inf, inf, nan}};
  const std::vector<float> wanted{0.F,    -0.F,        pi,     -pi,  -pi, pi / 2, -pi / 2,
                                  pi / 4, -2.3561945F, pi / 2, -0.F, pi,  nan,    nan};
  CHECK(atan2_function.first_mismatch(cpu(), in, wanted) == "");
}

TEST_CASE("the unary functions have C's values at the ends of their domains", "[elementary]") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float pi = std::numbers::pi_v<float>;
  constexpr float above_one = 0x1.000002p0F;
  const std::map<std::string_view, known_values> cases{
      {"exp2",
       {{{-inf, -150, -149.99F, -149, 127, 128}, {}}, {0, 0, 0x1p-149F, 0x1p-149F, 0x1p127F, inf}}},
      {"log2", {{{-1, -0.F, 0x1p-149F, 1, inf}, {}}, {nan, -inf, -149, 0, inf}}},
      {"tan", {{{-0.F, -0x1p-149F, inf}, {}}, {-0.F, -0x1p-149F, nan}}},
      {"asin", {{{-0.F, -1, above_one}, {}}, {-0.F, -pi / 2, nan}}},
      {"acos", {{{1, -0.F, -1, -above_one}, {}}, {0, pi / 2, pi, nan}}},
      {"atan", {{{-0.F, 1, -inf}, {}}, {-0.F, pi / 4, -pi / 2}}},
      {"sinh", {{{-0.F, -89.5F, inf}, {}}, {-0.F, -inf, inf}}},
      {"cosh", {{{-0.F, -89.5F, -inf}, {}}, {1, inf, inf}}},
      {"asinh", {{{-0.F, -inf}, {}}, {-0.F, -inf}}},
      {"acosh", {{{1, 0x1.fffffep-1F, -inf, inf}, {}}, {0, nan, nan, inf}}},
      {"atanh", {{{-0.F, -1, 1, above_one}, {}}, {-0.F, -inf, inf, nan}}}};
  for (const auto& [name, known] : cases) {
    const function& f = *std::ranges::find(functions, name, &function::name);
    CHECK(f.first_mismatch(cpu(), known, known.results) == "");
  }
}

TEST_CASE("on half and bfloat16, a function is the float result rounded", "[elementary]") {
  std::vector<std::uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  const auto halves = view_bytes<half>(patterns.data(), {patterns.size()}, {2});
  const auto bfloats = view_bytes<bfloat16>(patterns.data(), {patterns.size()}, {2});
  const auto wide = [](const auto& x) { return cast<float>(x); };
  const cpu& host = test::cpu();
  test::check({{"exp", exp(halves), host.eval(cast<half>(exp(wide(halves))))},
               {"pow", pow(halves, 0.3F), host.eval(cast<half>(pow(wide(halves), 0.3F)))},
               {"log", log(bfloats), host.eval(cast<bfloat16>(log(wide(bfloats))))}});
}

#ifdef SAMEBITS_HAS_MPFR
TEST_CASE("the reference rounds those inputs as MPFR does", "[elementary]") {
  for (const function& f : functions) {
    judge mpfr(f);
    mpfr.check(sample_for(f));
    mpfr.check(hard_cases_for(f));
    if (f.name == "atan2") mpfr.check(quotients_near_ties(256));
    INFO(mpfr.summary());
    CHECK(mpfr.passed());
  }
}
#endif

}  // namespace
