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
    without_dtype,
)
from torch import nn

KEY = rj.key(2**64 - 1).fold_in(1)
WORDS = KEY.words().tolist()


def test_public_names() -> None:
    assert_names_are_as_recorded(rjt)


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


def test_operands_without_values_are_refused() -> None:
    x, freed = torch.zeros(4), torch.ones(4)
    freed.untyped_storage().resize_(0)
    words = torch.from_numpy(KEY.words()).to("meta")
    refusals: list[tuple[Any, str]] = [
        (lambda: rjt.fill_(x, "normal", KEY, mean=x.to("meta")), "mean is on the meta device"),
        (lambda: rjt.fill_(x, "normal", words), "key is on the meta device"),
        (lambda: rjt.dropout(x, 0.5, words), "key is on the meta device"),
        (lambda: rjt.stochastic_round(x, torch.float16, words), "key is on the meta device"),
        (lambda: rjt.fill_(x, "normal", KEY, mean=np.ma.masked_all(4)), "mean is a masked array"),
        (lambda: rjt.fill_(x, "normal", KEY, mean=freed), "mean has had its storage freed"),
        (lambda: rjt.fill_(freed, "normal", KEY), "storage freed"),
    ]
    for call, message in refusals:
        with pytest.raises(ValueError, match=message):
            call()
    assert not x.any()


def test_the_default_device_does_not_reach_keys_or_arrays() -> None:
    out, mean = torch.zeros(4), np.arange(4, dtype=">f4")
    for key in (KEY, KEY.words(), rj.Generator(KEY)):
        with torch.device("meta"):
            rjt.fill_(out.zero_(), "normal", key, mean=mean)
        assert_same(out, rj.normal(KEY, 4, mean=[0, 1, 2, 3]))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_negated_views_keep_their_sign(mode: Any) -> None:
    def negated() -> torch.Tensor:
        view = torch.complex(torch.zeros(8), torch.full((8,), -3.0)).conj().imag
        assert view.is_neg()
        return view

    with mode():
        expected = rj.normal(KEY, 8, mean=3)
        assert_same(rjt.fill_(negated(), "normal", KEY, mean=3).resolve_neg(), expected)
        assert_same(rjt.fill_(torch.empty(8), "normal", KEY, mean=negated()), expected)
        both = negated()
        assert_same(rjt.fill_(both, "normal", KEY, mean=both).resolve_neg(), expected)
        assert_same(rjt.dropout(negated(), 0.5, KEY), rj.bernoulli(KEY, 8) * np.float32(6))
        assert rjt.stochastic_round(negated(), torch.float16, KEY).eq(3).all()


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
    torch.library.opcheck(ops.filled, (torch.empty(6, 4), "normal", *place, *params))
    torch.library.opcheck(ops.dropout, (x, 0.3, *place, None))
    torch.library.opcheck(ops.stochastic_round, (x, torch.bfloat16, *place, torch.tensor(2.0)))
    torch.library.opcheck(ops.sample_logits, (x.detach(), WORDS, keys, "top_k", [2], []))
    torch.library.opcheck(ops.fold_in, (torch.from_numpy(KEY.words()), torch.arange(3)))


def test_compiled_code_follows_its_key(monkeypatch: pytest.MonkeyPatch, tmp_path: Any) -> None:
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def step(x: torch.Tensor, buffer: torch.Tensor, key: Any) -> Any:
        before = buffer * 2
        rjt.fill_(buffer, "normal", key, mean=x.detach(), std=0.1)
        return rjt.stochastic_round(rjt.dropout(x, 0.5, key), torch.float16, key), x * before

    def run(function: Any, key: Any) -> list[Any]:
        x, buffer = torch.linspace(0, 1, 8).requires_grad_(), torch.ones(8)
        rounded, product = function(x, buffer, key)
        assert torch.equal(product, 2 * x)
        return [rounded, buffer, *torch.autograd.grad(rounded.sum() + product.sum(), x)]

    # Probing for vector instructions and precompiling their headers takes most of a minute.
    options = {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}
    compiled = torch.compile(step, fullgraph=True, options=options)
    for number, key in enumerate(KEY.split(5)):
        with torch.compiler.set_stance("fail_on_recompile" if number >= 2 else "default"):
            torch.testing.assert_close(run(compiled, key), run(step, key), rtol=0, atol=0)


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
