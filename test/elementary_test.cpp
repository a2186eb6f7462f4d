// The quick part of the proof in docs/elementary.md. `./dev sweep` is the rest.
#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"
#include "sweep/record.hpp"

#ifdef SAMEBITS_HAS_MPFR
#include "sweep/judge.hpp"
#endif

namespace samebits::tools {
namespace {

/// The special cases, and about 2^16 inputs spread over the whole sweep.
inputs sample_for(const function& f) {
  if (f.binary) {
    inputs in = random_pow_pairs(0, 1 << 16);
    in.append(special_pow_pairs());
    return in;
  }
  inputs in{special_floats(), {}};
  for (std::uint64_t bits = 0; bits < f.sweep_size(); bits += 65521) in.x.push_back(float_of(bits));
  return in;
}

/// The recorded hard cases and, for pow, exact and halfway powers.
known_values hard_cases_for(const function& f) {
  known_values all = f.binary ? exact_and_halfway_powers(23) : known_values{};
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

// Which inputs reach the slow path depends on the quick one, so it must be right on any.
TEST_CASE("the slow path is right on ordinary inputs", "[elementary]") {
  namespace math = detail::math;
  const std::array unary{math::exp_slow,  math::expm1_slow, math::log_slow,  math::log1p_slow,
                         math::sin_slow,  math::cos_slow,   math::tanh_slow, math::erf_slow,
                         math::erfc_slow, math::rsqrt_slow};
  for (std::size_t which = 0; which < functions.size(); ++which) {
    const function& f = functions[which];
    const inputs sample = sample_for(f);
    known_values slow;
    for (std::size_t i = 0; i < sample.size(); i += i < special_floats().size() ? 1 : 31) {
      const float x = sample.x[i], y = sample.y_at(i);
      slow.add(x, y);
      slow.results.push_back(
          detail::canonical(f.binary ? math::pow_slow(x, y) : unary.at(which)(x)));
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
    INFO(mpfr.summary());
    CHECK(mpfr.passed());
  }
}
#endif

}  // namespace
}  // namespace samebits::tools
