// Faults, the pool and the disk cache.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>

#include "harness/harness.hpp"
#include "harness/scratch_directory.hpp"
#include "samebits/opencl/disk_cache.hpp"
#include "samebits/opencl/pool.hpp"
#include "samebits/samebits.hpp"
#include "samebits/support/bounded_cache.hpp"

using namespace test;
namespace compute = boost::compute;
namespace fs = std::filesystem;

namespace {

struct broken {
  using signature = s32(s32);
  static constexpr std::string_view name = "broken";
  static std::string opencl(std::string_view x) { return sb::format("no_such_name + {}", x); }
  static auto reference(const auto& x) { return x + 1; }
};

bool works(const sb::opencl& gpu) {
  return gpu.download(gpu.eval(-gpu.upload(tensor<s32>({1, -2})))) == xt::xarray<s32>{-1, 2};
}

/// Whether a new backend, which must work, found its program on disk.
bool starts_warm(const fs::path& cache) {
  const sb::opencl gpu(device().queue(), {.cache_dir = cache});
  CHECK(works(gpu));
  return gpu.programs().loaded == 1 && gpu.programs().compiled == 0;
}

}  // namespace

TEST_CASE("a fault is an sb::error, and the backend goes on working") {
  const sb::opencl& gpu = device();
  const auto x = gpu.upload(tensor<s32>({1}));
  CHECK_THROWS_WITH(gpu.eval(sb::apply<broken>(x)), mentions("no_such_name"));
  CHECK_THROWS_WITH(gpu.empty<double>({s64{1} << 50}), mentions("in one buffer"));
  CHECK_THROWS_AS(gpu.eval(sb::broadcast_to(x, {s64{1} << 45})), sb::error);
  CHECK_THROWS_AS(gpu.page_locked<u8>({s64{1} << 50}), sb::error);
  CHECK_THROWS_AS(cpu().empty<u8>({s64{1} << 55}), sb::error);
  CHECK_THROWS_AS(sb::opencl(compute::device()), sb::error);
  CHECK_THROWS_AS(sb::opencl(compute::command_queue()), sb::error);
  CHECK(works(gpu));
}

TEST_CASE("a download that is too large for the host is an sb::error") {
#ifdef __SANITIZE_ADDRESS__
  WARN("skipped: under AddressSanitizer, operator new ends the process where it would throw");
#else
  for (const sb::backend* b : backends()) {
    CHECK_THROWS_AS(b->download(sb::broadcast_to(b->empty<u8>({1}), {s64{1} << 55})), sb::error);
  }
#endif
}

