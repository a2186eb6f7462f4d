// The bits of nodes, where ONNX's own tests are silent or have a tolerance.
#include <bit>
#include <limits>

#include "onnx/builder.hpp"

using namespace test;
using namespace test::onnx;

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

sb::tensor<float> noise(const sb::shape& shape, u64 seed) {
  return oracle().eval(sb::random_normal(shape, seed));
}

template <class T>
sb::tensor<T> bytes_of(const sb::shape& shape, u64 seed) {
  return oracle().eval(sb::cast<T>(sb::random_bits(shape, seed)));
}

TEST_CASE("SAME padding counts the dilation") {
  check_node(
      "Conv",
      {tensor<float>({1, 2, 3, 4, 5, 6}, {1, 1, 6}), tensor<float>({1, 10, 100}, {1, 1, 3})},
      integers("strides", {2}) + integers("dilations", {2}) + string("auto_pad", "SAME_UPPER"),
      tensor<float>({420, 642, 64}, {1, 1, 3}));
}

TEST_CASE("an integer convolution pads with its zero point") {
  check_node(
      "ConvInteger",
      {tensor<u8>({130, 131, 132}, {1, 1, 3}), tensor<u8>({1, 2, 3}, {1, 1, 3}), scalar<u8>(128)},
      integers("pads", {1, 1}), tensor<s32>({13, 20, 11}, {1, 1, 3}));
}

TEST_CASE("each opset keeps its own meaning") {
  const auto x = tensor<float>({0, 0, 0, -infinity, 0, -infinity, -infinity, 0}, {2, 2, 2});
  const float third = 1.F / 3;
  check_node("Softmax", {x}, "", tensor<float>({third, third, third, 0, .5, 0, 0, .5}, x.shape()),
             11);
  check_node("Softmax", {x}, "", tensor<float>({.5, .5, 1, 0, 1, 0, 0, 1}, x.shape()), 13);

  const auto y = tensor<float>({-9, 2, 9});
  check_node("Clip", {y}, real("max", 4), tensor<float>({-9, 2, 4}), 7);
  check_node("Clip", {y, {}, scalar(4.F)}, "", tensor<float>({-9, 2, 4}), 11);
  check_node("Add", {tensor<float>({1, 2, 3, 4}, {2, 2}), tensor<float>({10, 20})},
             integer("broadcast", 1) + integer("axis", 0), tensor<float>({11, 12, 23, 24}, {2, 2}),
             6);
}

TEST_CASE("what ONNX Runtime lets exporters get away with") {
  const auto x = tensor<float>({1, 4, 3, 2}, {1, 1, 2, 2});
  check_node("MaxPool", {x}, integers("kernel_shape", {3, 3}) + integers("strides", {2, 2}),
             tensor<float>({4}, {1, 1, 1, 1}));
  check_node("Concat", {x, tensor<float>({})}, integer("axis", 1), x);
}

TEST_CASE("MaxUnpool's indices count in its output's shape") {
  check_node(
      "MaxUnpool",
      {tensor<float>({7, 8}, {1, 2, 1}), tensor<s64>({1, 3}, {1, 2, 1}), tensor<s64>({1, 2, 3})},
      integers("kernel_shape", {2}) + integers("strides", {2}),
      tensor<float>({0, 7, 0, 8, 0, 0}, {1, 2, 3}));
}

TEST_CASE("searches and sorts take the two zeros for equal, as ONNX does") {
  check_node("ArgMax", {tensor<float>({-0.F, 0.F})}, "", tensor<s64>({0}));
  check_node("ArgMin", {tensor<float>({0.F, -0.F})}, "", tensor<s64>({0}));
  check_node("Hardmax", {tensor<float>({-0.F, 0.F})}, "", tensor<float>({1, 0}));
  check_node("TopK", {tensor<float>({-0.F, 0.F}), tensor<s64>({1})}, "", tensor<float>({-0.F}));
}

TEST_CASE("Gemm scales its product, and leaves out C when beta is 0") {
  const auto a = noise({3, 600}, 1), b = noise({5, 600}, 2), c = noise({5}, 3);
  const auto product = sb::matmul(a, sb::transpose(b));
  const bytes transposed = integer("transB", 1);
  check_node("Gemm", {a, b, c}, transposed + real("alpha", 0.3F) + real("beta", 0.7F),
             oracle().eval(product * 0.3F + c * 0.7F));
  check_node("Gemm", {a, b, scalar(infinity)}, transposed + real("beta", 0),
             oracle().eval(product));
}

TEST_CASE("Sum and Mean add from the left") {
  const auto big = tensor<float>({0x1p24F}), one = tensor<float>({1});
  check_node("Sum", {big, one, one, one}, "", big);
  check_node("Mean", {one, one, big, one}, "", tensor<float>({0x1p22F + 1}));
}

