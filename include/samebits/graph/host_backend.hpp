#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "samebits/core/ieee_arithmetic.hpp"
#include "samebits/graph/backend.hpp"
#include "samebits/support/float_environment.hpp"

namespace samebits::detail {

inline void require_on_host(std::string_view who, std::string_view what, const array& x) {
  if (x.on_device() && x.bytes() > 0) {
    fail(who, "{} is in device memory; download() it with its own backend first", what);
  }
}

inline void require_on_host(std::span<const array> outs, std::span<const array* const> inputs) {
  for (const array& out : outs) require_on_host("run", "the output", out);
  for (const array* x : inputs) require_on_host("run", "an input", *x);
}

/// A backend whose tensors are in host memory, and whose work is done when a call returns.
class host_backend : public backend {
 public:
  void finish() const override {}

 protected:
  host_backend() {
    in_default_environment([] { return require_ieee_arithmetic(), 0; });
  }

 private:
  array allocate(dtype type, const shape& shape) const override {
    return allocate_dense(type, shape);
  }

  void write(const array& dense, const array& host) const override { read(dense, host); }

  void read(const array& to, const array& from) const override {
    if (to.layout.is_dense() && from.layout.is_dense()) {
      std::memmove(to.data(), from.data(), static_cast<std::size_t>(to.bytes()));
    } else {
      assign_untyped(to.as_bits(), make_leaf(from.as_bits()));
    }
  }

  void require_resident(std::string_view who, std::string_view what,
                        const array& x) const override {
    require_on_host(who, what, x);
  }

  void require_exact(std::string_view /*who*/, const flat_graph& /*graph*/) const override {}
};

}  // namespace samebits::detail
