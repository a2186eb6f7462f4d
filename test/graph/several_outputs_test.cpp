// assign to a tuple of outputs. `./dev matrix oclgrind` looks for races in these.
#include "harness/formulas.hpp"
#include "harness/pretend.hpp"
#include "samebits/dynamic.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// `step(x)` gives tuples of outputs within `x` and of values. Assigning them at once must do what
/// evaluating all the values, and then assigning each in turn, does.
void check_at_once(const std::string& label, const auto& step) {
  const auto start = host::noise<s32>({2, 9, 70});
  const auto wanted = cpu().upload(start);
  const auto [outs, values] = step(wanted);
  const auto first = cpu().eval(std::get<0>(values));
  const auto second = cpu().eval(std::get<1>(values));
  cpu().assign(std::get<0>(outs), first);
  cpu().assign(std::get<1>(outs), second);

  for (const sb::backend* b : backends(both_shapes)) {
    const auto x = b->upload(start);
    const auto [its_outs, its_values] = step(x);
    b->assign(its_outs, its_values);
    check_same_bits(label, sb::tensor<s32>(b->download_untyped(x.untyped())), wanted);
  }
}

sb::tensor<s32> plane(const sb::tensor<s32>& x, s64 i) { return sb::slice(x, 0, i, i + 1); }

}  // namespace

TEST_CASE("assign reads every input before it writes any output", "[oclgrind]") {
  using std::pair, std::tuple;
  check_at_once("a swap", [](const auto& x) {
    return pair(tuple(plane(x, 0), plane(x, 1)), tuple(plane(x, 1), plane(x, 0)));
  });
  check_at_once("a shared update", [](const auto& x) {
    const auto speed = plane(x, 1) * 3 + 1;
    return pair(tuple(plane(x, 0), plane(x, 1)), tuple(plane(x, 0) - speed, speed));
  });
  check_at_once("a flip of the other", [](const auto& x) {
    return pair(tuple(plane(x, 0), plane(x, 1)), tuple(-plane(x, 0), sb::flip(plane(x, 0), 2)));
  });
  check_at_once("an output that broadcasts into the other", [](const auto& x) {
    const auto column = sb::slice(plane(x, 1), 2, 5, 6);
    return pair(tuple(plane(x, 0), column), tuple(plane(x, 0) - column, column + 1));
  });
  check_at_once("outputs of unrelated shapes", [](const auto& x) {
    const auto row = sb::reshape(sb::slice(plane(x, 1), 1, 0, 1), {-1});
    const auto column = sb::reshape(sb::slice(plane(x, 0), 2, 0, 1), {-1});
    return pair(tuple(row, column), tuple(row + sb::max(column), column + sb::max(row)));
  });
  check_at_once("interleaved outputs", [](const auto& x) {
    const auto even = sb::slice(x, 2, 0, 70, 2);
    const auto odd = sb::slice(x, 2, 1, 70, 2);
    return pair(tuple(even, odd), tuple(even + odd, even - odd));
  });
  check_at_once("outputs that overlap",
                [](const auto& x) { return pair(tuple(x, plane(x, 1)), tuple(-x, plane(x, 0))); });
}

TEST_CASE("outputs of several dtypes share a kernel, also in place") {
  const sb::opencl& gpu = device();
  const auto weights = gpu.upload({1.F, 2.F, 3.F});
  const auto is_large = gpu.empty<bool>({3});
  const auto zeros = gpu.empty<u8>({3});
  pretence driver;
  gpu.assign(std::tie(weights, is_large, zeros), std::tuple(weights * 2, weights > 1.5F, 0));
  CHECK(driver.launches == 1);
  CHECK((gpu.download(weights) == xt::xarray<float>{2, 4, 6}));
  CHECK((gpu.download(is_large) == xt::xarray<bool>{false, true, true}));
  CHECK((gpu.download(zeros) == xt::xarray<u8>{0, 0, 0}));
}

TEST_CASE("an overlap is found among thousands of outputs") {
  constexpr s64 count = 3000;
  const auto x = cpu().eval(sb::arange<s64>(count));
  std::vector<sb::any_tensor> outs;
  std::vector<sb::any_expr> values;
  for (s64 i = 0; i < count; ++i) {
    outs.emplace_back(sb::slice(x, 0, i, i + 1));
    values.emplace_back(-sb::slice(x, 0, count - 1 - i, count - i));
  }
  cpu().assign(outs, values);
  check_same_bits("reversed", x, cpu().eval(sb::arange<s64>(count) - (count - 1)));
}

TEST_CASE("a bad output is refused before any is written") {
  for (const sb::backend* b : backends()) {
    const auto x = b->upload({1, 2, 3});
    const auto y = b->empty<int>({2});
    CHECK_THROWS_WITH(b->assign(std::tie(x, y), std::tuple(-x, x)),
                      mentions("(3)") && mentions("(2)"));
    CHECK((b->download(x) == xt::xarray<int>{1, 2, 3}));
  }
}
