// Gathers, scatters, scans, sorts, resizing, Fourier transforms and random numbers. On a GPU,
// operator_peers.py times PyTorch on the rows of the same names.
#include "measure.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

/// A row on the device, with a target that is a share of PyTorch's speed, and one on `sb::cpu`.
void add_against_pytorch(const std::string& name, int target, const work& make) {
  add_contest("device/" + name, 0, [=] {
    const results x = checked_on_device(make);
    contest sides{evaluation(device(), x), device_copy(bytes_of(x)), bytes_of(x)};
    if (on_gpu(target) > 0) sides.facts["peer_target"] = target;
    return sides;
  });
  add_cpu_row(name, 0, make);
}

void add_against_copy(const std::string& name, int target, const work& make) {
  add_row(name, target, make);
  add_cpu_row(name, 0, make);
}

sb::tensor<s64> below(inputs& in, s64 n, const sb::shape& shape) {
  return in.backend().eval(sb::cast<s64>(in.random<u32>(shape)) % n);
}

results with_indices(const sb::tensor<float>& x) { return {sb::sort(x, -1), sb::argsort(x, -1)}; }

/// A quarter of the floats of a large tensor, which is 2^24 on a GPU.
s64 quarter(const inputs& in) { return in.large<float>()[0] / 4; }

void add_scatters() {
  const auto scattered = [](s64 share_of_places, sb::combine how, s64 times_fewer = 1) {
    return [=](inputs& in) {
      const s64 n = quarter(in) / times_fewer;
      const auto indices = below(in, std::max<s64>(n * share_of_places / 100, 1), {n});
      const auto x = in.random<float>({n});
      return sb::scatter(x, indices, in.random<float>({n}), 0, how);
    };
  };
  add_against_pytorch("scatter/replace", 0, scattered(100, sb::combine::replace));
  add_against_pytorch("scatter/add", 0, scattered(100, sb::combine::add));
  add_against_pytorch("scatter/add_to_one_place", 0, scattered(0, sb::combine::add));
  add_against_pytorch("scatter/add_a_tenth_to_one_place", 0, scattered(0, sb::combine::add, 10));
  add_against_pytorch("bincount/u8", 400,
                      [](inputs& in) { return sb::bincount(in.random_large<u8>(), 256); });
}

void add_sorts() {
  add_against_pytorch("sort/whole", 50,
                      [](inputs& in) { return with_indices(in.random<float>({quarter(in)})); });
  add_against_pytorch("sort/equal_values", 0, [](inputs& in) {
    return with_indices(in.backend().eval(sb::full<float>({quarter(in)}, 1)));
  });
  add_against_pytorch("sort/a_tenth_of_equal_values", 0, [](inputs& in) {
    return with_indices(in.backend().eval(sb::full<float>({quarter(in) / 10}, 1)));
  });
  add_against_pytorch("sort/1024", 100,
                      [](inputs& in) { return with_indices(in.random_large<float>({1024})); });
  add_against_pytorch("top_k/50_of_64x50257", 100, [](inputs& in) {
    const auto [values, indices] = sb::top_k(in.random<float>({64, 50257}), 50, 1);
    return results(values, indices);
  });
}

void add_transforms() {
  add_against_pytorch("fft/1024", 80, [](inputs& in) {
    return sb::fft(in.random_large<float>({1024, 2}), 1);
  });
  add_against_pytorch("fft/4096x4096", 50, [](inputs& in) {
    const s64 side = device_is_gpu() ? 4096 : 2048;
    return sb::fft(sb::fft(in.random<float>({side, side, 2}), 1), 0);
  });
  add_against_pytorch("fft/1000", 0, [](inputs& in) {
    return sb::fft(in.random_large<float>({1000, 2}), 1);
  });
  add_against_pytorch("fft/1009", 0, [](inputs& in) {
    return sb::fft(in.random<float>({1024, 1009, 2}), 1);
  });
}

}  // namespace

void add_indexing_rows() {
  add_against_copy("take/rows_of_768", 90, [](inputs& in) {
    const auto rows = in.random_large<float>({768});
    return sb::take(rows, below(in, rows.shape()[0], {rows.shape()[0]}), 0);
  });
  add_against_copy("take/table_of_bytes", 80, [](inputs& in) {
    const auto table = in.random<u8>({256});
    return sb::take(table, in.random_large<u8>(), 0);
  });
  add_against_pytorch("cumsum/whole", 80,
                      [](inputs& in) { return sb::cumsum(in.random_large<float>(), 0); });
  add_against_copy("cumsum/4096", 90,
                   [](inputs& in) { return sb::cumsum(in.random_large<float>({4096}), 1); });
  add_against_copy("cumsum/columns", 0,
                   [](inputs& in) { return sb::cumsum(in.random_large<float>({4096}), 0); });
  add_scatters();
  add_sorts();
  add_against_pytorch("resize/1080p_to_720p", 100, [](inputs& in) {
    return sb::resize(in.random<float>({device_is_gpu() ? 32 : 2, 3, 1080, 1920}),
                      {.size = {720, 1280}});
  });
  add_transforms();
  add_against_pytorch("random/uniform", 90,
                      [](inputs& in) { return sb::random_uniform(in.large<float>(), 1); });
  add_against_pytorch("random/normal", 40,
                      [](inputs& in) { return sb::random_normal(in.large<float>(), 1); });
}

}  // namespace bench
