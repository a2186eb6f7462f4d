// `grad` and its kin. python/tests has each rule against finite differences and against PyTorch.
#include <cmath>
#include <limits>

#include "harness/quantized_files.hpp"
#include "harness/seeds.hpp"
#include "plan/random_program.hpp"
#include "samebits/dynamic.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using X = sb::expr<float>;

namespace {

sb::tensor<float> floats(const std::vector<float>& values) { return tensor<float>(values); }

sb::tensor<float> seeded(const sb::shape& shape, u64 seed) {
  return cpu().eval(sb::random_normal(shape, seed));
}

/// An operator of a user's, with the name of one of the library's.
struct cube {
  using signature = float(float);
  static constexpr std::string_view name = "exp";
  static std::string opencl(std::string_view x) { return sb::format("{0} * {0} * {0}", x); }
  static auto reference(const auto& x) { return x * x * x; }
};

struct cube_with_rule : cube {
  static X gradient(const X& g, const X& /*y*/, const X& x) { return g * (3 * x * x); }
};

/// The gradients of a random program by some tensors, and of those again for every third seed.
std::vector<sb::detail::array> random_gradients(const sb::backend& on, unsigned seed, int depth) {
  random_program program(on, seed);
  const sb::shape shape = program.some_shape();
  const X y = program.grow<float>(shape, 1 + static_cast<int>(program.below(depth)));
  std::vector<sb::any_tensor> xs;
  const sb::detail::flat_graph graph({y.untyped()});
  for (const sb::detail::array* x : graph.tensors()) {
    if (sb::detail::is_floating(x->type)) xs.emplace_back(*x, sb::any_dtype(x->type));
  }
  auto gradients = sb::grad(sb::sum(y * program.buffer_and_view<float>(shape).second), xs);
  if (seed % 3 == 0 && !xs.empty()) gradients = sb::grad(sb::sum(gradients[0] * gradients[0]), xs);
  std::vector<sb::detail::node_ptr> roots{y.untyped()};
  for (const sb::any_expr& g : gradients) roots.push_back(g.untyped());
  std::vector<sb::detail::array> results = on.eval_untyped(roots);
  for (auto& result : results) result = on.download_untyped(result);
  return results;
}

void check_random_gradients(const sb::backend& on, unsigned seed, int depth) {
  const auto got = random_gradients(on, seed, depth);
  const auto wanted = random_gradients(oracle(), seed, depth);
  for (std::size_t i = 0; i < wanted.size(); ++i)
    check_same_bits(sb::format("result {}", i), got.at(i), wanted[i]);
}

}  // namespace

TEST_CASE("ties share equally, and singular points have PyTorch's gradients") {
  const auto ties = floats({4, 1, 4});
  const auto zeros = floats({0, 0, 0});
  const auto far = floats({-100, 100, 0});
  check({{"max", sb::grad(sb::max(ties), ties), floats({0.5, 0, 0.5})},
         {"pow", sb::grad(sb::sum(sb::pow(zeros, floats({0, 1, 2}))), zeros), floats({0, 1, 0})},
         {"norm", sb::grad(sb::sqrt(sb::sum(zeros * zeros)), zeros), zeros},
         {"relu and abs", sb::grad(sb::sum(sb::relu(zeros) + sb::abs(zeros)), zeros), zeros},
         {"sigmoid", sb::grad(sb::sum(sb::sigmoid(far)), far), floats({0, 0, 0.25})}},
        both_shapes);
}

TEST_CASE("repeated indices add up in the order of scatter") {
  const auto indices = tensor<s32>({1, 1, 1, 0});
  const auto incoming = floats({0x1p24, 1, -0x1p24, 7});
  const auto x = floats({0, 0});
  const auto rows = seeded({2, 70}, 1);
  const X of_rows = sb::take(rows, indices, 0) * sb::expand_dims(incoming, 1);
  const auto wanted = generate<float>({2, 70}, [](s64 i) { return i < 70 ? 7 : 0; });
  const auto many = cpu().eval(sb::random_bits({500}, 2) % 3U * 2U);
  const auto table = seeded({5, 9}, 3);
  const auto g = seeded({500, 9}, 4);
  check({{"elements", sb::grad(sb::sum(sb::take(x, indices, 0) * incoming), x), floats({7, 0})},
         {"rows", sb::grad(sb::sum(of_rows), rows), wanted},
         {"long runs of rows", sb::grad(sb::sum(sb::take(table, many, 0) * g), table),
          cpu().eval(sb::scatter(sb::zeros<float>({5, 9}), sb::expand_dims(many, 1), g, 0,
                                 sb::combine::add))}},
        both_shapes);
}

