#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "samebits/cpu/evaluator.hpp"
#include "samebits/graph/backend.hpp"

namespace samebits {
namespace detail {

/// How a configured function is run.
struct cpu_run_options {
  samebits::window window{};  ///< The part of the output to compute.
};

}  // namespace detail

/// The reference backend: xtensor on the calling thread. It has no state.
class cpu : public backend {
 public:
  using run_options = detail::cpu_run_options;

  template <class Out, class... Ins>
  class configured {
   public:
    explicit configured(detail::recipe traced) : recipe_(std::move(traced)) {}
    configured(configured&&) noexcept = default;
    configured& operator=(configured&&) noexcept = default;

    const samebits::shape& shape() const { return recipe_.result_shape(); }

    void run(const tensor<Out>& out, detail::input<Ins>... inputs,
             const run_options& options = {}) const {
      const std::array<const detail::array*, sizeof...(Ins)> given{inputs.data...};
      const detail::array& whole = out.untyped();
      const auto value = recipe_.cut(recipe_.bind(whole, given), options.window);
      cpu().assign_untyped(whole.with(detail::cut_window(whole.layout, options.window)), value);
    }

   private:
    detail::recipe recipe_;
  };

  cpu() {
    detail::in_default_environment([] { return detail::require_ieee_arithmetic(), 0; });
  }

  /// Traces `f` once, to run it on any tensors of these shapes.
  template <class F, class... Ts>
  configured<detail::traced_dtype<F, Ts...>, Ts...> configure(F&& f,
                                                              const info<Ts>&... infos) const {
    auto traced = detail::recipe::trace("configure", f, infos...);
    require_runnable("configure", traced.graph(), traced.examples());
    return configured<detail::traced_dtype<F, Ts...>, Ts...>(std::move(traced));
  }

  void finish() const override {}

 private:
  detail::array allocate(detail::dtype type, const shape& shape) const override {
    return detail::allocate_dense(type, shape);
  }

  void write(const detail::array& dense, const detail::array& host) const override {
    detail::copy_bits(dense, host);
  }

  void read(const detail::array& host, const detail::array& own) const override {
    assign_untyped(host.as_bits(), detail::make_leaf(own.as_bits()));
  }

  void execute(const detail::flat_graph& graph,
               std::span<const detail::array> outs) const override {
    detail::reference_evaluator::run(graph.roots(), outs);
  }

  void require_resident(std::string_view who, std::string_view what,
                        const detail::array& x) const override {
    if (x.on_device() && x.bytes() > 0) {
      detail::fail(who, "{} is in device memory; download() it with its own backend first", what);
    }
  }

  void require_exact(std::string_view /*who*/, const detail::flat_graph& /*graph*/) const override {
  }
};

}  // namespace samebits
