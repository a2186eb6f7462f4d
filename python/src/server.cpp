// What the server does at each step of a language model.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "module.hpp"
#include "samebits/llm.hpp"

namespace samebits::python {
namespace {

auto step(llm::scheduler& batch) {
  std::vector<
      std::tuple<i64, std::optional<any_tensor>, std::optional<llm::token>, bool, std::string>>
      all;
  for (const llm::progress& made : without_gil([&] { return batch.step(); }))
    all.emplace_back(made.reply, made.logits, made.drawn, made.has_ended, made.fault);
  return all;
}

/// For each row of logits: the logprob of its token, and the likeliest tokens with theirs. The
/// server does this for every token, so it is one call without the GIL.
auto rank(const backend& host, const any_tensor& logits, const std::vector<llm::token>& drawn,
          i64 top) {
  using ranks = std::tuple<float, std::vector<std::pair<i64, float>>>;
  return without_gil([&] {
    constexpr float impossible = -9999;  // JSON has no infinity.
    const any_expr greatest = max(logits, {1}, keepdims);
    const any_expr best = std::get<1>(top_k(logits + 0.F, top, 1));  // Both zeros are equal.
    const std::vector<any_tensor> found =
        host.eval(std::vector{greatest, log(sum(exp(logits - greatest), {1})), best});
    const auto logprob = [&](std::size_t row, i64 token) {  // the formula of log_softmax
      const float logit = elements_of<float>(logits)[row * logits.shape()[1] + token];
      const float x = logit - elements_of<float>(found[0])[row] - elements_of<float>(found[1])[row];
      return x > impossible ? x : impossible;
    };
    std::vector<ranks> all(drawn.size());
    for (std::size_t row = 0; row < all.size(); ++row) {
      auto& [own, likeliest] = all[row];
      own = logprob(row, drawn[row]);
      for (const i64 token : elements_of<i64>(found[2]).subspan(row * top, top))
        likeliest.emplace_back(token, logprob(row, token));
    }
    return all;
  });
}

}  // namespace

void bind_server(nb::module_& m) {
  nb::class_<llm::scheduler>(m, "Scheduler")
      .def("add",
           [](llm::scheduler& batch, const llm::request& asked, const std::string& owner,
              std::optional<i64> logits_from) {
             return batch.add(asked, {owner, logits_from});
           })
      .def("remove", &llm::scheduler::remove)
      .def("step", step);
  m.def("rank_logits", rank);
  m.def("make_scheduler", [](const llm::model& of, i64 replies, i64 cache_tokens) {
    return make_for_python(
        [&] { return llm::scheduler(of, {.replies = replies, .cache_tokens = cache_tokens}); });
  });
}

}  // namespace samebits::python