TEST_CASE("the gradients of a product are two products of its precision") {
  const auto a = seeded({3, 200, 20}, 1);
  const auto b = seeded({20, 530}, 2);
  const auto g = seeded({3, 200, 530}, 3);
  for (const sb::precision in : {sb::precision::full, sb::fixed16}) {
    const auto [da, db] = sb::grad(sb::sum(sb::matmul(a, b, in) * g), a, b);
    const X of_b =
        sb::matmul(sb::transpose(sb::reshape(a, {600, 20})), sb::reshape(g, {600, 530}), in);
    check({{"first", da, cpu().eval(sb::matmul(g, sb::transpose(b), in))},
           {"second", db, cpu().eval(of_b)}});
  }
}

TEST_CASE("the gradients of convolutions have the same bits in each backend's layout") {
  const auto check_conv = [](const sb::shape& image, const sb::shape& filters,
                             const sb::conv_options& options) {
    const auto x = seeded(image, 1);
    const auto w = seeded(filters, 2);
    const X y = sb::conv(x, w, options);
    const auto [dx, dw] = sb::grad(sb::sum(y * seeded(y.shape(), 3)), x, w);
    check({{"image", dx}, {"weights", dw}}, both_shapes);
  };
  check_conv({3, 16, 15, 14}, {20, 16, 3, 3}, {.before = {1, 1}, .after = {1, 1}});
  check_conv({2, 24, 9, 9}, {24, 1, 3, 3}, {.stride = {2, 1}, .before = {1, 1}, .groups = 24});
  check_conv({4, 16, 14, 14}, {16, 2, 3, 3}, {.groups = 8});
  check_conv({2, 5, 7, 8}, {6, 5, 1, 1}, {.stride = {2, 3}, .after = {2, 0}});
}

TEST_CASE("an argument stands for its elements, however the loss reaches them") {
  const auto all = tensor<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  const auto row = sb::slice(all, 0, 1, 2);
  const auto column = sb::slice(all, 1, 0, 1);
  const X loss = sb::sum(sb::transpose(all) * floats({10, 20})) + sb::sum(column * column);
  const X twice = all * 2;
  const X flipped = sb::flip(twice, 1);
  const auto [of_flipped, of_all] = sb::grad(sb::sum(sb::slice(flipped, 1, 0, 1)), flipped, all);
  check({{"whole", sb::grad(loss, all), tensor<float>({12, 10, 10, 28, 20, 20}, {2, 3})},
         {"a part", sb::grad(loss, row), tensor<float>({28, 20, 20}, {1, 3})},
         {"unused", sb::grad(loss, floats({1, 2})), floats({0, 0})},
         {"an expression", of_flipped, tensor<float>({1, 0, 0, 1, 0, 0}, {2, 3})},
         {"through that", of_all, tensor<float>({0, 0, 2, 0, 0, 2}, {2, 3})}});
}

TEST_CASE("tensors and parameters give the same bits, whatever else is asked for") {
  const auto w = seeded({6, 6}, 1);
  const auto b = seeded({6}, 2);
  const auto loss_of = [](const auto& m, const auto& v) {
    X h = sb::tanh(m * v);
    for (int i = 0; i < 4; ++i) h = sb::tanh(sb::matmul(h, sb::transpose(m)) + m * v);
    return sb::mean(h * sb::slice(m, 0, 0, 1));
  };
  const auto planned = cpu().configure([&](X m, X v) { return sb::grad(loss_of(m, v), v, m); },
                                       sb::info<float>{{6, 6}}, sb::info<float>{{6}});
  const auto dw = cpu().empty<float>({6, 6});
  planned.run({cpu().empty<float>({6}), dw}, w, b);
  check({{"of a tensor", sb::grad(loss_of(w, b), w), dw}});
}

