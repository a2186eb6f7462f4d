#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "samebits/core/dtype.hpp"
#include "samebits/core/error.hpp"
#include "samebits/ops/quantized/formats.hpp"

// GGUF files of language models with seeded weights, for the tests and the benchmarks. They are the
// same bytes on every machine.

namespace seeded {

namespace sb = samebits;

/// The numbers of GGUF's types.
enum type : std::uint8_t {
  f32 = 0,
  f16 = 1,
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  bf16 = 30
};

struct model {
  std::string family = "llama";
  std::int64_t layers = 2;
  std::int64_t width = 256;
  std::int64_t hidden_width = 768;
  std::int64_t heads = 4;
  std::int64_t key_heads = 2;
  std::int64_t head_width = 64;
  std::int64_t vocabulary = 300;
  std::int64_t context = 4096;
  type of_most = q4_0;
  type of_some = of_most;  ///< The values' and the last matrix of every other layer.
  type of_head = of_most;
};

/// A file in the making, whose settings and tensors a test may still change.
class gguf_file {
 public:
  struct tensor {
    type is;
    std::vector<std::int64_t> shape;
  };

  std::map<std::string, std::variant<std::uint32_t, float, std::string, std::vector<std::int32_t>,
                                     std::vector<float>, std::vector<std::string>>>
      settings;
  std::map<std::string, tensor> tensors;
  std::int64_t alignment = 32;

  explicit gguf_file(const model& m) {
    settings["general.architecture"] = m.family;
    const auto set = [&](const char* key, std::int64_t n) {
      settings[m.family + '.' + key] = static_cast<std::uint32_t>(n);
    };
    set("block_count", m.layers);
    set("embedding_length", m.width);
    set("feed_forward_length", m.hidden_width);
    set("attention.head_count", m.heads);
    set("attention.head_count_kv", m.key_heads);
    set("attention.key_length", m.head_width);
    set("context_length", m.context);
    settings[m.family + ".attention.layer_norm_rms_epsilon"] = 1e-5F;
    settings[m.family + ".rope.freq_base"] = 5e5F;
    if (m.family == "gemma3") {
      set("attention.sliding_window", 70);
      set("attention.sliding_window_pattern", 2);
    } else {
      tensors["output.weight"] = {m.of_head, {m.vocabulary, m.width}};
    }
    tensors["token_embd.weight"] = {m.of_most, {m.vocabulary, m.width}};
    tensors["output_norm.weight"] = {f32, {m.width}};
    for (std::int64_t i = 0; i < m.layers; ++i) add_layer(m, i);
  }

  /// Three control tokens, the bytes, and words of letters. There must be at least 259.
  void add_vocabulary(std::int64_t size) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::vector<std::string> tokens{"<unk>", "<s>", "</s>"};
    std::vector<std::int32_t> kinds{2, 3, 3};
    for (std::size_t i = 0; i < 256; ++i)
      tokens.push_back(std::string("<0x") + digits[i / 16] + digits[i % 16] + '>');
    kinds.resize(tokens.size(), 6);
    for (std::int64_t i = 1; std::ssize(tokens) < size; ++i) {
      std::string& word = tokens.emplace_back(i % 2 == 1 ? "\xE2\x96\x81" : "");  // a space
      for (std::int64_t rest = i / 2; rest-- > 0; rest /= 26)
        word += static_cast<char>('a' + rest % 26);
    }
    kinds.resize(tokens.size(), 1);
    settings["tokenizer.ggml.model"] = "llama";
    settings["tokenizer.ggml.scores"] = std::vector<float>(tokens.size());
    settings["tokenizer.ggml.tokens"] = std::move(tokens);
    settings["tokenizer.ggml.token_type"] = std::move(kinds);
    settings["tokenizer.ggml.bos_token_id"] = 1U;
    settings["tokenizer.ggml.eos_token_id"] = 2U;
    settings["tokenizer.chat_template"] =
        "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}<s>assistant:";
  }

  void save(const std::filesystem::path& path) const {
    std::ofstream file(path, std::ios::binary);
    file << padded(header());
    for (const auto& [name, x] : tensors) file << padded(contents(name, x));
    if (!file.flush()) throw sb::error("cannot write " + path.string());
  }

 private:
  void add_layer(const model& m, std::int64_t i) {
    const auto add = [&](const char* name, tensor x) {
      tensors[sb::format("blk.{}.{}", i, name)] = std::move(x);
    };
    const type finer = i % 2 == 0 ? m.of_some : m.of_most;
    const std::int64_t of_queries = m.heads * m.head_width;
    const std::int64_t of_keys = m.key_heads * m.head_width;
    add("attn_norm.weight", {f32, {m.width}});
    add("attn_q.weight", {m.of_most, {of_queries, m.width}});
    add("attn_k.weight", {m.of_most, {of_keys, m.width}});
    add("attn_v.weight", {finer, {of_keys, m.width}});
    add("attn_output.weight", {m.of_most, {m.width, of_queries}});
    add("ffn_norm.weight", {f32, {m.width}});
    add("ffn_gate.weight", {m.of_most, {m.hidden_width, m.width}});
    add("ffn_up.weight", {m.of_most, {m.hidden_width, m.width}});
    add("ffn_down.weight", {finer, {m.width, m.hidden_width}});
    if (m.family == "qwen2") {
      add("attn_q.bias", {f32, {of_queries}});
      for (const char* name : {"attn_k.bias", "attn_v.bias"}) add(name, {f32, {of_keys}});
    }
    if (m.family == "qwen3" || m.family == "gemma3") {
      for (const char* name : {"attn_q_norm.weight", "attn_k_norm.weight"})
        add(name, {f32, {m.head_width}});
    }
    if (m.family == "gemma3") {
      for (const char* name : {"post_attention_norm.weight", "post_ffw_norm.weight"})
        add(name, {f32, {m.width}});
    }
  }

