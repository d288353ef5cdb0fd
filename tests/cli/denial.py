"""Stands in for a sandbox or a file system that refuses a system call."""

import ctypes
import ctypes.util
from collections.abc import Callable

import pytest

ALLOW = 0x7FFF0000
FAIL_WITH_ERRNO = 0x00050000
MASKED_EQUAL = 7


def denying(call: str, argument: int, flags: int, error: int) -> Callable[[], None]:
    """A `preexec_fn` after which `call` fails with `error` if that argument has all of `flags`."""
    path = ctypes.util.find_library("seccomp")
    if path is None:
        pytest.skip("needs libseccomp")
    seccomp = ctypes.CDLL(path)
    seccomp.seccomp_init.restype = ctypes.c_void_p

    def install() -> None:
        rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
        number = seccomp.seccomp_syscall_resolve_name(call.encode())
        test = (ctypes.c_uint64 * 3)(argument | MASKED_EQUAL << 32, flags, flags)
        assert seccomp.seccomp_rule_add_array(rules, FAIL_WITH_ERRNO | error, number, 1, test) == 0
        assert seccomp.seccomp_load(rules) == 0

    return install
