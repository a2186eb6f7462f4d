#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "samebits/opencl/codegen/product_tiling.hpp"
#include "samebits/opencl/codegen/profile.hpp"
#include "samebits/plan/matrix_product.hpp"

namespace samebits::detail {

/// Whether an operand of bytes can go to local memory in whole chunks, as it lies.
inline bool can_copy_directly(const matrix_product& product, const matrix_product::factor& x) {
  return product.body.steps[x.value].as<load_step>() && product.terms() % chunk_bytes == 0 &&
         product.has_chunks(x, product.term, chunk_bytes);
}

class gpu_product_tiler {
 public:
  gpu_product_tiler(const matrix_product& product, const device_profile& device)
      : product_(product), device_(device) {}

  product_tiling choose() const {
    product_tiling t{{8, 4}, {8, 4}, 16, 64};
    if (const char* text = std::getenv("SB_TILE")) {
      long tc = 0, together = 0;
      std::sscanf(text, "%ld,%ld,%ld,%ld,%ld,%ld,%ld,%ld,%ld", &t.rows.items, &t.rows.each, &t.columns.items, &t.columns.each, &t.depth, &t.work_group, &t.buffers, &together, &tc);
      t.uses_tensor_cores = tc;
      t.rows.keeps_terms_together = (together & 1) && product_.lies_along_terms(product_.by_row);
      t.columns.keeps_terms_together = (together & 2) && product_.lies_along_terms(product_.by_column);
    }
    return t;
  }

  std::int64_t segment() const { return knob("SEG", 1LL << 40); }

  bool wants_copy(const matrix_product::factor& x) const {
    if (knob("COPY", 1) == 2) return !can_copy_directly(product_, x);
    return knob("COPY", 1) && product_.is_scattered(x);
  }

 private:
  const matrix_product& product_;
  const device_profile& device_;
};

}  // namespace samebits::detail
