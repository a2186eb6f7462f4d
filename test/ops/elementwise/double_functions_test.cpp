// The functions of double. SAMEBITS_SEEDS="0 1000" makes this a long search.
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "harness/harness.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

#ifdef SAMEBITS_HAS_MPFR
#include "harness/double_cases.hpp"
#endif

using namespace test;

namespace {

using doubles = sb::expr<double>;
using values = std::vector<double>;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

TEST_CASE("the functions of double have known values", "[elementary]") {
  const auto x = tensor<double>({1, -0., inf, -inf, nan});
  const auto are = [](const values& ys) { return tensor<double>(ys); };
  check({{"exp", sb::exp(x), are({std::numbers::e, 1, inf, 0, nan})},
         {"log", sb::log(x * 2), are({std::numbers::ln2, -inf, inf, nan, nan})},
         {"rsqrt", sb::rsqrt(x * 3), are({std::numbers::inv_sqrt3, -inf, 0, nan, nan})},
         {"sin", sb::sin(x * 1e22), are({-0.8522008497671888, -0., nan, nan, nan})}});
}

TEST_CASE("what is composed of them has the precision of double", "[elementary]") {
  const auto x = generate<double>({1, 6, 4}, [](s64 i) { return std::sin(double(i)) * 3; });
  const auto is_close = [&](const std::string& name, const doubles& y, auto formula) {
    INFO(name);
    check({{name, y}});
    const sb::tensor<double> got = cpu().eval(y);
    for (s64 i = 0; i < got.size(); ++i) {
      const long double wanted = formula(static_cast<long double>(x.data()[i]), i);
      CHECK(std::abs(got.data()[i] - wanted) <= 4e-15L * std::max(std::abs(wanted), 0.1L));
    }
  };
  const auto at = [&](s64 i) { return static_cast<long double>(x.data()[i]); };
  const auto row_sum = [&](s64 i, auto f) {
    return f(i / 4 * 4) + f(i / 4 * 4 + 1) + f(i / 4 * 4 + 2) + f(i / 4 * 4 + 3);
  };
  const auto exp_at = [&](s64 i) { return std::exp(at(i)); };
  is_close("sigmoid", sb::sigmoid(x), [](auto v, s64) { return 1 / (1 + std::exp(-v)); });
  is_close("silu", sb::silu(x), [](auto v, s64) { return v / (1 + std::exp(-v)); });
  is_close("softplus", sb::softplus(x), [](auto v, s64) { return std::log1p(std::exp(v)); });
  is_close("elu", sb::elu(x, 2), [](auto v, s64) { return v < 0 ? 2 * std::expm1(v) : v; });
  is_close("gelu", sb::gelu(x), [](auto v, s64) { return v * std::erfc(-v / std::sqrt(2.L)) / 2; });
  is_close("gelu_tanh", sb::gelu_tanh(x), [](auto v, s64) {
    const auto root = std::sqrt(2 / std::numbers::pi_v<long double>);
    return v * (1 + std::tanh(root * (v + 0.044715L * v * v * v))) / 2;
  });
  is_close("softmax", sb::softmax(x, 2),
           [&](auto, s64 i) { return exp_at(i) / row_sum(i, exp_at); });
  is_close("log_softmax", sb::log_softmax(x, 2),
           [&](auto v, s64 i) { return v - std::log(row_sum(i, exp_at)); });
  is_close("lrn", sb::lrn(x, {.axes = {2}, .size = 7, .alpha = 1, .beta = 0.25F}),
           [&](auto v, s64 i) {
             return v / std::pow(1 + row_sum(i, [&](s64 k) { return at(k) * at(k); }) / 7, 0.25L);
           });

  // The keys are 3 wide, so that the scale is no power of two.
  const doubles keys = sb::slice(x, 2, 0, 3);
  is_close("attention", sb::attention(keys, keys, x, {.causal = true}), [&](auto, s64 i) {
    long double weighted = 0;
    long double total = 0;
    for (s64 key = 0; key <= i; key += 4) {
      long double score = 0;
      for (s64 k = 0; k < 3; ++k) score += at(i / 4 * 4 + k) * at(key + k);
      weighted += std::exp(score / std::sqrt(3.L)) * at(key + i % 4);
      total += std::exp(score / std::sqrt(3.L));
    }
    return weighted / total;
  });
  CHECK_THROWS_WITH(sb::attention(x, x, x, {.window = 2}), mentions("not for double"));

  const auto one = tensor<double>({1}, {1, 1, 1});
  const doubles steps = std::get<0>(sb::rnn(sb::reshape(x, {2, 12, 1}), one, one));
  is_close("rnn", steps,
           [&](auto v, s64 i) { return std::tanh(v + (i < 12 ? 0 : std::tanh(at(i - 12)))); });
}

#ifdef SAMEBITS_HAS_MPFR
namespace paths = sb::detail::math::cl::of_double;

struct function {
  std::string name;
  doubles (*apply)(const doubles&);
  exact_function exact;
  double (*quick)(double);
  double (*slow)(double);
  double least, most;  ///< Between these, results are neither constant nor out of range.

