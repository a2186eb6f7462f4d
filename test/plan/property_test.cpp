// Random programs.
#include "harness/seeds.hpp"
#include "plan/random_program.hpp"

namespace {

using namespace test;
using sb::detail::array;

/// What a program writes: the whole buffer round its output, or the results of one `eval`.
std::vector<array> outcome(const sb::backend& on, unsigned seed, int most_depth, s64 length) {
  random_program program(on, seed, length);
  return program.with_a_dtype([&]<class T>(T) {
    const auto grow = [&](const sb::shape& shape) {
      return program.grow<T>(shape, 1 + static_cast<int>(program.below(most_depth))).untyped();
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

void check_outcome(const std::string& what, const sb::backend& on, unsigned seed, int most_depth,
                   s64 length = 0) {
  CAPTURE(length);
  const std::vector<array> got = outcome(on, seed, most_depth, length);
  const std::vector<array> wanted = outcome(oracle(), seed, most_depth, length);
  for (std::size_t i = 0; i < wanted.size(); ++i) check_same_bits(what, got.at(i), wanted[i]);
}

}  // namespace

TEST_CASE("random programs give the oracle's bits on a device, and write only their outputs") {
  for_each_seed(40, [](unsigned seed) {
    const style how = seed % 2 == 0 ? style::standard : style::gpu;
    check_outcome(describe(how), *backends({how}).back(), seed, 6);
  });
}

TEST_CASE("random programs give the oracle's bits on sb::cpu, and write only their outputs") {
  const auto hosts = varied_hosts();
  for_each_seed(3000, [&](unsigned seed) {
    check_outcome(sb::format("host {}", seed % 4), hosts.at(seed % 4), seed, 8);
  });
}

TEST_CASE("one random program at changing lengths gives the oracle's bits on a device") {
  for_each_seed(10, [](unsigned seed) {
    const style how = seed % 2 == 0 ? style::standard : style::gpu;
    for (const s64 length : changing_lengths(seed, 1100))
      check_outcome(describe(how), *backends({how}).back(), seed, 3, length);
  });
}

TEST_CASE("one random program at changing lengths gives the oracle's bits on sb::cpu") {
  const auto hosts = varied_hosts();
  for_each_seed(500, [&](unsigned seed) {
    for (const s64 length : changing_lengths(seed, 4100))
      check_outcome(sb::format("host {}", seed % 4), hosts.at(seed % 4), seed, 6, length);
  });
}
