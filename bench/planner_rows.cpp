// Whether the planner fuses well. Each row's baseline is the same work with `eval` where it helps.
#include <memory>

#include "measure.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

using floats = sb::expr<float>;

/// Marks a place where the baseline calls `eval`.
using split = std::function<floats(const floats&)>;

/// Makes its inputs once, and gives the expression on them.
using formula = std::function<floats(const split&)>;
using formula_maker = std::function<formula(inputs&)>;

contest fused_and_split(const sb::backend& on, const formula_maker& make) {
  inputs in(on, 0);
  const formula f = make(in);
  const split nowhere = [](const floats& x) { return x; };
  const split everywhere = [&on](const floats& x) { return floats(on.eval(x)); };
  require_same_bits(on, f(nowhere), f(everywhere));
  const auto out = on.eval(f(nowhere));
  const auto timed = [&](const split& at) {
    return activity{[&on, f, out, at] { on.assign(out, f(at)); }, [&on] { on.finish(); }};
  };
  return {timed(nowhere), timed(everywhere)};
}

void add_fusion(const std::string& name, const formula_maker& make) {
  constexpr int target = 87;  // The fused side may take 1.15 times as long.
  add_contest("planner/device/" + name, target, [=] { return fused_and_split(device(), make); });
  add_contest("planner/cpu/" + name, target, [=] { return fused_and_split(all_cores(), make); });
}

formula costly_row(inputs& in) {
  return [image = in.random<float>({2048, 2048}), row = in.random<float>({2048})](const split& at) {
    return image * at(sb::pow(sb::abs(row), 2.2F));
  };
}

formula costly_column(inputs& in) {
  return [image = in.random<float>({2048, 2048}), column = in.random<float>({2048, 1})](
             const split& at) { return image * at(sb::erf(column)); };
}

formula costly_under_window(inputs& in) {
  return [x = in.random<float>({16, 512, 512})](const split& at) {
    return sb::max_pool(at(sb::tanh(x)), {.axes = {1, 2}, .size = {5, 5}});
  };
}

formula stacked_windows(inputs& in) {
  return [x = in.random<float>({16, 512, 512})](const split& at) {
    const auto blur = [](const floats& y) {
      return sb::avg_pool(y, {.axes = {1, 2}, .size = {3, 3}});
    };
    return blur(at(blur(at(blur(x)))));
  };
}

formula differences(inputs& in) {
  return [x = in.random<float>({2048, 2048})](const split& at) {
    const floats y = at(sb::sin(x));
    const auto part = [&](s64 row, s64 column) {
      return sb::slice(sb::slice(y, 0, row, row + 2046), 1, column, column + 2046);
    };
    return part(0, 1) + part(2, 1) + part(1, 0) + part(1, 2) - 4.F * part(1, 1);
  };
}

formula costly_factors(inputs& in) {
  return [a = in.random<float>({256, 1, 256}), b = in.random<float>({256, 256})](const split& at) {
    return sb::sum(at(sb::exp(a)) * at(sb::tanh(b)), {2});
  };
}

formula sixteen_layers(inputs& in) {
  return [x = in.random<float>({128, 256}),
          w = in.backend().eval(in.random<float>({256, 256}) / 256.F)](const split& at) {
    floats y = x;
    for (int layer = 0; layer < 16; ++layer) {
      y = y + sb::relu(sb::sum(sb::reshape(y, {128, 1, 256}) * w, {2}));
      if (layer < 15) y = at(y);
    }
    return y;
  };
}

/// A configured softmax in 64 windows of rows. The baseline is one whole run.
contest row_windows() {
  const sb::cpu cpu;
  const auto x = inputs(cpu, 0).random<float>({256, 256});
  const auto out = cpu.empty<float>(x.shape());
  auto made = cpu.configure([](auto y) { return sb::softmax(y, 1); }, sb::info<float>{x.shape()});
  const auto softmax = std::make_shared<decltype(made)>(std::move(made));
  const auto in_windows = [=] {
    for (s64 row = 0; row < 256; row += 4)
      softmax->run(out, x, {.window = {{row, 0}, {row + 4, 256}}});
  };
  in_windows();
  require_same_bits(cpu, out, sb::softmax(x, 1));
  return {{in_windows}, {[=] { softmax->run(out, x); }}};
}

}  // namespace

void add_planner_rows() {
  add_fusion("costly_row", costly_row);
  add_fusion("costly_column", costly_column);
  add_fusion("costly_under_window", costly_under_window);
  add_fusion("stacked_windows", stacked_windows);
  add_fusion("differences", differences);
  add_fusion("costly_factors", costly_factors);
  add_fusion("sixteen_layers", sixteen_layers);
  add_contest("planner/cpu/row_windows", 0, row_windows);
}

}  // namespace bench
