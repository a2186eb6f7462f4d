// Runs ONNX's node tests on the best device and on the reference: `samebits-onnx FOLDER`.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "elementwise.hpp"
#include "indexing.hpp"
#include "layout.hpp"
#include "products.hpp"
#include "reductions.hpp"
#include "samebits/samebits.hpp"

namespace samebits::onnx_test {
namespace {

/// The size of the suite in Debian's libonnx-testdata 1.12, and how many of those cases pass. A
/// case that came to be left out would otherwise go unnoticed.
constexpr int pinned_cases = 932;
constexpr int pinned_passes = 655;

/// A case that is ready to run.
struct test_case {
  std::string name;
  std::vector<output> on_reference, on_device;
};

std::vector<output> outputs_on(const backend& on, const recipes& known,
                               const onnx::GraphProto& graph, const std::filesystem::path& folder) {
  if (graph.node_size() != 1) throw left_out("several nodes");
  const auto found = known.find(graph.node(0).op_type());
  if (found == known.end()) throw left_out("no such operator");
  for (const auto& input : graph.input()) {
    if (!input.type().has_tensor_type()) throw left_out("sequences and optionals");
  }
  node n(on, graph, folder / "test_data_set_0");
  found->second(n);
  if (std::ssize(n.given()) != n.output_count()) throw error("an output is missing");
  return n.given();
}

void print_failure(const std::string& name, const std::exception& fault) {
  std::cout << "FAILED " << name << ": " << fault.what() << std::endl;
}

/// Counts the cases that both backends pass, with the same bits. The device gets them in one
/// `eval`, in which those of one shape share a program.
int count_passes(const opencl& device, std::span<const test_case> cases) {
  std::vector<detail::node_ptr> roots;
  for (const test_case& c : cases) {
    for (const output& y : c.on_device) roots.push_back(y.value);
  }
  const std::vector<detail::array> results = device.eval_untyped(roots);
  int passed = 0;
  std::size_t first = 0;
  for (const test_case& c : cases) {
    try {
      for (std::size_t i = 0; i < c.on_reference.size(); ++i) {
        const output& y = c.on_reference[i];
        const u64 wanted = y.judge(cpu().eval_untyped({y.value})[0]);
        if (y.judge(device.download_untyped(results[first + i])) != wanted) {
          throw error("the device and the reference differ");
        }
      }
      ++passed;
    } catch (const std::exception& fault) {
      print_failure(c.name, fault);
    }
    first += c.on_device.size();
  }
  return passed;
}

bool run_all(const std::filesystem::path& folder) {
  recipes known = elementwise_recipes();
  known.merge(layout_recipes());
  known.merge(reduction_recipes());
  known.merge(product_recipes());
  known.merge(indexing_recipes());
  const opencl device;
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::vector<test_case> cases;
  int passed = 0, skipped = 0;
  std::map<std::string, std::map<std::string, int>> left_out_operators;
  for (const std::filesystem::path& path : paths) {
    const auto model = read_message<onnx::ModelProto>(path / "model.onnx");
    const onnx::GraphProto& graph = model.graph();
    try {
      cases.push_back({path.filename().string(), outputs_on(cpu(), known, graph, path),
                       outputs_on(device, known, graph, path)});
    } catch (const left_out& reason) {
      ++left_out_operators[reason.what()]
                          [graph.node_size() == 1 ? graph.node(0).op_type() : "graphs"];
      ++skipped;
    } catch (const std::exception& fault) {
      print_failure(path.filename().string(), fault);
    }
  }
  for (std::span<const test_case> rest = cases; !rest.empty();) {
    const std::size_t batch = std::min<std::size_t>(rest.size(), 64);
    passed += count_passes(device, rest.first(batch));
    rest = rest.subspan(batch);
  }
  const auto failed = std::ssize(paths) - passed - skipped;
  for (const auto& [reason, operators] : left_out_operators) {
    std::vector<std::string> counts;
    for (const auto& [name, count] : operators) counts.push_back(format("{} ({})", name, count));
    std::cout << "Left out, " << reason << ": " << detail::join(counts, ", ") << '\n';
  }
  std::cout << format(
      "ONNX's node tests on {} and the reference: {} passed, {} failed, {} left out\n",
      device.device().name(), passed, failed, skipped);
  if (std::ssize(paths) != pinned_cases) {
    std::cout << format("Skipping the count of passes, which is for a suite of {} cases\n",
                        pinned_cases);
    return failed == 0 && passed > 0;
  }
  if (passed != pinned_passes) std::cout << format("FAILED: {} should pass\n", pinned_passes);
  return failed == 0 && passed == pinned_passes;
}

}  // namespace
}  // namespace samebits::onnx_test

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: samebits-onnx NODE_TESTS_FOLDER\n";
    return 2;
  }
  return samebits::onnx_test::run_all(argv[1]) ? 0 : 1;
} catch (const std::exception& fault) {
  std::cerr << "samebits-onnx: " << fault.what() << '\n';
  return 2;
}
