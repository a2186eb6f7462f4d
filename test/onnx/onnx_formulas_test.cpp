// Nodes whose plain formula would lose digits, or whose meaning is easy to mistake.
#include <cmath>

#include "onnx/builder.hpp"

using namespace test;
using namespace test::onnx;

namespace {

/// The floats that one node gives for `x`.
sb::tensor<float> result_of(const std::string& type, const sb::any_tensor& x, const bytes& more,
                            int opset = 18) {
  const bytes file = model(input("x", f32) + node(type, {"x"}, {"y"}, more) + output("y"), opset);
  auto y = load(file).run({{"x", x}}).at("y").as<float>();
  check_model(file, {{"x", x}}, {{"y", y}});
  return y;
}

void check_near(const sb::tensor<float>& got, const std::vector<float>& wanted) {
  REQUIRE(got.size() == std::ssize(wanted));
  for (std::size_t i = 0; i < wanted.size(); ++i)
    CHECK(std::abs(got.data()[i] - wanted[i]) <= 1e-6F * std::max(std::abs(wanted[i]), 1.F));
}

TEST_CASE("a large mean does not cancel in MeanVarianceNormalization") {
  const std::string type = "MeanVarianceNormalization";
  const auto x = tensor<float>({999.875, 1000, 1000.125, 1000}, {1, 1, 2, 2});
  for (const int opset : {9, 13})
    check_near(result_of(type, x, "", opset), {-1.4142135F, 0, 1.4142135F, 0});
  check_near(result_of(type, tensor<float>({1, 3}), integers("axes", {})), {-1, 1});
}

TEST_CASE("squares do not overflow in a norm") {
  const auto x = tensor<float>({3e20F, -4e20F});
  check_near(result_of("ReduceL2", x, ""), {5e20F});
  check_near(result_of("LpNormalization", x, ""), {0.6F, -0.8F});
  check_node("LayerNormalization", {tensor<float>({3e19F, -3e19F}), tensor<float>({1, 2})}, "",
             tensor<float>({1, -2}));
}

TEST_CASE("Celu may have a negative alpha") {
  check_near(result_of("Celu", tensor<float>({-1, 1}), real("alpha", -1)), {-1.7182818F, 1});
}

TEST_CASE("integers do not pass through float") {
  constexpr s64 odd = 123'456'789;
  check_node("Pow", {tensor<float>({-1}), scalar<s64>((1 << 24) + 1)}, "", tensor<float>({-1}));
  check_node("Pow", {tensor<s64>({odd * odd, 8}), scalar(0.5F)}, "", tensor<s64>({odd, 2}));
  check_node("ReduceL2", {tensor<s64>({100'000'001, 0})}, "", tensor<s64>({100'000'001}));
  check_node("ReduceLogSumExp", {tensor<s64>({odd, 0})}, "", tensor<s64>({odd}));
  check_node("Shrink", {tensor<s32>({3, -3, 1, odd})}, real("lambd", 1.5) + real("bias", 1.5),
             tensor<s32>({1, -1, 0, odd - 2}));
}

TEST_CASE("a power of a double is correctly rounded") {
  const auto x = tensor<double>({0.1, 9});
  check_node("Pow", {x, scalar(2.)}, "", tensor<double>({0.1 * 0.1, 81}));
  check_node("Pow", {x, scalar(0.5F)}, "", tensor<double>({std::sqrt(0.1), 3}));
  check_node("Pow", {x, scalar<s64>(-1)}, "", tensor<double>({1 / 0.1, 1. / 9}));
}

TEST_CASE("an axis may be named twice") {
  check_node("ReduceSum", {tensor<float>({1, 2, 3, 4}, {2, 2}), tensor<s64>({1, -1})}, "",
             tensor<float>({3, 7}, {2, 1}));
}

TEST_CASE("a mask of one key broadcasts in opset 23, and is padded from opset 24 on") {
  const auto zeros = [](s64 tokens) { return oracle().eval(sb::zeros<float>({1, 1, tokens, 1})); };
  const std::vector<std::optional<sb::any_tensor>> inputs{
      zeros(1), zeros(3), tensor<float>({1, 2, 6}, {1, 1, 3, 1}), tensor<float>({0}, {1, 1})};
  check_node("Attention", inputs, "", tensor<float>({3}, {1, 1, 1, 1}), 23);
  check_node("Attention", inputs, "", tensor<float>({1}, {1, 1, 1, 1}), 24);
}

TEST_CASE("QuantizeLinear divides in its precision") {
  const std::vector<std::optional<sb::any_tensor>> inputs{
      tensor<float>({2.5001F, 1000.6F, 2049.4F}), scalar(1.F), scalar<s16>(0)};
  check_node("QuantizeLinear", inputs, "", tensor<s16>({3, 1001, 2049}), 23);
  check_node("QuantizeLinear", inputs, integer("precision", type_of(sb::any_dtype::of<sb::half>())),
             tensor<s16>({2, 1000, 2050}), 23);
}

TEST_CASE("Resize has ONNX Runtime's lengths, and our own is never shorter") {
  const auto [from, scale, to] = GENERATE(table<s64, float, s64>(
      {{7872, float(5249. / 7872), 5249}, {375, float(224. / 375), 223}, {90, 1.3F, 116}}));
  const auto x = oracle().eval(sb::zeros<float>({from}));
  check_node("Resize", {x, {}, tensor<float>({scale})}, "", oracle().eval(sb::zeros<float>({to})));
  CHECK(sb::resize(x, {.scales = {scale}}).size() >= to);
}

TEST_CASE("Resize leaves an axis with a scale of 1 untouched") {
  check_node(
      "Resize", {tensor<float>({0, 0, 8, 8}, {2, 2}), tensor<float>({}), tensor<float>({1, 2})},
      string("mode", "linear") + string("coordinate_transformation_mode", "tf_half_pixel_for_nn"),
      tensor<float>({0, 0, 0, 0, 8, 8, 8, 8}, {2, 4}), 11);
}

TEST_CASE("PyTorch's unbind drops the axis") {
  check_model(model(input("x", f32) + weight("one", scalar<s64>(1)) +
                    node("SplitToSequence", {"x", "one"}, {"rows"}, integer("keepdims", 0)) +
                    node("SequenceAt", {"rows", "one"}, {"y"}) + output("y")),
              {{"x", tensor<float>({1, 2, 3, 4, 5, 6}, {2, 3})}},
              {{"y", tensor<float>({4, 5, 6})}});
}

TEST_CASE("an attribute that we would not follow is refused") {
  const auto x = tensor<float>({1, 2}, {1, 1, 2});
  const auto run = [&](const bytes& nodes, int opset = 18) {
    load(model(input("x", f32) + nodes + output("y"), opset)).run({{"x", x}});
  };
  CHECK_THROWS_WITH(run(node("Relu", {"x"}, {"y"}, real("alpha", 1))), mentions("alpha"));
  CHECK_THROWS_WITH(run(node("Conv", {"x", "x"}, {"y"}, integers("kernel_shape", {1}))),
                    mentions("kernel_shape is (1), but its filters have (2)"));
  CHECK_THROWS_WITH(run(node("Split", {"x"}, {"y"}, integer("num_outputs", 2))),
                    mentions("num_outputs is 2"));
  CHECK_THROWS_WITH(run(node("Dropout", {"x"}, {"y"}, integer("is_test", 0)), 6),
                    mentions("is_test"));
}

}  // namespace
