// The host adds a bias and a residual to a product's sums, and clamps them, while they are in
// registers.
#include "harness/formulas.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Most values are zeros of either sign, so that many sums are too.
class random_epilogue {
 public:
  explicit random_epilogue(unsigned seed) : random_(seed) {}

  s64 one_of(std::initializer_list<s64> all) { return all.begin()[random_() % all.size()]; }

  sb::tensor<float> values(const sb::shape& shape, bool are_finite = false) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr std::array all{0.F,      -0.F,      -0.F,
                             1.5F,     -1e-30F,   -7.F,
                             infinity, -infinity, -std::numeric_limits<float>::quiet_NaN()};
    auto x = oracle().empty<float>(shape);
    std::generate_n(x.data(), x.size(),
                    [&] { return all[random_() % (are_finite ? 6 : all.size())]; });
    return x;
  }

  /// Checks some steps after `product(x, w)`, also in place of the residual and with frozen
  /// weights.
  void check(const sb::tensor<float>& x, const sb::tensor<float>& w, auto product) {
    const sb::expr<float> sums = product(x, w);
    const auto bias = values({sums.shape()[sums.rank() - 1]});
    const auto residual = values(sums.shape());
    const auto lowest = values({});
    const float highest = *values({}).data();
    const auto steps = static_cast<unsigned>(random_() % 64);
    CAPTURE(steps, *lowest.data(), highest);
    const auto layer = [&](sb::expr<float> y, const sb::expr<float>& added) {
      if ((steps & 1) != 0) y = y + bias;
      if ((steps & 2) != 0) y = added + y;
      const sb::expr<float> unclamped = y;
      if ((steps & 4) != 0) y = sb::maximum(y, lowest);
      if ((steps & 8) != 0) y = sb::minimum(highest, y);
      if (steps >> 4 == 2) y = -y;
      if (steps >> 4 == 3) y = y * unclamped;
      return y;
    };
    const auto wanted = oracle().eval(layer(sums, residual));
    for (const sb::cpu& on : hosts()) {
      check_same_bits("new", on.eval(layer(sums, residual)), wanted);
      const auto out = on.eval(sb::flip(sb::flip(residual, 0), 0));
      on.assign(out, layer(sums, out));
      check_same_bits("in place", out, wanted);
      const auto f =
          on.configure([&](auto given) { return layer(product(given, on.freeze(w)), residual); },
                       sb::info<float>{x.shape()});
      const auto y = on.empty<float>(sums.shape());
      f.run(y, x);
      check_same_bits("frozen", y, wanted);
    }
  }

 private:
  static const std::array<sb::cpu, 4>& hosts() {
    static const auto all = varied_hosts();
    return all;
  }

  std::mt19937 random_;
};

}  // namespace

TEST_CASE("what follows a matrix product keeps signed zeros, infinities and NaN") {
  for_each_seed(1000, [](unsigned seed) {
    random_epilogue random(seed);
    const s64 terms = random.one_of({1, 2, 5, 513});
    const s64 rows = random.one_of({1, 3, 7, 8, 17, 50});
    const s64 columns = random.one_of({16, 17, 24, 39, 58, 64, 131});
    CAPTURE(rows, terms, columns);
    const bool is_batch = random.one_of({0, 1}) == 1;
    const auto a = random.values({2, rows, terms}, true);
    const auto b =
        random.values(is_batch ? sb::shape{2, terms, columns} : sb::shape{terms, columns}, true);
    random.check(a, b, [](const auto& x, const auto& w) { return sb::matmul(x, w); });
  });
}

TEST_CASE("so does what follows a depthwise convolution") {
  for_each_seed(500, [](unsigned seed) {
    random_epilogue random(seed);
    const s64 channels = random.one_of({8, 16, 20, 33, 2100});
    const s64 width = random.one_of({1, 2, 9, 15});
    // Less work than this would be done as a matrix product.
    const s64 height = random.one_of({1, 2}) + 2000 / (channels * width);
    CAPTURE(channels, height, width);
    const auto image = random.values({1, height, width, channels}, true);
    const auto filters = random.values({1, 3, 3, channels}, true);
    const sb::conv_options options{.before = {1, 1}, .after = {1, 1}, .groups = channels};
    random.check(image, filters, [&](const auto& x, const auto& w) {
      const auto y =
          sb::conv(sb::transpose(x, {0, 3, 1, 2}), sb::transpose(w, {3, 0, 1, 2}), options);
      return sb::transpose(y, {0, 2, 3, 1});
    });
  });
}
