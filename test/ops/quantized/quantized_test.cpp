// What quantized weights mean. python/tests/quantized_test.py has the `gguf` package judge them
// too.
#include <cmath>
#include <limits>

#include "harness/formulas.hpp"
#include "harness/quantized_files.hpp"
#include "samebits/samebits.hpp"

using namespace test;
using host::noise;
using sb::gguf_type;
using sb::quantized_weights;

namespace {

/// One row, which starts with these bytes, and is filled up with `rest`.
quantized_weights row_of(gguf_type type, std::vector<u8> bytes, u8 rest) {
  const sb::detail::gguf_format& of = *sb::detail::find_gguf_format(static_cast<int>(type));
  bytes.resize(static_cast<std::size_t>(of.group_bytes()), rest);
  return quantized_weights::from_gguf(cpu(), type, std::as_bytes(std::span(bytes)),
                                      {1, of.format.group});
}

float dot(float each, const quantized_weights& w) {
  return cpu().item(sb::quantized_matmul(sb::constant(each, {w.shape()[1]}), w));
}

}  // namespace

TEST_CASE("blocks of GGUF have their values") {
  const auto nibbles = sb::dequantize(row_of(gguf_type::q4_0, {0x00, 0x38, 0xf0, 0x29}, 0x88));
  const auto steps = sb::dequantize(row_of(gguf_type::q4_k,
                                           {0x00, 0x3c, 0x00, 0x38, 0x41, 0x82, 0xc3, 0x04, 0x85,
                                            0x46, 0x07, 0xc8, 0x21, 0x43, 0x65, 0x87},
                                           0x21));
  const auto least = sb::dequantize(row_of(gguf_type::q8_0, {0x01, 0x00}, 127));
  check(
      {{"Q4_0", sb::take(nibbles, tensor<s32>({0, 1, 16, 17}), 1),
        tensor<float>({-4, 0.5, 3.5, -3}, {1, 4})},
       {"Q4_K", sb::slice(steps, 1, 0, 256, 32),
        tensor<float>({-1.5, 1, -0.5, 4, 0, 60, 50, -14}, {1, 8})},
       {"a subnormal scale", sb::slice(least, 1, 0, 1), tensor<float>({127 * 0x1p-24F}, {1, 1})}});
}

TEST_CASE("ONNX's last block may be short") {
  const auto w = quantized_weights::from_onnx(
      cpu(), {.bits = 4, .block_size = 16}, {2, 40}, tensor(std::vector<u8>(48, 0x99)),
      tensor(std::vector<float>(6, 1)), tensor<u8>({0x21, 0x03, 0x54, 0x06}));
  const auto wanted = tensor<float>({288, 168});
  check({{"sums", sb::sum(sb::dequantize(w), {1}), wanted},
         {"product", sb::quantized_matmul(sb::ones<float>({40}), w), wanted}});
}

TEST_CASE("no scale or sum of a row passes through half") {
  const auto ones = row_of(gguf_type::q8_0, {0x00, 0x3c}, 1);
  const auto ones_by_offset = row_of(gguf_type::q4_1, {0x00, 0x00, 0x00, 0x3c}, 0);
  for (const quantized_weights& w : {ones, ones_by_offset}) {
    for (const float each : {3000.F, 1e30F, 1e-30F})
      CHECK(std::abs(dot(each, w) / (32 * each) - 1) < 1e-6);
    CHECK(dot(1e-38F, w) == 0);
    CHECK(std::isnan(dot(std::numeric_limits<float>::infinity(), w)));
  }
  CHECK(std::isnan(dot(1, row_of(gguf_type::q8_0, {0x00, 0x7c}, 1))));
}

TEST_CASE("a product is as near to that of the dequantized weights as its rounding allows") {
  for (unsigned kind = 0; kind < quantized_file::kinds; ++kind) {
    const quantized_file file(kind, 45, 1090, kind);
    const auto w = file.on(cpu());
    const auto floats = sb::transpose(sb::cast<double>(cpu().eval(sb::dequantize(w))));
    INFO(file.name);

    // Rows of bytes whose every block reaches 127 are not rounded at all.
    const auto bytes = generate<float>({3, file.shape[1]},
                                       [](s64 i) { return i % 2 == 0 ? 127 : i * 37 % 255 - 127; });
    for (const auto& [x, limit] :
         {std::pair(bytes, 1e-6), std::pair(noise<float>(bytes.shape()), 1e-2)}) {
      const auto exact = sb::matmul(sb::cast<double>(x), floats);
      const auto error = sb::cast<double>(sb::quantized_matmul(x, w)) - exact;
      CHECK(cpu().item(sb::sqrt(sb::sum(error * error) / sb::sum(exact * exact))) < limit);
    }
  }
}

TEST_CASE("weights take the bytes that they have in a GGUF file") {
  for (unsigned kind = 0; kind < quantized_file::gguf_kinds; ++kind) {
    const quantized_file file(kind, 64, 512, 1);
    CHECK(file.on(cpu()).bytes() == std::ssize(file.bytes));
  }
}

