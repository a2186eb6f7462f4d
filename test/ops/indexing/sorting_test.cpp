// sort, argsort and top_k.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

template <class W>
bool is_before(W a, W b) {
  if constexpr (std::is_floating_point_v<W>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
    if (a == b) return std::signbit(a) && !std::signbit(b);
  }
  return a < b;
}

template <class T>
sb::tensor<s64> by_formula(const sb::tensor<T>& x, s64 axis, sb::sort_order order) {
  auto y = cpu().empty<s64>(x.shape());
  for (const std::vector<s64>& line : host::groups(x.shape(), {axis})) {
    const auto values = host::gather(x, line);
    std::vector<std::size_t> indices(line.size());
    std::iota(indices.begin(), indices.end(), 0);
    std::ranges::stable_sort(indices, [&](std::size_t a, std::size_t b) {
      return order == sb::ascending ? is_before(values[a], values[b])
                                    : is_before(values[b], values[a]);
    });
    for (std::size_t k = 0; k < line.size(); ++k) y.data()[line[k]] = static_cast<s64>(indices[k]);
  }
  return y;
}

/// Any bits, NaNs among them, with many values there more than once.
template <class T>
sb::tensor<T> with_ties(const sb::shape& shape) {
  std::mt19937_64 random(7);
  return generate<T>(shape, [&](s64) {
    const u64 pick = random() % static_cast<u64>(shape.count() / 4 + 2);
    return std::bit_cast<T>(
        static_cast<sb::detail::bits_t<T>>(pick * 0x9e3779b97f4a7c15 >> (64 - 8 * sizeof(T))));
  });
}

template <class T>
subject sorted(const sb::shape& shape, s64 axis, sb::sort_order order = sb::ascending) {
  const auto x = with_ties<T>(shape);
  return {sb::format("{} of {}", shape.str(), sb::any_dtype::of<T>().name()),
          sb::argsort(x, axis, order), by_formula(x, axis, order)};
}

}  // namespace

TEST_CASE("ties keep their order, and NaNs are the greatest") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const auto odd = tensor<float>({1, host::odd_nan, host::inf, nan, -host::inf});
  const auto [values, indices] = sb::top_k(odd, 3, 0);
  check({{"ties", sb::top_k(tensor<float>({5, 9, 5, 9, 5}), 3, 0).second, tensor<s64>({1, 3, 0})},
         {"NaNs", indices, tensor<s64>({1, 3, 2})},
         {"their bits", values, tensor<float>({host::odd_nan, nan, host::inf})},
         {"zeros", sb::sort(tensor<float>({0, -0.F, -1, 0, -0.F}), 0),
          tensor<float>({-1, -0.F, -0.F, 0, 0})}},
        both_shapes);
}

TEST_CASE("argsort is stable at every length") {
  check({sorted<float>({70, 3}, 1), sorted<float>({5, 100}, 1, sb::descending),
         sorted<float>({3, 1000}, 1), sorted<float>({2, 4500}, 1),
         sorted<float>({70'001}, 0, sb::descending), sorted<float>({4, 100, 3}, 1)},
        both_shapes);
}

TEST_CASE("argsort takes keys of every width") {
  check({sorted<s8>({5000}, 0), sorted<sb::half>({5000}, 0), sorted<s64>({4200}, 0),
         sorted<double>({3, 30}, 1, sb::descending)},
        both_shapes);
  using fixed = sb::qs8<4>;
  check({sorted<sb::bfloat16>({2, 30}, 1),
         sorted<u32>({2, 30}, 1),
         {"bool", sb::argsort(tensor<bool>({true, false, true, false}), 0),
          tensor<s64>({1, 3, 0, 2})},
         {"fixed point", sb::sort(tensor<fixed>({fixed(1), fixed(-2)}), 0),
          tensor<fixed>({fixed(-2), fixed(1)})}});
}

TEST_CASE("top_k of a long row is the start of its descending sort") {
  subjects all;
  const auto add = [&](const auto& x, s64 k) {
    all.emplace_back(sb::format("{} of {}", k, x.shape().str()), sb::top_k(x, k, -1).second,
                     cpu().eval(sb::slice(by_formula(x, 1, sb::descending), 1, 0, k)));
  };
  add(with_ties<float>({3, 9001}), 50);
  add(cpu().eval(sb::full<float>({3, 9001}, -host::inf)), 50);
  add(cpu().eval(sb::reshape(sb::arange<float>(3 * 9001), {3, 9001})), 50);
  check(all, both_shapes);

  // The least byte has the greatest key, which also pads the last group.
  all.clear();
  add(generate<u8>({1, 2051}, [](s64 i) { return i == 2050; }), 4);
  const auto x = with_ties<float>({2, 3000});
  all.emplace_back("argmax", sb::top_k(x, 1, 1).second, cpu().eval(sb::argmax(x, 1, sb::keepdims)));
  check(all);
}

TEST_CASE("a sort beside its argsort sorts once") {
  const auto x = device().empty<float>({10, 50});
  CHECK(device().explain(sb::sort(x, 1), sb::argsort(x, 1)).kernel_count() <= 4);
}

TEST_CASE("sorts refuse what does not fit, and take empty tensors") {
  const auto x = with_ties<float>({2, 3});
  CHECK_THROWS_WITH(sb::top_k(x, 4, 1), mentions("k is 4, but must be from 0 to 3"));
  CHECK_THROWS_WITH(sb::sort(x, 2), mentions("sort: axis 2"));
  CHECK_THROWS_WITH(sb::argsort(sb::constant(0, {s64{1} << 32}), 0), mentions("too long"));
  check({{"k of 0", sb::top_k(x, 0, 1).first, tensor<float>({}, {2, 0})},
         {"no rows", sb::sort(tensor<float>({}, {0, 5}), 1), tensor<float>({}, {0, 5})},
         {"rows of one", sb::sort(sb::slice(x, 1, 0, 1), 1), cpu().eval(sb::slice(x, 1, 0, 1))}});
}