TEST_CASE("what a device or a queue cannot do is refused, with the reason") {
  const sb::opencl no_double(device().queue(), {.use_double = false});
  const auto x = no_double.upload(tensor<double>({1.5, 2.5}));
  CHECK_THROWS_WITH(no_double.eval(-x), mentions("has no double"));
  CHECK((no_double.download(sb::flip(x, 0)) == xt::xarray<double>{2.5, 1.5}));
  CHECK_THROWS_WITH(sb::opencl({.work_group_size = 48}), mentions("48"));

  const compute::command_queue unordered(device().context(), device().device(),
                                         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  CHECK_THROWS_WITH(sb::opencl(unordered), mentions("in-order"));
}

TEST_CASE("an element is read from a buffer that is closed to the host") {
  const compute::buffer closed(device().context(), 16, CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);
  const auto x = device().view<s32>(closed, {4});
  device().assign(x, -device().upload({1, 2, 3, 4}));
  CHECK(x(2) == -3);
}

TEST_CASE("the pool reuses a buffer, unless the caller has seen it") {
  const sb::opencl gpu(device().queue());
  const auto handle = [](const auto& x) { return x.untyped().memory->buffer->get(); };
  const compute::buffer first(handle(gpu.empty<float>({100'000})));
  CHECK(handle(gpu.empty<u8>({400'001})) == first.get());
  const compute::buffer seen = gpu.empty<float>({100'000}).buffer();
  CHECK(handle(gpu.empty<float>({100'000})) != seen.get());
}

TEST_CASE("the pool holds a small multiple of the most that was in use") {
  const sb::opencl gpu(device().queue());
  constexpr s64 peak = 64 << 20;
  std::map<cl_mem, compute::buffer> held;
  for (s64 bytes = 1 << 20; bytes <= peak; bytes += 1 << 20) {
    const compute::buffer buffer = *gpu.empty<u8>({bytes}).untyped().memory->buffer;
    held[buffer.get()] = buffer;
  }
  std::size_t pooled = 0;
  for (const auto& [handle, buffer] : held) {
    if (buffer.get_info<cl_uint>(CL_MEM_REFERENCE_COUNT) > 1) pooled += buffer.size();
  }
  CHECK(pooled >= peak);
  CHECK(pooled <= 2 * peak);
}

TEST_CASE("a cycle that is a little too long for a cache mostly hits") {
  constexpr std::size_t entry = 100;
  sb::detail::bounded_cache<int> cache(1000 * entry);
  int misses = 0;
  for (int i = 0; i < 11 * 1100; ++i) {
    const std::string key = std::to_string(i % 1100);
    const int* found = cache.find(key);
    REQUIRE((found ? *found : cache.insert(key, i % 1100, entry - key.size())) == i % 1100);
    misses += found == nullptr && i >= 1100;
  }
  CHECK(misses >= 10 * 100);
  CHECK(misses < 10 * 275);
}

TEST_CASE("a cache is bounded by bytes, and keeps its newest entry whatever its size") {
  sb::detail::bounded_cache<int> cache(1000);
  for (const char* key : {"a", "b", "c"}) cache.insert(key, 0, 300);
  CHECK((cache.find("a") && cache.find("b") && cache.find("c")));
  cache.insert("large", 0, 5000);
  CHECK(cache.find("large"));
  CHECK_FALSE((cache.find("a") || cache.find("b") || cache.find("c")));
}

TEST_CASE("the pool is emptied before an allocation fails") {
  const auto pool = std::make_shared<sb::detail::memory_pool>(device().queue());
  const compute::buffer idle = *pool->allocate(1000)->buffer;
  const auto while_idle = [&] {
    const bool pooled = idle.get_info<cl_uint>(CL_MEM_REFERENCE_COUNT) > 1;
    return pooled ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
  };
  REQUIRE(while_idle() != CL_SUCCESS);
  CHECK_NOTHROW(pool->with_room("run", while_idle));
  CHECK_THROWS_AS(pool->with_room("run", [] { return CL_OUT_OF_RESOURCES; }), sb::error);
}

TEST_CASE("tensors outlive their backend") {
  const auto x = [] {
    const sb::opencl gone(device().queue());
    return gone.eval(-gone.upload(tensor<s32>({1, -2})));
  }();
  CHECK((device().download(x) == xt::xarray<s32>{-1, 2}));
}

TEST_CASE("the disk cache serves a second start, and mends a damaged file") {
  const scratch_directory cache;
  CHECK_FALSE(starts_warm(cache.path));
  CHECK(starts_warm(cache.path));
  REQUIRE(cache.files().size() == 1);
  const fs::path file = cache.files()[0];

  fs::resize_file(file, fs::file_size(file) - 100);
  CHECK_FALSE(starts_warm(cache.path));
  std::fstream(file).seekp(-50, std::ios::end) << "garbled";
  CHECK_FALSE(starts_warm(cache.path));
  CHECK(starts_warm(cache.path));
  CHECK_FALSE(starts_warm(file / "not a directory"));
}

TEST_CASE("the disk cache reads format 1") {
  const scratch_directory cache;
  using namespace std::string_literals;
  std::ofstream(cache.path / "samebits-1-0x995dc9bbdf1939fa.bin") << "0x4e0e83d4e04bedcf"
                                                                  << "123456789\0binary"s;
  CHECK(sb::detail::disk_cache(cache.path, 1000).load("123456789") == "binary");
}

TEST_CASE("a directory that was written to the documented format 1 serves a backend") {
  const auto digest = [](const std::string& text) {
    return sb::detail::hex(sb::digest(std::vector<u8>(text.begin(), text.end())), 8);
  };
  const scratch_directory cache;
  const sb::opencl gpu(device().queue(), {.native_divide = false, .cache_dir = cache.path});
  const compute::device d = gpu.device();
  const std::string source = gpu.explain(-gpu.empty<s32>({2})).source();
  const auto binary = compute::program::build_with_source(source, gpu.context(), "-w").binary();
  const std::string key =
      sb::format("{}\n{}\n{}\n{}\n{}\n-w\n{}", d.platform().name(), d.platform().version(),
                 d.name(), d.version(), d.driver_version(), source);
  const std::string rest = key + '\0' + std::string(binary.begin(), binary.end());
  std::ofstream(cache.path / ("samebits-1-" + digest(key) + ".bin")) << digest(rest) << rest;

  CHECK(works(gpu));
  CHECK(gpu.programs().loaded == 1);
  CHECK(gpu.programs().compiled == 0);
}

TEST_CASE("the disk cache keeps to its size, and removes only its own files") {
  const scratch_directory cache;
  std::ofstream(cache.path / "notes.txt") << std::string(5000, 'n');
  const fs::path abandoned = cache.path / "samebits-1-0x0123456789abcdef.0x01234567.part";
  std::ofstream(abandoned) << std::string(900, 'p');
  fs::last_write_time(abandoned, fs::last_write_time(abandoned) - std::chrono::hours(1));

  const sb::detail::disk_cache small(cache.path, 2500);
  for (const char* key : {"a", "b", "c", "d"}) small.store(key, std::string(1000, *key));
  CHECK(cache.files().size() == 3);
  CHECK(fs::exists(cache.path / "notes.txt"));
  CHECK_FALSE(fs::exists(abandoned));
}

TEST_CASE("a write that runs out of room leaves the disk cache as it was") {
  const scratch_directory cache;
  const sb::detail::disk_cache disk(cache.path, 100'000);
  disk.store("key", "old");

  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit full{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  disk.store("key", std::string(5000, 'n'));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK(disk.load("key") == "old");
  CHECK(cache.files().size() == 1);
}
