// What a user could pick on a CPU instead, on the work of the rows of the same names.
#include "measure.hpp"
#include "samebits/samebits.hpp"
// After samebits, which chooses the version of OpenCL.
#include <boost/compute/algorithm/transform.hpp>

#ifdef SAMEBITS_HAS_OPENCV
#include <opencv2/core.hpp>
#include <opencv2/core/ocl.hpp>
#endif
#ifdef SAMEBITS_HAS_ONEDNN
#include <oneapi/dnnl/dnnl.hpp>
#endif

namespace bench {
namespace {

namespace compute = boost::compute;

/// Two inputs and an output, of the size of a large tensor.
template <class T>
struct operands {
  explicit operands(bool on_host, const sb::shape& inner = {}) {
    inputs in(device(), large_bytes());
    for (sb::tensor<T>* x : {&a, &b, &out}) {
      *x = in.random_large<T>(inner);
      if (on_host) *x = sb::tensor<T>(device().download_untyped(x->untyped()));
    }
  }
  sb::tensor<T> a, b, out;
};

/// `tensors` is how many large tensors the peer reads and writes.
void add_peer(const std::string& row, const std::string& peer, double tensors,
              const std::function<activity()>& prepare) {
  add_contest(sb::format("peer/{}/{}", peer, row), 0, [=] {
    const auto bytes = static_cast<s64>(tensors * static_cast<double>(large_bytes()));
    return contest{prepare(), device_copy(bytes), bytes};
  });
}

template <class T, class F>
void add_xtensor(const std::string& row, int tensors, F f) {
  add_peer(row, "xtensor", tensors, [=] {
    return activity{[f, x = operands<T>(true)] {
      const auto flat = [](const sb::tensor<T>& t) {
        const auto size = static_cast<std::size_t>(t.size());
        return xt::adapt(t.data(), size, xt::no_ownership(), std::array{size});
      };
      auto out = flat(x.out);
      const auto a = flat(x.a);
      const auto b = flat(x.b);
      out.assign(xt::cast<T>(f(a, b)));
    }};
  });
}

template <class T>
void add_transform(const std::string& row, int tensors, const std::string& formula) {
  add_peer(row, "Boost.Compute", tensors, [=] {
    const std::string source =
        sb::format("{0} f({0} a, {0} b) { return {1}; }", compute::type_name<T>(), formula);
    const auto f = compute::make_function_from_source<T(T, T)>("f", source);
    const auto run = [f, x = operands<T>(false), queue = device().queue()]() mutable {
      const auto begin = [](const auto& t) { return compute::make_buffer_iterator<T>(t.buffer()); };
      compute::transform(begin(x.a), begin(x.a) + x.a.size(), begin(x.b), begin(x.out), f, queue);
    };
    return activity{run, [] { device().finish(); }};
  });
}

#ifdef SAMEBITS_HAS_OPENCV
template <class Matrix, class T, class F>
activity on_matrices(F f) {
  const operands<T> x(true, {8192});
  const auto copy = [](const sb::tensor<T>& t) {
    Matrix result;
    cv::Mat_<T>(static_cast<int>(t.shape()[0]), 8192, t.data()).copyTo(result);
    return result;
  };
  return {[f, a = copy(x.a), b = copy(x.b), out = copy(x.out)]() mutable { f(a, b, out); },
          cv::ocl::finish};
}

template <class T, class F>
void add_opencv(const std::string& row, int tensors, F f) {
  add_peer(row, "OpenCV Mat", tensors, [=] { return on_matrices<cv::Mat, T>(f); });
  add_peer(row, "OpenCV UMat", tensors, [=] {
    if (!cv::ocl::useOpenCL()) throw std::runtime_error("set OPENCV_OPENCL_DEVICE=:CPU:");
    return on_matrices<cv::UMat, T>(f);
  });
}
#endif

#ifdef SAMEBITS_HAS_ONEDNN
using layout_tag = dnnl::memory::format_tag;
constexpr auto inference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::memory::desc floats(const dnnl::memory::dims& shape, layout_tag layout) {
  return {shape, dnnl::memory::data_type::f32, layout};
}

activity execution(const dnnl::primitive& primitive, const operands<float>& x,
                   const dnnl::memory::desc& in, const dnnl::memory::desc& out) {
  return {[=, stream = dnnl::stream(engine())]() mutable {
    primitive.execute(stream, {{DNNL_ARG_SRC, {in, engine(), x.a.data()}},
                               {DNNL_ARG_DST, {out, engine(), x.out.data()}}});
    stream.wait();
  }};
}

/// In oneDNN's fastest layout, which has blocks of channels as wide as a vector.
activity onednn_lrn() {
  const operands<float> x(true, {96, 56, 56});
  const auto avx512 = static_cast<unsigned>(dnnl::cpu_isa::avx512_core);
  const bool wide = (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & avx512) == avx512;
  const auto in =
      floats({x.a.shape()[0], 96, 56, 56}, wide ? layout_tag::nChw16c : layout_tag::nChw8c);
  constexpr auto across = dnnl::algorithm::lrn_across_channels;
#if DNNL_VERSION_MAJOR < 3
  const dnnl::lrn_forward lrn({{inference, across, in, 5, 1e-4F, 0.75F, 1.F}, engine()});
#else
  const dnnl::lrn_forward lrn({engine(), inference, across, in, in, 5, 1e-4F, 0.75F, 1.F});
#endif
  return execution(lrn, x, in, in);
}

activity onednn_max_pool(layout_tag layout) {
  const operands<float> x(true, {64, 112, 112});
  const auto in = floats({x.a.shape()[0], 64, 112, 112}, layout);
  const auto out = floats({x.a.shape()[0], 64, 55, 55}, layout);
  constexpr auto max = dnnl::algorithm::pooling_max;
#if DNNL_VERSION_MAJOR < 3
  const dnnl::pooling_forward pool(
      {{inference, max, in, out, {2, 2}, {3, 3}, {0, 0}, {0, 0}}, engine()});
#else
  const dnnl::pooling_forward pool(
      {engine(), inference, max, in, out, {2, 2}, {3, 3}, {0, 0}, {0, 0}, {0, 0}});
#endif
  return execution(pool, x, in, out);
}

activity onednn_softmax(s64 length) {
  const operands<float> x(true, {length});
  const auto rows = floats({x.a.shape()[0], length}, layout_tag::nc);
#if DNNL_VERSION_MAJOR < 3
  const dnnl::softmax_forward softmax({{inference, rows, 1}, engine()});
#else
  const dnnl::softmax_forward softmax(
      {engine(), inference, dnnl::algorithm::softmax_accurate, rows, rows, 1});
#endif
  return execution(softmax, x, rows, rows);
}
#endif

}  // namespace

void add_cpu_peer_rows() {
  if ((device().device().type() & CL_DEVICE_TYPE_CPU) == 0) return;
  add_xtensor<u8>("bitwise_not/u8", 2, [](auto& a, auto&) { return ~a; });
  add_xtensor<u8>("subtract/u8", 3, [](auto& a, auto& b) { return a - xt::minimum(a, b); });
  add_xtensor<u8>("multiply/u8", 3, [](auto& a, auto& b) { return a * b * (1.F / 255) + 0.5F; });
  add_xtensor<float>("elementary/exp", 2, [](auto& a, auto&) { return xt::exp(a); });
  add_transform<u8>("bitwise_not/u8", 2, "~a");
  add_transform<u8>("subtract/u8", 3, "a - min(a, b)");
  add_transform<u8>("multiply/u8", 3, "a * b * (1.f / 255) + 0.5f");
  add_transform<float>("elementary/exp", 2, "exp(a)");
#ifdef SAMEBITS_HAS_OPENCV
  add_opencv<u8>("bitwise_not/u8", 2, [](auto& a, auto&, auto& y) { cv::bitwise_not(a, y); });
  add_opencv<u8>("subtract/u8", 3, [](auto& a, auto& b, auto& y) { cv::subtract(a, b, y); });
  add_opencv<u8>("multiply/u8", 3,
                 [](auto& a, auto& b, auto& y) { cv::multiply(a, b, y, 1. / 255); });
  add_opencv<float>("elementary/exp", 2, [](auto& a, auto&, auto& y) { cv::exp(a, y); });
#endif
#ifdef SAMEBITS_HAS_ONEDNN
  add_peer("lrn/56x56", "oneDNN", 2, onednn_lrn);
  add_peer("max_pool/112x112", "oneDNN", 1.24, [] { return onednn_max_pool(layout_tag::nchw); });
  add_peer("max_pool/channels_last", "oneDNN", 1.24,
           [] { return onednn_max_pool(layout_tag::nhwc); });
  add_peer("softmax/1000", "oneDNN", 2, [] { return onednn_softmax(1000); });
  add_peer("softmax/4096", "oneDNN", 2, [] { return onednn_softmax(4096); });
#endif
}

}  // namespace bench