TEST_CASE("a result depends on its own row and column alone") {
  const quantized_file file(6, 70, 1024, 1);
  const auto x = noise<float>({2, 25, 1024});
  const auto all = cpu().eval(sb::quantized_matmul(x, file.on(cpu())));
  const auto last_rows = std::as_bytes(std::span(file.bytes)).last(file.bytes.size() / 70 * 3);
  const auto few = quantized_weights::from_gguf(cpu(), gguf_type::q5_k, last_rows, {3, 1024});
  const auto one_row = [](const auto& y) { return sb::slice(sb::slice(y, 0, 1, 2), 1, 7, 8); };
  check({{"a corner", sb::quantized_matmul(one_row(x), few),
          cpu().eval(sb::slice(one_row(all), 2, 67, 70))}});
}

TEST_CASE("operands may be views, constants, 16-bit floats and frozen") {
  const quantized_file file(0, 64, 64, 1);
  const auto w = file.on(cpu());
  const auto x = noise<float>({64, 65});
  const auto row = sb::slice(sb::slice(x, 0, 1, 2), 1, 0, 64);
  const auto y = sb::quantized_matmul(row, w);
  check({{"transposed", sb::transpose(sb::quantized_matmul(sb::transpose(x), w))},
         {"a column", sb::quantized_matmul(sb::transpose(sb::slice(x, 1, 3, 4)), w)},
         {"an unaligned row", y},
         {"twice", sb::quantized_matmul(y * 2, w) + y * 2},
         {"a norm with one gain", sb::quantized_matmul(sb::rms_norm(row, {-1}, 1e-6F, 2.F), w)},
         {"a norm of each element", sb::quantized_matmul(sb::rms_norm(row, {0}, 1e-6F, row), w)},
         {"beside fixed16", sb::quantized_matmul(sb::transpose(x), w) +
                                sb::matmul(sb::transpose(x), sb::slice(x, 1, 0, 64), sb::fixed16)},
         {"half", sb::quantized_matmul(noise<sb::half>({3, 64}), w)},
         {"no rows", sb::quantized_matmul(noise<float>({0, 64}), w)}});
  for (const sb::backend* on : backends()) {
    const auto frozen = on->freeze(row);
    const auto own = file.on(*on);
    const auto f = on->configure(
        [&](auto z) { return sb::quantized_matmul(frozen, own) + sb::quantized_matmul(z, own); },
        sb::info<float>{{1, 64}});
    const auto out = on->empty<float>({1, 64});
    f.run(out, on->upload(row));
    check_same_bits("frozen", downloaded(*on, out), cpu().eval(y + y));
  }
}

TEST_CASE("rows of quantized weights are looked up as by take", "[flushing]") {
  const auto ids = tensor<s32>({40, 0, -1, 31, 32, 40}, {2, 3});
  for (const unsigned kind : {3U, 6U, 7U, 10U}) {
    const auto w = quantized_file(kind, 41, 300, 1).on(cpu());
    check({{"rows", sb::dequantize(w, ids),
            cpu().eval(sb::take(cpu().eval(sb::dequantize(w)), ids, 0))}});
    CHECK_THROWS_WITH(cpu().eval(sb::dequantize(w, ids + 1)), mentions("41"));
  }
}

TEST_CASE("weights that do not fit are refused") {
  const std::vector<std::byte> bytes(36);
  const auto gguf = [&](gguf_type type, const sb::shape& extents) {
    return quantized_weights::from_gguf(cpu(), type, bytes, extents);
  };
  CHECK_THROWS_WITH(gguf(gguf_type::q4_0, {3, 32}), mentions("takes 54 bytes, but there are 36"));
  CHECK_THROWS_WITH(gguf(gguf_type::q4_k, {1, 64}), mentions("Q4_K's blocks of 256"));
  CHECK_THROWS_WITH(gguf(gguf_type::q4_0, {64}), mentions("(outputs, inputs)"));
  CHECK_THROWS_WITH(gguf(gguf_type{10}, {1, 64}), mentions("10 is no gguf_type"));
  CHECK_THROWS_WITH(sb::quantized_matmul(sb::ones<float>({2}), gguf(gguf_type::q4_0, {2, 32})),
                    mentions("(2) and (2, 32) do not fit"));

  const auto levels = tensor(std::vector<u8>(16));
  const auto onnx = [&](sb::onnx_blocks blocks, const sb::any_tensor& scales) {
    return quantized_weights::from_onnx(cpu(), blocks, {1, 32}, levels, scales);
  };
  CHECK_THROWS_WITH(onnx({.bits = 3}, tensor<float>({1})), mentions("4 or 8 bits"));
  CHECK_THROWS_WITH(onnx({.block_size = 24}, tensor<float>({1})), mentions("power of two"));
  CHECK_THROWS_WITH(onnx({.bits = 8}, tensor<float>({1})), mentions("needs 32 bytes of levels"));
  CHECK_THROWS_WITH(onnx({}, tensor<float>({1, 2})), mentions("needs 1 scales"));
  CHECK_THROWS_WITH(onnx({}, tensor<double>({1})), mentions("the scales are"));
}
