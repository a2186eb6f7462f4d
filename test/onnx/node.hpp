#pragma once

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "samebits/cpu.hpp"

namespace samebits::onnx_test {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using list = std::vector<i64>;
using floats = const expr<float>&;

/// Thrown for a case that samebits cannot express.
struct left_out : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class T>
inline constexpr int onnx_type = onnx::TensorProto::UNDEFINED;
template <>
inline constexpr int onnx_type<bool> = onnx::TensorProto::BOOL;
template <>
inline constexpr int onnx_type<i8> = onnx::TensorProto::INT8;
template <>
inline constexpr int onnx_type<i16> = onnx::TensorProto::INT16;
template <>
inline constexpr int onnx_type<i32> = onnx::TensorProto::INT32;
template <>
inline constexpr int onnx_type<i64> = onnx::TensorProto::INT64;
template <>
inline constexpr int onnx_type<u8> = onnx::TensorProto::UINT8;
template <>
inline constexpr int onnx_type<u16> = onnx::TensorProto::UINT16;
template <>
inline constexpr int onnx_type<u32> = onnx::TensorProto::UINT32;
template <>
inline constexpr int onnx_type<u64> = onnx::TensorProto::UINT64;
template <>
inline constexpr int onnx_type<half> = onnx::TensorProto::FLOAT16;
template <>
inline constexpr int onnx_type<bfloat16> = onnx::TensorProto::BFLOAT16;
template <>
inline constexpr int onnx_type<float> = onnx::TensorProto::FLOAT;
template <>
inline constexpr int onnx_type<double> = onnx::TensorProto::DOUBLE;

template <class Message>
Message read_message(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Message message;
  if (!file || !message.ParseFromIstream(&file)) throw error("cannot read " + path.string());
  return message;
}

/// The elements of an ONNX tensor. Its files hold bfloat16 as uint16.
template <class T>
tensor<T> host_tensor(const onnx::TensorProto& proto) {
  const int type = proto.data_type();
  const shape extents(list(proto.dims().begin(), proto.dims().end()));
  if ((type != onnx_type<T> && !(std::same_as<T, bfloat16> && type == onnx_type<u16>)) ||
      std::ssize(proto.raw_data()) != extents.count() * i64{sizeof(T)}) {
    throw error(proto.name() + " is not a tensor of " +
                std::string(detail::facts(detail::dtype_for<T>).name));
  }
  return cpu().upload(view(reinterpret_cast<const T*>(proto.raw_data().data()), extents));
}

struct output {
  detail::node_ptr value;
  /// Takes the value on the host. Throws unless it is ONNX's, and returns its digest.
  std::function<u64(const detail::array&)> judge;
};

/// A single-node case on one backend.
class node {
 public:
  node(const samebits::backend& on, const onnx::GraphProto& graph,
       const std::filesystem::path& data)
      : on_(on), proto_(graph.node(0)) {
    const auto read = [&](const char* kind, int i) {
      return read_message<onnx::TensorProto>(data / format("{}_{}.pb", kind, i));
    };
    for (int i = 0; i < graph.input_size(); ++i) inputs_[graph.input(i).name()] = read("input", i);
    for (int i = 0; i < graph.output_size(); ++i) outputs_.push_back(read("output", i));
  }

