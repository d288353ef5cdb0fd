"""Initialising every parameter and buffer of a module: first a plan, and then the writes."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor

from . import _torch_modules as modules
from ._keys import Generator, Key, key_for_call
from ._torch_modules import Entry
from ._torch_replay import Replay, accepts
from ._torch_steps import Step, parts, play
from ._torch_tape import Tape

_Module = TypeVar("_Module", bound=nn.Module)


class _Default(enum.Enum):
    OWN = "the model's own initialisation"


Value: TypeAlias = str | float | Tensor | Callable[..., Any] | _Default | None
Rule = Callable[[str, nn.Module, Tensor], Value]

_CURE = "a rule must give it an expression, a constant, a tensor or a function"


def default_rule(name: str, module: nn.Module, tensor: Tensor) -> Value:
    """Asks for the model's own initialisation. A rule returns this for what it does not change."""
    return _Default.OWN


def _record_value(tape: Tape, entry: Entry, value: Any) -> Tensor:
    stand_in = tape.new(entry.tensor, entry.name)
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value.copy())
    if isinstance(value, Tensor) and (value.is_meta or isinstance(value, DTensor)):
        raise ValueError("it is a meta tensor or a DTensor; it must hold all its values")
    if not isinstance(value, str | numbers.Number | np.bool_ | Tensor):
        raise ValueError(
            f"it is {value!r}; it must be an expression, a constant, a tensor, a function or None"
        )
    with tape.recording():
        if isinstance(value, str):
            tape.draw(stand_in, value, {})
            for embedding in entry.embeddings():
                if embedding.padding_idx is not None:
                    stand_in[embedding.padding_idx].zero_()
        elif isinstance(value, Tensor):
            stand_in.copy_(tape.constant(value).expand(stand_in.shape))
        else:
            stand_in.fill_(value)
    return stand_in


def _record_function(tape: Tape, stand_in: Tensor, function: Callable[..., Any]) -> None:
    cell = tape.cell(stand_in)
    before = cell.last
    with tape.recording():
        result = function(stand_in) if accepts(function, 1) else function()
        if isinstance(result, Tensor) and result is not stand_in:
            # An in-place method of a slice returns that slice.
            if cell.last is before or tape.cell(result) is not cell:
                stand_in.copy_(result.expand(stand_in.shape))
    if cell.last is before or cell.known is not True:
        raise ValueError("its function must set every element, or return a tensor of values")


def _is_constant(tensor: Tensor) -> bool:
    return not isinstance(tensor, DTensor) and bool((tensor == tensor.reshape(-1)[0]).all())


def _was_constructed(entries: list[Entry]) -> bool:
    """Whether the tensors have been written, unlike those from `to_empty`, which may look zero."""
    real = [entry.tensor for entry in entries if not entry.tensor.is_meta and entry.tensor.numel()]
    return any(not each.is_inference() and each._version for each in real) or any(
        _is_constant(each) and bool(each.any()) for each in real
    )


def _why_not_kept(entry: Entry, replay: Replay, entries: list[Entry]) -> str | None:
    """Why a tensor that the replay gives no values cannot stay as it is."""
    tensor = entry.tensor
    if entry in replay.failures:
        return f"has an initialiser that cannot be replayed ({replay.failures[entry]})"
    if not tensor.is_meta:
        # What is trained must not depend on another generator, or on what was in its memory.
        if not tensor.requires_grad:
            return None
        if _is_constant(tensor) and (tensor.any() or _was_constructed(entries)):
            return None
    place = "is on the meta device, and " if tensor.is_meta else ""
    if entry in replay.constructors:
        return f"{place}is set by {replay.constructors[entry]}.__init__, which cannot be replayed"
    return f"{place}gets no values from a reset_parameters or _init_weights"


