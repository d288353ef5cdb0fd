"""What a run is made on: a GPU, or one of two rehearsals that need none."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    # What randjit calls the device, and what the C++ suites call it.
    device: str
    suite: str

    @property
    def is_gpu(self) -> bool:
        return self.name == "cuda"


TARGETS = {
    target.name: target
    for target in (
        Target("cuda", "cuda", "cuda"),
        # Of the stand-in driver's GPUs, the one that is given PTX, which its interpreter can run.
        Target("stand-in", "cuda:4", "ptx"),
        Target("reference", "reference", "reference"),
    )
}
