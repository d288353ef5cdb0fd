"""Real processes over gloo on loopback. Each compares what it made with the whole."""

import datetime
import itertools
import os
import runpy
from pathlib import Path
from typing import Any

import pytest
import randjit as rj
import randjit.torch as rjt
import torch
import torch.distributed as dist
from helpers import ARRAY_CALLS, ROOT, without_dtype
from torch import nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.distributed.tensor.placement_types import _StridedShard

KEY = rj.key(42)
WIDTH, HEAD = 24, 2
PLAN = {
    **{name: ColwiseParallel() for name in ("query", "key", "value", "up")},
    **{name: RowwiseParallel() for name in ("mix", "down")},
}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> Any:
        heads = [
            layer(self.norm(x)).unflatten(-1, (-1, HEAD)).transpose(0, 1)
            for layer in (self.query, self.key, self.value)
        ]
        attended = nn.functional.scaled_dot_product_attention(*heads)
        x = x + self.mix(attended.transpose(0, 1).flatten(1))
        return x + self.down(self.up(x).relu())


def transformer() -> Any:
    # Five rows over four ranks leave one shard short and one empty.
    return nn.Sequential(nn.Embedding(5, WIDTH, padding_idx=3), Block(), Block())


def whole(tensor: Any) -> Any:
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def check_transformer(mesh: DeviceMesh) -> None:
    with torch.device("meta"):
        model = transformer()
    if mesh["tp"].size() > 1:
        for block in model[1:]:
            parallelize_module(block, mesh["tp"], PLAN)
    fully_shard(model, mesh=mesh["dp"])
    with CommDebugMode() as communication:
        rjt.init_(model, KEY)
    assert communication.get_total_counts() == 0

    alone = rjt.init_(transformer(), KEY)
    gathered = {name: whole(tensor) for name, tensor in model.state_dict().items()}
    torch.testing.assert_close(gathered, dict(alone.state_dict()), rtol=0, atol=0)
    tokens = torch.arange(5)
    torch.testing.assert_close(model(tokens), alone(tokens))


def check_placements(mesh: DeviceMesh) -> None:
    def sharded(tensor: torch.Tensor, placements: Any) -> DTensor:
        return distribute_tensor(tensor, mesh, placements, src_data_rank=None)

    x = torch.from_numpy(rj.uniform(KEY.fold_in("x"), (5, 7)))
    for placements in itertools.product([Shard(0), Shard(1), Replicate()], repeat=2):
        out = sharded(x.clone(), placements)
        rjt.fill_(out, "x + normal()", KEY, x=out)
        assert torch.equal(whole(out), rjt.fill_(x.clone(), "x + normal()", KEY, x=x))
        leaf = sharded(x, placements).requires_grad_()
        dropped = whole(rjt.dropout(leaf, 0.5, KEY))
        assert torch.equal(dropped, rjt.dropout(x, 0.5, KEY))
        dropped.sum().backward()
        assert torch.equal(whole(leaf.grad) * x, dropped)

    for spec, params in ARRAY_CALLS:
        expected = torch.from_numpy(rj.sample(spec, KEY, (8, 12), **params))
        for placements in [(Shard(0), Shard(1)), (_StridedShard(1, split_factor=2), Replicate())]:
            out = sharded(torch.zeros_like(expected), placements)
            rjt.fill_(out, spec, KEY, **without_dtype(params))
            assert torch.equal(out.to_local(), sharded(expected, placements).to_local())

    with pytest.raises(ValueError, match="std is -1"):
        rjt.fill_(sharded(torch.zeros(1), [Shard(0), Shard(0)]), "normal", KEY, std=-1)
    with pytest.raises(ValueError, match="Shard or Replicate"):
        rjt.fill_(DTensor.from_local(x, mesh, [Partial(), Replicate()]), "normal", KEY)


def run_rank(rank: int, ranks: int, rendezvous: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    timeout = datetime.timedelta(minutes=3)
    dist.init_process_group("gloo", rendezvous.as_uri(), timeout, world_size=ranks, rank=rank)
    for data_parallel in (count for count in range(1, ranks + 1) if ranks % count == 0):
        shape = (data_parallel, ranks // data_parallel)
        mesh = init_device_mesh("cpu", shape, mesh_dim_names=("dp", "tp"))
        check_transformer(mesh)
        if data_parallel in (2, 3):
            check_placements(mesh)
    if ranks > 2:
        runpy.run_path(str(ROOT / "examples" / "sharded_init.py"))["initialise_and_check"]()
    dist.barrier()
    dist.destroy_process_group()


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_mesh_has_the_same_weights(ranks: int, tmp_path: Path) -> None:
    # Forking spares each rank the seconds that importing PyTorch takes.
    arguments = (ranks, tmp_path / "rendezvous")
    torch.multiprocessing.start_processes(run_rank, arguments, ranks, start_method="fork")
