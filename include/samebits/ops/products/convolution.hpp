#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "samebits/ops/products/make_product.hpp"
#include "samebits/ops/reduce/window_geometry.hpp"

namespace samebits {

/// Each list has an entry for each spatial axis, or is empty for its default.
struct conv_options {
  dims stride{};    ///< 1.
  dims before{};    ///< Padding; 0.
  dims after{};     ///< Padding; 0.
  dims dilation{};  ///< 1.
  std::int64_t groups = 1;
};

struct conv_transpose_options {
  dims stride{};    ///< 1.
  dims before{};    ///< Results that are cropped; 0.
  dims after{};     ///< Results that are cropped; 0.
  dims dilation{};  ///< 1.
  std::int64_t groups = 1;
  dims output_padding{};  ///< Results that are added at the end; 0.
};

namespace detail {

/// Checks the shapes and options of a convolution of either kind, and makes its node.
class convolution {
 public:
  convolution(node_ptr x, node_ptr w, const conv_options& given)
      : convolution(std::move(x), std::move(w),
                    {given.stride, given.before, given.after, given.dilation, given.groups},
                    false) {}

  convolution(node_ptr x, node_ptr w, const conv_transpose_options& given)
      : convolution(std::move(x), std::move(w), given, true) {}

  node_ptr make(const dot_product& arithmetic) const {
    product_node product{.arithmetic = &arithmetic, .is_transposed = is_transposed_};
    dims image;
    dims taps;
    dims windows;
    for (std::size_t axis = 2; axis < x_->shape.size(); ++axis) {
      const window_axis along = geometry_along(axis);
      product.stride.push_back(along.stride);
      product.dilation.push_back(along.dilation);
      product.before.push_back(along.before);
      image.push_back(std::max<std::int64_t>(along.extent, 1));
      taps.push_back(along.size);
      windows.push_back(along.windows);
    }
    const std::int64_t images = x_->shape[0];
    const std::int64_t groups = options_.groups;
    const std::int64_t channels = x_->shape[1] / groups;
    const std::int64_t filters = is_transposed_ ? w_->shape[1] : w_->shape[0] / groups;

    // With G groups, x becomes (N, G, 1, image..., C / G) and w (1, G, O / G, taps..., C / G). They
    // broadcast to sums of (N, G, O / G, windows...).
    const shape grouped = followed_by({images, groups, 1, channels}, image);
    // An image with no pixels is all padding.
    const node_ptr x =
        x_->count() > 0 ? make_reshape(x_, grouped) : make_constant(x_->type, 0, grouped);
    const dims by_group =
        is_transposed_ ? dims{1, groups, channels, filters} : dims{1, groups, filters, channels};
    const node_ptr w = make_reshape(w_, followed_by(by_group, taps));
    const node_ptr sums =
        make_product(product, followed_by({images, groups, filters}, windows), with_axis_last(x, 3),
                     with_axis_last(w, is_transposed_ ? 2 : 3));
    return make_reshape(sums, followed_by({images, groups * filters}, windows));
  }

 private:
  convolution(node_ptr x, node_ptr w, const conv_transpose_options& given, bool is_transposed)
      : x_(std::move(x)), w_(std::move(w)), options_(given), is_transposed_(is_transposed) {
    const std::size_t rank = x_->shape.size();
    if (rank < 3 || rank > 5 || w_->shape.size() != rank) {
      refuse(format("they must be (N, C, ...) and ({}, ...), with the same one to three axes last",
                    is_transposed ? "C, O / groups" : "O, C / groups"));
    }
    const std::int64_t channels = x_->shape[1];
    const std::int64_t groups = given.groups;
    if (groups < 1 || groups > max_window_parameter || channels % groups != 0 ||
        w_->shape[0] % groups != 0) {
      refuse(format("groups is {}, and must be a positive divisor of {} and of {}", groups,
                    channels, w_->shape[0]));
    }
    if (is_transposed && w_->shape[0] != channels)
      refuse(format("the input has {} channels, and the weights take {}", channels, w_->shape[0]));
    if (!is_transposed && w_->shape[1] != channels / groups) {
      refuse(format("the input has {} channels in a group, and the weights take {}",
                    channels / groups, w_->shape[1]));
    }
  }

