// What a decoder does for each token: one row times narrow weights, one query over a long cache,
// and work at a length that it has not met before.
#include <memory>
#include <string>
#include <type_traits>

#include "measure.hpp"
#include "samebits/samebits.hpp"

namespace bench {
namespace {

const sb::cpu& one_core() {
  static const sb::cpu host;
  return host;
}

/// One row times SmolLM2's last weights, against the same in float. `widened` makes its operand of
/// the weights.
template <class Row, class Weight, class Widened>
void add_narrow_weights(const std::string& name, int target, Widened widened) {
  for (const bool is_transposed : {false, true}) {
    add_contest(sb::format("cpu/one_row/{}/{}", name, is_transposed ? "nt" : "nn"), target, [=] {
      inputs in(one_core(), 0);
      const auto weights = [&]<class T>(T) {
        return is_transposed ? sb::transpose(in.random<T>({49152, 576}))
                             : in.random<T>({576, 49152});
      };
      using sum = std::conditional_t<sb::integer<Row>, s32, float>;
      const results x = sb::matmul<sum>(in.random<Row>({1, 576}), widened(weights(Weight()), in));
      require_right(one_core(), x);
      return contest{
          evaluation(one_core(), x),
          evaluation(one_core(), sb::matmul(in.random<float>({1, 576}), weights(float()))),
          bytes_of(x)};
    });
  }
}

/// A layer of Llama 3 8B, whose cache is nearly full.
template <class T>
results one_query(inputs& in, s64 keys) {
  const auto cache = [&] {
    return sb::detail::cast_if_needed<float>(in.random<T>({1, 8, keys, 128}));
  };
  const auto count = in.backend().eval(sb::constant(static_cast<s32>(keys - 3)));
  return sb::attention(in.random<float>({1, 32, 1, 128}), cache(), cache(), {.key_counts = count});
}

template <class T>
void add_one_query(const std::string& name) {
  add_row("one_query/" + name, 80,
          [](inputs& in) { return one_query<T>(in, device_is_gpu() ? 65536 : 8192); });
  add_cpu_row("one_query/" + name, 80, [](inputs& in) { return one_query<T>(in, 16384); });
}

/// A softmax over a length that is new at each call, against one that is not.
contest new_lengths(const sb::backend& on) {
  constexpr s64 longest = 1000;
  const auto x = inputs(on, 0).random<float>({2 * longest * longest});
  const auto out = on.empty<float>({4 * longest});
  const auto call = [=, &on](s64 length, s64 pitch) {
    const auto rows =
        sb::slice(sb::reshape(sb::slice(x, 0, 0, 4 * pitch), {4, pitch}), 1, 0, length);
    on.assign(sb::reshape(sb::slice(out, 0, 0, 4 * length), {4, length}),
              sb::softmax(rows * 0.5F, 1));
  };
  require_right(on, sb::softmax(sb::slice(x, 0, 0, 301) * 0.5F, 0));
  const auto finish = [&on] { on.finish(); };
  const auto fresh = [=, calls = std::make_shared<s64>()] {
    ++*calls;
    call(129 + *calls % 190 * 2, 2 * (longest + *calls % (longest * longest / 8)) + 1);
  };
  return {{fresh, finish}, {[=] { call(301, 2001); }, finish}};
}

}  // namespace

void add_decoder_rows() {
  const auto as_they_are = [](const auto& w, inputs&) { return w; };
  add_narrow_weights<float, sb::bfloat16>("bfloat16", 154, as_they_are);
  add_narrow_weights<float, sb::half>("half", 154, as_they_are);
  add_narrow_weights<u8, s8>("int8", 222, as_they_are);
  add_narrow_weights<float, s8>("dequantized", 222, [](const auto& w, inputs& in) {
    return sb::dequantize(w, in.random<float>({49152}), s8{0});
  });
  add_one_query<float>("float");
  add_one_query<sb::half>("half");
  add_contest("cpu/new_length", 0, [] { return new_lengths(one_core()); });
  add_contest("device/new_length", 0, [] { return new_lengths(device()); });
}

}  // namespace bench
