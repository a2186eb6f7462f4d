// What a call of a planned function costs in C++, for python_package.py to compare with. Like
// Python's, a call makes new tensors for its results.

#include <benchmark/benchmark.h>

#include <samebits/samebits.hpp>
#include <tuple>

namespace sb = samebits;

namespace {

constexpr int calls = 1000;
const sb::info<float> small{{256}};

/// It is warm after the first repetition.
template <class Backend>
const Backend& the() {
  static const Backend one;
  return one;
}

void time_calls(benchmark::State& state, const sb::backend& on, auto call) {
  const auto x = on.eval(sb::arange<float>(small.shape[0]));
  call(x);
  on.finish();
  while (state.KeepRunningBatch(calls)) {
    for (int i = 0; i < calls; ++i) call(x);
    on.finish();
  }
}

template <class Backend>
void two_inputs(benchmark::State& state) {
  const sb::backend& on = the<Backend>();
  const auto f = on.configure([](auto a, auto b) { return a - b; }, small, small);
  time_calls(state, on, [&](const auto& x) { f.run(on.empty<float>(x.shape()), x, x); });
}

template <class Backend>
void eight_inputs(benchmark::State& state) {
  const sb::backend& on = the<Backend>();
  const auto sum_and_product = [](auto... xs) { return std::tuple((... + xs), (... * xs)); };
  const auto f =
      on.configure(sum_and_product, small, small, small, small, small, small, small, small);
  time_calls(state, on, [&](const auto& x) {
    f.run({on.empty<float>(x.shape()), on.empty<float>(x.shape())}, x, x, x, x, x, x, x, x);
  });
}

BENCHMARK(two_inputs<sb::cpu>)->Name("cpu/2")->UseRealTime()->Iterations(calls);
BENCHMARK(eight_inputs<sb::cpu>)->Name("cpu/8")->UseRealTime()->Iterations(calls);
BENCHMARK(two_inputs<sb::opencl>)->Name("opencl/2")->UseRealTime()->Iterations(calls);
BENCHMARK(eight_inputs<sb::opencl>)->Name("opencl/8")->UseRealTime()->Iterations(calls);

}  // namespace

BENCHMARK_MAIN();
