#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <exception>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "samebits/core/nested_list.hpp"
#include "samebits/core/scalars.hpp"
#include "samebits/core/view.hpp"
#include "samebits/graph/configured.hpp"
#include "samebits/graph/views.hpp"
#include "samebits/support/linkage.hpp"

namespace samebits {
class backend;

namespace detail {

struct backend_access;

/// How a backend likes the tensors of a product to lie. See transforms/weight_layouts.hpp.
struct layout_preferences {
  bool channels_last = false;
  bool row_major_matrices = false;
  bool routines = false;               ///< It takes the routine of a composite that has one.
  vectors panels_for = vectors::none;  ///< The unit for which weights are packed, if any.
  packing_target packs_for{};          ///< Of the operands of scaled products.
};

/// What a frozen tensor's memory points to. `configure` reaches transforms/ only through this, so a
/// program compiles those only if it freezes something.
class frozen_state {
 public:
  virtual ~frozen_state() = default;

  /// `f`, with the work on all its frozen tensors done.
  virtual traced_function prepared(const backend& on, const traced_function& f) const = 0;
};

}  // namespace detail

/// What `validate` found: true if the call is fine.
class status {
 public:
  explicit status(const samebits::shape& result) : shapes_{result} {}
  explicit status(std::vector<samebits::shape> results) : shapes_(std::move(results)) {}
  explicit status(const std::exception& fault) : fine_(false), message_(fault.what()) {}

  explicit operator bool() const { return fine_; }
  const std::string& message() const { return message_; }

  /// The shape of the function's result, or of that one of a tuple. It is () if there is none.
  const samebits::shape& shape(std::size_t output = 0) const {
    static const samebits::shape none;
    return output < shapes_.size() ? shapes_[output] : none;
  }

 private:
  bool fine_ = true;
  std::string message_;
  std::vector<samebits::shape> shapes_;
};

/// The members that `sb::opencl`, `sb::cpu` and `sb::oracle` share.
class backend {
 public:
  using run_options = detail::run_options;

  /// A function that is planned and built. `Out` is its result's dtype, or a tuple of them.
  template <class Out, class... Ins>
  class configured : public detail::configured_base<detail::program> {
   public:
    using configured_base::configured_base;

    void run(const typename detail::outputs<Out>::type& out, detail::input<Ins>... inputs,
             const run_options& options = {}) const {
      const std::array<const detail::array*, sizeof...(Ins)> given{inputs.data...};
      live().run(detail::outputs<Out>::arrays(out), given, options.window);
    }
  };

  virtual ~backend() = default;

  /// A new row-major tensor, not initialised.
  template <element T>
  tensor<T> empty(const shape& shape) const {
    return tensor<T>(allocate(detail::dtype_for<T>, shape));
  }

  /// A copy of anything that `sb::view` takes. It is done with `x` on return.
  template <detail::host_data X>
  auto upload(const X& x) const {
    auto source = samebits::view(x);
    return tensor<dtype_of<decltype(source)>>(upload_untyped(source.untyped()));
  }

  /// A copy of a braced list of up to three levels, as in `upload({{1.f, 2.f}, {3.f, 4.f}})`.
  template <element T>
  tensor<T> upload(std::initializer_list<T> values) const {
    return tensor<T>(upload_untyped(detail::array_of<T>(values)));
  }

  template <element T>
  tensor<T> upload(std::initializer_list<std::initializer_list<T>> rows) const {
    return tensor<T>(upload_untyped(detail::array_of<T>(rows)));
  }

  template <element T>
  tensor<T> upload(
      std::initializer_list<std::initializer_list<std::initializer_list<T>>> planes) const {
    return tensor<T>(upload_untyped(detail::array_of<T>(planes)));
  }

  /// A read-only copy of host data, a tensor or an expression. A configured function that captures
  /// it does all the work that depends on such tensors alone once, and may keep it in another
  /// layout. transforms/frozen.hpp defines it.
  template <class X>
  requires detail::any_operand<X> || detail::host_data<X>
  auto freeze(const X& x) const;

  /// Copies into anything that `sb::view` takes, of the same shape and dtype, and waits.
  template <class T, class X>
  requires detail::host_data<std::remove_reference_t<X>>
  void download(const tensor<T>& x, X&& host) const {
    const auto out = samebits::view(host);
    static_assert(std::same_as<decltype(out), const tensor<std::remove_const_t<T>>>,
                  "samebits: download needs a writable destination of the tensor's dtype");
    download_untyped(x.untyped(), out.untyped());
  }

  /// A row-major copy on the host.
  template <class T>
  xt::xarray<std::remove_const_t<T>> download(const tensor<T>& x) const {
    require_resident("download", "the tensor", x.untyped());
    detail::require_addressable("download", x.untyped().bytes());
    xt::xarray<std::remove_const_t<T>> host;
    try {
      host.resize(std::vector<std::size_t>(x.shape().begin(), x.shape().end()));
    } catch (const std::bad_alloc&) {
      detail::fail("download", "the host has no room for {} bytes", x.untyped().bytes());
    }
    download(x, host);
    return host;
  }

