"""The short way past PyTorch's dispatcher, which would cost a small call tens of microseconds.

It is taken only where nothing traces or transforms operators, so no one can tell.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _increment_version,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling
from torch.fx._symbolic_trace import is_fx_symbolic_tracing

from . import _core
from ._core import torch_view
from ._keys import Generator, Key
from ._torch_devices import current_stream, is_stream_capturing

_PLAIN = Tensor, torch.nn.Parameter
_core.learn_torch(torch)


def is_eager() -> bool:
    return not (
        is_compiling()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or _get_tracing_state()
    )


def plain_key(key: Any) -> Any:
    """What the library takes for a generator or a tensor of words, or else None."""
    if type(key) is Generator:
        return None if is_stream_capturing() or is_fx_symbolic_tracing() else key._usable_state()
    return torch_view(key)


def fill_eagerly(tensor: Tensor, spec: str, key: Any, params: dict[str, Any]) -> bool:
    """Returns False, having done nothing, for a call that needs the long way."""
    if not is_eager() or type(tensor) not in _PLAIN or type(spec) is not str:
        return False
    source = key._words if type(key) is Key else plain_key(key)
    if source is None or not tensor.is_leaf:
        return False
    if _core.fill_small_tensor(tensor, spec, source, params):
        _increment_version((tensor,))
        return True
    if (view := torch_view(tensor)) is None:
        return False
    keywords = {"threads": torch.get_num_threads(), **params}
    for name, value in params.items():
        if type(value) is not float and type(value) is not int:
            keywords[name] = operand = torch_view(value)
            if operand is None or value.requires_grad or value.device != tensor.device:
                return False
    if not tensor.is_cpu:
        keywords["cuda_stream"] = current_stream(tensor.device)
    _increment_version((tensor,))
    _core.fill(view, spec, source, keywords)
    return True
