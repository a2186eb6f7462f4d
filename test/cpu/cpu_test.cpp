// `sb::cpu` on tensors of many tiles, with every kind of vector and any number of threads.
#include <cfenv>
#include <random>

#include "check/caller.hpp"
#include "harness/harness.hpp"

using namespace test;

namespace {

/// Half of the floats are so small that their products are subnormal.
template <class T>
sb::tensor<T> noise(const sb::shape& shape) {
  std::mt19937 random(static_cast<unsigned>(shape.count()));
  return generate<T>(shape, [&](s64) {
    const auto bits = static_cast<s32>(random());
    if constexpr (sb::integer<T>) return static_cast<T>(bits);
    return static_cast<T>(static_cast<float>(bits) * (bits % 2 == 0 ? 0x1p-29F : 0x1p-98F));
  });
}

template <class T>
void add_pixel_work(subjects& all, s64 channels) {
  const auto pixels = noise<T>({211, 333, channels});
  const auto planes = noise<T>({channels, 211, 333});
  all.emplace_back("a gain for each channel", pixels * noise<T>({channels}));
  all.emplace_back("channels flipped", sb::flip(pixels, 2));
  all.emplace_back("pixels to planes", sb::transpose(pixels, {2, 0, 1}) + planes);
  all.emplace_back("planes to pixels", sb::transpose(planes, {1, 2, 0}));
  all.emplace_back("a channel more", sb::concatenate(2, pixels, noise<T>({211, 333, 1})));
}

subjects large_work() {
  const auto x = noise<float>({3, 20, 57, 61});
  const auto rows = noise<float>({7, 50'001});
  subjects all{{"a chain", sb::exp(x) * x * x - 0.1F},
               {"a transpose", -sb::transpose(x)},
               {"a sum of everything", sb::sum(rows * rows)},
               {"sums of long columns", sb::sum(sb::reshape(rows, {-1, 7}), {0})},
               {"softmax of long rows", sb::softmax(rows, 1)},
               {"softmax of channels", sb::softmax(x, 1)},
               {"layer_norm", sb::layer_norm(x, {2, 3}, 1e-5F)},
               {"argmax", sb::argmax(rows, 1)},
               {"lrn", sb::lrn(x)},
               {"max_pool", sb::max_pool(x, {.axes = {2, 3}, .size = {3, 3}, .stride = {2, 2}})},
               {"avg_pool", sb::avg_pool(x, {.axes = {1, 2}, .size = {2, 4}, .before = {1, 2}})},
               {"a product", sb::sum(noise<float>({70, 1, 90}) * noise<float>({80, 90}), {2})}};
  add_pixel_work<u8>(all, 3);
  add_pixel_work<float>(all, 3);
  add_pixel_work<s16>(all, 2);
  add_pixel_work<double>(all, 4);
  return all;
}

void check_large_work(const sb::cpu& on, const std::string& mode = {}) {
  static const subjects all = large_work();
  for (const subject& s : all) {
    std::fenv_t saved{};
    std::fegetenv(&saved);
    if (!mode.empty()) sb::check::set_float_mode(mode);
    const auto before = sb::check::float_mode_fingerprint();
    const sb::detail::array got = on.eval_untyped({s.value})[0];
    const auto after = sb::check::float_mode_fingerprint();
    std::fesetenv(&saved);
    CHECK(after == before);
    check_same_bits(s.label, got, oracle().eval_untyped({s.value})[0]);
  }
}

}  // namespace

TEST_CASE("threads and vectors change no bit") {
  using enum sb::vectors;
  for (const auto& [threads, unit] : {std::pair{1, wide}, {2, narrow}, {3, none}, {16, wide}}) {
    INFO(threads << " threads, and vectors of kind " << static_cast<int>(unit));
    check_large_work(sb::cpu({.threads = threads, .vectors = unit}));
  }
}

TEST_CASE("the caller's float mode reaches no thread") {
  for (const char* mode : {"flush-to-zero", "upward"}) {
    INFO(mode);
    check_large_work(sb::cpu({.threads = 3}), mode);  // Its threads start under that mode.
  }
}

TEST_CASE("outputs that are too large for the caches are written whole, at any address") {
  const sb::cpu cpu({.threads = 2});
  const auto pixels = noise<u8>({3001, 4001, 3});
  const auto around = cpu.empty<u8>({pixels.size() + 2});
  const auto out = sb::reshape(sb::slice(around, 0, 1, -1), pixels.shape());
  for (const sb::expr<u8>& x : {~pixels, sb::flip(sb::expr<u8>(pixels), 2)}) {
    cpu.assign(around, 7);
    cpu.assign(out, x);
    check_same_bits("the output", out, oracle().eval(x));
    CHECK(cpu.item(around, {0}) == 7);
    CHECK(cpu.item(around, {-1}) == 7);
  }
}

TEST_CASE("the number of threads is checked") {
  CHECK(sb::cpu().threads() == 1);
  CHECK(sb::cpu({.threads = 5}).threads() == 5);
  CHECK(sb::cpu({.threads = 0}).threads() >= 1);
  CHECK_THROWS_WITH(sb::cpu({.threads = -1}), mentions("threads") && mentions("-1"));
}
