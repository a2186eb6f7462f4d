// What attention's bits are, and which shapes it takes.
#include <cmath>

#include "harness/product_formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

sb::tensor<float> some(const sb::shape& shape, u64 seed) {
  return cpu().eval(host::noise<float>(shape, seed) / 4.F);
}

/// Of one head. Query i has the keys up to i + `lead`, and `bias` is added to its scores.
sb::tensor<float> by_formula(const sb::tensor<float>& q, const sb::tensor<float>& k,
                             const sb::tensor<float>& v, float scale, s64 lead,
                             const sb::tensor<float>& bias) {
  const auto products = host::matmul<float>(q, cpu().eval(sb::transpose(k)));
  const s64 width = v.shape()[1];
  return generate<float>({q.shape()[0], width}, [&](s64 number) {
    const s64 i = number / width;
    std::vector<float> scores;
    for (s64 j = 0; j < k.shape()[0] && j <= i + lead; ++j)
      scores.push_back(host::times(host::element(products, {i, j}), scale) + bias.data()[j]);
    if (scores.empty()) return 0.F;
    const float most = std::ranges::max(scores);
    const auto e = host::each(scores, [&](float s) { return host::via(expl, s - most); });
    host::terms<float> all;
    for (const float weight : e)
      all.emplace_back(weight, host::element(v, {std::ssize(all), number % width}));
    return host::dot(all) / host::sum(e);
  });
}

}  // namespace

TEST_CASE("attention follows the formula") {
  const auto q = some({18, 12}, 1);
  const auto k = some({530, 12}, 2);
  const auto v = some({530, 3}, 3);
  const auto bias = some({530}, 4);
  const auto none = cpu().eval(sb::full<float>({530}, 0.F));
  const auto few = [](const sb::tensor<float>& x) { return sb::slice(x, 0, 0, 11); };
  const float usual = 1 / std::sqrt(12.F);
  check({{"plain", sb::attention(q, k, v), by_formula(q, k, v, usual, 530, none)},
         {"causal, with a mask", sb::attention(q, k, v, bias, {.scale = 0.7F, .causal = true}),
          by_formula(q, k, v, 0.7F, 530 - 18, bias)},
         {"more queries than keys", sb::attention(q, few(k), few(v), {.causal = true}),
          by_formula(q, few(k), few(v), usual, 11 - 18, none)}},
        both_shapes);
}

TEST_CASE("a softcap bounds the scores before the mask is added") {
  const auto q = tensor<float>({100}, {1, 1});
  const auto k = tensor<float>({1, -1}, {2, 1});
  const auto v = tensor<float>({3, 5}, {2, 1});
  // The scores 100 and -100 become 2 and -2, which the mask makes equal.
  check({{"capped", sb::attention(q, k, v, tensor<float>({0, 4}), {.softcap = 2}),
          tensor<float>({4}, {1, 1})}});
  CHECK_THROWS_WITH(sb::attention(q, k, v, {.softcap = -1}), mentions("softcap is -1"));
}

TEST_CASE("attention on 16-bit floats rounds once") {
  const auto x = cpu().eval(sb::cast<sb::half>(some({2, 9, 8}, 1)));
  const auto wide = sb::cast<float>(x);
  check({{"half", sb::attention(x, x, x),
          oracle().eval(sb::cast<sb::half>(sb::attention(wide, wide, wide)))}});
}

TEST_CASE("a query with no key gives 0, and a later key is no term of a causal one") {
  const auto zeros = sb::full<float>({2, 1}, 0.F);
  const auto v = tensor<float>({2, 6}, {2, 1});
  const auto none = cpu().empty<float>({0, 1});
  const auto column = [](float a, float b) { return tensor<float>({a, b}, {2, 1}); };
  check({{"bool", sb::attention(zeros, zeros, v, tensor<bool>({true, true, false, false}, {2, 2})),
          column(4, 0)},
         {"-inf", sb::attention(zeros, zeros, v, column(-host::inf, 0)), column(0, 4)},
         {"no keys", sb::attention(zeros, none, none), column(0, 0)},
         {"a later infinity", sb::attention(zeros, zeros, column(2, host::inf), {.causal = true}),
          column(2, host::inf)}},
        both_shapes);
}

TEST_CASE("causal attention token by token equals the whole sequence") {
  // It has so many scores that its queries go in slices.
  constexpr s64 tokens = 1030;
  const auto all_q = some({4, tokens, 16}, 1);
  const auto all_k = some({4, tokens, 16}, 2);
  const auto all_v = some({1, tokens, 20}, 3);
  const auto token = [](const sb::backend& on, const auto& q, const auto& k, const auto& v, s64 i) {
    const auto so_far = [&](const auto& x) { return sb::slice(x, 1, 0, i + 1); };
    return downloaded(on, on.eval(sb::attention(sb::slice(q, 1, i, i + 1), so_far(k), so_far(v),
                                                {.causal = true})));
  };
  const auto whole = cpu().eval(sb::attention(all_q, all_k, all_v, {.causal = true}));
  for (s64 i = 0; i < tokens; ++i)
    check_same_bits(sb::format("token {}", i), token(cpu(), all_q, all_k, all_v, i),
                    sb::slice(whole, 1, i, i + 1));

  for (const style how : both_shapes) {
    INFO(describe(how));
    const sb::backend& on = device(how);
    const auto q = on.upload(all_q), k = on.upload(all_k), v = on.upload(all_v);
    check_same_bits("whole", downloaded(on, on.eval(sb::attention(q, k, v, {.causal = true}))),
                    whole);
    for (const s64 i : {600, 1029})
      check_same_bits(sb::format("token {}", i), token(on, q, k, v, i),
                      sb::slice(whole, 1, i, i + 1));
  }
}

TEST_CASE("shapes that do not fit attention are named") {
  const auto of = [](const sb::shape& shape) { return sb::full<float>(shape, 1.F); };
  CHECK_THROWS_WITH(sb::attention(of({2, 4}), of({3, 5}), of({3, 6})),
                    mentions("(2, 4), (3, 5) and (3, 6)") && mentions("differ in width"));
  CHECK_THROWS_WITH(sb::attention(of({2, 4}), of({3, 4}), of({5, 6})),
                    mentions("one row of values"));
  CHECK_THROWS_WITH(sb::attention(of({4}), of({3, 4}), of({3, 6})), mentions("at least two axes"));
  CHECK_THROWS_WITH(sb::attention(of({2, 2, 4}), of({3, 3, 4}), of({3, 6})),
                    mentions("batch axes"));
  CHECK_THROWS_WITH(sb::attention(of({2, 4}), of({3, 4}), of({3, 6}), of({3, 2})),
                    mentions("(3, 2) does not broadcast to the scores', (2, 3)"));
}
