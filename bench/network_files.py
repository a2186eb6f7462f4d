"""The networks that networks.py times, as PyTorch's modules and as ONNX files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file

PHOTOGRAPH = Path(__file__).parents[1] / "examples" / "photos" / "chelsea.png"


class Encoder(torch.nn.Module):
    """The layers of all-MiniLM-L6-v2."""

    def __init__(self, attention: str) -> None:
        super().__init__()
        sizes = {"hidden_size": 384, "num_attention_heads": 12, "intermediate_size": 1536}
        config = transformers.BertConfig(
            num_hidden_layers=6, attn_implementation=attention, **sizes
        )
        self.bert = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.bert(tokens).last_hidden_state


class Hearer(torch.nn.Module):
    """The encoder of Whisper's base model."""

    def __init__(self, attention: str) -> None:
        super().__init__()
        sizes = {"d_model": 512, "encoder_attention_heads": 8, "encoder_ffn_dim": 2048}
        config = transformers.WhisperConfig(
            encoder_layers=6, decoder_attention_heads=8, attn_implementation=attention, **sizes
        )
        self.encoder = transformers.WhisperModel(config).encoder

    def forward(self, spectrogram: torch.Tensor) -> torch.Tensor:
        return self.encoder(spectrogram).last_hidden_state


@dataclass
class Network:
    module: torch.nn.Module
    x: torch.Tensor
    file: Path

    @property
    def input_file(self) -> Path:
        return self.file.with_suffix(".npy")


def seeded(name: str, attention: str) -> torch.nn.Module:
    torch.manual_seed(0)
    own = {"minilm": Encoder, "whisper": Hearer}
    module = own[name](attention) if name in own else getattr(torchvision.models, name)()
    if name == "vit_b_16":  # torchvision starts its last layer at zero.
        torch.nn.init.normal_(module.heads.head.weight, std=0.02)
    return module.eval()


def exported(name: str, batch: int, folder: Path) -> Network:
    """PyTorch is timed with its fused attention, which has no form in the file."""
    module = seeded(name, "sdpa")
    shape = (batch, 80, 3000) if name == "whisper" else (batch, 3, 224, 224)
    x = torch.randint(30000, (batch, 128)) if name == "minilm" else torch.randn(shape)
    network = Network(module, x, folder / f"{name}_{batch}.onnx")
    np.save(network.input_file, x.numpy())
    if not network.file.exists():
        torch.backends.mha.set_fastpath_enabled(False)
        torch.onnx.export(
            seeded(name, "eager"), (x,), network.file, input_names=["x"], dynamo=False
        )
        torch.backends.mha.set_fastpath_enabled(True)
    return network


def trained_resnet18(folder: Path) -> Network:
    """timm's ResNet-18, and the middle of a photograph of a cat. The export computes nothing, so
    the file has the same weights on every machine."""
    module = torchvision.models.resnet18().eval()
    module.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    pixels = torch.from_numpy(np.array(Image.open(PHOTOGRAPH).convert("RGB"))[38:262, 113:337])
    mean, deviation = torch.tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])
    x = ((pixels - mean) / deviation).permute(2, 0, 1)[None].contiguous()
    network = Network(module, x, folder / "trained_resnet18.onnx")
    np.save(network.input_file, x.numpy())
    torch.onnx.export(
        module, (x,), network.file, input_names=["x"], dynamo=False, do_constant_folding=False
    )
    return network
