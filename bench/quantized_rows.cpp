// Products with quantized weights, against our float product of the same weights.
#include <cstddef>
#include <string>
#include <vector>

#include "measure.hpp"
#include "samebits/quantized.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

constexpr s64 terms = 4096;

/// No byte reaches 64, so every scale is finite.
sb::quantized_weights seeded_weights(const sb::backend& on, const sb::detail::gguf_format& of,
                                     s64 columns) {
  std::vector<std::byte> bytes(
      static_cast<std::size_t>(columns * terms / of.format.group * of.group_bytes()));
  for (u32 state = 1; std::byte & x : bytes) x = std::byte((state = state * 69069 + 1) >> 26);
  return sb::quantized_weights::from_gguf(on, of.type, bytes, {columns, terms});
}

void add_rows(const std::string& name, const sb::backend& on, s64 columns) {
  using enum sb::gguf_type;
  for (const sb::gguf_type type : {q4_0, q4_k, q6_k, q8_0}) {
    const sb::detail::gguf_format& of = *sb::detail::find_gguf_format(static_cast<s64>(type));
    for (const s64 rows : {1, 8, 512}) {
      const std::string row = sb::format("{}/quantized/{}/{}", name, of.name, rows);
      add_contest(row, 0, [=, &on, &of] {
        const sb::quantized_weights w = seeded_weights(on, of, columns);
        const sb::tensor<float> x = inputs(on, 0).random<float>({rows, terms});
        require_right(on, sb::quantized_matmul(x.on_device() ? x : sb::slice(x, 0, 0, 2), w));
        const sb::tensor<float> floats = on.eval(sb::transpose(sb::dequantize(w)));
        contest sides{evaluation(on, sb::quantized_matmul(x, w)),
                      evaluation(on, sb::matmul(x, floats)), w.bytes()};
        sides.facts["operations"] = 2 * static_cast<double>(rows * terms * columns);
        return sides;
      });
    }
  }
}

}  // namespace

void add_quantized_rows() {
  add_rows("device", device(), device_is_gpu() ? 14336 : 4096);
  add_rows("cpu", all_cores(), 4096);
}

}  // namespace bench
