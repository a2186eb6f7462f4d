#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/opencl/explanation.hpp"
#include "samebits/opencl/transfers.hpp"
#include "samebits/opencl/verify.hpp"

namespace samebits {
namespace detail {

/// How a configured function is run. `queue` and `after` are as in `queue_options`.
struct opencl_run_options {
  samebits::window window{};  ///< The part of the output to compute.
  compute::command_queue queue{};
  compute::wait_list after{};
  bool event = true;  ///< False lets `run` return a null event, which saves the driver some time.
};

/// A parameter that takes either kind of buffer.
struct buffer_handle {
  buffer_handle(cl_mem buffer) : raw(buffer) {}
  buffer_handle(const compute::buffer& buffer) : raw(buffer.get()) {}
  cl_mem raw;
};

}  // namespace detail

/// The OpenCL backend. Its copies share one queue, pool and cache of programs.
class opencl : public backend {
 public:
  using options = opencl_options;
  using run_options = detail::opencl_run_options;
  using event = boost::compute::event;
  template <class Out, class... Ins>
  class configured;

  /// On the best device, or the one that SAMEBITS_DEVICE names.
  opencl() : opencl(options{}) {}
  explicit opencl(const options& chosen) : runtime_(open(detail::best_device, chosen)) {}

  explicit opencl(const boost::compute::device& device, const options& chosen = {})
      : runtime_(open([&] { return device; }, chosen)) {}

  /// On the caller's in-order queue.
  explicit opencl(const boost::compute::command_queue& queue, const options& chosen = {})
      : runtime_(open([&] { return queue; }, chosen)) {}
  explicit opencl(cl_command_queue queue, const options& chosen = {})
      : opencl(boost::compute::command_queue(queue), chosen) {}

  boost::compute::command_queue queue() const { return live("queue").share_queue(); }
  boost::compute::context context() const { return live("context").home.context; }
  boost::compute::device device() const { return live("device").home.queue.get_device(); }

  /// Another in-order queue on the same device, for `run` and the asynchronous copies.
  boost::compute::command_queue new_queue() const { return live("new_queue").new_queue(); }

  /// Borrows and retains a `cl_mem` or a `boost::compute::buffer`. Strides and offset are in
  /// elements. The buffer of an empty shape may be null.
  template <class T>
  tensor<T> view(detail::buffer_handle buffer, const shape& shape, const dims& strides,
                 std::int64_t offset = 0) const {
    const auto where = detail::layout::checked("view", shape, strides, offset);
    constexpr detail::dtype type = detail::dtype_for<std::remove_const_t<T>>;
    if (buffer.raw == nullptr && shape.count() == 0) return tensor<T>(allocate(type, shape));
    return tensor<T>(detail::translating_errors("view", [&] {
      return detail::borrow_buffer(buffer.raw, live("view").pool->home(), type, where);
    }));
  }

  template <class T>
  tensor<T> view(detail::buffer_handle buffer, const shape& shape) const {
    return view<T>(buffer, shape, detail::layout::dense(shape).strides);
  }

  template <class T>
  tensor<T> view_bytes(detail::buffer_handle buffer, const shape& shape, const dims& byte_strides,
                       std::int64_t byte_offset = 0) const {
    constexpr detail::dtype type = detail::dtype_for<std::remove_const_t<T>>;
    return view<T>(buffer, shape, detail::strides_from_bytes(byte_strides, byte_offset, type),
                   byte_offset / size_of(type));
  }

  /// A host tensor that copies to and from the device at the link's full rate.
  template <element T>
  tensor<T> page_locked(const shape& shape) const {
    return tensor<T>(
        detail::allocate_page_locked(live("page_locked"), detail::dtype_for<T>, shape));
  }

  /// A device tensor as a host tensor, with no copy where the two share memory. The device may
  /// use `x` again once the result and its copies are gone.
  template <class T>
  tensor<T> map(const tensor<T>& x) const {
    require_resident("map", "the tensor", x.untyped());
    const cl_map_flags access = CL_MAP_READ | (std::is_const_v<T> ? 0 : CL_MAP_WRITE);
    detail::runtime& on = live("map");
    return tensor<T>(detail::map_to_host(*on.pool, on.pool->home(), x.untyped(), access));
  }

