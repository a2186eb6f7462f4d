"""optimum and sentence-transformers run after the manual's one line, and agree with PyTorch."""

import importlib.util

import pytest
from processes import output_of

if not importlib.util.find_spec("optimum"):
    pytest.skip("it needs optimum; `./dev matrix torch` has that", allow_module_level=True)

ONE_LINE = """
        sys.stderr = sys.stdout  # These libraries report their progress.
        import onnxruntime
        onnxruntime.InferenceSession = sb.onnx.InferenceSession
        import torch, transformers
        from optimum import onnxruntime as optimum
"""


def test_sentence_transformers():
    program = """
        from sentence_transformers import SentenceTransformer
        name, texts = "sentence-transformers/all-MiniLM-L6-v2", ["A cat sat.", "The same bits."]
        ours = SentenceTransformer(name, backend="onnx")
        assert isinstance(ours[0].auto_model.session, sb.onnx.InferenceSession)
        np.testing.assert_allclose(ours.encode(texts), SentenceTransformer(name).encode(texts), atol=1e-5)
    """
    output_of(ONE_LINE + program)


MODELS = {
    "CausalLM": "GPT2Config(n_layer=2, n_embd=32, n_head=2, vocab_size=99, initializer_range=0.5)",
    "Seq2SeqLM": "T5Config(num_layers=1, d_model=32, d_kv=16, d_ff=32, num_heads=2, vocab_size=99, decoder_start_token_id=0)",
}


@pytest.mark.parametrize("task", MODELS)
def test_generate(task, tmp_path):
    program = f"""
        torch.manual_seed(0)
        theirs = transformers.AutoModelFor{task}.from_config(transformers.{MODELS[task]}).eval()
        theirs.save_pretrained(folder := {str(tmp_path)!r})
        optimum.ORTModelFor{task}.from_pretrained(folder, export=True).save_pretrained(folder + "/onnx")
        ids = torch.tensor([[5, 17, 3, 60]])
        options = dict(attention_mask=torch.ones_like(ids), max_new_tokens=8, do_sample=False)
        for binds in False, True:
            ours = optimum.ORTModelFor{task}.from_pretrained(folder + "/onnx", use_io_binding=binds)
            assert isinstance(getattr(ours, "decoder", ours).session, sb.onnx.InferenceSession)
            assert torch.equal(ours.generate(ids, **options), theirs.generate(ids, **options))
    """
    output_of(ONE_LINE + program)