TEST_CASE("16-bit floats have their gradients added in float, and rounded once") {
  const auto x = tensor<sb::half>({sb::half(1)});
  sb::expr<sb::half> loss = x * 2048;
  for (int i = 0; i < 4; ++i) loss = x + loss;
  const sb::expr<double> wide = sb::cast<double>(x) * 0.1;
  check({{"sum", sb::grad(sb::sum(loss), x), tensor<sb::half>({sb::half(2052)})},
         {"through double", sb::grad(sb::sum(wide), x), tensor<sb::half>({sb::half(0.1F)})}});
}

TEST_CASE("a norm's gradient scales with rows whose squares would overflow") {
  const auto x = seeded({3, 40}, 1);
  const auto g = seeded({3, 40}, 2);
  const auto large = cpu().eval(x * 0x1p90F);
  const auto check_norm = [&](auto norm) {
    check({{"scaled", sb::grad(sb::sum(norm(large) * g), large) * 0x1p90F,
            cpu().eval(sb::grad(sb::sum(norm(x) * g), x))}});
  };
  check_norm([](const X& y) { return sb::layer_norm(y, {1}, 0); });
  check_norm([](const X& y) { return sb::rms_norm(y, {1}, 0); });
  check_norm([](const X& y) { return sb::l2_normalize(y, {1}, 0); });
}

TEST_CASE("keys past their count get no gradient, whatever they hold") {
  const auto q = seeded({2, 3, 4}, 1);
  const auto k = seeded({2, 5, 4}, 2);
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto cache = cpu().eval(sb::pad(k, 1, 0, 3, nan));
  const auto [dq, dk] = sb::grad(sb::sum(sb::attention(q, k, k, {.causal = true})), q, k);
  const X y = sb::attention(q, cache, cache, {.causal = true, .key_counts = sb::constant(5)});
  const auto [of_queries, of_cache] = sb::grad(sb::sum(y), q, cache);
  check({{"queries", of_queries, cpu().eval(dq)},
         {"keys", of_cache, cpu().eval(sb::pad(dk, 1, 0, 3, 0))}});
}

TEST_CASE("a function or an operator of one's own can have a rule") {
  const auto x = floats({0.25, 1.75, -3});
  const auto straight = sb::custom_gradient(
      [](const X& a, const X& step) { return sb::round(a / step) * step; },
      [](const X& g, const X&, const X&, const X&) { return std::tuple(g, std::nullopt); });
  const auto step = tensor<float>({0.5}, {});
  const auto [dx, dstep] = sb::grad(sb::sum(straight(x, step) * x), x, step);
  const X slope = sb::grad(sb::sum(sb::apply<cube_with_rule>(x)), x);
  check({{"a function", dx, floats({0.25, 3.75, -6})},
         {"none", dstep, tensor<float>({0}, {})},
         {"an operator", slope, floats({0.1875, 9.1875, 27})},
         {"again", sb::grad(sb::sum(slope), x), floats({1.5, 10.5, -18})},
         {"stopped", sb::grad(sb::sum(x * sb::stop_gradient(sb::apply<cube>(x))), x),
          floats({0.015625, 5.359375, -27})}});
}

TEST_CASE("grad refuses what has no gradient, and says why") {
  const auto x = floats({1, 2, 3});
  CHECK_THROWS_WITH(sb::grad(x * x, x), mentions("the loss has shape (3), but must be a scalar"));
  CHECK_THROWS_WITH(sb::grad(sb::sum(sb::apply<cube>(x)), x), mentions("exp has no rule"));
  CHECK_THROWS_WITH(sb::grad(sb::sum(x), sb::broadcast_to(x, {2, 3})),
                    mentions("argument 1 repeats"));
  CHECK_THROWS_WITH(sb::grad(sb::sum(x), sb::any_tensor(tensor<s32>({1}))),
                    mentions("only floats"));
  const auto same = [](const X& a) { return a; };
  const auto misshapen =
      sb::custom_gradient(same, [](const X& g, const X&, const X&) { return sb::sum(g); });
  CHECK_THROWS_WITH(sb::grad(sb::sum(misshapen(x)), x),
                    mentions("gives float of shape () for argument 1"));
  const auto capturing = sb::custom_gradient([&](const X& a) { return a * x; },
                                             [](const X& g, const X&, const X&) { return g; });
  CHECK_THROWS_WITH(sb::grad(sb::sum(capturing(x)), x), mentions("not among its arguments"));
}

