// No way to reach a position changes its logits, on any backend.
#include <numeric>
#include <random>
#include <thread>

#include "harness/seeds.hpp"
#include "llm/small_models.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using sb::llm::token;

namespace {

/// Extends, copies and cuts a few sequences at random, in batches. `judge` runs each from its
/// start.
void check_random_decoding(const sb::llm::model& model, const sb::llm::model& judge, unsigned seed,
                           int steps, s64 longest) {
  std::minstd_rand random(seed + 1);
  const auto below = [&](s64 n) { return static_cast<s64>(random() >> 8) % n; };
  std::vector<sb::llm::sequence> all(3);
  for (int step = 0; step < steps; ++step) {
    if (below(2) == 0)
      all[static_cast<std::size_t>(below(3))] = all[static_cast<std::size_t>(below(3))];
    if (below(2) == 0) all[0].truncate(below(all[0].size() + 1));
    std::vector<std::vector<token>> added(all.size());
    std::vector<sb::llm::extension> batch;
    for (std::size_t i = 0; i < all.size(); ++i) {
      added[i] =
          random_tokens(below(2) == 0 ? 1 : 1 + below(longest), static_cast<unsigned>(random()));
      if (below(4) > 0) batch.push_back({all[i], added[i], below(2) == 0});
    }
    const auto got = model.extend(batch);
    s64 row = 0;
    for (const sb::llm::extension& each : batch) {
      const s64 count = each.wants_all_logits ? std::ssize(each.tokens) : 1;
      check_same_bits(sb::format("step {}, row {}", step, row), rows_of(got, row, count),
                      rows_of(judge.logits(each.of.tokens()), each.of.size() - count, count));
      row += count;
    }
    CHECK(got.shape()[0] == row);
  }
}

/// Of a prompt, and of two more tokens one by one.
u64 digest_of(const sb::llm::model& model, s64 prompt) {
  sb::llm::sequence own;
  const std::vector<token> tokens = random_tokens(prompt, 1);
  u64 all = sb::digest(model.extend({{own, tokens, true}}));
  for (const token next : {7, 8}) all = all * 3 + sb::digest(model.extend(own, {next}));
  return all;
}

}  // namespace

TEST_CASE("chunks, batches, copies and cuts change no logit on sb::cpu") {
  const auto hosts = varied_hosts();
  for_each_seed(20, [&](unsigned seed) {
    const saved_model file(small_models()[seed % small_models().size()]);
    const std::array<sb::any_dtype, 3> dtypes{sb::any_dtype::of<sb::half>(),
                                              sb::any_dtype::of<float>(),
                                              sb::any_dtype::of<sb::bfloat16>()};
    sb::llm::options how{.precision = seed % 2 == 1 ? sb::fixed16 : sb::precision::full,
                         .cache_dtype = dtypes[seed % 3]};
    const sb::llm::model judge(cpu(), file.path, how);
    how.chunk = 1 + seed * 23 % 100;
    check_random_decoding({hosts[seed % 3], file.path, how}, judge, seed, 6, 90);
  });
}

TEST_CASE("nor do they on a device", "[slow]") {
  for_each_seed(is_on_gpu() ? 6 : 2, [&](unsigned seed) {
    const saved_model file(small_models()[(seed + 3) % small_models().size()]);
    const sb::llm::options how{
        .precision = sb::fixed16,
        .cache_dtype = seed == 4 ? sb::any_dtype::of<float>() : sb::any_dtype::of<sb::half>()};
    check_random_decoding({device(seed % 2 == 0 ? style::standard : style::gpu), file.path, how},
                          {cpu(), file.path, how}, seed, is_on_gpu() ? 5 : 2,
                          is_on_gpu() ? 400 : 70);
  });
}

TEST_CASE("seeded models have their digests on every backend") {
  constexpr std::array<u64, 5> digests{0x9530091c6f2787c8, 0x655c99b2dbd7fe1c, 0x110c72ca8318c423,
                                       0xe980e8065b8a6109, 0x7b5d203a97617d93};
  for (std::size_t i = 0; i < digests.size(); ++i) {
    const saved_model file(small_models()[i]);
    std::vector<const sb::backend*> all{&cpu()};
    if (i == 0 || !is_quick()) all = backends({i == 0 ? style::gpu : style::standard});
    for (const sb::backend* on : all) CHECK(digest_of({*on, file.path}, 20) == digests[i]);
  }
}

TEST_CASE("a long sequence passes several runs of keys, while the cache grows") {
  const saved_model file(
      seeded::model{.family = "gemma3", .width = 64, .hidden_width = 64, .head_width = 32});
  const std::vector<token> tokens = random_tokens(1100, 1);
  const auto wanted = sb::llm::model(cpu(), file.path, {.chunk = 2000}).logits(tokens);
  for (const sb::backend* on :
       is_quick() ? std::vector<const sb::backend*>{&cpu()}
                  : std::vector<const sb::backend*>{&cpu(), &device(), &device(style::gpu)}) {
    const sb::llm::model model(*on, file.path);
    sb::llm::sequence own;
    for (const s64 stop : {512, 513, 1024, 1025, 1099, 1100})
      check_same_bits(sb::format("{} tokens", stop),
                      model.extend(own, {tokens.begin() + own.size(), tokens.begin() + stop}),
                      sb::reshape(rows_of(wanted, stop - 1, 1), {-1}));
  }
}

