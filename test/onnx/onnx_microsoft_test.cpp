// The bits of com.microsoft's nodes. random_cases.py compares their values with ONNX Runtime's.
#include <limits>

#include "harness/formulas.hpp"
#include "onnx/builder.hpp"
#include "samebits/quantized.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using namespace test::onnx;
using host::noise;

namespace {

const bytes microsoft = domain("com.microsoft");
constexpr float stale = std::numeric_limits<float>::quiet_NaN();

TEST_CASE("fused nodes have the bits of their formulas") {
  const auto x = noise<float>({2, 3, 8}, 1);
  const auto skip = noise<float>({2, 3, 8}, 2);
  const auto [gain, shift, bias] =
      std::tuple(noise<float>({8}, 3), noise<float>({8}, 4), noise<float>({8}, 5));
  const auto u = x + bias;
  check_node("BiasGelu", {x, bias}, microsoft, oracle().eval(sb::gelu(u)));
  check_node("FastGelu", {x, bias}, microsoft,
             oracle().eval(u * sb::sigmoid(u * (1.5957692F + 0.071354816F * (u * u)))));
  check_node("SkipLayerNormalization", {x, skip, gain, shift, bias}, microsoft,
             oracle().eval(sb::layer_norm(x + skip + bias, {2}, 1e-12F) * gain + shift));
}

TEST_CASE("the last block of a MatMulNBits may be short") {
  const auto levels = generate<u8>({2, 3, 8}, [](s64) { return 0x99; });
  const auto ones = [](const sb::shape& shape) {
    return oracle().eval(sb::full<float>(shape, 1.F));
  };
  const auto zero_points = tensor<u8>({0x21, 0x03, 0x54, 0x06}, {2, 2});
  const bytes sizes = microsoft + integer("K", 40) + integer("N", 2) + integer("block_size", 16);
  for (const int level : {0, 4}) {
    check_node("MatMulNBits", {ones({1, 40}), levels, ones({2, 3}), zero_points},
               sizes + integer("accuracy_level", level), tensor<float>({288, 168}, {1, 2}));
  }
}

TEST_CASE("MatMulNBits is the quantized product at level 4, and that of floats below it") {
  const auto x = noise<float>({3, 64}, 1);
  const auto levels = noise<u8>({5, 2, 32}, 2);
  const auto scales = noise<float>({5, 2}, 3);
  const bytes sizes = microsoft + integer("K", 64) + integer("N", 5) + integer("block_size", 32) +
                      integer("bits", 8);
  const auto packed = sb::quantized_weights::from_onnx(oracle(), {8, 32}, {5, 64}, levels, scales);
  check_node("MatMulNBits", {x, levels, scales}, sizes + integer("accuracy_level", 4),
             oracle().eval(sb::quantized_matmul(x, packed)));

  const auto w = sb::transpose(
      sb::reshape((sb::cast<float>(levels) - 128) * sb::expand_dims(scales, 2), {5, 64}));
  check_node("MatMulNBits", {x, levels, scales}, sizes, oracle().eval(sb::matmul(x, w)));

  const bytes file =
      model(input("x", f32) + weight("levels", levels) + weight("scales", scales) +
            node("MatMulNBits", {"x", "levels", "scales"}, {"y"}, sizes) + output("y"));
  check_outputs(
      cpu(),
      sb::onnx::session::from_bytes(cpu(), file, {}, {.precision = sb::fixed16}).run({{"x", x}}),
      {{"y", oracle().eval(sb::matmul(x, w, sb::fixed16))}});
}

/// A GroupQueryAttention, with the cache that it last gave.
class decoder {
 public:
  decoder(const sb::backend& on, const bytes& attributes, const sb::tensor<float>& cache)
      : on_(on), net_(load(file(attributes), on)), keys_(cache), values_(cache) {}

  /// After these tokens, the sequences have those lengths.
  sb::tensor<float> step(const sb::expr<float>& qkv, const std::vector<s32>& lengths) {
    const auto outputs = net_.run({{"qkv", oracle().eval(qkv)},
                                   {"keys", keys_},
                                   {"values", values_},
                                   {"last", oracle().eval(tensor(lengths) - 1)},
                                   {"total", scalar(std::ranges::max(lengths))}});
    keys_ = outputs.at("new_keys");
    values_ = outputs.at("new_values");
    return on_.download(outputs.at("y")).as<float>();
  }

 private:
  static bytes file(const bytes& attributes) {
    const auto angles = noise<float>({16, 2}, 9);
    return model(input("qkv", f32) + input("keys", f32) + input("values", f32) +
                 input("last", i32) + input("total", i32) +
                 weight("cos", oracle().eval(sb::cos(angles))) +
                 weight("sin", oracle().eval(sb::sin(angles))) +
                 node("GroupQueryAttention",
                      {"qkv", "", "", "keys", "values", "last", "total", "cos", "sin"},
                      {"y", "new_keys", "new_values"}, microsoft + attributes) +
                 output("y") + output("new_keys") + output("new_values"));
  }

