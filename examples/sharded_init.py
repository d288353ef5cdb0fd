"""Initialises a model that no process holds whole, to the weights that one process would make.

Usage: torchrun --standalone --nproc-per-node 4 sharded_init.py
"""

import randjit as rj
import randjit.torch as rjt
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

VOCABULARY, WIDTH, DEPTH = 1001, 64, 2


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.ModuleList(
            nn.ModuleDict(
                {
                    "norm": nn.RMSNorm(WIDTH),
                    "up": nn.Linear(WIDTH, 4 * WIDTH),
                    "down": nn.Linear(4 * WIDTH, WIDTH),
                }
            )
            for _ in range(DEPTH)
        )
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.head.weight = self.embed.weight
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Truncated normals, which are narrower where a block adds to the residual stream."""
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                std = 0.02 / (2 * DEPTH) ** 0.5 if name.endswith("down.weight") else 0.02
                nn.init.trunc_normal_(weight, 0, std, -3 * std, 3 * std)


def initialise_and_check() -> None:
    ranks = dist.get_world_size()
    columns = 2 if ranks % 2 == 0 else 1
    mesh = init_device_mesh("cpu", (ranks // columns, columns), mesh_dim_names=("dp", "tp"))

    with torch.device("meta"):
        model = Model()
    for block in model.blocks:
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    fully_shard(model, mesh=mesh["dp"])
    key = rj.key(42)
    rjt.init_(model, key)

    # A real model is too large for this check.
    alone = rjt.init_(Model(), key).state_dict()
    for name, tensor in model.state_dict().items():
        assert torch.equal(tensor.full_tensor(), alone[name]), name
    assert model.head.weight is model.embed.weight
    if dist.get_rank() == 0:
        print(f"{len(alone)} tensors on a {tuple(mesh.shape)} mesh equal those of one process")


if __name__ == "__main__":
    dist.init_process_group("gloo")
    initialise_and_check()
    dist.destroy_process_group()
