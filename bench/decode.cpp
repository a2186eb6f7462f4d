// Decodes with an ONNX language model on a device, so that each token has a new length. It then
// does the same again, and compares both with sb::cpu. networks.py makes such a model.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "samebits/onnx.hpp"
#include "samebits/samebits.hpp"

namespace {

namespace sb = samebits;

constexpr std::int64_t prompt = 16;
constexpr std::int64_t tokens = 100;

struct token {
  double milliseconds;
  bool builds;
  std::uint64_t digest;
};

/// The inputs are the tokens and then the caches, and the outputs the logits and then the caches.
std::vector<token> decode(const sb::backend& on, const sb::onnx::session& net) {
  const sb::onnx::model_info& model = net.info();
  const auto* const device = dynamic_cast<const sb::opencl*>(&on);
  const auto programs = [&] { return device != nullptr ? device->programs().compiled : 0; };
  sb::onnx::named_tensors inputs;
  for (std::size_t i = 1; i < model.inputs.size(); ++i) {
    const std::vector<sb::onnx::dimension>& axes = model.inputs[i].shape.value();
    inputs[model.inputs[i].name] =
        on.empty<float>({1, axes[1].extent.value(), 0, axes[3].extent.value()});
  }
  std::vector<token> all;
  for (std::int64_t t = 0; t <= tokens; ++t) {
    const std::vector<std::int64_t> ids(t == 0 ? prompt : 1, t);
    const std::int64_t built = programs();
    const auto start = std::chrono::steady_clock::now();
    inputs[model.inputs[0].name] = sb::reshape(on.upload(ids), {1, -1});
    const sb::onnx::named_tensors outputs = net.run(inputs);
    const sb::any_tensor logits = on.download(outputs.at(model.outputs[0].name));
    for (std::size_t i = 1; i < model.inputs.size(); ++i)
      inputs[model.inputs[i].name] = outputs.at(model.outputs[i].name);
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    if (t > 0) all.push_back({taken.count(), programs() > built, sb::digest(logits)});
  }
  return all;
}

double median_milliseconds(std::vector<token> all) {
  std::ranges::sort(all, {}, &token::milliseconds);
  return all[all.size() / 2].milliseconds;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw sb::error("usage: samebits-decode MODEL.onnx");
  const sb::opencl device;
  const sb::onnx::session net(device, argv[1]);
  const std::vector<token> fresh = decode(device, net);
  const std::vector<token> seen = decode(device, net);
  const sb::cpu host({.threads = 0});
  const std::vector<token> wanted = decode(host, sb::onnx::session(host, argv[1]));
  for (const std::vector<token>* got : {&fresh, &seen}) {
    if (!std::ranges::equal(*got, wanted, {}, &token::digest, &token::digest))
      throw sb::error("the device's logits are not those of sb::cpu");
  }
  std::printf("%.2f %.2f %d\n", median_milliseconds(fresh), median_milliseconds(seen),
              static_cast<int>(std::ranges::count_if(fresh, &token::builds)));
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