  const sb::backend& on_;
  sb::onnx::session net_;
  sb::any_tensor keys_, values_;
};

bytes heads(s64 of_queries, s64 of_keys) {
  return integer("num_heads", of_queries) + integer("kv_num_heads", of_keys);
}

sb::tensor<float> stale_cache(const sb::shape& shape) {
  return oracle().eval(sb::full<float>(shape, stale));
}

TEST_CASE("a window of GroupQueryAttention includes the token itself") {
  const auto qkv = tensor<float>({0, 1, 2, 0, 1, 4, 0, 1, 8, 0, 1, 16}, {1, 4, 3});
  for (const sb::backend* on : backends()) {
    decoder net(*on, heads(1, 1) + integer("local_window_size", 2), stale_cache({1, 1, 0, 1}));
    check_same_bits("y", net.step(qkv, {4}).untyped(),
                    tensor<float>({2, 3, 6, 12}, {1, 4, 1}).untyped());
  }
}

TEST_CASE("a token has the same bits in a prompt and alone, whatever its cache") {
  const auto qkv = noise<float>({1, 9, 32}, 1);
  const bytes plain = heads(4, 2) + integer("do_rotary", 1) + real("scale", 0.05F);
  const bytes windowed = plain + integer("local_window_size", 3);
  const bytes sliding = windowed + integer("sliding_window_cache", 1);
  const std::vector<std::pair<bytes, s64>> with_capacities{
      {plain, 0}, {plain, 12}, {windowed, 0}, {windowed, 12}, {sliding, 4}};
  for (const auto& [attributes, capacity] : with_capacities) {
    CAPTURE(attributes.size(), capacity);
    const auto whole =
        decoder(oracle(), attributes == plain ? plain : windowed, stale_cache({1, 2, 0, 4}))
            .step(qkv, {9});
    for (const sb::backend* on : backends()) {
      decoder net(*on, attributes, stale_cache({1, 2, capacity, 4}));
      for (const auto& [from, to] : {std::pair(0, 4), {4, 5}, {5, 8}, {8, 9}}) {
        check_same_bits("y", net.step(sb::slice(qkv, 1, from, to), {to}).untyped(),
                        oracle().eval(sb::slice(whole, 1, from, to)).untyped());
      }
    }
  }
}

TEST_CASE("a short prompt keeps its bits in a padded batch") {
  const auto qkv = noise<float>({2, 6, 32}, 1);
  const bytes attributes = heads(4, 2) + integer("do_rotary", 1) + real("scale", 0.05F);
  const auto tokens = [&](s64 sequence, s64 from, s64 to) {
    return sb::slice(sb::slice(qkv, 0, sequence, sequence + 1), 1, from, to);
  };
  const auto alone =
      decoder(oracle(), attributes, stale_cache({1, 2, 0, 4})).step(tokens(1, 0, 3), {3});
  for (const sb::backend* on : backends()) {
    decoder net(*on, attributes, stale_cache({2, 2, 0, 4}));
    net.step(sb::slice(qkv, 1, 0, 5), {5, 2});
    const auto y = net.step(sb::concatenate(0, tokens(0, 5, 6), tokens(1, 2, 3)), {6, 3});
    check_same_bits("y", oracle().eval(sb::slice(y, 0, 1, 2)).untyped(),
                    oracle().eval(sb::slice(alone, 1, 2, 3)).untyped());
  }
}

TEST_CASE("a token's experts have the bits of their formula, in each layout of their weights") {
  const auto x = noise<float>({5, 8}, 1);
  const auto logits = noise<float>({5, 3}, 2);
  const auto gate = noise<float>({3, 4, 8}, 3);
  const auto up = noise<float>({3, 4, 8}, 4);
  const auto down = noise<float>({3, 8, 4}, 5);

  const auto chosen = sb::top_k(logits, 2, 1).second;
  const auto through = [&](const sb::expr<float>& rows, const sb::tensor<float>& w) {
    return sb::matmul(rows, sb::transpose(sb::take(w, chosen, 0), {0, 1, 3, 2}));
  };
  const auto rows = sb::reshape(x, {5, 1, 1, 8});
  const auto y = through(sb::silu(through(rows, gate)) * through(rows, up), down);
  const auto shares = sb::take_along_axis(sb::softmax(logits, 1), chosen, 1);
  const auto wanted = oracle().eval(sb::sum(sb::squeeze(y, 2) * sb::expand_dims(shares, 2), {1}));

  const bytes gated = microsoft + integer("k", 2) + string("activation_type", "swiglu");
  check_node("MoE", {x, logits, gate, {}, down, {}, up}, gated, wanted);
  for (const int fusion : {1, 2}) {
    const auto both = oracle().eval(sb::reshape(sb::stack(3 - fusion, gate, up), {3, 8, 8}));
    check_node("MoE", {x, logits, both, {}, down}, gated + integer("swiglu_fusion", fusion),
               wanted);
  }
}

TEST_CASE("what samebits lacks of com.microsoft is refused at load") {
  const auto refused = [](const std::string& type, const names& inputs, const bytes& more,
                          const std::string& cause) {
    CHECK_THROWS_WITH(load(model(input("x", f32) + node(type, inputs, {"y"}, more) + output("y"))),
                      mentions(cause));
  };
  refused("PagedAttention", {"x"}, microsoft,
          "the operator com.microsoft.PagedAttention is missing");
  refused("Conv", {"x"}, domain("com.microsoft.nchwc"), "save the model at ORT_ENABLE_EXTENDED");
  refused("Attention", {"x"}, microsoft + integer("do_rotary", 1), "do_rotary is \"1\"");
  refused("FusedConv", {"x"}, microsoft + string("activation", "Mish"), "activation is \"Mish\"");
  refused("GroupQueryAttention", {"x"}, microsoft + integer("novel", 1), "no attribute \"novel\"");
  refused("MultiHeadAttention", names(9, "x"), microsoft, "samebits lacks the optional input 8");
}

}  // namespace
