// The device as one that flushes subnormals, on ordinary data.
#include "measure.hpp"
#include "products.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

/// It shares the device's queue, and so its tensors.
sb::opencl flushing_device() { return sb::opencl(device().queue(), {.flush_subnormals = true}); }

/// Holds the backend for as long as it is timed.
activity flushing_evaluation(const results& x) {
  const auto on = std::make_shared<sb::opencl>(flushing_device());
  require_right(*on, x);
  const activity timed = evaluation(*on, x);
  return {[on, timed] { timed.start(); }, timed.finish};
}

results on_device(const work& make) {
  inputs in(device(), large_bytes());
  return make(in);
}

/// `target` is a share of a copy.
void add_flushing_row(const std::string& name, int target, const work& make) {
  add_contest("device/flushing/" + name, on_gpu(target), [=] {
    const results x = on_device(make);
    return contest{flushing_evaluation(x), device_copy(bytes_of(x)), bytes_of(x)};
  });
}

/// `target` is a share of the rate without flushing.
void add_flushing_product(const std::string& name, int target, const work& make) {
  add_contest("device/flushing/" + name, on_gpu(target), [=] {
    const results x = on_device(make);
    return contest{flushing_evaluation(x), evaluation(device(), x), bytes_of(x)};
  });
}

template <class T, class F>
void add_binary(const std::string& name, F f) {
  add_flushing_row(name, 80, [=](inputs& in) {
    const auto a = in.random_large<T>();
    return results(f(a, in.random<T>(a.shape())));
  });
}

}  // namespace

void add_flushing_rows() {
  add_binary<float>("subtract/f32", [](auto a, auto b) { return a - b; });
  add_binary<float>("multiply/f32", [](auto a, auto b) { return a * b; });
  add_binary<float>("divide/f32", [](auto a, auto b) { return a / b; });
  add_binary<float>("fma/f32", [](auto a, auto b) { return sb::fma(a, b, a); });
  add_binary<float>("half_zeros/f32", [](auto a, auto b) { return sb::relu(a) * b + sb::relu(b); });
  add_binary<float>("chain_of_ten/f32", [](auto a, auto b) {
    return sb::maximum(sb::abs((a + b) * 0.5F - a * b) / 3.F + 1.F, -b) - a;
  });
  add_binary<sb::half>("subtract/f16", [](auto a, auto b) { return a - b; });
  add_binary<sb::bfloat16>("multiply/bf16", [](auto a, auto b) { return a * b; });
  add_flushing_row("sqrt", 80,
                   [](inputs& in) { return sb::sqrt(sb::abs(in.random_large<float>())); });
  add_flushing_row("exp", 0, [](inputs& in) { return sb::exp(in.random_large<float>()); });
  add_flushing_row("sum", 0,
                   [](inputs& in) { return sb::sum(in.random_large<float>({4096}), {1}); });
  for (const s64 length : {10, 100, 1000, 4096, 5001, 16384}) {
    add_flushing_row(sb::format("softmax/{}", length), 40,
                     [=](inputs& in) { return sb::softmax(in.random_large<float>({length}), 1); });
  }

  const s64 large = device_is_gpu() ? 4096 : 512;
  for (const matrices& m : std::initializer_list<matrices>{{large, large, large},
                                                           {large, large, large, "nt"},
                                                           {1024, 1024, 1024},
                                                           {128, 384, 1536},
                                                           {1, 2 * large, 2 * large},
                                                           {1, 2 * large, 2 * large, "nt"}})
    add_flushing_product("matmul/" + m.name(), 60,
                         [=](inputs& in) { return m.product<float>(in); });
  add_flushing_product("matmul/tiny_terms", 0, [=](inputs& in) {
    const matrices m{1024, 1024, 1024};
    return sb::matmul(in.backend().eval(m.a<float>(in) * 0x1p-100F), m.b<float>(in));
  });
  const layer l{32, 64, 56, 64, 3};
  add_flushing_product("conv/" + l.name(), 0, [=](inputs& in) { return l.product(in); });
}

}  // namespace bench
