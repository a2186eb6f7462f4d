// What the CPU backend must know of its process: its quota of cores, and its forks.
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <future>

#include "harness/harness.hpp"
#include "harness/scratch_directory.hpp"
#include "samebits/support/fork_safe.hpp"
#include "samebits/support/system.hpp"

using namespace test;

namespace {

struct control_groups : scratch_directory {
  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((path / file).parent_path());
    std::ofstream(path / file) << text;
  }

  int cores() const { return sb::detail::os::cores_in_quotas(path / "list", path / "mounts"); }
};

}  // namespace

TEST_CASE_METHOD(control_groups, "the least quota of a group and its ancestors limits the cores") {
  CHECK(cores() > 10'000);
  write("list", "0::/pod/container\n");
  write("mounts/pod/container/cpu.max", "max 100000\n");
  CHECK(cores() > 10'000);
  write("mounts/pod/cpu.max", "200000 100000\n");
  CHECK(cores() == 2);
  write("mounts/cpu.max", "50000 100000\n");
  CHECK(cores() == 1);
}

TEST_CASE_METHOD(control_groups, "version 1 has its quota in two files") {
  write("list", "5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n");
  write("mounts/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("mounts/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(cores() > 10'000);
  write("mounts/cpu,cpuacct/cpu.cfs_quota_us", "250000\n");
  CHECK(cores() == 3);
}

TEST_CASE("a forked child keeps a cache, unless another thread was changing it") {
  sb::detail::fork_safe<int> cache;
  const auto seen_by_child = [&] {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(cache.with([](int value) { return value; }));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  };
  cache.with([](int& value) { value = 7; });
  CHECK(seen_by_child() == 7);

  std::promise<void> locked;
  std::promise<void> forked;
  const auto writer = std::async(std::launch::async, [&] {
    cache.with([&](int& /*value*/) {
      locked.set_value();
      forked.get_future().wait();
    });
  });
  locked.get_future().wait();
  CHECK(seen_by_child() == 0);
  forked.set_value();
}
