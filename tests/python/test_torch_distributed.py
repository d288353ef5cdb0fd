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
import transformers
from helpers import ARRAY_CALLS, ROOT, without_dtype
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.distributed.tensor.placement_types import _StridedShard
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

KEY = rj.key(42)
WIDTH, HEAD = 24, 2
PLAN = {
    **{name: ColwiseParallel() for name in ("query", "key", "value", "up")},
    **{name: RowwiseParallel() for name in ("mix", "down")},
}

# Imported here, once, and not by each rank.
LANGUAGE_MODELS = [
    (transformers.LlamaForCausalLM, {"num_attention_heads": 2, "intermediate_size": 24}),
    (transformers.MambaForCausalLM, {"rescale_prenorm_residual": True}),
]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def reset_parameters(self) -> None:
        nn.init.trunc_normal_(self.up.weight, std=0.1, a=-0.2, b=0.2)
        nn.init.orthogonal_(self.mix.weight)
        self.down.weight.data[5:17, 3:40].normal_().mul_(0.3).add_(0.01)
        self.up.bias.data.copy_(torch.rand(2 * WIDTH).log())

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


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented
        result = func(*args, **kwargs or {})
        for each in tree_leaves(result):
            if type(each) is torch.Tensor and not each.is_meta:
                self.elements = max(self.elements, each.numel())
        return result


def check_language_models(mesh: DeviceMesh) -> None:
    sizes = {"vocab_size": 301, "hidden_size": 16, "num_hidden_layers": 1, "pad_token_id": 300}
    tokens = torch.arange(8).unsqueeze(0)
    for kind, more in LANGUAGE_MODELS:
        config = kind.config_class(**sizes, **more, tie_word_embeddings=True)
        with torch.device("meta"):
            model, alone = kind(config), kind(config)
        fully_shard(model.base_model.layers[0], mesh=mesh)
        fully_shard(model, mesh=mesh)
        with LargestTensor() as largest:
            rjt.init_(model, KEY)
        assert 0 < largest.elements <= -(-301 // mesh.size()) * 16
        # The second time, a forward pass has left gathered copies in the model.
        for key in (KEY, KEY.fold_in(1)):
            rjt.init_(alone, key)
            with torch.no_grad():
                assert torch.equal(model(tokens).logits, alone(tokens).logits)
            rjt.init_(model, KEY.fold_in(1))


def check_wrappers() -> None:
    expected, model = rjt.init_(transformer(), KEY), transformer()
    parameters = list(model.parameters())
    model[1] = checkpoint_wrapper(model[1])
    rjt.init_(torch.compile(nn.parallel.DistributedDataParallel(model), backend="eager"), KEY)
    torch.testing.assert_close(parameters, list(expected.parameters()), rtol=0, atol=0)
    for original in (False, True):
        flattened = FullyShardedDataParallel(
            transformer(), device_id=torch.device("cpu"), use_orig_params=original
        )
        for part in (flattened, flattened.module):
            with pytest.raises(ValueError, match="fully_shard"):
                rjt.init_(part, KEY)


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

    positions = torch.arange(12)
    shuffled = sharded(torch.zeros_like(positions), [Shard(0), Shard(0)])
    rjt.fill_(shuffled, "permutation", KEY, index=positions)
    assert whole(shuffled).tolist() == rj.permutation(KEY, 12).tolist()

    with pytest.raises(ValueError, match="std is -1"):
        rjt.fill_(sharded(torch.zeros(1), [Shard(0), Shard(0)]), "normal", KEY, std=-1)
    with pytest.raises(ValueError, match="mean requires a gradient"):
        rjt.fill_(sharded(x.clone(), [Shard(0), Shard(1)]), "normal", KEY, mean=nn.Parameter(x))
    with pytest.raises(ValueError, match="Shard or Replicate"):
        rjt.fill_(DTensor.from_local(x, mesh, [Partial(), Replicate()]), "normal", KEY)


def check_compiled_and_listed(mesh: DeviceMesh) -> None:
    def step(x: Any, words: Any) -> Any:
        noise = rjt.fill_(torch.empty_like(x), "normal", words, std=2)
        return rjt.dropout(x, 0.5, words) + noise + rjt.stochastic_round(x, torch.float16, words)

    def update(w: Any, m: Any) -> Any:
        rjt.foreach_fill_([(w, m)], "z = normal(); w + z, z", KEY, w=[w])
        return w + m

    words, whole = torch.from_numpy(KEY.words()), rjt.sample("normal", KEY, (7, 10))
    x = distribute_tensor(whole, mesh, [Shard(0)]).requires_grad_()
    y = torch.compile(step, fullgraph=True, backend="aot_eager")(x, words)
    assert torch.equal(y.full_tensor(), step(whole, words))
    y.sum().backward()
    assert torch.equal(x.grad.full_tensor(), 1 + rjt.dropout(torch.ones(7, 10), 0.5, words))
    updated = update(x.detach().clone(), torch.empty_like(x))
    assert torch.equal(updated.full_tensor(), update(whole.clone(), torch.empty_like(whole)))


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
    if ranks == 3:
        check_language_models(mesh["dp"])
        check_wrappers()
        check_compiled_and_listed(mesh["dp"])
    if ranks == 4:
        runpy.run_path(str(ROOT / "examples" / "sharded_init.py"))["initialise_and_check"]()
    dist.barrier()
    dist.destroy_process_group()


@pytest.mark.parametrize("ranks", [3, 4])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_mesh_has_the_same_weights(ranks: int, tmp_path: Path) -> None:
    # Forking spares each rank the seconds that importing PyTorch takes.
    arguments = (ranks, tmp_path / "rendezvous")
    torch.multiprocessing.start_processes(run_rank, arguments, ranks, start_method="fork")
