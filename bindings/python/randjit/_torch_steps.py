"""The steps of a recorded initialisation, and how they are played into a tensor or its shard."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor
from torch.utils._pytree import tree_leaves, tree_map

from ._keys import Key
from ._torch_fill import fill_
from ._torch_shards import Box, local_boxes

aten = torch.ops.aten

# Among a call's arguments, the tensor that it writes.
TARGET = object()

# With numbers for operands, these give an element the same bits wherever a shard begins.
_ELEMENTWISE = {
    *(aten.fill_, aten.zero_, aten.mul_, aten.div_, aten.add_, aten.sub_, aten.neg_, aten.abs_),
    *(aten.clamp_, aten.clamp_min_, aten.clamp_max_, aten.erfinv_),
}


@dataclass(frozen=True)
class View:
    """Where a tensor's elements lie in its storage."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype

    @staticmethod
    def of(tensor: Tensor) -> View:
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError("it uses a conjugated or negated view")
        return View(tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), tensor.dtype)

    def _axes(self) -> list[tuple[int, int]]:
        return [axis for axis in zip(self.strides, self.shape, strict=True) if axis[1] != 1]

    def end(self) -> int:
        if 0 in self.shape:
            return 0
        return self.offset + 1 + sum(stride * (extent - 1) for stride, extent in self._axes())

    def into(self, storage: Tensor) -> Tensor:
        return storage.as_strided(self.shape, self.strides, self.offset)

    def covers(self, whole: View) -> bool:
        count = math.prod(whole.shape)
        if self.dtype != whole.dtype or math.prod(self.shape) != count:
            return False
        return all(stride for stride, _ in self._axes()) or not count

    def box(self, whole: View) -> Box | None:
        """The box of a contiguous whole that holds these elements in this order, if one does."""
        axes = self._axes()
        if self.dtype != whole.dtype or axes != sorted(axes, reverse=True) or 0 in self.shape:
            return None
        if self.covers(whole):
            return tuple(slice(0, extent) for extent in whole.shape)
        box = []
        for stride, limit in zip(whole.strides, whole.shape, strict=True):
            first = self.offset // stride % limit
            extent = axes.pop(0)[1] if axes and axes[0][0] == stride and limit > 1 else 1
            if first + extent > limit:
                return None
            box.append(slice(first, first + extent))
        return None if axes else tuple(box)


@dataclass(eq=False)
class Read:
    """A view of a storage as one step left it."""

    step: Step | None
    view: View
    known: bool


@dataclass(eq=False)
class Draw:
    spec: str
    params: dict[str, Any]


@dataclass(eq=False)
class Call:
    func: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    key: Key | None = None

    def reads(self) -> list[Read]:
        return [each for each in tree_leaves((self.args, self.kwargs)) if isinstance(each, Read)]

    def is_random(self) -> bool:
        return isinstance(self.func, Draw) or torch.Tag.nondeterministic_seeded in self.func.tags


@dataclass(eq=False)
class Step:
    """A call that writes `view` of `whole`, or else makes `whole` as its result number `output`."""

    before: Step | None
    whole: View
    view: View
    call: Call
    output: int | None = None
    keyed: bool = False

    def chain(self) -> list[Step]:
        steps = [self]
        while steps[-1].before is not None:
            steps.append(steps[-1].before)
        return steps[::-1]


