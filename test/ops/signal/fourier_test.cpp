// The Fourier transforms: their error against the sum in long double, and their bits.
#include <complex>
#include <numbers>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

using exact = std::complex<long double>;

exact root(s64 k, s64 n) { return std::polar(1.L, -2 * std::numbers::pi_v<long double> * k / n); }

sb::tensor<float> signal(const sb::shape& shape) {
  return cpu().eval(sb::random_uniform(shape, 11) - 0.5F);
}

/// The root-mean-square error of the transform of a row of n, relative to the result's, over up to
/// 200 of its elements.
double error_at(s64 n) {
  const auto x = signal({n, 2});
  const auto y = cpu().eval(sb::fft(x, 0));
  std::vector<exact> roots;
  for (s64 k = 0; k < n; ++k) roots.push_back(root(k, n));
  long double error = 0;
  long double size = 0;
  for (s64 k = 0; k < n; k += 1 + n / 200) {
    exact sum;
    for (s64 j = 0; j < n; ++j)
      sum +=
          exact(x.data()[2 * j], x.data()[2 * j + 1]) * roots[static_cast<std::size_t>(j * k % n)];
    error += std::norm(sum - exact(y.data()[2 * k], y.data()[2 * k + 1]));
    size += std::norm(sum);
  }
  return static_cast<double>(std::sqrt(error / size));
}

float largest_difference(const sb::expr<float>& a, const sb::expr<float>& b) {
  REQUIRE(a.shape() == b.shape());
  return cpu().item(sb::max(sb::abs(a - b)));
}

sb::expr<float> as_complex(const sb::expr<float>& x) {
  return sb::stack(-1, x, sb::full<float>(x.shape(), 0));
}

}  // namespace

TEST_CASE("a root of unity is within 2^-30 of the truth before it is rounded") {
  for (const s64 n : {s64{1}, s64{16}, s64{360}, s64{1009}, (s64{1} << 32) - 1}) {
    for (s64 k = 0; k < n; k += 1 + n / 1013) {
      const auto got = sb::detail::unit_root(static_cast<u64>(k), static_cast<u64>(n));
      const auto is_close = [](float part, long double truth) {
        return std::abs(part - truth) <= 0x1p-30L + std::abs(truth) * 0x1p-24L;
      };
      REQUIRE((is_close(got.re, root(k, n).real()) && is_close(got.im, root(k, n).imag())));
    }
  }
}

TEST_CASE("fft is as accurate as floats allow, at every kind of length") {
  for (s64 n = 1; n <= 140; ++n) {
    INFO("length " << n);
    CHECK(error_at(n) < (n == 131 || n == 137 || n == 139 ? 2.5e-7 : 1.7e-7));
  }
  for (const s64 n : {1000, 1024, 4096, 6561, 127 * 64}) CHECK(error_at(n) < 2e-7);
  for (const s64 n : {1009, 2 * 4099}) CHECK(error_at(n) < 3e-7);
}

TEST_CASE("the inverse and the real transforms are those of fft") {
  for (const s64 n : {1, 2, 7, 30, 256, 131, 262}) {
    INFO("length " << n);
    const auto z = signal({2, n, 3, 2});
    const auto x = signal({2, n, 3});
    CHECK(largest_difference(sb::ifft(sb::fft(z, 1), -3), z) < 1e-6F);
    check_same_bits("rfft", cpu().eval(sb::rfft(x, 1)),
                    cpu().eval(sb::slice(sb::fft(as_complex(x), 1), 1, 0, n / 2 + 1)));
    CHECK(largest_difference(sb::irfft(sb::rfft(x, -2), 1, n), x) < 1e-6F);
  }

  // As in NumPy, the imaginary parts at 0 and n / 2 are ignored, and the operand is cut or padded.
  const auto spectrum = tensor<float>({4, 9, 0, -2, 0, 9}, {3, 2});
  check({{"the default length", sb::irfft(spectrum, 0), tensor<float>({1, 2, 1, 0})},
         {"cut", sb::irfft(spectrum, 0, 2), tensor<float>({2, 2})},
         {"padded", sb::irfft(sb::slice(spectrum, 0, 0, 1), 0, 4), tensor<float>({1, 1, 1, 1})}});
}

TEST_CASE("every backend gives the same transform, in any batch and along any axis") {
  const auto rows = signal({5, 1024, 2});
  check({{"rows", sb::fft(rows, 1)},
         {"odd factors", sb::ifft(signal({3, 8 * 3 * 5 * 17, 2}), 1)},
         {"several passes", sb::fft(signal({8192, 2}), 0)},
         {"columns", sb::rfft(signal({2, 2048, 5}), 1)},
         {"to real", sb::irfft(signal({7, 17, 2}), 1)},
         {"unaligned", sb::fft(sb::reshape(sb::slice(signal({25}), 0, 1, 25), {12, 2}), 0)},
         {"a prime", sb::fft(signal({2, 131, 2}), 1)}},
        both_shapes);
  check_same_bits("alone", cpu().eval(sb::fft(sb::slice(rows, 0, 3, 4), 1)),
                  cpu().eval(sb::slice(sb::fft(rows, 1), 0, 3, 4)));
  check_same_bits("as columns",
                  cpu().eval(sb::transpose(sb::fft(sb::transpose(rows, {1, 0, 2}), 0), {1, 0, 2})),
                  cpu().eval(sb::fft(rows, 1)));
}

TEST_CASE("transforms refuse what does not fit") {
  CHECK_THROWS_WITH(sb::fft(signal({4, 3}), 0), mentions("last axis of 2"));
  CHECK_THROWS_WITH(sb::fft(signal({4, 2}), -1), mentions("the last axis of numbers is -2"));
  CHECK_THROWS_WITH(sb::rfft(signal({3, 0}), 1), mentions("the length is 0"));
  CHECK_THROWS_WITH(sb::irfft(signal({1, 2}), 0), mentions("the length is 0"));
  CHECK(sb::fft(signal({0, 4, 2}), 1).shape() == sb::shape{0, 4, 2});
}
