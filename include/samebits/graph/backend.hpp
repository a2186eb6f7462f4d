#pragma once

#include <array>
#include <concepts>
#include <cstring>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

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
    auto host = xt::xarray<std::remove_const_t<T>>::from_shape(
        std::vector<std::size_t>(x.shape().begin(), x.shape().end()));
    download(x, host);
    return host;
  }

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

  /// Computes into `out`, to which `x` broadcasts, as if every input were read first.
  template <class T, operand X>
  void assign(const tensor<T>& out, const X& x) const {
    static_assert(!std::is_const_v<T>, "samebits: assign cannot write to a read-only tensor");
    static_assert(std::same_as<std::remove_const_t<T>, dtype_of<X>>,
                  "samebits: assign needs an expression of the output's dtype; cast<T>() it");
    assign_untyped(out.untyped(), detail::node_of(x));
  }

  /// Whether `f` would run on tensors like `infos`. It allocates no tensor, builds no program
  /// and does not throw.
  template <class F, class... Ts>
  status validate(F&& f, const info<Ts>&... infos) const {
    try {
      const auto plan = detail::recipe::trace(f, infos...);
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
    require_runnable("eval", graph, graph.tensors());
    std::vector<detail::array> outs;
    for (const detail::node_ptr& root : graph.roots()) {
      outs.push_back(allocate(root->type, root->shape));
    }
    execute(graph, outs);
    return outs;
  }

  void assign_untyped(const detail::array& out, const detail::node_ptr& x) const {
    const detail::flat_graph graph({detail::make_broadcast("assign", x, out.shape())});
    require_resident("assign", "the output", out);
    detail::require_writable("assign", out);
    require_runnable("assign", graph, graph.tensors());
    execute(graph, {&out, 1});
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
};

}  // namespace samebits
