// Continues the ids of some tokens with a language model, on the best device and on the CPU. Both
// draw the same tokens, from logits with the same digest.
//
//   samebits-language-model MODEL ID...
#include <exception>
#include <iostream>
#include <samebits/llm.hpp>
#include <samebits/samebits.hpp>
#include <string>
#include <vector>

namespace sb = samebits;

void reply(const std::string& name, const sb::llm::model& model,
           const std::vector<sb::llm::token>& prompt) {
  std::cout << name << ": logits " << std::hex << sb::digest(model.logits(prompt)) << std::dec
            << ", reply";
  model.generate(
      {.prompt = prompt,
       .max_tokens = 16,
       .sampling = {.temperature = 0.8F, .top_p = 0.9F, .seed = 1},
       .on_token = [](sb::llm::token id) { return bool(std::cout << ' ' << id << std::flush); }});
  std::cout << '\n';
}

int main(int argc, char** argv) try {
  if (argc < 3) throw sb::error("usage: samebits-language-model MODEL ID...");
  std::vector<sb::llm::token> prompt;
  for (int i = 2; i < argc; ++i) prompt.push_back(std::stoi(argv[i]));
  reply("device", {sb::opencl(), argv[1]}, prompt);
  reply("cpu", {sb::cpu({.threads = 0}), argv[1]}, prompt);
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
