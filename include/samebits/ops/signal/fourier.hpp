#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/host/routines/fourier.hpp"
#include "samebits/ops/elementwise/real.hpp"
#include "samebits/ops/indexing/borders.hpp"

// NumPy's Fourier transforms, of floats. A complex number is a last axis of 2.
namespace samebits {

SAMEBITS_RULE(fourier, x == any_dtype::of<float>(),
              "fft and its kin are for float; cast<float>() first");

namespace detail {

inline constexpr op fourier_arithmetic{.name = "fft", .result = dtype::f32};

/// The real or the imaginary part of exp(-2 pi i k / n).
template <bool IsImaginary>
struct root_part : flush_proof {
  using signature = float(std::int64_t, std::int64_t);
  static constexpr std::string_view name = "fft";
  static constexpr int cost_in_additions = 2 * costs::hard_elementary;

  static std::string opencl(std::string_view k, std::string_view n) {
    return format("sb_unit_root({}, {}).{}", k, n, IsImaginary ? "y" : "x");
  }

  static auto reference(const auto& ks, const auto& ns) {
    const auto part = [](std::int64_t k, std::int64_t n) {
      const complex_float z =
          unit_root(static_cast<std::uint64_t>(k), static_cast<std::uint64_t>(n));
      return IsImaginary ? z.im : z.re;
    };
    return each(part, ks, ns);
  }
};

/// The transforms of arrays of shape (outer, length, inner), with a last axis of 2 if they are
/// complex. `T` is float.
template <class T>
class fourier_transform {
 public:
  using form = fourier_job::form;

  /// `x` has any shape with the operand's elements, and the result has the shape `to`.
  static expr<T> of(std::string_view who, const fourier_job& job, const expr<T>& x,
                    const shape& to) {
    constexpr std::int64_t longest = std::int64_t{1} << 30;
    const std::int64_t n = job.over.length;
    if (n < 1 || n > longest) fail(who, "the length is {}, but must be from 1 to 2^30", n);
    if (to.count() == 0) return constant<T>(0, to);
    if (!fourier_stages(n).empty()) return by_stages(job, x, to);

    const shape lines{job.over.outer, job.operand_length(), job.over.inner,
                      job.is == form::from_real ? 1 : 2};
    const complex z = as_whole_lines(job, reshape(x, lines));
    complex y = job.is_inverse() ? complex{z.im, z.re} : z;
    y = n == 1 ? complex{cast<T>(y.re), cast<T>(y.im)} : by_convolution(y);
    if (job.is_inverse()) {
      const T scale =
          in_default_environment([](T length) { return 1 / length; }, nearest_real<T>(n));
      y = {y.im * scale, y.re * scale};
    }
    return reshape(job.is == form::to_real ? y.re : slice(y.joined(), 1, 0, job.result_length()),
                   to);
  }

 private:
  using index = deferred<std::int64_t, T>;

  /// Each part has a last axis of 1.
  struct complex {
    expr<T> re;
    expr<T> im;

    static complex of(const expr<T>& z) { return {slice(z, -1, 0, 1), slice(z, -1, 1, 2)}; }
    expr<T> joined() const { return concatenate(-1, re, im); }

    complex operator*(const complex& w) const {
      return {fma(re, w.re, -(im * w.im)), fma(re, w.im, im * w.re)};
    }
  };

  static expr<T> by_stages(const fourier_job& job, const expr<T>& x, const shape& to) {
    using loops = host_fourier<deferred<complex_lanes<16>, T>>;
    return expr<T>(
        make_node(routine_node{job, &loops::prepare, &write_fourier, &fourier_arithmetic},
                  dtype::f32, to, {x.untyped()}));
  }

  static complex as_whole_lines(const fourier_job& job, const expr<T>& x) {
    if (job.is == form::from_real) return {x, constant<T>(0, x.shape())};
    if (job.is != form::to_real) return complex::of(x);
    const std::int64_t n = job.over.length;
    const auto k = reshape(arange<index>(n), {1, n, 1, 1});
    const complex z = complex::of(gathered(x, 1, minimum(k, n - k)));
    return {z.re, where((k == 0) | (2 * k == n), 0.F, where(2 * k > n, -z.im, z.im))};
  }

