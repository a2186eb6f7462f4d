"""Programs that were written for ONNX Runtime run unchanged, with real models from the hub."""

from pathlib import Path

import numpy as np
import onnxruntime
import samebits as sb
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import hf_hub_download, snapshot_download
from piper import PiperVoice, SynthesisConfig

MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def test_piper_speaks(monkeypatch):
    model, _ = (hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))

    def spoken(voice, **options):
        chunks = voice.synthesize("The same bits, everywhere.", SynthesisConfig(**options))
        return np.concatenate([chunk.audio_float_array for chunk in chunks])

    wanted = spoken(PiperVoice.load(model), noise_scale=0, noise_w_scale=0)
    monkeypatch.setattr(onnxruntime, "InferenceSession", sb.onnx.InferenceSession)
    voice = PiperVoice.load(model)
    assert isinstance(voice.session, sb.onnx.InferenceSession)
    np.testing.assert_allclose(spoken(voice, noise_scale=0, noise_w_scale=0), wanted, atol=1e-3)
    one, other = PiperVoice.load(model), PiperVoice.load(model)
    assert sb.digest(spoken(one)) == sb.digest(spoken(other)) != sb.digest(spoken(one))


def test_fastembed_embeds(monkeypatch, tmp_path):
    folder = Path(snapshot_download(MINILM, allow_patterns=["*.json", "onnx/model.onnx"]))
    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), 384)
    texts = ["A cat sat on the mat.", "Exactness is why they come, and speed is why they stay."]

    def embedder():
        return TextEmbedding(MINILM, str(tmp_path), specific_model_path=str(folder))

    wanted = list(embedder().embed(texts))
    monkeypatch.setattr(onnxruntime, "InferenceSession", sb.onnx.InferenceSession)
    ours = embedder()
    assert isinstance(ours.model.model, sb.onnx.InferenceSession)
    np.testing.assert_allclose(list(ours.embed(texts)), wanted, atol=1e-5)