  /// Start a copy between contiguous tensors. Borrowed host memory must outlive the event.
  template <element T>
  event upload_async(const tensor<T>& out, std::type_identity_t<detail::input<T>> host,
                     const queue_options& how = {}) const {
    require_copy("upload_async", out.untyped(), *host.data);
    return live("upload_async").copy("upload_async", out.untyped(), *host.data, how);
  }

  template <element T>
  event download_async(std::type_identity_t<detail::input<T>> x, const tensor<T>& host,
                       const queue_options& how = {}) const {
    require_copy("download_async", *x.data, host.untyped());
    return live("download_async").copy("download_async", host.untyped(), *x.data, how);
  }

  /// Traces `f` and builds its kernels, to run it on any tensors of these shapes.
  template <class F, class... Ts>
  configured<detail::traced_dtype<F, Ts...>, Ts...> configure(F&& f,
                                                              const info<Ts>&... infos) const {
    return {*this, detail::recipe::trace("configure", f, infos...)};
  }

  /// The plan that `eval` would run.
  template <operand... Xs>
  requires(sizeof...(Xs) > 0) explanation explain(const Xs&... xs)
  const {
    const detail::flat_graph graph({detail::node_of(xs)...});
    require_runnable("explain", graph, graph.tensors());
    const std::vector<detail::array> outs = results_of(graph);
    const detail::runtime& on = live("explain");
    return explanation(
        detail::binding(graph.tensors(), outs).make_plan(graph, on.profile, on.libraries));
  }

  /// Compares this device with the reference on `x`.
  template <operand X>
  verification verify(const X& x) const {
    return detail::verifier(*this).run(detail::node_of(x));
  }

  program_counts programs() const { return live("programs").programs.counts(); }

  void finish() const override { detail::check("finish", live("finish").wait()); }

 private:
  /// Every use of the device comes through here.
  detail::runtime& live(std::string_view who) const {
    if (!runtime_) detail::fail_moved_from("opencl");
    detail::process::require_driver(who);
    return *runtime_;
  }

  template <class Find>
  static std::shared_ptr<detail::runtime> open(Find find, const options& chosen) {
    const detail::default_float_environment environment;
    detail::require_ieee_arithmetic();
    return detail::process::open([&] {
      return detail::translating_errors("opencl", [&] { return start(find(), chosen); });
    });
  }

  static std::shared_ptr<detail::runtime> start(const boost::compute::command_queue& queue,
                                                const options& chosen) {
    detail::require_in_order("opencl", queue);
    auto made = detail::process::make_shared<detail::runtime>(queue, chosen);
    made->share_queue();
    return made;
  }

  /// On Intel's runtime, a queue does not keep its context alive.
  static std::shared_ptr<detail::runtime> start(const boost::compute::device& device,
                                                const options& chosen) {
    if (device.id() == nullptr) detail::fail("opencl", "the device is null");
    const boost::compute::context context(device);
    return detail::process::make_shared<detail::runtime>(
        boost::compute::command_queue(context, device), chosen);
  }

  /// Outputs without memory, as `eval` would make them.
  static std::vector<detail::array> results_of(const detail::flat_graph& graph) {
    std::vector<detail::array> outs;
    for (const detail::node_ptr& root : graph.roots()) {
      outs.push_back({nullptr, detail::layout::dense(root->shape), root->type});
    }
    return outs;
  }

  detail::array allocate(detail::dtype type, const shape& shape) const override {
    return {live("allocate").pool->allocate(shape.count() * size_of(type)),
            detail::layout::dense(shape), type};
  }

  void write(const detail::array& dense, const detail::array& host) const override {
    detail::transfer(live("upload"), dense, host, true);
  }

  void read(const detail::array& host, const detail::array& own) const override {
    const bool direct = own.layout.is_dense() && detail::device_side(own).host_may_read() &&
                        detail::overlap_of(host, own) == detail::overlap::none;
    detail::transfer(live("download"),
                     direct ? own : eval_untyped({detail::make_leaf(own.as_bits())})[0], host,
                     false);
  }

  void execute(const detail::flat_graph& graph,
               std::span<const detail::array> outs) const override {
    require_access(graph.tensors(), outs);
    live("run").run(graph, {graph.tensors(), outs});
  }

