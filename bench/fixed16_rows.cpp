// Products in fixed16. gpu_peers.py times cuBLAS in TF32 on the rows of the same names.
#include <memory>
#include <string>

#include "measure.hpp"
#include "products.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

/// Its bits must be those of `sb::cpu`, or if it runs there, those of the oracle on a few rows.
activity with_frozen_weights(const sb::backend& on, const matrices& m, sb::precision precision) {
  inputs in(on, 0);
  const sb::tensor<float> a = m.a<float>(in);
  const auto b = on.freeze(m.b<float>(in));
  const auto f = std::make_shared<sb::backend::configured<float, float>>(on.configure(
      [&](auto x) { return sb::matmul(x, b, precision); }, sb::info<float>{a.shape()}));
  const auto y = on.empty<float>(f->shape(0));
  f->run(y, a);
  require_same_bits(on, y, sb::matmul(a, b, precision));
  require_right(on, sb::matmul(y.on_device() ? a : sb::slice(a, 0, 0, 2), b, precision));
  return {[=] { f->run(y, a); }, [&on] { on.finish(); }};
}

activity with_ordinary_weights(const sb::backend& on, const matrices& m, sb::precision precision) {
  inputs in(on, 0);
  const sb::tensor<float> a = m.a<float>(in);
  const sb::tensor<float> b = m.b<float>(in);
  require_right(on, sb::matmul(a.on_device() ? a : sb::slice(a, 0, 0, 2), b, precision));
  return evaluation(on, sb::matmul(a, b, precision));
}

/// The baseline is our float product. `goal` is another counter that holds a target.
void add_beside_float(const std::string& name, const sb::backend& on, const matrices& m,
                      bool is_frozen, int target, const std::string& goal = {}) {
  add_contest(name + m.name() + (is_frozen ? "/frozen" : ""), goal.empty() ? target : 0, [=, &on] {
    const auto side = is_frozen ? with_frozen_weights : with_ordinary_weights;
    contest sides{side(on, m, sb::fixed16), side(on, m, sb::precision::full)};
    sides.facts["operations"] = m.operations();
    if (!goal.empty()) sides.facts[goal] = target;
    return sides;
  });
}

void add_lesser_path(const std::string& name, sb::multipliers most, int target, int rate) {
  const matrices m{4096, 4096, 4096};
  add_contest(sb::format("device/matmul/fixed16/{}/{}", m.name(), name), target, [=] {
    const auto on =
        std::make_shared<sb::opencl>(device().device(), sb::opencl::options{.multipliers = most});
    contest sides{with_ordinary_weights(*on, m, sb::fixed16),
                  with_ordinary_weights(device(), m, sb::precision::full)};
    sides.subject.finish = [on] { on->finish(); };
    sides.facts["operations"] = m.operations();
    if (rate > 0) sides.facts["rate_target"] = rate;
    return sides;
  });
}

void add_rows_for_gpu() {
  const std::string name = "device/matmul/fixed16/";
  for (const s64 n : {4096, 8192}) {
    for (const char* layout : {"nn", "nt", "tn", "tt"})
      add_beside_float(name, device(), {n, n, n, layout}, false, 90, "peer_target");
  }
  for (const matrices& m : {matrices{2048, 2048, 2048}, {8192, 1024, 3072}, {512, 4096, 14336}})
    add_beside_float(name, device(), m, true, 80, "peer_target");
  add_beside_float(name, device(), {16, 4096, 14336}, true, 0, "peer_target");
  for (const matrices& m : {matrices{4097, 4095, 4099}, {768, 8192, 768, "tn"}, {64, 65536, 64}})
    add_beside_float(name, device(), m, false, 0, "peer_target");
  add_lesser_path("mma", sb::multipliers::mma, 0, 180);
  add_lesser_path("dot_products", sb::multipliers::dot_products, 25, 0);
  add_lesser_path("plain", sb::multipliers::plain, 25, 0);

  const matrices row{1, 8192, 8192};
  add_contest(name + row.name() + "/frozen", 85, [=] {
    const s64 bytes = 2 * row.terms * row.columns;
    return contest{with_frozen_weights(device(), row, sb::fixed16), device_copy(bytes), bytes};
  });
}

/// With SAMEBITS_MULTIPLIERS=plain, narrow vectors stand for a processor that has only AVX2.
void add_rows_for_cpus() {
  using sb::detail::product_units::multiplies_quads;
  static const sb::cpu narrow({.threads = 0, .vectors = sb::vectors::narrow});
  const int target = multiplies_quads(sb::vectors::narrow, sb::vectors::narrow) ? 100 : 70;
  const bool is_wide = sb::detail::widest_vectors() == sb::vectors::wide &&
                       multiplies_quads(sb::vectors::wide, sb::vectors::wide);
  const auto add = [&](const matrices& m, bool is_frozen, bool has_target) {
    if (is_wide)
      add_beside_float("cpu/matmul/fixed16/wide/", all_cores(), m, is_frozen, has_target ? 100 : 0);
    add_beside_float("cpu/matmul/fixed16/narrow/", narrow, m, is_frozen, has_target ? target : 0);
  };
  for (const char* layout : {"nn", "nt", "tn"}) add({1024, 1024, 1024, layout}, false, true);
  add({2048, 2048, 2048}, false, true);
  add({128, 384, 1536}, true, true);
  add({1, 4096, 4096}, true, true);
  add({1, 4096, 4096}, false, false);
  add_beside_float("device/matmul/fixed16/", device(), {1024, 1024, 1024}, false, 0);
}

}  // namespace

void add_fixed16_rows() { device_is_gpu() ? add_rows_for_gpu() : add_rows_for_cpus(); }

}  // namespace bench
