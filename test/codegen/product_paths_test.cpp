// Every way to compute a product gives the oracle's bits, in few kernels.
#include "codegen/random_product.hpp"
#include "harness/formulas.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

void check_product(const sb::backend& on, unsigned seed, s64 most_work) {
  random_product product(on, seed, most_work);
  const sb::detail::array got = product.run();
  check_same_bits(product.description, got, random_product(oracle(), seed, most_work).run());
}

}  // namespace

TEST_CASE("random products give the oracle's bits on sb::cpu") {
  const auto hosts = varied_hosts();
  for_each_seed(
      600, [&](unsigned seed) { check_product(hosts.at(seed % hosts.size()), seed, 1 << 18); });
}

TEST_CASE("random products give the oracle's bits on a device") {
  for_each_seed(24, [](unsigned seed) {
    check_product(device(seed % 2 == 0 ? style::standard : style::gpu), seed, 1 << 20);
  });
}

TEST_CASE("a device with no fma of its own gives the same products", "[slow]") {
  const auto x = noise<float>({19, 530}, 1);
  const auto w = noise<float>({530, 41}, 2);
  const auto row = sb::slice(x, 0, 0, 1);
  check({{"panels", sb::matmul(x, w)},
         {"one row", sb::matmul(row, w)},
         {"one row, transposed", sb::matmul(row, sb::transpose(x))}},
        {style::soft_divide});
}

TEST_CASE("a few rows stream a wide operand, eight terms at a time", "[slow]") {
  const auto x = noise<float>({5, 1043}, 1);
  const auto w = noise<float>({1043, 2100}, 2);
  const auto image = noise<float>({1, 24, 48, 50}, 3);
  check({{"one row", sb::matmul(sb::slice(x, 0, 0, 1), w)},
         {"five rows", sb::matmul(x, w)},
         {"five rows, transposed", sb::matmul(sb::transpose(noise<float>({1043, 5}, 4)), w)},
         {"bytes", sb::matmul<s32>(noise<u8>({2, 203}), noise<s8>({203, 2100}))},
         {"an image",
          sb::conv(image, noise<float>({5, 24, 3, 3}), {.before = {1, 1}, .after = {1, 1}})}});
}

TEST_CASE("a transposed first operand is transposed strip by strip", "[slow]") {
  check(
      {{"floats",
        sb::matmul(sb::transpose(noise<float>({530, 53}, 1)), noise<float>({530, 260}, 2))},
       {"doubles", sb::matmul(sb::transpose(noise<double>({261, 20})), noise<double>({261, 256}))},
       {"bytes", sb::matmul<s32>(sb::transpose(noise<u8>({2103, 50})), noise<s8>({2103, 257}))}});
}

TEST_CASE("the tiles for large products give sb::cpu's bits", "[slow]") {
  const auto products = [](const sb::backend& on) {
    const auto a = on.upload(noise<float>({1023, 1100}, 1));
    const auto b = on.upload(noise<float>({1100, 4100}, 2));
    const auto bytes = on.upload(noise<s8>({2050, 1040}, 3));
    const auto [floats, integers] =
        on.eval(sb::matmul(a, b), sb::matmul<s32>(bytes, sb::transpose(bytes)));
    return std::pair(downloaded(on, floats), downloaded(on, integers));
  };
  const auto wanted = products(cpu());
  for (const style how : both_shapes) {
    const auto got = products(device(how));
    check_same_bits("floats on " + describe(how), got.first, wanted.first);
    check_same_bits("bytes on " + describe(how), got.second, wanted.second);
  }
}

// `./dev matrix oclgrind` runs this with 16 KiB of local memory and work groups of 64.
TEST_CASE("each kind of tile keeps to its memory and has no race", "[small][slow]") {
  const auto x = noise<float>({35, 520}, 1);
  const auto w = noise<float>({520, 37}, 2);
  const auto image = noise<float>({1, 8, 7, 9}, 3);
  const auto row = sb::slice(x, 0, 0, 1);
  const auto heads = noise<float>({20, 16}, 4);
  const sb::conv_options same{.before = {1, 1}, .after = {1, 1}};
  check({{"runs", sb::matmul(sb::slice(x, 0, 0, 17), sb::slice(w, 1, 0, 18))},
         {"one row", sb::matmul(row, w)},
         {"one row, transposed", sb::matmul(row, sb::transpose(x))},
         {"double", sb::matmul(noise<double>({17, 40}), noise<double>({40, 33}))},
         {"bytes", sb::matmul<s32>(noise<u8>({18, 64}), noise<s8>({64, 20}))},
         {"conv", sb::conv(image, noise<float>({17, 8, 3, 3}), same)},
         {"conv_transpose",
          sb::conv_transpose(image, noise<float>({8, 5, 2, 3}), {.stride = {2, 1}})},
         {"causal", sb::attention(heads, heads, heads, {.causal = true})}},
        both_shapes);
}

TEST_CASE("what comes before and after a product is in its kernel") {
  for (const style how : both_shapes) {
    INFO(describe(how));
    const sb::opencl& on = device(how);
    const auto x = on.empty<float>({256, 256});
    const auto bias = on.empty<float>({256});
    const auto bytes = on.empty<s8>({256, 256});
    const auto image = on.empty<float>({8, 16, 32, 32});
    const auto weights = sb::transpose(on.empty<float>({3, 3, 16, 16}), {3, 2, 0, 1});
    const auto kernels = [&](const auto& y) { return on.explain(y).kernel_count(); };
    CHECK(kernels(sb::gelu(sb::matmul(x, sb::transpose(x)) + bias) + x) == 1);
    CHECK(kernels(sb::matmul<float>(x, on.empty<sb::half>({256, 256}))) == 1);
    CHECK(kernels(sb::matmul(x, sb::dequantize(bytes, bias, 0))) == 1);
    CHECK(kernels(sb::quantize<s8>(sb::cast<float>(sb::matmul<s32>(bytes, sb::transpose(bytes))),
                                   bias, 3)) == 1);
    CHECK(kernels(sb::relu(sb::conv(image, weights, {.before = {1, 1}, .after = {1, 1}}) +
                           image)) == 1);
    // Each element would otherwise be computed for many tiles.
    CHECK(kernels(sb::matmul(sb::tanh(x), x)) == 2);
  }
}