  /// Evaluates `x`, and downloads the result.
  template <class T>
  xt::xarray<T> download(const expr<T>& x) const {
    return download(eval(x));
  }

  template <class T, class X>
  requires detail::host_data<std::remove_reference_t<X>>
  void download(const expr<T>& x, X&& host) const { download(eval(x), host); }

  /// The value of a tensor or an expression of one element.
  template <operand X>
  dtype_of<X> item(const X& x) const {
    if (x.size() != 1) detail::fail("item", "shape {} is not one element", x.shape().str());
    dtype_of<X> value{};
    if constexpr (detail::is_tensor<X> && !std::same_as<dtype_of<X>, bool>) {
      download(x, samebits::view(&value, x.shape()));
    } else {
      download(eval(x), samebits::view(&value, x.shape()));
    }
    return value;
  }

  /// The value of the element at `index`, whose negative entries count from the end.
  template <operand X>
  dtype_of<X> item(const X& x, const dims& index) const {
    return item(detail::viewed(x, [&](const auto& all) { return all.element("item", index); }));
  }

  /// The indices of the elements of `x` that are not zero, in row-major order, with a row for each
  /// axis. It waits, since their number is the result's shape. That is a tensor of int64, or
  /// an `any_tensor` if `x` has a run-time dtype. ops/indexing/scatters.hpp defines it.
  template <detail::any_operand X>
  auto nonzero(const X& x) const;

  /// Computes into a new row-major tensor.
  template <operand X>
  tensor<dtype_of<X>> eval(const X& x) const {
    return tensor<dtype_of<X>>(eval_untyped({detail::node_of(x)})[0]);
  }

  /// Computes a tuple of new tensors, sharing their common work.
  template <operand X, operand Y, operand... More>
  auto eval(const X& x, const Y& y, const More&... more) const {
    const auto results =
        eval_untyped({detail::node_of(x), detail::node_of(y), detail::node_of(more)...});
    auto next = results.begin();
    return std::tuple{tensor<dtype_of<X>>(*next++), tensor<dtype_of<Y>>(*next++),
                      tensor<dtype_of<More>>(*next++)...};
  }

  /// Computes into `out`, to which `x` broadcasts, as if every input were read first. A scalar
  /// converts as it would beside `out`.
  template <class T, class X>
  requires operand<X> || element<X>
  void assign(const tensor<T>& out, const X& x) const {
    assign_untyped(out.untyped(), value_for(out, x));
  }

  /// Computes each of a tuple of values into its output, sharing their common work, as if every
  /// input were read before any output is written. Where outputs overlap, the later one wins.
  template <class... Outs, class... Xs>
  void assign(const std::tuple<Outs...>& outs, const std::tuple<Xs...>& xs) const {
    static_assert(sizeof...(Outs) == sizeof...(Xs),
                  "samebits: assign needs as many values as outputs");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const std::array<detail::array, sizeof...(I)> all{std::get<I>(outs).untyped()...};
      assign_untyped(all, {value_for(std::get<I>(outs), std::get<I>(xs))...});
    }
    (std::make_index_sequence<std::min(sizeof...(Outs), sizeof...(Xs))>());
  }

  /// Traces `f` once and plans it, to run it on any tensors of these shapes. It returns an
  /// expression or a tuple of them.
  template <class F, class... Ts>
  auto configure(F&& f, const info<Ts>&... infos) const {
    return configured<detail::traced_dtype<F, Ts...>, Ts...>(
        configure_untyped(detail::trace("configure", f, infos...)));
  }

  /// Whether `f` would run on tensors like `infos`. It allocates no tensor, builds no program
  /// and does not throw.
  template <class F, class... Ts>
  status validate(F&& f, const info<Ts>&... infos) const {
    try {
      return validate_untyped(detail::trace("validate", f, infos...));
    } catch (const std::exception& fault) {
      return status(fault);
    }
  }

  // The members above, for run-time dtypes. <samebits/dynamic.hpp> defines them.

  template <std::same_as<any_dtype> Dtype>
  detail::deferred<any_tensor, Dtype> empty(Dtype type, const shape& shape) const;
  template <std::same_as<any_tensor> X>
  X upload(const X& host) const;
  template <detail::dynamic_operand X>
  detail::deferred<any_tensor, X> download(const X& x) const;
  template <detail::dynamic_operand X>
  detail::deferred<any_tensor, X> eval(const X& x) const;
  template <detail::dynamic_operand X>
  std::vector<detail::deferred<any_tensor, X>> eval(const std::vector<X>& xs) const;
  template <detail::any_operand X, detail::any_operand Y, detail::any_operand... More>
  requires detail::some_dynamic<X, Y, More...>
  auto eval(const X& x, const Y& y, const More&... more) const;
  template <std::same_as<any_tensor> Out, class X>
  void assign(const Out& out, const X& x) const;
  template <class T, detail::dynamic_operand X>
  void assign(const tensor<T>& out, const X& x) const;
  template <std::same_as<any_tensor> Out, detail::dynamic_operand X>
  void assign(const std::vector<Out>& outs, const std::vector<X>& xs) const;