  /// Inputs of these sizes have results that barely move, beside `slope` times the input.
  double least_flat, most_flat, slope;
};

/// At -0, MPFR's own gives +inf, and IEEE 754 asks for -inf.
int mpfr_rsqrt(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t mode) {
  return mpfr_zero_p(x) ? mpfr_ui_div(y, 1, x, mode) : mpfr_rec_sqrt(y, x, mode);
}

std::vector<function> functions() {
#define FUNCTION(name, slow, ...)                                                                 \
  {                                                                                               \
#name,                                                                                        \
        [](const doubles& x) { return sb::name(x); }, mpfr_##name,                                \
                                                   paths::sb_##name##_double_quick,               \
                                                   [](double x) { return paths::slow; },          \
                                                                                      __VA_ARGS__ \
  }
  return {FUNCTION(exp, sb_mp_exp_plus(x, 0), -745.2, 709.8, 0x1p-52, 0x1p-30, 0),
          FUNCTION(expm1, sb_mp_exp_plus(x, -1), -38, 709.8, 0x1p-50, 0x1p-30, 1),
          FUNCTION(log, sb_mp_log_of_sum(x, 0), 0, 1e308, 1e300, 1e308, 0),
          FUNCTION(log1p, sb_mp_log_of_sum(x, 1), -1, 1e308, 0x1p-50, 0x1p-30, 1),
          FUNCTION(sin, sb_mp_sine(x, 0), -1e308, 1e308, 0x1p-24, 0x1p-15, 1),
          FUNCTION(cos, sb_mp_sine(x, 0.5), -1e308, 1e308, 0x1p-25, 0x1p-15, 0),
          FUNCTION(tanh, sb_mp_tanh(x), -19.1, 19.1, 0x1p-24, 0x1p-15, 1),
          FUNCTION(erf, sb_mp_error_function(x, false), -6, 6, 4, 5.7, 0),
          FUNCTION(erfc, sb_mp_error_function(x, true), -6, 27.3, 0x1p-52, 0x1p-30, 0),
          FUNCTION(rsqrt, sb_mp_rsqrt(x), 0, 1e308, 0, 0, 0)};
#undef FUNCTION
}

class drawer {
 public:
  explicit drawer(unsigned seed) : random_(seed) {}

  double any() { return std::bit_cast<double>(random_()); }
  double between(double a, double b) { return std::lerp(a, b, double(random_() >> 11) * 0x1p-53); }
  double of_size(double a, double b) { return std::exp(between(std::log(a), std::log(b))); }

  /// In turn moderate, of any size down to 2^-60, and anywhere.
  double within(const function& f) {
    for (;;) {
      const double x = turn_ % 3 == 0   ? between(std::max(f.least, -800.), std::min(f.most, 800.))
                       : turn_ % 3 == 1 ? std::copysign(of_size(0x1p-60, 0x1p45), any())
                                        : any();
      ++turn_;
      if (x > f.least && x < f.most && (std::abs(x) > 0x1p-60 || f.least == 0 || f.name == "erf"))
        return x;
    }
  }

