"""Runs a model's own initialisers, in the order of its construction, on a copy with no memory."""

from __future__ import annotations

import contextlib
import fnmatch
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor
from torch.nn.utils import parametrize

from . import _torch_reparametrized as reparametrized
from ._torch_constructors import INITIALISERS, constructor_mentions, constructor_writes, names_in
from ._torch_modules import Entry, children, is_a, join, own_tensors, paths
from ._torch_tape import Cell, Tape


def accepts(function: Any, count: int) -> bool:
    """Whether a function can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # A built-in with no signature.
        return count == 1
    return True


def _is_hugging_face(module: nn.Module) -> bool:
    return is_a(module, "transformers.modeling_utils", "PreTrainedModel")


def _initialisers(module: nn.Module) -> list[tuple[str, bool]]:
    """The names of a module's initialisers, and whether each is applied to every submodule."""
    found = {}
    for name in INITIALISERS:
        if callable(getattr(type(module), name, None)):
            method = getattr(module, name)
            is_applied = name == "_init_weights" and not accepts(method, 0) and accepts(method, 1)
            if is_applied or accepts(method, 0):
                found[name] = is_applied
    if _is_hugging_face(module):
        # It only applies `_init_weights`, and skips what it takes to be loaded.
        found.pop("init_weights", None)
    # One that another calls must not run twice, since it may scale.
    called = {
        other
        for name, is_applied in found.items()
        if not is_applied
        for other in names_in(getattr(module, name)) - {name}
        if other in INITIALISERS[1:]
    }
    return [each for each in found.items() if each[0] not in called] or list(found.items())


def _numpy_position() -> Any:
    state: Any = np.random.get_state(legacy=False)
    return [np.asarray(value).tobytes() for value in state["state"].values()]