  void require_resident(std::string_view who, std::string_view what,
                        const detail::array& x) const override {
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

  void require_exact(std::string_view who, const detail::flat_graph& graph) const override {
    const detail::device_profile& device = live(who).profile;
    if (device.has_double && device.float_is_exact) return;
    for (const detail::node* x : graph.nodes()) {
      if (x->type == detail::dtype::f64 && !device.has_double) {
        detail::fail(who, "{} has no double; use float, or sb::cpu", device.name);
      }
      const auto is_float = [](const auto& y) { return detail::is_floating(y->type); };
      if (!device.float_is_exact && x->function() != nullptr &&
          (is_float(x) || std::any_of(x->operands.begin(), x->operands.end(), is_float))) {
        detail::fail(who,
                     "{} flushes subnormals to zero, so {} of floating-point values would not "
                     "give the same bits; use integers, another device or sb::cpu",
                     device.name, x->function()->name);
      }
    }
  }

  static void require_access(std::span<const detail::array* const> inputs,
                             std::span<const detail::array> outs) {
    const auto is = [](const detail::array& x, cl_mem_flags flag) {
      return x.on_device() && (detail::device_side(x).flags & flag) != 0;
    };
    for (const detail::array& x : outs) {
      if (is(x, CL_MEM_READ_ONLY)) detail::fail("run", "the output's buffer is CL_MEM_READ_ONLY");
    }
    for (const detail::array* x : inputs) {
      if (is(*x, CL_MEM_WRITE_ONLY)) detail::fail("run", "an input's buffer is CL_MEM_WRITE_ONLY");
    }
  }

  void require_copy(std::string_view who, const detail::array& own,
                    const detail::array& host) const {
    require_resident(who, "the device's tensor", own);
    if (host.on_device()) detail::fail(who, "the host's tensor is on a device; use assign()");
    if (own.shape() != host.shape()) {
      detail::fail(who, "the device's tensor has shape {}, and the host's {}", own.shape().str(),
                   host.shape().str());
    }
    if (own.bytes() > 0 && (!own.layout.is_dense() || !host.layout.is_dense())) {
      detail::fail(who,
                   "strides {} and {} are not both contiguous; upload() and download() take any",
                   own.layout.strides.str(), host.layout.strides.str());
    }
  }

  std::shared_ptr<detail::runtime> runtime_;
};

template <class Out, class... Ins>
class opencl::configured {
 public:
  configured(opencl owner, detail::recipe traced)
      : owner_(std::move(owner)), recipe_(std::move(traced)) {
    const detail::flat_graph& graph = recipe_.graph();
    owner_.require_runnable("configure", graph, recipe_.examples());
    const std::vector<detail::array> outs = results_of(graph);
    owner_.live("configure").prepare(graph, {recipe_.examples(), outs}, &plans_);
  }
  configured(configured&&) noexcept = default;
  configured& operator=(configured&&) noexcept = default;

  const samebits::shape& shape() const { return recipe_.result_shape(); }

  event run(const tensor<Out>& out, detail::input<Ins>... inputs,
            const run_options& options = {}) const {
    const std::array<const detail::array*, sizeof...(Ins)> given{inputs.data...};
    const detail::array& whole = out.untyped();
    const std::vector<const detail::array*> tensors = recipe_.bind(whole, given);
    owner_.require_resident("run", "the output", whole);
    for (const detail::array* x : given) owner_.require_resident("run", "an input", *x);
    require_access(tensors, {&whole, 1});
    detail::runtime& on = owner_.live("run");
    const queue_options how{options.queue, options.after};
    if (options.window.start.empty() && options.window.stop.empty()) {
      return on.run(recipe_.graph(), {tensors, {&whole, 1}}, how, options.event, &plans_);
    }
    const detail::array part = whole.with(detail::cut_window(whole.layout, options.window));
    const detail::flat_graph graph({recipe_.cut(tensors, options.window)});
    return on.run(graph, {graph.tensors(), {&part, 1}}, how, options.event);
  }

 private:
  opencl owner_;
  detail::recipe recipe_;
  mutable detail::plan_cache plans_;  // under the runtime's lock
};

}  // namespace samebits