TEST_CASE("recompute changes no bit, and keeps only the arguments") {
  const auto layer = [](const X& x, const X& up, const X& down) {
    return x + sb::matmul(sb::gelu(sb::matmul(sb::layer_norm(x, {1}, 1e-5F), up)), down) * x;
  };
  const auto gradients = [&](const sb::backend& on, s64 rows, auto f) {
    const auto [x, up, down] =
        on.eval(sb::random_normal({rows, 16}, 1), sb::random_normal({16, 256}, 2) / 4,
                sb::random_normal({256, 16}, 3) / 64);
    X h = x;
    for (int i = 0; i < 12; ++i) h = f(h, up, down);
    return sb::grad(sb::mean(h * x), x, up, down);
  };
  const auto [dx, dup, ddown] = gradients(cpu(), 9, layer);
  const auto [x_again, up_again, down_again] = gradients(cpu(), 9, sb::recompute(layer));
  check_same_bits("x", cpu().eval(x_again), cpu().eval(dx));
  check_same_bits("up", cpu().eval(up_again), cpu().eval(dup));
  check_same_bits("down", cpu().eval(down_again), cpu().eval(ddown));

  const auto bytes = [&](auto f) {
    const auto explain = [](const auto&... all) { return device().explain(all...); };
    return std::apply(explain, gradients(device(), 4096, f)).temporary_bytes();
  };
  CHECK(3 * bytes(sb::recompute(layer)) < bytes(layer));
}

TEST_CASE("attention's backward pass needs memory in proportion to the length") {
  const auto bytes = [](s64 length, bool causal) {
    const auto x = device().empty<float>({4, length, 32});
    X h = x;
    for (int i = 0; i < 2; ++i) h = sb::attention(h * 2, h + 1, h, {.causal = causal});
    return device().explain(sb::grad(sb::sum(h * h), x)).temporary_bytes();
  };
  constexpr s64 length = 12288;
  constexpr s64 square = 4 * length * length * s64{sizeof(float)};
  CHECK(bytes(length, true) < square / 3);
  CHECK(bytes(length, false) < square / 3);
}

TEST_CASE("a loss over a large vocabulary goes in slices, with the same bits") {
  constexpr s64 words = 66'000;
  const auto of_loss = [](const sb::backend& on, s64 rows, bool by_hand, bool keeps_logits) {
    const auto [h, w, bias] =
        on.eval(sb::random_normal({2, rows / 2, 4}, 1), sb::random_normal({words, 4}, 2),
                sb::random_normal({words}, 3));
    const auto targets = on.eval(sb::random_bits({2, rows / 2, 1}, 4) % u32{words});
    const X z = sb::matmul(h, sb::transpose(w)) + bias;
    const X top = sb::stop_gradient(sb::max(z, {2}, sb::keepdims));
    const X loss = sb::mean(by_hand ? sb::log(sb::sum(sb::exp(z - top), {2}, sb::keepdims)) + top -
                                          sb::take_along_axis(z, targets, 2)
                                    : -sb::take_along_axis(sb::log_softmax(z, 2), targets, 2));
    auto [value, all] = sb::value_and_grad(loss, std::vector<X>{h, w, bias, keeps_logits ? z : h});
    return std::tuple(value, all[0], all[1], all[2]);
  };
  for (const bool by_hand : {false, true}) {
    const auto eval = [](const auto&... all) { return cpu().eval(all...); };
    const auto [value, dh, dw, dbias] = std::apply(eval, of_loss(cpu(), 1100, by_hand, false));
    const auto whole = std::apply(eval, of_loss(cpu(), 1100, by_hand, true));
    check_same_bits("loss", value, std::get<0>(whole));
    check_same_bits("rows", dh, std::get<1>(whole));
    check_same_bits("weights", dw, std::get<2>(whole));
    check_same_bits("bias", dbias, std::get<3>(whole));

    constexpr s64 rows = 8192;
    const auto explain = [](const auto&... all) { return device().explain(all...); };
    CHECK(std::apply(explain, of_loss(device(), rows, by_hand, false)).temporary_bytes() <
          rows * words * s64{sizeof(float)} / 3);
  }
}

