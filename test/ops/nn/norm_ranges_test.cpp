// Norms of rows that are flat, or whose squares leave the range of their dtype.
#include <cmath>
#include <limits>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

constexpr float eps = 1e-5F;

template <class T>
sb::tensor<T> exactly(const sb::expr<T>& x) {
  return oracle().eval(x);
}

TEMPLATE_TEST_CASE("layer_norm of a flat row is zero", "", float, double) {
  using T = TestType;
  const auto levels = tensor<T>({T(1000.1), T(-0.3), T(1e30), std::numeric_limits<T>::max()});
  for (const s64 length : {3, 768, 20'001}) {
    const auto x = exactly<T>(sb::broadcast_to(sb::expand_dims(levels, 1), {4, length}) * 1);
    check({{"flat", sb::abs(sb::layer_norm(x, {1}, eps)), exactly(sb::zeros<T>(x.shape()))}},
          length == 768 ? both_shapes : styles{style::gpu});
  }
}

TEST_CASE("norms of a huge row have their true values") {
  const auto x = tensor<float>({3e19F, -3e19F, 3e38F, -3e38F}, {2, 2});
  const auto units = tensor<float>({1, -1, 1, -1}, x.shape());
  check({{"layer", sb::layer_norm(x, {1}, eps), units}, {"rms", sb::rms_norm(x, {1}, eps), units}},
        both_shapes);
  for (const sb::backend* on : backends()) {
    const auto y = sb::l2_normalize(on->upload(x), {1}, eps) * on->upload(units);
    CHECK(on->item(sb::max(sb::abs(y - 0.70710678F))) < 1e-7F);
  }
}

// Without `eps` a norm does not depend on the scale of its row, and a power of two is exact.
TEMPLATE_TEST_CASE("a row has the same norm at any scale, beside any other", "", sb::bfloat16,
                   float, double) {
  using T = TestType;
  constexpr int reach = sizeof(T) == 8 ? 8 : 1;
  const std::vector<int> powers{0, 0, 120, 0, 0, 0, 0, 0, 0, -100, 50, 0, 64, -70, 70, 0, 0, 0, 0};
  const s64 length = sizeof(T) == 4 ? GENERATE(5, 100, 5001, 40'000) : 100;
  const sb::shape shape{std::ssize(powers), length};
  const auto row = generate<T>({length}, [](s64 i) { return double(i * 37 % 101 - 31) / 16; });
  const auto x = generate<T>(shape, [&](s64 i) {
    return std::ldexp(static_cast<double>(row.data()[i % length]), powers[i / length] * reach);
  });
  const auto each = [&](const sb::expr<T>& y) { return exactly<T>(sb::broadcast_to(y, shape)); };
  check({{"layer", sb::layer_norm(x, {1}, 0), each(sb::layer_norm(row, {0}, 0))}}, both_shapes);
  check({{"rms", sb::rms_norm(x, {1}, 0), each(sb::rms_norm(row, {0}, 0))}}, both_shapes);
  if (length != 100) return;
  const auto columns = exactly<T>(sb::transpose(x));
  check({{"l2", sb::l2_normalize(x, {1}, 0), each(sb::l2_normalize(row, {0}, 0))},
         {"down columns", sb::transpose(sb::layer_norm(columns, {0}, 0)),
          each(sb::layer_norm(row, {0}, 0))}});
}

TEST_CASE("a row that is nearly flat keeps the bits of the plain formula") {
  const auto x = generate<float>({3, 768}, [](s64 i) { return i % 769 == 5 ? 1000.2 : 1000.1; });
  const auto plain =
      (x - sb::mean(x, {1}, sb::keepdims)) / sb::sqrt(sb::variance(x, {1}, sb::keepdims) + eps);
  check({{"layer", sb::layer_norm(x, {1}, eps), exactly(plain)}}, both_shapes);
}

TEST_CASE("a norm may take a gain alone") {
  const auto x = host::noise<float>({3, 20});
  const auto gain = host::noise<float>({20}, 2);
  check({{"rms", sb::rms_norm(x, {1}, eps, gain), exactly(sb::rms_norm(x, {1}, eps) * gain)},
         {"layer", sb::layer_norm(x, {1}, eps, -1.F), exactly(-sb::layer_norm(x, {1}, eps))}});
}

}  // namespace