def _refuse(missing: dict[Entry, str], cause: Exception | None) -> None:
    (first, reason), *others = missing.items()
    names = ", ".join(entry.name for entry, _ in others[:5]) + (", ..." if len(others) > 5 else "")
    raise ValueError(
        f"{first.name} {reason}; a reset_parameters method must set it, or {_CURE}"
        + ("" if first.tensor.is_meta else ", or None to keep its values")
        + (f". {len(others)} more cannot be initialised: {names}" if others else "")
    ) from cause


def _plan(
    paths: dict[nn.Module, str], values: dict[Entry, Value], key: Key
) -> dict[Entry, Step | None]:
    """The recording for each tensor that changes."""
    tape, entries = Tape(key), list(values)
    replay = Replay(tape, paths, entries)
    if any(value is _Default.OWN or callable(value) for value in values.values()):
        replay.run()
    plan: dict[Entry, Step | None] = {}
    missing: dict[Entry, str] = {}
    for entry, value in values.items():
        tensor, stand_in = entry.tensor, replay.stand_ins[entry]
        parts(tensor)  # Refuses placements that cannot be filled.
        if not tensor.numel():
            plan[entry] = None
        elif value is None:
            if tensor.is_meta:
                raise ValueError(f"{entry.name} is on the meta device; {_CURE}, and not None")
        elif value is _Default.OWN:
            cell = tape.cell(stand_in)
            if cell.known is True and cell.writes and (tensor.is_meta or not entry.is_pretrained()):
                plan[entry] = cell.last
            elif reason := _why_not_kept(entry, replay, entries):
                missing[entry] = reason
        else:
            try:
                if callable(value):
                    _record_function(tape, stand_in, value)
                else:
                    stand_in = _record_value(tape, entry, value)
            except (ValueError, RuntimeError) as error:
                raise ValueError(f"the rule's value for {entry.name}: {error}") from error
            plan[entry] = tape.cell(stand_in).last
    if missing:
        _refuse(missing, replay.failures.get(next(iter(missing))))
    return plan


@torch.no_grad()
def init_(
    module: _Module,
    key: Key | Generator,
    rule: Rule = default_rule,
    *,
    device: torch.device | str | None = None,
    prefix: str = "",
) -> _Module:
    """Initialises a module, to the same bits however it is sharded, and returns it.

    By default this replays the model's own `reset_parameters` and `_init_weights`.

    Args:
        key: Each tensor draws from `key.fold_in(name)`.
        rule: Takes a parameter's or a buffer's name, its module and itself. Gives an expression, a
            constant, a tensor, a function such as `torch.nn.init.orthogonal_`, None to leave the
            tensor alone, or what `default_rule` gives.
        device: Where meta tensors go. By default a DTensor's mesh, and otherwise the CPU.
        prefix: The module's name within the whole model, for one stage of a pipeline.

    Raises:
        ValueError: For a tensor that cannot be initialised, before anything is changed.
    """
    if not isinstance(module, nn.Module):
        raise ValueError(f"module is a {type(module).__name__}; it must be a torch.nn.Module")
    if not isinstance(key, Key | Generator):
        raise ValueError(f"key is {key!r}; it must be randjit.key(seed) or a Generator")
    if device is not None and torch.device(device).type not in ("cpu", "cuda"):
        raise ValueError(f"device is {device!r}; it must be cpu or cuda")
    paths = modules.paths(module, prefix)
    for each in paths:
        # After a forward pass it may still show gathered copies, whose changes it discards.
        if modules.is_a(each, "torch.distributed.fsdp", "FSDPModule"):
            each.reshard()
    with key_for_call(key) as words, torch.device("cpu"):
        values = {
            entry: rule(entry.name, entry.slots[0][0], entry.tensor)
            for entry in modules.entries(paths)
        }
        # Inference mode would hide the views and copies within composite operators.
        with torch.inference_mode(False), torch.no_grad():
            plan = _plan(paths, values, Key(words))
        with modules.caches_renewed(paths):
            for entry, last in plan.items():
                if entry.tensor.is_meta:
                    modules.materialize(entry, device)
                if last is not None:
                    play(last, entry.tensor)
    return module
