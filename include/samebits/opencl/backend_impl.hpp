#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "samebits/core/ieee_arithmetic.hpp"
#include "samebits/cpu/backend.hpp"
#include "samebits/opencl/backend.hpp"
#include "samebits/opencl/device_choice.hpp"
#include "samebits/opencl/transfers.hpp"
#include "samebits/oracle/backend.hpp"
#include "samebits/oracle/verifier.hpp"

namespace samebits {
namespace detail {

inline std::shared_ptr<runtime> start_runtime(const compute::command_queue& queue,
                                              const opencl_options& chosen) {
  require_in_order("opencl", queue);
  auto made = process::make_shared<runtime>(queue, chosen);
  made->share_queue();
  return made;
}

/// On Intel's runtime, a queue does not keep its context alive.
inline std::shared_ptr<runtime> start_runtime(const compute::device& device,
                                              const opencl_options& chosen) {
  if (device.id() == nullptr) fail("opencl", "the device is null");
  const compute::context context(device);
  return process::make_shared<runtime>(compute::command_queue(context, device), chosen);
}

/// A runtime on the device or the queue that `find` gives.
template <class Find>
std::shared_ptr<runtime> open_runtime(Find find, const opencl_options& chosen) {
  const default_float_environment environment;
  require_ieee_arithmetic();
  return process::open(
      [&] { return translating_errors("opencl", [&] { return start_runtime(find(), chosen); }); });
}

inline void require_access(std::span<const array* const> inputs, std::span<const array> outs) {
  const auto is = [](const array& x, cl_mem_flags flag) {
    return x.on_device() && (device_side(x).flags & flag) != 0;
  };
  for (const array& x : outs) {
    if (is(x, CL_MEM_READ_ONLY)) fail("run", "the output's buffer is CL_MEM_READ_ONLY");
  }
  for (const array* x : inputs) {
    if (is(*x, CL_MEM_WRITE_ONLY)) fail("run", "an input's buffer is CL_MEM_WRITE_ONLY");
  }
}

}  // namespace detail

class opencl::device_program final : public detail::queued_program {
 public:
  device_program(opencl owner, detail::traced_function traced)
      : queued_program(std::move(traced)), owner_(std::move(owner)) {
    const detail::flat_graph& graph = function.graph();
    const std::vector<detail::array> outs = detail::results_like(graph);
    if (function.runs_at_once) plans_.saves_programs = detail::saving::after_a_run;
    if (!function.plans_at_first_run)
      owner_.live("configure").prepare(graph, {graph.tensors(), outs}, &plans_);
  }

  event enqueue(std::span<const detail::array> outs, std::span<const detail::array* const> inputs,
                const run_options& options) const override {
    const std::vector<const detail::array*> tensors = bound(outs, inputs);
    detail::runtime& on = owner_.live("run");
    const queue_options how{options.queue, options.after};
    if (detail::is_whole(options.window))
      return on.run(function.graph(), {tensors, outs}, {how, options.event, &plans_});
    const std::vector<detail::array> parts = detail::cropped(outs, options.window);
    const detail::flat_graph graph(function.cut(tensors, options.window));
    return on.run(graph, {graph.tensors(), parts}, {how, options.event});
  }

  void run(std::span<const detail::array> outs, std::span<const detail::array* const> inputs,
           const detail::crop& part) const override {
    enqueue(outs, inputs, {.window = part, .event = false});
    if (function.runs_at_once) owner_.live("run").save_programs();
  }

  std::vector<detail::kernel_timing> timed_run(
      std::span<const detail::array> outs,
      std::span<const detail::array* const> inputs) const override {
    const std::vector<const detail::array*> tensors = bound(outs, inputs);
    detail::runtime& on = owner_.live("run");
    std::vector<detail::kernel_timing> timings =
        on.timed_run(function.graph(), {tensors, outs}, &plans_);
    on.save_programs();
    return timings;
  }

  detail::array allocate(detail::dtype type, const shape& shape) const override {
    return owner_.allocate(type, shape);
  }