class Replay:
    """Afterwards `stand_ins` hold the recordings, and `failures` say why one may be missing."""

    def __init__(self, tape: Tape, modules: dict[nn.Module, str], entries: list[Entry]) -> None:
        self._tape, self._paths = tape, modules
        self._entries = {id(entry.tensor): entry for entry in entries}
        self.stand_ins = {
            entry: tape.adopt(entry.tensor, entry.name, _starts_with_values(entry))
            for entry in entries
        }
        self.failures: dict[Entry, Exception] = {}
        self.constructors: dict[Entry, str] = {}
        self._copies: dict[nn.Module, Any] = {}
        self._constructed: set[nn.Module] = set()
        self._underived: dict[nn.Module, dict[str, Tensor]] = {}
        self._scopes: dict[nn.Module, Cell] = {}
        self._reset_by_owner: set[Entry] = set()
        # The module whose initialisation of a tied tensor the others borrow.
        self._owners = {
            entry: (entry.embeddings() or [entry.slots[0][0]])[0]
            for entry in entries
            if len(entry.slots) > 1
        }

    def run(self) -> None:
        root = next(iter(self._paths))
        self._copy(root)
        with self._tape.recording():
            self._construct(root)
            self._derive(list(self._underived))

    def _cell(self, entry: Entry) -> Cell:
        return self._tape.cell(self.stand_ins[entry])

    def _held_by(self, module: nn.Module) -> dict[str, Entry]:
        return {name: self._entries[id(tensor)] for name, tensor in own_tensors(module).items()}

    def _below(self, module: nn.Module) -> Iterator[tuple[str, Entry]]:
        for each, path in paths(module).items():
            for name, entry in self._held_by(each).items():
                yield join(path, name), entry

    def _copy(self, module: nn.Module) -> Any:
        if module not in self._copies:
            if isinstance(module, torch.jit.ScriptModule):
                copy = nn.Module()
            else:
                copy = object.__new__(type(module))
                for name, value in vars(module).items():
                    vars(copy)[name] = value.copy() if type(value) in (list, dict, set) else value
            self._copies[module] = copy
            stand_ins = {name: self.stand_ins[each] for name, each in self._held_by(module).items()}
            for kind in ("_parameters", "_buffers"):
                slots = getattr(module, kind).items()
                vars(copy)[kind] = {name: stand_ins.get(name) for name, _ in slots}
            copies = {name: self._copy(child) for name, child in children(module).items()}
            vars(copy)["_modules"] = {name: copies.get(name) for name, _ in module._modules.items()}
        return self._copies[module]

    def _construct(self, module: nn.Module) -> None:
        if module in self._constructed:
            return
        self._constructed.add(module)
        for child in children(module).values():
            self._construct(child)
        copy = self._copies[module]
        if self._underived and constructor_mentions(type(module), reparametrized.FUNCTIONS):
            self._derive([each for each in paths(module) if each in self._underived])
        with self._running(module, "parametrizations"):
            self._make_weights_plain(module)
        for name, is_applied in _initialisers(copy):
            method = getattr(copy, name)
            if is_applied:
                self._apply(method, module, _is_hugging_face(module), set(), set())
            else:
                self._initialise(module, name, method, self._reset_by_owner)
        for entry in self._held_by(module).values():
            if entry.is_pretrained():
                self._cell(entry).forget()
        self._forget_what_the_constructor_writes(module)

    def _apply(
        self,
        method: Callable[[Any], Any],
        module: nn.Module,
        skips_models: bool,
        visited: set[nn.Module],
        settled: set[Entry],
    ) -> None:
        visited.add(module)
        for child in children(module).values():
            # A Hugging Face model leaves the models within it as they made themselves.
            if child not in visited and not (skips_models and _is_hugging_face(child)):
                self._apply(method, child, skips_models, visited, settled)
        if skips_models:
            # It also ties last, so a head never writes to the embedding of an inner model.
            settled = settled | self._reset_by_owner
        self._initialise(module, "_init_weights", lambda: method(self._copies[module]), settled)

    def _initialise(
        self, module: nn.Module, name: str, call: Callable[[], Any], settled: set[Entry]
    ) -> None:
        """Runs an initialiser, but not on tied tensors that their owner has `settled`."""
        copy, held = self._copies[module], self._held_by(module)
        tied = {at: entry for at, entry in held.items() if entry in self._owners}
        borrowed = {
            at: entry
            for at, entry in tied.items()
            if entry in settled and self._owners[entry] is not module
        }
        before = {entry: self._cell(entry).last for entry in tied.values()}
        for at, entry in borrowed.items():
            _slots(copy, at)[at] = self._tape.new(self.stand_ins[entry])
        with self._running(module, name):
            try:
                call()
            finally:
                for at, entry in borrowed.items():
                    self._cell(entry).writes += self._tape.cell(_slots(copy, at)[at]).writes
                    _slots(copy, at)[at] = self.stand_ins[entry]
        for entry, last in before.items():
            if self._owners[entry] is module and self._cell(entry).last is not last:
                settled.add(entry)

    @contextlib.contextmanager
    def _running(self, module: nn.Module, name: str) -> Iterator[None]:
        """A failure counts only if a tensor is left to depend on it."""
        scope = Cell(self._tape.scope.base, join(self._paths[module], "()"))
        self._tape.scope = self._scopes.setdefault(module, scope)
        position, recorded = _numpy_position(), self._tape.calls
        try:
            yield
            if _numpy_position() != position:
                raise ValueError("it draws from NumPy's global generator, which no key governs")
            if self._tape.calls != recorded:
                self._keep_assignments(module)
        except Exception as error:
            error.add_note(f"while replaying {name} for {self._paths[module] or 'the module'}")
            for _, entry in self._below(module):
                self._cell(entry).forget()
                self.failures[entry] = error

    def _keep_assignments(self, root: nn.Module) -> None:
        """Turns `self.table = values` into a copy, so that the model keeps its tensors."""
        for module in paths(root):
            copy = self._copies[module]
            for at, entry in self._held_by(module).items():
                stand_in, assigned = self.stand_ins[entry], _slots(copy, at).get(at)
                if assigned is not stand_in and assigned is not None:
                    _slots(copy, at)[at] = stand_in
                    stand_in.data = assigned

    def _make_weights_plain(self, module: nn.Module) -> None:
        copy = self._copies[module]
        weights = {
            name: self._tape.new(like, join(self._paths[module], name))
            for name, like in reparametrized.plain_weights(copy).items()
        }
        if weights:
            copy.__class__ = parametrize.type_before_parametrizations(copy)
            vars(copy).update(weights)
            self._underived[module] = weights
            if isinstance(copy, nn.RNNBase):
                # It finds its weights through `parameters()`.
                copy._parameters.update(weights)

    def _derive(self, modules: list[nn.Module]) -> None:
        for module in modules:
            copy, weights = self._copies[module], self._underived.pop(module)
            for name in weights:
                vars(copy).pop(name, None)
                copy._parameters.pop(name, None)
            copy.__class__ = type(module)
            with self._running(module, "parametrizations"):
                reparametrized.derive(copy, weights)

    def _forget_what_the_constructor_writes(self, module: nn.Module) -> None:
        kind: type = type(module)
        writes = constructor_writes(kind)
        for name, entry in self._below(module) if writes else ():
            cell, tensor = self._cell(entry), entry.tensor
            for pattern, is_counted in writes:
                if not fnmatch.fnmatchcase(name, pattern) and f"*.{name}" != pattern:
                    continue
                # Where the source is vague, a version that the replay accounts for clears a tensor.
                has_version = not isinstance(tensor, DTensor) and not tensor.is_inference()
                if "*" in pattern and is_counted and has_version:
                    if tensor._version <= cell.writes:
                        continue
                if cell.last is not None:
                    cell.forget()
                self.constructors[entry] = kind.__name__


def _starts_with_values(entry: Entry) -> bool:
    """Initialisers may read a buffer. Reading a parameter would make two replays differ."""
    return not isinstance(entry.tensor, nn.Parameter | DTensor)


def _slots(module: nn.Module, name: str) -> Any:
    return module._parameters if name in module._parameters else module._buffers
