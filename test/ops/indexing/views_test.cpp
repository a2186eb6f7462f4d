// Views of host and device memory, and copies between the two.
#include <numeric>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;
namespace compute = boost::compute;

namespace {

sb::tensor<s16> counting(const sb::shape& shape) {
  return generate<s16>(shape, [](s64 i) { return i; });
}

}  // namespace

TEST_CASE("views pick the elements that NumPy picks, of tensors and of expressions") {
  const auto cases = [](const auto& x) -> subjects {  // 0 to 11, as (3, 4)
    return {
        {"slice", sb::slice(x, 1, -3, sb::end, 2), tensor<s16>({1, 3, 5, 7, 9, 11}, {3, 2})},
        {"clipped", sb::slice(sb::slice(x, 0, 1, 99), -1, -99, 3),
         tensor<s16>({4, 5, 6, 8, 9, 10}, {2, 3})},
        {"flip", sb::flip(sb::slice(x, 1, 0, 2), 0), tensor<s16>({8, 9, 4, 5, 0, 1}, {3, 2})},
        {"transpose", sb::transpose(sb::slice(x, 1, 2, 4), {1, 0}),
         tensor<s16>({2, 6, 10, 3, 7, 11}, {2, 3})},
        {"reshape", sb::slice(sb::reshape(x, {2, -1}), 1, 3, 6),
         tensor<s16>({3, 4, 5, 9, 10, 11}, {2, 3})},
        {"broadcast", sb::broadcast_to(sb::slice(x, 1, 1, 2), {3, 2}),
         tensor<s16>({1, 1, 5, 5, 9, 9}, {3, 2})},
        {"expand_dims", sb::expand_dims(sb::slice(x, 0, 2, 1), 0), tensor<s16>({}, {1, 0, 4})},
    };
  };
  check(cases(counting({3, 4})));
  check(cases(sb::expr(counting({3, 4})) + 0), {style::gpu});
}

TEST_CASE("floats are transposed whatever part of a square is left at the edges") {
  const auto swapped = [](s64 batches, s64 rows, s64 columns) -> subject {
    const auto x = generate<float>({batches, rows, columns}, [](s64 i) { return i; });
    return {sb::format("{} x {}", rows, columns), sb::transpose(x, {0, 2, 1}),
            generate<float>({batches, columns, rows}, [=](s64 i) {
              const s64 within = i % (rows * columns);
              return i - within + within % rows * columns + within / rows;
            })};
  };
  check({swapped(1, 37, 45), swapped(5, 40, 9), swapped(3, 16, 32), swapped(2, 7, 300)});
}

TEST_CASE("ranks run from 0 to 8") {
  const auto x = counting({2, 2, 2, 2, 2, 2, 2, 2});
  const auto reversed_bits = generate<s16>(x.shape(), [](s64 i) {
    s64 j = 0;
    for (int bit = 0; bit < 8; ++bit) j |= (i >> bit & 1) << (7 - bit);
    return j;
  });
  check({{"rank 8", sb::transpose(x), reversed_bits},
         {"rank 0", -tensor<s16>({5}, {}), tensor<s16>({-5}, {})}});
  CHECK_THROWS_AS(sb::shape({1, 1, 1, 1, 1, 1, 1, 1, 1}), sb::error);
}

TEST_CASE("a bad view is refused, with its name and its values") {
  const auto x = counting({3, 4});
  CHECK_THROWS_WITH(sb::slice(x, 2, 0, 1), mentions("slice") && mentions("2"));
  CHECK_THROWS_WITH(sb::slice(x, 0, 0, 1, 0), mentions("step 0"));
  CHECK_THROWS_WITH(sb::transpose(x, {0, 0}), mentions("transpose"));
  CHECK_THROWS_WITH(sb::reshape(x, {5, -1}), mentions("(3, 4)"));
  CHECK_THROWS_WITH(sb::reshape(sb::transpose(x), {12}), mentions("eval()"));
  CHECK_THROWS_WITH(sb::broadcast_to(x, {3, 5}), mentions("(3, 5)"));
  CHECK_THROWS_WITH(sb::view_bytes<s16>(x.data(), {3}, {3}), mentions("multiples of 2"));
  CHECK_THROWS_WITH(sb::view(x.data(), {3}, {s64{1} << 62}), mentions("reaches past"));
  CHECK_THROWS_AS(sb::shape({s64{1} << 40, s64{1} << 40}), sb::error);
}

