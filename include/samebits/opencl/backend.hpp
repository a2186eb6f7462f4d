#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "samebits/graph/backend.hpp"
#include "samebits/opencl/explanation.hpp"
#include "samebits/opencl/options.hpp"
#include "samebits/oracle/verification.hpp"

namespace samebits {
namespace detail {

class runtime;

/// How a configured function is run. `queue` and `after` are as in `queue_options`.
struct opencl_run_options {
  samebits::window window{};  ///< The part of each output to compute.
  compute::command_queue queue{};
  compute::wait_list after{};
  bool event = true;  ///< False lets `run` return a null event, which saves the driver some time.
};

/// A program that can also be run on another queue, and gives an event.
class queued_program : public program {
 public:
  using program::program;

  virtual compute::event enqueue(std::span<const array> outs, std::span<const array* const> inputs,
                                 const opencl_run_options& options) const = 0;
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

  /// A function whose kernels are built. `Out` is its result's dtype, or a tuple of them.
  template <class Out, class... Ins>
  class configured : public detail::configured_base<detail::queued_program> {
   public:
    using configured_base::configured_base;

    event run(const typename detail::outputs<Out>::type& out, detail::input<Ins>... inputs,
              const run_options& how = {}) const {
      const std::array<const detail::array*, sizeof...(Ins)> given{inputs.data...};
      return live().enqueue(detail::outputs<Out>::arrays(out), given, how);
    }
  };

  /// On the best device, or the one that SAMEBITS_DEVICE names.
  opencl() : opencl(options{}) {}
  SAMEBITS_INLINE explicit opencl(const options& chosen);

  SAMEBITS_INLINE explicit opencl(const boost::compute::device& device, const options& chosen = {});

  /// On the caller's in-order queue.
  SAMEBITS_INLINE explicit opencl(const boost::compute::command_queue& queue,
                                  const options& chosen = {});
  explicit opencl(cl_command_queue queue, const options& chosen = {})
      : opencl(boost::compute::command_queue(queue), chosen) {}

  SAMEBITS_INLINE boost::compute::command_queue queue() const;
  SAMEBITS_INLINE boost::compute::context context() const;
  SAMEBITS_INLINE boost::compute::device device() const;

  /// Another in-order queue on the same device, for `run` and the asynchronous copies.
  SAMEBITS_INLINE boost::compute::command_queue new_queue() const;

  /// Borrows and retains a `cl_mem` or a `boost::compute::buffer`. Strides and offset are in
  /// elements. The buffer of an empty shape may be null.
  template <class T>
  tensor<T> view(detail::buffer_handle buffer, const shape& shape, const dims& strides,
                 std::int64_t offset = 0) const {
    return tensor<T>(borrow(buffer.raw, detail::dtype_for<std::remove_const_t<T>>,
                            detail::layout::checked("view", shape, strides, offset)));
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
    return tensor<T>(allocate_page_locked(detail::dtype_for<T>, shape));
  }

  /// A device tensor as a host tensor, with no copy where the two share memory. The device may
  /// use `x` again once the result and its copies are gone.
  template <class T>
  tensor<T> map(const tensor<T>& x) const {
    return tensor<T>(
        map_to_host(x.untyped(), CL_MAP_READ | (std::is_const_v<T> ? 0 : CL_MAP_WRITE)));
  }

  /// Start a copy between contiguous tensors. Borrowed host memory must outlive the event.
  template <element T>
  event upload_async(const tensor<T>& out, std::type_identity_t<detail::input<T>> host,
                     const queue_options& how = {}) const {
    return start_copy(direction::up, out.untyped(), *host.data, how);
  }

  template <element T>
  event download_async(std::type_identity_t<detail::input<T>> x, const tensor<T>& host,
                       const queue_options& how = {}) const {
    return start_copy(direction::down, *x.data, host.untyped(), how);
  }

  /// Traces `f` and builds its kernels, to run it on any tensors of these shapes. It returns an
  /// expression or a tuple of them.
  template <class F, class... Ts>
  configured<detail::traced_dtype<F, Ts...>, Ts...> configure(F&& f,
                                                              const info<Ts>&... infos) const {
    return configured<detail::traced_dtype<F, Ts...>, Ts...>(
        make_queued_program(prepared(detail::trace("configure", f, infos...))));
  }

  /// The plan that `eval` would run.
  template <detail::any_operand... Xs>
  requires(sizeof...(Xs) > 0) explanation explain(const Xs&... xs)
  const { return explain_untyped({detail::node_of(xs)...}); }

  /// Compares this device with `sb::oracle` on `x`.
  template <detail::any_operand X>
  verification verify(const X& x) const {
    return verify_untyped(detail::node_of(x));
  }

  SAMEBITS_INLINE program_counts programs() const;

  SAMEBITS_INLINE void finish() const override;

 private:
  friend struct detail::backend_access;
  class device_program;
  enum class direction : std::uint8_t { up, down };

  /// Every use of the device comes through here.
  SAMEBITS_INLINE detail::runtime& live(std::string_view who) const;

  SAMEBITS_INLINE explanation explain_untyped(std::vector<detail::node_ptr> roots) const;
  SAMEBITS_INLINE verification verify_untyped(const detail::node_ptr& root) const;
  SAMEBITS_INLINE detail::array borrow(cl_mem buffer, detail::dtype type,
                                       const detail::layout& where) const;
  SAMEBITS_INLINE detail::array map_to_host(const detail::array& x, cl_map_flags access) const;
  SAMEBITS_INLINE event start_copy(direction way, const detail::array& own,
                                   const detail::array& host, const queue_options& how) const;
  SAMEBITS_INLINE std::unique_ptr<const detail::queued_program> make_queued_program(
      detail::traced_function f) const;

  detail::layout_preferences preferences() const override {
    return {.row_major_matrices = true, .packs_for = {detail::packing_target::reader::device}};
  }
  SAMEBITS_INLINE std::int64_t device_memory() const override;
  SAMEBITS_INLINE detail::array allocate_page_locked(detail::dtype type,
                                                     const shape& shape) const override;
  SAMEBITS_INLINE std::shared_ptr<const backend> shared_copy() const override;
  SAMEBITS_INLINE detail::array allocate(detail::dtype type, const shape& shape) const override;
  SAMEBITS_INLINE void write(const detail::array& dense, const detail::array& host) const override;
  SAMEBITS_INLINE void read(const detail::array& host, const detail::array& own) const override;
  SAMEBITS_INLINE void execute(const detail::flat_graph& graph,
                               std::span<const detail::array> outs) const override;
  SAMEBITS_INLINE std::unique_ptr<const detail::program> make_program(
      detail::traced_function f) const override;
  SAMEBITS_INLINE void require_resident(std::string_view who, std::string_view what,
                                        const detail::array& x) const override;
  SAMEBITS_INLINE void require_exact(std::string_view who,
                                     const detail::flat_graph& graph) const override;

  std::shared_ptr<detail::runtime> runtime_;
};

}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/opencl/backend_impl.hpp"
#endif
