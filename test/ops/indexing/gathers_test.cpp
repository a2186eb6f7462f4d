// take and take_along_axis: their values, and how they fuse.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Indices from -n up to n.
template <class I = s64>
sb::tensor<I> indices_below(s64 n, const sb::shape& shape, u64 seed = 5) {
  std::mt19937_64 random(seed);
  return generate<I>(shape,
                     [&](s64) { return static_cast<s64>(random() % static_cast<u64>(2 * n)) - n; });
}

/// NumPy's take, of a dense tensor seen as (outer, n, inner).
template <class T, class I>
sb::tensor<T> by_formula(const sb::tensor<T>& x, const sb::tensor<I>& indices, s64 n, s64 inner,
                         const sb::shape& to) {
  return generate<T>(to, [&](s64 i) {
    const s64 index = indices.data()[i / inner % indices.size()];  // NOLINT(*-signed-char-misuse)
    return x.data()[(i / inner / indices.size() * n + (index + n) % n) * inner + i % inner];
  });
}

}  // namespace

TEST_CASE("take follows NumPy along every axis") {
  const auto x = host::noise<float>({5, 37, 19});
  const auto few = indices_below<s8>(5, {3, 7});
  const auto some = indices_below<s32>(37, {1000});
  const auto last = indices_below(19, {17});
  const auto one = indices_below<s16>(37, {});
  check({{"the first", sb::take(x, few, 0), by_formula(x, few, 5, 37 * 19, {3, 7, 37, 19})},
         {"the middle", sb::take(x, some, 1), by_formula(x, some, 37, 19, {5, 1000, 19})},
         {"the last", sb::take(x, last, -1), by_formula(x, last, 19, 1, {5, 37, 17})},
         {"one index", sb::take(x, one, 1), by_formula(x, one, 37, 19, {5, 19})},
         {"from the end", sb::take(tensor<float>({10, 20, 30}), tensor<s64>({-1, -3, 1}), 0),
          tensor<float>({30, 10, 20})},
         {"no index", sb::take(x, tensor<s64>({}), 1), tensor<float>({}, {5, 0, 19})}},
        both_shapes);
}

TEST_CASE("every entry of a table of bytes is found, in vectors and after the last of them") {
  const auto table = host::noise<u8>({256});
  const auto picks = generate<u8>({1285}, [](s64 i) { return i % 257 * 7; });
  check({{"a table", sb::take(table, picks, 0), by_formula(table, picks, 256, 1, {1285})}});
}

TEST_CASE("pixels of bytes are gathered whole, up to the tensor's last byte", "[small]") {
  for (const s64 channels : {2, 3, 4}) {
    for (const s64 pixels : {2, 5}) {
      INFO(pixels << " pixels of " << channels << " channels");
      const auto x = host::noise<s8>({pixels, channels});
      const auto picks = indices_below<s32>(pixels, {70});
      check({{"pixels", sb::take(x, picks, 0),
              by_formula(x, picks, pixels, channels, {70, channels})}},
            both_shapes);
    }
  }
}

TEST_CASE("gathered pixels may be a part of wider ones", "[small]") {
  // The first pixel's place for the added channel lies before the tensor.
  const auto pixels = sb::take(host::noise<u8>({5, 3}), indices_below<s32>(5, {70}), 0);
  const auto alpha = host::noise<u8>({70, 1});
  check({{"alpha first", sb::concatenate(1, alpha, pixels)},
         {"alpha last", sb::concatenate(1, pixels, alpha)}},
        both_shapes);
}

TEST_CASE("take_along_axis broadcasts along the other axes") {
  const auto x = tensor<s16>({1, 2, 3, 4, 5, 6}, {2, 3});
  check({{"rows", sb::take_along_axis(x, tensor<s32>({2, -3, 1, 1}, {2, 2}), 1),
          tensor<s16>({3, 1, 5, 5}, {2, 2})},
         {"one index a row", sb::take_along_axis(x, tensor<u64>({2, 0}, {2, 1}), 1),
          tensor<s16>({3, 4}, {2, 1})},
         {"the same for all rows", sb::take_along_axis(x, tensor<u8>({2, 0}, {1, 2}), 1),
          tensor<s16>({3, 1, 6, 4}, {2, 2})},
         {"one row for all",
          sb::take_along_axis(sb::slice(x, 0, 1, 2), tensor<u32>({0, 1, 2}, {3, 1}), 1),
          tensor<s16>({4, 5, 6}, {3, 1})}});
}

