"""Just enough of the CUDA driver and NVRTC to run a peer's code, with no compiler on the host."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .host import cuda_files
from .worker import NotRun


def call(library: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if status := getattr(library, name)(*arguments):
        raise RuntimeError(f"{name} returned {status}")


def cuda_library(name: str) -> ctypes.CDLL:
    for path in cuda_files(f"lib*/lib{name}.so.*"):
        return ctypes.CDLL(str(path))
    raise NotRun(f"there is no lib{name}")


def compile_for(arch: str, source: str, includes: list[Path]) -> bytes:
    """A cubin for an `sm_`, or PTX for a `compute_`."""
    # A wheel's NVRTC does not find this by itself.
    for path in cuda_files("lib*/libnvrtc-builtins.so.*")[:1]:
        ctypes.CDLL(str(path))
    nvrtc, program, size = cuda_library("nvrtc"), c_void_p(), c_size_t()
    call(nvrtc, "nvrtcCreateProgram", byref(program), source.encode(), b"peer.cu", 0, None, None)

    def fetch(what: str) -> bytes:
        call(nvrtc, f"nvrtcGet{what}Size", program, byref(size))
        data = ctypes.create_string_buffer(size.value)
        call(nvrtc, f"nvrtcGet{what}", program, data)
        return data.raw

    options = [f"-arch={arch}", *(f"-I{folder}" for folder in includes)]
    listed = (c_char_p * len(options))(*(option.encode() for option in options))
    if nvrtc.nvrtcCompileProgram(program, len(options), listed):
        raise RuntimeError(fetch("ProgramLog").decode())
    return fetch("CUBIN" if arch.startswith("sm_") else "PTX")


class Gpu:
    """Makes a GPU's primary context current."""

    def __init__(self, ordinal: int) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.device, context = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.device), ordinal)
        self.call("cuDevicePrimaryCtxRetain", byref(context), self.device)
        self.call("cuCtxPushCurrent", context)

    def call(self, name: str, *arguments: Any) -> None:
        function, cuda_12, legacy_stream = c_void_p(), 12000, c_uint64(1)
        lookup = name.encode(), byref(function), cuda_12, legacy_stream, None
        call(self.library, "cuGetProcAddress_v2", *lookup)
        if status := ctypes.CFUNCTYPE(c_int)(function.value or 0)(*arguments):
            raise RuntimeError(f"{name} gave CUDA error {status}")

    def arch(self) -> str:
        major, minor = c_int(), c_int()
        for value, attribute in ((major, 75), (minor, 76)):
            self.call("cuDeviceGetAttribute", byref(value), attribute, self.device)
        return f"sm_{major.value}{minor.value}"

    def fill(self, out: NDArray[Any], write: Callable[[c_uint64], None]) -> None:
        """`write` queues work on the default stream that fills the memory at an address."""
        memory, size = c_uint64(), c_size_t(out.nbytes)
        self.call("cuMemAlloc", byref(memory), size)
        write(memory)
        self.call("cuMemcpyDtoHAsync", c_void_p(out.ctypes.data), memory, size, None)
        self.call("cuStreamSynchronize", None)
        self.call("cuMemFree", memory)

    def run_one_thread(self, code: bytes, name: str, argument: c_uint64) -> None:
        library, kernel, function = c_void_p(), c_void_p(), c_void_p()
        self.call("cuLibraryLoadData", byref(library), code, None, None, 0, None, None, 0)
        self.call("cuLibraryGetKernel", byref(kernel), library, name.encode())
        self.call("cuKernelGetFunction", byref(function), kernel)
        arguments = (c_void_p * 1)(ctypes.addressof(argument))
        self.call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
