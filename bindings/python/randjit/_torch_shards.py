"""Where a DTensor's local elements lie in the whole, worked out with no communication."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from torch.distributed.tensor import DTensor

Box = tuple[slice, ...]


def _chunk(runs: list[range], count: int, number: int) -> list[range]:
    """Piece `number` of the joined runs, when `torch.chunk` cuts them into `count`."""
    size = -(-sum(map(len, runs)) // count)
    begin = number * size
    pieces = []
    for run in runs:
        pieces.append(run[max(begin, 0) : max(begin + size, 0)])
        begin -= len(run)
    return [piece for piece in pieces if piece]


def _shard(runs: list[range], placement: Any, count: int, number: int) -> list[range]:
    # FSDP over tensor parallelism takes its piece from each part of the other's split.
    parts = getattr(placement, "split_factor", 1)
    return [
        run for part in range(parts) for run in _chunk(_chunk(runs, parts, part), count, number)
    ]


def local_boxes(tensor: DTensor) -> Iterator[tuple[Box, Box]]:
    """Each box of the local tensor that is also a box of the whole: (local, whole)."""
    mesh = tensor.device_mesh
    coordinate = mesh.get_coordinate()
    if coordinate is None:
        return
    held = [[range(extent)] for extent in tensor.shape]
    for placement, count, number in zip(tensor.placements, mesh.shape, coordinate, strict=True):
        axis = getattr(placement, "dim", None)
        if axis is not None:
            held[axis] = _shard(held[axis], placement, count, number)
        elif not placement.is_replicate():
            raise ValueError(f"a placement is {placement!r}; it must be Shard or Replicate")

    shape = tuple(sum(map(len, runs)) for runs in held)
    local_shape = tuple(tensor.to_local().shape)
    if shape != local_shape and (0 not in shape or 0 not in local_shape):
        raise ValueError(f"the local shard has shape {local_shape}; its placements give {shape}")
    spans = [zip(itertools.accumulate(map(len, runs)), runs, strict=True) for runs in held]
    for corner in itertools.product(*spans):
        yield (
            tuple(slice(end - len(run), end) for end, run in corner),
            tuple(slice(run.start, run.stop) for _, run in corner),
        )