TEST_CASE("quantized weights pass a gradient on as their floats would") {
  for (const unsigned kind : {0U, 5U, 9U}) {
    const quantized_file file(kind, 37, 70, kind);
    for (const s64 rows : {1, 5}) {
      // One row takes its norm into the product.
      const auto gradients = [&](const sb::backend& on, auto product) {
        const auto [x, gain] = on.eval(sb::random_normal({rows, file.shape[1]}, 1),
                                       sb::random_normal({file.shape[1]}, 2));
        const X y = product(sb::rms_norm(x, {1}, 1e-5F) * gain, file.on(on));
        const auto [dx, dgain] = sb::grad(sb::sum(y * sb::random_normal(y.shape(), 3)), x, gain);
        const sb::any_tensor both = on.eval(sb::concatenate(0, dx, sb::expand_dims(dgain, 0)));
        return on.download(both);
      };
      const auto wanted = gradients(cpu(), [](const X& x, const sb::quantized_weights& w) {
        return sb::matmul(x, sb::transpose(sb::dequantize(w)));
      });
      for (const sb::backend* on : backends(both_shapes)) {
        const auto got = gradients(*on, [](const X& x, const sb::quantized_weights& w) {
          return sb::quantized_matmul(x, w);
        });
        check_same_bits(file.name, got.untyped(), wanted.untyped());
      }
    }
  }
}

TEST_CASE("a step in place has the bits of one into new tensors") {
  const auto step = [](const std::vector<sb::any_expr>& state) {
    constexpr std::size_t count = 6;
    const std::vector weights(state.begin(), state.begin() + count);
    sb::any_expr h = sb::random_normal({70, 24}, 0, state.back());
    for (std::size_t i = 0; i < count; i += 2)
      h = sb::tanh(sb::matmul(h, weights[i]) + weights[i + 1]);
    const auto gradients = sb::grad(sb::mean(h * h), weights);
    std::vector<sb::any_expr> next = state;
    next.back() = state.back() + 1;
    for (std::size_t i = 0; i < count; ++i) {
      next[count + i] = 0.9F * state[count + i] + gradients[i];
      next[i] = state[i] - next[count + i] / sb::cast<float>(next.back());
    }
    return next;
  };
  std::vector<sb::any_tensor> wanted;
  for (const sb::backend* on : backends(both_shapes)) {
    std::vector<sb::any_tensor> state;
    std::vector<sb::any_info> infos;
    for (u64 i = 0; i < 12; ++i)
      state.emplace_back(
          on->eval(sb::random_normal(i % 2 == 0 ? sb::shape{24, 24} : sb::shape{24}, i) / 5));
    state.emplace_back(on->eval(sb::constant(s64{0})));
    infos.reserve(state.size());
    for (const sb::any_tensor& x : state) infos.push_back({x.dtype(), x.shape()});
    const sb::any_program program(*on, infos, step);
    if (wanted.empty()) wanted = program.run(program.run(state));
    program.run(state, state);
    program.run(state, state);
    for (std::size_t i = 0; i < state.size(); ++i)
      check_same_bits(sb::format("tensor {}", i), on->download(state[i]).untyped(),
                      wanted[i].untyped());
  }
}

TEST_CASE("the gradients of random programs have the oracle's bits on sb::cpu") {
  const auto hosts = varied_hosts();
  for_each_seed(1500, [&](unsigned seed) { check_random_gradients(hosts.at(seed % 4), seed, 5); });
}

TEST_CASE("the gradients of random programs have the oracle's bits on a device") {
  for_each_seed(20, [](unsigned seed) {
    check_random_gradients(device(seed % 2 == 0 ? style::standard : style::gpu), seed, 3);
  });
}
