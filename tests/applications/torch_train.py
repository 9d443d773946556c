"""A script for torchrun, which knows nothing of mpiexec. Prints "RANK HOST WEIGHT"."""

import os
import socket

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
assert dist.is_torchelastic_launched()
assert int(os.environ["LOCAL_RANK"]) < int(os.environ["LOCAL_WORLD_SIZE"])

# The ranks want weights of 1, 2, 3..., so only averaged gradients lead to their mean.
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
for _ in range(30):
    optimizer.zero_grad()
    ((model(torch.ones(1)) - (dist.get_rank() + 1)) ** 2).sum().backward()
    optimizer.step()
print(f"{dist.get_rank()} {socket.gethostname()} {model.module.weight.item():.3f}")
dist.destroy_process_group()
