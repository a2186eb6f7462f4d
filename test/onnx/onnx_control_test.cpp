// Graphs within graphs, functions, and shapes that depend on values.
#include "harness/seeds.hpp"
#include "onnx/builder.hpp"
#include "samebits/onnx/operators/tensor_sequence.hpp"

#include <random>

using namespace test;
using namespace test::onnx;

namespace {

/// The start of a Loop's graph, whose condition stays as it is.
const bytes turn = input("i", i64) + input("on", boolean) + output("on");

TEST_CASE("If runs only the branch that it takes, which sees the values around it") {
  const bytes file =
      model(input("x", f32) + input("which", boolean) + weight("far", tensor<s64>({5})) +
            node("Neg", {"x"}, {"n"}) +
            node("If", {"which"}, {"y"},
                 graph("then_branch",
                       node("Concat", {"x", "n"}, {"t"}, integer("axis", 0)) + output("t")) +
                     graph("else_branch", node("Gather", {"x", "far"}, {"e"}) + output("e"))) +
            output("y"));
  const auto x = tensor<float>({1, 2});
  check_model(file, {{"x", x}, {"which", scalar(true)}}, {{"y", tensor<float>({1, 2, -1, -2})}});
  CHECK_THROWS_WITH(load(file).run({{"x", x}, {"which", scalar(false)}}),
                    mentions("Gather node that gives \"e\": take: index 5 is out of range"));
}

TEST_CASE("a Loop ends by its count or its condition, and its turns share their plans") {
  const bytes body = input("i", i64) + input("on", boolean) + input("total", i64) +
                     node("Add", {"total", "i"}, {"next"}) +
                     node("Less", {"next", "limit"}, {"more"}) + output("more") + output("next") +
                     output("total");
  const bytes file =
      model(input("count", i64) + input("limit", i64) + weight("yes", scalar(true)) +
            weight("zero", scalar<s64>(0)) +
            node("Loop", {"count", "yes", "zero"}, {"last", "all"}, graph("body", body)) +
            output("last") + output("all"));
  const auto limits = [](s64 count, s64 limit) {
    return sb::onnx::named_tensors{{"count", scalar(count)}, {"limit", scalar(limit)}};
  };
  check_model(file, limits(3, 99), {{"last", scalar<s64>(3)}, {"all", tensor<s64>({0, 0, 1})}});
  check_model(file, limits(99, 7),
              {{"last", scalar<s64>(10)}, {"all", tensor<s64>({0, 0, 1, 3, 6})}});
  check_model(file, limits(0, 7), {{"last", scalar<s64>(0)}});

  const auto net = load(file);
  net.run(limits(1, 99));
  const s64 planned = net.plans_made();
  net.run(limits(200, 1 << 20));
  CHECK(net.plans_made() == planned);
}

TEST_CASE("loops nest, and what they carry may grow") {
  const bytes inner = turn + input("so_far", i64) + node("Unsqueeze", {"outer", "front"}, {"one"}) +
                      node("Concat", {"so_far", "one"}, {"longer"}, integer("axis", 0)) +
                      output("longer");
  const bytes outer = input("outer", i64) + input("go", boolean) + input("list", i64) +
                      node("Loop", {"outer", "", "list"}, {"next"}, graph("body", inner)) +
                      output("go") + output("next");
  check_model(
      model(input("n", i64) + weight("front", tensor<s64>({0})) + weight("none", tensor<s64>({})) +
            node("Loop", {"n", "", "none"}, {"y"}, graph("body", outer)) + output("y")),
      {{"n", scalar<s64>(4)}}, {{"y", tensor<s64>({1, 2, 2, 3, 3, 3})}});
}

TEST_CASE("a Loop's graph gets the turn as it declares, and gives its shapes with no turn too") {
  const auto gathering = [](const names& declared) {
    const bytes body = input("i", i64, declared) + input("on", boolean) +
                       node("Gather", {"x", "i"}, {"row"}) + output("on") + output("row");
    return model(input("x", i64) + input("n", i64) +
                 node("Loop", {"n", ""}, {"y"}, graph("body", body)) + output("y"));
  };
  const auto x = tensor<s64>({1, 2, 3, 4}, {2, 2});
  check_model(gathering({}), {{"x", x}, {"n", tensor<s64>({2})}}, {{"y", x}});
  check_model(gathering({"1"}), {{"x", x}, {"n", scalar<s64>(2)}}, {{"y", sb::expand_dims(x, 1)}});
  check_model(gathering({}), {{"x", x}, {"n", scalar<s64>(0)}}, {{"y", tensor<s64>({}, {0, 2})}});
}

TEST_CASE("a sequence may hold what follows from the shapes alone") {
  const bytes negate = input("one", f32) + node("Neg", {"one"}, {"z"}) + output("z");
  const auto x = oracle().eval(sb::arange<float>(100));
  check_model(
      model(input("x", f32) + node("Shape", {"x"}, {"s"}) + node("ConstantOfShape", {"s"}, {"c"}) +
            node("SequenceConstruct", {"x", "c"}, {"both"}) +
            node("SequenceMap", {"both"}, {"mapped"}, graph("body", negate)) +
            node("ConcatFromSequence", {"mapped"}, {"y"}, integer("axis", 0)) + output("y")),
      {{"x", x}}, {{"y", oracle().eval(-sb::pad(x, 0, 0, 100, 0))}});
}

TEST_CASE("Scan follows its axes and directions") {
  const bytes body = input("total", f32) + input("column", f32) +
                     node("Add", {"total", "column"}, {"next"}) + output("next") + output("next");
  check_model(
      model(input("x", f32) + weight("zero", tensor<float>({0, 0})) +
            node("Scan", {"zero", "x"}, {"last", "all"},
                 graph("body", body) + integer("num_scan_inputs", 1) +
                     integers("scan_input_axes", {-1}) + integers("scan_input_directions", {1}) +
                     integers("scan_output_axes", {1}) + integers("scan_output_directions", {1})) +
            output("last") + output("all")),
      {{"x", tensor<float>({1, 2, 3, 10, 20, 30}, {2, 3})}},
      {{"last", tensor<float>({6, 60})}, {"all", tensor<float>({6, 5, 3, 60, 50, 30}, {2, 3})}});
}

TEST_CASE("a random node in a loop counts its executions in its stream's high word") {
  const bytes draw = integers("shape", {3});
  const auto uniform = [](u64 stream) { return sb::random_uniform({3}, 0, stream); };
  check_model(
      model(weight("two", scalar<s64>(2)) + node("RandomUniform", {}, {"before"}, draw) +
            node("Loop", {"two", ""}, {"within"},
                 graph("body", turn + node("RandomUniform", {}, {"r"}, draw) + output("r"))) +
            node("RandomUniform", {}, {"after"}, draw) + output("within") + output("after")),
      {},
      {{"within", oracle().eval(sb::stack(0, uniform(1), uniform(u64{1} << 32U | 1U)))},
       {"after", oracle().eval(uniform(2))}});
}

TEST_CASE("sequences and optionals pass through loops and maps") {
  const bytes append = turn + input("items", f32) + node("SequenceAt", {"items", "i"}, {"item"}) +
                       node("SequenceInsert", {"items", "item"}, {"more"}) + output("more");
  const bytes scale =
      input("one", f32) + input("by", f32) + node("Mul", {"one", "by"}, {"z"}) + output("z");
  check_model(model(input("x", f32) + weight("two", scalar<s64>(2)) + weight("ten", scalar(10.F)) +
                    node("SplitToSequence", {"x"}, {"parts"}) +
                    node("Loop", {"two", "", "parts"}, {"grown"}, graph("body", append)) +
                    node("Optional", {"grown"}, {"maybe"}) +
                    node("OptionalGetElement", {"maybe"}, {"sure"}) +
                    node("SequenceMap", {"sure", "ten"}, {"scaled"}, graph("body", scale)) +
                    node("ConcatFromSequence", {"scaled"}, {"y"}, integer("axis", 0)) +
                    node("Optional", {}, {"none"}) + node("OptionalHasElement", {"none"}, {"has"}) +
                    output("y") + output("has")),
              {{"x", tensor<float>({1, 2, 3})}},
              {{"y", tensor<float>({10, 20, 30, 10, 20})}, {"has", scalar(false)}});
}

TEST_CASE("a sequence takes and loses items anywhere, and its older copies stay whole") {
  for_each_seed(20, [](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<sb::any_expr> wanted;
    sb::detail::importer::tensor_sequence items(wanted);
    for (s64 turn = 0; turn < 300; ++turn) {
      const auto before = items;
      const std::size_t place = random() % (wanted.size() + 1);
      const auto at = wanted.begin() + static_cast<std::ptrdiff_t>(place);
      const bool erases = place < wanted.size() && random() % 3 == 0;
      items = erases ? items.erased(place) : items.inserted(place, sb::constant(turn));
      REQUIRE(before.size() == wanted.size());
      erases ? wanted.erase(at) : wanted.insert(at, items[place]);
    }
    CHECK(std::ranges::equal(items.all(), wanted, {}, &sb::any_expr::untyped,
                             &sb::any_expr::untyped));
  });
}

TEST_CASE("functions call each other, with their callers' attributes or their own defaults") {
  const auto refers = [](const char* name, const char* to) {
    return attribute(name, field(21, to));
  };
  const bytes leak = function("Leak", {"a", "top"}, {"b"},
                              node("LeakyRelu", {"a"}, {"x"}, refers("alpha", "slope"), 7) +
                                  node("Clip", {"x", "", "top"}, {"b"}, "", 7) +
                                  field(11, field(1, "slope") + float_field(2, 0.5F)));
  const bytes twice =
      function("Twice", {"a"}, {"b"},
               node("Leak", {"a"}, {"x"}, domain("own") + refers("slope", "first"), 7) +
                   node("Leak", {"x"}, {"b"}, domain("own"), 7));
  check_model(model(input("x", f32) + weight("top", scalar(3.F)) +
                    node("Twice", {"x"}, {"y"}, domain("own") + real("first", 0.25F)) +
                    node("Leak", {"x", "top"}, {"z"}, domain("own")) + output("y") + output("z")) +
                  leak + twice,
              {{"x", tensor<float>({-8, 8})}},
              {{"y", tensor<float>({-1, 8})}, {"z", tensor<float>({-4, 3})}});
}

TEST_CASE("shapes follow values, and a plan serves only the values that it was made for") {
  const bytes file = model(
      input("x", i64) + weight("zero", scalar<s64>(0)) + weight("one", scalar<s64>(1)) +
      node("ReduceMax", {"x"}, {"most"}, integer("keepdims", 0)) +
      node("Range", {"zero", "most", "one"}, {"steps"}) + node("NonZero", {"x"}, {"places"}) +
      node("Size", {"places"}, {"count"}) + node("Mul", {"steps", "count"}, {"y"}) + output("y"));
  for (const sb::backend* on : backends()) {
    const auto net = load(file, *on);
    const auto check = [&](const list& x, const list& y) {
      check_outputs(*on, net.run({{"x", tensor(x)}}), {{"y", tensor(y)}});
    };
    check({0, 3, 1}, {0, 2, 4});
    check({0, 2, 0}, {0, 1});
    check({0, 0, 0}, {});
    const s64 planned = net.plans_made();
    check({3, 0, 2}, {0, 2, 4});
    CHECK(net.plans_made() == planned);
  }
}

TEST_CASE("a shape that the caller gave may be changed afterwards") {
  const auto net =
      load(model(input("extents", i64) + node("ConstantOfShape", {"extents"}, {"zeros"}) +
                 node("NonZero", {"extents"}, {"places"}) +
                 node("Add", {"extents", "places"}, {"y"}) + output("y") + output("zeros")));
  const auto extents = tensor<s64>({2});
  for (const s64 n : {2, 5, 2}) {
    *extents.data() = n;
    const auto outputs = net.run({{"extents", extents}});
    CHECK(outputs.at("zeros").size() == n);
    CHECK(outputs.at("y").as<s64>()(0, 0) == n);
  }
}

TEST_CASE("nodes may come in any order, however long their chain") {
  bytes chain;
  for (int i = 30000; i > 0; --i)
    chain += node("Identity", {sb::format("{}", i - 1)}, {sb::format("{}", i)});
  const auto x = tensor<float>({1, 2});
  check_outputs(cpu(), load(model(input("0", f32) + chain + output("30000"))).run({{"0", x}}),
                {{"30000", x}});
}

}  // namespace
