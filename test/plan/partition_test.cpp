// What the planner stores, what that costs in memory, and which stages share a program.
#include <set>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

sb::expr<float> layer(const sb::expr<float>& x, const sb::tensor<float>& w) {
  return x + sb::relu(sb::sum(sb::reshape(x, {x.shape()[0], 1, -1}) * w, {2}));
}

sb::expr<float> layers(int count, sb::expr<float> x, const sb::tensor<float>& w) {
  for (int i = 0; i < count; ++i) x = layer(x, w);
  return x;
}

/// The different programs that `f` needs over lengths from 1 to 2048: all short ones, and then odd
/// and even ones in turn.
std::size_t programs_over_lengths(const sb::opencl& gpu, const auto& f) {
  std::set<std::string> sources;
  for (s64 length = 1; length <= 2048; length += length < 130 ? 1 : 7)
    sources.insert(gpu.explain(f(length)).source());
  return sources.size();
}

}  // namespace

TEST_CASE("a costly operand is stored under a broadcast or a window, and a cheap one is not") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto image = gpu.empty<float>({2048, 2048});
    const auto row = gpu.empty<float>({2048});
    const sb::explanation costly = gpu.explain(image * sb::pow(row, 2.2F));
    CHECK(costly.kernel_count() == 2);
    CHECK(costly.temporary_bytes() == 4 * row.size());
    CHECK(gpu.explain(image * (row + 1.F)).kernel_count() == 1);

    const sb::pool_options window{.axes = {0, 1}, .size = {5, 5}};
    CHECK(gpu.explain(sb::max_pool(sb::tanh(image), window)).kernel_count() == 2);
    CHECK(gpu.explain(sb::max_pool(-image, window)).kernel_count() == 1);
  }
}

TEST_CASE("equal layers share their programs, and cost what each does alone") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto x = gpu.empty<float>({128, 256});
    const auto w = gpu.empty<float>({256, 256});
    const sb::explanation one = gpu.explain(layer(x, w));
    const sb::explanation sixteen = gpu.explain(layers(16, x, w));
    CHECK(sixteen.program_count() <= 2 * one.program_count());
    CHECK(sixteen.bytes_read() <= 16 * one.bytes_read());
    CHECK(sixteen.temporary_bytes() <= 2 * 4 * x.size());
  }
  const auto x = generate<float>({8, 32}, [](s64 i) { return i % 7 - 3; });
  const auto w =
      generate<float>({32, 32}, [](s64 i) { return static_cast<float>(i % 11 - 5) / 64; });
  check({{"sixteen layers", layers(16, x, w)}}, both_shapes);
}

TEST_CASE("lengths share programs") {
  for (const style how : both_shapes) {
    const sb::opencl& gpu = device(how);
    const auto floats = gpu.empty<float>({12 * 2048});
    const auto halves = gpu.empty<sb::half>({12 * 2048});
    const auto part = [](const auto& all, const sb::shape& shape) {
      return sb::reshape(sb::slice(all, 0, 0, shape.count()), shape);
    };
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::softmax(part(floats, {12, n}), 1);
          }) <= 12);
    CHECK(programs_over_lengths(gpu, [&](s64 n) { return sb::softmax(part(halves, {n}), 0); }) <=
          12);
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::softmax(part(floats, {n, 12}), 0);
          }) <= 12);
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::layer_norm(part(floats, {8, n}), {1}, 1e-5F, part(floats, {n}), 0.5F);
          }) <= 12);

    const auto large = gpu.empty<float>({2048 * 768});
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::matmul(part(large, {n, 768}), part(large, {768, 768}));
          }) <= 12);
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::matmul(part(large, {64, n}), part(large, {n, 64}));
          }) <= 12);
    CHECK(programs_over_lengths(gpu, [&](s64 n) {
            return sb::matmul(part(large, {64, 64}), part(large, {64, n}));
          }) <= 12);
  }
}

TEST_CASE("the lengths at both ends of a shared program give the oracle's bits") {
  for (const s64 length : {1, 2, 3, 16, 17, 64, 65, 255, 256, 257, 1025, 2047}) {
    const auto x =
        generate<float>({3, length}, [](s64 i) { return static_cast<float>(i * 37 % 101) / 9; });
    check({{sb::format("softmax of {}", length), sb::softmax(x, 1)}}, both_shapes);
  }
}
