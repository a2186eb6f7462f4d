// Devices that are smaller, older or odder than the one at hand.
#include <regex>

#include "harness/formulas.hpp"
#include "harness/pretend.hpp"
#include "samebits/opencl/device_choice.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// For each kernel of a plan, the bytes of the arrays that it declares in local or private memory.
std::vector<s64> array_bytes(const sb::explanation& plan, const std::string& qualifier) {
  static const std::map<std::string, s64> sizes{{"char", 1},  {"short", 2},    {"int", 4},
                                                {"float", 4}, {"sb_index", 4}, {"long", 8},
                                                {"double", 8}};
  const std::regex array("^ +" + qualifier + R"(u?(\w+) \w+\[(\d+)\];)");
  std::vector<s64> totals;
  bool in_kernel = false;
  std::istringstream lines(plan.source());
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("__kernel")) totals.push_back(0);
    in_kernel = line.starts_with("__kernel") || (in_kernel && line != "}");
    if (std::smatch found; in_kernel && std::regex_search(line, found, array)) {
      totals.back() += sizes.at(found[1]) * std::stoll(found[2]);
    }
  }
  return totals;
}

s64 most(const std::vector<s64>& values) { return *std::max_element(values.begin(), values.end()); }

}  // namespace

TEST_CASE("a kernel holds at most 128 KiB of private memory, and that of a norm twice as much") {
  const sb::opencl gpu(device().queue(), {.gpu_style = false});
  const auto check_fits = [&](const auto& x, s64 limit = 128 << 10) {
    const s64 bytes = most(array_bytes(gpu.explain(x), ""));
    CHECK(bytes > 0);
    CHECK(bytes <= limit);
  };
  for (const s64 length : {256, 4096, 5001, 8192, 16384}) {
    CAPTURE(length);
    for (const s64 axis : {0, 1}) {
      const sb::shape shape = sb::shape{512, 512}.with(axis, length);
      check_fits(sb::softmax(gpu.empty<float>(shape), axis));
      check_fits(sb::layer_norm(gpu.empty<double>(shape), {axis}, 1e-5F), 256 << 10);
    }
  }
  check_fits(sb::sum(sb::transpose(gpu.empty<double>({4, 4, 4, 4, 4, 2, 2, 2}))));
  check_fits(sb::max_pool(gpu.empty<s64>({1000, 2000}),
                          {.axes = {0, 1}, .size = {9, 9}, .stride = {4, 4}, .dilation = {3, 3}}));
  CHECK(gpu.explain(sb::softmax(gpu.empty<float>({9, 4095}), 1)).kernel_count() == 1);
}

TEST_CASE("a GPU does not unroll the loops of a kernel shaped for a CPU") {
  pretence driver;
  driver.device[CL_DEVICE_TYPE] = pretence::bytes<cl_device_type>(CL_DEVICE_TYPE_GPU);
  const sb::opencl gpu(device().queue(), {.gpu_style = false});
  CHECK_THAT(gpu.explain(sb::sum(gpu.empty<s16>({7, 301}), {1})).source(),
             mentions(R"(sb_each(i, n) _Pragma("nounroll"))"));

  // Unrolled, this one kernel gave wrong sums and products on an H100.
  const auto digests_on = [values = host::noise<s16>({7, 301})](const sb::backend& on) {
    const auto x = on.upload(values);
    return std::apply(
        [&](const auto&... y) { return std::array{sb::digest(on.download(y))...}; },
        on.eval(sb::sum(x, {1}), sb::prod(x | 1, {1}), sb::min(x, {1}), sb::max(x, {1}),
                sb::argmin(x, 1), sb::any(x == 7, {1}), sb::all(x != 1, {1})));
  };
  CHECK(digests_on(gpu) == digests_on(sb::cpu()));
}

TEST_CASE("a kernel fits the device's local memory, whatever work group was asked for") {
  const cl_ulong local = GENERATE(1024, 16384, 32768);
  pretence driver;
  driver.device[CL_DEVICE_LOCAL_MEM_SIZE] = pretence::bytes(local);
  driver.device[CL_DEVICE_TYPE] = pretence::bytes<cl_device_type>(CL_DEVICE_TYPE_GPU);
  const sb::opencl gpu(device().queue(), {.work_group_size = 1024});
  for (const sb::shape& shape : {sb::shape{9, 1023}, {9, 77}, {333, 40}}) {
    for (const s64 axis : {0, 1}) {
      const sb::explanation floats =
          gpu.explain(sb::layer_norm(gpu.empty<float>(shape), {axis}, 1e-5F));
      const sb::explanation longs = gpu.explain(sb::sum(gpu.empty<u8>(shape), {axis}));
      CHECK(most(array_bytes(floats, "__local ")) <= static_cast<s64>(local));
      CHECK(most(array_bytes(longs, "__local ")) <= static_cast<s64>(local));
    }
  }
}

