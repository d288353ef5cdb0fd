"""The derivatives of `sample`. Each is another custom call on the same key."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero

from ._gradients import (
    DIRICHLET,
    DIRICHLET_RATES,
    coupled_family,
    derivative_spec,
    require_derivative,
    whitened,
)
from ._jax_call import run
from ._jax_operands import join_pairs

# Takes a spec and a parameter's name.
_Check = Callable[[str, str], None]


def draw_differentiably(
    call: Any, sharding: Any, arguments: dict[str, Any], *operands: Array
) -> Array:
    # A rule may run after the trace that these came from has ended.
    outline = {
        name: jax.ShapeDtypeStruct(x.shape, x.dtype) if isinstance(x, Array) else x
        for name, x in arguments.items()
    }

    def check(spec: str, name: str) -> None:
        hint = f"to hold the draw fixed, pass {name}=jax.lax.stop_gradient(...)"
        require_derivative(spec, name, call.shape, outline, hint)

    result: Array = _draw(call, sharding, check, *operands)
    return result


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _draw(call: Any, sharding: Any, check: _Check, *operands: Array) -> Any:
    return run(call, sharding, *operands)[0]


def _wide(call: Any, spec: str, **changes: Any) -> Any:
    dtype = np.dtype(np.float64 if call.dtype == np.float64 else np.float32)
    return dataclasses.replace(call, spec=spec, dtype=dtype, check_default=False, **changes)


def _dirichlet_step(
    call: Any, sharding: Any, check: _Check, x: Array, alpha: Array, step: Array
) -> Any:
    rest = alpha.sum(-1, keepdims=True) - alpha
    shared = (0, *[len(call.shape)] * 3)
    of_rates = _wide(
        call, DIRICHLET_RATES, shared=shared, arrays=("x", "alpha", "rest"), numbers="", single=()
    )

    def refuse(spec: str, name: str) -> None:
        check(derivative_spec(call.spec, name), name)

    moves = _draw(of_rates, sharding, refuse, jnp.zeros(4, np.uint32), x, alpha, rest) * step
    return moves - x * moves.sum(-1, keepdims=True)


def _mean_of(call: Any, arrays: dict[str, Array]) -> Any:
    if "mean" not in arrays:
        words = call.numbers.split(",")
        return float(words[words.index("mean") + 1])
    paired = dict(call.paired)
    return join_pairs(arrays["mean"], paired["mean"]) if "mean" in paired else arrays["mean"]


def _jvp(call: Any, sharding: Any, check: _Check, operands: Any, tangents: Any) -> Any:
    x = _draw(call, sharding, check, *operands)
    arrays = dict(zip(call.arrays, operands[1:], strict=True))
    total = jnp.zeros_like(x)
    for name, step in zip(call.arrays, tangents[1:], strict=True):
        if isinstance(step, SymbolicZero) or step.dtype == jax.dtypes.float0:
            continue
        check(call.spec, name)
        family = coupled_family(call.spec, name)
        if family is None:
            step *= _draw(_wide(call, derivative_spec(call.spec, name)), sharding, check, *operands)
        elif family == DIRICHLET:
            step = _dirichlet_step(call, sharding, check, x, arrays[name], step)
        elif name == "cov":
            white = whitened(jnp, x - _mean_of(call, arrays), arrays[name])
            step = ((step + step.mT) * white[..., None, :]).sum(-1) / 4
        total = total + step
    return x, total.astype(x.dtype)


_draw.defjvp(_jvp, symbolic_zeros=True)