  int input_count() const { return proto_.input_size(); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has(int i) const { return i < input_count() && !proto_.input(i).empty(); }
  int type(int i = 0) const { return input(i).data_type(); }

  /// Input i, on the backend.
  template <class T = float>
  expr<T> in(int i = 0) const {
    return on_.upload(host_tensor<T>(input(i)));
  }

  template <class T>
  tensor<T> on_host(int i) const {
    return host_tensor<T>(input(i));
  }

  const samebits::backend& backend() const { return on_; }

  /// Input i, read as a parameter.
  template <class T>
  T scalar(int i) const {
    return cpu().item(host_tensor<T>(input(i)));
  }

  list ints(int i, const list& otherwise = {}) const {
    if (!has(i)) return otherwise;
    const auto values = host_tensor<i64>(input(i));
    return {values.data(), values.data() + values.size()};
  }

  const onnx::AttributeProto* attribute(std::string_view name) const {
    const auto found = std::ranges::find(proto_.attribute(), name, &onnx::AttributeProto::name);
    return found == proto_.attribute().end() ? nullptr : &*found;
  }

  i64 integer(std::string_view name, i64 otherwise = 0) const {
    return attribute(name) ? attribute(name)->i() : otherwise;
  }

  float real(std::string_view name, float otherwise) const {
    return attribute(name) ? attribute(name)->f() : otherwise;
  }

  std::string text(std::string_view name, const std::string& otherwise) const {
    return attribute(name) ? attribute(name)->s() : otherwise;
  }

  list ints(std::string_view name, const list& otherwise = {}) const {
    const auto* found = attribute(name);
    return found ? list(found->ints().begin(), found->ints().end()) : otherwise;
  }

  /// Names the next output. Floats get ONNX's default tolerance.
  template <class T>
  void give(const expr<T>& result, double tolerance = 1e-3, double absolute = 1e-7) {
    const auto want = host_tensor<T>(outputs_.at(given_.size()));
    given_.push_back({result.untyped(), [=](const detail::array& got) {
                        return judge(tensor<T>(got), want, tolerance, absolute);
                      }});
  }

  const std::vector<output>& given() const { return given_; }

 private:
  const onnx::TensorProto& input(int i) const { return inputs_.at(proto_.input(i)); }

  template <class T>
  static auto number(T x) {
    if constexpr (std::is_arithmetic_v<T>) {
      return +x;
    } else {
      return static_cast<float>(x);
    }
  }

  template <class T>
  static bool close(T got, T want, double tolerance, double absolute) {
    const auto a = number(got), b = number(want);
    if constexpr (std::is_integral_v<T>) {
      return a == b;
    } else {
      if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
      return std::abs(a - b) <= absolute + tolerance * std::abs(b);
    }
  }

  template <class T>
  static u64 judge(const tensor<T>& got, const tensor<T>& want, double tolerance, double absolute) {
    if (got.shape() != want.shape()) {
      throw error(format("the shape is {}, not {}", got.shape().str(), want.shape().str()));
    }
    const T *const a = got.data(), *const b = want.data();
    for (i64 i = 0, count = want.size(); i < count; ++i) {
      if (close(a[i], b[i], tolerance, absolute)) continue;
      throw error(format("element {} is {}, not {}", i, number(a[i]), number(b[i])));
    }
    return digest(got);
  }

  const samebits::backend& on_;
  const onnx::NodeProto& proto_;
  std::map<std::string, onnx::TensorProto> inputs_;
  std::vector<onnx::TensorProto> outputs_;
  std::vector<output> given_;
};

/// How samebits computes an ONNX operator.
using recipe = std::function<void(node&)>;
using recipes = std::map<std::string, recipe>;

/// Calls `f(T{})` for the one of Ts that has this ONNX number.
template <class... Ts>
void with_type(i64 type, const auto& f) {
  if (!((type == onnx_type<Ts> && (f(Ts{}), true)) || ...)) {
    throw error(format("the recipe does not list ONNX's type {}", type));
  }
}

/// The recipe of one output, `f(n, first input)`, for an input of any of Ts.
template <class... Ts>
recipe of(auto f) {
  return [f](node& n) { with_type<Ts...>(n.type(), [&]<class T>(T) { n.give(f(n, n.in<T>())); }); };
}

/// The axes from `first` up to `rank`.
inline list axes_from(i64 first, std::size_t rank) {
  list axes;
  for (i64 axis = first; axis < (first < 0 ? 0 : i64(rank)); ++axis) axes.push_back(axis);
  return axes;
}

/// `x` with `count` more extents of 1 at its end, so that it broadcasts along an earlier axis.
template <class T>
expr<T> followed_by(expr<T> x, i64 count) {
  while (count-- > 0) x = expand_dims(x, -1);
  return x;
}

}  // namespace samebits::onnx_test
