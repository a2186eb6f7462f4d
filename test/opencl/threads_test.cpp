// Eight threads at once. `./dev matrix threads` runs this under ThreadSanitizer.
#include <future>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

constexpr int threads = 8;

/// How many of the threads that call f(their number) get true.
int successes(const auto& f) {
  std::vector<std::future<bool>> results;
  results.reserve(threads);
  for (int i = 0; i < threads; ++i) results.push_back(std::async(std::launch::async, f, i));
  int count = 0;
  for (std::future<bool>& result : results) count += result.get() ? 1 : 0;
  return count;
}

/// One program with many shapes and scalars, so that threads share kernels and pooled buffers.
bool computes(const sb::backend& b, int thread) {
  bool right = true;
  for (s32 round = 0; round < 50; ++round) {
    const s64 n = 300 + round % 5;
    const auto x = b.upload(generate<s32>({n}, [&](s64 i) { return i + thread; }));
    const auto y = b.download(b.eval(x * round));
    for (s64 i = 0; i < n; ++i) right = right && y(i) == (i + thread) * round;
  }
  return right;
}

}  // namespace

TEST_CASE("threads share a backend") {
  for (const sb::backend* b : backends()) {
    CHECK(successes([&](int thread) { return computes(*b, thread); }) == threads);
  }
}

TEST_CASE("threads share the helper threads of one sb::cpu") {
  const sb::cpu shared({.threads = 4});
  constexpr s64 n = 300'000;
  const auto adds_up = [&](int thread) {
    return shared.item(sb::sum(shared.eval(sb::arange<s64>(n) + thread))) ==
           n * (n - 1) / 2 + n * thread;
  };
  CHECK(successes(adds_up) == threads);
}

TEST_CASE("threads have a backend each") {
  const boost::compute::device chosen = device().device();
  CHECK(successes([&](int thread) { return computes(sb::opencl(chosen), thread); }) == threads);
}

TEST_CASE("threads share a configured function, each on its own queue") {
  const sb::opencl& gpu = device();
  const auto triple = gpu.configure([](auto x) { return x * 3; }, sb::info<s32>{{300}});
  const auto stream = [&](int thread) {
    const sb::queue_options own{gpu.new_queue()};
    const auto host = gpu.page_locked<s32>({300});
    const auto x = gpu.empty<s32>({300});
    std::fill_n(host.data(), 300, thread);
    gpu.upload_async(x, host, own);
    for (int i = 0; i < 10; ++i) triple.run(x, x, {.queue = own.queue});
    gpu.download_async(x, host, own).wait();
    return std::count(host.data(), host.data() + 300, thread * 59'049) == 300;
  };
  CHECK(successes(stream) == threads);
}
