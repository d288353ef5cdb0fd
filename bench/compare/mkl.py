"""Intel MKL's VSL, from $MKLROOT or from the Python environment."""

import ctypes
import os
import re
import struct
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import native
import numpy as np
from memory import output
from numpy.typing import NDArray
from race import Entrant, Run
from rows import Absent

# VSL's numbers for its engines, less a shift of 20. These can give whole 32-bit words.
ENGINES = {"Philox": 16, "SFMT19937": 13, "ARS5": 15, "MT19937": 8, "MT2203": 9, "MCG59": 4}
NARROW_ENGINES = {"MCG31": 1, "R250": 2, "MRG32k3a": 3, "WH": 5}
SEQUENTIAL = 1


@cache
def library() -> ctypes.CDLL:
    folder = Path(os.environ.get("MKLROOT", sys.prefix)) / "lib"
    paths = sorted(folder.glob("libmkl_rt.so*"))
    if not paths:
        raise Absent("MKL is not installed")
    native.library()
    loaded = ctypes.CDLL(str(paths[-1]))
    loaded.MKL_Set_Threading_Layer(SEQUENTIAL)
    return loaded


class Stream:
    def __init__(self, engine: str) -> None:
        self.handle = ctypes.c_void_p()
        number = (ENGINES | NARROW_ENGINES)[engine] << 20
        if status := library().vslNewStream(ctypes.byref(self.handle), number, 42):
            raise Absent(f"MKL cannot start {engine} here (status {status})")
        weakref.finalize(self, library().vslDeleteStream, ctypes.byref(self.handle))


@dataclass(frozen=True)
class Generator:
    """One of VSL's functions, with the methods that are exact."""

    function: str
    format: str = ""
    """The types of `params`, in the letters of `struct`. An array is a Q."""
    params: tuple[Any, ...] = ()
    methods: dict[str, int] = field(default_factory=lambda: {"": 0})
    comparable: Callable[[Any], Any] = np.asarray

    def fill(self, engine: str, method: int, out: NDArray[Any]) -> native.Contender:
        stream = Stream(engine)
        words = (p.ctypes.data if isinstance(p, np.ndarray) else p for p in self.params)
        handle = native.library().compare_mkl(
            getattr(library(), self.function),
            method,
            stream.handle,
            len(out),
            out.ctypes.data,
            self.format.encode(),
            struct.pack(f"={self.format}", *words),
        )
        return native.Contender(handle, out, stream)

    def entrants(self, engine: str, dtype: str, width: int = 0) -> list[Entrant]:
        def make(method: int, count: int) -> Run:
            out = output(native.DTYPES["i32" if dtype == "bool" else dtype], count)
            fill = partial(self.fill, engine, method)
            return fill(out.reshape(-1, width)) if width else native.on_all_cores(out, fill)

        return [
            Entrant("MKL", f"{engine} {name}".strip(), partial(make, method), self.comparable)
            for name, method in self.methods.items()
        ]

    def columns(self, dtype: str, width: int = 0) -> dict[str, list[Entrant]]:
        every = [entrant for name in ENGINES for entrant in self.entrants(name, dtype, width)]
        return {"MKL Philox": self.entrants("Philox", dtype, width), "MKL best": every}


def describe() -> str:
    """The version, and the library of kernels that it chose, which shows its instruction set."""
    Generator("viRngUniformBits32").fill("Philox", 0, output("u4", 16))(1)
    text = ctypes.create_string_buffer(256)
    library().MKL_Get_Version_String(text, len(text))
    version = re.findall(r"Version (\S+)", text.value.decode())[0]
    kernels = set(re.findall(r"libmkl_vml_\w+", Path("/proc/self/maps").read_text()))
    return f"{version}, with {' and '.join(sorted(kernels))}"
