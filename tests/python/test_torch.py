"""PyTorch in one process."""

from typing import Any

import numpy as np
import pytest
import randjit as rj
import randjit.torch as rjt
import torch
from helpers import (
    ARRAY_CALLS,
    assert_names_are_as_recorded,
    assert_same,
    run_gpu_check_on_the_cpu,
    run_guide,
    without_dtype,
)
from torch import nn

KEY = rj.key(2**64 - 1).fold_in(1)
WORDS = KEY.words().tolist()


def test_public_names() -> None:
    assert_names_are_as_recorded(rjt)


def test_guide() -> None:
    run_guide("pytorch.md")


def test_the_steps_of_gpu_check() -> None:
    run_gpu_check_on_the_cpu("torch")


@pytest.mark.parametrize(("spec", "params"), ARRAY_CALLS)
def test_fill_gives_numpys_values(spec: str, params: dict[str, Any]) -> None:
    expected = rj.sample(spec, KEY, (8, 12), **params)
    out = torch.zeros_like(torch.from_numpy(expected.T.copy())).T
    assert rjt.fill_(out, spec, KEY, **without_dtype(params)) is out
    assert_same(out, expected)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "bfloat16", "float64"])
def test_dtypes_by_operator_and_by_dlpack(dtype: str) -> None:
    expected = rj.bernoulli(KEY, 64, dtype=dtype).tobytes()
    for fill in (rjt.fill_, rj.fill):
        out = fill(torch.empty(64, dtype=getattr(torch, dtype)), "bernoulli", KEY)
        assert out.view(torch.uint8).numpy().tobytes() == expected


def test_keys_windows_and_integers_arrive_whole() -> None:
    out = torch.empty(5)
    options: dict[str, Any] = {"global_shape": 2**41, "start": 2**40, "engine": "philox4x32_7"}
    for key in (KEY, rj.Generator(KEY), KEY.words(), torch.from_numpy(KEY.words())):
        assert_same(rjt.fill_(out, "normal", key, **options), rj.normal(KEY, 5, **options))
    bounds: dict[str, Any] = {"low": 2**62 + 1, "high": 2**62 + 3}
    integers = rjt.fill_(torch.empty(50, dtype=torch.int64), "integers", KEY, **bounds)
    assert set(integers.tolist()) == {2**62 + 1, 2**62 + 2}


def test_autograd_notices_a_fill() -> None:
    weight = nn.Parameter(torch.ones(3))
    loss = (weight * weight).sum()
    rjt.fill_(weight, "normal", KEY)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="no_grad"):
        rjt.fill_(weight * 2, "normal", KEY)


def test_bad_calls_are_refused() -> None:
    x = torch.zeros(4)
    refusals: list[tuple[Any, str]] = [
        (lambda: rjt.fill_(x.expand(2, 4), "normal", KEY), "overlap"),
        (lambda: rjt.fill_(x, "normal", KEY, std=-1), "std is -1"),
        (lambda: rjt.fill_(x, "normal", 42), "randjit.key"),
        (lambda: rjt.fill_(x.to(torch.complex64), "normal", KEY), "complex64"),
        (lambda: rjt.dropout(x, 1.5, KEY), "p is 1.5"),
        (lambda: rjt.dropout(x.long(), 0.5, KEY), "floats"),
        (lambda: rjt.stochastic_round(x, torch.int8, KEY), "bfloat16"),
    ]
    for call, message in refusals:
        with pytest.raises(ValueError, match=message):
            call()
    assert not x.any()


def test_dropout_stores_no_mask() -> None:
    x = torch.ones(100, 50, requires_grad=True)
    saved: list[torch.Tensor] = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        y = rjt.dropout(x, 0.25, KEY)
    assert not saved
    y.backward(torch.ones(50, 100).T)
    assert torch.equal(x.grad, y)
    assert_same(y.detach(), rj.bernoulli(KEY, (100, 50), p=0.75) / np.float32(0.75))
    assert torch.equal(rjt.dropout(x, 0, KEY), x) and not rjt.dropout(x, 1, KEY).any()
    small = torch.ones(9, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: rjt.dropout(x, 0.5, KEY) ** 2, small)


