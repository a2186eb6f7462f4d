"""A program that asks for `cuda` gets our backend."""

import samebits as sb
import torch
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
    assert sum(xs).tolist() == [6, 6, 6]
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    end.record()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    assert start.elapsed_time(end) >= 0 and torch.cuda.max_memory_allocated() >= 0


def test_a_move_is_a_copy(enabled):
    host = torch.zeros(3)
    moved = host.cuda()
    assert moved.cuda() is moved
    kept = moved.cpu()
    moved += 1
    assert (host.sum(), kept.sum()) == (0, 0)
