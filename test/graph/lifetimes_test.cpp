// Objects that were moved from, and parameters that were used outside their function.
#include "harness/harness.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

sb::expr<float> negated(const sb::expr<float>& x) { return -x; }
const sb::info<float> pair{{2}};

template <class T>
T moved_from(T x) {
  const T taker = std::move(x);
  return x;
}

void check_configured(const auto& b) {
  const auto x = b.upload(tensor<float>({1, 2}));
  auto negate = b.configure(negated, pair);
  CHECK_THROWS_WITH(negate.run(moved_from(x), x), mentions("moved from"));
  CHECK_THROWS_WITH(negate.run(x, moved_from(x)), mentions("moved from"));

  auto taker = std::move(negate);
  CHECK_THROWS_WITH(negate.run(x, x), mentions("moved from"));
  CHECK_THROWS_WITH(negate.shape(), mentions("moved from"));
  negate = std::move(taker);
  negate.run(x, x);
  CHECK(b.download(x)[1] == -2);
}

void check_parameters(const auto& b) {
  const auto out = b.upload(tensor<float>({1, 2}));
  const auto peek = [&](const auto& x) { return x / b.item(sb::max(x)); };
  const auto leak = [&](const auto& x) { return b.assign(out, x), x; };
  CHECK_THROWS_WITH(b.configure(peek, pair), mentions("parameter"));
  CHECK_THROWS_WITH(b.configure(leak, pair), mentions("parameter"));
  CHECK_THAT(b.validate(peek, pair).message(), mentions("parameter"));

  sb::expr<float> kept = out;
  const auto first = b.configure([&](const auto& x) { return kept = x + 1; }, pair);
  const auto reuse = [&](const auto& x) { return x + kept; };
  CHECK_THROWS_WITH(b.eval(kept), mentions("parameter"));
  CHECK_THROWS_WITH(b.configure(reuse, pair), mentions("parameter"));
  CHECK_FALSE(b.validate(reuse, pair));
  first.run(out, out);
  CHECK(b.download(out)[1] == 3);
}

}  // namespace

TEST_CASE("a parameter has no values, in its function or after it") {
  check_parameters(cpu());
  check_parameters(device());
  const auto verified = [](const auto& x) { return device().verify(x), x; };
  CHECK_FALSE(device().validate(verified, pair));
}

TEST_CASE("a tensor or an expression that was moved from is refused") {
  const auto refused = mentions("moved from");
  for (const sb::backend* b : backends()) {
    const auto x = b->upload(tensor<float>({1}));
    const sb::tensor<float> gone = moved_from(x);
    const sb::expr<float> spent = moved_from(-x);
    CHECK_THROWS_WITH(gone.data(), refused);
    CHECK_THROWS_WITH(gone.buffer(), refused);
    CHECK_THROWS_WITH(sb::digest(gone), refused);
    CHECK_THROWS_WITH(b->upload(gone), refused);
    CHECK_THROWS_WITH(b->download(gone), refused);
    CHECK_THROWS_WITH(b->download(x, gone), refused);
    CHECK_THROWS_WITH(b->item(gone), refused);
    CHECK_THROWS_WITH(b->eval(sb::flip(gone, 0)), refused);
    CHECK_THROWS_WITH(b->assign(gone, x), refused);
    CHECK_THROWS_WITH(spent.shape(), refused);
    CHECK_THROWS_WITH(sb::sum(spent + x), refused);
    CHECK_THROWS_WITH(sb::concatenate(0, x, spent), refused);
    CHECK_THROWS_WITH(b->eval(spent), refused);
    CHECK_FALSE(b->validate([&] { return sb::expr<float>(spent); }));
  }
  const auto x = device().empty<float>({1});
  CHECK_THROWS_WITH(device().map(moved_from(x)), refused);
  CHECK_THROWS_WITH(device().upload_async(x, moved_from(tensor<float>({1}))), refused);
}

TEST_CASE("a configured function refuses what was moved from, itself too") {
  check_configured(cpu());
  check_configured(device());
}

TEST_CASE("a backend that was moved from is refused") {
  const auto refused = mentions("moved from");
  const sb::opencl gone = moved_from(device());
  const auto x = device().upload(tensor<float>({1, 2}));
  CHECK_THROWS_WITH(gone.empty<float>({1}), refused);
  CHECK_THROWS_WITH(gone.eval(-x), refused);
  CHECK_THROWS_WITH(gone.download(x), refused);
  CHECK_THROWS_WITH(gone.explain(sb::arange<int>(3)), refused);
  CHECK_THROWS_WITH(gone.configure(negated, pair), refused);
  CHECK_THROWS_WITH(gone.view<float>(x.buffer(), {2}), refused);
  CHECK_THROWS_WITH(gone.page_locked<float>({2}), refused);
  CHECK_THROWS_WITH(gone.new_queue(), refused);
  CHECK_THROWS_WITH(gone.programs(), refused);
  CHECK_THROWS_WITH(gone.finish(), refused);
  CHECK_FALSE(gone.validate(negated, pair));
}

TEST_CASE("mapped and page-locked tensors outlive their backend") {
  const auto [mapped, locked] = [] {
    const sb::opencl gone(device().device());
    return std::pair(gone.map(gone.eval(sb::arange<s32>(3))), gone.page_locked<s32>({3}));
  }();
  cpu().assign(locked, mapped);
  check_same_bits("copied", locked, tensor<s32>({0, 1, 2}));
}
