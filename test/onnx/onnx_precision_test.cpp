// Which products a session computes in fixed16.
#include "harness/formulas.hpp"
#include "harness/seeds.hpp"
#include "onnx/random_network.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using namespace test::onnx;
using host::noise;

namespace {

sb::onnx::session in_fixed16(const bytes& file, const sb::backend& on) {
  return sb::onnx::session::from_bytes(on, file, {}, {.precision = sb::fixed16});
}

void check_in_fixed16(const bytes& graph, const sb::onnx::named_tensors& inputs,
                      const std::map<std::string, sb::any_expr>& formulas) {
  sb::onnx::named_tensors wanted;
  bytes outputs;
  for (const auto& [name, y] : formulas) {
    wanted.emplace(name, oracle().eval(y));
    outputs += output(name);
  }
  for (const sb::backend* on : backends())
    check_outputs(*on, in_fixed16(model(graph + outputs), *on).run(inputs), wanted);
}

}  // namespace

TEST_CASE("fixed16 is for the products whose second operand is a weight, however it is held") {
  // The loader packs only large weights.
  for (const s64 terms : {30, 530}) {
    CAPTURE(terms);
    const auto x = noise<float>({9, terms}, 1);
    const auto w = noise<float>({terms, 9}, 2);
    const auto v = noise<float>({9, terms}, 3);
    const auto codes = noise<s8>({terms, 9}, 4);
    const auto bias = noise<float>({9}, 5);
    const auto product = [&](const auto& b) { return sb::matmul(x, b, sb::fixed16); };
    const bytes graph =
        input("x", f32) + weight("w", w) + weight("v", v) + weight("shared", v) +
        weight("codes", codes) + weight("scale", scalar(0.1F)) + weight("bias", bias) +
        node("MatMul", {"x", "w"}, {"plain"}) +
        node("Gemm", {"x", "v", "bias"}, {"gemm"}, integer("transB", 1) + real("alpha", 2)) +
        node("Transpose", {"shared"}, {"turned"}) + node("MatMul", {"x", "turned"}, {"computed"}) +
        node("DequantizeLinear", {"codes", "scale"}, {"floats"}) +
        node("MatMul", {"x", "floats"}, {"dequantized"}) +
        node("Einsum", {"x", "shared"}, {"einsum"}, string("equation", "ik,jk->ij")) +
        node("Transpose", {"x"}, {"keys"}) + node("MatMul", {"x", "keys"}, {"scores"}) +
        node("MatMul", {"shared", "keys"}, {"weight_first"});
    check_in_fixed16(graph, {{"x", x}},
                     {{"plain", product(w)},
                      {"gemm", product(sb::transpose(v)) * 2.F + bias},
                      {"computed", product(sb::transpose(v))},
                      {"dequantized", product(sb::dequantize(codes, 0.1F, 0))},
                      {"einsum", product(sb::transpose(v))},
                      {"scores", sb::matmul(x, sb::transpose(x))},
                      {"weight_first", sb::matmul(v, sb::transpose(x))}});
  }
}

TEST_CASE("a weight keeps its floats for other readers, and gives way to an input") {
  const auto x = noise<float>({2, 3, 530}, 1);
  const auto w = noise<float>({530, 9}, 2);
  const auto other = noise<float>({530, 9}, 3);
  const bytes layer = input("x", f32) + weight("w", w) + node("MatMul", {"x", "w"}, {"y"});
  const auto y = sb::matmul(x, w, sb::fixed16);
  check_in_fixed16(layer, {{"x", x}}, {{"y", y}, {"w", w}});
  check_in_fixed16(layer + input("w", f32), {{"x", x}}, {{"y", y}});
  check_in_fixed16(layer + input("w", f32), {{"x", x}, {"w", other}},
                   {{"y", sb::matmul(x, other, sb::fixed16)}});
  CHECK_THROWS_WITH(in_fixed16(model(layer + output("y")), cpu()).run({{"x", other}}),
                    mentions("shapes (530, 9) and (530, 9) do not fit"));
}

TEST_CASE("a long weight of few columns may take the place of the rows") {
  const auto x = noise<float>({9, 2100}, 1);
  const auto w = noise<float>({2100, 2}, 2);
  check_in_fixed16(input("x", f32) + weight("w", w) + node("MatMul", {"x", "w"}, {"y"}), {{"x", x}},
                   {{"y", sb::matmul(x, w, sb::fixed16)}});
}

