// Reductions, normalizations and windows.
#include "rows.hpp"

namespace bench {
namespace {

work lrn(const sb::shape& image, const sb::lrn_options& options = {}) {
  return [=](inputs& in) { return sb::lrn(in.random_large<float>(image), options); };
}

work sum(const sb::shape& inner, const sb::dims& axes) {
  return [=](inputs& in) { return sb::sum(in.random_large<float>(inner), axes); };
}

work max_pool(const sb::shape& image, const sb::dims& axes) {
  return [=](inputs& in) {
    return sb::max_pool(in.random_large<float>(image),
                        {.axes = axes, .size = {3, 3}, .stride = {2, 2}});
  };
}

void add_windows() {
  add_row("lrn/56x56", 90, lrn({96, 56, 56}));
  add_row("lrn/55x55", 80, lrn({96, 55, 55}));
  add_row("lrn/channels_last", 95, lrn({56, 56, 96}, {.axes = {-1}}));
  add_row("lrn/any_beta", 75, lrn({96, 56, 56}, {.beta = 0.6F}));
  add_row("lrn/after_relu", 90, [](inputs& in) {
    return sb::lrn(in.backend().eval(sb::relu(in.random_large<float>({96, 56, 56}))));
  });
  add_row("lrn/within_map", 0, lrn({96, 56, 56}, {.axes = {2, 3}, .size = 3}));
  add_row("lrn/f16", 0, [](inputs& in) {
    return sb::lrn(in.random_large<sb::half>({96, 56, 56}));
  });
  const std::pair<const char*, sb::dims> layers[] = {{"alexnet1", {96, 55, 55}},
                                                     {"alexnet2", {256, 27, 27}},
                                                     {"googlenet1", {64, 56, 56}},
                                                     {"googlenet2", {192, 56, 56}}};
  for (const auto& [name, image] : layers) {
    for (const s64 batch : {1, 32}) {
      const sb::shape shape = sb::detail::followed_by({batch}, image);
      add_row(sb::format("layer/{}_batch{}", name, batch), 0,
              [=](inputs& in) { return sb::lrn(in.random<float>(shape)); });
    }
  }
  add_row("max_pool/112x112", 80, max_pool({64, 112, 112}, {2, 3}));
  add_row("max_pool/55x55", 80, max_pool({96, 55, 55}, {2, 3}));
  add_row("max_pool/channels_last", 80, max_pool({112, 112, 64}, {1, 2}));
  add_row("max_pool/31x31", 0, [](inputs& in) {
    return sb::max_pool(in.random<u8>({1080, 1920}), {.axes = {0, 1}, .size = {31, 31}});
  });
  add_reference_row("lrn/56x56", lrn({96, 56, 56}));
  add_cpu_row("lrn/56x56", 0, lrn({96, 56, 56}));
  add_cpu_row("max_pool/112x112", 0, max_pool({64, 112, 112}, {2, 3}));
  add_cpu_row("max_pool/channels_last", 0, max_pool({112, 112, 64}, {1, 2}));
}

}  // namespace

void add_reduction_rows() {
  add_windows();
  add_row("sum/rows", 95, sum({4096}, {1}));
  add_row("sum/columns", 95, sum({4096}, {0}));
  add_row("sum/all", 95, sum({4096}, {0, 1}));
  add_row("sum/short_rows", 0, sum({10}, {1}));
  add_row("sum/three_columns", 0, sum({3}, {0}));
  add_row("sum/u8", 0, [](inputs& in) { return sb::sum(in.random_large<u8>()); });
  add_row("sum/all_times_ten", 0,
          [](inputs& in) { return sb::sum(in.random<float>({10 * in.large<float>().count()})); });
  add_row("mean/u8", 0, [](inputs& in) { return sb::mean(in.random_large<u8>()); });
  add_row("mean/s32_rows", 0,
          [](inputs& in) { return sb::mean(in.random_large<s32>({4096}), {1}); });
  add_row("variance/s32_rows", 0,
          [](inputs& in) { return sb::variance(in.random_large<s32>({4096}), {1}); });
  add_row("argmax/1000", 0,
          [](inputs& in) { return sb::argmax(in.random_large<float>({1000}), 1); });
  for (const s64 length : {10, 100, 1000, 4096, 5001, 16384, 131072}) {
    const int target = length == 4096 ? 95 : length <= 16384 ? 70 : 0;
    const work softmax = [=](inputs& in) {
      return sb::softmax(in.random_large<float>({length}), 1);
    };
    add_row(sb::format("softmax/{}", length), std::max(target, 60), softmax);
    if (length == 1000 || length == 4096) add_cpu_row(sb::format("softmax/{}", length), 0, softmax);
    add_row(sb::format("layer_norm/{}", length), target, [=](inputs& in) {
      return sb::layer_norm(in.random_large<float>({length}), {1}, 1e-5F);
    });
  }
  add_row("own_norm/4096", 95, [](inputs& in) {
    const auto x = in.random_large<float>({4096});
    const auto low = sb::min(x, {1}, sb::keepdims);
    return (x - low) / (sb::max(x, {1}, sb::keepdims) - low);
  });
}

}  // namespace bench
