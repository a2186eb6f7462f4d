// Every way to compute a product in fixed16, or of bytes, gives the same bits.
#include <set>

#include "codegen/random_product.hpp"
#include "harness/formulas.hpp"
#include "harness/pretend.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

void check_product(const sb::backend& on, unsigned seed, s64 most_work) {
  random_product product(on, seed, most_work);
  const sb::detail::array got = product.run_in_fixed16();
  check_same_bits(product.description, got,
                  random_product(oracle(), seed, most_work).run_in_fixed16());
}

/// The device in a GPU's style, once for each kind of multiplier that it has.
std::vector<sb::opencl> with_each_multiplier() {
  using enum sb::multipliers;
  std::vector<sb::opencl> all;
  for (const sb::multipliers most : {plain, dot_products, mma, wgmma}) {
    if (most <= sb::detail::best_multipliers(device().device()))
      all.emplace_back(device().device(),
                       sb::opencl::options{.gpu_style = true, .multipliers = most});
  }
  return all;
}

/// Checks f(backend, upload), of which `sb::cpu` is the judge.
template <class F>
void check_beside_cpu(const std::vector<sb::opencl>& devices, const std::string& name, F f) {
  const auto wanted = cpu().eval(f([](const auto& x) { return x; }));
  for (const sb::opencl& on : devices) {
    const auto got = on.eval(f([&](const auto& x) { return on.upload(x); }));
    check_same_bits(sb::format("{} on path {}", name, &on - devices.data()), downloaded(on, got),
                    wanted);
  }
}

}  // namespace

TEST_CASE("random products in fixed16 give the oracle's bits on sb::cpu", "[host]") {
  const auto hosts = varied_hosts();
  for_each_seed(
      500, [&](unsigned seed) { check_product(hosts.at(seed % hosts.size()), seed, 1 << 18); });
}

TEST_CASE("random products in fixed16 give the oracle's bits on a device") {
  const std::vector<sb::opencl> paths = with_each_multiplier();
  for_each_seed(24, [&](unsigned seed) {
    check_product(seed % 3 == 0 ? device() : paths[seed / 3 % paths.size()], seed, 1 << 21);
  });
}

TEST_CASE("each multiplier gives sb::cpu's bits round every tile of fixed16", "[slow]") {
  std::vector<sb::opencl> devices = with_each_multiplier();
  devices.push_back(device());
  devices.push_back(device(style::flushing));
  // On an H100 these take each tiling, with and without split runs, and several tiles in turn.
  std::vector<std::array<s64, 3>> sizes{{1, 1, 1},      {7, 20000, 9},  {1, 5000, 2100},
                                        {33, 4100, 65}, {63, 129, 129}, {129, 2049, 257}};
  if ((device().device().type() & CL_DEVICE_TYPE_GPU) != 0) {
    sizes.insert(sizes.end(), {{16, 4096, 4100},
                               {1023, 60, 4100},
                               {1030, 1100, 1025},
                               {520, 8200, 530},
                               {2047, 577, 2049},
                               {4097, 1025, 4095}});
  }
  for (const auto& size : sizes) {
    const auto a = noise<float>({size[0], size[1]}, 1);
    const auto b = noise<float>({size[1], size[2]}, 2);
    const auto bias = noise<float>({size[2]}, 3);
    check_beside_cpu(devices, sb::format("{} x {} x {}", size[0], size[1], size[2]), [&](auto up) {
      return sb::relu(sb::matmul(up(a), up(b), sb::fixed16) + up(bias));
    });
  }
  const auto heads = noise<float>({3, 50, 70, 130}, 4);
  check_beside_cpu(devices, "batches", [&](auto up) {
    return sb::tanh(sb::matmul(up(heads), sb::transpose(up(heads), {0, 1, 3, 2}), sb::fixed16) /
                    64);
  });
}

