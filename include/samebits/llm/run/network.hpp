#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "samebits/llm/families/layer.hpp"
#include "samebits/llm/run/key_cache.hpp"
#include "samebits/llm/run/rotary.hpp"
#include "samebits/support/bounded_cache.hpp"

namespace samebits::detail::decoder {

/// Takes a batch through the embedding, the layers and the head. Each of those is a program, which
/// is traced for the batch's sizes and kept. Layers that are alike share theirs, so a batch of new
/// sizes costs the planning of about one layer.
class network {
 public:
  /// It names and checks every weight, and loads none.
  network(const backend& on, const architecture& model, weight_store& store, const key_cache& cache)
      : on_(on),
        model_(model),
        store_(store),
        cache_(cache),
        stem_(stem_of(model, store)),
        table_(weight_reader(store, model, stem_).table(embedding)) {
    const batch_shape one_token{
        .tokens = 1, .singles = 1, .pages_of_single = 1, .prompts = {}, .wanted = 1};
    const array indices{nullptr, layout::dense({one_token.wanted_at() + 1}), dtype::s32};
    for (std::size_t i = 0; i < model.windows.size(); ++i) {
      part made{trace_layer(i, one_token, indices).weights};
      const auto alike = std::find_if(layers_.begin(), layers_.end(), [&](const part& other) {
        return model.windows[other.first_alike] == model.windows[i] && other.is_like(made);
      });
      made.first_alike = alike != layers_.end() ? alike->first_alike : i;
      layers_.push_back(std::move(made));
    }
    head_.weights = trace_head(one_token, indices).weights;
    for (const rotation& turn : model.rotations) {
      expr<float> frequencies = frequencies_of(turn, model.head_width);
      if (frequencies_.empty() && store.has(divisors))
        frequencies /= weight_store::floats_of(store.stored(divisors, frequencies.shape()));
      frequencies_.push_back(on.upload(cpu().eval(frequencies)));
    }
  }

  /// Puts the batch's keys in the cache, and gives the logits that it wants, on the backend.
  array run(const batch& given) {
    const batch_shape& sizes = given.sizes;
    const array indices = on_.upload(given.indices).untyped();
    const std::vector<array> start =
        run_once(program_for(named(embedding_part, indices) << sizes.tokens,
                             [&] { return trace_embedding(sizes, indices); }),
                 {&indices});

    std::vector<array> outs{on_.empty<float>(start[0].shape()).untyped(), {}};
    array x = start[0];
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      interruption::point();
      outs[1] = cache_.of_layer(i).untyped();
      key identity = named(static_cast<std::int64_t>(layers_[i].first_alike), indices)
                     << outs[1].shape();
      sizes.describe(identity);
      const array& angles = model_.windows[i] > 0 ? start.back() : start[1];
      program_for(identity, [&] {
        return trace_layer(i, sizes, indices);
      })->run(outs, layers_[i].after({&x, &indices, &angles, &outs[1]}), {});
      std::swap(x, outs[0]);
    }
    if (sizes.wanted == 0) return {};
    return run_once(program_for(named(head_part, indices) << sizes.tokens << sizes.wanted,
                                [&] { return trace_head(sizes, indices); }),
                    head_.after({&x, &indices}))[0];
  }

 private:
  using shared_program = std::shared_ptr<const program>;

  static constexpr std::int64_t embedding_part = -1;
  static constexpr std::int64_t head_part = -2;
  static constexpr weight_name embedding{"token_embd", "model.embed_tokens"};

  /// A GGUF file has Llama 3's scaling as these, which divide the frequencies.
  static constexpr const char* divisors = "rope_freqs.weight";

  struct part {
    std::vector<const weight*> weights;
    std::size_t first_alike = 0;

    std::vector<const array*> after(std::vector<const array*> inputs) const {
      for (const weight* w : weights) inputs.push_back(&w->data);
      return inputs;
    }

    bool is_like(const part& other) const {
      return std::equal(weights.begin(), weights.end(), other.weights.begin(), other.weights.end(),
                        [](const weight* a, const weight* b) {
                          return a->is == b->is && a->extents == b->extents &&
                                 a->pieces[0]->type == b->pieces[0]->type;
                        });
    }
  };

  struct trace {
    std::vector<node_ptr> parameters;
    std::vector<node_ptr> results;
    std::vector<const weight*> weights{};
  };

  /// What a model that also takes images has before the names of its text model.
  static std::string stem_of(const architecture& model, const weight_store& store) {
    return !model.is_gguf && store.has("language_model.model.norm.weight") ? "language_model." : "";
  }

  static key named(std::int64_t part, const array& indices) {
    return key() << part << indices.shape();
  }