  /// Bluestein's way: with the chirp c[k] = exp(-pi i k^2 / n), the transform is c times the cyclic
  /// convolution of x * c with c's conjugate, which transforms of a power of two compute.
  static complex by_convolution(const complex& x) {
    const std::int64_t n = x.re.shape()[1];
    const std::int64_t m = power_of_two_from(2 * n - 1);
    const auto k = reshape(arange<index>(n), {1, n, 1, 1});
    const auto turn = k * k % (2 * n);
    const complex chirp{samebits::apply<root_part<false>>(turn, 2 * n),
                        samebits::apply<root_part<true>>(turn, 2 * n)};
    const auto transform = [m](const expr<T>& z, form is) {
      return complex::of(by_stages({{z.shape()[0], m, z.shape()[2]}, is}, z, z.shape()));
    };
    const expr<T> conjugate = complex{chirp.re, -chirp.im}.joined();
    const expr<T> filter =
        concatenate(1, pad(conjugate, 1, 0, m - 2 * n + 1, 0), flip(slice(conjugate, 1, 1, n), 1));
    const complex product = transform(pad((x * chirp).joined(), 1, 0, m - n, 0), form::forward) *
                            transform(filter, form::forward);
    const complex y = transform(product.joined(), form::inverse);
    return complex{slice(y.re, 1, 0, n), slice(y.im, 1, 0, n)} * chirp;
  }
};

/// The extents of the complex numbers in `x`, and which of their axes `axis` is.
inline std::pair<shape, std::size_t> complex_axis(std::string_view who, const shape& x,
                                                  std::int64_t axis) {
  if (x.size() < 2 || x[x.size() - 1] != 2)
    fail(who, "shape {} is not one of complex numbers, which are a further, last axis of 2",
         x.str());
  const std::size_t along = checked_axis(who, axis, x.size());
  if (along + 1 == x.size())
    fail(who, "axis {} holds the real and the imaginary parts; the last axis of numbers is -2",
         axis);
  return {std::span(x.begin(), x.size() - 1), along};
}

template <any_operand X>
expr<float> complex_transform(std::string_view who, const X& x, std::int64_t axis,
                              fourier_job::form is) {
  require<rules::fourier>(who, dtype_in(x));
  const auto [numbers, along] = complex_axis(who, x.shape(), axis);
  return fourier_transform<deferred<float, X>>::of(who, {split_at(numbers, along), is},
                                                   expr<float>(node_of(x)), x.shape());
}

}  // namespace detail

/// Element k is the sum of x[j] * exp(-2 pi i j k / n) along `axis`.
template <detail::any_operand X>
detail::expr_of<float, X> fft(const X& x, std::int64_t axis) {
  return detail::complex_transform("fft", x, axis, detail::fourier_job::form::forward);
}

/// The inverse of `fft`, which includes the factor 1 / n.
template <detail::any_operand X>
detail::expr_of<float, X> ifft(const X& x, std::int64_t axis) {
  return detail::complex_transform("ifft", x, axis, detail::fourier_job::form::inverse);
}

/// The first n / 2 + 1 elements of the `fft` of real numbers. The result has a further axis of 2.
template <detail::any_operand X>
detail::expr_of<float, X> rfft(const X& x, std::int64_t axis) {
  using namespace detail;
  require<rules::fourier>("rfft", dtype_in(x));
  const std::size_t along = checked_axis("rfft", axis, x.rank());
  const fourier_job job{split_at(x.shape(), along), fourier_job::form::from_real};
  const shape to = followed_by(x.shape().with(along, job.result_length()), {2});
  return fourier_transform<deferred<float, X>>::of("rfft", job, expr<float>(node_of(x)), to);
}

/// The inverse of `rfft`: n real numbers, by default 2 * (the extent - 1). The operand is cut, or
/// padded with zeros, to n / 2 + 1.
template <detail::any_operand X>
detail::expr_of<float, X> irfft(const X& x, std::int64_t axis, std::optional<std::int64_t> n = {}) {
  using namespace detail;
  require<rules::fourier>("irfft", dtype_in(x));
  const auto [numbers, along] = complex_axis("irfft", x.shape(), axis);
  const std::int64_t length = n.value_or(2 * (numbers[along] - 1));
  if (length < 1) fail("irfft", "the length is {}, but must be at least 1", length);
  const shape to = numbers.with(along, length);
  const fourier_job job{split_at(to, along), fourier_job::form::to_real};
  const std::int64_t missing = std::max<std::int64_t>(job.operand_length() - numbers[along], 0);
  const expr<float> kept = slice(expr<float>(node_of(x)), axis, 0, job.operand_length());
  return fourier_transform<deferred<float, X>>::of("irfft", job, pad(kept, axis, 0, missing, 0.F),
                                                   to);
}

}  // namespace samebits