 private:
  std::mt19937_64 random_;
  int turn_ = 0;
};

/// The ends of each range and formula, with their neighbours.
values edges() {
  values all{inf, -inf, nan, std::bit_cast<double>(~u64{0})};
  for (const double edge : {0.,
                            0x1p-1074,
                            0x1p-1022,
                            0x1p-500,
                            0x1p-60,
                            0x1p-54,
                            0x1p-53,
                            0x1p-27,
                            0x1p-26,
                            std::numbers::ln2 / 2,
                            0.5,
                            std::numbers::sqrt2 / 2,
                            1.,
                            std::numbers::sqrt2,
                            std::numbers::pi / 2,
                            2.,
                            3.,
                            std::numbers::pi,
                            5.921587195794507,
                            6.,
                            14.5,
                            19.061547465398498,
                            20.,
                            26.543258454250983,
                            27.226017111108366,
                            27.3,
                            37.42994775023705,
                            40.,
                            708.3964185322641,
                            709.782712893384,
                            745.1332191019411,
                            750.,
                            0x1p43,
                            0x1p52,
                            0x1p53,
                            0x1.6ac5b262ca1ffp+849,
                            std::numeric_limits<double>::max()}) {
    for (const double x : {std::nextafter(edge, -1), edge, std::nextafter(edge, inf)})
      all.insert(all.end(), {x, -x});
  }
  return all;
}

double canonical_of(const exact_function& f, double x) {
  return sb::detail::canonical(correctly_rounded(f, x));
}

void check_values(const function& f, const values& xs) {
  const auto wanted =
      generate<double>({xs.size()}, [&](s64 i) { return canonical_of(f.exact, xs[i]); });
  check({{f.name, f.apply(tensor(xs)), wanted}}, both_shapes);
}

TEST_CASE("the functions of double round as MPFR does", "[elementary]") {
  for (const function& f : functions()) {
    for_each_seed(5, [&](unsigned seed) {
      drawer draw(seed);
      values xs = edges();
      for (int i = 0; i < 8192; ++i) xs.push_back(i % 8 == 0 ? draw.any() : draw.within(f));

      // The quick path is right whenever it answers, and must nearly always do so.
      int unsettled = 0;
      for (const double x : xs)
        unsettled +=
            std::abs(x) < 0x1p43 && std::abs(x) > 0x1p-20 && sb::detail::is_unsettled(f.quick(x));
      CHECK(unsettled < 16);
      check_values(f, xs);
    });
  }
}

TEST_CASE("the functions of double are right near ties", "[elementary]") {
  for (const function& f : functions()) {
    for_each_seed(5, [&](unsigned seed) {
      drawer draw(seed);
      values xs;
      for (int i = 0; i < 256; ++i) {
        const double x = draw.within(f);
        if (std::abs(x) < 0x1p20 || f.least >= -1)
          xs.push_back(nearest_to_a_tie(f.exact, x, 14 + i % 7));
        if (f.most_flat > 0)
          xs.push_back(solved_for_a_tie(f.exact, draw.of_size(f.least_flat, f.most_flat), f.slope));
        xs.insert(xs.end(), {1 + i * 0x1p-52, 1 - i * 0x1p-53, i * 0x1p-53});
      }
      // The quick path of rsqrt is far more precise than the others.
      CHECK(std::ranges::count_if(xs, sb::detail::is_unsettled<double>, f.quick) >=
            (f.name == "rsqrt" ? 4 : 32));
      check_values(f, xs);
    });
  }
}

// Hardly an input reaches it, so it is called by itself.
TEST_CASE("the slow path of double is right on ordinary inputs", "[elementary]") {
  for (const function& f : functions()) {
    for_each_seed(5, [&](unsigned seed) {
      drawer draw(seed);
      for (int i = 0; i < 150; ++i) {
        const double x = draw.within(f);
        INFO(f.name << " of " << std::hexfloat << x);
        CHECK(f.slow(x) == correctly_rounded(f.exact, x));
      }
    });
  }
}

struct powers {
  values x, y;

  void add(double base, double exponent) {
    x.push_back(base);
    y.push_back(exponent);
  }

  void check_all() const {
    const auto wanted =
        generate<double>({x.size()}, [&](s64 i) { return canonical_of(power_of(y[i]), x[i]); });
    check({{"pow", sb::pow(tensor(x), tensor(y)), wanted}}, both_shapes);
  }
};

TEST_CASE("pow of double rounds as MPFR does", "[elementary]") {
  for_each_seed(5, [](unsigned seed) {
    drawer draw(seed);
    powers in;
    for (const double x : edges()) {
      for (const double y : edges()) in.add(x, y);
    }
    for (int i = 0; i < 8192; ++i) {
      const double x = i % 3 == 0   ? std::abs(draw.any())
                       : i % 3 == 1 ? draw.of_size(1e-3, 1e3)
                                    : 1 + std::copysign(draw.of_size(0x1p-52, 0.1), draw.any());
      const double y = draw.between(-745, 709) / std::log(x) / (i % 2 == 0 ? 1 : 100);
      in.add(x, y);
      in.add(-x, std::round(y));
      if (i % 32 != 0 || !std::isfinite(x)) continue;
      CHECK(paths::sb_mp_pow(x, y) == correctly_rounded(power_of(y), x));
      if (std::abs(y) < 100) in.add(nearest_to_a_tie(power_of(y), x, 18), y);
      in.add(1 + i * 0x1p-57, 0.5 + i % 5);
    }
    in.check_all();
  });
}

TEST_CASE("pow of double has the exact powers, and rounds ties to even", "[elementary]") {
  powers in;
  // (odd^(2^k) * 2^e)^(n / 2^k), of about 54 bits, and scaled down to be a subnormal too.
  for (int n = 2; n <= 35; ++n) {
    const auto middle = static_cast<s64>(std::exp2(53.5 / n)) | 1;
    for (const s64 odd : {s64{3}, middle - 2, middle, middle + 2}) {
      double x = double(odd);
      for (int roots = 1; x < 0x1p53 && roots <= 32; roots *= 2, x *= x) {
        for (const int e : {0, 7, -1075 / n, -1075 / n - 1})
          in.add(std::ldexp(x, e * roots), double(n) / roots);
        in.add(-x, double(n) / roots);
        in.add(x, -double(n) / roots);
      }
    }
  }
  for (const int e : {1, 2, 5, 25, 43, 86, 215, 1024}) {
    for (const double total : {-1076, -1075, -1074, 1023, 1024})
      in.add(std::ldexp(1., -e), -total / e);
  }
  int ties = 0;
  for (std::size_t i = 0; i < in.x.size(); ++i)
    ties += sb::detail::is_unsettled(paths::sb_dd_pow(in.x[i], in.y[i], true));
  CHECK(ties > 100);
  in.check_all();
}
#endif

}  // namespace