TEST_CASE("each multiplier gives sb::cpu's bits for large products of bytes", "[slow]") {
  const s64 rows = (device().device().type() & CL_DEVICE_TYPE_GPU) != 0 ? 2041 : 130;
  const std::vector<sb::opencl> devices = with_each_multiplier();
  for (const s64 terms : {2064, 2049}) {
    const auto a = noise<u8>({rows, terms}, 1);
    const auto b = noise<s8>({rows + 4, terms}, 2);
    check_beside_cpu(devices, "bytes",
                     [&](auto up) { return sb::matmul<s32>(up(a), sb::transpose(up(b))) + 1; });
    check_beside_cpu(devices, "transposed", [&](auto up) {
      return sb::transpose(sb::matmul<s32>(up(a), sb::transpose(up(b))));
    });
  }
  const auto image = noise<u8>({rows / 64, 30, 34, 256}, 3);
  const auto filters = noise<s8>({250, 3, 3, 256}, 4);
  check_beside_cpu(devices, "conv", [&](auto up) {
    const auto y = sb::conv<s32>(sb::transpose(up(image), {0, 3, 1, 2}),
                                 sb::transpose(up(filters), {0, 3, 1, 2}), {.before = {1, 1}});
    return sb::transpose(y, {0, 2, 3, 1});
  });
}

TEST_CASE("the option `multipliers` reaches each path, and a refusal of wgmma falls back") {
  const auto product = [](const sb::opencl& on) {
    const auto x = on.upload(noise<float>({70, 130}));
    return sb::matmul(x, sb::transpose(x), sb::fixed16);
  };
  const std::vector<sb::opencl> paths = with_each_multiplier();
  std::set<std::string> sources;
  for (const sb::opencl& on : paths) sources.insert(on.explain(product(on)).source());
  CHECK(sources.size() == paths.size());

  const sb::opencl stubborn(device().device(), {.gpu_style = true, .cache_dir = ""});
  pretence driver;
  driver.refused_in_binaries = "sm_90a";
  const auto got = stubborn.eval(product(stubborn));
  CHECK_THAT(stubborn.explain(product(stubborn)).source(), !mentions("wgmma"));
  check_same_bits("the product", downloaded(stubborn, got),
                  downloaded(paths[0], paths[0].eval(product(paths[0]))));
}

// `./dev matrix oclgrind` runs this with 16 KiB of local memory and work groups of 64.
TEST_CASE("each kernel of fixed16 keeps to its memory and has no race", "[small][slow]") {
  const auto x = noise<float>({11, 520}, 1);
  const auto w = noise<sb::half>({520, 37}, 2);
  const auto long_rows = noise<float>({2, 16900}, 3);
  const auto short_rows = noise<float>({2, 33, 5}, 4);
  const auto times_itself = [](const auto& a) {
    return sb::matmul(a, sb::transpose(a), sb::fixed16);
  };
  check({{"tiles", sb::matmul<float>(x, w, sb::fixed16)},
         {"one row", sb::matmul<float>(sb::slice(x, 0, 0, 1), w, sb::fixed16)},
         {"few rows, in split runs", times_itself(long_rows)},
         {"tiles, in split runs", times_itself(noise<float>({9, 1600}, 5))},
         {"short rows", sb::matmul(short_rows, sb::transpose(short_rows, {0, 2, 1}), sb::fixed16)}},
        both_shapes);
}

TEST_CASE("fixed16 rounds an operand once, and what follows the sums is in their kernel") {
  for (const style how : both_shapes) {
    const sb::opencl& on = device(how);
    const auto x = on.empty<float>({4, 64, 256});
    const auto w = on.empty<sb::half>({256, 256});
    const auto bias = on.empty<float>({256});
    const auto linear = [&](const auto& weights) {
      return sb::matmul<float>(x, weights, sb::fixed16);
    };
    CHECK(on.explain(sb::gelu(linear(sb::transpose(w)) + bias) + x).kernel_count() == 3);
    CHECK(on.explain(sb::transpose(sb::reshape(linear(w), {4, 64, 8, 32}), {0, 2, 1, 3}) * 0.5F)
              .kernel_count() == 3);
    CHECK(on.explain(linear(w) * linear(sb::transpose(w))).kernel_count() == 5);

    // Queries and keys are read where one product has left them.
    const auto both = linear(w) + bias;
    const auto keys = sb::transpose(sb::slice(both, 2, 128, 256), {0, 2, 1});
    CHECK(on.explain(sb::matmul(sb::slice(both, 2, 0, 128) * 0.5F, keys)).kernel_count() == 4);
  }
}
