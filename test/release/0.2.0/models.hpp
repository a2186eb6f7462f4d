#pragma once

#include <samebits/dynamic.hpp>
#include <samebits/onnx.hpp>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "digests.hpp"

// Run-time dtypes and ONNX sessions, as the release's manual has them.

namespace released {

inline sb::any_tensor centre(const sb::backend& b, const sb::any_tensor& x,
                             std::string_view dtype) {
  const sb::any_expr y = sb::cast(x, sb::any_dtype::named(dtype));
  return b.eval(y - sb::min(y, {-1}, sb::keepdims));
}

inline std::vector<sb::any_tensor> totals(const sb::backend& b,
                                          const std::vector<sb::any_tensor>& xs) {
  std::vector<sb::any_info> inputs;
  for (const sb::any_tensor& x : xs) inputs.push_back({x.dtype(), x.shape()});
  const sb::any_program program(b, inputs, [](std::vector<sb::any_expr> ys) {
    for (sb::any_expr& y : ys) y = sb::sum(y);
    return ys;
  });
  return program.run(xs);
}

inline u64 use_run_time_dtypes(inputs& in) {
  const any_tensor x = in.on().eval(in.moderate<float>({3, 40}));
  const std::vector<any_tensor> sums = totals(in.on(), {x, centre(in.on(), x, "half")});
  return in.digest_of(sums[0].as<float>(), sums[1].as<half>());
}

/// logits = LayerNormalization(pixels + RandomNormalLike(pixels), gain), of float[batch, 3]
inline constexpr char model_bytes[] =
    "\10\10\72\274\1\12\37\12\6pixels\22\1n\42\20RandomNormalLike\72\0\12\25\12\6pixels\12\1n\22"
    "\1x\42\3Add\72\0\12\47\12\1x\12\4gain\22\6logits\42\22LayerNormalization\72\0\22\1g\52\30\10"
    "\3\20\1\42\14\0\0\200\77\0\0\0\100\0\0\100\100B\4gainZ\35\12\6pixels\22\23\12\21\10\1\22\15"
    "\12\7\22\5batch\12\2\10\3b\35\12\6logits\22\23\12\21\10\1\22\15\12\7\22\5batch\12\2\10\3B\4"
    "\12\0\20\22";

inline u64 use_a_session(inputs& in) {
  const auto net = onnx::session::from_bytes(in.on(), {model_bytes, sizeof model_bytes - 1});
  const onnx::named_tensors given{{"pixels", in.on().eval(in.moderate<float>({2, 3}))}};
  const auto first = net.run(given).at("logits").as<float>();
  const auto second = net.run(given, {.seed = 5}).at("logits").as<float>();
  const onnx::model_info& info = net.info();
  if (info.inputs.size() != 1 || info.outputs.size() != 1 || info.opset != 18 ||
      net.plans_made() != 1)
    throw std::runtime_error("the session misdescribes its model");
  return in.digest_of(first, second);
}

inline constexpr program models[] = {
    {"run-time dtypes", use_run_time_dtypes, 0x4a04288cc666f131},
    {"an ONNX session", use_a_session, 0xaedcc0bb39ad7a2d},
};

}  // namespace released
