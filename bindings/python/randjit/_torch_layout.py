"""`lay_out` for calls on tensors, in forms that PyTorch's compiler may take as constants."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_scalar, has_static_value

from ._arrays import dtype_name, numpy_dtype
from ._gradients import coupled_family, require_derivative
from ._windows import Alignment, lay_out

# Each parameter's name, with its number or else its shape.
Outline = tuple[tuple[str, Any], ...]


def outline_of(params: dict[str, Any], is_exact: bool = False) -> Outline:
    """Unless it `is_exact`, an extent that changes from run to run counts as 1."""

    def extent(number: Any) -> Any:
        return guard_scalar(number) if is_exact or has_static_value(number) else 1

    def entry(value: Any) -> Any:
        if isinstance(value, Tensor):
            return tuple(extent(number) for number in value.shape)
        return value if has_static_value(value) else ()

    return tuple((name, entry(value)) for name, value in params.items())


def _stand_ins(outline: Outline) -> dict[str, Any]:
    return {
        name: torch.empty(x, device="meta") if isinstance(x, tuple) else x for name, x in outline
    }


def _name_of(dtype: Any) -> str | None:
    return (
        str(dtype).removeprefix("torch.") if isinstance(dtype, torch.dtype) else dtype_name(dtype)
    )


@torch.compiler.assume_constant_result
def defaults(spec: str, outline: Outline, dtype: Any, keys: tuple[int, ...]) -> Any:
    """The result's dtype and shape, and the names of the tensors that simply broadcast to it."""
    layout = lay_out(spec, None, _name_of(dtype), _stand_ins(outline), keys)
    parts = layout.alignments.items()
    plain = tuple(
        name for name, part in parts if part.shared == len(part.shape) == len(layout.shape)
    )
    return getattr(torch, numpy_dtype(layout.dtype).name), layout.shape, plain


@torch.compiler.assume_constant_result
def family_with_derivative(spec: str, name: str, outline: Outline) -> str | None:
    require_derivative(spec, name, None, _stand_ins(outline), "if that is not wanted, detach it")
    return coupled_family(spec, name)


@torch.compiler.assume_constant_result
def _cuts(spec: str, shape: tuple[int, ...], dtype: Any, outline: Outline) -> Any:
    layout = lay_out(spec, shape, _name_of(dtype), _stand_ins(outline))
    return tuple((name, *part) for name, part in layout.alignments.items()), tuple(
        layout.implied.items()
    )


def cuts(
    spec: str, out: Tensor, params: dict[str, Any]
) -> tuple[dict[str, Alignment], dict[str, int]]:
    """A `Layout`'s alignments, and what it implies."""
    shape = tuple(guard_scalar(extent) for extent in out.shape)
    parts, implied = _cuts(spec, shape, out.dtype, outline_of(params, is_exact=True))
    return {part[0]: Alignment(*part[1:]) for part in parts}, dict(implied)
