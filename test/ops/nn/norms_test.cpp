// Softmax, the norms and the activations against their formulas in plain host arithmetic.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

using host::inf;
using host::noise;
using host::times;
using host::via;
using floats = std::vector<float>;
constexpr float eps = 1e-3F;

/// `f` of each group of a dense tensor, in its place.
template <class Out, class T, class F>
sb::tensor<Out> by_group(const sb::tensor<T>& x, const sb::dims& axes, F f) {
  auto result = cpu().empty<Out>(x.shape());
  for (const std::vector<std::int64_t>& group : host::groups(x.shape(), axes)) {
    const auto values = f(host::gather(x, group));
    for (std::size_t i = 0; i < group.size(); ++i) {
      result.data()[group[i]] = host::rounded<Out>(values[i]);
    }
  }
  return result;
}

template <class W>
std::vector<W> divided(const std::vector<W>& x, W divisor) {
  return host::each(x, [&](W a) { return a / divisor; });
}

floats below_max(const floats& x) {
  return host::each(
      x, [top = host::tree<float>(x, host::maximum<float>)](float a) { return a - top; });
}

floats exps(const floats& x) {
  return host::each(x, [](float a) { return via(expl, a); });
}

floats softmax(const floats& x) {
  const floats e = exps(below_max(x));
  return divided(e, host::sum(e));
}

floats log_softmax(const floats& x) {
  const floats d = below_max(x);
  return host::each(d, [total = via(logl, host::sum(exps(d)))](float a) { return a - total; });
}

template <class W>
std::vector<W> rms_norm(const std::vector<W>& x) {
  return divided(x, std::sqrt(host::mean(host::squares(x)) + eps));
}

template <class W>
std::vector<W> layer_norm(const std::vector<W>& x) {
  return rms_norm(host::deviations(x));
}

template <class W>
std::vector<W> l2_normalize(const std::vector<W>& x) {
  return divided(x, std::sqrt(host::maximum<W>(host::sum(host::squares(x)), eps)));
}

/// Noise, but for rows that are constant, zero, masked, huge, infinite and not a number.
template <class T>
sb::tensor<T> awkward_rows() {
  constexpr int n = 75;
  auto x = noise<T>({10, n});
  for (int i = 0; i < n; ++i) {
    const floats first{3, -0.F, i % 4 == 0 ? 1 : -inf, -inf, 800.F * static_cast<float>(i)};
    for (std::size_t row = 0; row < first.size(); ++row) x.data()[row * n + i] = T(first[row]);
  }
  x.data()[5 * n + 70] = T(inf);
  x.data()[6 * n + 9] = T(host::odd_nan);
  return x;
}

TEMPLATE_TEST_CASE("softmax follows its formula", "", sb::half, float) {
  using T = TestType;
  const auto x = awkward_rows<T>();
  check({{"softmax", sb::softmax(x, -1), by_group<T>(x, {1}, softmax)},
         {"log_softmax", sb::log_softmax(x, 1), by_group<T>(x, {1}, log_softmax)}},
        {sizeof(T) == 2 ? style::standard : style::gpu});
}

