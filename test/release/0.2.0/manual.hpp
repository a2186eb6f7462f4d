#pragma once

#include <unistd.h>

#include <filesystem>
#include <samebits/npy.hpp>
#include <samebits/samebits.hpp>
#include <tuple>

#include "digests.hpp"

// The functions of the release's manual, and the digests that they had.

namespace released {

// An (H, W, 3) image goes into one slot of an (N, 3, H, W) batch, in one kernel.
inline void put(const sb::backend& b, sb::tensor<sb::half> batch, int slot,
                sb::tensor<std::uint8_t> rgb) {
  const auto planes = sb::cast<float>(sb::transpose(rgb, {2, 0, 1})) / 255.f;
  b.assign(sb::slice(batch, 0, slot, slot + 1), sb::cast<sb::half>(planes));
}

inline sb::expr<float> standardize(sb::expr<float> rows) {
  const auto centred = rows - sb::mean(rows, {-1}, sb::keepdims);
  return centred / sb::sqrt(sb::variance(rows, {-1}, sb::keepdims));
}

inline void step(const sb::backend& b, sb::tensor<float> w, sb::tensor<float> speed,
                 sb::expr<float> slope) {
  const auto faster = speed * 0.9f + slope;
  b.assign(std::tie(w, speed), std::tuple(w - faster * 0.01f, faster));
}

inline void classify(const sb::backend& b, sb::tensor<float> logits,
                     sb::tensor<std::int64_t> best) {
  const auto head = [](auto x) { return std::tuple(sb::softmax(x, 1), sb::argmax(x, 1)); };
  b.configure(head, sb::info<float>{logits.shape()}).run({logits, best}, logits);
}

// One kernel: the rows are read once, and nothing is stored between the operators.
inline sb::expr<float> embed(sb::expr<float> table, sb::expr<std::int32_t> tokens) {
  return sb::layer_norm(sb::take(table, tokens, 0), {-1}, 1e-5f);
}

// Draws one of the 50 likeliest tokens, by its probability.
inline sb::expr<std::int64_t> sample(sb::expr<float> logits, std::uint64_t seed) {
  const auto [best, tokens] = sb::top_k(logits, 50, 0);
  const auto shares = sb::cumsum(sb::softmax(best, 0), 0, {.exclusive = true});
  return sb::take(tokens, sb::sum(shares <= sb::random_uniform({}, seed)) - 1, 0);
}

// One kernel, which reads the weights, (outputs, inputs), as bytes.
inline sb::expr<float> linear(sb::expr<float> x, sb::expr<std::int8_t> w, sb::expr<float> scales,
                              sb::expr<float> bias) {
  return sb::gelu(sb::matmul(x, sb::dequantize(sb::transpose(w), scales, 0)) + bias);
}

// Channels last is a transposed view.
inline sb::expr<float> layer(sb::expr<float> nhwc, sb::expr<float> w, sb::expr<float> bias) {
  const auto y =
      sb::conv(sb::transpose(nhwc, {0, 3, 1, 2}), w, {.before = {1, 1}, .after = {1, 1}});
  return sb::relu(sb::transpose(y, {0, 2, 3, 1}) + bias);
}

using u8 = std::uint8_t;

inline sb::expr<u8> thumbnail(sb::expr<u8> picture) {  // (height, width, 3)
  return sb::resize(picture,
                    {.axes = {0, 1}, .size = {120, 160}, .antialias = sb::antialiasing::pillow});
}

inline sb::expr<float> doubled(sb::expr<float> nchw) {
  return sb::resize(nchw, {.scales = {2, 2}, .mode = sb::interpolation::nearest});
}

// The power at each frequency of each row.
inline sb::expr<float> spectrum(sb::expr<float> frames) {
  const auto z = sb::rfft(frames, -1);
  return sb::sum(z * z, {-1});
}

// One kernel, which stores no random number.
inline sb::expr<float> noisy(sb::expr<float> x, std::uint64_t step) {
  return x + 0.1f * sb::random_normal(x.shape(), 42, step);
}

inline u64 use_the_guide(inputs& in) {
  const backend& b = in.on();
  const auto batch = b.eval(full<half>({2, 3, 4, 5}, 0));
  put(b, batch, 1, b.eval(in.any<u8>({4, 5, 3})));
  const auto w = b.eval(in.moderate<float>({3, 7}));
  const auto speed = b.eval(in.moderate<float>({3, 7}));
  step(b, w, speed, standardize(w));
  const auto best = b.empty<std::int64_t>({3});
  classify(b, w, best);

  const auto file = std::filesystem::temp_directory_path() / format("released-{}.npy", getpid());
  save_npy(file, w);
  const auto loaded = b.upload(load_npy<float>(file));
  std::filesystem::remove(file);
  return in.digest_of(batch, loaded, speed, best);
}

inline u64 use_a_language_models_layers(inputs& in) {
  const auto table = in.moderate<float>({9, 16});
  const auto x = embed(table, in.any<std::int32_t>({3}) % 9);
  const auto w = in.any<std::int8_t>({60, 16});
  const auto scales = in.moderate<float>({60});
  const auto logits = linear(x, w, scales * 0.001F, scales);
  return in.digest_of(logits, sample(reshape(slice(logits, 0, 0, 1), {60}), 7));
}

inline u64 use_pictures_and_signals(inputs& in) {
  const auto x = in.moderate<float>({1, 4, 6, 2});
  const auto y = layer(x, in.moderate<float>({3, 2, 3, 3}), constant(0.5F));
  return in.digest_of(thumbnail(in.any<u8>({130, 170, 3})), doubled(y), spectrum(noisy(x, 3)));
}

inline constexpr program examples[] = {
    {"the guide", use_the_guide, 0xe75ff867a8df80c2},
    {"a language model's layers", use_a_language_models_layers, 0xbb95365278dbcab5},
    {"pictures and signals", use_pictures_and_signals, 0xf5b669edef048594},
};

}  // namespace released
