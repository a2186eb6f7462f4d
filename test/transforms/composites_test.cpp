// A composite keeps its name, options and inputs until it is opened.
#include "samebits/transforms/composites.hpp"

#include "harness/product_formulas.hpp"

using namespace test;
using sb::detail::composite_node;

TEST_CASE("a composite holds its name, its options and its inputs") {
  const sb::expr<float> x = host::noise<float>({4, 6}, 1);
  const auto softmax = sb::softmax(x, -1).untyped();
  REQUIRE(softmax->as<composite_node>() != nullptr);
  CHECK(softmax->as<composite_node>()->name == "softmax");
  CHECK(softmax->as<composite_node>()->axes == sb::dims{1});
  CHECK(softmax->operands.at(1) == x.untyped());

  const auto attention = sb::attention(x, x, x, {.scale = 0.25F, .causal = true}).untyped();
  REQUIRE(attention->as<composite_node>() != nullptr);
  CHECK(attention->as<composite_node>()->scale == 0.25F);
  CHECK(attention->as<composite_node>()->flag);
  CHECK(attention->operands.size() == 4);
}

TEST_CASE("opening composites leaves none, and changes no bit") {
  const auto x = host::noise<float>({4, 6}, 1);
  const auto y = sb::gelu(sb::softmax(sb::silu(x), 0) + sb::sigmoid(x));
  const auto composites_in = [](const sb::detail::node_ptr& root) {
    const sb::detail::flat_graph graph({root});
    return std::ranges::count_if(graph.nodes(), [](const sb::detail::node* node) {
      return node->as<composite_node>() != nullptr;
    });
  };
  const auto opened = with_composites_opened(sb::detail::flat_graph({y.untyped()}))[0];
  CHECK(composites_in(y.untyped()) == 4);
  CHECK(composites_in(opened) == 0);
  check({{"whole", y, oracle().eval(sb::expr<float>(opened))}});
}
