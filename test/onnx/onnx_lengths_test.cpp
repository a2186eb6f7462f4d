// One session over changing lengths. It runs the first as a whole graph, and others layer by layer.
#include "harness/seeds.hpp"
#include "onnx/random_network.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using namespace test::onnx;

namespace {

void check_lengths(const sb::backend& on, unsigned seed, s64 most) {
  const random_network network(seed);
  const auto net = load(network.file, on);
  const std::vector<s64> pasts = changing_lengths(~seed, most);
  auto past = pasts.begin();
  for (const s64 length : changing_lengths(seed, most)) {
    CAPTURE(length, *past);
    const auto inputs = network.inputs(length, *past++ - 1);
    // A new session has no plan that it could wrongly reuse.
    check_outputs(on, net.run(inputs), load(network.file, oracle()).run(inputs));
  }
}

/// Each layer multiplies by a weight, and takes the columns that a row of "picks" names.
bytes picking_layers(s64 count) {
  bytes pieces = input("x0", f32, names{"n", "8"}) + input("picks", i64);
  for (s64 k = 0; k < count; ++k) {
    const auto own = [&](const char* name, s64 step = 0) {
      return sb::format("{}{}", name, k + step);
    };
    pieces += weight(own("w"), oracle().eval(sb::random_normal({8, 8}, 1, k))) +
              weight(own("row"), scalar(static_cast<s32>(k))) +
              node("MatMul", {own("x"), own("w")}, {own("p")}, named(own("product"))) +
              node("Gather", {"picks", own("row")}, {own("i")}) +
              node("Gather", {own("p"), own("i")}, {own("g")}, integer("axis", 1)) +
              node("Tanh", {own("g")}, {own("x", 1)});
  }
  return model(pieces + output(sb::format("x{}", count)));
}

sb::onnx::named_tensors picking_inputs(s64 length, s64 layers) {
  return {{"x0", oracle().eval(sb::random_normal({length, 8}, 2))},
          {"picks", oracle().eval(sb::reshape(sb::arange<s64>(8 * layers) % 7, {layers, 8}))}};
}

TEST_CASE("random networks give the bits of a new session at every length, on sb::cpu") {
  const auto hosts = varied_hosts();
  for_each_seed(100, [&](unsigned seed) { check_lengths(hosts.at(seed % 4), seed, 70); });
}

TEST_CASE("random networks give the bits of a new session at every length, on a device") {
  for_each_seed(6, [](unsigned seed) {
    check_lengths(device(seed % 2 == 0 ? style::standard : style::gpu), seed, 70);
  });
}

TEST_CASE("random networks give the bits of a new session across runs of 512", "[slow]") {
  for_each_seed(12, [](unsigned seed) { check_lengths(cpu(), seed, 600); });
}

TEST_CASE("a new length takes as many plans for forty layers as for ten") {
  const auto plans_for_a_length = [](s64 layers) {
    const auto net = load(picking_layers(layers));
    for (const s64 length : {1, 2}) net.run(picking_inputs(length, layers));
    const s64 before = net.plans_made();
    net.run(picking_inputs(3, layers));
    const s64 after = net.plans_made();
    net.run(picking_inputs(3, layers));
    CHECK(net.plans_made() == after);
    return after - before;
  };
  CHECK(plans_for_a_length(40) == plans_for_a_length(10));
}

TEST_CASE("a length that keeps coming gets one plan of the whole graph") {
  const auto net = load(picking_layers(10));
  net.run(picking_inputs(1, 10));
  const auto inputs = picking_inputs(2, 10);
  const auto wanted = net.run(inputs);
  const s64 before = net.plans_made();
  for (int run = 0; run < 50; ++run) check_outputs(cpu(), net.run(inputs), wanted);
  CHECK(net.plans_made() == before + 1);
}

TEST_CASE("where layers share a plan, a profile and an error still name each layer's own nodes") {
  const auto net = load(picking_layers(10));
  net.run(picking_inputs(1, 10));
  const auto inputs = picking_inputs(2, 10);
  names seen;
  for (const auto& kernel : net.profile(inputs))
    seen.insert(seen.end(), kernel.nodes.begin(), kernel.nodes.end());
  for (s64 k = 0; k < 10; ++k)
    CHECK(std::ranges::count(seen, sb::format("MatMul node \"product{}\"", k)) == 1);

  const auto wanted = net.run(inputs);
  CHECK_THROWS_WITH(net.run(picking_inputs(2, 6)), mentions("gives \"i6\": take: index 6"));
  check_outputs(cpu(), net.run(inputs), wanted);
}

}  // namespace