class Player:
    """Makes whole tensors on the CPU. It keeps those that it has read for as long as it lives."""

    def __init__(self) -> None:
        self._storages: dict[Step, Tensor] = {}

    def read(self, read: Read) -> Tensor:
        if read.step is None:
            return torch.empty(read.view.shape, dtype=read.view.dtype, device="cpu")
        for step in self._needed_by(read.step):
            self._storages[step] = self._make(step)
        return read.view.into(self._storages[read.step].view(read.view.dtype))

    def _needed_by(self, last: Step) -> Iterator[Step]:
        """Inputs first, and without recursion, since a loop in an initialiser may be long."""
        stack = [last]
        while stack:
            if stack[-1] in self._storages:
                stack.pop()
                continue
            reads = (read.step for step in self._unmade(stack[-1]) for read in step.call.reads())
            missing = [step for step in reads if step is not None and step not in self._storages]
            if missing:
                stack += missing[::-1]
            else:
                yield stack.pop()

    def _unmade(self, last: Step) -> list[Step]:
        steps = [last]
        while steps[-1].before is not None and steps[-1].before not in self._storages:
            steps.append(steps[-1].before)
        return steps[::-1]

    def _make(self, last: Step) -> Tensor:
        steps = self._unmade(last)
        if steps[0].before is None:
            storage = torch.empty(last.whole.end(), dtype=last.whole.dtype, device="cpu")
        else:
            storage = self._storages[steps[0].before].clone()
        for step in steps:
            target = step.view.into(storage.view(step.view.dtype))
            result = self.run(step.call, target)
            if step.output is not None:
                tensors = [each for each in tree_leaves(result) if isinstance(each, Tensor)]
                target.copy_(tensors[step.output])
        return storage

    def run(self, call: Call, target: Tensor, **window: Any) -> Any:
        def resolve(value: Any) -> Any:
            if isinstance(value, torch.device):
                return torch.device("cpu")
            if isinstance(value, Read):
                return self.read(value)
            return target if value is TARGET else value

        args, kwargs = tree_map(resolve, (call.args, call.kwargs))
        if call.key is None:
            return call.func(*args, **kwargs)
        if isinstance(call.func, Draw):
            return fill_(target, call.func.spec, call.key, **window, **call.func.params)
        # The rarer samplers stay PyTorch's own, seeded from the key.
        low, high = call.key.fold_in("seed")._words[:2]
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(high << 32 | low)
            return call.func(*args, **kwargs)


def _is_copy(step: Step) -> bool:
    return step.call.func is aten.copy_.default and isinstance(step.call.args[1], Read)


def _acts_on_parts(step: Step) -> bool:
    call = step.call
    if step.view.box(step.whole) is None:
        return False
    if isinstance(call.func, Draw) or _is_copy(step):
        return True
    if call.func.overloadpacket not in _ELEMENTWISE or call.kwargs:
        return False
    return all(not read.view.shape for read in call.reads())


def _play_part(step: Step, part: Tensor, held: Box, player: Player) -> None:
    """Plays a step into `part`, which is the box `held` of the whole."""
    box = step.view.box(step.whole)
    assert box is not None
    pairs = zip(box, held, strict=True)
    common = [slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs]
    if any(span.start >= span.stop for span in common):
        return

    def within(outer: Box) -> Box:
        pairs = zip(common, outer, strict=True)
        return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)

    target, shape = part[within(held)], [span.stop - span.start for span in box]
    if _is_copy(step):
        source = player.read(step.call.args[1]).expand(step.view.shape)
        target.copy_(source.reshape(shape)[within(box)])
    else:
        start = [span.start for span in within(box)]
        player.run(step.call, target, global_shape=shape, start=start)


def parts(tensor: Tensor) -> list[tuple[Tensor, Box]]:
    """What this process holds of a tensor, and where each piece lies in the whole."""
    if isinstance(tensor, DTensor):
        return [(tensor.to_local()[local], held) for local, held in local_boxes(tensor)]
    return [(tensor, tuple(slice(0, extent) for extent in tensor.shape))]


def play(last: Step, tensor: Tensor) -> None:
    """Gives a tensor its recorded values. Only steps that mix elements need the whole of it."""
    player, steps = Player(), last.chain()
    if all(map(_acts_on_parts, steps)):
        for part, held in parts(tensor):
            for step in steps:
                _play_part(step, part, held, player)
    else:
        whole = player.read(Read(last, last.whole, known=True))
        for part, held in parts(tensor):
            part.copy_(whole[held])
    torch.autograd.graph.increment_version(tensor)