TEST_CASE("a gather keeps every bit, and makes a bool 0 or 1") {
  const auto picks = tensor<s32>({1, 1, 0});
  const auto nan = sb::half::from_bits(0xfd01);
  sb::detail::array bytes = tensor<u8>({0, 200}).untyped();
  bytes.type = sb::detail::dtype::b8;
  check({{"float", sb::take(tensor<float>({-0.F, host::odd_nan}), picks, 0),
          tensor<float>({host::odd_nan, host::odd_nan, -0.F})},
         {"half", sb::take(tensor<sb::half>({sb::half(2), nan}), picks, 0),
          tensor<sb::half>({nan, nan, sb::half(2)})},
         {"bool", sb::take(sb::tensor<bool>(bytes), picks, 0), tensor<bool>({true, true, false})}});
}

TEST_CASE("a gather fuses with what is before it and after it") {
  const sb::opencl& gpu = device();
  const auto image = gpu.upload(host::noise<u8>({30, 41, 3}));
  const auto table = gpu.upload(host::noise<float>({256}));
  const auto rows = gpu.upload(host::noise<float>({500, 24}));
  const auto picks = gpu.upload(indices_below(499, {6, 7}));
  const auto is_one_kernel = [&](const auto& x) {
    CHECK(gpu.explain(x).kernel_count() == 1);
    CHECK(gpu.verify(x));
  };
  is_one_kernel(sb::take(table, ~image, 0) * 2.F + 1.F);
  is_one_kernel(sb::take(sb::sqrt(rows) + sb::slice(rows, 0, 3, 4), picks + 1, 0));
  is_one_kernel(sb::layer_norm(sb::take(rows, picks, 0), {-1}, 1e-5F));
  is_one_kernel(sb::resize(sb::transpose(image, {2, 1, 0}),
                           {.size = {20, 11}, .mode = sb::interpolation::nearest}));
  is_one_kernel(sb::max_pool(sb::pad(sb::take(rows, picks, 0), 1, 2, 1, 0.F),
                             {.axes = {2}, .size = {2}, .stride = {2}}));

  // Only the rows that are named are read.
  CHECK(gpu.explain(sb::take(rows, picks, 0)).bytes_read() == 42 * (24 * 4 + 8));
}

TEST_CASE("a gather may overwrite its own operand") {
  for (const sb::backend* on : backends(both_shapes)) {
    const auto x = on->eval(sb::arange<s32>(5000));
    on->assign(x, sb::take(x, -1 - x, 0));
    check_same_bits("reversed", downloaded(*on, x),
                    generate<s32>({5000}, [](s64 i) { return 4999 - i; }));
  }
}

TEST_CASE("gathers refuse shapes that do not fit") {
  const auto x = host::noise<float>({2, 3});
  CHECK_THROWS_WITH(sb::take(x, tensor<s32>({0}), 2), mentions("take: axis 2 is out of range"));
  CHECK_THROWS_WITH(sb::take(sb::slice(x, 1, 0, 0), tensor<s32>({0}), 1),
                    mentions("take: the axis is empty"));
  CHECK_THROWS_WITH(sb::take(x, sb::constant(0, {1, 1, 1, 1, 1, 1, 1, 1}), 0),
                    mentions("more than 8 axes"));
  CHECK_THROWS_WITH(sb::take_along_axis(x, tensor<s32>({0}), 0), mentions("need one rank"));
  CHECK_THROWS_WITH(sb::take_along_axis(x, tensor<s32>({0, 0}, {1, 2}), 0),
                    mentions("must broadcast"));
}
