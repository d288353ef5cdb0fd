#!/usr/bin/env python3
"""Reports fill kernels' registers, spills and instructions per element. Needs no GPU.

The hot loop is the shortest cycle through a 16-byte store that calls nothing. For a rejection
sampler that is the path on which every first attempt is accepted.

The exit status is 1 if a kernel is over its limit of registers or spills, or is far above its
target, and 77 if NVRTC or nvdisasm is missing.
"""

import argparse
import heapq
import re
import shutil
import struct
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

TARGETS = {"bits.u32": 12, "uniform.f32": 15, "normal.f32": 37, "bernoulli.bool": 11}
# With 256 units in a cube, 64 registers let a multiprocessor hold four cubes, and 128 two.
MOST_REGISTERS = 128
REGISTER_LIMITS = {"gamma.f32": 64}
# Bytes of local memory. Its two algorithms each need a few more than 128 registers.
SPILL_LIMITS = {"negative_binomial.i64": 128}
# Retries leave these no simple loop to count. The last is the hungriest that does not spill.
REGISTERS_ONLY = [*REGISTER_LIMITS, *SPILL_LIMITS, "hypergeometric.i64"]
USUAL = [*TARGETS, "uniform.bf16", "normal.bf16", *REGISTERS_ONLY]
# Counts move with the toolkit, so only a large excess is an error.
TOLERANCE = 1.3
UNAVAILABLE = 77
EIFMT_SVAL, EIATTR_FRAME_SIZE, EIATTR_REGCOUNT = 0x04, 0x11, 0x2F
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]{4,}\*/\s+(@!?\w+\s+)?([\w.]+)(.*);")


@dataclass(frozen=True)
class Instruction:
    guarded: bool
    opcode: str
    operands: str

    @property
    def is_wide_store(self) -> bool:
        return self.opcode.startswith("STG") and ".128" in self.opcode


class Listing:
    """A kernel as nvdisasm prints it."""

    def __init__(self, text: str) -> None:
        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for line in text.splitlines():
            if match := INSTRUCTION.match(line):
                self.code.append(Instruction(match[1] is not None, match[2], match[3]))
            elif line.endswith(":"):
                self.labels[line[:-1]] = len(self.code)

    def successors(self, index: int) -> list[int]:
        instruction = self.code[index]
        kind = instruction.opcode.split(".")[0]
        conditional = instruction.guarded or (kind == "BRA" and "," in instruction.operands)
        falls_through = conditional or kind not in ("BRA", "EXIT", "RET", "CALL")
        following = [index + 1] if falls_through and index + 1 < len(self.code) else []
        target = re.search(r"`\((.*)\)", instruction.operands)
        return [*following, self.labels[target[1]]] if kind == "BRA" and target else following

    def shortest_cycle(self, start: int) -> list[int]:
        queue = [(1, [start])]
        seen = set()
        while queue:
            length, path = heapq.heappop(queue)
            for index in self.successors(path[-1]):
                if index == start:
                    return path
                if index not in seen:
                    seen.add(index)
                    heapq.heappush(queue, (length + 1, [*path, index]))
        return []

    def hot_loop(self) -> list[Instruction]:
        """Empty if there is none, or if it holds another loop, whose passes are unknown."""
        cycles = [self.shortest_cycle(n) for n, each in enumerate(self.code) if each.is_wide_store]
        path = min(filter(None, cycles), key=len, default=[])
        nested = any(
            target in path[1 : step + 1]
            for step, index in enumerate(path)
            for target in self.successors(index)
        )
        return [] if nested else [self.code[index] for index in path]

    def uses_local_memory(self) -> bool:
        return any(each.opcode.startswith(("LDL", "STL")) for each in self.code)


def section(elf: bytes, wanted: bytes) -> bytes:
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    size, count, names = struct.unpack_from("<3H", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + n * size) for n in range(count)]
    for name, offset, length in headers:
        if elf.startswith(wanted + b"\0", headers[names][1] + name):
            return elf[offset : offset + length]
    raise ValueError(f"the cubin has no section {wanted.decode()}")


def resources(cubin: Path) -> tuple[int, int]:
    """A kernel's registers and bytes of local memory. nvdisasm takes a second to say the same."""
    info = section(cubin.read_bytes(), b".nv.info")
    values: dict[int, list[int]] = {}
    at = 0
    while at < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, at)
        if attribute in (EIATTR_REGCOUNT, EIATTR_FRAME_SIZE):
            _function, value = struct.unpack_from("<II", info, at + 4)
            values.setdefault(attribute, []).append(value)
        at += 4 + (size if form == EIFMT_SVAL else 0)
    return max(values[EIATTR_REGCOUNT]), max(values[EIATTR_FRAME_SIZE])


def find_nvdisasm() -> str | None:
    wheel = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")
    return shutil.which("nvdisasm") or shutil.which("nvdisasm", path=wheel)


def report(nvdisasm: str, cubin: Path) -> bool:
    """Prints a kernel's row, and says whether it is within its limits."""
    counted = cubin.stem not in REGISTERS_ONLY
    listing = Listing(subprocess.check_output([nvdisasm, cubin], text=True) if counted else "")
    loop = listing.hot_loop()
    bits = int(re.sub(r"\D", "", cubin.stem.split(".")[1]) or 8)
    elements = sum(each.is_wide_store for each in loop) * 128 // bits
    count = len(loop) / elements if loop else float("nan")
    target = TARGETS.get(cubin.stem)
    registers, local = resources(cubin)
    verdict = "" if target is None else f"{target}, {'met' if count <= target else 'missed'}"
    shown = f"{count:.2f}" if loop else "no simple loop"
    print(f"| {cubin.stem} | {shown} | {verdict} | {elements} | {registers} | {local} |")
    passed = (
        registers <= REGISTER_LIMITS.get(cubin.stem, MOST_REGISTERS)
        and local <= SPILL_LIMITS.get(cubin.stem, 0)
        and (target is None or (count <= TOLERANCE * target and not listing.uses_local_memory()))
    )
    if not passed:
        print(f"{cubin.stem} is over a limit", file=sys.stderr)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=USUAL, help="as in normal.bf16")
    parser.add_argument("--all", action="store_true", help="every registered family")
    parser.add_argument("--arch", default="sm_90")
    writer = Path(__file__).parents[2] / "build/bin/cuda_write_kernels"
    parser.add_argument("--writer", type=Path, default=writer)
    arguments = parser.parse_args()
    nvdisasm = find_nvdisasm()
    if nvdisasm is None:
        print("nvdisasm was not found; run `pip install nvidia-cuda-nvdisasm`", file=sys.stderr)
        return UNAVAILABLE

    with tempfile.TemporaryDirectory() as folder:
        kernels = [] if arguments.all else arguments.kernels
        status = subprocess.call([arguments.writer, "--arch", arguments.arch, folder, *kernels])
        if status != 0:
            return status
        print("| Kernel | Instructions per element | Target | Elements per pass |", end="")
        print(" Registers | Bytes spilled |\n|---|---|---|---|---|---|")
        passed = [report(nvdisasm, cubin) for cubin in sorted(Path(folder).glob("*.cubin"))]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
