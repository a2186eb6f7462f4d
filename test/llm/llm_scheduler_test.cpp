#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "llm/small_models.hpp"

using namespace test;
using sb::llm::token;

namespace {

struct record {
  sb::llm::request asked;
  sb::llm::reply_options wanted;
  std::vector<token> reply{};
  std::vector<float> logits{};
  bool has_ended = false;
};

void note_step(sb::llm::scheduler& batch, std::map<s64, record>& all) {
  for (const sb::llm::progress& made : batch.step()) {
    record& own = all.at(made.reply);
    REQUIRE(!own.has_ended);
    if (made.drawn) own.reply.push_back(*made.drawn);
    if (made.logits)
      own.logits.insert(own.logits.end(), made.logits->data(),
                        made.logits->data() + made.logits->size());
    own.has_ended = made.has_ended;
  }
}

/// Its prompt starts with one of two long texts.
record random_record(std::minstd_rand& random) {
  const auto below = [&](s64 n) { return static_cast<s64>(random()) % n; };
  record made;
  made.asked.prompt = random_tokens(1 + below(200), static_cast<unsigned>(below(2)));
  for (s64 i = below(4); i > 0; --i) made.asked.prompt.push_back(static_cast<token>(below(300)));
  made.asked.max_tokens = below(40);
  made.asked.sampling = {.temperature = static_cast<float>(below(2)), .seed = random()};
  made.wanted.owner = below(4) == 0 ? "other" : "";
  if (below(2) == 0) made.wanted.logits_from = below(std::ssize(made.asked.prompt));
  return made;
}

void check_as_if_alone(const sb::llm::model& model, const record& found) {
  CHECK(found.reply == model.generate(found.asked));
  std::vector<token> tokens = found.asked.prompt;
  if (!found.reply.empty()) tokens.insert(tokens.end(), found.reply.begin(), found.reply.end() - 1);
  const s64 first = found.wanted.logits_from.value_or(std::ssize(tokens));
  REQUIRE(std::ssize(found.logits) == (std::ssize(tokens) - first) * 300);
  if (found.logits.empty()) return;
  check_same_bits("logits", cpu().eval(sb::reshape(sb::view(found.logits), {-1, 300})),
                  rows_of(model.logits(tokens), first, std::ssize(tokens) - first));
}

/// The steps until all of them have their first token.
int steps_for(sb::llm::scheduler& batch, const std::vector<std::vector<token>>& prompts,
              const std::string& owner = {}) {
  for (const auto& prompt : prompts) batch.add({prompt, 1}, {owner});
  int steps = 0;
  for (; !batch.empty(); ++steps) batch.step();
  return steps;
}

}  // namespace

TEST_CASE("replies that join and leave a batch are those of each request alone") {
  const saved_model file(small_models()[0]);
  const sb::llm::model alone(cpu(), file.path);
  const s64 five_pages = alone.info().weight_bytes + 320 * alone.info().cache_bytes_per_token;
  const auto check = [&](const sb::llm::model& model, const sb::llm::scheduler_options& how,
                         s64 count) {
    std::minstd_rand random(static_cast<unsigned>(how.replies));
    sb::llm::scheduler batch(model, how);
    std::map<s64, record> all;
    for (s64 added = 0; added < count || !batch.empty(); note_step(batch, all)) {
      for (; added < count && random() % 3 == 0; ++added) {
        const record next = random_record(random);
        all[batch.add(next.asked, next.wanted)] = next;
      }
      if (random() % 64 != 0 || added == 0) continue;
      const s64 leaving = static_cast<s64>(random()) % added;
      batch.remove(leaving);
      all.erase(leaving);
    }
    CHECK(std::ssize(all) > count / 2);
    for (const auto& [number, found] : all) check_as_if_alone(alone, found);
  };
  check(alone, {}, 60);
  check({cpu(), file.path, {.chunk = 50}}, {.replies = 5, .cache_tokens = 500}, 60);
  check({cpu(), file.path, {.chunk = 7, .memory = five_pages}},
        {.replies = 9, .shares_whole_pages = false}, 60);
  check({device(), file.path}, {}, is_on_gpu() ? 60 : 4);
}

TEST_CASE("a prefix is computed once for its owner, in whole pages") {
  const saved_model file(small_models()[0]);
  sb::llm::scheduler batch({cpu(), file.path, {.chunk = 8}}, {.prefixes = 2});
  const std::vector<token> prompt = random_tokens(128 + 16, 1);
  CHECK(steps_for(batch, {prompt, prompt, prompt}) == 16 + 3 * 2);
  CHECK(steps_for(batch, {prompt}) == 2);
  CHECK(steps_for(batch, {prompt}, "another") == 16 + 2);
  CHECK(steps_for(batch, {random_tokens(120, 1)}) == 7);

  steps_for(batch, {random_tokens(64, 2), random_tokens(64, 3)});
  CHECK(steps_for(batch, {prompt}) == 16 + 2);
}

TEST_CASE("a long prompt holds up neither a short one nor a running reply") {
  const saved_model file(small_models()[0]);
  sb::llm::scheduler batch({cpu(), file.path, {.chunk = 32}});
  std::map<s64, record> all{{0, {}}, {1, {}}, {2, {}}};
  batch.add({{1}, 100});
  batch.add({random_tokens(1000, 1), 1});
  batch.add({random_tokens(20, 2), 1});
  for (int step = 0; step < 2; ++step) note_step(batch, all);
  CHECK(all[0].reply.size() == 2);
  CHECK(!all[1].has_ended);
  CHECK(all[2].has_ended);
}

TEST_CASE("a scheduler refuses a bad request, and a reply too long for its cache") {
  const saved_model file(small_models()[0]);
  const sb::llm::model_info sizes = sb::llm::model(cpu(), file.path).info();
  const sb::llm::model model(cpu(), file.path,
                             {.memory = sizes.weight_bytes + 64 * sizes.cache_bytes_per_token});
  CHECK(model.info().cache_tokens == 64);
  CHECK_THROWS_WITH(sb::llm::scheduler(model, {.replies = 0}), mentions("must be positive"));
  sb::llm::scheduler batch(model);
  CHECK_THROWS_WITH(batch.add({{300}}), mentions("no token 300"));
  CHECK_THROWS_WITH(batch.add({{1}}, {.logits_from = -1}), mentions("logits_from"));
  CHECK(batch.step().empty());
  batch.add({random_tokens(65, 1)});
  CHECK_THROWS_WITH(batch.step(), mentions("there is memory for 64"));
  CHECK(batch.empty());
}
