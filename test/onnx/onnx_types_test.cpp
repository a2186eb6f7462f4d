// Values that are no tensors of our dtypes: narrow types, sequences and optionals.
#include <limits>

#include "onnx/builder.hpp"

using namespace test;
using namespace test::onnx;

namespace {

// ONNX's numbers of narrow types.
constexpr int e4m3 = 17, e5m2 = 19, uint4 = 21, int4 = 22, e2m1 = 23, int2 = 26;
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

bytes narrow_weight(int type, s64 count, const bytes& codes) {
  return field(5, tensor_header("w", type, {count}) + field(9, codes));
}

TEST_CASE("narrow weights are dequantized, the lowest bits of a byte first") {
  const auto check_weights = [](int type, const bytes& codes, const std::vector<float>& wanted) {
    CAPTURE(type);
    check_model(model(input("scale", f32) + narrow_weight(type, std::ssize(wanted), codes) +
                          node("DequantizeLinear", {"w", "scale"}, {"y"}) + output("y"),
                      25),
                {{"scale", scalar(2.F)}}, {{"y", tensor(wanted)}});
  };
  check_weights(uint4, "\xf1\x08", {2, 30, 16});
  check_weights(int4, "\xf1\x08", {2, -2, -16});
  check_weights(int2, "\xe4", {0, 2, -4, -2});
  check_weights(e2m1, "\xf1\x08", {1, -12, -0.F});
  check_weights(e4m3, "\x01\x7e\x7f\xb8", {0x1p-8F, 896, nan, -2});
  check_weights(e5m2, "\x01\x7b\x7c\xbc", {0x1p-15F, 114688, infinity, -2});
}

TEST_CASE("QuantizeLinear rounds to a narrow type, ties to even, and saturates") {
  const auto check_rounding = [](int type, const std::vector<float>& wanted) {
    check_model(
        model(input("x", f32) + weight("one", scalar(1.F)) +
                  node("QuantizeLinear", {"x", "one"}, {"q"}, integer("output_dtype", type)) +
                  node("DequantizeLinear", {"q", "one"}, {"y"}) + output("y"),
              25),
        {{"x", tensor<float>({2.5, 17, 19, -1000})}}, {{"y", tensor(wanted)}});
  };
  check_rounding(int4, {2, 7, 7, -8});
  check_rounding(e2m1, {2, 6, 6, -6});
  check_rounding(e4m3, {2.5, 16, 20, -448});
}

TEST_CASE("a narrow tensor does not pass for the dtype that holds it") {
  const bytes w = narrow_weight(int4, 2, "\x77");
  CHECK_THROWS_WITH(load(model(w + node("Add", {"w", "w"}, {"y"}) + output("y"))),
                    mentions("int4 is only for"));
  CHECK_THROWS_WITH(load(model(w + output("w"))), mentions("output \"w\""));
}

/// An input whose type has this field around a tensor of floats.
bytes input_of(const std::string& name, std::uint32_t kind) {
  return field(11,
               field(1, name) + field(2, field(kind, field(1, field(1, integer_field(1, f32))))));
}

TEST_CASE("sequences and optionals are inputs and outputs") {
  const bytes file =
      model(input_of("items", 4) + input_of("maybe", 9) + input("x", f32) +
            node("SequenceInsert", {"items", "x"}, {"more"}) +
            node("OptionalHasElement", {"maybe"}, {"has"}) + node("Identity", {"maybe"}, {"same"}) +
            output("more") + output("has") + output("same"));
  const auto x = tensor<float>({1, 2});
  const std::vector<sb::any_tensor> items{tensor<float>({3})};
  for (const sb::backend* on : backends()) {
    const sb::onnx::session net = load(file, *on);
    CHECK(net.info().inputs[0].type == "sequence of float");

    auto outputs = net.run_values({{"items", items}, {"x", x}});
    const auto more = sb::onnx::tensors_in(outputs.at("more"));
    REQUIRE(more.size() == 2);
    check_outputs(*on, {{"first", more[0]}, {"second", more[1]}},
                  {{"first", items[0]}, {"second", x}});
    check_outputs(*on, {{"has", std::get<sb::any_tensor>(outputs.at("has"))}},
                  {{"has", scalar(false)}});
    CHECK(std::holds_alternative<std::monostate>(outputs.at("same")));

    outputs = net.run_values({{"items", std::vector<sb::any_tensor>()}, {"maybe", x}, {"x", x}});
    CHECK(sb::onnx::tensors_in(outputs.at("more")).size() == 1);
    check_outputs(*on, {{"same", std::get<sb::any_tensor>(outputs.at("same"))}}, {{"same", x}});

    CHECK_THROWS_WITH(net.run({{"items", items}, {"x", x}}), mentions("run_values"));
    CHECK_THROWS_WITH(net.run_values({{"items", x}, {"x", x}}), mentions("sequence of float"));
  }
}

}  // namespace