  [[noreturn]] void refuse(std::string_view why) const {
    fail(is_transposed_ ? "conv_transpose" : "conv", "shapes {} and {} do not fit: {}",
         x_->shape.str(), w_->shape.str(), why);
  }

  window_axis geometry_along(std::size_t axis) const {
    const auto entry = [&](std::string_view name, const dims& list, std::int64_t least) {
      const std::string fault =
          fault_in_list(name, list, x_->shape.size() - 2, least, "spatial axis");
      if (!fault.empty()) refuse(fault);
      return list.empty() ? least : list[axis - 2];
    };
    window_axis along{axis,
                      x_->shape[axis],
                      w_->shape[axis],
                      entry("stride", options_.stride, 1),
                      entry("dilation", options_.dilation, 1),
                      entry("before", options_.before, 0),
                      entry("after", options_.after, 0)};
    const std::int64_t added = entry("output_padding", options_.output_padding, 0);
    if (along.size == 0) refuse("the weights have no taps");
    if (along.size > max_elements / along.dilation ||
        (is_transposed_ && along.extent > max_elements / along.stride)) {
      refuse(format("along axis {}, the taps reach past 2^56 elements", axis));
    }
    along.windows = is_transposed_
                        ? along.start(along.extent - 1) + along.span() + added - along.after
                        : along.count_windows(false);
    if (along.windows < 1) {
      refuse(format("along axis {}, with stride {}, dilation {} and padding ({}, {}), {}", axis,
                    along.stride, along.dilation, along.before, along.after,
                    is_transposed_ ? "no result is left" : "no window fits"));
    }
    return along;
  }

  node_ptr x_;
  node_ptr w_;
  conv_transpose_options options_;
  bool is_transposed_;
};

/// What makes the node of a convolution with these options, once its dtypes are settled.
template <class Options>
auto convolving(const Options& options) {
  return [&options](const dot_product& by, const node_ptr& x, const node_ptr& w) {
    return convolution(x, w, options).make(by);
  };
}

}  // namespace detail

/// `x` is (N, C, one to three axes), and `w` is (O, C / groups, taps), which are not flipped. The
/// terms are the taps in row-major order, and within a tap the group's channels.
template <class Out = void, detail::any_operand X, detail::any_operand W>
detail::product_expr<Out, X, W> conv(const X& x, const W& w, const conv_options& options = {}) {
  using namespace detail;
  constexpr std::string_view who = "conv";
  return product_into(product_result_dtype<Out>(who, x, w), who, x, w, convolving(options));
}

/// `w` is (C, O / groups, taps). Each element of `x` adds its taps to the results from
/// index * stride - before on, as in ONNX.
template <class Out = void, detail::any_operand X, detail::any_operand W>
detail::product_expr<Out, X, W> conv_transpose(const X& x, const W& w,
                                               const conv_transpose_options& options = {}) {
  using namespace detail;
  constexpr std::string_view who = "conv_transpose";
  return product_into(product_result_dtype<Out>(who, x, w), who, x, w, convolving(options));
}

// The same, into a dtype that is a value.

template <detail::any_operand X, detail::any_operand W, std::same_as<any_dtype> Dtype>
any_expr conv(const X& x, const W& w, Dtype out, const conv_options& options = {}) {
  return detail::product_into(out, "conv", x, w, detail::convolving(options));
}

template <detail::any_operand X, detail::any_operand W, std::same_as<any_dtype> Dtype>
any_expr conv_transpose(const X& x, const W& w, Dtype out,
                        const conv_transpose_options& options = {}) {
  return detail::product_into(out, "conv_transpose", x, w, detail::convolving(options));
}

}  // namespace samebits
