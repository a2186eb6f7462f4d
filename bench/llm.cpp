// The speed of language models, in tokens a second. llm.py runs this beside llama.cpp.
//
//   samebits-llm-bench seeded FOLDER [TYPE...]   models of Llama 3 8B's shape, on the best device
//   samebits-llm-bench write FOLDER TYPE         only writes one of those, and prints its path
//   samebits-llm-bench cpu MODEL                 one model on all cores
#include "samebits/llm.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "llm/seeded_model.hpp"
#include "samebits/samebits.hpp"

namespace {

namespace sb = samebits;
using sb::llm::token;

template <class F>
double seconds_of(F f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// By the median of five runs, after one that builds the kernels.
template <class F>
double tokens_a_second(std::int64_t tokens, F f) {
  f();
  std::vector<double> times(5);
  for (double& time : times) time = seconds_of(f);
  std::ranges::sort(times);
  return static_cast<double>(tokens) / times[2];
}

std::vector<token> prompt_of(std::int64_t length, token seed = 1) {
  std::vector<token> ids;
  while (std::ssize(ids) < length)
    ids.push_back(static_cast<token>((seed + ids.size() * 7919) % 30000));
  return ids;
}

double prompt_speed(const sb::llm::model& model, std::int64_t length) {
  return tokens_a_second(length, [&] {
    sb::llm::sequence own;
    model.extend(own, prompt_of(length));
  });
}

/// Of 128 tokens for each of so many sequences. With a temperature, their logits come to the host.
double reply_speed(const sb::llm::model& model, std::int64_t after, std::size_t replies = 1,
                   const sb::llm::sampling& how = {}) {
  constexpr std::int64_t length = 128;
  std::vector<sb::llm::request> requests(
      replies, {.prompt = {}, .max_tokens = length, .sampling = how, .stops_at_end_token = false});
  for (token seed = 0; auto& each : requests) each.prompt = prompt_of(after + 1, seed++);
  return tokens_a_second(length * std::ssize(requests), [&] { model.generate_all(requests); });
}

/// Of the logits after a prompt, and after each of a few more tokens.
std::uint64_t digest_of(const sb::llm::model& model) {
  sb::llm::sequence own;
  std::uint64_t all = sb::digest(model.extend(own, prompt_of(130)));
  for (const token next : prompt_of(3)) all = all * 3 + sb::digest(model.extend(own, {next}));
  return all;
}

/// It is written unless it is there.
std::filesystem::path seeded_file(const std::filesystem::path& folder, const std::string& name) {
  // llama-quantize mixes the types about like this.
  using namespace seeded;
  const std::map<std::string, std::array<type, 3>> mixes{{"Q4_0", {q4_0, q4_0, q6_k}},
                                                         {"Q4_K_M", {q4_k, q6_k, q6_k}},
                                                         {"Q8_0", {q8_0, q8_0, q8_0}},
                                                         {"F16", {f16, f16, f16}}};
  if (!mixes.contains(name)) throw sb::error("the types are Q4_0, Q4_K_M, Q8_0 and F16");
  const auto [most, some, head] = mixes.at(name);
  std::filesystem::path path = folder / ("seeded-8b-" + name + ".gguf");
  if (!std::filesystem::exists(path)) {
    std::filesystem::create_directories(folder);
    gguf_file file({"llama", 32, 4096, 14336, 32, 8, 128, 128256, 8192, most, some, head});
    file.add_vocabulary(128256);
    file.save(folder / "part");
    std::filesystem::rename(folder / "part", path);
  }
  return path;
}

void measure_seeded(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path path = seeded_file(folder, name);
  const sb::opencl device;
  const sb::llm::options how{.precision = sb::fixed16};
  std::optional<sb::llm::model> model;
  const double loading = seconds_of([&] { model.emplace(device, path, how).logits({1}); });
  const std::uint64_t digest = digest_of(*model);
  if (digest != digest_of(sb::llm::model(sb::cpu({.threads = 0}), path, how)))
    throw sb::error("the device's logits are not those of sb::cpu");
  std::printf("%s: digest %016llx on both; loaded in %.1f s; weights take %.3f times the file\n",
              name.c_str(), static_cast<unsigned long long>(digest), loading,
              static_cast<double>(model->info().weight_bytes) /
                  static_cast<double>(std::filesystem::file_size(path)));
  std::printf("  prompt of 512: %.0f\n", prompt_speed(*model, 512));
  std::printf("  reply: %.1f\n", reply_speed(*model, 0));
  std::printf("  sampled reply: %.1f\n",
              reply_speed(*model, 0, 1, {.temperature = 0.8F, .top_k = 40, .top_p = 0.95F}));
  std::printf("  prompt of 4096: %.0f\n", prompt_speed(*model, 4096));
  std::printf("  reply after 4096: %.1f\n", reply_speed(*model, 4096));
  std::printf("  32 replies at once: %.0f\n", reply_speed(*model, 0, 32));
}

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "cpu") {
    const sb::llm::model model(sb::cpu({.threads = 0}), words[1]);
    const double prompt = prompt_speed(model, 512);
    std::printf("%.0f %.1f\n", prompt, reply_speed(model, 0));
    return 0;
  }
  if (words.size() == 3 && words[0] == "write") {
    std::puts(seeded_file(words[1], words[2]).c_str());
    return 0;
  }
  if (words.size() < 2 || words[0] != "seeded")
    throw sb::error(
        "usage: samebits-llm-bench seeded FOLDER [TYPE...] | write FOLDER TYPE | cpu MODEL");
  if (words.size() == 2) words.insert(words.end(), {"Q4_0", "Q4_K_M", "Q8_0", "F16"});
  for (std::size_t i = 2; i < words.size(); ++i) measure_seeded(words[1], words[i]);
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
