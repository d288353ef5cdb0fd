"""Finds the tensors that a constructor writes by itself. A constructor cannot be run again, so the
replay would silently give them the values that they had before those writes.
"""

from __future__ import annotations

import ast
import functools
import inspect
import textwrap
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

# The methods that are replayed, in their order.
INITIALISERS = ("reset_parameters", "_reset_parameters", "_init_weights", "init_weights")

_LIBRARIES = ("torch", "transformers", "builtins")
_CHANGE_NO_VALUES = ("requires_grad_", "share_memory_", "detach_")


class Write(NamedTuple):
    # A name below the module, with * for what the source does not say.
    pattern: str
    # Whether it advances the tensor's version, which a write through `.data` does not.
    is_counted: bool


def names_in(function: Any) -> set[str]:
    """The globals and attributes that a function mentions."""
    codes = [getattr(inspect.unwrap(function), "__code__", None)]
    names: set[str] = set()
    for code in codes:
        if code is not None:
            names.update(code.co_names)
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return names


def _is_the_users(function: Any) -> bool:
    return inspect.isfunction(function) and str(function.__module__).split(".")[0] not in _LIBRARIES


@functools.cache
def _construction(kind: type) -> dict[Any, bool]:
    """A class's constructors and what they call, and whether each is a method."""
    queue: list[tuple[Any, bool]] = [(vars(base).get("__init__"), True) for base in kind.__mro__]
    found: dict[Any, bool] = {}
    for function, is_method in queue:
        function = inspect.unwrap(function) if inspect.isfunction(function) else function
        if _is_the_users(function) and function not in found:
            found[function] = is_method
            for name in names_in(function).difference(INITIALISERS, ["forward"]):
                queue += [
                    (getattr(kind, name, None), True),
                    (function.__globals__.get(name), False),
                ]
    return found


def constructor_mentions(kind: type, names: frozenset[str]) -> bool:
    functions = (*_construction(kind), *(vars(base).get("__init__") for base in kind.__mro__))
    return any(names & names_in(function) for function in functions if function)


@functools.cache
def constructor_writes(kind: type) -> frozenset[Write]:
    writes = set()
    for function, is_method in _construction(kind).items():
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        except (OSError, SyntaxError):
            # Typed at a prompt: only the tensors' versions can tell.
            if any(map(_is_in_place, names_in(function))):
                writes.add(Write("*", is_counted=True))
            continue
        made = _made_locally(tree)
        for node in ast.walk(tree):
            for target, is_counted in _targets(node):
                pattern, root, through_data = _resolve(target)
                if root == "self" and is_method:
                    writes.add(Write(pattern, is_counted and not through_data))
                elif pattern or root not in made:
                    writes.add(Write(f"*.{pattern}".rstrip("."), is_counted and not through_data))
    return frozenset(writes)


def _is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__") and name not in _CHANGE_NO_VALUES


def _targets(node: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    if isinstance(node, ast.Call):
        owner, _, name = ast.unparse(node.func).rpartition(".")
        is_function = not owner or owner.split(".")[-1] in ("init", "torch", "rjt")
        if is_function and (_is_in_place(name) or owner.endswith("init")):
            yield from ((each, True) for each in node.args[:1])
        elif _is_in_place(name) and isinstance(node.func, ast.Attribute):
            yield node.func.value, True
    elif isinstance(node, ast.AugAssign) and not isinstance(node.target, ast.Name):
        yield node.target, True
    elif isinstance(node, ast.Assign):
        maker = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        for target in node.targets:
            # A subscript of a bare variable is nearly always a dictionary's.
            indexed = target.value if isinstance(target, ast.Subscript) else None
            if isinstance(indexed, ast.Attribute) or getattr(target, "attr", "") == "data":
                yield target, True
            elif maker.endswith(("Embedding.from_pretrained", "EmbeddingBag.from_pretrained")):
                yield ast.Attribute(target, "weight"), True
            elif maker.endswith("Parameter") and isinstance(target, ast.Attribute):
                # A module's own parameter is made before its initialiser runs; a child's, after.
                if ast.unparse(target.value) != "self":
                    yield target, False


def _made_locally(tree: ast.AST) -> set[str]:
    """Variables that hold a new object, such as a table of positions, and none of the module's."""
    names = {"torch"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            if not isinstance(node.value, ast.Attribute | ast.Subscript | ast.Name):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names.update(each.id for each in targets if isinstance(each, ast.Name))
    return names


def _resolve(target: ast.expr) -> tuple[str, str, bool]:
    """A target's attributes, the variable that they start from, and whether `.data` is one."""
    parts: list[str] = []
    through_data = False
    while isinstance(target, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(target, ast.Call):
            # A method of the tensor, such as `view`, or a function that made another one.
            target = target.func.value if isinstance(target.func, ast.Attribute) else target.func
            continue
        if isinstance(target, ast.Subscript):
            if parts:
                index = target.slice
                parts.append(str(index.value) if isinstance(index, ast.Constant) else "*")
        elif target.attr == "data":
            through_data = True
        elif target.attr != "T":
            parts.append(target.attr)
        target = target.value
    return ".".join(reversed(parts)), getattr(target, "id", ""), through_data
