// Random programs. SAMEBITS_SEEDS="FIRST COUNT" runs others, or more.
#include <cstdlib>
#include <sstream>

#include "random_program.hpp"

namespace {

using namespace test;
using sb::detail::array;
using sb::detail::node_ptr;

/// `x`, with each node computed and stored before the next.
node_ptr node_by_node(const sb::backend& on, const node_ptr& x) {
  return sb::detail::flat_graph({x}).rebuild([&](const auto& node, std::vector<node_ptr> operands) {
    return make_leaf(on.eval_untyped({node.with(std::move(operands))})[0]);
  })[0];
}

/// What a program writes: the whole buffer round its output, or the results of one `eval`.
std::vector<array> outcome(const sb::backend& on, unsigned seed, bool fused) {
  random_program program(on, seed);
  return program.with_a_dtype([&]<class T>(T) {
    const auto grow = [&](const sb::shape& shape) {
      const node_ptr x = program.grow<T>(shape, 1 + static_cast<int>(program.below(4))).untyped();
      return fused ? x : node_by_node(on, x);
    };
    const sb::shape shape = program.some_shape();
    std::vector<array> results;
    if (program.below(4) == 0) {
      results = on.eval_untyped({grow(shape), grow(shape), grow(program.some_shape())});
    } else {
      const auto [buffer, out] = program.buffer_and_view<T>(shape);
      if (program.below(3) == 0) program.offer(out);
      if (program.below(4) == 0)
        program.offer(sb::reshape(sb::slice(buffer, 0, 0, out.size()), shape));
      on.assign_untyped(out.untyped(), grow(shape));
      results = {buffer.untyped()};
    }
    for (array& result : results) result = on.download_untyped(result);
    return results;
  });
}

template <class F>
void for_each_seed(unsigned count, F f) {
  unsigned first = 0;
  if (const char* given = std::getenv("SAMEBITS_SEEDS"))
    std::istringstream(given) >> first >> count;
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed " << seed);
    CHECK_NOTHROW(f(seed));
  }
}

void check_same_outcome(const std::string& what, const std::vector<array>& got, unsigned seed) {
  const std::vector<array> wanted = outcome(cpu(), seed, true);
  for (std::size_t i = 0; i < wanted.size(); ++i) check_same_bits(what, got.at(i), wanted[i]);
}

}  // namespace

TEST_CASE("random programs give the reference's bits, and write nothing but their outputs") {
  for_each_seed(40, [](unsigned seed) {
    const style how = seed % 2 == 0 ? style::standard : style::gpu;
    check_same_outcome(describe(how), outcome(*backends({how}).back(), seed, true), seed);
  });
}

TEST_CASE("random programs give the same bits fused and node by node") {
  for_each_seed(100, [](unsigned seed) {
    check_same_outcome("node by node", outcome(cpu(), seed, false), seed);
  });
}