TEST_CASE("upload and download take any strides on either side") {
  const auto x = counting({5, 6, 7});
  const auto odd = [](const auto& t) {
    return sb::flip(sb::slice(sb::transpose(t), 1, 1, 6, 2), 0);
  };
  for (const sb::backend* b : backends()) {
    check_same_bits("upload", sb::tensor<s16>(b->download_untyped(b->upload(odd(x)).untyped())),
                    odd(x));
    const auto target = generate<s16>(x.shape(), [](s64) { return -1; });
    b->download(odd(b->upload(x)), odd(target));
    check_same_bits("download", odd(target), odd(x));
    CHECK(std::count(target.data(), target.data() + target.size(), -1) == target.size() / 2);
    CHECK(b->item(sb::slice(b->upload(counting({9})), 0, 7, 8)) == 7);
    CHECK_THROWS_WITH(b->download(b->upload(x), odd(target)), mentions("(7, 3, 5)"));
  }
}

TEST_CASE("a view of the caller's buffer needs no padding") {
  const sb::opencl& gpu = device(style::gpu);
  std::vector<u8> bytes(3 * 19 + 2);
  std::iota(bytes.begin(), bytes.end(), 0);
  const compute::buffer exact(gpu.context(), bytes.size(), CL_MEM_COPY_HOST_PTR, bytes.data());
  const auto rows = gpu.view_bytes<u8>(exact, {3, 17}, {19, 1}, 4);
  const auto whole = gpu.view<u8>(exact.get(), {bytes.size()});
  gpu.assign(rows, ~rows);
  gpu.assign(whole, ~whole);
  const auto got = gpu.download(whole);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool inside = i >= 4 && (i - 4) % 19 < 17;
    CHECK(got[i] == (inside ? i : 255 - i));
  }
}

TEST_CASE("a buffer that cannot serve is refused") {
  const sb::opencl& gpu = device();
  const compute::buffer small(gpu.context(), 100);
  CHECK_THROWS_WITH(gpu.view<float>(small, {26}), mentions("100 bytes"));
  CHECK_THROWS_WITH(gpu.view<float>(small, {2}, {-1}), mentions("-1"));
  CHECK_THROWS_WITH(gpu.view<float>(cl_mem{}, {2}), mentions("null"));
  CHECK_THROWS_WITH(device(style::gpu).view<float>(small, {2}), mentions("another context"));

  const auto x = gpu.view<float>(small, {25});
  const auto fixed = gpu.view<float>(compute::buffer(gpu.context(), 100, CL_MEM_READ_ONLY), {25});
  CHECK_THROWS_WITH(gpu.assign(fixed, x), mentions("CL_MEM_READ_ONLY"));
  CHECK_THROWS_WITH(device(style::gpu).eval(-x), mentions("another context"));
  CHECK_THROWS_WITH(cpu().eval(-x), mentions("download()"));
  CHECK_THROWS_WITH(gpu.eval(-counting({2})), mentions("upload()"));
}

TEST_CASE("a mapped tensor reads and writes the device's memory") {
  const sb::opencl& gpu = device();
  const auto x = gpu.upload(counting({4, 5}));
  {
    const auto column = gpu.map(sb::flip(sb::slice(x, 1, 2, 3), 0));
    check_same_bits("mapped", column, tensor<s16>({17, 12, 7, 2}, {4, 1}));
    *column.data() = -1;
  }
  CHECK(gpu.download(x)(3, 2) == -1);
}
