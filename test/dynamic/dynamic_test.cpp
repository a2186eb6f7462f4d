// Run-time dtypes give what the typed operators give: the same bits, and the same sentences.
#include "samebits/dynamic.hpp"

#include <random>
#include <sstream>

#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

template <class T>
constexpr sb::any_dtype dtype = sb::any_dtype::of<T>();

/// Random bits of every magnitude or, of floats, mostly ordinary values.
template <class T>
sb::tensor<T> some(unsigned seed) {
  std::mt19937_64 random(seed);
  return generate<T>({4, 6, 10}, [&](s64 i) {
    const auto bits = static_cast<s64>(random()) >> random() % 64;
    if constexpr (std::same_as<T, bool>) {
      return bits % 2 == 0;
    } else {
      if constexpr (sb::floating<T>) {
        if (i >= 10) return static_cast<T>(static_cast<double>(bits % 100'000) / 997);
      }
      return std::bit_cast<T>(static_cast<sb::detail::bits_t<T>>(bits));
    }
  });
}

template <class T>
void check_same(const std::string& label, const sb::any_expr& got, const sb::expr<T>& wanted) {
  INFO(label);
  REQUIRE(got.dtype() == dtype<T>);
  check_same_bits(label, oracle().eval(got).as<T>(), oracle().eval(wanted));
}

/// Computes an expression in `a`, `b` and `c`, first as they are and then with run-time dtypes.
#define CHECK_AS_TYPED(...)                                                            \
  [](const auto& x, const auto& y, const auto& z) {                                    \
    const auto f = []([[maybe_unused]] const auto& a, [[maybe_unused]] const auto& b,  \
                      [[maybe_unused]] const auto& c) { return __VA_ARGS__; };         \
    check_same(#__VA_ARGS__, f(sb::any_tensor(x), sb::any_expr(y), sb::any_tensor(z)), \
               f(x, y, z));                                                            \
  }(a, b, c)

template <class Out, class A, class B>
void check_mixed() {
  INFO(dtype<A> << " and " << dtype<B> << " into " << dtype<Out>);
  const auto a = some<A>(1);
  const auto b = some<B>(2);
  const sb::any_expr x = a;
  for (const sb::overflow policy : {sb::wrap, sb::saturate}) {
    check_same("add", sb::add(x, b, dtype<Out>, policy), sb::add<Out>(a, b, policy));
    check_same("subtract", sb::subtract<Out>(x, b, policy), sb::subtract<Out>(a, b, policy));
    check_same("multiply", sb::multiply<Out>(x, b, policy), sb::multiply<Out>(a, b, policy));
    if constexpr (!sb::integer<Out> || (sizeof(A) <= 2 && sizeof(B) <= 2)) {
      for (const float scale : {1.F / 255, 0.25F}) {
        check_same("scaled", sb::multiply(x, b, dtype<Out>, scale, policy, sb::nearest_up),
                   sb::multiply<Out>(a, b, scale, policy, sb::nearest_up));
      }
    }
  }
}

template <class Out, class A, class B>
void check_mixed_product() {
  INFO(dtype<A> << " and " << dtype<B> << " into " << dtype<Out>);
  const auto a = some<A>(1);
  const auto b = some<B>(2);
  const auto transposed = sb::transpose(b, {0, 2, 1});
  const sb::any_expr x = a;
  check_same("matmul", sb::matmul(x, transposed, dtype<Out>), sb::matmul<Out>(a, transposed));
  check_same("conv", sb::conv<Out>(x, b, {.after = {1}}), sb::conv<Out>(a, b, {.after = {1}}));
}

template <class In, class... Outs>
void check_casts() {
  const auto x = some<In>(1);
  const auto into = [&]<class Out>(Out) {
    INFO(dtype<In> << " to " << dtype<Out>);
    check_same("cast", sb::cast(x, dtype<Out>), sb::cast<Out>(x));
    check_same("with policies", sb::cast<Out>(sb::any_expr(x), sb::saturate, sb::downward),
               sb::cast<Out>(x, sb::saturate, sb::downward));
  };
  (into(Outs()), ...);
}

}  // namespace

TEMPLATE_TEST_CASE("run-time dtypes: operators on all numbers", "", u8, s64, sb::half, float) {
  const auto a = some<TestType>(1), b = some<TestType>(2), c = some<TestType>(3);
  CHECK_AS_TYPED((a + b) * c - 3);
  CHECK_AS_TYPED(7 - a / b);
  CHECK_AS_TYPED(sb::subtract(a, b, sb::saturate));
  CHECK_AS_TYPED(sb::divide(a, 3, sb::nearest_even));
  CHECK_AS_TYPED(-a + sb::abs(b, sb::saturate));
  CHECK_AS_TYPED(sb::absdiff(a, b) + sb::sign(c));
  CHECK_AS_TYPED(sb::minimum(a, b) - sb::maximum(c, 5));
  CHECK_AS_TYPED(sb::clamp(a, b, c) + sb::clamp(a, 2, 9) + sb::relu(b));
  CHECK_AS_TYPED((a < b) ^ (b <= c) ^ (a > 3) ^ (4 >= c) ^ (a == b) ^ (a != 0));
  CHECK_AS_TYPED(sb::where((!(a < b) && b < c) || a < c, a, 1));
  CHECK_AS_TYPED(sb::sum(a, {1}) - sb::prod(b, {1}));
  CHECK_AS_TYPED(sb::min(a, {0, 2}, sb::keepdims) - sb::max(b, {0, 2}, sb::keepdims));
  CHECK_AS_TYPED(sb::mean(a, {2}) - sb::variance(b, {2}));
  CHECK_AS_TYPED(sb::any(a > b, {0}) ^ sb::all(a > c, {0}));
  CHECK_AS_TYPED(sb::argmin(a, 2) - sb::argmax(b, -1));
  CHECK_AS_TYPED(sb::max_pool(a, {.axes = {1, 2}, .size = {2, 3}}));
  CHECK_AS_TYPED(sb::avg_pool(a, {.axes = {2}, .size = {3}}));
  CHECK_AS_TYPED(sb::pad(sb::concatenate(1, a, b, c), 2, 1, 2, 7));
  CHECK_AS_TYPED(sb::reshape(sb::flip(sb::transpose(sb::slice(a + b, 2, 1, 9, 2)), 0), {-1}));
  CHECK_AS_TYPED(sb::broadcast_to(a, {2, 4, 6, 10}) + b);
  CHECK_AS_TYPED(sb::matmul(a, sb::transpose(b, {0, 2, 1})));
  CHECK_AS_TYPED(sb::conv(a, b, {.before = {2}}));
  CHECK_AS_TYPED(sb::conv_transpose(a, sb::reshape(b, {6, 4, 10}), {.stride = {2}}));
}

TEMPLATE_TEST_CASE("run-time dtypes: operators on integers", "", s8, u32) {
  const auto a = some<TestType>(1), b = some<TestType>(2), c = some<TestType>(3);
  CHECK_AS_TYPED(((~a & b) | c) ^ 5);
  CHECK_AS_TYPED((a << (b & 7)) >> 1);
  CHECK_AS_TYPED(a % b - sb::remainder(a, c));
}

TEMPLATE_TEST_CASE("run-time dtypes: operators on floats", "", sb::bfloat16, float) {
  const auto a = some<TestType>(1), b = some<TestType>(2), c = some<TestType>(3);
  CHECK_AS_TYPED(a * 0.1F + 0.3);
  CHECK_AS_TYPED(sb::multiply(a, b, 0.3F));
  CHECK_AS_TYPED(sb::isnan(a / b) | sb::isinf(c / 0));
  CHECK_AS_TYPED(
      sb::concatenate(0, sb::floor(a), sb::ceil(a), sb::trunc(a), sb::round(a), sb::sqrt(a)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::exp(a), sb::expm1(a), sb::log(a), sb::log1p(a), sb::sin(a),
                                 sb::cos(a)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::tanh(a), sb::erf(a), sb::erfc(a), sb::rsqrt(a),
                                 sb::pow(a, b), sb::pow(a, 2.2F)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::tan(a), sb::asin(a), sb::acos(a), sb::atan(a),
                                 sb::atan2(a, b), sb::atan2(1, a), a % b, sb::remainder(a, 0.3)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::sinh(a), sb::cosh(a), sb::asinh(a), sb::acosh(a),
                                 sb::atanh(a), sb::exp2(a), sb::log2(a)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::leaky_relu(a, 0.1F), sb::elu(a, 0.5F), sb::hard_swish(a),
                                 sb::sigmoid(a), sb::silu(a), sb::gelu(a), sb::softplus(a)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::softmax(a, 2), sb::log_softmax(a, 1), sb::lrn(a)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::layer_norm(a, {2}, 1e-5F), sb::rms_norm(a, {2}, 1e-5F),
                                 sb::l2_normalize(a, {2}, 1e-5F),
                                 sb::batch_norm(a, b, 2.F, 1e-5F)));
  CHECK_AS_TYPED(sb::concatenate(0, sb::layer_norm(a, {2}, 1e-5F, b, c),
                                 sb::rms_norm(a, {2}, 1e-5F, 0.1F, c),
                                 sb::l2_normalize(a, {2}, 1e-5F, sb::cast<float>(b), 1),
                                 sb::batch_norm(a, b, 2.F, 1e-5F, c, b)));
  CHECK_AS_TYPED(sb::dequantize(sb::quantize<s8>(a, 0.3F, 5), 0.7F, -2));
  CHECK_AS_TYPED(sb::fma(sb::cast<double>(a), sb::cast<double>(b), 0.1));
  CHECK_AS_TYPED(sb::attention(a / 512, b, c, {.causal = true}));
  CHECK_AS_TYPED(sb::attention(a / 512, b, c, sb::slice(a, 2, 0, 6) > 0));
  CHECK_AS_TYPED(sb::attention(a / 512, b, c, sb::slice(a, 2, 0, 6), {.scale = 0.01F}));
}

TEST_CASE("run-time dtypes: fixed point") {
  const auto a = some<sb::qs16<8>>(1), b = some<sb::qs16<8>>(2), c = some<sb::qs16<8>>(3);
  CHECK_AS_TYPED(sb::multiply(a, b, sb::saturate) - c + 0.5F);
  CHECK_AS_TYPED(sb::maximum(-a, b));
}

TEST_CASE("run-time dtypes: arithmetic of mixed dtypes") {
  check_mixed<s16, u8, u8>();
  check_mixed<u8, s8, u16>();
  check_mixed<u32, u16, u16>();
  check_mixed<u64, s16, s8>();
  check_mixed<s8, u32, s32>();
  check_mixed<s32, s32, u8>();
  check_mixed<s64, u64, s64>();
  check_mixed<u64, s64, u32>();
  check_mixed<float, u8, s32>();
  check_mixed<float, sb::half, sb::half>();
  check_mixed<sb::half, float, u16>();
  check_mixed<sb::bfloat16, sb::half, sb::bfloat16>();
  check_mixed<double, s64, float>();
  check_mixed<u8, sb::half, s16>();
  check_mixed<s32, double, float>();
}

TEST_CASE("run-time dtypes: products of mixed dtypes") {
  check_mixed_product<s32, u8, s8>();
  check_mixed_product<u16, s8, u8>();
  check_mixed_product<s64, s8, u32>();
  check_mixed_product<float, sb::half, sb::bfloat16>();
  check_mixed_product<double, double, double>();
}

TEST_CASE("run-time dtypes: casts") {
  check_casts<float, bool, u8, s64, sb::half, double, sb::qs8<3>>();
  check_casts<s64, u16, u64, sb::bfloat16, float>();
  check_casts<sb::qs16<12>, bool, s8, sb::half, double, sb::qs8<2>, sb::qs16<12>>();
  check_casts<bool, s32, sb::half>();
}

TEST_CASE("run-time dtypes: a misuse throws the compiler's sentence") {
  const sb::any_tensor bytes = some<u8>(1);
  const sb::any_tensor floats = some<float>(1);
  CHECK_THROWS_WITH(
      bytes - floats,
      mentions("subtract: the operands' dtypes differ, and nothing is promoted silently") &&
          mentions("uint8, float"));
  CHECK_THROWS_WITH(sb::maximum(bytes, floats), mentions("nothing is promoted silently"));
  CHECK_THROWS_WITH(sb::concatenate(0, bytes, floats), mentions("nothing is promoted silently"));
  CHECK_THROWS_WITH(bytes * 0.5F, mentions("a scalar beside an integer tensor must be an integer"));
  CHECK_THROWS_WITH(bytes + 256, mentions("256"));
  CHECK_THROWS_WITH(~floats, mentions("bitwise operators are for integers and bool"));
  CHECK_THROWS_WITH(sb::exp(bytes), mentions("exp: the elementary functions are for float"));
  CHECK_THROWS_WITH(sb::where(bytes, floats, floats), mentions("where needs a bool condition"));
  CHECK_THROWS_WITH(sb::quantize(floats, 1.F, 0, dtype<s32>), mentions("an 8 or 16-bit integer"));
  CHECK_THROWS_WITH(sb::matmul(floats, bytes), mentions("matmul: the operands' dtypes differ"));
  CHECK_THROWS_WITH(sb::conv(floats, bytes, dtype<float>),
                    mentions("are all integers, all double"));
  CHECK_THROWS_WITH(sb::attention(floats, floats, floats, bytes), mentions("an attention mask is"));
  CHECK_THROWS_WITH(floats + sb::transpose(floats), mentions("do not broadcast"));
  CHECK_THROWS_WITH(cpu().assign(floats, bytes + 1), mentions("of the output's dtype"));
  CHECK_THROWS_WITH(floats.as<double>(), mentions("the dtype is float, not double"));

  const sb::any_tensor read_only = sb::tensor<const u8>(some<u8>(1));
  CHECK_THROWS_WITH(cpu().assign(read_only, 1), mentions("read-only"));
  CHECK_THROWS_WITH(read_only.as<u8>(), mentions("as<const T>()"));
  CHECK(read_only.as<const u8>().size() == 240);
}

TEMPLATE_TEST_CASE("run-time dtypes: indexing, order and resizing", "", u8, sb::half, double) {
  const auto a = some<TestType>(1), b = some<TestType>(2);
  const auto c = cpu().eval(some<s16>(3) % 4);
  CHECK_AS_TYPED(sb::take(a, c, 1));
  CHECK_AS_TYPED(sb::take_along_axis(a, c, 0));
  CHECK_AS_TYPED(
      sb::scatter(sb::scatter(a, c, b, 2, sb::combine::add), sb::slice(c, 1, 0, 1), 7, 1));
  CHECK_AS_TYPED(sb::max_unpool(a, c, {5}));
  CHECK_AS_TYPED(sb::cumsum(a, 1, {.exclusive = true}) + sb::cumprod(b, 0));
  CHECK_AS_TYPED(sb::stack(1, sb::sort(a, 1, sb::descending), sb::top_k(b, 10, 2).first));
  CHECK_AS_TYPED(sb::bincount(sb::argsort(a, 0), 4));
  CHECK_AS_TYPED(sb::tril(sb::roll(sb::tile(sb::pad(a, 2, 1, 12, sb::border::wrap), {2}), 1, 0)));
  CHECK_AS_TYPED(sb::repeat(sb::squeeze(sb::split(a, 4, 0)[1]), 2, 1));
  CHECK_AS_TYPED(sb::resize(a, {.size = {7, 3}}) +
                 sb::resize(b, {.size = {7, 3}, .mode = sb::interpolation::nearest}));
  CHECK_AS_TYPED(sb::grid_sample(a, sb::cast<float>(sb::slice(c, 2, 0, 1)) / 3.F));
  check_same_bits("nonzero", cpu().nonzero(sb::any_tensor(a)).as<s64>(), cpu().nonzero(a));
}

TEST_CASE("run-time dtypes: transforms, detectors and recurrent layers") {
  const auto a = some<float>(1), b = some<float>(2), c = some<float>(3);
  CHECK_AS_TYPED(sb::irfft(sb::ifft(sb::fft(sb::rfft(a, 2), 0), 1), 2));
  CHECK_AS_TYPED(sb::non_max_suppression(sb::reshape(a, {6, 10, 4}), sb::transpose(b, {1, 0, 2})));
  CHECK_AS_TYPED(sb::roi_align(sb::cast<sb::half>(sb::expand_dims(a, 0)), sb::reshape(b, {60, 4}),
                               sb::constant(0, {60})));
  CHECK_AS_TYPED(std::get<2>(
      sb::lstm(a, sb::reshape(b, {1, 24, 10}), sb::slice(sb::reshape(c, {1, 24, 10}), 2, 0, 6))));

  const sb::any_tensor x = a;
  CHECK_THROWS_WITH(sb::take(x, x, 0), mentions("take: indices are integers"));
  CHECK_THROWS_WITH(sb::fft(sb::cast<double>(x), 0),
                    mentions("fft: fft and its kin are for float"));
  CHECK_THROWS_WITH(sb::gru(x, sb::cast<double>(x), x),
                    mentions("gru: the operands' dtypes differ"));
  CHECK_THROWS_WITH(
      sb::scatter(sb::cast<sb::qs8<3>>(x), sb::constant(0, {1, 1, 1}), 1, 0, sb::combine::add),
      mentions("only integers and floats"));
}

TEST_CASE("a dtype is known by its name") {
  for (const char* name : {"bool", "uint8", "int64", "half", "bfloat16", "double", "qs16<14>"})
    CHECK(sb::any_dtype::named(name).name() == name);
  CHECK(sb::any_dtype::named("qs8<4>") == dtype<sb::qs8<4>>);
  CHECK(dtype<sb::qs8<4>> != dtype<s8>);
  CHECK_THROWS_WITH(sb::any_dtype::named("float8"), mentions("float8 is none of bool"));
}

TEST_CASE("every backend takes run-time dtypes") {
  for (const sb::backend* b : backends()) {
    const sb::any_tensor x = b->upload(sb::any_tensor(tensor<s16>({1, -2, 3})));
    const auto [doubled, positive] = b->eval(x * 2, x > 0);
    check_same_bits("eval", b->download(doubled).as<s16>(), tensor<s16>({2, -4, 6}));
    check_same_bits("eval", b->download(positive).as<bool>(), tensor<bool>({true, false, true}));

    const sb::any_tensor out = b->empty(x.dtype(), {3});
    b->assign(out, sb::arange(3, x.dtype()) + sb::full({3}, 10, x.dtype()));
    b->assign(std::vector{x, out}, std::vector{out, x});
    CHECK((std::ostringstream() << b->download(x)).str() ==
          (std::ostringstream() << tensor<s16>({10, 11, 12})).str());
    CHECK(sb::digest(b->download(out)) == sb::digest(tensor<s16>({1, -2, 3})));
  }
}

TEST_CASE("a program has any number of inputs and outputs, of run-time dtypes") {
  const auto neighbours = [](const std::vector<sb::any_expr>& xs) {
    std::vector<sb::any_expr> sums;
    for (std::size_t i = 1; i < xs.size(); ++i) sums.push_back(sb::sum(xs[i - 1] * xs[i]));
    return sums;
  };
  for (const sb::backend* b : backends()) {
    const sb::any_program program(*b, std::vector<sb::any_info>(40, {dtype<float>, {2}}),
                                  neighbours);
    REQUIRE(program.outputs().size() == 39);
    std::vector<sb::any_tensor> inputs;
    inputs.reserve(40);
    for (int i = 0; i < 40; ++i) inputs.emplace_back(b->upload({static_cast<float>(i), 1.F}));
    const std::vector<sb::any_tensor> outputs = program.run(inputs);
    for (int i = 0; i < 39; ++i)
      CHECK(b->item(outputs[i].as<float>()) == static_cast<float>(i * (i + 1) + 1));

    inputs[7] = b->upload({1, 2});
    CHECK_THROWS_WITH(program.run(inputs), mentions("input 7 has dtype int32, but float"));
    inputs.resize(5);
    CHECK_THROWS_WITH(program.run(inputs), mentions("40"));
  }
}
