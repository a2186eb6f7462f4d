#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "samebits/cpu.hpp"

// The members of `sb::backend` that take run-time dtypes, and the other uses of a tensor.

namespace samebits {
namespace detail {

inline void require_output(std::string_view who, const any_tensor& out) {
  if (out.is_read_only()) fail(who, "{} cannot write to a read-only tensor", who);
}

template <argument X>
node_ptr value_for(const any_tensor& out, const X& x) {
  require_output("assign", out);
  require<rules::assign>("assign", out.dtype(), dtype_or(x, out.dtype()));
  return node_as("assign", out.dtype(), x);
}

/// Fixed point prints as the floats that it stands for. It is a template so that only a program
/// that prints compiles it.
template <class Tensor = any_tensor>
void print(std::ostream& out, const std::type_identity_t<Tensor>& x) {
  const Tensor values =
      x.dtype().is_fixed()
          ? cpu().eval(cast<float>(Tensor(on_host("print", x.untyped()), x.dtype())))
          : x;
  with_type<rules::such_that<is_not_fixed>, void>(
      values.dtype(), [&]<class T>(T) { out << values.template as<const T>(); });
}

#if defined(SAMEBITS_COMPILED_DTYPES)
extern template void print<>(std::ostream&, const any_tensor&);
#endif

}  // namespace detail

template <std::same_as<any_dtype> Dtype>
detail::deferred<any_tensor, Dtype> backend::empty(Dtype type, const shape& shape) const {
  return {allocate(type.untyped(), shape), type};
}

template <std::same_as<any_tensor> X>
X backend::upload(const X& host) const {
  return {upload_untyped(host.untyped()), host.dtype()};
}

/// A row-major tensor in host memory.
template <detail::dynamic_operand X>
detail::deferred<any_tensor, X> backend::download(const X& x) const {
  if constexpr (detail::has_memory<X>) {
    return {download_untyped(x.untyped()), x.dtype()};
  } else {
    return download(eval(x));
  }
}

template <detail::dynamic_operand X>
detail::deferred<any_tensor, X> backend::eval(const X& x) const {
  return {eval_untyped({detail::node_of(x)})[0], x.dtype()};
}

template <detail::dynamic_operand X>
std::vector<detail::deferred<any_tensor, X>> backend::eval(const std::vector<X>& xs) const {
  std::vector<detail::node_ptr> roots;
  roots.reserve(xs.size());
  for (const X& x : xs) roots.push_back(detail::node_of(x));
  std::vector<any_tensor> results;
  results.reserve(xs.size());
  for (detail::array& values : eval_untyped(std::move(roots)))
    results.emplace_back(std::move(values), xs[results.size()].dtype());
  return results;
}

template <detail::any_operand X, detail::any_operand Y, detail::any_operand... More>
requires detail::some_dynamic<X, Y, More...>
auto backend::eval(const X& x, const Y& y, const More&... more) const {
  const std::vector<any_tensor> results = eval(std::vector<any_expr>{x, y, more...});
  auto next = results.begin();
  return std::tuple<any_tensor, any_tensor, detail::deferred<any_tensor, More>...>{
      *next++, *next++, (void(more), *next++)...};
}

template <std::same_as<any_tensor> Out, class X>
void backend::assign(const Out& out, const X& x) const {
  assign_untyped(out.untyped(), detail::value_for(out, x));
}

template <class T, detail::dynamic_operand X>
void backend::assign(const tensor<T>& out, const X& x) const {
  assign(any_tensor(out), x);
}

template <std::same_as<any_tensor> Out, detail::dynamic_operand X>
void backend::assign(const std::vector<Out>& outs, const std::vector<X>& xs) const {
  if (outs.size() != xs.size())
    detail::fail("assign", "there are {} outputs, and {} values", outs.size(), xs.size());
  std::vector<detail::array> arrays;
  std::vector<detail::node_ptr> roots;
  for (std::size_t i = 0; i < outs.size(); ++i) {
    arrays.push_back(outs[i].untyped());
    roots.push_back(detail::value_for(outs[i], xs[i]));
  }
  assign_untyped(arrays, std::move(roots));
}

/// The digest that the typed tensor has.
template <std::same_as<any_tensor> X>
std::uint64_t digest(const X& x) {
  return detail::digest_of(x.untyped());
}

/// Prints what the typed tensor or expression would.
template <detail::dynamic_operand X>
std::ostream& operator<<(std::ostream& out, const X& x) {
  if constexpr (detail::has_memory<X>) {
    detail::print<X>(out, x);
    return out;
  } else {
    return out << "expr of shape " << x.shape() << ", not yet evaluated";
  }
}

}  // namespace samebits