  static node_ptr parameter_like(const array& x) { return make_parameter(x.type, x.shape(), {}); }

  static trace with_weights(trace made, const weight_reader& read) {
    made.parameters.insert(made.parameters.end(), read.parameters.begin(), read.parameters.end());
    made.weights = read.weights;
    return made;
  }

  shared_program program_for(const key& identity, function_ref<trace()> make) {
    if (const shared_program* known = programs_.find(identity.bytes())) return *known;
    trace made = make();
    traced_function f("extend", std::move(made.parameters), std::move(made.results));
    f.plans_at_first_run = true;
    const std::size_t bytes = f.plan_bytes();
    return programs_.insert(identity.bytes(), backend_access::configure(on_, std::move(f)), bytes);
  }

  static std::vector<array> run_once(const shared_program& planned,
                                     const std::vector<const array*>& inputs) {
    std::vector<array> outs = planned->new_outputs();
    planned->run(outs, inputs, {});
    return outs;
  }

  /// It gives the tokens' rows, and then the cosines and sines of each rotation.
  trace trace_embedding(const batch_shape& sizes, const array& given) const {
    const expr<std::int32_t> indices(parameter_like(given));
    const expr<std::int32_t> ids = part_of(indices, 0, {sizes.tokens});
    const node_ptr table = make_leaf(table_.data);
    const expr<float> rows =
        table_.is == weight::form::quantized
            ? dequantized_rows({table, table_.quantization().format, table_.extents},
                               cast<std::int64_t>(ids))
            : cast<float>(any_expr(make_take(table, 0, ids.untyped()), any_dtype(table->type)))
                  .as<float>();
    trace made{{indices.untyped()}, {(rows * model_.embedding_scale).untyped()}};
    for (const tensor<float>& frequencies : frequencies_) {
      const auto angles =
          cast<float>(part_of(indices, sizes.positions_at(), {sizes.tokens, 1, 1})) * frequencies;
      made.results.push_back(concatenate(1, cos(angles), sin(angles)).untyped());
    }
    return made;
  }

  trace trace_layer(std::size_t i, const batch_shape& sizes, const array& indices) const {
    const expr<float> x(make_parameter(dtype::f32, {sizes.tokens, model_.width}, {}));
    const any_tensor& cache = cache_.of_layer(i);
    cached_attention attend{
        .sizes = sizes,
        .indices = expr<std::int32_t>(parameter_like(indices)),
        .angles =
            expr<float>(make_parameter(dtype::f32, {sizes.tokens, 2, model_.head_width / 2}, {})),
        .cache = {parameter_like(cache.untyped()), cache.dtype()},
        .scale = 1 / std::sqrt(model_.score_divisor),
        .window = model_.windows[i],
        .pairs = model_.has_interleaved_pairs ? pairing::neighbours : pairing::halves,
        .is_on_device = backend_access::device_memory(on_) > 0};
    trace made{
        {x.untyped(), attend.indices.untyped(), attend.angles.untyped(), attend.cache.untyped()},
        {}};
    layer parts(store_, model_,
                model_.is_gguf ? format("blk.{}.", i) : format("{}model.layers.{}.", stem_, i),
                attend);
    made.results = {model_.of->apply(parts, x).untyped()};
    made.results.push_back(attend.cache.untyped());
    return with_weights(std::move(made), parts);
  }

  trace trace_head(const batch_shape& sizes, const array& given) const {
    const expr<float> x(make_parameter(dtype::f32, {sizes.tokens, model_.width}, {}));
    const expr<std::int32_t> indices(parameter_like(given));
    const expr<float> wanted =
        sizes.tokens == 1 ? x
                          : expr<float>(make_take(x.untyped(), 0,
                                                  slice(indices, 0, -sizes.wanted, end).untyped()));
    weight_reader read(store_, model_, stem_);
    const expr<float> last = read.rms_norm({"output_norm", "model.norm"}, wanted);
    expr<float> logits =
        read.linear(model_.ties_embeddings ? embedding : weight_name{"output", "lm_head"}, last,
                    model_.vocabulary);
    if (model_.logit_cap > 0) logits = tanh(logits / model_.logit_cap) * model_.logit_cap;
    return with_weights({{x.untyped(), indices.untyped()}, {logits.untyped()}}, read);
  }

  const backend& on_;
  const architecture& model_;
  weight_store& store_;
  const key_cache& cache_;
  std::string stem_;
  const weight& table_;
  std::vector<part> layers_;
  part head_;
  std::vector<tensor<float>> frequencies_;  // by rotation
  bounded_cache<shared_program> programs_;
};

}  // namespace samebits::detail::decoder