TEST_CASE("a reply is the same alone, in a batch, after a reused prefix and on any thread") {
  const saved_model file(small_models()[0]);
  const sb::llm::model model(cpu(), file.path);
  std::vector<sb::llm::request> requests;
  for (unsigned i = 0; i < 70; ++i)
    requests.push_back(
        {.prompt = random_tokens(1 + i * 17 % 80, i % 3),
         .max_tokens = i % 5,
         .sampling = {
             .temperature = i % 4 == 0 ? 0 : 0.9F, .top_k = 40, .top_p = 0.9F, .seed = i}});
  const auto replies = model.generate_all(requests);
  for (std::size_t i = 0; i < requests.size(); i += 3) {
    std::vector<token> all = requests[i].prompt;
    for (const token drawn : replies[i]) {
      const auto last = rows_of(model.logits(all), std::ssize(all) - 1, 1);
      CHECK(drawn == sb::llm::sample({last.data(), 300}, requests[i].sampling, std::ssize(all)));
      all.push_back(drawn);
    }
    CHECK(replies[i].size() == i % 5);
  }
  std::array<std::vector<std::vector<token>>, 3> found;
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (auto& own : found) {
      threads.emplace_back([&] {
        for (std::size_t i = 0; i < 12; ++i) own.push_back(model.generate(requests[i]));
      });
    }
  }
  for (const auto& own : found) CHECK(own == std::vector(replies.begin(), replies.begin() + 12));
}

TEST_CASE("a reply ends at an end token, at the context, or when the caller says so") {
  seeded::gguf_file contents(small_models()[0]);
  const std::vector<token> whole =
      sb::llm::model(cpu(), saved_model(contents).path, {.context = 12}).generate({{1, 2}});
  REQUIRE(whole.size() == 10);
  contents.settings["tokenizer.ggml.eos_token_id"] = static_cast<u32>(whole[3]);
  const sb::llm::model model(cpu(), saved_model(contents).path);
  CHECK(model.generate({{1, 2}, 10}) ==
        std::vector(whole.begin(), std::ranges::find(whole, whole[3]) + 1));
  CHECK(model.generate({.prompt = {1, 2}, .max_tokens = 10, .stops_at_end_token = false}) == whole);
  CHECK(model.generate({.prompt = {1, 2}, .on_token = [](token) { return false; }}) ==
        std::vector{whole[0]});
}

TEST_CASE("replies whose keys do not fit together take turns") {
  const saved_model file(small_models()[0]);
  const sb::llm::model roomy(cpu(), file.path);
  const s64 memory = roomy.info().weight_bytes + 192 * roomy.info().cache_bytes_per_token;
  std::vector<sb::llm::request> requests(5, {.prompt = {}, .max_tokens = 75});
  for (unsigned i = 0; auto& each : requests) {
    each.prompt = random_tokens(60 - i * 9, i % 2);
    each.sampling = {.temperature = 1, .seed = i++};
  }
  const sb::llm::model tight(cpu(), file.path, {.memory = memory});
  tight.generate(requests[0]);
  CHECK(tight.generate_all(requests) == roomy.generate_all(requests));
}

TEST_CASE("a call that is refused changes no sequence") {
  const saved_model file(small_models()[0]);
  const sb::llm::model_info sizes = sb::llm::model(cpu(), file.path).info();
  const sb::llm::model model(
      cpu(), file.path,
      {.context = 100, .memory = sizes.weight_bytes + 192 * sizes.cache_bytes_per_token});
  sb::llm::sequence a;
  sb::llm::sequence b;
  model.extend(a, {1, 2, 3});
  const std::vector<token> many = random_tokens(90, 1);
  CHECK_THROWS_WITH(model.extend({{a, many}, {b, many}}), mentions("there is memory for 192"));
  CHECK_THROWS_WITH(model.extend(a, random_tokens(98, 1)),
                    mentions("101 tokens are too many for the context of 100"));
  CHECK_THROWS_WITH(model.extend(a, {1, 300}), mentions("no token 300"));
  CHECK_THROWS_WITH(model.extend(a, {-1}), mentions("no token -1"));
  CHECK_THROWS_WITH(model.extend(a, {}), mentions("no tokens"));
  CHECK_THROWS_WITH(model.extend({{a, many}, {a, many}}), mentions("twice"));
  CHECK_THROWS_WITH(sb::llm::model(cpu(), file.path).extend(a, {1}), mentions("another model"));
  CHECK_THROWS_WITH(model.generate({many, 11}),
                    mentions("a prompt of 90 tokens and a reply of 11"));
  CHECK_THROWS_WITH(a.truncate(4), mentions("cannot keep 4"));
  CHECK(b.size() == 0);
  check_same_bits("afterwards", model.extend(a, {4}),
                  sb::reshape(rows_of(model.logits({1, 2, 3, 4}), 3, 1), {-1}));

  // The keys that `generate` keeps make way, and so do those of sequences that have ended.
  for (int turn = 0; turn < 3; ++turn) {
    CHECK(model.generate({many, 5}).size() == 5);
    CHECK(model.logits(many).shape() == sb::shape{90, 300});
  }
}
