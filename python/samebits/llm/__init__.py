"""Language models with the same logits on every backend. See docs/llm.md.

model = sb.llm.load("model.gguf")
print(model.generate("Once upon a time", max_tokens=64).text)
"""

from ._loading import load
from ._model import model, model_info, reply, sample, sequence
from ._text import text_stream, tokenizer

__all__ = ["load", "model", "model_info", "reply", "sample", "sequence", "text_stream", "tokenizer"]
