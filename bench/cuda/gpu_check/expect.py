"""What the cases of the Python package compare with."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import randjit as rj

KEY = rj.key(42)
SHAPE = (37, 50)


def normal(key: Any = KEY, **arguments: Any) -> Any:
    return rj.normal(key, SHAPE, device="reference", **arguments)


def same(what: str, actual: Any, wanted: Any) -> None:
    if actual.tolist() != wanted.tolist():
        raise AssertionError(f"{what} gave other values than it should")


@contextmanager
def error(kind: type[Exception], message: str) -> Iterator[None]:
    try:
        yield
    except kind as raised:
        if not re.search(message, str(raised)):
            raise
    else:
        raise AssertionError(f"no error said '{message}'")
