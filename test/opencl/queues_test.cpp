// Every way in which two queues meet. `./dev matrix intel` runs this on a driver whose queues
// really do run apart.
#include <chrono>
#include <future>
#include <thread>

#include "harness/harness.hpp"
#include "harness/pretend.hpp"
#include "samebits/samebits.hpp"
// After samebits, which chooses the version of OpenCL.
#include <boost/compute/user_event.hpp>

using namespace test;
namespace compute = boost::compute;

namespace {

using ints = xt::xarray<s32>;

sb::expr<s32> difference(const sb::expr<s32>& a, const sb::expr<s32>& b) { return a - b; }
sb::expr<s32> doubled(const sb::expr<s32>& x) { return x * 2; }
const sb::info<s32> four{{4}};

/// Holds a queue back for a while, in which work that fails to wait for it will have run.
class delay {
 public:
  explicit delay(compute::command_queue queue) : gate_(queue.get_context()) {
    queue.enqueue_barrier(gate_);
    opener_ = std::async(std::launch::async, [this] {
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
      gate_.set_status(CL_COMPLETE);
    });
  }

 private:
  compute::user_event gate_;
  std::future<void> opener_;
};

/// Two backends on one context. Both have built `doubled`, so that no build hides a race.
struct neighbours {
  neighbours() {
    for (const sb::opencl& gpu : {first, second})
      gpu.download(gpu.eval(doubled(gpu.upload(values))));
  }

  const ints values{1, 2, 3, 4};
  const sb::opencl first{device().new_queue()};
  const sb::opencl second{device().new_queue()};
};

}  // namespace

TEST_CASE("work on another queue sees each upload") {
  const sb::opencl& gpu = device();
  const auto twice = gpu.configure(doubled, four);
  const compute::command_queue other = gpu.new_queue();
  const auto out = gpu.empty<s32>({4});
  int stale = 0;
  for (s32 i = 0; i < 20'000; ++i) {
    twice.run(out, gpu.upload(std::array{i, i, i, i}), {.queue = other}).wait();
    stale += gpu.download(out)[3] != 2 * i;
  }
  CHECK(stale == 0);
}

TEST_CASE("an upload is complete for the caller's own queues too") {
  const sb::opencl gpu(device().queue());
  const auto source = tensor<s32>({0x5a5a0001, 2, 0x5a5a0003, 4});
  pretence driver;
  driver.late_writes = true;
  for (const s64 step : {1, 2}) {
    const auto x = gpu.upload(sb::slice(source, 0, 4 - 2 * step, 4, step));
    s32 first = 0;
    gpu.new_queue().enqueue_read_buffer(x.buffer(), 0, sizeof first, &first);
    CHECK(first == source.data()[4 - 2 * step]);
  }
}

TEST_CASE("work on another queue follows all that the backend's queue was given") {
  const sb::opencl& gpu = device();
  const auto twice = gpu.configure(doubled, four);
  const compute::command_queue other = gpu.new_queue();
  const auto x = gpu.upload(ints{1, 1, 1, 1});
  const auto out = gpu.empty<s32>({4});
  twice.run(out, x, {.queue = other}).wait();

  const auto fresh = tensor<s32>({5, 6, 7, 8});
  const sb::opencl same_queue(gpu.queue());
  const auto on_device = same_queue.eval(doubled(same_queue.upload(fresh)) / 2);
  same_queue.assign(out, on_device);
  same_queue.finish();
  const delay late(gpu.queue());
  SECTION("by the caller") {
    gpu.queue().enqueue_write_buffer_async(x.buffer(), 0, 16, fresh.data());
  }
  SECTION("by the backend") { gpu.upload_async(x, fresh); }
  SECTION("by another backend") { same_queue.assign(x, on_device); }
  SECTION("through a mapping") { cpu().assign(gpu.map(x), fresh); }

  const auto host = tensor<s32>({0, 0, 0, 0});
  const compute::event copied = gpu.download_async(x, host, {.queue = gpu.new_queue()});
  twice.run(out, x, {.queue = other}).wait();
  copied.wait();
  check_same_bits("copied", host, fresh);
  CHECK((gpu.download(out) == ints{10, 12, 14, 16}));
}

TEST_CASE("a backend that made its own queue misses no command on it") {
  const sb::opencl gpu(device().device());
  const auto twice = gpu.configure(doubled, four);
  const compute::command_queue other = gpu.new_queue();
  const auto x = gpu.upload(ints{1, 1, 1, 1});
  const auto fresh = tensor<s32>({5, 6, 7, 8});
  twice.run(x, x, {.queue = other}).wait();

  compute::user_event gate(gpu.context());
  SECTION("of the caller's") {
    gpu.queue().enqueue_write_buffer_async(x.buffer(), 0, 16, fresh.data(), gate);
  }
  SECTION("of its own") { gpu.upload_async(x, fresh, {.after = gate}); }
  const compute::event done = twice.run(x, x, {.queue = other});
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  gate.set_status(CL_COMPLETE);
  done.wait();
  CHECK((gpu.download(x) == ints{10, 12, 14, 16}));
}

