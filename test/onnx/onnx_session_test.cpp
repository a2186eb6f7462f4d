// What a session takes, gives, keeps and reports.
#include <atomic>
#include <thread>

#include "harness/scratch_directory.hpp"
#include "onnx/builder.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using namespace test::onnx;

namespace {

/// sqrt(exp(-x + shift))
bytes four_nodes(float shift = 1) {
  return model(input("x", f32, names{"batch", "2"}) + weight("shift", scalar(shift)) +
               node("Neg", {"x"}, {"a"}, named("first")) +
               node("Add", {"a", "shift"}, {"b"}, named("second")) +
               node("Exp", {"b"}, {"c"}, named("third")) +
               node("Sqrt", {"c"}, {"y"}, named("fourth")) + output("y"));
}

sb::tensor<float> rows(s64 count) { return oracle().eval(sb::random_normal({count, 2}, 1)); }

TEST_CASE("an initializer that is also an input is its default") {
  const bytes file =
      model(input("x", f32) + input("w", f32) + weight("w", tensor<float>({10, 20})) +
            node("Neg", {"w"}, {"n"}) + node("Sub", {"x", "n"}, {"y"}) + output("y"));
  const auto x = tensor<float>({1, 2}, {1, 2});
  for (const sb::backend* on : backends()) {
    const auto net = load(file, *on);
    for (int turn = 0; turn < 2; ++turn) {
      check_outputs(*on, net.run({{"x", x}}), {{"y", tensor<float>({11, 22}, {1, 2})}});
      check_outputs(*on, net.run({{"x", x}, {"w", tensor<float>({5, 5})}}),
                    {{"y", tensor<float>({6, 7}, {1, 2})}});
    }
  }
}

TEST_CASE("the caller's tensor takes the place of an initializer that is like it") {
  const auto with = [](const std::string& name, const sb::any_tensor& values) {
    return sb::onnx::session::from_bytes(cpu(), four_nodes(1), {},
                                         {.initializers = {{name, values}}});
  };
  const sb::onnx::named_tensors inputs{{"x", rows(2)}};
  check_outputs(cpu(), with("shift", scalar(3.F)).run(inputs), load(four_nodes(3)).run(inputs));
  CHECK_THROWS_WITH(with("shift", scalar(3.)), mentions("its replacement is double"));
  CHECK_THROWS_WITH(with("shfit", scalar(3.F)), mentions("no initializer \"shfit\""));
}

TEST_CASE("a wrong input is named, and the session goes on") {
  const auto net = load(four_nodes());
  CHECK_THROWS_WITH(net.run({}), "onnx: input \"x\" is missing; it is float of shape (batch, 2)");
  CHECK_THROWS_WITH(net.run({{"X", rows(1)}}),
                    "onnx: the model has no input \"X\"; it takes \"x\"");
  CHECK_THROWS_WITH(net.run({{"x", tensor<double>({1, 2}, {1, 2})}}),
                    "onnx: input \"x\" has dtype double, but the model takes float");
  CHECK_THROWS_WITH(net.run({{"x", sb::transpose(rows(3))}}),
                    "onnx: input \"x\" has shape (2, 3), but the model takes (batch, 2)");
  CHECK(net.run({{"x", rows(0)}}).at("y").shape() == sb::shape{0, 2});
}

TEST_CASE("inputs may have any layout, and a shape seen before is not planned again") {
  for (const sb::backend* on : backends()) {
    const auto net = load(four_nodes(), *on);
    for (const s64 count : {3, 5, 3, 5}) {
      const auto x = sb::flip(on->upload(rows(count)), 0);
      check_outputs(*on, net.run({{"x", x}}),
                    {{"y", downloaded(*on, on->eval(sb::sqrt(sb::exp(1.F - x))))}});
    }
    CHECK(net.plans_made() == 2);
  }
}

TEST_CASE("an output shares no memory with an input, a weight or another output") {
  const auto w = tensor<float>({3, 4}), x = tensor<float>({1, 2});
  const bytes same = output("x");
  const bytes file =
      model(input("x", f32) + weight("w", w) + weight("yes", scalar(true)) +
            node("If", {"yes"}, {"y"}, graph("then_branch", same) + graph("else_branch", same)) +
            output("x") + output("w") + output("y"));
  for (const sb::backend* on : backends()) {
    const auto net = load(file, *on);
    const auto given = on->upload(x);
    for (const auto& [name, y] : net.run({{"x", given}})) on->assign(y, 0);
    check_outputs(*on, net.run({{"x", given}}), {{"x", x}, {"w", w}, {"y", x}});
  }
}

TEST_CASE("work on weights and on shapes is in no run") {
  const auto q = oracle().eval(sb::cast<s8>(sb::random_bits({96, 64}, 1)));
  const bytes file =
      model(input("x", f32) + weight("q", q) + weight("scale", scalar(0.5F)) +
            node("DequantizeLinear", {"q", "scale"}, {"w"}) + node("Tanh", {"w"}, {"t"}) +
            node("Shape", {"x"}, {"s"}) + node("Reshape", {"x", "s"}, {"r"}) +
            node("MatMul", {"r", "t"}, {"y"}, named("product")) + output("y"));
  const auto x = oracle().eval(sb::random_normal({20, 96}, 2));
  check_model(file, {{"x", x}},
              {{"y", oracle().eval(sb::matmul(x, sb::tanh(sb::dequantize(q, 0.5F, 0))))}});
  for (const sb::backend* on : {static_cast<const sb::backend*>(&cpu()), backends().back()}) {
    const auto kernels = load(file, *on).profile({{"x", x}});
    REQUIRE(kernels.size() == 1);
    CHECK(kernels[0].nodes == names{"MatMul node \"product\""});
    CHECK(kernels[0].shape == sb::shape{20, 64});
    CHECK(kernels[0].seconds > 0);
  }
}

TEST_CASE("a session outlives its backend and its bytes, and threads may share it") {
  const auto net = load(four_nodes(), sb::cpu({.threads = 2}));
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (s64 count = 1; count <= 25; ++count) {
          const auto x = rows(count);
          right += sb::digest(net.run({{"x", x}}).at("y")) ==
                   sb::digest(oracle().eval(sb::sqrt(sb::exp(1.F - x))));
        }
      });
    }
  }
  CHECK(right == 100);
  CHECK(net.plans_made() == 25);
}

