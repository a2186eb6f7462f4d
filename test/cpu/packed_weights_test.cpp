// The host packs frozen weights, and has loops of its own for each of their dtypes and for few
// rows.
#include "harness/formulas.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

class random_layer {
 public:
  explicit random_layer(unsigned seed) : seed_(seed), random_(seed) {}

  /// Calls `with` on values of the dtypes of the input and of the weights.
  void with_dtypes(auto with) {
    switch (one_of({0, 0, 1, 2, 3, 4, 5, 6, 7})) {
      case 0: return with(float{}, float{});
      case 1: return with(float{}, sb::half{});
      case 2: return with(float{}, sb::bfloat16{});
      case 3: return with(float{}, s8{});
      case 4: return with(u8{}, s8{});
      case 5: return with(s8{}, s8{});
      case 6: return with(s8{}, u8{});
      default: return with(u8{}, u8{});
    }
  }

  template <class X, class W>
  void check_matmul() {
    const s64 rows = one_of({1, 1, 2, 3, 5, 6, 7, 9, 20});
    const s64 terms = near({2, 16, 64, 512, 1024});
    const s64 columns = near({8, 16, 32, 48, 64, 130});
    const bool is_transposed = one_of({0, 1}) == 1;
    CAPTURE(rows, terms, columns, is_transposed);
    const sb::shape stored = is_transposed ? sb::shape{columns, terms} : sb::shape{terms, columns};
    check<X, W>({rows, terms}, stored, [&](auto x, auto w) {
      return sb::matmul<sum<X>>(x, is_transposed ? sb::transpose(w) : w);
    });
  }

  template <class X, class W>
  void check_conv() {
    const bool is_depthwise = one_of({0, 0, 1}) == 1;
    const s64 groups = is_depthwise ? near({4, 8, 16, 32}) : one_of({1, 1, 2});
    const s64 channels = is_depthwise ? 1 : near({2, 16, 64});
    const s64 filters = is_depthwise ? 1 : near({8, 24, 48});
    const s64 taps = is_depthwise ? one_of({1, 2, 3, 3, 5, 5, 7}) : one_of({1, 3, 3, 5});
    const s64 stride = one_of({1, 1, 2});
    const s64 margin = one_of({0, taps / 2, taps});
    const s64 dilation = one_of({1, 1, 1, 2});
    const s64 span = (taps - 1) * dilation;
    const sb::shape image{one_of({1, 2}), span + near({2}), span + near({2, 8, 17}),
                          groups * channels};
    INFO(sb::format("{} by {} filters of {} taps in {} groups, stride {}, dilation {}, padding {}",
                    image.str(), filters, taps, groups, stride, dilation, margin));
    const sb::conv_options options{.stride = {stride, stride},
                                   .before = {margin, margin},
                                   .after = {margin, margin},
                                   .dilation = {dilation, dilation},
                                   .groups = groups};
    check<X, W>(image, {groups * filters, channels, taps, taps}, [&](auto x, auto w) {
      return sb::transpose(sb::conv<sum<X>>(sb::transpose(x, {0, 3, 1, 2}), w, options),
                           {0, 2, 3, 1});
    });
  }

 private:
  template <class X>
  using sum = std::conditional_t<sb::floating<X>, float, s32>;

  s64 one_of(std::initializer_list<s64> all) { return all.begin()[random_() % all.size()]; }

  s64 near(std::initializer_list<s64> edges) {
    const s64 edge = one_of(edges);
    return edge + one_of({-1, 0, 0, 1});
  }

  /// Both with the weights frozen, and where they lie.
  template <class X, class W>
  void check(const sb::shape& input, const sb::shape& weights, auto product) {
    const auto layer = [&](const sb::expr<X>& x, const sb::expr<W>& w) {
      if constexpr (sb::floating<X> && sb::integer<W>) {
        return sb::relu(product(x, sb::dequantize(w, 0.3F, 2)) + 1);
      } else {
        return sb::relu(product(x, w) + 1);
      }
    };
    const auto x = noise<X>(input, 2 * seed_);
    const auto w = noise<W>(weights, 2 * seed_ + 1);
    const auto wanted = oracle().eval(layer(x, w));
    for (const sb::cpu& on : hosts()) {
      check_same_bits("in place", on.eval(layer(x, w)), wanted);
      const auto f =
          on.configure([&](auto given) { return layer(given, on.freeze(w)); }, sb::info<X>{input});
      const auto y = on.empty<sum<X>>(f.shape(0));
      f.run(y, x);
      check_same_bits("frozen", y, wanted);
    }
  }

  static const std::array<sb::cpu, 4>& hosts() {
    static const auto all = varied_hosts();
    return all;
  }

  unsigned seed_;
  std::mt19937 random_;
};

}  // namespace

TEST_CASE("a matrix of weights gives the oracle's bits, in each dtype and for any rows") {
  for_each_seed(600, [](unsigned seed) {
    random_layer layer(seed);
    layer.with_dtypes([&]<class X, class W>(X, W) { layer.check_matmul<X, W>(); });
  });
}

TEST_CASE("filters give the oracle's bits on an image with its channels last") {
  for_each_seed(300, [](unsigned seed) {
    random_layer layer(seed);
    layer.with_dtypes([&]<class X, class W>(X, W) { layer.check_conv<X, W>(); });
  });
}
