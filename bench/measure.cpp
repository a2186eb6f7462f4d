#include "measure.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "samebits/oracle/verifier.hpp"
#include "samebits/samebits.hpp"
#include "samebits/support/thread_pool.hpp"

namespace bench {
namespace {

std::optional<sb::opencl> opened;
bool checking = true;
bool failed = false;

double seconds_each(const activity& x, int runs) {
  const auto before = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; ++i) x.start();
  x.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count() / runs;
}

/// Warms `x` up, and finds how many runs hide the cost of waiting for them.
int runs_for(const activity& x) {
  constexpr double long_enough = 0.004;
  seconds_each(x, 1);
  int runs = 1;
  while (runs < 1024 && seconds_each(x, runs) * runs < long_enough) runs *= 2;
  return runs;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void measure(benchmark::State& state, int target, const contest& sides) {
  const int subject_runs = runs_for(sides.subject);
  const int baseline_runs = runs_for(sides.baseline);
  std::vector<double> subject;
  std::vector<double> baseline;
  const auto turn = [&](const activity& side, int runs) {
    if (sides.has_rival_threads) {
      // OpenBLAS's threads spin for 2^28 cycles.
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      // After that pause, the system takes a while to spread a side's threads over the cores.
      for (double warm = 0; warm < 0.05;) warm += runs * seconds_each(side, runs);
    }
    return seconds_each(side, runs);
  };
  while (state.KeepRunning()) {
    baseline.push_back(turn(sides.baseline, baseline_runs));
    subject.push_back(turn(sides.subject, subject_runs));
    state.SetIterationTime(subject.back());
  }
  state.counters["us"] = median(subject) * 1e6;
  state.counters["GB/s"] = static_cast<double>(sides.bytes) / median(subject) / 1e9;
  state.counters["share"] = 100 * median(baseline) / median(subject);
  state.counters["target"] = target;
  for (const auto& [name, value] : sides.facts) state.counters[name] = value;
}

void compare(const sb::backend& on, const results& x, const sb::backend& reference) {
  for (std::size_t i = 0; checking && i < x.roots.size(); ++i) {
    const sb::verification report = sb::detail::verifier(on, reference).run(x.roots[i]);
    if (!report) throw std::runtime_error(report.message());
  }
}

/// Makes a row's inputs on a backend, and compares its results with those of `reference`.
results checked(const work& make, const sb::backend& on, s64 bytes, const sb::backend& reference) {
  inputs in(on, bytes);
  results x = make(in);
  compare(on, x, reference);
  return x;
}

contest on_device(const work& make) {
  const results x = checked_on_device(make);
  return {evaluation(device(), x), device_copy(bytes_of(x)), bytes_of(x)};
}

contest on_host(const sb::cpu& cpu, const work& make) {
  const results x = checked(make, cpu, 1 << 26, sb::oracle());
  return {evaluation(cpu, x), host_copy(bytes_of(x), cpu.threads()), bytes_of(x)};
}

bool take_flag(int& argc, char** argv, std::string_view flag) {
  const auto kept = static_cast<int>(std::remove(argv, argv + argc, flag) - argv);
  return std::exchange(argc, kept) != kept;
}

}  // namespace

sb::expr<u32> inputs::noise(const sb::shape& shape) {
  auto x = (sb::arange<u32>(shape.count()) + ++seed_ * 0x9e3779b9U) * 0x85ebca6bU;
  x = (x ^ (x >> 15)) * 0xc2b2ae35U;
  x = (x ^ (x >> 13)) * 0x27d4eb2fU;
  return sb::reshape(x ^ (x >> 16), shape);
}

s64 bytes_of(const results& x) {
  const sb::detail::flat_graph graph(x.roots);
  std::map<const void*, s64> inputs;
  for (const sb::detail::array* input : graph.tensors())
    inputs[input->memory.get()] = input->bytes();
  s64 bytes = 0;
  for (const auto& input : inputs) bytes += input.second;
  for (const auto& root : x.roots) bytes += root->shape.count() * size_of(root->type);
  return bytes;
}

activity evaluation(const sb::backend& on, const results& x) {
  if (x.roots.size() > 1) return {[&on, x] { on.eval_untyped(x.roots); }, [&on] { on.finish(); }};
  return {[&on, x, out = on.eval_untyped(x.roots)[0]] { on.assign_untyped(out, x.roots[0]); },
          [&on] { on.finish(); }};
}

results checked_on_device(const work& make) {
  return checked(make, device(), large_bytes(), all_cores());
}

const sb::opencl& device() { return opened.value(); }

bool device_is_gpu() { return (device().device().type() & CL_DEVICE_TYPE_GPU) != 0; }

const sb::cpu& all_cores() {
  static const sb::cpu cpu({.threads = 0});
  return cpu;
}

void require_same_bits(const sb::backend& on, const results& got, const results& wanted) {
  for (std::size_t i = 0; checking && i < got.roots.size(); ++i) {
    const sb::detail::array a = on.download_untyped(on.eval_untyped({got.roots[i]})[0]);
    const sb::detail::array b = on.download_untyped(on.eval_untyped({wanted.roots[i]})[0]);
    if (!std::equal(a.data(), a.data() + a.bytes(), b.data(), b.data() + b.bytes()))
      throw std::runtime_error("the two sides give different bits");
  }
}

void require_right(const sb::backend& on, const results& x) {
  if (dynamic_cast<const sb::cpu*>(&on) != nullptr) return compare(on, x, sb::oracle());
  compare(on, x, all_cores());
}

s64 large_bytes() { return device_is_gpu() ? 1 << 28 : 1 << 26; }

activity device_copy(s64 bytes) {
  const auto from = inputs(device(), 0).random<u8>({bytes / 2});
  const auto to = device().empty<u8>(from.shape());
  return {[from, to, queue = device().queue()]() mutable {
            sb::detail::check(
                "copy",
                clEnqueueCopyBuffer(queue, from.untyped().memory->buffer->get(),
                                    to.untyped().memory->buffer->get(), 0, 0,
                                    static_cast<std::size_t>(from.size()), 0, nullptr, nullptr));
          },
          [] { device().finish(); }};
}

activity host_copy(s64 bytes, int threads) {
  const auto share = static_cast<std::size_t>(bytes / 2 / threads);
  const auto both = sb::cpu().eval(sb::broadcast_to(sb::constant(u8{1}), {bytes}));
  return {[=, pool = std::make_shared<sb::detail::thread_pool>(threads - 1)] {
    std::atomic<int> taken = 0;
    pool->run(threads - 1, [&] {
      for (int k = taken++; k < threads; k = taken++)
        std::memcpy(both.data() + (threads + k) * share, both.data() + k * share, share);
    });
    benchmark::ClobberMemory();
  }};
}

void add_contest(const std::string& name, int target, const std::function<contest()>& prepare) {
  const auto run = [=](benchmark::State& state) {
    try {
      measure(state, target, prepare());
    } catch (const std::exception& fault) {
      failed = true;
      state.SkipWithError(fault.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Iterations(9)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void add_row(const std::string& name, int target, const work& make) {
  add_contest("device/" + name, on_gpu(target), [=] { return on_device(make); });
}

void add_reference_row(const std::string& name, const work& make) {
  static const sb::cpu one_thread;
  add_contest("reference/" + name, 0, [=] { return on_host(one_thread, make); });
}

void add_cpu_row(const std::string& name, int target, const work& make) {
  add_contest("cpu/" + name, target, [=] { return on_host(all_cores(), make); });
}

void add_row_for_cpus(const std::string& name, int target, const work& make) {
  add_contest("device/" + name, device_is_gpu() ? 0 : target, [=] { return on_device(make); });
  add_cpu_row(name, target, make);
}

}  // namespace bench

int main(int argc, char** argv) try {
  using namespace bench;
  checking = !take_flag(argc, argv, "--no-check");
  opened.emplace(sb::opencl::options{.use_double = !take_flag(argc, argv, "--no-double")});
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", device().device().name());
  benchmark::AddCustomContext("driver", device().device().driver_version());
  add_elementwise_rows();
  add_elementary_rows();
  add_reduction_rows();
  add_job_rows();
  add_indexing_rows();
  add_camera_rows();
  add_flushing_rows();
  add_frozen_rows();
  add_decoder_rows();
  add_planner_rows();
  add_runtime_rows();
  add_cpu_peer_rows();
  device_is_gpu() ? add_gpu_product_rows() : add_cpu_product_rows();
  add_fixed16_rows();
  add_quantized_rows();
  benchmark::RunSpecifiedBenchmarks();
  opened.reset();
  return failed ? 1 : 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