  /// Waits for all work.
  virtual void finish() const = 0;

  /// The members above with no dtypes, on which they and <samebits/dynamic.hpp> stand.
  SAMEBITS_INLINE detail::array upload_untyped(const detail::array& host) const;
  SAMEBITS_INLINE void upload_untyped(const detail::array& own, const detail::array& host) const;
  SAMEBITS_INLINE detail::array download_untyped(const detail::array& own) const;
  SAMEBITS_INLINE void download_untyped(const detail::array& own, const detail::array& host) const;
  SAMEBITS_INLINE std::vector<detail::array> eval_untyped(
      std::vector<detail::node_ptr> roots) const;
  SAMEBITS_INLINE void assign_untyped(const detail::array& out, const detail::node_ptr& x) const;
  SAMEBITS_INLINE void assign_untyped(std::span<const detail::array> outs,
                                      std::vector<detail::node_ptr> roots) const;

 protected:
  backend() = default;
  backend(const backend&) = default;
  backend& operator=(const backend&) = default;

  virtual detail::array allocate(detail::dtype type, const shape& shape) const = 0;

  /// Copies between the host and this backend. Neither side is empty.
  virtual void write(const detail::array& dense, const detail::array& host) const = 0;
  virtual void read(const detail::array& host, const detail::array& own) const = 0;

  /// Computes each root into its output, as if every input were read first. Where outputs overlap,
  /// the later one wins.
  virtual void execute(const detail::flat_graph& graph,
                       std::span<const detail::array> outs) const = 0;

  /// Plans a function that `prepared` gave.
  virtual std::unique_ptr<const detail::program> make_program(detail::traced_function f) const = 0;

  /// Throws unless this backend can reach `x`, or `x` has no memory or no elements.
  virtual void require_resident(std::string_view who, std::string_view what,
                                const detail::array& x) const = 0;

  /// Throws unless this backend gives the right bits for every node.
  virtual void require_exact(std::string_view who, const detail::flat_graph& graph) const = 0;

  SAMEBITS_INLINE void require_runnable(std::string_view who,
                                        const detail::flat_graph& graph) const;

  /// `f`, checked, and with the work on its frozen tensors done.
  SAMEBITS_INLINE detail::traced_function prepared(detail::traced_function f) const;

  virtual detail::layout_preferences preferences() const { return {}; }

  /// The bytes of a device's memory, or 0 if tensors lie in the host's.
  virtual std::int64_t device_memory() const { return 0; }

  /// Host memory that is the quickest to copy to and from.
  virtual detail::array allocate_page_locked(detail::dtype type, const shape& shape) const {
    return detail::allocate_dense(type, shape);
  }

 private:
  friend struct detail::backend_access;

  SAMEBITS_INLINE status validate_untyped(const detail::traced_function& f) const;
  SAMEBITS_INLINE std::unique_ptr<const detail::program> configure_untyped(
      detail::traced_function f) const;

  /// A copy that keeps its type, for something that must outlive the caller's backend.
  virtual std::shared_ptr<const backend> shared_copy() const = 0;

  /// Throws unless the graph can be computed now.
  SAMEBITS_INLINE void require_values(std::string_view who, const detail::flat_graph& graph) const;

  template <class T, class X>
  static detail::node_ptr value_for(const tensor<T>& /*out*/, const X& x) {
    using wanted = std::remove_const_t<T>;
    static_assert(!std::is_const_v<T>, "samebits: assign cannot write to a read-only tensor");
    if constexpr (operand<X>) {
      detail::rules::assign::require<wanted, dtype_of<X>>();
      return detail::node_of(x);
    } else {
      return constant(detail::scalar_as<wanted>("assign", x)).untyped();
    }
  }
};

/// What the run-time layer, ONNX and Python need of a backend, and its users do not.
struct detail::backend_access {
  static status validate(const backend& on, const traced_function& f) {
    return on.validate_untyped(f);
  }
  static std::unique_ptr<const program> configure(const backend& on, traced_function f) {
    return on.configure_untyped(std::move(f));
  }
  static layout_preferences preferences(const backend& on) { return on.preferences(); }
  static std::int64_t device_memory(const backend& on) { return on.device_memory(); }
  static array page_locked(const backend& on, dtype type, const shape& shape) {
    return on.allocate_page_locked(type, shape);
  }
  static std::shared_ptr<const backend> shared_copy(const backend& on) { return on.shared_copy(); }

  /// The backend is an `sb::opencl`.
  static auto explain(const auto& on, std::vector<node_ptr> roots) {
    return on.explain_untyped(std::move(roots));
  }
};

}  // namespace samebits

#if defined(SAMEBITS_HOLDS_DEFINITIONS)
#include "samebits/graph/backend_impl.hpp"
#endif
