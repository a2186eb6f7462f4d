#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/catch.hpp"
#include "samebits/cpu.hpp"

namespace samebits {
class opencl;
}  // namespace samebits

namespace sb = samebits;

/// A test writes expressions over host tensors, and `check` runs them on every backend:
///
///     const auto a = test::tensor<u8>({3, 0, 200});
///     test::check({{"a - 4", a - 4, test::tensor<u8>({255, 252, 196})}, {"a * a", a * a}});
namespace test {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

/// Ways to drive the best device, which between them reach every path.
enum class style : std::uint8_t {
  standard,
  gpu,            ///< Kernels as a GPU gets them.
  soft_divide,    ///< The library's own division and square root.
  flushing,       ///< The device flushes subnormals.
  flushing_gpu,   ///< The same in a GPU's style, as Apple's and AMD's older GPUs get it.
  flushing_soft,  ///< The same with no `fma` and no exact division, as Adreno gets it.
};

using styles = std::vector<style>;
inline const styles both_shapes{style::standard, style::gpu};

/// Whether this is the quick run of `./dev test`. It tries a fifth of the seeds, and where a case
/// lists several styles, only the last.
bool is_quick();

/// Those of `listed` that this run tries.
styles tried(const styles& listed);

/// A backend that all tests share, so that they share programs. It throws if there is no device.
sb::opencl& device(style how = style::standard);

/// The ways in which the device can flush subnormals. One that does so by itself has just one.
styles flushing_styles();

/// The device's name and its style, for reports.
std::string describe(style how);

const sb::oracle& oracle();
const sb::cpu& cpu();

/// The oracle and `cpu()`, then the device in each of these styles.
std::vector<const sb::backend*> backends(const styles& devices = {style::standard});

/// A host tensor that owns a copy of `values`.
template <class T>
sb::tensor<T> tensor(const std::vector<T>& values, const sb::shape& shape) {
  auto result = cpu().empty<T>({values.size()});
  std::copy(values.begin(), values.end(), result.data());
  return sb::reshape(result, shape);
}

template <class T>
sb::tensor<T> tensor(const std::vector<T>& values) {
  return tensor(values, {values.size()});
}

/// A host tensor of f(0), f(1), ... in row-major order.
template <class T, class F>
sb::tensor<T> generate(const sb::shape& shape, F f) {
  auto result = cpu().empty<T>(shape);
  T* const out = result.data();
  for (std::int64_t i = 0, count = result.size(); i < count; ++i) out[i] = static_cast<T>(f(i));
  return result;
}

/// `download`, into a tensor and not an xtensor array.
template <class T>
sb::tensor<T> downloaded(const sb::backend& from, const sb::tensor<T>& x) {
  return sb::tensor<T>(from.download_untyped(x.untyped()));
}

/// An expression over host tensors and, if they are known, the values that it must have.
struct subject {
  template <sb::operand X>
  subject(std::string name, const X& x) : label(std::move(name)), value(sb::detail::node_of(x)) {}

  template <sb::operand X>
  subject(std::string name, const X& x, const sb::tensor<sb::dtype_of<X>>& wanted)
      : label(std::move(name)), value(sb::detail::node_of(x)), expected(wanted.untyped()) {}

  std::string label;
  sb::detail::node_ptr value;
  std::optional<sb::detail::array> expected;
};

using subjects = std::vector<subject>;

/// Checks every bit of every element: the oracle against what is expected, and `sb::cpu`, with each
/// kind of vector, and each device against the oracle. All subjects go into one `eval`, so those of
/// one shape share kernels. Inputs reach the device with their strides and offsets.
void check(const subjects& all, const styles& devices = {style::standard});

/// `check` for many computed subjects of rank 1, in far fewer programs: a device computes those
/// of one length and element size as the rows of one output.
void check_packed(const subjects& all, const styles& devices = {style::standard});

/// Checks that two host tensors have one shape and the same bits.
void check_same_bits(const std::string& label, const sb::detail::array& got,
                     const sb::detail::array& wanted);

template <class T, class U>
void check_same_bits(const std::string& label, const sb::tensor<T>& got,
                     const sb::tensor<U>& wanted) {
  check_same_bits(label, got.untyped(), wanted.untyped());
}

}  // namespace test
