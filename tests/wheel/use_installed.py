"""What scripts/check-wheel runs. The argument is the folder of the glibc that has loaded Python."""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import randjit as rj
import xxhash

old = Path(sys.argv[1])
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
program = Path(rj.__file__).parent / "bin" / "randjit"
command = [old / "ld-linux-x86-64.so.2", "--library-path", f"{old}:{sys.prefix}/lib", program]


def run(*arguments, request=None):
    return subprocess.run([*command, *arguments], input=request, capture_output=True, check=True)


# Another compiler built the wheel, and its host arithmetic decides some bits.
lines = [
    line.split(" ", 1)
    for table in ("native", "expressions", "streams")
    for line in Path(f"digests/{table}.txt").read_text().splitlines()
    if re.match("[0-9a-f]{16} ", line)
][::7]
for digest, request in lines:
    made = run("sample", "-", "--out", "-", request=request.encode()).stdout
    assert xxhash.xxh3_64_hexdigest(made) == digest, request

run("sample", "normal(std=0.02)", "--shape", "2048,2048", "--seed", "42", "--out", "whole.npy")
shard = rj.normal(rj.key(42), (2048, 1024), std=0.02, global_shape=(2048, 2048), start=(0, 1024))
assert (shard == np.load("whole.npy")[:, 1024:]).all()

mean, error = rj.estimate("z = normal(); z * z", rj.key(1), 10**7)
assert abs(mean - 1) < 4 * error
assert abs(rj.numpy.default_rng(1).gamma(3, size=10**6).mean() - 3) < 0.01
try:
    rj.normal(rj.key(1), std=[1, -1])
    raise AssertionError("an invalid element passed")
except ValueError as refusal:
    assert "std is -1" in str(refusal)

loaded = set(re.findall(r"/.*\.so.*", Path("/proc/self/maps").read_text()))
assert all(path.startswith(sys.prefix) for path in loaded), loaded
notices = {
    path.parent.name for path in importlib.metadata.files("randjit") if "bundled" in path.parts
}
assert {"llvmdev", "fmt", "nanobind", "libstdc++"} <= notices
print(
    f"Python {platform.python_version()} on glibc 2.28: {len(lines)} digests and the package work"
)
