// Products on a CPU. The baseline of each row is OpenBLAS or oneDNN, on the same inputs and cores.
#include <cstring>
#include <memory>

#include "measure.hpp"
#include "products.hpp"
#include "samebits/samebits.hpp"

#ifdef SAMEBITS_HAS_OPENBLAS
#include <cblas.h>
#endif
#ifdef SAMEBITS_HAS_ONEDNN
#include <oneapi/dnnl/dnnl.hpp>
#endif

namespace bench {
namespace {

using sb::detail::array;

/// Makes a peer's inputs, and its work. By the time it has run once, `out` holds its results, laid
/// out as ours are.
using peer = std::function<activity(inputs& in, const array& out)>;

double percent_differing(const array& a, const array& b) {
  const s64 size = size_of(a.type);
  s64 differing = 0;
  for (s64 at = 0; at < a.bytes(); at += size)
    differing += std::memcmp(a.data() + at, b.data() + at, static_cast<std::size_t>(size)) != 0;
  return 100 * static_cast<double>(differing) / static_cast<double>(a.shape().count());
}

/// A row on `sb::cpu` and one on the device, with a target for each.
[[maybe_unused]] void add_rows(const std::string& name, double operations, int on_cpu,
                               int on_device, const work& make, const peer& theirs) {
  const auto against_peer = [=](const sb::backend& on) {
    checked_on_device(make);
    inputs ours(on, 0);
    inputs same(all_cores(), 0);
    const results x = make(ours);
    const array got = on.download_untyped(on.eval_untyped(x.roots)[0]);
    const array out = sb::detail::allocate_dense(got.type, got.shape());
    const activity baseline = theirs(same, out);
    baseline.start();
    return contest{evaluation(on, x),
                   baseline,
                   bytes_of(x),
                   {{"operations", operations}, {"differ", percent_differing(got, out)}},
                   true};
  };
  add_contest("cpu/" + name, on_cpu, [=] { return against_peer(all_cores()); });
  add_contest("device/" + name, on_device, [=] { return against_peer(device()); });
}

#ifdef SAMEBITS_HAS_OPENBLAS
void add_matmul(const matrices& m, int on_cpu, int on_device) {
  const auto theirs = [=](inputs& in, const array& out) {
    const auto a = m.a<float>(in);
    const auto b = m.b<float>(in);
    return activity{[=] {
      float* const c = sb::tensor<float>(out).data();
      const bool turns_a = m.layout[0] == 't';
      const bool turns_b = m.layout[1] == 't';
      const auto [rows, terms, columns] =
          std::array<int, 3>{int(m.rows), int(m.terms), int(m.columns)};
      const int b_pitch = turns_b ? terms : columns;
      if (rows == 1) {
        return cblas_sgemv(CblasRowMajor, turns_b ? CblasNoTrans : CblasTrans,
                           turns_b ? columns : terms, b_pitch, 1, b.data(), b_pitch, a.data(), 1, 0,
                           c, 1);
      }
      cblas_sgemm(CblasRowMajor, turns_a ? CblasTrans : CblasNoTrans,
                  turns_b ? CblasTrans : CblasNoTrans, rows, columns, terms, 1, a.data(),
                  turns_a ? rows : terms, b.data(), b_pitch, 0, c, columns);
    }};
  };
  add_rows(
      "matmul/" + m.name(), m.operations(), on_cpu, on_device,
      [=](inputs& in) { return m.product<float>(in); }, theirs);
}
#endif

#ifdef SAMEBITS_HAS_ONEDNN
/// oneDNN works in the layouts that it likes best, and getting there and back is not timed.
activity onednn_conv(const layer& l, inputs& in, const array& out) {
  using dnnl::memory;
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  constexpr auto f32 = memory::data_type::f32;
  const memory::dims shapes[] = {{l.images, l.channels, l.side, l.side},
                                 {l.filters, l.channels, l.taps, l.taps},
                                 {l.images, l.filters, l.result_side(), l.result_side()}};
  const auto any = [&](int k) { return memory::desc(shapes[k], f32, memory::format_tag::any); };
  const auto plain = [&](int k, void* data) {
    return memory(
        {shapes[k], f32, l.channels_last ? memory::format_tag::nhwc : memory::format_tag::nchw},
        cpu, data);
  };
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  constexpr auto direct = dnnl::algorithm::convolution_direct;
  const memory::dims stride{l.stride, l.stride};
  const memory::dims pad{l.padding(), l.padding()};
#if DNNL_VERSION_MAJOR < 3
  const dnnl::convolution_forward::primitive_desc plan(
      {inference, direct, any(0), any(1), any(2), stride, pad, pad}, cpu);
#else
  const dnnl::convolution_forward::primitive_desc plan(cpu, inference, direct, any(0), any(1),
                                                       any(2), stride, pad, pad);
#endif
  dnnl::stream stream(cpu);
  const auto copy = [&](memory from, memory to) {
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return to;
  };
  const memory x = copy(plain(0, l.image(in).data()), {plan.src_desc(), cpu});
  const memory w = copy(plain(1, l.weights(in).data()), {plan.weights_desc(), cpu});
  const memory y(plan.dst_desc(), cpu);
  activity work{[=, conv = dnnl::convolution_forward(plan)]() mutable {
    conv.execute(stream, {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, y}});
    stream.wait();
  }};
  work.start();
  copy(y, plain(2, out.data()));
  return work;
}

/// With frozen weights, neither side rearranges anything as it runs.
contest frozen_conv(const layer& l) {
  const sb::cpu& on = all_cores();
  inputs ours(on, 0);
  const sb::tensor<float> x = l.image(ours);
  const auto w = on.freeze(l.weights(ours));
  const auto f = std::make_shared<sb::backend::configured<float, float>>(on.configure(
      [&](auto image) { return l.product_of(image, w); }, sb::info<float>{x.shape(), x.strides()}));
  const auto y = on.empty<float>(f->shape(0));
  f->run(y, x);
  require_same_bits(on, y, l.product_of(x, w));
  inputs same(on, 0);
  const auto out = on.empty<float>(y.shape());
  const activity theirs = onednn_conv(l, same, out.untyped());
  return {{[=] { f->run(y, x); }}, theirs, 0, {{"operations", l.operations()}}, true};
}

void add_conv(const layer& l) {
  add_rows(
      "conv/" + l.name(), l.operations(), 80, 60, [=](inputs& in) { return l.product(in); },
      [=](inputs& in, const array& out) { return onednn_conv(l, in, out); });
  if (l.channels_last)
    add_contest("cpu/conv/" + l.name() + "/frozen", 80, [=] { return frozen_conv(l); });
}

void add_bytes(const matrices& m) {
  const auto theirs = [=](inputs& in, const array& out) {
    const auto a = m.a<u8>(in);
    const auto b = m.b<s8>(in);
    return activity{[=] {
      const s32 no_offset = 0;
      dnnl::gemm_u8s8s32('N', 'N', 'F', m.rows, m.columns, m.terms, 1, a.data(), m.terms, 0,
                         b.data(), m.columns, 0, 0, sb::tensor<s32>(out).data(), m.columns,
                         &no_offset);
    }};
  };
  add_rows(
      "matmul/int8/" + m.name(), m.operations(), 60, 0,
      [=](inputs& in) { return m.product<s32, u8, s8>(in); }, theirs);
}
#endif

}  // namespace

void add_cpu_product_rows() {
#ifdef SAMEBITS_HAS_OPENBLAS
  for (const s64 n : {256, 512, 1024, 2048}) add_matmul({n, n, n}, 90, 80);
  for (const char* layout : {"nt", "tn"}) add_matmul({1024, 1024, 1024, layout}, 90, 80);
  for (const char* layout : {"nn", "nt"}) {
    add_matmul({1, 4096, 4096, layout}, 90, 80);
    add_matmul({16, 4096, 4096, layout}, 0, 0);
  }
#endif
#ifdef SAMEBITS_HAS_ONEDNN
  // The kinds of layer in ResNet-50.
  for (const layer& l :
       {layer{1, 3, 224, 64, 7, 2}, layer{1, 64, 56, 64, 3}, layer{1, 64, 56, 256, 1},
        layer{1, 128, 56, 128, 3, 2}, layer{1, 128, 28, 128, 3}, layer{1, 1024, 14, 256, 1},
        layer{1, 256, 14, 256, 3}, layer{1, 512, 7, 512, 3}}) {
    add_conv(l);
    add_conv(l.with_channels_last());
  }
  for (const s64 n : {512, 2048}) add_bytes({n, n, n});
#endif
}

}  // namespace bench
