// How graphs are cut into kernels, and the shortcuts that kernels take.
#include <sstream>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

TEST_CASE("element-wise work fuses, also round a window, and reads each input once") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto frame = gpu.empty<u8>({2, 8, 16, 16});
    const auto dark = gpu.empty<u8>({16, 16});
    const auto x = sb::cast<float>(sb::subtract(frame, dark, sb::saturate)) / 255.F;
    const sb::explanation plan = gpu.explain(x * x - sb::abs(x));
    CHECK(plan.kernel_count() == 1);
    CHECK(plan.bytes_read() == frame.size() + dark.size());
    CHECK(plan.bytes_written() == 4 * frame.size());
    CHECK(gpu.explain(sb::cast<sb::half>(sb::lrn(x) * 2.F)).kernel_count() == 1);
    CHECK(gpu.explain(x, x > 0.5F, ~frame).kernel_count() == 1);
    CHECK(gpu.explain(sb::pad(sb::transpose(x), 0, 1, 2, 0.F) + 1.F).kernel_count() == 1);
    CHECK(gpu.explain(sb::slice(x, 0, 0, 0)).kernel_count() == 0);

    CHECK_THAT(gpu.explain(sb::exp(x)).source(), mentions("sb_exp") && !mentions("sb_log"));
    CHECK_THAT((std::ostringstream() << plan).str(),
               mentions("kernels: 1") && mentions("__kernel"));
  }
}

TEST_CASE("explain counts the elements that are read, not the tensors that hold them") {
  const sb::opencl& gpu = device();
  const sb::expr<float> table = gpu.empty<float>({30522, 384});
  const auto rows = [&](s64 first, s64 stop) { return sb::slice(table, 0, first, stop); };
  const auto floats_read = [&](const auto& x) { return gpu.explain(x).bytes_read() / 4; };
  CHECK(gpu.explain(rows(5, 6) + 1.F).bytes_moved() == 3072);
  CHECK(floats_read(rows(5, 6) + rows(30000, 30001)) == 2 * 384);
  CHECK(floats_read(rows(0, 10) + rows(1, 11)) == 11 * 384);
  CHECK(floats_read(-sb::slice(table, 1, 0, 384, 128)) == 30522 * 3);
  CHECK(floats_read(sb::broadcast_to(rows(7, 8), {100, 384})) == 384);
  CHECK(floats_read(sb::sum(rows(2, 4), {1})) == 2 * 384);
  CHECK(floats_read(sb::slice(sb::reshape(sb::transpose(table), {-1}), 0, 30520, 30527)) == 7);
  CHECK(floats_read(sb::slice(sb::pad(table, 0, 4, 0, 0.F), 0, 0, 6)) == 2 * 384);
  CHECK(floats_read(sb::slice(sb::pad(table, 0, 4, 0, 0.F), 0, 0, 3)) == 0);
  CHECK(floats_read(sb::slice(sb::max_pool(table, {.axes = {0}, .size = {3}}), 0, 9, 11)) ==
        4 * 384);
}

TEST_CASE("a new size, offset or scalar builds nothing") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto source = [&](s64 rows, s64 columns, s64 first, float scale) {
      const auto x = sb::slice(gpu.empty<float>({rows, columns}), 0, first, sb::end);
      return gpu.explain(x * scale - gpu.empty<float>({columns})).source();
    };
    CHECK(source(100, 512, 1, 2.F) == source(37, 1024, 5, 0.3F));
  }
}

TEST_CASE("a graph that is too deep or too wide for one kernel is split", "[slow]") {
  const sb::opencl& gpu = device(style::gpu);
  const auto x = gpu.upload(tensor<s32>({1, 2, 3}));
  sb::expr<s32> deep = x;
  for (int i = 0; i < 20'000; ++i) deep = deep + x;
  CHECK(gpu.explain(deep).kernel_count() > 1);
  CHECK((gpu.download(gpu.eval(deep)) == xt::xarray<s32>{20'001, 40'002, 60'003}));

  sb::expr<s32> wide = x;
  for (s32 i = 1; i <= 300; ++i) wide = wide + gpu.upload(tensor<s32>({i, -i, 1}));
  CHECK(gpu.explain(wide).kernel_count() > 1);
  CHECK((gpu.download(gpu.eval(wide)) == xt::xarray<s32>{45'151, -45'148, 303}));
}

TEST_CASE("indices pass 2^31", "[slow]") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto rows = gpu.upload(generate<u8>({65536, 1}, [](s64 i) { return i % 251; }));
    const auto columns = gpu.upload(generate<u8>({1, 32769}, [](s64 j) { return j % 241; }));
    const auto check_end = [&](const auto& whole) {
      const auto got =
          gpu.download(gpu.eval(sb::slice(sb::reshape(whole, {-1}), 0, -65536, sb::end)));
      CHECK(got[0] == 21);
      CHECK(got[65535] == 47);
    };
    check_end(rows - columns);
    if (gpu.device().max_memory_alloc_size() >= u64{65536} * 32769) {
      check_end(gpu.eval(rows - columns));
    } else {
      WARN("skipped storing all of it: the device's buffers are too small");
    }
  }
}

TEST_CASE("a shared divisor gives IEEE's quotients", "[slow]") {
  // The quotients nearest to a midpoint m / 2^25: those with a 2^25 = m b +- 1.
  std::vector<float> dividends;
  std::vector<float> divisors;
  for (u64 b = (1 << 24) - 1; b > 1 << 23; b -= 1234) {
    u64 inverse = b;
    for (int step = 0; step < 4; ++step) inverse *= 2 - b * inverse;
    const auto near = [&](u64 m) { return static_cast<float>((m % (1 << 25) * b + 1) >> 25); };
    dividends.insert(dividends.end(), {near(inverse), -near(-inverse), 0.F, -0.F});
    divisors.push_back(static_cast<float>(b));
  }
  const float infinity = std::numeric_limits<float>::infinity();
  const std::vector edges{0.F,  0x1p-149F, 0x1.8p-126F, 0x1.234p-90F, 0x1.00001p-30F, 3.F,
                          -7.F, 0x1.fp29F, 0x1.ffp89F,  0x1.fp127F,   infinity,       -0.F};
  for (const float a : edges) {
    for (const float b : edges) {
      dividends.insert(dividends.end(), {a, -a, 1.F, a / 3});
      divisors.push_back(b);
    }
  }
  const auto a = tensor(dividends, {divisors.size(), 4});
  const auto b = tensor(divisors, {divisors.size(), 1});
  const auto pixels = generate<u16>({1, 64}, [](s64 i) { return i * 1039; });
  // Longer rows make blocks run along them.
  check({{"floats", cpu().eval(sb::concatenate(1, a, a, a, a)) / b},
         {"pixels", sb::cast<float>(pixels) / b}},
        {style::gpu});
}

TEST_CASE("lrn's power is pow, for any base") {
  const auto x = generate<float>({1, 1, 4096}, [](s64 i) {
    return std::ldexp(static_cast<float>(i % 61), static_cast<int>(i / 28) - 80);
  });
  for (const auto& [beta, bias] : {std::pair{0.6F, 1.F}, {2.F, 0.F}, {-3.F, -5.F}, {30.F, 0.5F}}) {
    const auto wanted = cpu().eval(x / sb::pow(x * x + bias, beta));
    check({{"lrn", sb::lrn(x, {.size = 1, .alpha = 1, .beta = beta, .bias = bias}), wanted}},
          both_shapes);
  }
}
