// Every way to multiply by quantized weights gives the same bits.
#include <random>
#include <set>

#include "harness/formulas.hpp"
#include "harness/quantized_files.hpp"
#include "harness/seeds.hpp"
#include "samebits/opencl/device.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

/// The device in a GPU's style, once for each kind of multiplier that these products tell apart.
std::vector<sb::opencl> with_each_multiplier() {
  using enum sb::multipliers;
  std::vector<sb::opencl> all;
  for (const sb::multipliers most : {plain, dot_products, mma}) {
    if (most <= sb::detail::best_multipliers(device().device()))
      all.emplace_back(device().device(),
                       sb::opencl::options{.gpu_style = true, .multipliers = most});
  }
  return all;
}

bool is_gpu() { return (device().device().type() & CL_DEVICE_TYPE_GPU) != 0; }

/// A layer, with a norm before it if `form` is odd, and a residual after it if that is 2 or 3.
struct layer {
  layer(unsigned kind, s64 rows, s64 inputs, s64 outputs, unsigned seed)
      : file(kind, outputs, inputs, seed),
        x(noise<float>({rows, file.shape[1]}, seed)),
        gains(noise<float>({file.shape[1]}, seed + 1)),
        residual(noise<float>({rows, outputs}, seed + 2)),
        form(seed % 4) {}

  sb::tensor<float> on(const sb::backend& b) const {
    const sb::expr<float> given = b.upload(x);
    const auto y = sb::quantized_matmul(
        form % 2 == 1 ? sb::rms_norm(given, {-1}, 1e-5F, b.upload(gains)) : given, file.on(b));
    return downloaded(b, b.eval(form >= 2 ? y + b.upload(residual) : y));
  }

  void check(const sb::backend& b, const sb::tensor<float>& wanted, s64 path = 0) const {
    check_same_bits(sb::format("{} times {} in {}, form {}, path {}", x.shape().str(),
                               file.shape.str(), file.name, form, path),
                    on(b), wanted);
  }

  quantized_file file;
  sb::tensor<float> x;
  sb::tensor<float> gains;
  sb::tensor<float> residual;
  unsigned form;
};

layer random_layer(unsigned seed) {
  std::minstd_rand random(seed + 1);
  const auto up_to = [&](std::initializer_list<s64> limits) {
    const s64 limit = limits.begin()[(random() >> 8) % limits.size()];
    return 1 + static_cast<s64>(random() >> 8) % limit;
  };
  const s64 rows = up_to({1, 1, 8, 40, 80});
  const s64 inputs = up_to({100, 700, rows < 9 ? 5000 : 1100});
  return {seed % quantized_file::kinds, rows, inputs, up_to({40, 70}),
          static_cast<unsigned>(random() >> 8)};
}

}  // namespace

TEST_CASE("random products with quantized weights give the oracle's bits on sb::cpu", "[host]") {
  const auto hosts = varied_hosts();
  for_each_seed(320, [&](unsigned seed) {
    const layer made = random_layer(seed);
    const auto wanted = made.on(oracle());
    for (const auto& host : hosts) made.check(host, wanted, &host - hosts.data());
  });
}

TEST_CASE("random products with quantized weights give the oracle's bits on a device") {
  const std::vector<sb::opencl> paths = with_each_multiplier();
  for_each_seed(40, [&](unsigned seed) {
    const layer made = random_layer(seed * 3);
    made.check(seed % 3 == 0 ? device() : paths[seed / 3 % paths.size()], made.on(oracle()));
  });
}

TEST_CASE("each format gives sb::cpu's bits in each kernel", "[slow]") {
  std::vector<sb::opencl> devices = with_each_multiplier();
  if (!is_gpu()) devices.push_back(device());
  // On an H100 these take the kernels for one row, for 16, for 32 and for many.
  std::vector<std::array<s64, 3>> sizes{{1, 5000, 70}, {3, 600, 33}, {70, 1100, 40}};
  if (is_gpu())
    sizes = {{1, 4096, 9000}, {1, 9500, 70}, {9, 5000, 33}, {70, 1024, 40}, {200, 1250, 2200}};
  for (unsigned kind = 0; kind < quantized_file::kinds; ++kind) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const layer made(kind, sizes[i][0], sizes[i][1], sizes[i][2], i == 0 ? 1 : 2);
      const auto wanted = made.on(cpu());
      const std::size_t other = (kind + i) % devices.size();
      made.check(devices.back(), wanted, -1);
      made.check(devices[other], wanted, static_cast<s64>(other));
    }
  }
}

TEST_CASE("extreme rows give the same bits, also on a device that flushes") {
  for (const unsigned kind : {5U, 8U}) {
    for (const s64 rows : {1, 5}) {
      for (const float size :
           {0.F, 1e-38F, 3e-36F, 1e-33F, 3e19F, 3e37F, std::numeric_limits<float>::infinity()}) {
        layer made(kind, rows, 256, 9, rows == 1 && size > 1 ? 1 : 0);
        made.x = cpu().eval(made.x * size);
        const auto wanted = made.on(oracle());
        for (const sb::backend* on : backends({style::standard, style::flushing_gpu}))
          made.check(*on, wanted);
      }
    }
  }
}

// `./dev matrix oclgrind` runs this with 16 KiB of local memory and work groups of 64.
TEST_CASE("each kernel for quantized weights keeps to its memory and has no race",
          "[small][slow]") {
  for (const unsigned kind : {0U, 6U, 7U, 10U}) {
    for (const s64 rows : {1, 3, 67}) {
      const quantized_file file(kind, 33, rows > 3 ? 40 : 530, 1);
      check(
          {{file.name, sb::quantized_matmul(noise<float>({rows, file.shape[1]}), file.on(cpu()))}},
          both_shapes);
    }
  }
}

TEST_CASE("a row is rounded once, and what follows the sums is in their kernel") {
  for (const style how : both_shapes) {
    const sb::opencl& on = device(how);
    const auto x = on.empty<float>({4, 16, 256});
    const auto gate = quantized_file(0, 256, 256, 1).on(on);
    const auto up = quantized_file(5, 256, 256, 2).on(on);
    CHECK(on.explain(sb::silu(sb::quantized_matmul(x, gate)) + x).kernel_count() == 2);
    CHECK(on.explain(sb::quantized_matmul(x, gate) * sb::quantized_matmul(x, up)).kernel_count() ==
          3);
  }
  std::set<std::string> sources;
  const std::vector<sb::opencl> paths = with_each_multiplier();
  for (const sb::opencl& on : paths)
    sources.insert(on.explain(sb::quantized_matmul(on.empty<float>({9, 32}),
                                                   quantized_file(0, 8, 32, 1).on(on)))
                       .source());
  CHECK(sources.size() == paths.size());
}
