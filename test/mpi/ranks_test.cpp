// Run by mpiexec, with any number of ranks. Each rank makes the whole tensor and takes its own
// piece. No test may REQUIRE anything, since the other ranks would wait for one that had stopped.
#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "harness/formulas.hpp"
#include "harness/seeds.hpp"
#include "samebits/mpi.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;

namespace {

s64 bytes_sent = 0;

int ask(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  question(MPI_COMM_WORLD, &answer);
  return answer;
}
int own_rank() { return ask(MPI_Comm_rank); }
int rank_count() { return ask(MPI_Comm_size); }
bool is_last() { return own_rank() == rank_count() - 1; }

/// The ranks take turns with the backends. Only one has the device, which must compile.
const sb::backend& backend_for(unsigned seed) {
  if (is_last() && seed % 4 == 0)
    return device(seed % 8 == 0 ? style::standard : style::flushing_gpu);
  if ((own_rank() + seed) % 3 == 1) return oracle();
  return cpu();
}

/// Cuts an extent at random multiples of `step`, alike on all ranks. Some pieces are empty.
std::pair<s64, s64> own_range(s64 extent, unsigned seed, s64 step = 1) {
  std::mt19937_64 random(seed);
  std::vector<s64> cuts{0, extent};
  while (std::ssize(cuts) <= rank_count()) {
    const s64 any = static_cast<s64>(random() % (extent / step + 1)) * step;
    cuts.push_back(random() % 4 == 0 ? cuts[random() % cuts.size()] : any);
  }
  std::sort(cuts.begin(), cuts.end());
  return {cuts[own_rank()], cuts[own_rank() + 1]};
}

template <class T>
sb::tensor<T> piece(const sb::backend& on, const sb::tensor<T>& whole, s64 axis,
                    std::pair<s64, s64> range) {
  return on.upload(sb::slice(whole, axis, range.first, range.second));
}

template <class T>
void check_sum(const sb::tensor<T>& whole, s64 axis, unsigned seed, bool with_mean = false) {
  const sb::backend& on = backend_for(seed);
  const auto local =
      piece(on, whole, axis,
            own_range(whole.shape()[sb::detail::checked_axis("test", axis, whole.rank())], seed));
  const std::string label = sb::format("{} along {}, seed {}", whole.shape().str(), axis, seed);
  check_same_bits("sum of " + label, downloaded(on, sb::mpi::sum(on, local, axis, MPI_COMM_WORLD)),
                  cpu().eval(sb::sum(whole, {axis})));
  if constexpr (!std::same_as<T, bool>) {
    if (!with_mean) return;
    check_same_bits("mean of " + label,
                    downloaded(on, sb::mpi::mean(on, local, axis, MPI_COMM_WORLD, sb::keepdims)),
                    cpu().eval(sb::mean(whole, {axis}, sb::keepdims)));
  }
}

template <class Out = void, class A, class B>
void check_matmul(const sb::tensor<A>& a, const sb::tensor<B>& b, unsigned seed, s64 step = 512) {
  const sb::backend& on = backend_for(seed);
  const auto range = own_range(a.shape()[a.rank() - 1], seed, step);
  const auto got = sb::mpi::matmul<Out>(on, piece(on, a, -1, range),
                                        piece(on, b, b.rank() > 1 ? -2 : 0, range), MPI_COMM_WORLD);
  check_same_bits(sb::format("{} times {}", a.shape().str(), b.shape().str()), downloaded(on, got),
                  cpu().eval(sb::matmul<Out>(a, b)));
}

}  // namespace

// MPI's profiling interface lets a program count what it sends.
extern "C" int MPI_Allgatherv(const void* from, int count, MPI_Datatype type, void* to,
                              const int* counts, const int* starts, MPI_Datatype to_type,
                              MPI_Comm among) {
  int rank = 0;
  MPI_Comm_rank(among, &rank);
  bytes_sent += counts[rank];
  return PMPI_Allgatherv(from, count, type, to, counts, starts, to_type, among);
}

