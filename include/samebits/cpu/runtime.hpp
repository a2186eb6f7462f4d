#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "samebits/cpu/executable.hpp"
#include "samebits/graph/host_backend.hpp"
#include "samebits/support/bounded_cache.hpp"
#include "samebits/support/fork_safe.hpp"

namespace samebits::detail {

/// Plans by their keys. Any thread may use it, and none waits while another makes a plan.
class host_plans {
 public:
  using shared_plan = std::shared_ptr<const host_executable>;

  shared_plan find_or_make(key identity, const flat_graph& graph, const run_tensors& tensors,
                           const host_resources& on) {
    tensors.for_each_placement(host_executable::place, [&](const placement& p) { identity << p; });
    shared_plan known = plans_.with([&](const cache& plans) {
      const shared_plan* found = plans.find(identity.bytes());
      return found != nullptr ? *found : nullptr;
    });
    if (known) return known;
    const auto made = std::make_shared<const host_executable>(graph, tensors, on);
    return plans_.with(
        [&](cache& plans) { return plans.insert(identity.bytes(), made, graph.plan_bytes()); });
  }

 private:
  using cache = bounded_cache<shared_plan>;

  fork_safe<cache> plans_;
};

/// The memory of runs' temporaries, which is kept for later runs to spare their page faults. Any
/// thread may use it, and none waits. It keeps an arena for each of the runs that went on at once.
template <std::size_t Count>
class spare_arenas {
 public:
  explicit spare_arenas(std::int64_t largest_kept) : largest_kept_(largest_kept) {}
  spare_arenas(const spare_arenas&) = delete;
  spare_arenas& operator=(const spare_arenas&) = delete;

  ~spare_arenas() {
    for (const std::atomic<arena*>& spare : spares_) delete spare.load();
  }

  void lend(std::int64_t bytes, function_ref<void(std::byte*)> use) {
    if (bytes == 0) return use(nullptr);
    std::unique_ptr<arena> own;
    for (std::size_t i = 0; !own && i < Count; ++i) own.reset(spares_[i].exchange(nullptr));
    if (own && own->bytes < bytes) own.reset();
    if (!own) own = std::make_unique<arena>(arena{allocate_host(bytes), bytes});
    use(own->memory->host);
    if (own->bytes > largest_kept_) return;
    for (std::size_t i = 0; own && i < Count; ++i) own.reset(spares_[i].exchange(own.release()));
  }

 private:
  struct arena {
    std::shared_ptr<storage> memory;
    std::int64_t bytes;
  };

  std::int64_t largest_kept_;
  std::array<std::atomic<arena*>, Count> spares_{};
};

/// What the copies of one `sb::cpu` share.
class host_runtime {
 public:
  host_runtime(int count, vectors widest)
      : threads(count), pool_(count - 1), unit_(std::min(widest, widest_vectors())) {}

  const int threads;

  /// All programs share these, since a model has a program for each shape of its inputs.
  spare_arenas<64> program_arenas{max_elements};

  host_resources resources() { return {pool_, unit_}; }

  void run(const flat_graph& graph, std::span<const array> outs) {
    const default_float_environment environment;
    const run_tensors tensors{graph.tensors(), outs};
    const auto planned = plans_.find_or_make(graph.structure(), graph, tensors, resources());
    arena_.lend(planned->temporary_bytes(), [&](std::byte* arena) {
      planned->run(tensors, graph.scalars(), arena, resources());
    });
  }

 private:
  thread_pool pool_;
  vectors unit_;
  host_plans plans_;
  spare_arenas<1> arena_{64 << 20};
};

class host_program final : public program {
 public:
  host_program(traced_function traced, std::shared_ptr<host_runtime> on)
      : program(std::move(traced)), on_(std::move(on)) {
    if (function.plans_at_first_run) return;
    const default_float_environment environment;
    const std::vector<array> outs = results_like(function.graph());
    plan_for({function.graph().tensors(), outs});
  }

  void run(std::span<const array> outs, std::span<const array* const> inputs,
           const crop& part) const override {
    const std::vector<const array*> bound = function.bind(outs, inputs);
    require_on_host(outs, inputs);
    const default_float_environment environment;
    const run_tensors tensors{bound, outs};
    const auto planned = plan_for(tensors);
    if (is_whole(part)) return run_whole(*planned, tensors);
    const std::vector<array> parts = cropped(outs, part);
    if (planned->run_part(part, tensors, function.graph().scalars(), on_->resources())) return;
    on_->run(flat_graph(function.cut(bound, part)), parts);
  }

  std::vector<kernel_timing> timed_run(std::span<const array> outs,
                                       std::span<const array* const> inputs) const override {
    const std::vector<const array*> bound = function.bind(outs, inputs);
    require_on_host(outs, inputs);
    const default_float_environment environment;
    std::vector<kernel_timing> timings;
    run_whole(*plan_for({bound, outs}), {bound, outs}, &timings);
    return timings;
  }

  array allocate(dtype type, const shape& shape) const override {
    return allocate_dense(type, shape);
  }

 private:
  std::shared_ptr<const host_executable> plan_for(const run_tensors& tensors) const {
    return plans_.find_or_make({}, function.graph(), tensors, on_->resources());
  }

  void run_whole(const host_executable& planned, const run_tensors& tensors,
                 std::vector<kernel_timing>* timings = nullptr) const {
    on_->program_arenas.lend(planned.temporary_bytes(), [&](std::byte* arena) {
      planned.run(tensors, function.graph().scalars(), arena, on_->resources(), timings);
    });
  }

  std::shared_ptr<host_runtime> on_;
  mutable host_plans plans_;
};

}  // namespace samebits::detail
