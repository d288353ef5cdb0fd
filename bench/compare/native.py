"""Contenders that run in C++: randjit's plans, Random123, <random> and plain stores."""

import ctypes
import json
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import randjit as rj
from memory import output
from numpy.typing import NDArray
from race import Entrant, Run, cores
from rows import Absent

BUILD = Path(rj.__file__).parents[2]
SIGNATURES: dict[str, list[Any]] = {
    "error": [c_char_p],
    "run": [c_bool, c_void_p, c_int64],
    "destroy": [None, c_void_p],
    "together": [c_void_p, c_void_p, c_int64],
    "randjit": [c_void_p, c_char_p, c_void_p, c_void_p, c_int],
    "mkl": [c_void_p, c_void_p, c_int, c_void_p, c_int, c_void_p, c_char_p, c_char_p],
    "has_loop": [c_bool, c_char_p],
    "loop": [c_void_p, c_char_p, c_void_p, c_int64],
}
DTYPES = {"u32": "u4", "u64": "u8", "i32": "i4", "i64": "i8", "f32": "f4", "f64": "f8", "bool": "?"}


@cache
def library() -> ctypes.CDLL:
    # Global, since MKL must see this library's answer to its processor check.
    loaded = ctypes.CDLL(str(BUILD / "lib/libcompare_native.so"), ctypes.RTLD_GLOBAL)
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(loaded, f"compare_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


class Contender:
    """A Run that loops in C++. It keeps its output and whatever else it points into alive."""

    def __init__(self, handle: int | None, out: NDArray[Any], *borrowed: object) -> None:
        if handle is None:
            raise RuntimeError(library().compare_error().decode())
        self.handle, self.out, self.borrowed = handle, out, borrowed
        weakref.finalize(self, library().compare_destroy, handle)

    def __call__(self, calls: int) -> NDArray[Any]:
        if not library().compare_run(self.handle, calls):
            raise RuntimeError(library().compare_error().decode())
        return self.out


def on_all_cores(out: NDArray[Any], make: Callable[[NDArray[Any]], Contender]) -> Contender:
    """Gives each core a part and a generator of its own, once that repays waking a thread."""
    if cores() == 1 or out.size < 2**18:
        return make(out)
    parts = [make(part.ravel()) for part in np.array_split(out.reshape(-1, 1024), cores())]
    handles = (c_void_p * len(parts))(*(part.handle for part in parts))
    return Contender(library().compare_together(handles, len(parts)), out, parts)


def plan(out: NDArray[Any], threads: int = 0, **request: Any) -> Contender:
    text = json.dumps({"shape": out.shape, **request}).encode()
    strides = (c_int64 * out.ndim)(*(stride // out.itemsize for stride in out.strides))
    return Contender(library().compare_randjit(text, out.ctypes.data, strides, threads), out)


def ours(spec: str, dtype: str = "f32", width: int = 0, name: str = "", **request: Any) -> Entrant:
    """A dense fill on all the cores that the process has. `width` is a vector draw's length."""

    def make(count: int) -> Run:
        out = output(DTYPES[dtype], count)
        shaped = out.reshape(-1, width) if width else out
        return plan(shaped, distribution=spec, dtype=dtype, **request)

    return Entrant("randjit", name or request.get("engine", rj.engines()[0]), make)


def our_engines(spec: str, dtype: str = "f32", width: int = 0) -> dict[str, list[Entrant]]:
    every = [ours(spec, dtype, width, engine=engine) for engine in rj.engines()]
    return {"randjit": every[:1], "best engine": every}


def loop(name: str, dtype: str) -> Callable[[int], Run]:
    def fill(out: NDArray[Any]) -> Contender:
        return Contender(library().compare_loop(name.encode(), out.ctypes.data, out.size), out)

    def make(count: int) -> Run:
        if not library().compare_has_loop(name.encode()):
            raise Absent(f"this processor cannot run {name}")
        return on_all_cores(output(DTYPES[dtype], count), fill)

    return make


def random123(spec: str, dtype: str) -> list[Entrant]:
    engines = ("Philox4x32-10", "Threefry4x32-20", "ARS4x32-7")
    return [Entrant("Random123", name, loop(f"{name} {spec}", dtype)) for name in engines]


def standard_library(spec: str, dtype: str) -> list[Entrant]:
    return [Entrant("<random>", "mt19937", loop(f"mt19937 {spec}", dtype))]


def stores() -> list[Entrant]:
    ways = ("plain stores", "memset", "non-temporal stores")
    return [Entrant("stores", name, loop(name, "u32"), None) for name in ways]
