// sb::mpi::sum beside a local sum and an MPI_Allreduce, on 64 MiB a rank. Run it with mpiexec, and
// with `--device` for OpenCL in place of one thread of sb::cpu.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/mpi.hpp"
#include "samebits/samebits.hpp"

namespace sb = samebits;

namespace {

/// That of the slowest rank.
double seconds_of(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The usual way, which also leaves its result on the backend.
void sum_and_allreduce(const sb::backend& on, const sb::tensor<float>& x, std::int64_t axis) {
  const sb::tensor<float> own = on.eval(sb::sum(x, {axis}));
  const auto host = own.on_device() ? sb::tensor<float>(on.download_untyped(own.untyped())) : own;
  MPI_Allreduce(MPI_IN_PLACE, host.data(), static_cast<int>(host.size()), MPI_FLOAT, MPI_SUM,
                MPI_COMM_WORLD);
  if (own.on_device()) on.upload(host);
}

void measure(const sb::backend& on, const sb::shape& shape, std::int64_t axis, bool prints) {
  const auto x = on.eval(sb::reshape(sb::arange<float>(shape.count()), shape));
  std::vector<double> ours;
  std::vector<double> usual;
  for (int turn = 0; turn < 31; ++turn) {
    usual.push_back(seconds_of([&] { sum_and_allreduce(on, x, axis); }));
    ours.push_back(seconds_of([&] { sb::mpi::sum(on, x, axis, MPI_COMM_WORLD); }));
  }
  if (!prints) return;
  std::printf("| %s along %d | %.2f | %.2f | %.2f |\n", shape.str().c_str(), static_cast<int>(axis),
              1e3 * median(ours), 1e3 * median(usual), median(ours) / median(usual));
}

void measure_all(const sb::backend& on, const std::string& name) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::printf("| On %s | samebits, ms | Usual, ms | Ratio |\n|---|---|---|---|\n", name.c_str());
  constexpr std::int64_t count = 1 << 24;
  for (const std::int64_t width : {1, 64, 1024, 65536, 1 << 20}) {
    // The second kind of piece starts and ends off every power of two.
    for (const std::int64_t extent : {count / width, count / width / 3 * 3 - 2})
      measure(on, width == 1 ? sb::shape{extent} : sb::shape{extent, width}, 0, rank == 0);
  }
  for (const std::int64_t extent : {4096, 4093}) measure(on, {4096, extent}, 1, rank == 0);
  measure(on, {1, count}, 0, rank == 0);
}

}  // namespace

int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  if (argc > 1 && argv[1] == std::string_view("--device")) {
    const sb::opencl device;
    measure_all(device, device.device().name());
  } else {
    measure_all(sb::cpu(), "sb::cpu");
  }
  return MPI_Finalize();
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
