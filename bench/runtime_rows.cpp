// Launches, transfers and the time to a first result. Each row's baseline is named beside it.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <filesystem>
#include <memory>
#include <random>

#include "measure.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

namespace compute = boost::compute;

void finish() { device().finish(); }

/// Sets the arguments of a hand-written subtraction, and launches it.
activity bare_launch(const sb::tensor<float>& x, bool with_event) {
  compute::kernel kernel(compute::program::build_with_source(
                             "__kernel void f(__global float* y, __global const float* a,"
                             "                __global const float* b) {"
                             "  const int i = get_global_id(0);"
                             "  y[i] = a[i] - b[i];"
                             "}",
                             device().context()),
                         "f");
  const auto out = device().empty<float>(x.shape());
  return {[=, queue = device().queue(), items = static_cast<std::size_t>(x.size())]() mutable {
            kernel.set_args(out.buffer(), x.buffer(), x.buffer());
            compute::event done;
            clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr,
                                   with_event ? &done.get() : nullptr);
          },
          finish};
}

contest small_launch(bool configured, bool with_event) {
  inputs in(device(), 0);
  const auto a = in.random<float>({256});
  const auto b = in.random<float>({256});
  const auto out = device().empty<float>({256});
  const activity bare = bare_launch(a, with_event);
  if (!configured) return {{[=] { device().assign(out, a - b); }, finish}, bare};
  const sb::info<float> like{a.shape()};
  auto made = device().configure([](auto x, auto y) { return x - y; }, like, like);
  const auto subtract = std::make_shared<decltype(made)>(std::move(made));
  return {{[=] { subtract->run(out, a, b, {.event = with_event}); }, finish}, bare};
}

/// Negates all but `margin` columns of a large tensor where they lie. The baseline is a copy.
template <class T>
contest negate_in_place(s64 margin) {
  const auto x =
      sb::slice(inputs(device(), large_bytes()).random_large<T>({4096}), 1, margin, sb::end);
  const s64 bytes = 2 * x.untyped().bytes();
  return {{[=] { device().assign(x, -x); }, finish}, device_copy(bytes), bytes};
}

/// Calls that go round `shapes` different lengths. The baseline goes round a tenth fewer.
contest cycle_of_shapes(s64 shapes) {
  const auto cycle = [](s64 count) {
    const sb::opencl gpu(device().queue());
    const auto x = inputs(gpu, 0).random<float>({8192});
    const auto calls = [=, next = s64{0}]() mutable {
      for (int i = 0; i < 5000; ++i) gpu.eval(-sb::slice(x, 0, 0, 256 + next++ % count));
    };
    return activity{calls, finish};
  };
  return {cycle(shapes), cycle(shapes * 10 / 11)};
}

/// Frames go up, through a kernel and down again, on three queues. The baseline only uploads.
contest stream_frames(const sb::opencl& gpu) {
  struct slot {
    compute::command_queue queue;
    sb::tensor<u8> in, on_device, out;
  };
  const sb::shape frame{2160, 3840, 3};
  std::vector<slot> slots;
  for (int i = 0; i < 3; ++i) {
    slots.push_back({gpu.new_queue(), gpu.page_locked<u8>(frame), gpu.empty<u8>(frame),
                     gpu.page_locked<u8>({frame[0], frame[1]})});
    sb::cpu().assign(slots.back().in, sb::constant(u8{7}));
  }
  const auto grey = gpu.empty<u8>({3, frame[0], frame[1]});
  auto made = gpu.configure([](auto x) { return sb::max(x, {2}); }, sb::info<u8>{frame});
  const auto brightest = std::make_shared<decltype(made)>(std::move(made));
  const auto streamed = [=] {
    for (s64 i = 0; const slot& s : slots) {
      const auto result = sb::reshape(sb::slice(grey, 0, i, i + 1), s.out.shape());
      gpu.upload_async(s.on_device, s.in, {.queue = s.queue});
      brightest->run(result, s.on_device, {.queue = s.queue});
      gpu.download_async(result, s.out, {.queue = s.queue});
      ++i;
    }
  };
  const auto uploaded = [=] {
    for (const slot& s : slots) gpu.upload_async(s.on_device, s.in);
  };
  const auto wait = [=] { gpu.finish(); };
  return {{streamed, wait}, {uploaded, wait}, 3 * frame.count()};
}

/// A new backend's first LRN, with its program on disk. The baseline has no disk cache.
contest first_result() {
  namespace fs = std::filesystem;
  const std::shared_ptr<fs::path> directory(
      new fs::path(fs::temp_directory_path() /
                   sb::format("samebits-bench-{}", std::random_device()())),
      [](const fs::path* p) { fs::remove_all(*std::unique_ptr<const fs::path>(p)); });
  const auto x = inputs(device(), 0).random<float>({1, 96, 55, 55});
  const auto with_cache = [x](const fs::path& cache) {
    const sb::opencl fresh(device().queue(), {.cache_dir = cache});
    fresh.download(fresh.eval(sb::lrn(x)));
  };
  return {{[=] { with_cache(*directory); }}, {[=] { with_cache({}); }}};
}

double peak_resident_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

/// How far the peak of resident memory rises after the first tenth. Run it alone.
void million_launches(benchmark::State& state) {
  const auto x = inputs(device(), 0).random<float>({8192});
  double early = 0;
  for (s64 i = 0; state.KeepRunning(); ++i) {
    device().eval(-sb::slice(x, 0, 0, 256 + (i % 20 == 0 ? i / 20 % 5000 : i % 64)));
    if (i == state.max_iterations / 10) early = peak_resident_mib();
  }
  finish();
  state.counters["growth_MiB"] = peak_resident_mib() - early;
}

}  // namespace

void add_runtime_rows() {
  add_contest("runtime/configured_launch", on_gpu(80), [] { return small_launch(true, false); });
  add_contest("runtime/configured_launch_with_event", on_gpu(80),
              [] { return small_launch(true, true); });
  add_contest("runtime/fresh_assign", on_gpu(50), [] { return small_launch(false, false); });
  add_contest("runtime/in_place_f32", 0, [] { return negate_in_place<float>(0); });
  add_contest("runtime/in_place_u8_crop", 0, [] { return negate_in_place<u8>(3); });
  add_contest("runtime/cycle_of_1100_shapes", 0, [] { return cycle_of_shapes(1100); });
  add_contest("runtime/cycle_of_4500_shapes", 0, [] { return cycle_of_shapes(4500); });
  add_contest("runtime/stream", on_gpu(80),
              [] { return stream_frames(sb::opencl(device().device())); });
  add_contest("runtime/stream_on_shared_queue", 0,
              [] { return stream_frames(sb::opencl(device().queue())); });
  add_contest("runtime/first_result", 0, first_result);
  benchmark::RegisterBenchmark("memory/million_launches", million_launches)->Iterations(1'000'000);
}

}  // namespace bench
