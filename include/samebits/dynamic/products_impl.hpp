#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "samebits/dynamic/table.hpp"

namespace samebits::detail {

/// The dtypes in which products work. These are no rules for users, and have no sentence.
struct sum_dtypes : rules::anything {
  static constexpr bool allows(any_dtype x) { return x.is_number() && x.size() >= 4; }
};

struct byte_dtypes : rules::anything {
  static constexpr bool allows(any_dtype x) { return x.is_integer() && x.size() == 1; }
};

/// `typed_product`, for dtypes that are values.
template <class Unused, class Make>
any_expr any_product(std::string_view who, std::optional<any_dtype> named, const any_expr& a,
                     const any_expr& b, Make make) {
  using casts = any_casts<Unused>;
  if (!named) require<rules::unnamed_product>(who, a.dtype(), b.dtype());
  const any_dtype out = named.value_or(a.dtype());
  require<rules::product>(who, out, a.dtype(), b.dtype());
  const product_dtypes in(out.untyped(), a.dtype().untyped(), b.dtype().untyped());
  using found = const dot_product*;
  const auto of_bytes = [&]<class A>(A) {
    return by_dtype<byte_dtypes, found>(
        who, b.dtype(), []<class B>(B) { return &dot_product_for<std::int32_t, A, B>; });
  };
  const auto of_sums = []<class Sum>(Sum) { return &dot_product_for<Sum, Sum, Sum>; };
  const found arithmetic = in.a != in.sum
                               ? by_dtype<byte_dtypes, found>(who, a.dtype(), of_bytes)
                               : by_dtype<sum_dtypes, found>(who, any_dtype(in.sum), of_sums);
  const node_ptr sums = make(*arithmetic, casts::cast_if_needed(a, any_dtype(in.a)).untyped(),
                             casts::cast_if_needed(b, any_dtype(in.b)).untyped());
  return casts::cast_if_needed({sums, any_dtype(in.sum)}, out);
}

template <class Unused>
any_expr any_products<Unused>::matmul(named out, const any_expr& a, const any_expr& b) {
  return any_product<Unused>("matmul", out, a, b,
                             [](const dot_product& by, const node_ptr& x, const node_ptr& y) {
                               return make_matmul({&by}, x, y);
                             });
}

template <class Unused>
any_expr any_products<Unused>::conv(named out, const any_expr& x, const any_expr& w,
                                    const conv_options& options) {
  return any_product<Unused>("conv", out, x, w, convolving(options));
}

template <class Unused>
any_expr any_products<Unused>::conv_transpose(named out, const any_expr& x, const any_expr& w,
                                              const conv_transpose_options& options) {
  return any_product<Unused>("conv_transpose", out, x, w, convolving(options));
}

template <class Unused>
any_expr any_products<Unused>::attention(const any_expr& q, const any_expr& k, const any_expr& v,
                                         const std::optional<any_expr>& mask,
                                         const attention_options& options) {
  constexpr std::string_view who = "attention";
  require<rules::same_dtype>(who, q.dtype(), k.dtype());
  require<rules::same_dtype>(who, q.dtype(), v.dtype());
  return by_dtype<rules::attention>(who, q.dtype(), [&]<class T>(T) {
    const auto with = [&](const auto&... masks) {
      return samebits::attention(q.as<T>(), k.as<T>(), v.as<T>(), masks..., options);
    };
    if (!mask) return with();
    require<rules::attention_mask>(who, q.dtype(), mask->dtype());
    if (mask->dtype().is_bool()) return with(mask->as<bool>());
    if (mask->dtype() == q.dtype()) return with(mask->as<T>());
    return with(mask->as<float>());
  });
}

}  // namespace samebits::detail
