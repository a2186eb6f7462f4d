// The elementary functions, on random values and on the ordinary cases of real data.
#include <algorithm>
#include <cmath>
#include <limits>

#include "measure.hpp"
#include "rows.hpp"

namespace bench {
namespace {

using floats = sb::expr<float>;
using doubles = sb::expr<double>;
using function = floats (*)(const floats&);

/// A row for f, on a tensor that holds `prepare` of random values.
void add_function(const std::string& name, int target, function f, function prepare = nullptr) {
  add_row("elementary/" + name, target, [=](inputs& in) {
    const auto x = in.random_large<float>();
    return f(prepare == nullptr ? x : in.backend().eval(prepare(x)));
  });
}

floats positive(const floats& x) { return sb::abs(x) + 0.01F; }
floats within_one(const floats& x) { return x * 0.25F; }
floats above_one(const floats& x) { return sb::abs(x) + 1.F; }

/// A row for f, on two tensors of random values.
void add_binary(const std::string& name, int target, floats (*f)(const floats&, const floats&)) {
  add_row("elementary/" + name, target, [=](inputs& in) {
    const auto a = in.random_large<float>();
    return f(a, in.random_large<float>());
  });
}

/// The share of the C library's speed that `ours` has, on one core and values that its cache holds.
contest beside_the_c_library(const doubles& x, doubles (*ours)(const doubles&),
                             double (*theirs)(double)) {
  static const sb::cpu one_thread;
  const sb::tensor<double> in = one_thread.eval(x);
  const sb::tensor<double> out = one_thread.empty<double>(in.shape());
  require_right(one_thread, ours(in));
  const auto loop = [=] { std::transform(in.data(), in.data() + in.size(), out.data(), theirs); };
  return {evaluation(one_thread, ours(in)), {loop}, 16 * in.size()};
}

/// Rows for a function of double, of values from `least` to 4.
void add_double(const std::string& name, bool has_targets, double least,
                doubles (*ours)(const doubles&), double (*theirs)(double)) {
  const auto spread = [=](const doubles& x) { return (x + 4) * ((4 - least) / 8) + least; };
  add_row("double/" + name, has_targets ? 25 : 0,
          [=](inputs& in) { return ours(in.backend().eval(spread(in.random_large<double>()))); });
  add_contest("reference/double/" + name, has_targets ? 50 : 0, [=] {
    return beside_the_c_library(spread(inputs(all_cores(), 1 << 19).random_large<double>()), ours,
                                theirs);
  });
}

void add_rows_of_double() {
#define ADD(f, has_targets, least)                                       \
  add_double(                                                            \
      #f, has_targets, least, [](const doubles& x) { return sb::f(x); }, \
      [](double x) { return std::f(x); })
  ADD(exp, true, -4);
  ADD(log, true, 0.01);
  ADD(sin, true, -4);
  ADD(tanh, true, -4);
  ADD(expm1, false, -4);
  ADD(log1p, false, -0.9);
  ADD(cos, false, -4);
  ADD(erf, false, -4);
  ADD(erfc, false, -4);
#undef ADD
  add_double(
      "pow", false, 0.01, [](const doubles& x) { return sb::pow(x, 2.2); },
      [](double x) { return std::pow(x, 2.2); });
  add_double(
      "rsqrt", false, 0.01, [](const doubles& x) { return sb::rsqrt(x); },
      [](double x) { return 1 / std::sqrt(x); });
}

}  // namespace

void add_elementary_rows() {
  const function exp = [](const floats& x) { return sb::exp(x); };
  const function tanh = [](const floats& x) { return sb::tanh(x); };
  add_function("exp", 95, exp);
  add_function("expm1", 70, [](const floats& x) { return sb::expm1(x); });
  add_function(
      "log", 70, [](const floats& x) { return sb::log(x); }, positive);
  add_function(
      "log1p", 70, [](const floats& x) { return sb::log1p(x); }, positive);
  add_function("sin", 70, [](const floats& x) { return sb::sin(x); });
  add_function("cos", 70, [](const floats& x) { return sb::cos(x); });
  add_function("tanh", 70, tanh);
  add_function("erf", 70, [](const floats& x) { return sb::erf(x); });
  add_function("erfc", 70, [](const floats& x) { return sb::erfc(x); });
  add_function(
      "rsqrt", 70, [](const floats& x) { return sb::rsqrt(x); }, positive);
  add_function(
      "pow", 50, [](const floats& x) { return sb::pow(x, 2.2F); }, positive);
  add_function("exp2", 50, [](const floats& x) { return sb::exp2(x); });
  add_function(
      "log2", 50, [](const floats& x) { return sb::log2(x); }, positive);
  add_function("tan", 50, [](const floats& x) { return sb::tan(x); });
  add_function(
      "asin", 50, [](const floats& x) { return sb::asin(x); }, within_one);
  add_function(
      "acos", 50, [](const floats& x) { return sb::acos(x); }, within_one);
  add_function("atan", 50, [](const floats& x) { return sb::atan(x); });
  add_function("sinh", 50, [](const floats& x) { return sb::sinh(x); });
  add_function("cosh", 50, [](const floats& x) { return sb::cosh(x); });
  add_function("asinh", 50, [](const floats& x) { return sb::asinh(x); });
  add_function(
      "acosh", 50, [](const floats& x) { return sb::acosh(x); }, above_one);
  add_function(
      "atanh", 50, [](const floats& x) { return sb::atanh(x); }, within_one);
  add_binary("atan2", 35, [](const floats& a, const floats& b) { return sb::atan2(a, b); });
  add_binary("fmod", 0, [](const floats& a, const floats& b) { return sb::fmod(a, b); });
  add_binary("remainder", 0, [](const floats& a, const floats& b) { return sb::remainder(a, b); });
  add_function("gelu", 75, [](const floats& x) { return sb::gelu(x); });

  add_function("exp_of_zeros", 95, exp, [](const floats& x) { return sb::relu(x); });
  add_function("exp_masked", 95, exp, [](const floats& x) {
    return sb::where(x > 0.F, -std::numeric_limits<float>::infinity(), x);
  });
  add_function("tanh_saturated", 70, tanh, [](const floats& x) { return x * 50.F; });
  add_function(
      "pow_of_integers", 50, [](const floats& x) { return sb::pow(x, 3.F); },
      [](const floats& x) { return sb::round(x * 64.F); });

  add_rows_of_double();
  add_reference_row("elementary/exp", [](inputs& in) { return sb::exp(in.random_large<float>()); });
}

}  // namespace bench