// `./dev matrix oclgrind` runs this with 32 KiB of local memory.
TEST_CASE("the largest work group gives the same bits", "[oclgrind]") {
  const sb::opencl gpu(device().queue(), {.work_group_size = 1024});
  const auto x = gpu.upload(host::noise<float>({9, 1023}));
  CHECK(gpu.verify(sb::layer_norm(x, {1}, 1e-5F)));
}

TEST_CASE("a kernel's own limit on work groups is respected") {
  pretence driver;
  driver.kernel_group_limit = GENERATE(48, 1);
  const sb::opencl gpu(device().queue(), {.gpu_style = true});
  const auto x = gpu.upload(host::noise<float>({5, 300}));
  CHECK(gpu.verify(x - sb::sum(x, {1}, sb::keepdims)));
  CHECK(gpu.verify(-x));
  CHECK(driver.largest_group_launched == std::bit_floor(driver.kernel_group_limit));
}

TEST_CASE("a kernel has no more __constant variables than the device takes") {
  const cl_uint most = GENERATE(8, 4);
  pretence driver;
  driver.device[CL_DEVICE_MAX_CONSTANT_ARGS] = pretence::bytes(most);
  const sb::opencl gpu(device().queue());
  const auto x = gpu.upload(host::noise<float>({64})) / 8;
  const auto all = sb::exp(x) + sb::expm1(x) + sb::log1p(x) + sb::sin(x) + sb::erf(x) +
                   sb::erfc(x) + sb::asin(x) + sb::atan(x) + sb::asinh(x);
  std::vector<cl_uint> counts;
  std::istringstream lines(gpu.explain(all).source());
  for (std::string line; std::getline(lines, line);) {
    if (line == "#pragma OPENCL FP_CONTRACT OFF") counts.push_back(0);
    if (line.starts_with("__constant ")) ++counts.back();
  }
  CHECK(std::accumulate(counts.begin(), counts.end(), 0U) > 8);
  CHECK(*std::max_element(counts.begin(), counts.end()) <= most);
  CHECK(counts.size() <= 12 - most);
  if (most == 8) CHECK(gpu.verify(all));
}

TEST_CASE("the least that the embedded profile allows is enough") {
  const bool has_more = GENERATE(false, true);
  pretence driver;
  driver.device = {
      {CL_DEVICE_PROFILE, pretence::text("EMBEDDED_PROFILE")},
      {CL_DEVICE_EXTENSIONS,
       pretence::text(has_more ? "cles_khr_int64 cl_khr_local_int32_extended_atomics"
                               : "cles_khr_int64")},
      {CL_DEVICE_TYPE, pretence::bytes<cl_device_type>(CL_DEVICE_TYPE_GPU)},
      {CL_DEVICE_SINGLE_FP_CONFIG,
       pretence::bytes<cl_device_fp_config>(CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA)},
      {CL_DEVICE_LOCAL_MEM_SIZE, pretence::bytes<cl_ulong>(1 << 10)},
      {CL_DEVICE_MAX_PARAMETER_SIZE, pretence::bytes<std::size_t>(256)},
      {CL_DEVICE_MAX_CONSTANT_ARGS, pretence::bytes<cl_uint>(4)},
      {CL_DEVICE_MAX_MEM_ALLOC_SIZE, pretence::bytes<cl_ulong>(1 << 20)},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, pretence::bytes<std::size_t>(has_more ? 64 : 1)}};
  const sb::opencl gpu(device().queue());
  const auto x = gpu.upload(host::noise<float>({2, 6, 20, 24}));
  const auto halves = gpu.upload(host::noise<sb::half>({300}));
  CHECK_THAT(gpu.explain(halves * halves).source(), !mentions("vload_half"));
  CHECK(gpu.verify(halves * halves));
  CHECK(gpu.verify(sb::softmax(sb::reshape(x, {2, 2880}), 1)));
  CHECK(gpu.verify(sb::matmul(x, sb::transpose(x, {0, 1, 3, 2}))));
  CHECK(gpu.verify(sb::conv(x, gpu.upload(host::noise<float>({9, 6, 3, 3})), {.before = {1, 1}})));
  CHECK(gpu.verify(sb::max_pool(sb::transpose(x), {.axes = {0, 1, 2}, .size = {3, 3, 2}})));
  CHECK(gpu.verify(sb::cumsum(sb::reshape(x, {5760}), 0)));
  CHECK(gpu.verify(sb::argsort(sb::reshape(x, {5760}), 0)));
  CHECK(gpu.verify(sb::argsort(x, 3)));
  CHECK(gpu.verify(sb::rfft(sb::reshape(x, {6, 960}), 1)));
  CHECK(gpu.verify(sb::bincount(gpu.upload(host::noise<u8>({5000})), 256)));
  CHECK_THROWS_WITH(gpu.eval(sb::cast<double>(x)), mentions("has no double"));
}

