// Configured functions with frozen weights. The baseline is the same function with ordinary ones.
#include <memory>
#include <string>

#include "measure.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

/// `layers` takes an input, and a function that gives random weights of a shape.
template <class Layers>
contest frozen_and_ordinary(const sb::backend& on, const sb::shape& shape, Layers layers) {
  const auto side = [&](bool freezes, sb::tensor<float>& y) {
    inputs in(on, 0);
    const sb::tensor<float> x = in.random<float>(shape);
    const auto weights = [&](const sb::shape& extents) {
      const sb::tensor<float> w = in.random<float>(extents);
      return freezes ? sb::expr<float>(on.freeze(w)) : sb::expr<float>(w);
    };
    const auto f = std::make_shared<sb::backend::configured<float, float>>(
        on.configure([&](auto z) { return layers(z, weights); }, sb::info<float>{shape}));
    y = on.empty<float>(f->shape(0));
    f->run(y, x);
    return activity{[=] { f->run(y, x); }, [&on] { on.finish(); }};
  };
  sb::tensor<float> got;
  sb::tensor<float> wanted;
  contest sides{side(true, got), side(false, wanted)};
  require_same_bits(on, got, wanted);
  return sides;
}

template <class Layers>
void add_frozen(const std::string& name, const sb::shape& shape, Layers layers) {
  add_contest("cpu/frozen/" + name, 100,
              [=] { return frozen_and_ordinary(all_cores(), shape, layers); });
  add_contest("device/frozen/" + name, 100,
              [=] { return frozen_and_ordinary(device(), shape, layers); });
}

}  // namespace

void add_frozen_rows() {
  for (const int count : {1, 4}) {
    add_frozen(sb::format("convolutions/{}", count), {1, 128, 28, 28},
               [=](auto x, const auto& weights) {
                 for (int i = 0; i < count; ++i)
                   x = sb::relu(
                       sb::conv(x, weights({128, 128, 3, 3}), {.before = {1, 1}, .after = {1, 1}}));
                 return x;
               });
  }
  add_frozen("low_rank_update", {8, 1024}, [](auto x, const auto& weights) {
    const auto update = sb::matmul(weights({1024, 16}), weights({16, 1024}));
    return sb::matmul(x, weights({1024, 1024}) + update);
  });
  add_frozen("matmul", {128, 1024}, [](auto x, const auto& weights) {
    return sb::matmul(x, weights({1024, 1024}));
  });
}

}  // namespace bench
