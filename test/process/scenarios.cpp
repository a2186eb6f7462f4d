// The faults that take a whole process: its first use of the driver, a fork, its exit, its
// stacks and its memory. `samebits-process NAME` plays one scenario, and exits with 0 if all went
// well.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <optional>
#include <samebits/samebits.hpp>
#include <string>
#include <thread>
#include <vector>

namespace sb = samebits;

namespace {

void require(bool holds, const std::string& claim) {
  if (!holds) throw std::runtime_error("expected that " + claim);
}

sb::expr<int> count_up() { return sb::arange<int>(1000); }

bool works(const sb::backend& b) { return b.item(sb::sum(count_up())) == 499'500; }

std::atomic<int> builds_under_way = 0;
std::atomic<bool> builds_overlapped = false;

void first_use_by_eight_threads() {
  constexpr int threads = 8;
  std::latch ready(threads);
  std::vector<std::future<bool>> results;
  results.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    results.push_back(std::async(std::launch::async, [&] {
      ready.arrive_and_wait();
      return works(sb::opencl());
    }));
  }
  for (std::future<bool>& result : results) require(result.get(), "each thread's backend works");

  // Overlapping builds break this driver only about once in a hundred runs.
  if (sb::opencl().device().platform().name() == "Intel(R) OpenCL")
    require(!builds_overlapped, "Intel's compiler gets one program at a time");
}

/// Leaves every kind of object in static storage, and a kernel that the driver has yet to finish.
void leave_work_in_statics() {
  static const sb::opencl gpu;
  static const auto host = gpu.page_locked<int>({1000});
  static const auto x = gpu.empty<int>({1000});
  static const auto cube = gpu.configure([](auto y) { return y * y * y; }, sb::info<int>{{1000}});
  gpu.assign(x, count_up());
  cube.run(x, x, {.queue = gpu.new_queue()});
}

void leave_work_in_a_thread() { std::thread(leave_work_in_statics).join(); }

void exit_from_a_thread() {
  std::thread([] {
    leave_work_in_statics();
    std::exit(0);
  }).join();
}

/// As a thread that handles signals would, in a program that has been at work for a while.
void exit_from_a_bystander() {
  require(works(sb::opencl()), "the first kernel runs");
  leave_work_in_statics();
  std::thread(std::exit, 0).join();
}

/// `exit` destroys no local variable, and nothing ever destroys this backend.
void exit_with_a_live_backend() {
  const sb::opencl gpu;
  gpu.eval(count_up() * 3);
  std::exit(0);
}

/// Whether a forked child returns from `f` in good time, and then exits cleanly.
bool child_succeeds(const auto& f) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    f();
    std::exit(0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void require_refusal(const std::string& what, const auto& f) {
  std::string message;
  try {
    f();
  } catch (const sb::error& fault) {
    message = fault.what();
  }
  require(
      message.find("forked") != std::string::npos && message.find("sb::cpu") != std::string::npos,
      what + " names the fork and the remedy, and does not say \"" + message + '"');
}

void fork_before_and_after_use() {
  require(child_succeeds([] { require(works(sb::opencl()), "the child's device works"); }),
          "a child may use the device if its parent has not");

  std::optional<sb::opencl> gpu(std::in_place);
  auto x = gpu->eval(count_up());
  auto host = gpu->page_locked<int>(x.shape());
  std::optional negate = gpu->configure([](auto y) { return -y; }, sb::info<int>{x.shape()});
  negate->run(x, x);
#ifdef __SANITIZE_ADDRESS__
  gpu->finish();  // Its allocator stays locked in the child if a driver's thread was in it.
#endif
  // As the child exits, this driver would wait for the parent's work.
  if (gpu->device().platform().name() == "Intel(R) OpenCL") gpu->finish();
  const auto in_child = [&] {
    require_refusal("a new backend", [] { return sb::opencl(); });
    require_refusal("eval", [&] { gpu->eval(count_up()); });
    require_refusal("download", [&] { gpu->download(x); });
    require_refusal("map", [&] { gpu->map(x); });
    require_refusal("run", [&] { negate->run(x, x); });
    require_refusal("finish", [&] { gpu->finish(); });
    require(!gpu->validate(count_up), "validate gives a false status");
    require(works(sb::cpu()), "sb::cpu works in the child");
    x = host = {};
    negate.reset();
    gpu.reset();
  };
  require(child_succeeds(in_child), "the child is refused, lets go of its objects and exits");
  require(gpu->download(x)[999] == -999, "the parent goes on");
}

void fork_with_helper_threads() {
  const sb::cpu cpu({.threads = 4});
  const auto adds_up = [&] {
    require(cpu.item(sb::sum(sb::arange<long>(1'000'000))) == 499'999'500'000, "the sum is right");
  };
  adds_up();
  require(child_succeeds(adds_up), "a child computes with its parent's sb::cpu");
  adds_up();
}

long peak_resident_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

/// Stored whole, the product would take 4 GiB, and the padded tensor 16.
void compute_within_huge_values() {
  constexpr long threads = 2;
  const sb::cpu cpu({.threads = threads});
  const auto a = cpu.eval(sb::reshape(sb::arange<float>(1 << 20) * 0 + 3, {1024, 1, 1024}));
  const auto out = cpu.eval(sb::full<float>({1024, 1024}, 0.F));
  const long before = peak_resident_kib();
  cpu.assign(out, sb::sum(a * sb::reshape(a, {1024, 1024}), {2}));
  const auto padded = sb::pad(count_up(), 0, 1L << 32, 0, -1);
  const auto few = cpu.download(sb::slice(padded, 0, (1L << 32) - 1, (1L << 32) + 2));
  const long growth = peak_resident_kib() - before;
  std::cout << "the peak of resident memory rose by " << growth << " KiB\n";
  require(cpu.item(sb::all(out == 9 * 1024)) && few == xt::xarray<int>{-1, 0, 1}, "both are right");
  require(growth <= threads * 4096, "a thread takes at most 4 MiB");
}

/// The oracle holds a result and its copy, and nothing else for each element.
void check_large_bytes() {
  constexpr long kib = 4 << 10;
  const sb::oracle oracle;
  const auto x = sb::cpu().eval(sb::full<std::uint8_t>({kib << 10}, 1));
  const long before = peak_resident_kib();
  oracle.assign(x, ~x);
  require(peak_resident_kib() - before < 5 * kib, "the oracle's memory follows the bytes");
  require(sb::cpu().item(sb::all(x == 254)), "the result is right");
}

/// Runs the kernels that hold the most, on a driver whose threads have stacks as small as macOS's.
void hold_long_rows() {
  pthread_attr_t small{};
  require(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 512 << 10) == 0 &&
              pthread_setattr_default_np(&small) == 0,
          "the stacks of new threads can be set");
  const auto ramp = [](const sb::shape& shape) {
    return sb::reshape(sb::arange<float>(shape.count()) * 0.001F, shape);
  };
  const auto agree = [](const sb::opencl& gpu, const std::string& what, const auto& x) {
    require(static_cast<bool>(gpu.verify(x)), what + " gives the reference's bits");
  };
  for (const sb::opencl& gpu : {sb::opencl(), sb::opencl({.gpu_style = true})}) {
    agree(gpu, "softmax of rows", sb::softmax(gpu.eval(ramp({3, 16384})), 1));
    agree(gpu, "layer_norm of columns",
          sb::layer_norm(gpu.eval(sb::cast<double>(ramp({256, 256}))), {0}, 1e-5F));
    agree(gpu, "variance of long integers", sb::variance(gpu.eval(sb::arange<long>(16384) << 30)));
  }
}

}  // namespace

/// Stands between the library and the driver, to see whether builds overlap.
// NOLINTNEXTLINE(readability-identifier-naming)
cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id* device_list,
                      const char* options, void (*pfn_notify)(cl_program, void*), void* user_data) {
  const auto build = reinterpret_cast<decltype(&clBuildProgram)>(dlsym(RTLD_NEXT, __func__));
  if (++builds_under_way > 1) builds_overlapped = true;
  const cl_int status = build(program, num_devices, device_list, options, pfn_notify, user_data);
  --builds_under_way;
  return status;
}

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> scenarios{
      {"first-use", first_use_by_eight_threads},
      {"statics", leave_work_in_statics},
      {"statics-of-a-thread", leave_work_in_a_thread},
      {"exit-from-a-thread", exit_from_a_thread},
      {"exit-from-a-bystander", exit_from_a_bystander},
      {"exit-with-a-backend", exit_with_a_live_backend},
      {"fork", fork_before_and_after_use},
      {"fork-with-helpers", fork_with_helper_threads},
      {"huge-values", compute_within_huge_values},
      {"oracle-memory", check_large_bytes},
      {"long-rows", hold_long_rows}};
  require(argc == 2 && scenarios.contains(argv[1]), "the one argument names a scenario");
  scenarios.at(argv[1])();
  return 0;
} catch (const std::exception& fault) {
  std::cerr << "samebits-process: " << fault.what() << '\n';
  return 1;
}