TEST_CASE("a session's kernels reach the disk cache, with word of their progress") {
  const scratch_directory cache;
  std::vector<std::pair<std::size_t, std::size_t>> steps;
  const auto programs_of_a_run = [&] {
    const sb::opencl gpu({.cache_dir = cache.path,
                          .on_build = [&](auto done, auto all) { steps.emplace_back(done, all); }});
    load(four_nodes(), gpu).run({{"x", rows(3)}});
    return gpu.programs();
  };
  CHECK(programs_of_a_run().compiled == 1);
  CHECK(programs_of_a_run().loaded == 1);
  CHECK(steps == decltype(steps){{0, 2}, {1, 2}, {2, 2}});
}

/// The oracle, but that a program with both an addition and a root is off in its last bit.
class faulty_when_fused : public sb::detail::host_backend {
 public:
  std::shared_ptr<const backend> shared_copy() const override {
    return std::make_shared<faulty_when_fused>();
  }

 private:
  using array = sb::detail::array;

  struct faulty_program : sb::detail::program {
    using program::program;

    void run(std::span<const array> outs, std::span<const array* const> inputs,
             const sb::window& part) const override {
      oracle().assign_untyped(outs, function.cut(function.bind(outs, inputs), part));
      const auto has = [&](std::string_view name) {
        return std::ranges::any_of(function.graph().nodes(), [&](const sb::detail::node* x) {
          return x->function() != nullptr && x->function()->name == name;
        });
      };
      if (has("add") && has("sqrt")) *outs[0].data() ^= std::byte{1};
    }

    array allocate(sb::detail::dtype type, const sb::shape& shape) const override {
      return sb::detail::allocate_dense(type, shape);
    }
  };

  void execute(const sb::detail::flat_graph& graph, std::span<const array> outs) const override {
    oracle().assign_untyped(outs, graph.roots());
  }

  std::unique_ptr<const sb::detail::program> make_program(
      sb::detail::traced_function f) const override {
    return std::make_unique<faulty_program>(std::move(f));
  }
};

TEST_CASE("verify names the first node that differs") {
  const auto reference = load(four_nodes(), oracle());
  const sb::onnx::named_tensors inputs{{"x", device().upload(rows(3))}};
  CHECK(load(four_nodes(), device()).verify(reference, inputs));

  const sb::verification shifted = load(four_nodes(2), device()).verify(reference, inputs);
  CHECK(shifted.op == "Add node \"second\"");
  CHECK(shifted.index == sb::dims{0, 0});

  const auto fused = load(four_nodes(), faulty_when_fused()).verify(reference, {{"x", rows(3)}});
  CHECK_THAT(fused.message(),
             mentions("Add node \"second\", fused with later nodes, is at fault: output \"y\""));
}

}  // namespace
