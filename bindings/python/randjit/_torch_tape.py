"""Records what initialisation code does to tensors, with no memory and no draws.

The code runs on meta tensors of the whole shape. Each storage gets a chain of steps, which can be
played later, for one tensor at a time and for any part of it.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from . import _torch_ops as ops
from ._keys import Key
from ._torch_steps import TARGET, Call, Draw, Player, Read, Step, View
from ._windows import lay_out

aten = torch.ops.aten

# The distribution behind an operator, and its names for the arguments that follow the first.
_DRAWS: dict[Any, tuple[str, dict[str, str]]] = {
    aten.normal_: ("normal", {"mean": "mean", "std": "std"}),
    aten.uniform_: ("uniform", {"from": "low", "to": "high"}),
    aten.randn: ("normal", {}),
    aten.randn_like: ("normal", {}),
    aten.rand: ("uniform", {}),
    aten.rand_like: ("uniform", {}),
}
_EMPTY = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
# These take only the shape and dtype of their first argument.
_IGNORE_FIRST = {
    *(aten.fill_, aten.zero_, aten.copy_, aten.bernoulli_, aten.random_, aten.exponential_),
    *(aten.log_normal_, aten.cauchy_, aten.geometric_, ops.fill_.overloadpacket),
    *(aten.zeros_like, aten.ones_like, aten.full_like, aten.randint_like),
    *(aten.new_zeros, aten.new_ones, aten.new_full, *_DRAWS),
}
_PATCH_LOCK = threading.RLock()


@dataclass(eq=False)
class Cell:
    """One storage. It has a name if it is a parameter's or a buffer's."""

    base: Tensor
    name: str | None = None
    last: Step | None = None
    # Whether each element has a value that the recording explains.
    known: bool | Tensor = False
    # Values that it had before the recording, which are copied if they are read.
    earlier: Tensor | None = None
    writes: int = 0
    draws: int = 0
    # Once a draw lives on elsewhere, its key cannot serve a later one.
    shared: bool = False

    def forget(self) -> None:
        self.last, self.known, self.earlier = None, False, None


@contextlib.contextmanager
def _unrecorded() -> Iterator[None]:
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


class Tape(TorchDispatchMode):
    def __init__(self, key: Key) -> None:
        super().__init__()
        self._key = key
        self.calls = 0
        self._model_storages: set[int] = set()
        self._cells: dict[int, Cell] = {}
        self._stand_ins: dict[int, tuple[Tensor, Tensor]] = {}
        # Names the draws that reach no tensor, but only a Python number.
        self.scope = Cell(torch.empty(0, device="meta"), "")

    def new(self, like: Tensor, name: str | None = None) -> Tensor:
        """A stand-in with no values yet."""
        with _unrecorded():
            tensor = torch.empty(like.shape, dtype=like.dtype, device="meta")
            if isinstance(like, torch.nn.Parameter):
                tensor = torch.nn.Parameter(tensor, like.requires_grad)
            self.cell(tensor).name = name
        return tensor

    def adopt(self, tensor: Tensor, name: str | None = None, keep_values: bool = True) -> Tensor:
        """The stand-in that takes a tensor's place wherever the code comes upon it."""
        if id(tensor) not in self._stand_ins:
            stand_in = self.new(tensor, name)
            self._stand_ins[id(tensor)] = tensor, stand_in
            if name is not None and tensor.layout == torch.strided:
                self._model_storages.add(tensor.untyped_storage()._cdata)
            if keep_values and not tensor.is_meta:
                self.cell(stand_in).earlier = tensor
        return self._stand_ins[id(tensor)][1]

    def constant(self, tensor: Tensor) -> Tensor:
        """A stand-in for the values that a tensor has now. Only the model's own are copied."""
        stand_in = self.new(tensor)
        with _unrecorded():
            may_change = tensor.untyped_storage()._cdata in self._model_storages
            _hold(self.cell(stand_in), tensor.detach().clone() if may_change else tensor.detach())
        return stand_in

    def cell(self, tensor: Tensor) -> Cell:
        address = tensor.untyped_storage()._cdata
        if address not in self._cells:
            with _unrecorded():
                self._cells[address] = Cell(tensor.detach())
        return self._cells[address]

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        # PyTorch's truncated normal looks at its draws, and has no hook of its own.
        def truncated(tensor: Tensor, mean: Any, std: Any, a: Any, b: Any, **rest: Any) -> Any:
            if threading.get_ident() != thread:
                return original(tensor, mean, std, a, b, **rest)
            bounds = {"mean": mean, "std": std, "low": a, "high": b}
            self.draw(tensor, "truncated_normal", {k: float(v) for k, v in bounds.items()})
            return tensor

        with _PATCH_LOCK:
            thread, original = threading.get_ident(), torch.nn.init._no_grad_trunc_normal_
            torch.nn.init._no_grad_trunc_normal_ = truncated
            try:
                with _PosingAsReal(self), self:
                    yield
            finally:
                torch.nn.init._no_grad_trunc_normal_ = original

    def draw(self, tensor: Tensor, spec: str, params: dict[str, Any]) -> None:
        with _unrecorded():
            lay_out(spec, tensor.shape, str(tensor.dtype).removeprefix("torch."), params)
            self._write(self._own(tensor), Draw(spec, params), (), {}, reads_itself=False)

    def value(self, tensor: Tensor) -> Tensor:
        """Plays what has been recorded so far, for code that looks at values."""
        with _unrecorded():
            read = self._read(self._own(tensor))
            if not read.known:
                raise ValueError("it reads a tensor that nothing has initialised")
            self._give_keys([read.step], self.scope)
            return Player().read(read)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls += 1
        with torch._C.DisableTorchFunction():
            args, kwargs = tree_map_only(Tensor, self._own, (args, kwargs or {}))
            return self._record(func, args, kwargs)

    def _own(self, tensor: Tensor) -> Tensor:
        return tensor if self._has_cell(tensor) else self.adopt(tensor)

    def _has_cell(self, tensor: Tensor) -> bool:
        return tensor.is_meta and tensor.untyped_storage()._cdata in self._cells

    def _record(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        packet, schema = func.overloadpacket, func._schema
        given = {
            **dict(zip((each.name for each in schema.arguments), args, strict=False)),
            **kwargs,
        }
        if func is aten.lift_fresh.default:
            return args[0]
        if packet in (aten.set_, aten.resize_):
            raise ValueError(f"it calls {func}, which replaces a tensor's memory")
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if packet in (aten.normal_, aten.uniform_) and not args[0].is_complex():
            spec, names = _DRAWS[packet]
            self.draw(args[0], spec, {to: given[at] for at, to in names.items() if at in given})
            return args[0]

        if "generator" in kwargs:
            kwargs = {**kwargs, "generator": None}
        written = [
            given[each.name]
            for each in schema.arguments
            if each.alias_info and each.alias_info.is_write and each.name in given
        ]
        if len(written) > 1 or not all(isinstance(each, Tensor) for each in written):
            raise ValueError(f"it calls {func}, which writes to several tensors")
        result = self._result(func, args, kwargs)
        if written:
            reads_itself = "out" not in kwargs and packet not in _IGNORE_FIRST
            self._write(written[0], func, args, kwargs, reads_itself)
        elif packet in _EMPTY:
            self.cell(result)
        else:
            self._produce(result, func, args, kwargs)
        return result

    def _result(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """What an operator returns, with stand-ins for tensors."""

        def on(device: str) -> dict[str, Any]:
            return {**kwargs, "device": torch.device(device)} if "device" in kwargs else kwargs

        if torch.Tag.data_dependent_output not in func.tags:
            # Some operators have no meta kernel, and some shapes depend on values.
            with contextlib.suppress(NotImplementedError):
                return func(*args, **on("meta"))
        real_args, real_kwargs = tree_map_only(Tensor, self.value, (args, on("cpu")))
        with torch.random.fork_rng([]):
            result = func(*real_args, **real_kwargs)
        if func._schema.is_mutable:
            return kwargs.get("out", args[0])
        return tree_map_only(Tensor, self.new, result)

    def _produce(self, result: Any, func: Any, args: Any, kwargs: dict[str, Any]) -> None:
        outputs = [each for each in tree_leaves(result) if isinstance(each, Tensor)]
        # A few operators, such as unsafe_split, give views without saying so.
        if all(self._has_cell(each) and self.cell(each).last is not None for each in outputs):
            return
        if func.overloadpacket in _DRAWS and not outputs[0].is_complex():
            self.cell(outputs[0])
            self.draw(outputs[0], _DRAWS[func.overloadpacket][0], {})
            return
        call = self._call(None, func, args, kwargs)
        for number, output in enumerate(outputs):
            cell = self.cell(output)
            cell.last = Step(None, View.of(output), View.of(output), call, number)
            cell.known = all(read.known for read in call.reads())

    def _call(self, target: Tensor | None, func: Any, args: Any, kwargs: dict[str, Any]) -> Call:
        def capture(value: Any) -> Any:
            return self._read(value) if isinstance(value, Tensor) else value

        first, rest = list(args[:1]), tree_map(capture, args[1:])
        options = {name: tree_map(capture, kwargs[name]) for name in kwargs if name != "out"}
        if "out" in kwargs:
            first, options["out"] = tree_map(capture, first), TARGET
        elif target is not None:
            first = [TARGET] * len(first)
        elif func.overloadpacket in _IGNORE_FIRST and isinstance(args[0], Tensor):
            first = [Read(None, View.of(args[0]), known=True)]
        else:
            first = tree_map(capture, first)
        return Call(func, (*first, *rest), options)

    def _load(self, cell: Cell) -> None:
        if cell.earlier is not None:
            _hold(cell, cell.earlier.detach().to("cpu", copy=True))

    def _read(self, tensor: Tensor) -> Read:
        cell, view = self.cell(tensor), View.of(tensor)
        self._load(cell)
        cell.shared = True
        return Read(cell.last, view, _is_known(cell, view))

    def _write(
        self, tensor: Tensor, func: Any, args: Any, kwargs: dict[str, Any], reads_itself: bool
    ) -> None:
        cell, view = self.cell(tensor), View.of(tensor)
        whole = View.of(cell.base)
        call = self._call(tensor, func, args, kwargs)
        covers = view.covers(whole)
        if covers and not reads_itself:
            cell.forget()
            cell.draws = cell.draws if cell.shared else 0
        self._load(cell)
        known = all(read.known for read in call.reads())
        known = known and (not reads_itself or _is_known(cell, view))
        cell.last = Step(cell.last, whole, view, call)
        cell.writes += 1
        if covers:
            cell.known = known
        elif cell.known is not known:
            if isinstance(cell.known, bool):
                cell.known = torch.full((whole.end(),), cell.known, device="cpu")
            view.into(cell.known).fill_(known)
            cell.known = True if cell.known.all() else cell.known
        if cell.name is not None:
            self._give_keys([cell.last], cell)

    def _give_keys(self, steps: list[Step | None], cell: Cell) -> None:
        """Keys each draw behind these steps by the name of the first tensor that it reaches."""
        assert cell.name is not None
        while steps:
            step = steps.pop()
            if step is None or step.keyed:
                continue
            step.keyed = True
            steps += [step.before, *(read.step for read in step.call.reads())]
            if step.call.is_random() and step.call.key is None:
                key = self._key.fold_in(cell.name)
                step.call.key = key.fold_in(cell.draws) if cell.draws else key
                cell.draws += 1
                cell.shared |= step is not cell.last


def _hold(cell: Cell, values: Tensor) -> None:
    whole = View.of(cell.base)
    cell.last = Step(None, whole, whole, Call(aten.copy_.default, (TARGET, values), {}))
    cell.known, cell.earlier = True, None


def _is_known(cell: Cell, view: View) -> bool:
    return cell.known if isinstance(cell.known, bool) else bool(view.into(cell.known).all())


def _is_number_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(at, int) for at in value)


class _PosingAsReal(TorchFunctionMode):
    """Initialisers skip meta tensors, and a few methods never reach the dispatcher."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self._tape = tape

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func == Tensor.is_meta.__get__:
            return False
        if func == Tensor.device.__get__:
            return torch.device("cpu")
        if func == Tensor.data.__set__:
            if args[0].shape != args[1].shape:
                raise ValueError(f"it gives a tensor the new shape {tuple(args[1].shape)}")
            return args[0].copy_(args[1])
        if func in (Tensor.__getitem__, Tensor.__setitem__):
            # A list of indices would become a tensor on the meta device, and lose its values.
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            if any(map(_is_number_list, index)):
                index = tuple(torch.tensor(at) if _is_number_list(at) else at for at in index)
                return func(args[0], index, *args[2:])
        if kwargs.get("out") is not None and func in _device_constructors():
            return func(*args, **{**kwargs, "device": "meta"})
        if func is Tensor.tolist:
            return self._tape.value(args[0]).tolist()
        if func is Tensor.new_tensor:
            return torch.tensor(args[1], dtype=kwargs.get("dtype") or args[0].dtype)
        return func(*args, **kwargs)
