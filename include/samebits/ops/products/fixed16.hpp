#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "samebits/ops/products/dot_product.hpp"

// The arithmetic of `matmul(a, b, sb::fixed16)`.

namespace samebits::detail {

/// One run of a row or of a column, as integers of 16 bits and a scale.
class rounded_run {
 public:
  rounded_run(const float* x, std::size_t count) : x_(x) {
    for (std::size_t k = 0; k < count; ++k) {
      is_finite_ = is_finite_ && std::isfinite(x[k]);
      greatest_ = std::max(greatest_, std::abs(x[k]));
    }
  }

  float scale() const {
    return is_finite_ ? greatest_ / 2032 : std::numeric_limits<float>::quiet_NaN();
  }

  std::int64_t operator[](std::size_t k) const {
    return is_finite_ && greatest_ > 0 ? std::lrint(x_[k] / greatest_ * 32512) : 0;
  }

 private:
  const float* x_;
  float greatest_ = 0;
  bool is_finite_ = true;
};

/// As docs/products.md states it.
inline void fixed16_formula(void* result, const void* a, const void* b, std::size_t count) {
  const auto low = [](std::int64_t q) { return ((q + 128) & 0xff) - 128; };
  float sum = 0;
  for (std::size_t first = 0; first < count; first += run_length) {
    const std::size_t terms = std::min<std::size_t>(run_length, count - first);
    const rounded_run row(static_cast<const float*>(a) + first, terms);
    const rounded_run column(static_cast<const float*>(b) + first, terms);
    std::int64_t total = 0;
    for (std::size_t k = 0; k < terms; ++k) {
      const std::int64_t x = row[k];
      const std::int64_t y = column[k];
      total += (x * y - low(x) * low(y)) / 256;
    }
    sum = std::fma(static_cast<float>(total), row.scale() * column.scale(), sum);
  }
  *static_cast<float*>(result) = sum == 0 ? 0.F : canonical(sum);
}

/// It is a template so that only its users compile the backends' part.
template <class Sum = float>
struct fixed16_arithmetic {
  static constexpr dot_product value{.multiply_add = &op_for<ops::multiply_add<Sum, Sum, Sum>>,
                                     .sum = {},
                                     .formula = &fixed16_formula,
                                     .loops = nullptr,
                                     .lanewise = nullptr,
                                     .on_cpu = &fixed16_on_cpu,
                                     .on_device = &fixed16_on_devices,
                                     .packed = &packed_in_fixed16};
};

}  // namespace samebits::detail