TEST_CASE("a node on 16-bit floats rounds once") {
  const auto halves = [](float x) { return tensor<sb::half>({sb::half(x)}, {1, 1, 1}); };
  check_node("Sum", {halves(2048), halves(1), halves(1)}, "", halves(2050));
  // 3 * 683 is 2049, which alone would round to 2048.
  check_node("Conv", {halves(3), halves(683), tensor<sb::half>({sb::half(1)})}, "", halves(2050));
}

TEST_CASE("a batch norm is not folded into the convolution before it") {
  const auto x = noise({2, 40, 6, 6}, 1), w = noise({16, 40, 3, 3}, 2);
  const auto bias = noise({16}, 3), gamma = noise({16}, 4), beta = noise({16}, 5);
  const auto mean = noise({16}, 6), var = oracle().eval(sb::random_uniform({16}, 7));
  const auto each = [](const auto& y) { return sb::reshape(y, {16, 1, 1}); };
  check_model(
      model(input("x", f32) + weight("w", w) + weight("bias", bias) + weight("gamma", gamma) +
            weight("beta", beta) + weight("mean", mean) + weight("var", var) +
            node("Conv", {"x", "w", "bias"}, {"c"}) +
            node("BatchNormalization", {"c", "gamma", "beta", "mean", "var"}, {"y"}) + output("y")),
      {{"x", x}},
      {{"y", oracle().eval(sb::batch_norm(sb::conv(x, w) + each(bias), each(mean), each(var), 1e-5F,
                                          each(gamma), each(beta)))}});
}

TEST_CASE("the order in which a backend keeps channels changes no bit") {
  const auto x = noise({2, 5, 9, 8}, 1), w = noise({6, 5, 3, 3}, 2), each = noise({6, 1, 2, 2}, 3);
  const auto row = noise({6}, 4);
  const auto a = sb::relu(sb::conv(x, w)), b = sb::conv(sb::tanh(x), w);
  const auto joined = sb::concatenate(1, sb::lrn(a + b, {.size = 3}), a * row);
  const auto pooled = sb::avg_pool(joined, {.axes = {2, 3}, .size = {2, 3}});
  check_model(model(input("x", f32) + weight("w", w) + weight("each", each) + weight("row", row) +
                    node("Conv", {"x", "w"}, {"c"}) + node("Relu", {"c"}, {"a"}) +
                    node("Tanh", {"x"}, {"t"}) + node("Conv", {"t", "w"}, {"b"}) +
                    node("Add", {"a", "b"}, {"s"}) + node("LRN", {"s"}, {"n"}, integer("size", 3)) +
                    node("Mul", {"a", "row"}, {"m"}) +
                    node("Concat", {"n", "m"}, {"j"}, integer("axis", 1)) +
                    node("AveragePool", {"j"}, {"p"}, integers("kernel_shape", {2, 3})) +
                    node("ReduceSum", {"p"}, {"total"}, integer("keepdims", 0)) +
                    node("Conv", {"a", "each"}, {"d"}, integer("group", 6)) + output("p") +
                    output("total") + output("d")),
              {{"x", x}},
              {{"p", oracle().eval(pooled)},
               {"total", oracle().eval(sb::sum(pooled))},
               {"d", oracle().eval(sb::conv(a, each, {.groups = 6}))}});
}

TEST_CASE("a square has the bits of pow, and powers of integers are exact") {
  const auto x =
      oracle().eval(sb::concatenate(0, noise({1000}, 1) * 1e19F, noise({1000}, 2) * 1e-21F));
  check_node("Pow", {x, scalar(2.F)}, "", oracle().eval(sb::pow(x, 2.F)));
  check_node("Pow", {tensor<s64>({3, -1, 2, 0, -1}), tensor<s64>({39, 1001, -1, 0, -3})}, "",
             tensor<s64>({4052555153018976267, -1, 0, 1, -1}));
}