TEST_CASE_METHOD(neighbours, "backends that share a tensor wait for each other") {
  const auto x = first.upload(values);
  const auto out = first.upload(ints{0, 0, 0, 0});
  SECTION("to read what its home wrote") {
    const delay late(first.queue());
    first.assign(out, doubled(x));
    CHECK((second.download(second.eval(doubled(out))) == values * 4));
  }
  SECTION("to download and to map it") {
    const delay late(first.queue());
    first.assign(out, doubled(x));
    CHECK((second.download(out) == values * 2));
    const delay again(first.queue());
    first.assign(out, doubled(first.eval(doubled(x))));
    CHECK(second.map(out).data()[3] == 16);
  }
  SECTION("to read what a guest wrote") {
    const delay late(second.queue());
    second.assign(out, doubled(x));
    CHECK((first.download(out) == values * 2));
  }
  SECTION("to overwrite what a guest reads") {
    const delay late(second.queue());
    const auto y = second.eval(doubled(x));
    first.assign(x, doubled(out));
    CHECK((second.download(y) == values * 2));
  }
  SECTION("to write a buffer that its pool has just reused") {
    const auto other_values = second.upload(ints{9, 9, 9, 9});
    auto spent = first.upload(values);
    const delay late(first.queue());
    first.assign(out, doubled(std::exchange(spent, {})));
    second.assign(first.empty<s32>({4}), doubled(other_values));
    CHECK((first.download(out) == values * 2));
  }
}

TEST_CASE("a queue that waits does not hold back the backend's own") {
  const sb::opencl gpu(device().new_queue());
  const auto twice = gpu.configure(doubled, four);
  const auto x = gpu.upload(ints{1, 2, 3, 4});
  const auto here = gpu.empty<s32>({4});
  const auto there = gpu.empty<s32>({4});
  const compute::command_queue other = gpu.new_queue();
  compute::user_event gate(gpu.context());
  // The backend paces its caller every 2048 kernels. The first such mark falls on the other queue.
  for (int i = 0; i < 2047; ++i) twice.run(here, x);
  twice.run(there, x, {.queue = other, .after = gate});
  auto more = std::async(std::launch::async, [&] {
    for (int i = 0; i < 2100; ++i) twice.run(here, x);
  });
  CHECK(more.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
  gate.set_status(CL_COMPLETE);
}

TEST_CASE("page-locked memory comes and goes while the backend's queue waits") {
  const sb::opencl gpu(device().new_queue());
  const auto x = gpu.empty<s32>({4});
  compute::user_event gate(gpu.context());
  gpu.upload_async(x, gpu.page_locked<s32>({4})).wait();
  gpu.queue().enqueue_barrier(gate);
  auto next =
      std::async(std::launch::async, [&] { gpu.upload_async(x, gpu.page_locked<s32>({4})); });
  CHECK(next.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
  gate.set_status(CL_COMPLETE);
}

TEST_CASE("the kernels of a run that fails midway keep their memory, and finish waits for them") {
  const sb::opencl gpu(device().new_queue());
  const auto total = gpu.configure([](auto x) { return sb::sum(x); }, sb::info<s64>{{1 << 16}});
  const auto out = gpu.empty<s64>({});
  auto x = gpu.empty<s64>({1 << 16});
  const compute::buffer input = *x.untyped().memory->buffer;
  compute::command_queue other = gpu.new_queue();
  const delay late(other);
  const compute::event reached = other.enqueue_marker();
  pretence driver;
  driver.failing_launch = 2;
  CHECK_THROWS_AS(total.run(out, std::exchange(x, {}), {.queue = other}), sb::error);
  const bool reused = *gpu.empty<s64>({1 << 16}).untyped().memory->buffer == input;
  CHECK((!reused || reached.status() == CL_COMPLETE));
  gpu.finish();
  CHECK(reached.status() == CL_COMPLETE);
}

TEST_CASE("work on another queue waits for its events, and holds its memory until it ends") {
  const sb::opencl& gpu = device();
  const sb::info<s32> square{{2, 2}};
  const auto subtract = gpu.configure(difference, square, square);
  const auto ones = gpu.upload(ints{{1, 1}, {1, 1}});
  const auto out = gpu.empty<s32>({2, 2});
  const auto host = gpu.page_locked<s32>({2, 2});
  const compute::command_queue other = gpu.new_queue();

  compute::user_event gate(gpu.context());
  const compute::event done =
      subtract.run(out, gpu.upload(ints{{5, 6}, {7, 8}}), ones, {.queue = other, .after = gate});
  const compute::event copied = gpu.download_async(out, host, {.queue = other});
  const auto usurper = gpu.empty<s32>({2, 2});
  const compute::event filled = gpu.upload_async(usurper, tensor<s32>({0, 0, 0, 0}, {2, 2}));
  filled.wait();
  CHECK(done.status() != CL_COMPLETE);
  gate.set_status(CL_COMPLETE);
  copied.wait();
  check_same_bits("result", host, tensor<s32>({4, 5, 6, 7}, {2, 2}));

  CHECK_THROWS_WITH(subtract.run(out, ones, ones, {.queue = device(style::gpu).queue()}),
                    mentions("new_queue()"));
  CHECK_THROWS_WITH(gpu.upload_async(sb::transpose(out), host), mentions("contiguous"));
}
