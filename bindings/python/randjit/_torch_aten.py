"""PyTorch's random operators, as fills. Each takes a key, and then the operator's own arguments."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _torch_ops as ops
from ._torch_keys import KeyOperands


def _fill(key: KeyOperands, out: Tensor, spec: str, /, **params: Any) -> Tensor:
    ops.run(out, spec, *key, params)
    return out


def _sampler(spec: str, *names: str, defaults: tuple[float, ...] = ()) -> Callable[..., Tensor]:
    def kernel(key: KeyOperands, tensor: Tensor, *given: Any) -> Tensor:
        params = zip(names, (*given, *defaults[len(given) :]), strict=True)
        _fill(key, _reals(tensor), spec, **dict(params))
        return tensor

    return kernel


def _reals(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _normal_(key: KeyOperands, tensor: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    _fill(key, _reals(tensor), "normal", mean=mean, std=std / math.sqrt(1 + tensor.is_complex()))
    return tensor


def _normal(key: KeyOperands, mean: Any, std: Any = 1, *, out: Tensor | None = None) -> Tensor:
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    shape = torch.broadcast_shapes(*(x.shape for x in tensors))
    noise = tensors[0].new_empty(shape)
    if noise.is_complex():
        std = (std[..., None] if isinstance(std, Tensor) else std) / math.sqrt(2)
    # The mean is added afterwards, since PyTorch lets a NaN or an infinity through.
    _fill(key, _reals(noise), "normal", std=std)
    return _give(noise.add_(mean), out)


def _give(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else out.resize_(result.shape).copy_(result)


def _random_(key: KeyOperands, tensor: Tensor, low: int = 0, high: int | None = None) -> Tensor:
    dtype = tensor.dtype
    if high is None and dtype.is_floating_point:
        high = round(2 / torch.finfo(dtype).eps) + 1
    elif high is None:
        high = 2 if dtype == torch.bool else torch.iinfo(dtype).max + 1
    if dtype.is_floating_point or dtype == torch.bool:
        return tensor.copy_(_random_(key, torch.empty_like(tensor, dtype=torch.int64), low, high))
    return _fill(key, tensor, "integers", low=low, high=high)


def _randperm(key: KeyOperands, n: int, *, out: Tensor) -> Tensor:
    if n < 0:
        raise ValueError(f"n is {n}; it must not be negative")
    return _fill(key, out.resize_(n), "permutation")


def _multinomial(
    key: KeyOperands, p: Tensor, count: int, replacement: bool = False, *, out: Tensor | None = None
) -> Tensor:
    if p.ndim not in (1, 2) or not p.is_floating_point():
        raise ValueError(
            f"input is {p.dtype} of shape {tuple(p.shape)}; it must be floats with 1 or 2 axes"
        )
    if count < 1 or (count > p.shape[-1] and not replacement):
        raise ValueError(
            f"num_samples is {count}; it must be positive, and without replacement at most "
            f"{p.shape[-1]}"
        )
    rows = torch.atleast_2d(p)
    if count == 1:
        logarithm = "log(p)" if p.dtype == torch.float64 else "log(f32(p))"
        logits = _fill(
            key,
            torch.empty_like(rows, dtype=torch.float32),
            f"where(p < inf, {logarithm}, nan)",
            p=rows,
        )
        chosen = ops.run_tokens(logits, *key, {})
    elif replacement:
        chosen = rows.new_empty((len(rows), count), dtype=torch.int64)
        _fill(key, chosen, "categorical", weights=rows[:, None])
    else:
        scores = torch.empty_like(rows, dtype=torch.float64)
        chosen = (
            _fill(key, scores, "where(p == 0, -inf, gumbel(log(p)))", p=rows).topk(count).indices
        )
    return _give(chosen.view(*p.shape[:-1], count), out)


def _like(spec: str, *names: str) -> Callable[..., Tensor]:
    def kernel(key: KeyOperands, *given: Tensor) -> Tensor:
        out = given[0].new_empty(torch.broadcast_shapes(*(x.shape for x in given)))
        return _fill(key, out, spec, **dict(zip(names, given, strict=True)))

    return kernel


def _dirichlet(key: KeyOperands, alpha: Tensor) -> Tensor:
    """The library's own makes its table on the host, which a GPU would have to wait for."""
    logarithms = _fill(key, torch.empty_like(alpha, dtype=torch.float64), "log_gamma", alpha=alpha)
    limits = torch.finfo(alpha.dtype)
    return logarithms.softmax(-1).to(alpha.dtype).clamp_(limits.tiny, 1 - limits.eps / 2)


def _native_dropout(
    key: KeyOperands, x: Tensor, p: float, train: bool | None
) -> tuple[Tensor, Tensor]:
    """The arithmetic of `dropout` on a CPU, which does not come this way."""
    keep = 1 if train is False else 1 - p
    mask = _fill(key, torch.empty_like(x, dtype=torch.bool), "bernoulli", p=keep)
    return x * mask.to(x.dtype).div_(keep or 1), mask


_bernoulli_ = _sampler("bernoulli", "p", defaults=(0.5,))
KERNELS: dict[str, Callable[..., Any]] = {
    "normal_": _normal_,
    **{
        f"normal.{kinds}{suffix}": _normal
        for kinds in ("Tensor_float", "float_Tensor", "Tensor_Tensor")
        for suffix in ("", "_out")
    },
    "uniform_": _sampler("uniform", "low", "high", defaults=(0, 1)),
    "exponential_": lambda key, tensor, rate=1: _fill(
        key, tensor, "exponential(1 / rate)", rate=rate
    ),
    "cauchy_": _sampler("cauchy", "loc", "scale", defaults=(0, 1)),
    "log_normal_": _sampler("lognormal", "mean", "std", defaults=(1, 2)),
    "geometric_": _sampler("geometric", "p"),
    "bernoulli_.float": _bernoulli_,
    "bernoulli_.Tensor": lambda key, tensor, p: _bernoulli_(key, tensor, p.to(tensor.device)),
    "bernoulli.out": lambda key, p, *, out: _bernoulli_(key, out.resize_(p.shape), p),
    "random_": _random_,
    "random_.from": _random_,
    "random_.to": lambda key, tensor, high: _random_(key, tensor, 0, high),
    "randperm.generator_out": _randperm,
    "multinomial": _multinomial,
    "multinomial.out": _multinomial,
    "poisson": _like("poisson", "rate"),
    "binomial": _like("binomial", "n", "p"),
    "_standard_gamma": _like("gamma", "alpha"),
    "_sample_dirichlet": _dirichlet,
    "native_dropout": _native_dropout,
}
