"""The stand-in driver, used as a framework would use NVIDIA's. It must be on LD_LIBRARY_PATH."""

import ctypes
from contextlib import contextmanager
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest
import randjit as rj

try:
    LIBRARY = ctypes.CDLL("libcuda.so.1")
    _read_counts = LIBRARY.stand_in_counts
except (OSError, AttributeError):
    pytest.skip("the stand-in driver is not on LD_LIBRARY_PATH", allow_module_level=True)

# The GPU that is given PTX, which the stand-in can run.
ORDINAL = 4
DEVICE = f"cuda:{ORDINAL}"
_COUNTS = """context_references live_allocations allocations allocations_in_order waits bytes_copied
    ptx_loads cubin_loads launches accesses accesses_of_16_bytes""".split()


def call(name, *arguments):
    function = c_void_p()
    LIBRARY.cuGetProcAddress_v2(name.encode(), byref(function), 12000, c_uint64(1), None)
    assert ctypes.CFUNCTYPE(ctypes.c_int)(function.value)(*arguments) == 0, name


def made_by(name, *arguments):
    result = c_void_p()
    call(name, byref(result), *arguments)
    return result


call("cuInit", 0)
if not (_listed := rj.devices()[1 + ORDINAL]).available:
    pytest.skip(_listed.description, allow_module_level=True)
call("cuCtxPushCurrent", made_by("cuDevicePrimaryCtxRetain", ORDINAL))
_stream = made_by("cuStreamCreate", 1)
STREAM = _stream.value


def _counts():
    totals = (c_int64 * len(_COUNTS))()
    _read_counts(totals)
    return dict(zip(_COUNTS, totals, strict=True))


@contextmanager
def counting():
    """Gives a dict, which then gets what the driver did meanwhile."""
    before, change = _counts(), {}
    yield change
    change.update({name: total - before[name] for name, total in _counts().items()})


def capture(work):
    """A function that replays what `work` queued on STREAM."""
    graph = c_void_p()
    call("cuStreamBeginCapture", _stream, 0)
    try:
        work()
    finally:
        call("cuStreamEndCapture", _stream, byref(graph))
    runnable = made_by("cuGraphInstantiateWithFlags", graph, c_uint64(0))
    return lambda: call("cuGraphLaunch", runnable, _stream)


class Array:
    """A dense array on the GPU."""

    def __init__(self, values):
        values = np.asarray(values, order="C")
        self.shape, self.dtype = values.shape, values.dtype
        self._size = c_size_t(values.nbytes)
        self.address = made_by("cuMemAlloc", self._size)
        call("cuMemcpyHtoDAsync", self.address, c_void_p(values.ctypes.data), self._size, _stream)
        call("cuStreamSynchronize", _stream)
        strides = [stride // values.itemsize for stride in values.strides]
        self.view = rj._core.View(self.address.value, self.dtype.name, self.shape, strides, ORDINAL)

    def read(self):
        values = np.empty(self.shape, self.dtype)
        call("cuMemcpyDtoHAsync", c_void_p(values.ctypes.data), self.address, self._size, _stream)
        call("cuStreamSynchronize", _stream)
        return values


def zeros(*shape):
    return Array(np.zeros(shape, np.float32))
