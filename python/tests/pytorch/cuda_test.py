"""A program that asks for `cuda` gets our backend."""

import numpy as np
import samebits as sb
import torch
from safetensors.torch import load_file, save_file
from torch import nn


def trained(device):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 2)).to(device)
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.GradScaler(device)
    generator = torch.Generator(device).manual_seed(1)
    for _ in range(2):
        x = torch.randn(4, 8, device=device, generator=generator)
        with torch.autocast(device, torch.float16):
            loss = nn.functional.cross_entropy(model(x), torch.tensor([0, 1, 1, 0], device=device))
        optimizer.zero_grad()
        scaler.scale(loss / 64).backward()
        scaler.step(optimizer)
        scaler.update()
    return [x.cpu().tolist() for x in model.parameters()]


def test_a_program_for_cuda_has_the_bits_of_one_for_the_cpu(backend):
    with sb.torch.enabled(sb.cpu()):
        wanted = trained("cpu")
    with sb.torch.enabled(backend):
        assert trained("cuda") == wanted


def test_the_ways_to_ask(enabled, tmp_path):
    torch.save(torch.ones(3), tmp_path / "x")
    with torch.device("cuda"):
        xs = [torch.ones(3), torch.tensor([1.0, 1, 1])]
    xs += [torch.ones(3).cuda(), torch.ones(3).pin_memory().to(0, non_blocking=True)]
    xs += [torch.load(tmp_path / "x", map_location="cuda:0"), torch.ones_like(xs[0], device="cuda")]
    assert nn.Linear(3, 1).to(0)(xs[0]).shape == (1,)
    save_file({"x": xs[0]}, tmp_path / "y")
    xs += [load_file(tmp_path / "y", device="cuda")["x"], torch.ones(3, pin_memory=True)]
    xs += [torch.ones(3).type(torch.cuda.FloatTensor)]
    assert sum(xs).tolist() == [9, 9, 9]
    torch.cuda.set_rng_state_all([])
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    end.record()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    assert start.elapsed_time(end) >= 0 and torch.cuda.max_memory_allocated() >= 0


def test_a_move_is_a_copy(enabled):
    host = torch.zeros(3)
    moved = host.cuda()
    kept = moved.cpu(), moved.to(torch.device("cpu")), moved.to("cpu"), host
    moved += 1
    assert sum(kept).sum() == 0


def test_what_is_there_already_is_not_copied(enabled):
    result = torch.ones(3).cuda() * 2
    assert result.cuda() is result.to(result.device) is result
    w = nn.Parameter(result.clone())
    assert w.to("cuda") is w
    shared = torch.from_numpy(np.ones(3))
    assert shared.cpu() is shared


def test_inference_mode(enabled):
    with torch.inference_mode():
        x = (
            torch.ones(3).to("cuda")
            + torch.tensor([1, 2, 3], device="cuda")
            + torch.ones(1).cuda(0)
        )
    assert x.tolist() == [3, 4, 5]


def test_autocast_answers_for_cuda(enabled):
    class Wide(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(context, x):
            return x @ x

    with torch.autocast("cuda", torch.bfloat16):
        assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == torch.bfloat16
        assert Wide.apply(torch.eye(2) @ torch.eye(2)).dtype == torch.float32
    assert not torch.is_autocast_enabled()
