// rnn, gru and lstm, against their formulas in double. ONNX's node tests have more values.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

constexpr s64 steps = 4;
constexpr s64 batch = 2;
constexpr s64 inputs = 5;
constexpr s64 hidden = 3;

sb::tensor<float> some(const sb::shape& shape, u64 seed) {
  return cpu().eval(sb::random_uniform(shape, seed) * 2.F - 1.F);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// A bidirectional layer with every optional input.
struct layer {
  s64 gates;
  bool linear_before_reset = false;
  sb::tensor<float> x = some({steps, batch, inputs}, 1);
  sb::tensor<float> w = some({2, gates* hidden, inputs}, 2);
  sb::tensor<float> r = some({2, gates* hidden, hidden}, 3);
  sb::tensor<float> bias = some({2, 2 * gates* hidden}, 4);
  sb::tensor<float> h0 = some({2, batch, hidden}, 5);
  sb::tensor<float> c0 = some({2, batch, hidden}, 6);
  sb::tensor<float> peepholes = some({2, 3 * hidden}, 7);
  sb::tensor<s32> lengths = tensor<s32>({steps, 2});

  using state = std::array<double, hidden>;

  sb::recurrent_options<sb::expr<float>> options() const {
    sb::recurrent_options<sb::expr<float>> o{.bias = bias,
                                             .initial_h = h0,
                                             .lengths = lengths,
                                             .direction = sb::direction::bidirectional,
                                             .linear_before_reset = linear_before_reset};
    if (gates == 4) {
      o.initial_c = c0;
      o.peepholes = peepholes;
    }
    return o;
  }

  void step(s64 d, s64 t, s64 b, state& h, state& c) const {
    const auto of_input = [&](s64 gate, s64 i) {
      double sum = bias(d, gate * hidden + i);
      for (s64 k = 0; k < inputs; ++k) sum += double{x(t, b, k)} * w(d, gate * hidden + i, k);
      return sum;
    };
    const auto of_state = [&](s64 gate, s64 i, const state& s) {
      double sum = bias(d, (gates + gate) * hidden + i);
      for (s64 k = 0; k < hidden; ++k) sum += s.data()[k] * r(d, gate * hidden + i, k);
      return sum;
    };
    const state old = h;
    const auto both = [&](s64 gate, s64 i) { return of_input(gate, i) + of_state(gate, i, old); };
    state reset{};
    for (s64 i = 0; gates == 3 && i < hidden; ++i)
      reset.data()[i] = sigmoid(both(1, i)) * old.data()[i];
    for (s64 i = 0; i < hidden; ++i) {
      double& out = h.data()[i];
      double& cell = c.data()[i];
      if (gates == 1) out = std::tanh(both(0, i));
      if (gates == 3) {
        const double kept =
            linear_before_reset ? sigmoid(both(1, i)) * of_state(2, i, old) : of_state(2, i, reset);
        out = std::lerp(std::tanh(of_input(2, i) + kept), out, sigmoid(both(0, i)));
      }
      if (gates == 4) {
        const auto opening = [&](s64 gate) {
          return sigmoid(both(gate, i) + peepholes(d, gate * hidden + i) * cell);
        };
        cell = opening(2) * cell + opening(0) * std::tanh(both(3, i));
        out = opening(1) * std::tanh(cell);
      }
    }
  }

  void check_against_formula(const sb::expr<float>& all, const sb::expr<float>& last) const {
    const auto [y, final_h] = cpu().eval(all, last);
    REQUIRE(y.shape() == sb::shape{steps, 2, batch, hidden});
    for (s64 sequence = 0; sequence < 2 * batch; ++sequence) {
      const s64 d = sequence / batch;
      const s64 b = sequence % batch;
      state h{h0(d, b, 0), h0(d, b, 1), h0(d, b, 2)};
      state c{c0(d, b, 0), c0(d, b, 1), c0(d, b, 2)};
      for (s64 n = 0; n < steps; ++n) {
        const s64 t = d == 0 || n >= lengths(b) ? n : lengths(b) - 1 - n;
        if (n < lengths(b)) step(d, t, b, h, c);
        for (s64 i = 0; i < hidden; ++i)
          CHECK(std::abs(y(t, d, b, i) - (n < lengths(b) ? h.data()[i] : 0)) < 1e-6);
      }
      for (s64 i = 0; i < hidden; ++i) CHECK(std::abs(final_h(d, b, i) - h.data()[i]) < 1e-6);
    }
  }
};

}  // namespace

TEST_CASE("recurrent layers follow ONNX's formulas") {
  const layer plain{1};
  const auto [y, h] = sb::rnn(plain.x, plain.w, plain.r, plain.options());
  plain.check_against_formula(y, h);
  for (const layer& gated : {layer{3, false}, layer{3, true}}) {
    const auto [outputs, last] = sb::gru(gated.x, gated.w, gated.r, gated.options());
    gated.check_against_formula(outputs, last);
  }
  const layer l{4};
  const auto [outputs, last, cell] = sb::lstm(l.x, l.w, l.r, l.options());
  l.check_against_formula(outputs, last);
  check({{"outputs", outputs}, {"the cell", cell}});
}

TEST_CASE("a layer takes its activations, a clip and halves") {
  const auto one = tensor<sb::half>({sb::half(1)}, {1, 1, 1});
  const auto x = sb::cast<sb::half>(tensor<float>({1, 2, 9, -9}, {1, 4, 1}));
  const auto twice = [](const sb::expr<float>& v) { return 2.F * v; };
  const auto [y, h] =
      sb::rnn(x, one, one, {.batch_first = true, .activations = {twice}, .clip = 5});
  check({{"doubled and clipped", sb::cast<float>(y), tensor<float>({2, 8, 10, 2}, {1, 4, 1, 1})}});
}

TEST_CASE("the steps of a long sequence share their programs") {
  const sb::opencl& gpu = device();
  const auto w = gpu.empty<float>({1, 256, 64});
  const auto plan = gpu.explain(std::get<0>(sb::lstm(gpu.empty<float>({100, 8, 64}), w, w)));
  CHECK(plan.kernel_count() <= 4 * 100);
  CHECK(plan.program_count() <= 16);
}

TEST_CASE("recurrent layers refuse what does not fit") {
  const layer l{3};
  CHECK_THROWS_WITH(sb::gru(l.x, l.w, l.r),
                    mentions("gru: w has shape (2, 9, 5), but must have (1, 9, 5)"));
  auto options = l.options();
  options.peepholes = l.peepholes;
  CHECK_THROWS_WITH(sb::gru(l.x, l.w, l.r, options), mentions("are for lstm"));
}