def test_stochastic_rounding() -> None:
    x = torch.full((1 << 16,), 1 + 2**-9, requires_grad=True)
    rounded = rjt.stochastic_round(x, torch.bfloat16, KEY)
    assert set(rounded.tolist()) == {1, 1 + 2**-7}
    assert (rounded > 1).double().mean() == pytest.approx(0.25, abs=0.008)
    rounded.sum().backward()
    assert torch.equal(x.grad, torch.ones_like(x))
    exact = torch.tensor([0.5, -0.0, torch.inf, torch.nan])
    torch.testing.assert_close(
        rjt.stochastic_round(exact, torch.float16, KEY),
        exact.half(),
        rtol=0,
        atol=0,
        equal_nan=True,
    )


@pytest.mark.parametrize("keys", [None, torch.tensor([1, 2])], ids=["words", "tensor"])
def test_opcheck(keys: Any) -> None:
    x = torch.rand(4, 6).T.requires_grad_()
    place = (WORDS, keys, [9, 9], [1, 2])
    params = ("std,mean", [0.5], [torch.ones(4)], None, None)
    ops = torch.ops.randjit
    torch.library.opcheck(ops.fill_, (torch.empty(6, 4), "normal", *place, *params))
    torch.library.opcheck(ops.dropout, (x, 0.3, *place))
    torch.library.opcheck(ops.stochastic_round, (x, torch.bfloat16, *place))


def test_compiled_code_follows_its_key(monkeypatch: pytest.MonkeyPatch, tmp_path: Any) -> None:
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def step(x: torch.Tensor, key: Any) -> Any:
        noise = rjt.fill_(torch.empty(5, 8), "normal", key, mean=x.detach(), std=0.1)
        return rjt.stochastic_round(rjt.dropout(x, 0.5, key), torch.float16, key), noise

    def run(function: Any, key: Any) -> list[Any]:
        x = torch.linspace(0, 1, 8).requires_grad_()
        rounded, noise = function(x, key)
        return [rounded, noise, *torch.autograd.grad(rounded.sum(), x)]

    compiled = torch.compile(step, fullgraph=True)
    for number, key in enumerate(KEY.split(5)):
        with torch.compiler.set_stance("fail_on_recompile" if number >= 2 else "default"):
            torch.testing.assert_close(run(compiled, key), run(step, key), rtol=0, atol=0)


def small_model() -> Any:
    model = nn.Sequential(
        nn.Embedding(10, 4, padding_idx=2), nn.BatchNorm1d(4), nn.Linear(4, 10), nn.Conv1d(2, 3, 8)
    )
    model[2].weight = model[0].weight
    return model


def test_a_meta_module_gets_the_values_of_a_real_one() -> None:
    with torch.device("meta"):
        meta = small_model()
    rjt.init_(meta, KEY)
    real = small_model()
    rjt.init_(torch.compile(real), KEY)
    torch.testing.assert_close(meta.state_dict(), real.state_dict(), rtol=0, atol=0)
    assert meta[2].weight is meta[0].weight and meta[0].weight.requires_grad

    embedding = rj.normal(KEY.fold_in("0.weight"), (10, 4))
    embedding[2] = 0
    assert_same(meta[0].weight.detach(), embedding)
    kernel = rj.uniform(KEY.fold_in("3.weight"), (3, 2, 8), -0.25, 0.25)
    assert_same(meta[3].weight.detach(), kernel)
    assert_same(rjt.init_(nn.Conv1d(2, 3, 8), KEY, prefix="3").weight.detach(), kernel)
    assert meta[1].weight.eq(1).all() and meta[1].running_var.eq(1).all() and not meta[2].bias.any()


def test_a_meta_buffer_needs_a_rule() -> None:
    module = nn.Linear(2, 2, device="meta")
    module.register_buffer("table", torch.empty(3, device="meta"))
    with pytest.raises(ValueError, match="table is on the meta device"):
        rjt.init_(module, KEY)
    assert module.weight.is_meta


class Noise(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 4

    def __getitem__(self, number: int) -> torch.Tensor:
        return rjt.fill_(torch.empty(1 << 18), "normal", KEY.fold_in(number), threads=0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_loader_workers() -> None:
    expected = [Noise()[number] for number in range(4)]
    loader = torch.utils.data.DataLoader(
        Noise(), None, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)
