// xtensor's containers and views, as inputs and as outputs.
#include "../check.hpp"

#if __has_include(<xtensor/core/xtensor_config.hpp>)
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>
#endif

namespace sb = samebits;

int main() {
  const xt::xtensor<int, 2, xt::layout_type::column_major> grid{{1, 2, 3, 4}, {5, 6, 7, 8}};
  const auto odd_columns = xt::view(grid, xt::all(), xt::range(1, 4, 2));
  xt::xarray<int> result = xt::zeros<int>({4, 2});

  // The reference reads and writes in place, through the views' strides.
  sb::cpu().assign(sb::view(xt::view(result, xt::range(0, 2))), sb::view(odd_columns) * 10);

  // A device copies in from, and out to, the same views.
  const sb::opencl gpu;
  gpu.download(gpu.eval(-gpu.upload(odd_columns)), xt::view(result, xt::range(2, 4)));

  examples::require(result == xt::xarray<int>{{20, 40}, {60, 80}, {-2, -4}, {-6, -8}},
                    "each backend has filled its half of the result");
  return 0;
}