  template <class T>
  static std::string bytes_of(T x) {
    return {reinterpret_cast<const char*>(&x), sizeof x};
  }
  static std::string bytes_of(const std::string& text) {
    return bytes_of(std::uint64_t{text.size()}) + text;
  }

  template <class T>
  static std::string bytes_of(const std::vector<T>& list) {
    std::string all = bytes_of(type_of(T())) + bytes_of(std::uint64_t{list.size()});
    for (const T& x : list) all += bytes_of(x);
    return all;
  }

  /// The numbers of the types of settings.
  static std::uint32_t type_of(std::uint32_t /*x*/) { return 4; }
  static std::uint32_t type_of(std::int32_t /*x*/) { return 5; }
  static std::uint32_t type_of(float /*x*/) { return 6; }
  static std::uint32_t type_of(const std::string& /*x*/) { return 8; }
  template <class T>
  static std::uint32_t type_of(const std::vector<T>& /*x*/) {
    return 9;
  }

  std::string padded(std::string bytes) const {
    bytes.resize(
        static_cast<std::size_t>(sb::detail::round_up(std::int64_t{std::ssize(bytes)}, alignment)));
    return bytes;
  }

  static std::int64_t size_of(const tensor& x) {
    const std::int64_t count = x.shape[0] * (x.shape.size() > 1 ? x.shape[1] : 1);
    const sb::detail::gguf_format* const of = sb::detail::find_gguf_format(x.is);
    return of != nullptr ? count / of->format.group * of->group_bytes()
                         : count * (x.is == f32 ? 4 : 2);
  }

  std::string header() const {
    std::string made = "GGUF" + bytes_of(3U) + bytes_of(std::uint64_t{tensors.size()}) +
                       bytes_of(std::uint64_t{settings.size()});
    for (const auto& [key, value] : settings) {
      made += bytes_of(key);
      made += std::visit([](const auto& x) { return bytes_of(type_of(x)) + bytes_of(x); }, value);
    }
    std::int64_t offset = 0;
    for (const auto& [name, x] : tensors) {
      made += bytes_of(name) + bytes_of(static_cast<std::uint32_t>(x.shape.size()));
      for (auto extent = x.shape.rbegin(); extent != x.shape.rend(); ++extent)
        made += bytes_of(*extent);
      made += bytes_of(std::uint32_t{x.is}) + bytes_of(offset);
      offset += sb::detail::round_up(size_of(x), alignment);
    }
    return made;
  }

  /// Random bytes, but for the floats among them. Those keep a product about as large as its input.
  static std::string contents(const std::string& name, const tensor& x) {
    std::string bytes(static_cast<std::size_t>(size_of(x)) + 8, 0);
    std::uint64_t state = 0;
    for (const char letter : name) state = state * 131 + static_cast<unsigned char>(letter);
    for (std::size_t at = 0; at + 8 <= bytes.size(); at += 8) {
      std::uint64_t bits = state += 0x9e3779b97f4a7c15;
      bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
      bits ^= bits >> 32;
      std::memcpy(&bytes[at], &bits, 8);
    }
    bytes.resize(bytes.size() - 8);

    const float size = x.shape.size() > 1 ? 2 / std::sqrt(static_cast<float>(x.shape[1])) : 0.5F;
    const auto fraction = [&](std::size_t at) {
      return static_cast<float>(static_cast<std::int8_t>(bytes[at])) / 128;
    };
    const auto put = [&](std::size_t at, auto value) {
      std::memcpy(&bytes[at], &value, sizeof value);
    };
    const sb::detail::gguf_format* const of = sb::detail::find_gguf_format(x.is);
    if (of == nullptr) {
      const float centre = name.ends_with("norm.weight") || name == "rope_freqs.weight" ? 1 : 0;
      std::vector<std::uint16_t> narrow;
      for (int level = -128; level < 128; ++level) {
        const float value = static_cast<float>(level) / 128 * size;
        narrow.push_back(x.is == f16 ? sb::detail::to_bits(sb::half(value))
                                     : sb::detail::to_bits(sb::bfloat16(value)));
      }
      for (std::size_t at = 0; at < bytes.size(); at += x.is == f32 ? 4 : 2)
        x.is == f32 ? put(at, fraction(at) * size + centre)
                    : put(at, narrow[static_cast<unsigned char>(bytes[at])]);
      return bytes;
    }
    const auto middle = static_cast<float>(1 << (of->format.bits - 1));
    const float step = of->format.group > 32 ? 32 : 1;
    for (std::size_t at = x.is == q6_k ? 208 : 0,
                     each = static_cast<std::size_t>(of->group_bytes());
         at < bytes.size(); at += each) {
      const float scale = fraction(at) * size * 2 / middle / step;
      put(at, sb::half(scale));
      if (of->format.has_offsets()) put(at + 2, sb::half(scale * (step > 1 ? middle : -middle)));
    }
    return bytes;
  }
};

}  // namespace seeded
