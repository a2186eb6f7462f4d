"""Language models with the same logits on every backend. See docs/llm.md.

model = sb.llm.load("model.gguf")
print(model.generate("Once upon a time", max_tokens=64).text)
"""

from ._loading import load
from ._model import model, model_info, sample, sequence
from ._reply import reply
from ._text import tokenizer
from ._text_stream import text_stream
from ._verify import mismatch, verify

__all__ = [
    "load", "mismatch", "model", "model_info", "reply", "sample", "sequence", "text_stream",
    "tokenizer", "verify",
]  # fmt: skip
