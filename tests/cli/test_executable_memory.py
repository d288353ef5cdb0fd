"""A host that denies executable memory is told so, and can use what needs none."""

import ctypes
import errno
import mmap
import re
import subprocess
from collections.abc import Callable

import pytest
from command import refuse, succeed, words
from denial import denying

PR_SET_MDWE = 65
PR_GET_MDWE = 66


def deny_write_execute() -> Callable[[], object]:
    prctl = ctypes.CDLL(None).prctl
    zeros = [ctypes.c_ulong(0)] * 3
    if prctl(PR_GET_MDWE, ctypes.c_ulong(0), *zeros) < 0:
        pytest.skip("PR_SET_MDWE needs Linux 6.3")
    return lambda: prctl(PR_SET_MDWE, ctypes.c_ulong(1), *zeros)


def seccomp() -> Callable[[], object]:
    return denying("mprotect", 2, mmap.PROT_EXEC, errno.EPERM)


@pytest.mark.parametrize("policy", [deny_write_execute, seccomp])
def test_the_cpu_is_unavailable_with_the_reason(policy: Callable[[], Callable[[], object]]) -> None:
    deny = policy()

    def denied(arguments: str) -> bytes:
        return subprocess.check_output(words(arguments), preexec_fn=deny)

    assert re.match(rb"cpu +unavailable: .*executable memory", denied("devices"))
    assert "executable memory" in refuse("sample bits --shape 9", preexec_fn=deny)
    for arguments in ["sample bits --shape 9 --device reference", "emit bits --target asm"]:
        assert denied(arguments) == succeed(arguments)
