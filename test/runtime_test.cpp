// Faults, the pool and the disk cache.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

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

class scratch_directory {
 public:
  scratch_directory() { fs::create_directory(path); }
  ~scratch_directory() { fs::remove_all(path); }
  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;

  std::vector<fs::path> files() const { return {fs::directory_iterator(path), {}}; }

  const fs::path path =
      fs::temp_directory_path() / sb::format("samebits cache {}", std::random_device()());
};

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
  CHECK_THROWS_AS(reference().empty<u8>({s64{1} << 55}), sb::error);
  CHECK(works(gpu));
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

TEST_CASE("the pool reuses a buffer, unless the caller has seen it") {
  const sb::opencl gpu(device().queue());
  const auto handle = [](const auto& x) { return x.untyped().memory->buffer->get(); };
  const compute::buffer first(handle(gpu.empty<float>({100'000})));
  CHECK(handle(gpu.empty<u8>({400'001})) == first.get());
  const compute::buffer seen = gpu.empty<float>({100'000}).buffer();
  CHECK(handle(gpu.empty<float>({100'000})) != seen.get());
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
