#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <exception>
#include <initializer_list>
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
#include "samebits/graph/flat_graph.hpp"
#include "samebits/graph/recipe.hpp"
#include "samebits/graph/views.hpp"

namespace samebits {

/// What `validate` found: true if the call is fine.
class status {
 public:
  explicit status(const samebits::shape& result) : shape_(result) {}
  explicit status(const std::exception& fault) : fine_(false), message_(fault.what()) {}

  explicit operator bool() const { return fine_; }
  const std::string& message() const { return message_; }
  const samebits::shape& shape() const { return shape_; }

 private:
  bool fine_ = true;
  std::string message_;
  samebits::shape shape_;
};

/// The members that `sb::cpu` and `sb::opencl` share.
class backend {
 public:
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

  /// Copies into anything that `sb::view` takes, of the same shape and dtype, and waits.
  template <class T, class X>
  requires detail::host_data<std::remove_reference_t<X>>
  void download(const tensor<T>& x, X&& host) const {
    const auto out = samebits::view(host);
    static_assert(std::same_as<decltype(out), const tensor<std::remove_const_t<T>>>,
                  "samebits: download needs a writable destination of the tensor's dtype");
    if (out.shape() != x.shape()) {
      detail::fail("download", "the tensor has shape {}, and the destination {}", x.shape().str(),
                   out.shape().str());
    }
    if (out.on_device()) detail::fail("download", "the destination is on a device; use assign()");
    detail::require_writable("download", out.untyped());
    require_resident("download", "the tensor", x.untyped());
    if (x.size() > 0) read(out.untyped(), x.untyped());
  }

  /// A row-major copy on the host.
  template <class T>
  xt::xarray<std::remove_const_t<T>> download(const tensor<T>& x) const {
    require_resident("download", "the tensor", x.untyped());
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

  /// Whether `f` would run on tensors like `infos`. It allocates no tensor, builds no program
  /// and does not throw.
  template <class F, class... Ts>
  status validate(F&& f, const info<Ts>&... infos) const {
    try {
      const auto plan = detail::recipe::trace("validate", f, infos...);
      require_runnable("validate", plan.graph(), plan.examples());
      return status(plan.result_shape());
    } catch (const std::exception& fault) {
      return status(fault);
    }
  }

  /// Waits for all work.
  virtual void finish() const = 0;

  /// `upload`, `download`, `eval` and `assign` with run-time dtypes, for tools that make programs.
  detail::array upload_untyped(const detail::array& host) const {
    if (host.on_device()) detail::fail("upload", "the tensor is on a device; eval() copies it");
    detail::array own = allocate(host.type, host.shape());
    if (own.bytes() > 0) write(own, host);
    return own;
  }

  detail::array download_untyped(const detail::array& own) const {
    require_resident("download", "the tensor", own);
    detail::array host = detail::allocate_dense(own.type, own.shape());
    if (own.bytes() > 0) read(host, own);
    return host;
  }

  std::vector<detail::array> eval_untyped(std::vector<detail::node_ptr> roots) const {
    const detail::flat_graph graph(std::move(roots));
    require_values("eval", graph);
    std::vector<detail::array> outs;
    for (const detail::node_ptr& root : graph.roots()) {
      outs.push_back(allocate(root->type, root->shape));
    }
    execute(graph, outs);
    return outs;
  }

  void assign_untyped(const detail::array& out, const detail::node_ptr& x) const {
    assign_untyped({&out, 1}, {x});
  }

  void assign_untyped(std::span<const detail::array> outs,
                      std::vector<detail::node_ptr> roots) const {
    bool apart = true;
    for (std::size_t i = 0; i < outs.size(); ++i) {
      roots[i] = detail::make_broadcast("assign", roots[i], outs[i].shape());
      require_resident("assign", "the output", outs[i]);
      detail::require_writable("assign", outs[i]);
      apart = apart && sharing_of(outs[i], outs.first(i)).how == detail::overlap::none;
    }
    const detail::flat_graph graph(std::move(roots));
    require_values("assign", graph);
    if (apart) return execute(graph, outs);
    const std::vector<detail::array> values = eval_untyped(graph.roots());
    for (std::size_t i = 0; i < outs.size(); ++i) {
      assign_untyped(outs[i].as_bits(), detail::make_leaf(values[i].as_bits()));
    }
  }

 protected:
  backend() = default;
  backend(const backend&) = default;
  backend& operator=(const backend&) = default;

  virtual detail::array allocate(detail::dtype type, const shape& shape) const = 0;

  /// Copies between the host and this backend. Neither side is empty.
  virtual void write(const detail::array& dense, const detail::array& host) const = 0;
  virtual void read(const detail::array& host, const detail::array& own) const = 0;

  virtual void execute(const detail::flat_graph& graph,
                       std::span<const detail::array> outs) const = 0;

  /// Throws unless this backend can reach `x`, or `x` has no memory or no elements.
  virtual void require_resident(std::string_view who, std::string_view what,
                                const detail::array& x) const = 0;

  /// Throws unless this backend gives the right bits for every node.
  virtual void require_exact(std::string_view who, const detail::flat_graph& graph) const = 0;

  void require_runnable(std::string_view who, const detail::flat_graph& graph,
                        std::span<const detail::array* const> inputs) const {
    for (const detail::array* x : inputs) require_resident(who, "an input", *x);
    require_exact(who, graph);
  }

 private:
  /// Throws unless the graph can be computed now.
  void require_values(std::string_view who, const detail::flat_graph& graph) const {
    for (const detail::array* x : graph.tensors()) detail::require_memory(who, *x);
    require_runnable(who, graph, graph.tensors());
  }

  template <class T, class X>
  static detail::node_ptr value_for(const tensor<T>& /*out*/, const X& x) {
    using wanted = std::remove_const_t<T>;
    static_assert(!std::is_const_v<T>, "samebits: assign cannot write to a read-only tensor");
    if constexpr (operand<X>) {
      static_assert(std::same_as<wanted, dtype_of<X>>,
                    "samebits: assign needs an expression of the output's dtype; cast<T>() it");
      return detail::node_of(x);
    } else {
      return constant(detail::scalar_as<wanted>("assign", x)).untyped();
    }
  }
};

}  // namespace samebits