TEST_CASE("softmax is the same down columns, and over rows too long for one kernel") {
  const auto columns = noise<float>({2, 21, 13});
  check({{"columns", sb::softmax(columns, 1), by_group<float>(columns, {1}, softmax)}},
        both_shapes);
  const auto rows = noise<float>({2, 33'000});
  check({{"long rows", sb::softmax(rows, 1), by_group<float>(rows, {1}, softmax)}}, {style::gpu});
}

TEMPLATE_TEST_CASE("the norms follow their formulas", "", sb::half, float, double) {
  using T = TestType;
  using W = host::working<T>;
  const auto x = awkward_rows<T>();
  const auto gamma = noise<T>({x.shape()[1]}, 2);
  const auto beta = noise<float>(gamma.shape(), 3);
  const auto variance = generate<float>(gamma.shape(), [](int i) { return i / 8.; });
  const auto batch_norm = [&](std::vector<W> row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = (row[i] - W(gamma.data()[i])) / std::sqrt(W(variance.data()[i]) + eps);
    }
    return row;
  };
  const auto plain = [&](auto norm) { return by_group<T>(x, {1}, norm); };
  const auto scaled = [&](auto norm) {
    return plain([&](const std::vector<W>& given) {
      std::vector<W> row = norm(given);
      for (std::size_t i = 0; i < row.size(); ++i) {
        row[i] = times<W>(row[i], gamma.data()[i]) + beta.data()[i];
      }
      return row;
    });
  };
  check(
      {{"layer", sb::layer_norm(x, {1}, eps), plain(layer_norm<W>)},
       {"rms", sb::rms_norm(x, {1}, eps), plain(rms_norm<W>)},
       {"l2", sb::l2_normalize(x, {1}, eps), plain(l2_normalize<W>)},
       {"batch", sb::batch_norm(x, gamma, variance, eps), plain(batch_norm)},
       {"scaled layer", sb::layer_norm(x, {1}, eps, gamma, beta), scaled(layer_norm<W>)},
       {"scaled rms", sb::rms_norm(x, {1}, eps, gamma, beta), scaled(rms_norm<W>)},
       {"scaled l2", sb::l2_normalize(x, {1}, eps, gamma, beta), scaled(l2_normalize<W>)},
       {"scaled batch", sb::batch_norm(x, gamma, variance, eps, gamma, beta), scaled(batch_norm)}},
      {sizeof(T) == 2 ? style::gpu : style::standard});
}

TEST_CASE("layer_norm is instance norm over other axes, and group norm after a reshape") {
  const auto x = noise<float>({2, 6, 5, 7});
  const auto groups = sb::reshape(x, {2, 3, -1});
  const auto group_norm = sb::reshape(sb::layer_norm(groups, {2}, eps), x.shape());
  check(
      {{"instance", sb::layer_norm(x, {2, 3}, eps), by_group<float>(x, {2, 3}, layer_norm<float>)}},
      both_shapes);
  check({{"group", group_norm,
          sb::reshape(by_group<float>(groups, {2}, layer_norm<float>), x.shape())}});
}

TEST_CASE("a large mean does not cancel the variance") {
  const auto x = tensor<float>({40000, 40001, 40002, 40003});
  const floats wanted{-1.341635F, -0.447212F, 0.447212F, 1.341635F};
  for (const sb::backend* b : backends()) {
    const auto got = b->download(b->eval(sb::layer_norm(b->upload(x), {0}, 1e-5F)));
    for (std::size_t i = 0; i < wanted.size(); ++i) CHECK(std::abs(got[i] - wanted[i]) < 1e-6F);
  }
}

TEST_CASE("norms of nothing are empty, and their errors name them") {
  const auto none = tensor<float>({}, {2, 0});
  check({{"softmax", sb::softmax(none, 1), none}, {"rms", sb::rms_norm(none, {1}, eps), none}});
  const auto x = noise<float>({2, 3});
  CHECK_THROWS_WITH(sb::softmax(x, 2), mentions("softmax: axis 2"));
  CHECK_THROWS_WITH(sb::layer_norm(x, {1}, eps, noise<float>({2}), 0.F),
                    mentions("layer_norm: shapes (2, 3) and (2)"));
}

TEST_CASE("a norm of rows that fit, ours or a user's, is one kernel that reads them once") {
  const sb::opencl& on = device(GENERATE(style::standard, style::gpu));
  const auto x = on.empty<float>({8, GENERATE(10, 768, 4096)});
  const auto low = sb::min(x, {1}, sb::keepdims);
  const auto min_max = (x - low) / (sb::max(x, {1}, sb::keepdims) - low);
  for (const sb::expr<float>& norm :
       {sb::softmax(x * 0.125F, 1), sb::log_softmax(x, 1), sb::layer_norm(x, {1}, eps, 2.F, 1.F),
        sb::relu(sb::rms_norm(x, {1}, eps)), sb::l2_normalize(x, {1}, eps), min_max}) {
    const sb::explanation plan = on.explain(norm);
    CHECK(plan.kernel_count() == 1);
    CHECK(plan.bytes_moved() == 8 * x.size());
  }
}

TEST_CASE("a norm of longer rows reads them once for each reduction and once for the result") {
  const sb::opencl& on = device(GENERATE(style::standard, style::gpu));
  const auto x = on.empty<float>({2, 1 << 20});
  const auto passes = [&](const sb::expr<float>& norm) {
    return on.explain(norm).bytes_moved() / (4 * x.size());
  };
  CHECK(passes(sb::rms_norm(x, {1}, eps)) == 3);
  CHECK(passes(sb::layer_norm(x, {1}, eps)) == 4);
  CHECK(passes(sb::softmax(x, 1)) == 4);
}

template <class T, class F>
sb::tensor<T> mapped(const sb::tensor<T>& x, F f) {
  return generate<T>(x.shape(), [&](int i) { return host::rounded<T>(f(x.data()[i])); });
}

template <class T, class W = host::working<T>>
subjects piecewise_activations(const sb::tensor<T>& x) {
  const auto hard_swish = [](W a) {
    return a == -inf ? -W{0} : a * (host::minimum<W>(host::maximum<W>(a + 3, 0), 6) / 6);
  };
  return {
      {"relu", sb::relu(x), mapped(x, [](W a) { return host::maximum<W>(a, 0); })},
      {"leaky_relu", sb::leaky_relu(x, 0.1F), mapped(x, [](W a) { return a < 0 ? a * 0.1F : a; })},
      {"hard_swish", sb::hard_swish(x), mapped(x, hard_swish)}};
}

template <class T>
subjects all_activations(const sb::tensor<T>& x) {
  const auto sigmoid = [](float a) { return 1 / (1 + via(expl, -a)); };
  const auto gelu = [](float a) {
    return a == -inf ? -0.F : (a * 0.5F) * via(erfcl, a * -0.70710678F);
  };
  const auto silu = [&](float a) { return a == -inf ? -0.F : a * sigmoid(a); };
  const auto elu = [](float a) { return a < 0 ? 1.7F * via(expm1l, a) : a; };
  const auto softplus = [](float a) {
    return host::maximum(a, 0.F) + via(log1pl, via(expl, -std::abs(a)));
  };
  subjects all = piecewise_activations(x);
  all.insert(all.end(), {{"sigmoid", sb::sigmoid(x), mapped(x, sigmoid)},
                         {"silu", sb::silu(x), mapped(x, silu)},
                         {"gelu", sb::gelu(x), mapped(x, gelu)},
                         {"elu", sb::elu(x, 1.7F), mapped(x, elu)},
                         {"softplus", sb::softplus(x), mapped(x, softplus)}});
  return all;
}

TEST_CASE("activations follow their formulas on every half and bfloat16") {
  check(all_activations(generate<sb::half>({65536}, sb::half::from_bits)));
  check(all_activations(generate<sb::bfloat16>({65536}, sb::bfloat16::from_bits)), {});
}

TEST_CASE("activations follow their formulas on floats, doubles and integers") {
  const auto x = noise<float>({4000});
  const floats edges{0.F, -0.F, inf, -inf, host::odd_nan, 3, -3, 89, -89, -104, -14, 1e-45F, 3e38F};
  std::copy(edges.begin(), edges.end(), x.data());
  check(all_activations(x), {style::gpu});
  check(piecewise_activations(generate<double>({4000}, [&](int i) { return x.data()[i] / 0.9; })));
  check({{"relu", sb::relu(tensor<s8>({-128, -1, 0, 127})), tensor<s8>({0, 0, 0, 127})}});
}

}  // namespace
