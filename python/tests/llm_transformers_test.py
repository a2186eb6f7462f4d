"""transformers judges each family on seeded weights, and SmolLM2 on its own."""

import numpy as np
import pytest
import samebits as sb
from llm_test import JUDGED, logits
from small_models import CONFIGS, TOKENS, save
from smollm2_test import NAME, TEXT

torch = pytest.importorskip("torch", reason="it needs PyTorch; `./dev matrix torch` has that")
transformers = pytest.importorskip("transformers")


def judge_of(folder):
    options = {"dtype": torch.float64, "attn_implementation": "eager"}
    return transformers.AutoModelForCausalLM.from_pretrained(folder, **options)


def logits_of(judge, tokens):
    with torch.no_grad():
        return judge(torch.tensor([tokens])).logits[0].numpy()


@pytest.mark.parametrize("name", CONFIGS)
def test_a_family(name, tmp_path):
    judge = judge_of(save(tmp_path, name))
    wanted = logits_of(judge, TOKENS)
    assert wanted[-1, :4] == pytest.approx(JUDGED[name], abs=2e-6)
    assert abs(logits(tmp_path) - wanted).max() < 1e-4

    # transformers spells the settings in its own way of the day.
    judge.float().save_pretrained(tmp_path / "again", max_shard_size="100KB")
    assert sb.digest(logits(tmp_path / "again")) == sb.digest(logits(tmp_path))


def test_the_text_model_of_a_gemma_that_takes_images(tmp_path):
    text = judge_of(save(tmp_path, "gemma3")).float()
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    vision = small | {"num_attention_heads": 2, "image_size": 8, "patch_size": 4}
    config = transformers.Gemma3Config(
        text_config=text.config, vision_config=vision, mm_tokens_per_image=4
    )
    both = transformers.Gemma3ForConditionalGeneration(config).float()
    both.get_decoder().load_state_dict(text.model.state_dict())
    both.save_pretrained(tmp_path / "both")
    assert sb.digest(logits(tmp_path / "both")) == sb.digest(logits(tmp_path))


def test_smollm2():
    model = sb.llm.load(NAME, sb.cpu(threads=0), cache_dtype=np.float32)
    tokens = model.tokenizer.encode(TEXT)
    assert tokens == transformers.AutoTokenizer.from_pretrained(NAME).encode(TEXT)
    assert abs(model.logits(tokens) - logits_of(judge_of(NAME), tokens)).max() < 1e-3


def test_smollm2_s_chat_template():
    model, judge = sb.llm.load(NAME, sb.cpu()), transformers.AutoTokenizer.from_pretrained(NAME)
    turns = [
        {"role": x, "content": f" {TEXT} <a>\n"} for x in ("system", "user", "assistant", "user")
    ]
    for messages in turns, turns[1:]:
        text = judge.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        assert model.chat_prompt(messages) == judge.encode(text, add_special_tokens=False)
