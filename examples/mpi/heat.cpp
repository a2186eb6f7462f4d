// Heat spreads through a plate whose edges are kept cold. Each implicit step is a linear system,
// which conjugate gradients solve. Its rows are shared among the ranks, and the result has one
// digest however many there are:
//
//     mpiexec -n 3 build/examples/mpi/samebits-heat
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <samebits/mpi.hpp>
#include <samebits/samebits.hpp>
#include <vector>

namespace sb = samebits;

namespace {

constexpr int height = 45;
constexpr int width = 64;
constexpr int steps = 2;
constexpr float conduction = 0.5F;  // in a step, between neighbouring cells
constexpr std::uint64_t expected = 0x66eeff04bb7d470e;

/// A rank's rows of the plate.
class strip {
 public:
  strip() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    if (ranks_ > height) throw sb::error("there are more ranks than rows");
    // Backends may be mixed.
    if (rank_ == 1) on_ = std::make_unique<sb::opencl>();
  }

  bool is_first() const { return rank_ == 0; }

  /// Solves (1 - conduction * Laplacian) x = before.
  sb::tensor<float> step(const sb::tensor<float>& before) const {
    sb::tensor<float> x = before;
    sb::tensor<float> residual = on_->eval(before - apply(x));
    sb::tensor<float> direction = residual;
    sb::tensor<float> error = dot(residual, residual);
    int iterations = 0;
    for (; on_->item(error) > 1e-4F; ++iterations) {
      const sb::tensor<float> change = apply(direction);
      const auto length = error / dot(direction, change);
      std::tie(x, residual) = on_->eval(x + length * direction, residual - length * change);
      const sb::tensor<float> earlier = std::exchange(error, dot(residual, residual));
      direction = on_->eval(residual + error / earlier * direction);
    }
    if (is_first()) std::printf("solved in %d iterations\n", iterations);
    return x;
  }

  /// A hot disc, off the centre.
  sb::tensor<float> start() const {
    const auto rows =
        sb::slice(sb::arange<float>(height), 0, first_row(rank_), first_row(rank_ + 1));
    const auto y = sb::reshape(rows, {rows.size(), 1}) - 15.F;
    const auto x = sb::arange<float>(width) - 40.F;
    return on_->eval(sb::where(x * x + y * y < 150.F, 100.F, 0.F));
  }

  /// Of the whole plate.
  std::uint64_t digest(const sb::tensor<float>& x) const {
    std::vector<int> counts, starts;
    for (int rank = 0; rank < ranks_; ++rank) {
      starts.push_back(first_row(rank) * width);
      counts.push_back(first_row(rank + 1) * width - starts.back());
    }
    std::vector<float> whole(std::size_t{height} * width);
    MPI_Allgatherv(on_->download(x).data(), static_cast<int>(x.size()), MPI_FLOAT, whole.data(),
                   counts.data(), starts.data(), MPI_FLOAT, MPI_COMM_WORLD);
    return sb::digest(whole);
  }

 private:
  int first_row(int rank) const { return height * rank / ranks_; }

  /// MPI_Allreduce would add the ranks' sums in an order that depends on how many there are.
  sb::tensor<float> dot(const sb::tensor<float>& a, const sb::tensor<float>& b) const {
    return sb::mpi::sum(*on_, sb::sum(a * b, {1}), 0, MPI_COMM_WORLD);
  }

  /// Sends one of its rows to the rank `way` further on, and gets the row from the other side.
  /// Beyond the plate that is zeros.
  sb::tensor<float> pass_on(const sb::tensor<float>& row, int way) const {
    const auto neighbour = [&](int rank) {
      return rank >= 0 && rank < ranks_ ? rank : MPI_PROC_NULL;
    };
    std::vector<float> got(width);
    MPI_Sendrecv(on_->download(row).data(), width, MPI_FLOAT, neighbour(rank_ + way), 0, got.data(),
                 width, MPI_FLOAT, neighbour(rank_ - way), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return sb::reshape(on_->upload(got), {1, width});
  }

  /// The system's matrix, times x.
  sb::tensor<float> apply(const sb::tensor<float>& x) const {
    const sb::tensor<float> above = pass_on(sb::slice(x, 0, -1, sb::end), 1);
    const sb::tensor<float> below = pass_on(sb::slice(x, 0, 0, 1), -1);
    const auto tall = sb::concatenate(0, above, x, below);
    const auto wide = sb::pad(x, 1, 1, 1, 0.F);
    const auto around = sb::slice(tall, 0, 0, -2) + sb::slice(tall, 0, 2, sb::end) +
                        sb::slice(wide, 1, 0, -2) + sb::slice(wide, 1, 2, sb::end);
    return on_->eval(x - conduction * (around - 4.F * x));
  }

  int rank_ = 0;
  int ranks_ = 1;
  std::unique_ptr<sb::backend> on_ = std::make_unique<sb::cpu>();
};

bool has_expected_digest() {
  const strip own;
  sb::tensor<float> heat = own.start();
  for (int i = 0; i < steps; ++i) heat = own.step(heat);
  const std::uint64_t digest = own.digest(heat);
  if (own.is_first())
    std::printf("%016llx %s\n", static_cast<unsigned long long>(digest),
                digest == expected ? "as expected" : "WRONG");
  return digest == expected;
}

}  // namespace

int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // Backends start threads.
  const bool is_right = has_expected_digest();
  MPI_Finalize();
  return is_right ? 0 : 1;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "heat: %s\n", fault.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
