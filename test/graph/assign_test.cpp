// eval, assign, validate, configure and run.
#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;
namespace compute = boost::compute;

namespace {

using ints = xt::xarray<s32>;

sb::expr<s32> difference(const sb::expr<s32>& a, const sb::expr<s32>& b) { return a - b; }

void check_configured(const auto& b) {
  const sb::info<s32> square{{2, 2}};
  const auto subtract = b.configure(difference, square, square);
  const auto x = b.upload(ints{{1, 2}, {4, 8}});
  const auto y = b.upload(ints{{0, 1}, {1, 1}});
  const auto out = b.upload(ints{{9, 9}, {9, 9}});
  subtract.run(out, x, y, {.window = {.start = {1, 0}, .stop = {2, 1}}});
  CHECK((b.download(out) == ints{{9, 9}, {3, 9}}));
  subtract.run(out, x, y);
  CHECK((b.download(out) == ints{{1, 1}, {3, 7}}));
  subtract.run(x, x, sb::transpose(x));
  CHECK((b.download(x) == ints{{0, -2}, {2, 0}}));
  CHECK_THROWS_WITH(subtract.run(out, x, sb::slice(y, 0, 0, 1)), mentions("input 1"));
  CHECK_THROWS_WITH(subtract.run(out, x, y, {.window = {{0, 0}, {3, 1}}}), mentions("(3, 1)"));
  CHECK((b.download(out) == ints{{1, 1}, {3, 7}}));
}

}  // namespace

TEST_CASE("assign reads every input before it writes") {
  constexpr s64 n = 50'000;
  for (const sb::backend* b : backends(both_shapes)) {
    const auto x = b->upload(generate<s32>({n}, [](s64 i) { return i; }));
    const auto now = [&] { return sb::tensor<s32>(b->download_untyped(x.untyped())); };
    b->assign(x, sb::flip(x, 0));
    check_same_bits("reversed", now(), generate<s32>({n}, [](s64 i) { return n - 1 - i; }));
    b->assign(sb::slice(x, 0, 1, n), sb::slice(x, 0, 0, -1));
    check_same_bits("shifted", now(), generate<s32>({n}, [](s64 i) { return n - i - (i == 0); }));
    b->assign(x, x - sb::slice(x, 0, 0, 1));
    check_same_bits("less the first", now(),
                    generate<s32>({n}, [](s64 i) { return i ? 1 - i : 0; }));
    CHECK_THROWS_WITH(b->assign(sb::broadcast_to(x, {2, n}), x), mentions("overlaps itself"));
    CHECK_THROWS_WITH(b->assign(sb::slice(x, 0, 0, 2), x), mentions("(2)"));
  }
}

TEST_CASE("assign sees that sub-buffers overlap") {
  const sb::opencl& gpu = device(style::gpu);
  constexpr s64 n = 50'000;
  constexpr s64 shift = 1024;
  const auto x = gpu.upload(generate<s32>({n + shift}, [](s64 i) { return i; }));
  compute::buffer parent = x.buffer();
  const auto part = [&](std::size_t first) {
    return gpu.view<s32>(parent.create_subbuffer(CL_MEM_READ_WRITE, 4 * first, 4 * n), {n});
  };
  const auto later = part(shift);
  gpu.assign(later, part(0));
  check_same_bits("moved", sb::tensor<s32>(gpu.download_untyped(later.untyped())),
                  generate<s32>({n}, [](s64 i) { return i; }));
}

TEST_CASE("an expression reads its tensors when it is evaluated, and eval never aliases") {
  for (const sb::backend* b : backends()) {
    const auto x = b->upload(ints{1, 2});
    const sb::expr<s32> same = x;
    const auto [first, second] = b->eval(same, same);
    b->assign(x, b->upload(ints{3, 4}));
    b->assign(first, b->upload(ints{5, 6}));
    CHECK((b->download(b->eval(same)) == ints{3, 4}));
    CHECK((b->download(second) == ints{1, 2}));
  }
}

TEST_CASE("validate answers without memory, programs or exceptions") {
  const s64 built = device().programs().compiled;
  for (const sb::backend* b : backends()) {
    const sb::status fine =
        b->validate(difference, sb::info<s32>{{s64{1} << 40, 1}}, sb::info<s32>{{3}});
    CHECK(fine);
    CHECK(fine.shape() == sb::shape{s64{1} << 40, 3});
    const sb::status bad = b->validate(difference, sb::info<s32>{{2}}, sb::info<s32>{{3}});
    CHECK_FALSE(bad);
    CHECK_THAT(bad.message(), mentions("subtract") && mentions("(2)") && mentions("(3)"));
  }
  CHECK(device().programs().compiled == built);
}

TEST_CASE("a configured function runs on any tensors of its shapes") {
  check_configured(cpu());
  check_configured(device());
}

TEST_CASE("configure builds, so that run does not") {
  const sb::opencl gpu(device().queue(), {.cache_dir = ""});
  const sb::info<s32> square{{2, 2}};
  const auto subtract = gpu.configure(difference, square, square);
  CHECK(gpu.programs().compiled == 1);
  const auto out = gpu.empty<s32>({2, 2});
  subtract.run(out, gpu.upload(ints{{1, 2}, {3, 4}}), gpu.upload(ints{{1, 1}, {1, 1}})).wait();
  CHECK(gpu.programs().compiled == 1);
  CHECK((gpu.download(out) == ints{{0, 1}, {2, 3}}));
}
