#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "samebits/llm/families/gemma.hpp"
#include "samebits/llm/families/qwen.hpp"
#include "samebits/llm/files/checkpoint.hpp"
#include "samebits/llm/options.hpp"

// From a file's settings to an architecture. A setting that would change the logits, and that we
// do not implement, is refused.

namespace samebits::detail::decoder {

inline const family& family_named(const std::string& name, std::string_view family::*spelling) {
  std::string known;
  for (const family* each : {&llama, &mistral, &qwen2, &qwen3, &gemma3}) {
    if ((each->*spelling).empty()) continue;
    if (each->*spelling == name) return *each;
    known += format("{}{}", known.empty() ? "" : ", ", each->*spelling);
  }
  refuse_file("its family is {}, and we run only {}", in_quotes(name), known);
}

/// Sets the count of layers, and their windows if the list `types` says which have one.
inline void read_layers(architecture& model, const settings& file, const std::string& count,
                        const std::string& types, const std::string& window) {
  constexpr std::int64_t most_layers = 1024;
  if (file.count(count) > most_layers)
    file.refuse(count, format("must be at most {}", most_layers));
  model.windows.resize(static_cast<std::size_t>(file.count(count)));
  const json* const list = file.find(types);
  model.has_listed_windows = list != nullptr && list->is_array();
  if (!model.has_listed_windows) return;
  if (list->size() != model.windows.size()) file.refuse(types, "must have an entry for each layer");
  for (std::size_t i = 0; i < list->size(); ++i) {
    const json& type = (*list)[i];
    if (type == "sliding_attention" || type == true) {
      model.windows[i] = file.count(window);
    } else if (type != "full_attention" && type != false) {
      file.refuse(types, "has a type of layer that we do not run");
    }
  }
}

inline architecture read_gguf_settings(const checkpoint& files) {
  const std::string name = settings(files.config).text("general.architecture");
  const settings file(files.config, name + '.');
  architecture model{.of = &family_named(name, &family::in_gguf), .is_gguf = true};
  if (file.count("expert_count", 0, 0) > 0)
    file.refuse("expert_count", "makes it a mixture of experts, which we do not run");
  if (file.has("attention.causal") && !file.flag("attention.causal"))
    file.refuse("attention.causal", "makes it an encoder, which we do not run");
  model.width = file.count("embedding_length");
  model.hidden_width = file.count("feed_forward_length");
  model.heads = file.count("attention.head_count");
  model.key_heads = file.count("attention.head_count_kv", model.heads);
  model.head_width = file.count("attention.key_length", model.width / model.heads);
  for (const char* key : {"attention.value_length", "rope.dimension_count"}) {
    if (file.count(key, model.head_width) != model.head_width)
      file.refuse(key, "differs from the width of a key");
  }
  model.context = file.count("context_length");
  model.eps = file.real("attention.layer_norm_rms_epsilon");
  read_layers(model, file, "block_count", "attention.sliding_window_pattern",
              "attention.sliding_window");

  const std::string scaling = file.text("rope.scaling.type", "linear");
  if (scaling != "linear" && scaling != "none")
    refuse_file("its rotary scaling is {}, which we do not implement", in_quotes(scaling));
  const float factor =
      file.real(file.has("rope.scaling.factor") ? "rope.scaling.factor" : "rope.scale_linear", 0);
  model.rotations = {
      {file.real("rope.freq_base", 10000), scaling == "linear" && factor > 0 ? factor : 1}};

  const auto table = files.tensors.find("token_embd.weight");
  if (table == files.tensors.end() || table->second.shape.size() != 2)
    refuse_file("it has no matrix \"token_embd.weight\"");
  model.vocabulary = table->second.shape[0];
  model.ties_embeddings = !files.tensors.contains("output.weight");
  model.score_divisor = static_cast<float>(model.head_width);
  if (model.of->configure != nullptr) model.of->configure(model, file);
  return model;
}

inline rotation read_rotation(const json& entries, float base) {
  const settings file(entries);
  const std::string type = file.text(file.has("rope_type") ? "rope_type" : "type", "default");
  if (type != "default" && type != "linear" && type != "llama3")
    refuse_file("its rotary scaling is {}, which we do not implement", in_quotes(type));
  if (file.real("partial_rotary_factor", 1) != 1) file.refuse("partial_rotary_factor", "must be 1");
  rotation made{file.real("rope_theta", base), type == "default" ? 1 : file.real("factor")};
  if (type != "llama3") return made;
  made.original_context = file.real("original_max_position_embeddings");
  made.low_frequency = file.real("low_freq_factor");
  made.high_frequency = file.real("high_freq_factor");
  return made;
}

/// Of a model that also takes images, these are the settings of its text model.
inline const json& text_settings(const json& config) {
  return settings(config).text("model_type") == "gemma3" ? settings(config).object("text_config")
                                                         : config;
}

inline architecture read_folder_settings(const checkpoint& files) {
  const settings whole(files.config);
  if (whole.has("quantization_config"))
    whole.refuse("quantization_config", "asks for a format that we do not read; use a GGUF file");
  const json& entries = text_settings(files.config);
  architecture model{.of = &entries == &files.config
                               ? &family_named(whole.text("model_type"), &family::in_config)
                               : &gemma3};
  const json defaults = json::parse(model.of->defaults);
  const settings file(entries, {}, &defaults);
  const char* const activation = file.has("hidden_activation") ? "hidden_activation" : "hidden_act";
  if (file.has(activation) && file.text(activation) != model.of->activation)
    file.refuse(activation, format("must be {}", model.of->activation));
  if (file.real("partial_rotary_factor", 1) != 1) file.refuse("partial_rotary_factor", "must be 1");
  model.width = file.count("hidden_size");
  model.hidden_width = file.count("intermediate_size");
  model.heads = file.count("num_attention_heads");
  model.key_heads = file.count("num_key_value_heads", model.heads);
  model.head_width = file.count("head_dim", model.width / model.heads);
  model.vocabulary = file.count("vocab_size");
  model.context = file.count("max_position_embeddings");
  model.eps = file.real("rms_norm_eps", 1e-6F);
  model.ties_embeddings = file.flag("tie_word_embeddings");
  read_layers(model, file, "num_hidden_layers", "layer_types", "sliding_window");

  const json& scaling = file.object(file.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  const settings by_type(scaling);
  const float base = file.real("rope_theta", 10000);
  model.rotations = {read_rotation(
      by_type.has("full_attention") ? by_type.object("full_attention") : scaling, base)};
  if (by_type.has("sliding_attention"))
    model.rotations.push_back(read_rotation(by_type.object("sliding_attention"), 10000));
  model.score_divisor = static_cast<float>(model.head_width);
  if (model.of->configure != nullptr) model.of->configure(model, file);
  return model;
}

inline architecture read_architecture(const checkpoint& files) {
  architecture model = files.is_gguf ? read_gguf_settings(files) : read_folder_settings(files);
  if (model.heads % model.key_heads != 0)
    refuse_file("its {} heads cannot share {} heads of keys", model.heads, model.key_heads);
  if (model.head_width == 0 || model.head_width % 2 != 0 ||
      model.head_width > attention_job::widest)
    refuse_file("its heads are {} wide, which must be even, and at most {}", model.head_width,
                attention_job::widest);
  if (model.vocabulary == 0 || model.vocabulary > 1 << 22)
    refuse_file("it has {} tokens, and there may be 1 to 2^22", model.vocabulary);
  return model;
}

/// A GGUF file may name just one, so its control tokens are searched for the usual others.
inline std::vector<llm::token> read_end_tokens(const checkpoint& files, std::int64_t vocabulary) {
  std::vector<llm::token> all;
  const auto add = [&](const json& id) {
    if (id.is_number_integer() && id >= 0 && id < vocabulary) all.push_back(id.get<llm::token>());
  };
  const auto add_each = [&](const json& entries, const char* key) {
    const json* const ids = settings(entries).find(key);
    if (ids != nullptr) std::for_each(ids->begin(), ids->end(), add);
  };
  if (!files.is_gguf) {
    for (const json* entries : {&files.generation, &files.config, &text_settings(files.config)}) {
      if (all.empty()) add_each(*entries, "eos_token_id");
    }
  }
  for (const char* key : {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                          "tokenizer.ggml.eom_token_id"})
    add_each(files.config, key);
  constexpr std::array<std::string_view, 6> usual{"<|im_end|>", "<|endoftext|>",   "<|eot_id|>",
                                                  "<|eom_id|>", "<|end_of_text|>", "<end_of_turn>"};
  if (const json* texts = settings(files.config).find("tokenizer.ggml.tokens");
      texts != nullptr && texts->is_array()) {
    for (std::size_t id = 0; id < texts->size(); ++id) {
      const auto* text = (*texts)[id].get_ptr<const std::string*>();
      if (text != nullptr && std::find(usual.begin(), usual.end(), *text) != usual.end()) add(id);
    }
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace samebits::detail::decoder
