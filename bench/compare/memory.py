"""The memory that every contender writes to, and the kernel's account of this process's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HUGE_PAGE = 2 << 20
_arena: NDArray[Any] = np.empty(0, np.uint8)


def output(dtype: Any, count: int) -> NDArray[Any]:
    """The same memory each time: aligned, already mapped, and in huge pages where NumPy can."""
    global _arena
    size = count * np.dtype(dtype).itemsize
    if size > _arena.size:
        block = np.empty(max(size, HUGE_PAGE) + HUGE_PAGE, np.uint8)
        _arena = block[-block.ctypes.data % HUGE_PAGE :]
        _arena[::4096] = 0
    view: NDArray[Any] = _arena[:size].view(dtype)
    return view


def _kibibytes(path: str, field: str) -> int:
    return int(Path(path).read_text().split(f"{field}:")[1].split()[0])


def available_bytes() -> int:
    return 1024 * _kibibytes("/proc/meminfo", "MemAvailable") + _arena.size


def peak_growth_kib(work: Callable[[], object]) -> int:
    """How far the resident memory rises above its present size while `work` runs."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _kibibytes("/proc/self/status", "VmHWM")
    work()
    return max(0, _kibibytes("/proc/self/status", "VmHWM") - before)