TEST_CASE("quantized products are exact with every zero point") {
  const auto a = bytes_of<u8>({2, 9, 700}, 1), a_zero = bytes_of<u8>({9}, 2);
  const auto b = bytes_of<s8>({700, 20}, 3), b_zero = bytes_of<s8>({20}, 4);
  const auto sums =
      sb::matmul(sb::subtract<s32>(a, sb::expand_dims(a_zero, 1)), sb::subtract<s32>(b, b_zero));
  check_node("MatMulInteger", {a, b, a_zero, b_zero}, "", oracle().eval(sums));

  const auto x = bytes_of<u8>({2, 32, 5, 5}, 5);
  const auto w = bytes_of<s8>({6, 16, 3, 3}, 6), w_zero = bytes_of<s8>({6}, 7);
  const auto bias = tensor<s32>({-70000, -5, 0, 5, 300, 90000});
  const auto scales = tensor<float>({.01F, .02F, .03F, .04F, .05F, .06F});
  const auto each = [](const auto& y) { return sb::reshape(y, {6, 1, 1}); };
  const auto total =
      sb::conv(sb::subtract<s32>(x, 101), sb::subtract<s32>(w, sb::expand_dims(each(w_zero), 3)),
               {.before = {1, 0}, .after = {2, 1}, .groups = 2}) +
      each(bias);
  const auto steps =
      sb::cast<s32>(sb::cast<float>(total) * ((0.3F * each(scales)) / 70.F), sb::nearest_even);
  check_node(
      "QLinearConv",
      {x, scalar(0.3F), scalar<u8>(101), w, scales, w_zero, scalar(70.F), scalar<u8>(130), bias},
      integer("group", 2) + integers("pads", {1, 0, 2, 1}),
      oracle().eval(sb::cast<u8>(steps + 130, sb::saturate)));
}

TEST_CASE("a long recurrent node has the bits of the unrolled layer") {
  const auto x = noise({43, 2, 3}, 1), w = noise({2, 16, 3}, 2), r = noise({2, 16, 4}, 3);
  const auto lengths = tensor<s32>({43, 9});
  const auto [y, h, c] =
      sb::lstm(x, w, r, {.lengths = lengths, .direction = sb::direction::bidirectional});
  const auto net =
      load(model(input("x", f32) + weight("w", w) + weight("r", r) + weight("n", lengths) +
                 node("LSTM", {"x", "w", "r", "", "n"}, {"y", "h", "c"},
                      string("direction", "bidirectional")) +
                 output("y") + output("h") + output("c")));
  check_outputs(cpu(), net.run({{"x", x}}),
                {{"y", oracle().eval(y)}, {"h", oracle().eval(h)}, {"c", oracle().eval(c)}});
}

TEST_CASE("the bins of a steady signal's short frames have phases") {
  const auto levels = sb::random_uniform({200, 1, 1}, 1) + 0.01F;
  const auto window = oracle().eval(0.5F - 0.5F * sb::cos(sb::arange<float>(20) * 0.31415927F));
  const auto net =
      load(model(input("x", f32) + weight("step", scalar<s64>(5)) + weight("window", window) +
                 node("STFT", {"x", "step", "window"}, {"y"}) + output("y")));
  const auto y =
      net.run({{"x", oracle().eval(sb::broadcast_to(levels, {200, 20, 1}))}}).at("y").as<float>();
  CHECK_FALSE(cpu().item(sb::any(sb::all(y == 0.F, {-1}))));
}

TEST_CASE("a random node has its own seed or the run's, and its ordinal as its stream") {
  const bytes shape = integers("shape", {5});
  const bytes file =
      model(node("RandomNormal", {}, {"a"}, shape) +
            node("RandomUniform", {}, {"b"}, shape + real("seed", 1.5F)) +
            node("RandomUniformLike", {"a"}, {"c"}, real("low", 1) + real("high", 4)) +
            output("a") + output("b") + output("c"));
  for (const sb::backend* on : backends()) {
    const auto net = load(file, *on);
    for (const u64 seed : {u64{0}, u64{7} << 40U}) {
      check_outputs(*on, net.run({}, {.seed = seed}),
                    {{"a", oracle().eval(sb::random_normal({5}, seed, 0))},
                     {"b", oracle().eval(sb::random_uniform({5}, std::bit_cast<u32>(1.5F), 1))},
                     {"c", oracle().eval(sb::random_uniform({5}, seed, 2) * 3.F + 1.F)}});
    }
    const u64 second_key = u64{1} << 32U | std::bit_cast<u32>(1.5F);
    check_outputs(*on, net.run({}, {.number = 1}),
                  {{"b", oracle().eval(sb::random_uniform({5}, second_key, 1))}});
    CHECK(net.plans_made() == 1);
  }
}

TEST_CASE("Bernoulli, Dropout and Multinomial follow the uniform draws") {
  const auto u = sb::random_uniform({1, 64}, 0);
  const auto x = oracle().eval(sb::full<float>({1, 64}, 0.25F));
  check_node("Bernoulli", {x}, "", oracle().eval(sb::cast<float>(u < 0.25F)));
  check_node("Dropout", {x, scalar(0.75F), scalar(true)}, "",
             oracle().eval(sb::cast<float>(u >= 0.75F)));
  check_node("Multinomial", {tensor<float>({0, -infinity, 0}, {1, 3})}, integer("sample_size", 64),
             oracle().eval(sb::cast<s32>(u >= 0.5F) * 2));
}

}  // namespace
