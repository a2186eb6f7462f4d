#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "program.hpp"
#include "subject.hpp"

namespace samebits::check {
namespace {

struct verdict {
  enum { exact, refused, wrong } kind;
  std::string reason{};
};

verdict judge(const program& given, const backend& on) try {
  inputs in(on);
  const outputs results = given.build(in);
  std::vector<detail::node_ptr> roots;
  for (const output& result : results) {
    if (const status fine = result.validate(on); !fine) return {verdict::refused, fine.message()};
    roots.push_back(result.node);
  }
  std::vector<std::uint64_t> digests;
  for (const detail::array& values : on.eval_untyped(roots)) {
    digests.push_back(results[digests.size()].digest(on, values));
  }
  if (digest(digests) == given.digest) return {verdict::exact};
  return {verdict::wrong, format("the digest is {}, not {}", detail::hex(digest(digests), 8),
                                 detail::hex(given.digest, 8))};
} catch (const std::exception& fault) {
  return {verdict::wrong, fault.what()};
}

}  // namespace

bool report_digests(const backend& on) {
  constexpr const char* labels[] = {"exact  ", "refused", "WRONG  "};
  int counts[3] = {};
  std::string last_reason;
  for (const program& given : all_programs()) {
    const auto [kind, reason] = judge(given, on);
    ++counts[kind];
    std::cout << "  " << labels[kind] << "  " << given.name;
    if (!reason.empty()) std::cout << ": " << (reason == last_reason ? "likewise" : reason);
    std::cout << std::endl;
    last_reason = reason;
  }
  std::cout << format("  {} exact, {} refused, {} wrong\n", counts[verdict::exact],
                      counts[verdict::refused], counts[verdict::wrong]);
  return counts[verdict::wrong] == 0;
}

}  // namespace samebits::check
