#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "harness/harness.hpp"
#include "samebits/llm.hpp"
#include "samebits/llm/run/batch_sampler.hpp"

using namespace test;
using sb::llm::sample;

namespace {

constexpr int draws = 2000;

/// How often each token is drawn, over many positions.
std::vector<int> counts_of(const std::vector<float>& probabilities, const sb::llm::sampling& how) {
  std::vector<float> logits = probabilities;
  for (float& x : logits) x = std::log(x);
  std::vector<int> counts(logits.size());
  for (int position = 0; position < draws; ++position)
    ++counts.at(static_cast<std::size_t>(sample(logits, how, position)));
  return counts;
}

/// Within four standard deviations, and never a token that has no chance.
void check_shares(const std::vector<int>& counts, const std::vector<double>& shares) {
  for (std::size_t i = 0; i < counts.size(); ++i)
    CHECK(std::abs(counts[i] - draws * shares[i]) <=
          4 * std::sqrt(draws * shares[i] * (1 - shares[i])));
}

}  // namespace

TEST_CASE("greedy sampling takes the lowest id among equal logits") {
  CHECK(sample(std::vector{1.F, 3.F, 2.F, 3.F}, {}, 0) == 1);
  CHECK(sample(std::vector{-1.F, -0.F, 0.F}, {}, 0) == 1);
  CHECK(sample(std::vector{1.F, 3.F, 2.F, 3.F}, {.temperature = 5, .top_k = 1}, 0) == 1);
  CHECK(sample(std::vector{1.F, 3.F, 2.F, 3.F}, {.temperature = 5, .top_p = 0}, 0) == 1);
  CHECK(sample(std::vector{1.F, 3.F, 2.F}, {.temperature = 1e-42F}, 0) == 1);
}

TEST_CASE("tokens are drawn by their probabilities") {
  const std::vector<float> p{0.125F, 0.5F, 0, 0.125F, 0.25F};
  check_shares(counts_of(p, {.temperature = 1}), {0.125, 0.5, 0, 0.125, 0.25});
  check_shares(counts_of(p, {.temperature = 0.5F, .seed = 1}),
               {1. / 22, 16. / 22, 0, 1. / 22, 4. / 22});
  check_shares(counts_of(p, {.temperature = 1, .top_p = 0.6F}), {0, 2. / 3, 0, 0, 1. / 3});
  check_shares(counts_of(p, {.temperature = 1, .top_k = 3}), {1. / 7, 4. / 7, 0, 0, 2. / 7});
  check_shares(counts_of(p, {.temperature = 1, .top_k = 2, .top_p = 0.6F}), {0, 1, 0, 0, 0});
  check_shares(counts_of({1, 1, 1, 1}, {.temperature = 1, .top_p = 0.5F}), {0.5, 0.5, 0, 0});
}

TEST_CASE("a draw follows random_bits of its seed and position") {
  const std::vector<float> even(256);
  for (const u64 seed : {u64{0}, ~u64{0}}) {
    const auto words = cpu().eval(sb::random_bits({40}, seed));
    for (s64 position = 0; position < 10; ++position)
      CHECK(sample(even, {.temperature = 1, .seed = seed}, position) ==
            static_cast<int>(words(4 * position + 1) >> 24));
  }
}

TEST_CASE("a backend draws greedily as the host does") {
  const float inf = std::numeric_limits<float>::infinity();
  for (const sb::backend* on : backends()) {
    const auto draw = [&](const xt::xarray<float>& rows) {
      using sb::detail::decoder::batch_sampler;
      std::vector<batch_sampler::draw> all{{0, {}, 0}, {1, {}, 0}, {2, {}, 0}};
      batch_sampler::draw_greedily(*on, on->upload(rows), all);
      return std::vector{all[0].drawn.value_or(-1), all[1].drawn.value_or(-1),
                         all[2].drawn.value_or(-1)};
    };
    CHECK(draw({{1, 3, 3}, {-0.F, 0, -1}, {-inf, -2, -1}}) == std::vector{1, 0, 2});
    for (const float bad : {inf, -inf, std::numeric_limits<float>::quiet_NaN()})
      CHECK(draw({{1, 2, 3}, {-inf, bad, -inf}, {1, 2, 3}}) == std::vector{2, -1, 2});
  }
}

TEST_CASE("top_p is top_k of the fewest tokens that reach it") {
  std::minstd_rand random(1);
  for (int turn = 0; turn < 200; ++turn) {
    std::vector<float> logits(1 + random() % 3000);
    const auto levels =
        1 + random() % 5000;  // Few levels give ties, within one bin or across many.
    const float span = turn % 2 == 0 ? 0.1F : 40;
    for (float& x : logits)
      x = static_cast<float>(random() % levels) / static_cast<float>(levels) * span;
    std::vector<float> sorted = logits;
    std::ranges::sort(sorted, std::greater());
    const auto running =
        cpu().eval(sb::cumsum(sb::cast<s64>(sb::exp(sb::view(sorted) - sorted[0]) * 0x1p40F), 0));
    const float p = static_cast<float>(random() % 100) / 100;
    const double goal = p * static_cast<double>(running(std::ssize(logits) - 1));
    s64 kept = 1;
    while (static_cast<double>(running(kept - 1)) < goal) ++kept;
    for (s64 position = 0; position < 8; ++position)
      CHECK(sample(logits, {.temperature = 1, .top_p = p}, position) ==
            sample(logits, {.temperature = 1, .top_k = kept}, position));
  }
}

TEST_CASE("sampling refuses what has no meaning") {
  const std::vector<float> fine{1, 2};
  const float nan = std::numeric_limits<float>::quiet_NaN();
  CHECK_THROWS_WITH(sample(fine, {.temperature = -1}, 0), mentions("temperature"));
  CHECK_THROWS_WITH(sample(fine, {.top_k = -1}, 0), mentions("top_k"));
  CHECK_THROWS_WITH(sample(fine, {.top_p = nan}, 0), mentions("top_p"));
  CHECK_THROWS_WITH(sample(std::vector{1.F, nan}, {}, 0),
                    mentions("the greatest logit is infinite or NaN"));
  CHECK_THROWS_WITH(sample({}, {}, 0), mentions("0 logits"));
}
