// Products on a GPU. gpu_peers.py times cuBLAS and cuDNN on the rows of the same names.
#include "measure.hpp"
#include "products.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

/// `goal` is "peer_target", a share of the vendor's speed, or "rate_target", in TFLOP/s.
void add_product(const std::string& name, double operations, const std::string& goal, int target,
                 const work& make) {
  add_contest("device/" + name, 0, [=] {
    const results x = checked_on_device(make);
    return contest{evaluation(device(), x),
                   device_copy(bytes_of(x)),
                   bytes_of(x),
                   {{"operations", operations}, {goal, target}}};
  });
}

void add_matmul(const matrices& m, int target) {
  add_product("matmul/" + m.name(), m.operations(), "peer_target", target,
              [=](inputs& in) { return m.product<float>(in); });
}

void add_conv(const layer& l, const std::string& goal, int target) {
  add_product("conv/" + l.name(), l.operations(), goal, target,
              [=](inputs& in) { return l.product(in); });
}

void add_single_rows() {
  for (const char* layout : {"nn", "nt"}) {
    const matrices m{1, 8192, 8192, layout};
    add_row("matmul/" + m.name(), 90, [=](inputs& in) { return m.product<float>(in); });
    add_row("matmul/half/" + m.name(), 80,
            [=](inputs& in) { return m.product<float, float, sb::half>(in); });
    add_row("matmul/dequantized/" + m.name(), 80, [=](inputs& in) {
      const auto row = m.a<float>(in);
      const auto scales = in.random<float>({m.columns});
      return sb::matmul(row, sb::dequantize(m.b<s8>(in), scales, 0));
    });
  }
}

/// The baseline is the convolution that goes the other way, which has as many operations.
void add_conv_transpose() {
  const layer down{32, 128, 64, 256, 4, 2};
  add_contest("device/conv_transpose/32x256x32x32/128x4x4s2", 80, [=] {
    const results up = checked_on_device([=](inputs& in) {
      const auto x = down.planes(in, down.images, down.filters, down.result_side());
      return sb::conv_transpose(x, down.weights(in),
                                {.stride = {2, 2}, .before = {1, 1}, .after = {1, 1}});
    });
    const results same_size = checked_on_device([=](inputs& in) { return down.product(in); });
    return contest{evaluation(device(), up),
                   evaluation(device(), same_size),
                   bytes_of(up),
                   {{"operations", down.operations()}}};
  });
}

}  // namespace

void add_gpu_product_rows() {
  for (const s64 n : {2048, 4096, 8192}) {
    for (const char* layout : {"nn", "nt", "tn"}) add_matmul({n, n, n, layout}, 90);
  }
  for (const matrices& m : std::initializer_list<matrices>{{1024, 1024, 1024},
                                                           {4097, 4095, 4099},
                                                           {4096, 384, 1536},
                                                           {128, 384, 1536},
                                                           {16, 4096, 4096},
                                                           {64, 65536, 64}}) {
    add_matmul(m, 80);
  }
  add_single_rows();
  for (const s64 n : {4096, 8192}) {
    const matrices m{n, n, n, "nt"};
    add_product("matmul/int8/" + m.name(), m.operations(), "peer_target", 100,
                [=](inputs& in) { return m.product<s32, s8>(in); });
  }

  const layer large{64, 256, 28, 256, 3};
  for (const layer& l : {large, large.with_channels_last()}) add_conv(l, "rate_target", 42);
  for (const layer& l : {layer{32, 64, 56, 64, 3}, layer{32, 256, 56, 64, 1},
                         layer{32, 3, 224, 64, 7, 2}, layer{1, 512, 7, 512, 3}})
    add_conv(l, "peer_target", 100);
  const layer depthwise{64, 144, 56, 144, 3, 1, 144};
  for (const layer& l : {depthwise, depthwise.with_channels_last()})
    add_row("depthwise/" + l.name(), 75, [=](inputs& in) { return l.product(in); });
  add_conv_transpose();

  add_product("attention/8x12x1024x64", 2. * 8 * 12 * 1024 * 1024 * 64, "peer_target", 50,
              [](inputs& in) {
                const auto heads = [&] { return in.random<float>({8, 12, 1024, 64}); };
                return sb::attention(heads(), heads(), heads(), {.causal = true});
              });
}

}  // namespace bench