TEST_CASE("floats that cannot round to nearest are refused, and integers run") {
  pretence driver;
  driver.device[CL_DEVICE_SINGLE_FP_CONFIG] =
      pretence::bytes<cl_device_fp_config>(CL_FP_ROUND_TO_ZERO);
  const sb::opencl gpu(device().queue());
  const auto x = gpu.upload(host::noise<s32>({100}));
  CHECK(gpu.verify(x * x));
  CHECK_THROWS_WITH(gpu.eval(sb::cast<float>(x)), mentions("rounding to nearest"));
}

TEST_CASE("the default device is one that can do the job") {
  using answer = std::pair<cl_device_info, std::string>;
  const std::string real = device().device().name();
  pretence driver;
  driver.extra_device = {{CL_DEVICE_NAME, pretence::text(real + " of giants")},
                         {CL_DEVICE_TYPE, pretence::bytes<cl_device_type>(CL_DEVICE_TYPE_GPU)},
                         {CL_DEVICE_HOST_UNIFIED_MEMORY, pretence::bytes<cl_bool>(CL_FALSE)},
                         {CL_DEVICE_MAX_COMPUTE_UNITS, pretence::bytes<cl_uint>(100'000)}};
  REQUIRE(sb::detail::best_device().name() != real);

  // To flush subnormals is no flaw.
  driver.extra_device[CL_DEVICE_SINGLE_FP_CONFIG] =
      pretence::bytes<cl_device_fp_config>(CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST);
  CHECK((sb::detail::best_device().name() != real) ==
        ((device().device().type() & CL_DEVICE_TYPE_CPU) != 0));
  driver.extra_device.erase(CL_DEVICE_SINGLE_FP_CONFIG);

  const std::string no = pretence::bytes<cl_bool>(CL_FALSE);
  driver.extra_device[CL_DEVICE_EXTENSIONS] = pretence::text("");
  for (const answer& flaw :
       {answer{CL_DEVICE_VERSION, pretence::text("OpenCL 1.1 Mesa 22.3")},
        answer{CL_DEVICE_OPENCL_C_VERSION, pretence::text("OpenCL C 1.1")},
        answer{CL_DEVICE_AVAILABLE, no}, answer{CL_DEVICE_COMPILER_AVAILABLE, no},
        answer{CL_DEVICE_ENDIAN_LITTLE, no},
        answer{CL_DEVICE_PROFILE, pretence::text("EMBEDDED_PROFILE")},
        answer{CL_DEVICE_SINGLE_FP_CONFIG, pretence::bytes<cl_device_fp_config>(CL_FP_INF_NAN)}}) {
    CAPTURE(flaw.first);
    driver.extra_device.insert(flaw);
    CHECK(sb::detail::best_device().name() == real);
    driver.extra_device.erase(flaw.first);
  }
  driver.device[CL_DEVICE_COMPILER_AVAILABLE] = no;
  CHECK_THROWS_WITH(sb::opencl(device().queue()), mentions("has no compiler"));
}

TEST_CASE("a cycle of 1,100 shapes is planned once") {
  const sb::opencl gpu(device().queue());
  const auto x = gpu.upload(host::noise<u8>({2000}));
  pretence driver;
  for (int i = 0; i < 2 * 1100; ++i) gpu.eval(~sb::slice(x, 0, 0, 300 + i % 1100));
  CHECK(driver.kernels_made == 1100);
}