 private:
  std::vector<const detail::array*> bound(std::span<const detail::array> outs,
                                          std::span<const detail::array* const> inputs) const {
    std::vector<const detail::array*> tensors = function.bind(outs, inputs);
    for (const detail::array& out : outs) owner_.require_resident("run", "the output", out);
    for (const detail::array* x : inputs) owner_.require_resident("run", "an input", *x);
    detail::require_access(tensors, outs);
    return tensors;
  }

  opencl owner_;
  mutable detail::plan_cache plans_;  // under the runtime's lock
};

SAMEBITS_INLINE opencl::opencl(const options& chosen)
    : runtime_(detail::open_runtime(detail::best_device, chosen)) {}

SAMEBITS_INLINE opencl::opencl(const boost::compute::device& device, const options& chosen)
    : runtime_(detail::open_runtime([&] { return device; }, chosen)) {}

SAMEBITS_INLINE opencl::opencl(const boost::compute::command_queue& queue, const options& chosen)
    : runtime_(detail::open_runtime([&] { return queue; }, chosen)) {}

SAMEBITS_INLINE detail::runtime& opencl::live(std::string_view who) const {
  if (!runtime_) detail::fail_moved_from("opencl");
  detail::process::require_driver(who);
  return *runtime_;
}

SAMEBITS_INLINE boost::compute::command_queue opencl::queue() const {
  return live("queue").share_queue();
}

SAMEBITS_INLINE boost::compute::context opencl::context() const {
  return live("context").home.context;
}

SAMEBITS_INLINE boost::compute::device opencl::device() const {
  return live("device").home.queue.get_device();
}

SAMEBITS_INLINE boost::compute::command_queue opencl::new_queue() const {
  return live("new_queue").new_queue();
}

SAMEBITS_INLINE program_counts opencl::programs() const {
  return live("programs").programs.counts();
}

SAMEBITS_INLINE void opencl::finish() const {
  detail::runtime& on = live("finish");
  on.prepare_to_block();
  detail::check("finish", on.wait());
  on.require_no_fault();
}

SAMEBITS_INLINE std::shared_ptr<const backend> opencl::shared_copy() const {
  return std::make_shared<opencl>(*this);
}

// Memory.

SAMEBITS_INLINE detail::array opencl::allocate(detail::dtype type, const shape& shape) const {
  return {live("allocate").pool->allocate(shape.count() * size_of(type)),
          detail::layout::dense(shape), type};
}

SAMEBITS_INLINE detail::array opencl::borrow(cl_mem buffer, detail::dtype type,
                                             const detail::layout& where) const {
  if (buffer == nullptr && where.shape.count() == 0) return allocate(type, where.shape);
  return detail::translating_errors("view", [&] {
    return detail::borrow_buffer(buffer, live("view").pool->home(), type, where);
  });
}

SAMEBITS_INLINE detail::array opencl::allocate_page_locked(detail::dtype type,
                                                           const shape& shape) const {
  return detail::allocate_page_locked(live("page_locked"), type, shape);
}

SAMEBITS_INLINE detail::array opencl::map_to_host(const detail::array& x,
                                                  cl_map_flags access) const {
  require_resident("map", "the tensor", x);
  detail::runtime& on = live("map");
  return detail::map_to_host(*on.pool, on.pool->home(), x, access);
}

SAMEBITS_INLINE void opencl::write(const detail::array& dense, const detail::array& host) const {
  detail::transfer(live("upload"), dense, host, true);
}

SAMEBITS_INLINE void opencl::read(const detail::array& host, const detail::array& own) const {
  const bool direct = own.layout.is_dense() && detail::device_side(own).host_may_read() &&
                      detail::overlap_of(host, own) == detail::overlap::none;
  detail::transfer(live("download"),
                   direct ? own : eval_untyped({detail::make_leaf(own.as_bits())})[0], host, false);
}

SAMEBITS_INLINE opencl::event opencl::start_copy(direction way, const detail::array& own,
                                                 const detail::array& host,
                                                 const queue_options& how) const {
  const bool up = way == direction::up;
  const std::string_view who = up ? "upload_async" : "download_async";
  require_resident(who, "the device's tensor", own);
  if (host.on_device()) detail::fail(who, "the host's tensor is on a device; use assign()");
  if (own.shape() != host.shape()) {
    detail::fail(who, "the device's tensor has shape {}, and the host's {}", own.shape().str(),
                 host.shape().str());
  }
  if (own.bytes() > 0 && (!own.layout.is_dense() || !host.layout.is_dense())) {
    detail::fail(who, "strides {} and {} are not both contiguous; upload() and download() take any",
                 own.layout.strides.str(), host.layout.strides.str());
  }
  return live(who).copy(who, up ? own : host, up ? host : own, how);
}

// Computing.

SAMEBITS_INLINE void opencl::execute(const detail::flat_graph& graph,
                                     std::span<const detail::array> outs) const {
  detail::require_access(graph.tensors(), outs);
  live("run").run(graph, {graph.tensors(), outs});
}

SAMEBITS_INLINE std::unique_ptr<const detail::queued_program> opencl::make_queued_program(
    detail::traced_function f) const {
  return std::make_unique<device_program>(*this, std::move(f));
}

SAMEBITS_INLINE std::unique_ptr<const detail::program> opencl::make_program(
    detail::traced_function f) const {
  return make_queued_program(std::move(f));
}

SAMEBITS_INLINE std::int64_t opencl::device_memory() const {
  return static_cast<std::int64_t>(device().global_memory_size());
}

SAMEBITS_INLINE explanation opencl::explain_untyped(std::vector<detail::node_ptr> roots) const {
  const detail::flat_graph graph(std::move(roots));
  require_runnable("explain", graph);
  const std::vector<detail::array> outs = detail::results_like(graph);
  const detail::runtime& on = live("explain");
  detail::device_plan plan = detail::device_machine::plan_for(
      graph, detail::binding(graph.tensors(), outs).placed(), on.known_limits(), on.libraries);
  detail::explained_plan told{{}, plan.bytes_read, plan.bytes_written, plan.memory.bytes()};
  for (detail::kernel& k : plan.kernels)
    told.launches.push_back({std::move(k.source), k.work_items, k.work_group});
  return explanation(std::move(told));
}

SAMEBITS_INLINE verification opencl::verify_untyped(const detail::node_ptr& root) const {
  if (detail::suits_oracle(detail::flat_graph({root})))
    return detail::verifier(*this, oracle()).run(root);
  return detail::verifier(*this, cpu()).run(root);
}

// What the device cannot do.

SAMEBITS_INLINE void opencl::require_resident(std::string_view who, std::string_view what,
                                              const detail::array& x) const {
  const detail::runtime& on = live(who);
  if (!x.memory || x.bytes() == 0) return;
  if (!x.on_device()) detail::fail(who, "{} is in host memory; upload() it first", what);
  if (detail::device_side(x).home->context != on.home.context) {
    detail::fail(who,
                 "{} belongs to another context; download() it with its own backend and "
                 "upload() it here, or make both backends from queues of one context",
                 what);
  }
}

SAMEBITS_INLINE void opencl::require_exact(std::string_view who,
                                           const detail::flat_graph& graph) const {
  const detail::device_profile& device = live(who).profile;
  if (device.has_double && device.has_float && !device.library.flushes) return;
  for (const detail::node* x : graph.nodes()) {
    if (x->type == detail::dtype::f64 && !device.has_double) {
      detail::fail(who, "{} has no double; use float, or sb::cpu", device.name);
    }
    const detail::op* const function = x->function();
    if (function == nullptr) continue;
    const auto needs_float = [](const auto& y) { return detail::can_be_flushed(y->type); };
    if (!device.has_float &&
        (needs_float(x) || std::any_of(x->operands.begin(), x->operands.end(), needs_float))) {
      detail::fail(who,
                   "{}'s floats lack infinities, NaN or rounding to nearest, so {} would not give "
                   "the same bits; use integers, another device or sb::cpu",
                   device.name, function->name);
    }
    if (function->opencl != nullptr && device.face_of(*function) == nullptr) {
      detail::fail(who,
                   "{} flushes subnormals to zero, and the operator {} does not allow for that; "
                   "give it an opencl_flushing face, or use another device or sb::cpu",
                   device.name, function->name);
    }
  }
}

}  // namespace samebits
