"""For torchrun. Its second argument is the size of DistributedDataParallel's buckets."""

import sys

import torch
import torch.distributed as dist
from report import report
from torch import nn

dist.init_process_group("gloo")
rank, count = dist.get_rank(), dist.get_world_size()
torch.manual_seed(rank)
model = nn.Sequential(nn.Linear(8, 300), nn.BatchNorm1d(300), nn.Tanh(), nn.Linear(300, 3))
parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=float(sys.argv[2]))
optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
for _ in range(3):
    optimizer.zero_grad()
    parallel(torch.randn(6, 8)).square().mean().backward()
    optimizer.step()

own = torch.randn(1001).exp()
everybody, total = [torch.empty_like(own) for _ in range(count)], own.clone()
dist.all_gather(everybody, own)
dist.all_reduce(total)
assert torch.equal(total, torch.stack(everybody).sum(0))
share = torch.empty(2)
dist.reduce_scatter(share, list(own[: 2 * count].chunk(count)), dist.ReduceOp.MAX)
assert torch.equal(share, torch.stack(everybody).amax(0)[2 * rank : 2 * rank + 2])

batches = [torch.arange(12.0).view(4, 3).sin() * (1 + i) for i in range(count)]
x, whole = batches[rank].requires_grad_(), torch.cat(batches).detach().requires_grad_()
synced, plain = nn.SyncBatchNorm(3), nn.BatchNorm1d(3)
nn.parallel.DistributedDataParallel(synced)(x).exp().sum().backward()
plain(whole).exp().sum().backward()
torch.testing.assert_close(x.grad, whole.grad.chunk(count)[rank])
torch.testing.assert_close(synced.running_var, plain.running_var)

weights = [None] * count
dist.all_gather_object(weights, model[0].weight.detach() * 2)
assert all(torch.equal(w, model[0].weight * 2) for w in weights)
if rank < 2:
    message = own * 3
    dist.recv(message, 0) if rank else dist.send(message, 1)
    assert torch.equal(message, everybody[0] * 3)
dist.barrier()
if rank == 0:
    report([], [total, *model.state_dict().values()])
dist.destroy_process_group()
