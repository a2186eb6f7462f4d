// The elementary functions, on random values and on the ordinary cases of real data.
#include <limits>

#include "rows.hpp"

namespace bench {
namespace {

using floats = sb::expr<float>;
using function = floats (*)(const floats&);

/// A row for f, on a tensor that holds `prepare` of random values.
void add_function(const std::string& name, int target, function f, function prepare = nullptr) {
  add_row("elementary/" + name, target, [=](inputs& in) {
    const auto x = in.random_large<float>();
    return f(prepare == nullptr ? x : in.backend().eval(prepare(x)));
  });
}

floats positive(const floats& x) { return sb::abs(x) + 0.01F; }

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
  add_function("gelu", 0, [](const floats& x) { return sb::gelu(x); });

  add_function("exp_of_zeros", 95, exp, [](const floats& x) { return sb::relu(x); });
  add_function("exp_masked", 95, exp, [](const floats& x) {
    return sb::where(x > 0.F, -std::numeric_limits<float>::infinity(), x);
  });
  add_function("tanh_saturated", 70, tanh, [](const floats& x) { return x * 50.F; });
  add_function(
      "pow_of_integers", 50, [](const floats& x) { return sb::pow(x, 3.F); },
      [](const floats& x) { return sb::round(x * 64.F); });

  add_reference_row("elementary/exp", [](inputs& in) { return sb::exp(in.random_large<float>()); });
}

}  // namespace bench
