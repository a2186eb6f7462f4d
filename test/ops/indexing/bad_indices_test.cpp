// An index outside its axis is an error on every backend, and no other index ever is.
#include <limits>
#include <thread>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

template <class I>
sb::tensor<I> zeros_but_last(s64 count, I last) {
  return generate<I>({count}, [&](s64 i) { return i == count - 1 ? last : I{0}; });
}

}  // namespace

TEST_CASE("a bad index names its operator, and the backend goes on working") {
  for (const sb::backend* on : backends(both_shapes)) {
    const auto x = on->upload({10.F, 20.F, 30.F});
    const auto refuses = [&](const auto& y, const std::string& message) {
      CHECK_THROWS_WITH(on->download(y), mentions(message));
      CHECK_NOTHROW(on->finish());
    };
    for (const s64 count : {1, 17, 1000}) {
      refuses(sb::take(x, on->upload(zeros_but_last<s64>(count, 3)), 0),
              "take: index 3 is out of range; it must be from -3 to 2");
      refuses(sb::take(x, on->upload(zeros_but_last<s64>(count, -4)), 0), "take: index -4");
    }
    const auto bad = on->upload(zeros_but_last<s32>(40, std::numeric_limits<s32>::min()));
    refuses(sb::take(x, on->upload({u64{1} << 63}), 0), "take: index");
    refuses(sb::take(x, on->upload({s64{1} << 32}), 0), "take: index 4294967296");
    refuses(sb::take_along_axis(x, bad, 0), "take_along_axis: index -2147483648");
    refuses(sb::where(sb::constant(false), sb::take(x, bad, 0), 1.F), "take: index");
    refuses(sb::take(sb::constant(1.F, {3}), bad, 0), "take: index");
    refuses(sb::sum(sb::take(x, bad, 0)), "take: index");
    refuses(sb::scatter(x, bad, 1.F, 0), "scatter: index");
    refuses(sb::bincount(bad, 3), "bincount: index -2147483648");
    refuses(sb::bincount(on->upload({-1}), 3),
            "bincount: index -1 is out of range; it must be from 0 to 2");
    CHECK(on->item(sb::take(x, sb::constant(s64{-1}), 0)) == 30);
  }
}

TEST_CASE("what lies beside the indices, or past a block's end, is never taken for one") {
  const auto x = host::noise<float>({7});
  const auto framed = generate<s32>(
      {9, 40}, [](s64 i) { return i % 40 >= 3 && i % 40 < 22 && i >= 40 ? i % 7 : 1000; });
  const auto good = sb::slice(sb::slice(framed, 1, 3, 22), 0, 1, 9);
  const auto y = sb::take(x, good, 0);
  check({{"a crop", y},
         {"transposed", sb::transpose(y)},
         {"reshaped", sb::reshape(sb::transpose(y), {4, 38})},
         {"computed", sb::take(x, sb::arange<s64>(7) * 2 - 7, 0)},
         {"padded", sb::pad(y, 1, 3, 9, 0.F)},
         {"reduced", sb::sum(y, {1})},
         {"pooled", sb::max_pool(y, {.axes = {0, 1},
                                     .size = {3, 3},
                                     .stride = {2, 2},
                                     .before = {1, 1},
                                     .after = {1, 1}})}},
        both_shapes);
}

TEST_CASE("a device reports a bad index to whoever wants values that depend on it") {
  const sb::opencl gpu;
  const auto x = gpu.upload({10.F, 20.F, 30.F});
  const auto spoilt = [&] { return gpu.eval(sb::take(x, gpu.upload({5}), 0)); };
  const auto is_reported = mentions("take: index 5");

  const auto first = spoilt();
  const auto derived = gpu.eval(gpu.eval(first + 1.F) * 2.F);
  CHECK(gpu.item(gpu.eval(sb::take(x, gpu.upload({1}), 0))) == 20);
  CHECK_THROWS_WITH(gpu.download(derived), is_reported);
  CHECK_THROWS_WITH(gpu.download(derived), is_reported);
  CHECK_THROWS_WITH(gpu.download(first), is_reported);
  CHECK_THROWS_WITH(gpu.download(first + 1.F), is_reported);

  CHECK_THROWS_WITH(spoilt()(0), is_reported);
  CHECK_THROWS_WITH(gpu.map(spoilt()), is_reported);
  CHECK_NOTHROW(gpu.finish());

  spoilt();
  spoilt();
  CHECK_THROWS_WITH(gpu.finish(), is_reported);
  CHECK_NOTHROW(gpu.finish());

  SECTION("after another thread has heard of it") {
    const auto y = spoilt();
    std::thread([&] {
      try {
        gpu.finish();
      } catch (const sb::error&) {
      }
    }).join();
    CHECK_THROWS_WITH(gpu.download(y), is_reported);
  }

  SECTION("until the values are written again") {
    const auto y = gpu.eval(sb::take(x, gpu.upload({0, 5, 1, 2}), 0));
    gpu.assign(sb::slice(y, 0, 0, 2), 1.F);
    CHECK(y(1) == 1);
    CHECK_THROWS_WITH(gpu.download(y), is_reported);
    gpu.assign(y, y * 2.F);
    CHECK_THROWS_WITH(y(1), is_reported);
    gpu.assign(y, 7.F);
    CHECK(gpu.item(sb::sum(y)) == 28);
  }

  SECTION("on another queue, and through another backend") {
    const auto take = gpu.configure([&](const sb::expr<s32>& i) { return sb::take(x, i, 0); },
                                    sb::info<s32>{{1}});
    const auto out = gpu.empty<float>({1});
    take.run(out, gpu.upload({5}), {.queue = gpu.new_queue()});
    CHECK_THROWS_WITH(gpu.finish(), is_reported);
    const sb::opencl other(gpu.new_queue());
    CHECK_THROWS_WITH(other.download(spoilt() + 1.F), is_reported);
  }

  SECTION("after more runs than a page has records") {
    const auto old = spoilt();
    const auto index = gpu.upload({2});
    const auto out = gpu.empty<float>({1});
    for (int i = 0; i < 1100; ++i) gpu.assign(out, sb::take(x, index, 0));
    CHECK(gpu.item(out) == 30);
    CHECK_THROWS_WITH(gpu.download(old), is_reported);
  }

  SECTION("in the thread that made it") {
    int false_alarms = 0;
    std::thread innocent([&] {
      for (int i = 0; i < 50; ++i) try {
          gpu.download(sb::take(x, gpu.upload({1}), 0));
        } catch (const sb::error&) {
          ++false_alarms;
        }
    });
    for (int i = 0; i < 50; ++i) CHECK_THROWS_WITH(gpu.download(spoilt()), is_reported);
    innocent.join();
    CHECK(false_alarms == 0);
  }
}