TEST_CASE("the ranks' sum is the pairwise tree of the whole") {
  const auto whole = noise<float>({100'003});
  const auto local = piece(cpu(), whole, 0, own_range(whole.size(), 1));
  check_same_bits("sum", sb::mpi::sum(cpu(), local, 0, MPI_COMM_WORLD),
                  host::reduce<float>(whole, {0}, host::sum<float>));
}

TEST_CASE("any pieces of any shape, on any mix of backends, give one machine's sum") {
  for_each_seed(12, [](unsigned seed) {
    std::mt19937_64 random(seed);
    const auto up_to = [&](s64 most) {
      return 1 + static_cast<s64>(random() % static_cast<u64>(most));
    };
    const std::array<sb::shape, 3> shapes{sb::shape{1, up_to(300'000), 1},
                                          {up_to(4), up_to(3000), up_to(5)},
                                          {up_to(90), up_to(40), up_to(90)}};
    check_sum(noise<float>(shapes.at(seed % 3), seed), seed % 2 == 0 ? 1 : -2, seed);
  });
}

TEST_CASE("results too many for one message are joined in several turns") {
  check_sum(noise<float>({11, 150'001}), 0, 1);
  check_sum(noise<s32>({70'001, 3}), 1, 2);
}

TEST_CASE("each dtype has its own sum and mean") {
  check_sum(noise<sb::half>({700, 3}), 0, 1, true);
  check_sum(noise<double>({2, 1, 1, 1, 1, 1, 2, 900}), 7, 2, true);
  check_sum(noise<u8>({70'000}), 0, 3, true);
  check_sum(noise<s64>({3, 500}), 1, 4, true);
  check_sum(cpu().eval(noise<u8>({500}) > 9), 0, 5);
}

TEST_CASE("zeros, NaN and no elements at all are as on one machine") {
  check_sum(cpu().eval(sb::full<float>({9, 2}, -0.F)), 0, 1);
  check_sum(tensor<float>({host::inf, 1, host::odd_nan, 2, -host::inf, 3}, {3, 2}), 0, 2);
  check_sum(tensor<float>({host::odd_nan}), 0, 3);
  check_sum(noise<float>({0, 3}), 0, 5, true);
  check_sum(noise<float>({5, 0}), 0, 6);
}

TEST_CASE("a product whose K is split is one machine's") {
  check_matmul(noise<float>({5, 5700}, 1), noise<float>({5700, 7}, 2), 4);
  check_matmul(noise<float>({2, 1, 70, 1536}, 1), noise<float>({3, 1536, 30}, 2), 1);
  check_matmul(noise<double>({4000}, 1), noise<double>({4000}, 2), 2);
  check_matmul(noise<sb::half>({3, 2049}, 1), noise<sb::half>({2049}, 2), 3);
  check_matmul<s32>(noise<u8>({3, 700}, 1), noise<s8>({700, 4}, 2), 5, 1);
  check_matmul(noise<float>({3, 0}), noise<float>({0, 2}), 6);
}

TEST_CASE("traffic grows with the logarithm of the extent") {
  const s64 extent = 3'000'001 + own_rank();
  bytes_sent = 0;
  sb::mpi::sum(cpu(), sb::arange<float>(extent), 0, MPI_COMM_WORLD);
  CHECK(bytes_sent > 0);
  CHECK(bytes_sent <= (1 + 2 * 22) * 4);
}

TEST_CASE("what is wrong on one rank is an error on all") {
  const auto x = noise<float>({4, 600});
  const auto sum = [](const auto& local, s64 axis) {
    sb::mpi::sum(cpu(), local, axis, MPI_COMM_WORLD);
  };
  const std::string last = sb::format("rank {}", rank_count() - 1);
  CHECK_THROWS_WITH(sum(x, is_last() ? 2 : 0),
                    mentions("on " + last + ": mpi::sum: axis 2 is out of range"));
  CHECK_THROWS_WITH(sum(sb::take(x, tensor<s32>({is_last() ? 4 : 0}), 0), 0),
                    mentions("on " + last + ": take: index 4"));
  CHECK_THROWS_WITH(sb::mpi::matmul(cpu(), x, is_last() ? x : sb::transpose(x), MPI_COMM_WORLD),
                    mentions("do not fit"));
  CHECK_THROWS_WITH(sb::mpi::sum(cpu(), x, 0, MPI_COMM_NULL), mentions("MPI_COMM_NULL"));
  if (rank_count() > 1) {
    CHECK_THROWS_WITH(sum(sb::slice(x, 1, 0, is_last() ? 5 : 6), 0),
                      mentions("rank 0 asks for mpi::sum of float (*, 6) into (6), and " + last +
                               " for mpi::sum of float (*, 5)"));
    CHECK_THROWS_WITH(sum(x, is_last() ? 1 : 0), mentions("the ranks disagree"));
    CHECK_THROWS_WITH(is_last() ? sum(sb::cast<s32>(x), 0) : sum(x, 0),
                      mentions("the ranks disagree"));
    CHECK_THROWS_WITH((is_last() ? sb::mpi::mean(cpu(), x, 0, MPI_COMM_WORLD)
                                 : sb::mpi::sum(cpu(), x, 0, MPI_COMM_WORLD)),
                      mentions("the ranks disagree"));
    CHECK_THROWS_WITH(sb::mpi::matmul(cpu(), x, sb::transpose(x), MPI_COMM_WORLD),
                      mentions("rank 1's terms start at 600; split K at multiples of 512"));
  }
  check_sum(x, 1, 1);
}

TEST_CASE("a communicator of some ranks sums over those alone") {
  MPI_Comm alike = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, own_rank() % 2, 0, &alike);
  const auto count = sb::mpi::sum(cpu(), tensor<float>({1}), 0, alike);
  int members = 0;
  MPI_Comm_size(alike, &members);
  CHECK(count() == static_cast<float>(members));
  MPI_Comm_free(&alike);
}