TEST_CASE("halves are rounded once in fixed16, and doubles, integers and convolutions not at all") {
  const auto x = noise<sb::half>({530}, 1);
  const auto w = noise<sb::half>({530, 9}, 2);
  const auto d = noise<double>({70, 70}, 3);
  const auto n = noise<s32>({70, 70}, 4);
  const auto image = noise<float>({2, 70, 1}, 5);
  const auto filters = noise<float>({70, 70, 1}, 6);
  const bytes graph =
      input("x", type_of(sb::any_dtype::of<sb::half>())) + input("image", f32) + weight("w", w) +
      weight("d", d) + weight("n", n) + weight("filters", filters) +
      node("MatMul", {"x", "w"}, {"halves"}) + node("MatMul", {"d", "d"}, {"doubles"}) +
      node("MatMul", {"n", "n"}, {"integers"}) + node("Conv", {"image", "filters"}, {"conv"});
  check_in_fixed16(graph, {{"x", x}, {"image", image}},
                   {{"halves", sb::matmul(x, w, sb::fixed16)},
                    {"doubles", sb::matmul(d, d)},
                    {"integers", sb::matmul(n, n)},
                    {"conv", sb::conv(image, filters)}});
}

TEST_CASE("a recurrent layer takes both its weights in fixed16") {
  const auto x = noise<float>({6, 2, 5}, 1);
  const auto w = cpu().eval(noise<float>({1, 7, 5}, 2) / 16);
  const auto r = cpu().eval(noise<float>({1, 7, 7}, 3) / 16);
  const auto times = [](const auto& a, const auto& weights) {
    return sb::matmul(a, sb::transpose(sb::squeeze(weights, 0)), sb::fixed16);
  };
  sb::expr<float> h = sb::zeros<float>({1, 2, 7});
  for (s64 t = 0; t < 6; ++t) h = sb::tanh(times(sb::slice(x, 0, t, t + 1), w) + times(h, r));
  check_in_fixed16(
      input("x", f32) + weight("w", w) + weight("r", r) + node("RNN", {"x", "w", "r"}, {"", "h"}),
      {{"x", x}}, {{"h", h}});
}

TEST_CASE("layers that share a plan keep their own packed weights, at every length") {
  bytes layers = input("x0", f32, names{"n", "72"});
  std::vector<sb::tensor<float>> weights;
  for (s64 k = 0; k < 12; ++k) {
    const auto own = [&](const char* name, s64 step = 0) {
      return sb::format("{}{}", name, k + step);
    };
    weights.push_back(cpu().eval(noise<float>({72, 72}, static_cast<u64>(k)) / 16));
    layers += weight(own("w"), weights.back()) + node("MatMul", {own("x"), own("w")}, {own("p")}) +
              node("Relu", {own("p")}, {own("x", 1)});
  }
  for (const sb::backend* on : backends()) {
    const auto net = in_fixed16(model(layers + output("x12")), *on);
    for (const s64 length : {3, 1, 9, 10}) {
      const auto x = noise<float>({length, 72}, 99);
      sb::expr<float> y = x;
      for (const auto& w : weights) y = sb::relu(sb::matmul(y, w, sb::fixed16));
      check_outputs(*on, net.run({{"x0", x}}), {{"x12", oracle().eval(y)}});
    }
  }
}

TEST_CASE("random networks in fixed16 give the bits of a new session at every length") {
  for_each_seed(30, [](unsigned seed) {
    const sb::backend* on = seed % 15 == 0 ? backends().back() : &cpu();
    const random_network network(seed);
    const auto net = in_fixed16(network.file, *on);
    for (const s64 length : changing_lengths(seed, 40)) {
      const auto inputs = network.inputs(length, 3);
      check_outputs(*on, net.run(inputs), in_fixed16(network.file, oracle()).run(inputs));
    }
  });
}

TEST_CASE("a session is verified against one of its own precision") {
  const auto x = noise<float>({2, 70});
  const bytes file = model(input("x", f32) + weight("w", noise<float>({70, 70})) +
                           node("MatMul", {"x", "w"}, {"y"}) + output("y"));
  CHECK(in_fixed16(file, cpu()).verify(in_fixed16(file, oracle()), {{"x", x}}));
  CHECK_THROWS_WITH(in_fixed16(file, cpu()).verify(load(file, oracle()), {{"x", x}}),
                    mentions("the reference has another precision"));
}
