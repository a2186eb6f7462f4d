// The kernels that share local memory, and the passes into which a large stencil falls.
#include <set>

#include "harness/formulas.hpp"
#include "harness/pretend.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// With groups of 32, these are long enough to take each routine's path of several kernels.
void verify_routines(const sb::opencl& gpu) {
  const auto x = gpu.upload(host::noise<float>({1100}));
  const auto keys = gpu.upload(host::noise<u16>({600}));
  const auto first = [](const auto& y, s64 n) { return sb::slice(y, 0, 0, n); };
  CHECK(gpu.verify(sb::cumsum(x, 0)));
  CHECK(gpu.verify(sb::argsort(keys, 0)));
  CHECK(gpu.verify(sb::argsort(first(keys, 100), 0)));
  CHECK(gpu.verify(sb::bincount(sb::cast<u8>(keys), 256)));
  CHECK(gpu.verify(sb::scatter(first(x, 9), first(keys, 40) % 9, first(x, 40), 0)));
  CHECK(gpu.verify(sb::fft(sb::reshape(first(x, 2 * 96), {96, 2}), 0)));
  CHECK(gpu.verify(sb::non_max_suppression(sb::reshape(first(x, 4 * 40), {1, 40, 4}),
                                           sb::reshape(first(x, 40), {1, 1, 40}),
                                           {.iou_threshold = 0.1F})));
}

sb::expr<s16> stencil(const sb::expr<s16>& x, s64 axis, sb::border mode) {
  const s64 n = x.shape()[static_cast<std::size_t>(axis)];
  const auto padded = sb::pad(sb::pad(x, 0, 1, 0, mode), axis, 3, 2, mode);
  const auto at = [&](s64 down, s64 across) {
    return sb::slice(sb::slice(padded, 0, down, down + x.shape()[0]), axis, across, across + n);
  };
  return at(0, 0) + at(1, 5) * 3 - at(0, 3);
}

}  // namespace

TEST_CASE("routines keep to their memory and have no race", "[small]") {
  verify_routines(sb::opencl(device().queue(), {.work_group_size = 32}));
}

TEST_CASE("routines work where a work group is less than a warp", "[slow]") {
  pretence driver;
  driver.kernel_group_limit = 4;
  verify_routines(sb::opencl(device().queue(), {.gpu_style = true}));
  CHECK(driver.largest_group_launched == 4);
}

TEST_CASE("the kernels for 2^31 elements and more compile", "[slow]") {
  const sb::opencl& gpu = device(GENERATE(style::standard, style::gpu));
  const auto huge = [](auto value, const sb::dims& inner = {}) {
    return sb::constant(value, sb::detail::followed_by({s64{1} << 31}, inner));
  };
  const auto places = huge(s64{0});
  const sb::explanation plan = gpu.explain(
      sb::cumsum(huge(1.F), 0), sb::cumsum(huge(1.F, {2}), 0), sb::argsort(huge(1.F), 0),
      sb::argsort(huge(1.F, {5}), 1), sb::scatter(huge(1.F), places, 1.F, 0),
      sb::scatter(huge(1.F), places, 1.F, 0, sb::combine::add), sb::bincount(places, 9),
      sb::irfft(sb::rfft(huge(1.F, {48, 3}), 1), 1),
      sb::non_max_suppression(huge(1.F, {1, 4}), huge(1.F, {1, 1})),
      sb::roi_align(huge(1.F, {1, 2, 2}), sb::constant(1.F, {1, 4}), sb::constant(0, {1})));
  const std::string all = plan.source();
  const std::string start = "#pragma OPENCL FP_CONTRACT OFF";
  std::set<std::string> sources;
  for (std::size_t at = 0, next = 0; at < all.size(); at = next) {
    next = std::min(all.find(start, at + 1), all.size());
    sources.insert(all.substr(at, next - at));
  }
  int built = 0;
  for (const std::string& source : sources) {
    if (source.find("typedef long sb_index") == std::string::npos) continue;
    boost::compute::program program =
        boost::compute::program::create_with_source(source, gpu.context());
    const bool is_built = clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) == CL_SUCCESS;
    INFO(program.build_log());
    CHECK(is_built);
    ++built;
  }
  CHECK(built >= 15);
}

TEST_CASE("a large stencil's interior and margins meet") {
  const auto pixels = host::noise<s16>({20, 700, 3});
  const auto plane = host::noise<s16>({70, 600});
  const auto padded = sb::pad(plane, 1, 1, 1, sb::border::edge);
  const sb::pool_options box{.axes = {0, 1}, .size = {3, 11}, .before = {1, 5}, .after = {1, 5}};
  const subjects all{{"pixels", stencil(pixels, 1, sb::border::reflect)},
                     {"a plane", stencil(plane, 1, sb::border::wrap)},
                     {"a margin of one", padded},
                     {"flipped", sb::flip(padded, 1)},
                     {"a window over a border", sb::max_pool(padded, {.axes = {1}, .size = {3}})},
                     {"a padded window", sb::avg_pool(pixels, box)}};
  check(all);
  const auto filter = host::noise<s16>({1, 1, 3, 5});
  const auto filtered =
      sb::conv(sb::reshape(plane, {1, 1, 70, 600}), filter, {.before = {1, 2}, .after = {1, 2}});
  for (const sb::cpu& on : varied_hosts())
    check_same_bits("a filter", on.eval(filtered), oracle().eval(filtered));
}

TEST_CASE("the channels of a stack share their steps, and one of them needs no other") {
  const sb::opencl& gpu = device();
  const auto x = gpu.upload(host::noise<float>({50, 70}));
  const auto y = gpu.upload(host::noise<float>({50, 70}, 2));
  const auto root = sb::sqrt(sb::abs(x));
  const auto pixels = sb::stack(2, root + 1.F, y, root * y);
  CHECK(gpu.explain(pixels).kernel_count() == 1);
  CHECK(gpu.explain(sb::slice(pixels, 2, 1, 2)).bytes_read() == 4 * y.size());
  CHECK(gpu.verify(pixels));
}
