// Configured functions of several results.
#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

TEST_CASE("a configured function returns a tuple") {
  const auto statistics = [](auto x, auto floor) {
    const auto clipped = sb::maximum(x, floor);
    return std::tuple(clipped, sb::sum(clipped, {1}), sb::any(x < floor));
  };
  const sb::info<s32> matrix{{2, 3}};
  for (const sb::backend* b : backends(both_shapes)) {
    const auto program = b->configure(statistics, matrix, sb::info<s32>{});
    CHECK(program.shape(1) == sb::shape{2});
    CHECK(b->validate(statistics, matrix, sb::info<s32>{}).shape(1) == sb::shape{2});
    CHECK_THROWS_AS(program.shape(3), sb::error);

    const auto x = b->upload({{1, -5, 3}, {4, 5, -6}});
    const auto clipped = b->empty<s32>({2, 3});
    const auto sums = b->empty<s64>({2});
    const auto any = b->empty<bool>({});
    program.run({clipped, sums, any}, x, b->eval(sb::constant(-9)));
    CHECK((b->download(sums) == xt::xarray<s64>{-1, 3}));
    CHECK(!b->item(any));

    // In place: every result is of the input as it was.
    program.run({x, sums, any}, x, b->eval(sb::constant(2)));
    CHECK((b->download(x) == xt::xarray<s32>{{2, 2, 3}, {4, 5, 2}}));
    CHECK((b->download(sums) == xt::xarray<s64>{7, 11}));
    CHECK(b->item(any));

    // A wrong output is refused before the others are written.
    CHECK_THROWS_WITH(program.run({x, b->empty<s64>({3}), any}, x, b->eval(sb::constant(9))),
                      mentions("(3)") && mentions("(2)"));
    CHECK(b->item(x, {0, 0}) == 2);
  }
}

TEST_CASE("a configured function may swap its inputs, repeat a result, and run a window") {
  const sb::info<s32> row{{4}};
  for (const sb::backend* b : backends(both_shapes)) {
    const auto x = b->upload({1, 2, 3, 4});
    const auto y = b->upload({5, 6, 7, 8});
    const auto swap = b->configure([](auto p, auto q) { return std::pair(q, p); }, row, row);
    swap.run({x, y}, x, y, {.window = {{1}, {3}}});
    CHECK((b->download(x) == xt::xarray<s32>{1, 6, 7, 4}));
    CHECK((b->download(y) == xt::xarray<s32>{5, 2, 3, 8}));

    const auto twice = b->configure([](auto p) { return std::array{-p, -p}; }, row);
    twice.run({x, y}, x);
    CHECK((b->download(x) == xt::xarray<s32>{-1, -6, -7, -4}));
    CHECK((b->download(y) == xt::xarray<s32>{-1, -6, -7, -4}));
  }
}

TEST_CASE("configure builds every kernel, and running builds none") {
  const sb::opencl gpu(device().device(), {.cache_dir = ""});
  const auto stages = [](auto x) {
    return std::tuple(sb::sum(x, {0}), sb::max(x, {1}), sb::transpose(x) * 2);
  };
  const auto program = gpu.configure(stages, sb::info<s32>{{40, 50}});
  const s64 built = gpu.programs().compiled;
  CHECK(built > 1);

  const auto x = gpu.upload(generate<s32>({40, 50}, [](s64 i) { return i; }));
  const std::tuple outs(gpu.empty<s64>({50}), gpu.empty<s32>({40}), gpu.empty<s32>({50, 40}));
  program.run(outs, x);
  CHECK(gpu.programs().compiled == built);
  CHECK(gpu.item(get<0>(outs), {1}) == 39'040);
  CHECK(gpu.item(get<1>(outs), {1}) == 99);
  CHECK(gpu.item(get<2>(outs), {1, 2}) == 202);
}
