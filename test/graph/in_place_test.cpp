// Outputs that share memory with inputs. `./dev matrix oclgrind` looks for races in these.
#include "harness/formulas.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

/// Checks that change(backend, x) leaves the same bits in `x` on a device as on the reference,
/// where `assign_test` has the values.
template <class T>
void check_change(const std::string& label, const sb::shape& shape, const auto& change) {
  const auto after = [&](const sb::backend& b) {
    const auto x = b.upload(host::noise<T>(shape));
    change(b, x);
    return sb::tensor<T>(b.download_untyped(x.untyped()));
  };
  for (const style how : both_shapes) {
    check_same_bits(label + " on " + describe(how), after(device(how)), after(cpu()));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("an element-wise assign touches only its own elements", "[oclgrind]", u8,
                   float) {
  const auto negate = [](const auto& part) {
    return [=](const sb::backend& b, const auto& x) { b.assign(part(x), -part(x)); };
  };
  check_change<TestType>("all", {1021}, negate([](auto x) { return x; }));
  check_change<TestType>("a crop", {9, 301},
                         negate([](auto x) { return sb::slice(x, 1, 3, 290); }));
  check_change<TestType>("two channels", {150, 3},
                         negate([](auto x) { return sb::slice(x, 1, 0, 2); }));
  check_change<TestType>("with a transpose", {37, 37}, [](const sb::backend& b, const auto& x) {
    b.assign(x, x - sb::transpose(b.eval(x)));
  });
}

TEST_CASE("an assign from the next part of its buffer keeps to that part", "[oclgrind]") {
  for (const s64 to : {0, 1}) {
    check_change<u8>("a row", {2, 333}, [&](const sb::backend& b, const auto& x) {
      b.assign(sb::slice(x, 0, to, to + 1), ~sb::flip(sb::slice(x, 0, 1 - to, 2 - to), 1));
    });
  }
}

TEST_CASE("an assign with a reduction touches only its own elements", "[oclgrind]") {
  for (const s64 axis : {0, 1}) {
    check_change<float>("centred", {45, 77}, [&](const sb::backend& b, const auto& x) {
      b.assign(x, x - sb::mean(x, {axis}, sb::keepdims));
    });
  }
  check_change<float>("a running total", {9, 1}, [](const sb::backend& b, const auto& total) {
    const auto terms = b.upload(host::noise<float>({9, 77}));
    b.assign(total, sb::sum(terms - total, {1}, sb::keepdims));
  });
}
