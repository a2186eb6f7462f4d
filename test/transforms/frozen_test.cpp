// Work on frozen tensors is done once, and changes no bit.
#include "harness/pretend.hpp"
#include "harness/product_formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

template <class Configured, class T>
sb::tensor<T> result_of(const sb::backend& on, const Configured& f, const sb::tensor<T>& x) {
  auto y = on.empty<T>(f.shape(0));
  f.run(y, x);
  return y;
}

}  // namespace

TEST_CASE("a frozen tensor is a copy, which later writes to its source do not reach") {
  for (const sb::backend* b : backends()) {
    const auto source = b->upload({1, 2, 3});
    const auto frozen = b->freeze(source);
    static_assert(std::same_as<decltype(frozen), const sb::tensor<const int>>);
    const auto add = b->configure([&](auto x) { return x + frozen * 10; }, sb::info<int>{{3}});
    b->assign(source, source * 2);
    CHECK((b->download(result_of(*b, add, source)) == xt::xarray<int>{12, 24, 36}));
    CHECK((b->download(frozen) == xt::xarray<int>{1, 2, 3}));
  }
}

TEST_CASE("a tensor that is not frozen is still read at each run") {
  for (const sb::backend* b : backends()) {
    const auto frozen = b->freeze(std::vector{1, 2, 3});
    const auto changing = b->upload({10, 20, 30});
    const auto add =
        b->configure([&](auto x) { return x + (frozen * 2 + changing); }, sb::info<int>{});
    b->assign(changing, -changing);
    CHECK((b->download(result_of(*b, add, b->eval(sb::constant(0)))) ==
           xt::xarray<int>{-8, -16, -24}));
  }
}

TEST_CASE("frozen weights give the bits of ordinary ones, in any layout") {
  const auto image = host::noise<float>({2, 4, 9, 9}, 1);
  const auto filters = host::noise<float>({6, 4, 3, 3}, 2);
  const auto depthwise = host::noise<float>({6, 1, 3, 3}, 3);
  const auto matrix = cpu().eval(sb::cast<sb::half>(host::noise<float>({7, 150}, 4)));
  const auto network = [](const auto& x, const auto& w1, const auto& w2, const auto& w3) {
    const auto hidden = sb::conv(sb::relu(sb::conv(x, w1 * 0.125F)), w2, {.groups = 6});
    return sb::matmul(sb::reshape(hidden, {2, -1}), sb::transpose(sb::cast<float>(w3)));
  };
  const auto wanted = oracle().eval(network(image, filters, depthwise, matrix));
  for (const sb::backend* b : backends()) {
    const auto run = b->configure(
        [&](auto x) {
          return network(x, b->freeze(filters), b->freeze(depthwise), b->freeze(matrix));
        },
        sb::info<float>{image.shape()});
    check_same_bits("the network", downloaded(*b, result_of(*b, run, b->upload(image))), wanted);
  }
}

TEST_CASE("work on frozen tensors alone is done by configure, once for all functions") {
  const sb::opencl& gpu = device();
  const auto frozen = gpu.freeze(host::noise<float>({300}, 1));
  const auto f = [&](auto x) { return x + sb::cumsum(frozen, 0); };
  const auto x = gpu.upload(host::noise<float>({300}, 2));
  const auto first = gpu.configure(f, sb::info<float>{{300}});

  const pretence counted;
  const auto second = gpu.configure(f, sb::info<float>{{2, 300}});
  CHECK(counted.launches == 0);
  const auto y = result_of(gpu, first, x);
  CHECK(counted.launches == 1);
  check_same_bits("the sum", downloaded(gpu, y), downloaded(gpu, gpu.eval(f(x))));
}

TEST_CASE("frozen operands of fixed16 give the bits of ordinary ones, on either side") {
  const auto x = host::noise<float>({9, 530}, 1);
  const auto right = host::noise<sb::half>({35, 530}, 2);
  const auto left = host::noise<float>({2, 3, 9}, 3);
  const auto layers = [](const auto& given, const auto& first, const auto& second) {
    return sb::matmul(first, sb::matmul<float>(given, sb::transpose(second), sb::fixed16),
                      sb::fixed16);
  };
  const auto wanted = oracle().eval(layers(x, left, right));
  for (const sb::backend* b : backends(both_shapes)) {
    const auto run =
        b->configure([&](auto given) { return layers(given, b->freeze(left), b->freeze(right)); },
                     sb::info<float>{x.shape()});
    check_same_bits("the layers", downloaded(*b, result_of(*b, run, b->upload(x))), wanted);
  }
}

TEST_CASE("frozen weights of fixed16 are rounded once, and their floats are let go") {
  const sb::opencl& gpu = device();
  std::weak_ptr<sb::detail::storage> floats;
  const auto layer = [&] {
    const auto w = gpu.freeze(host::noise<float>({512, 64}, 1));
    floats = w.untyped().memory;
    return gpu.configure([&](auto x) { return sb::matmul(x, w, sb::fixed16); },
                         sb::info<float>{{1, 512}});
  }();
  CHECK(floats.expired());
  const auto x = gpu.upload(host::noise<float>({1, 512}, 2));
  const pretence counted;
  result_of(gpu, layer, x);
  CHECK(counted.launches == 2);
}
