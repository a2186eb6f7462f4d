import torch
from report import report
from transformers import WhisperForConditionalGeneration, WhisperProcessor

processor = WhisperProcessor.from_pretrained("openai/whisper-tiny")
model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
count = torch.arange(32000)
sound = (count * (count // 4000 + 3) % 256 - 128) / 512 + (count * count % 1009) / 8192
features = processor(sound.numpy(), sampling_rate=16000, return_tensors="pt").input_features
tokens = model.generate(features, max_new_tokens=4, language="en")
with torch.no_grad():
    report([features, tokens, model(features, decoder_input_ids=tokens).logits])
