"""A drop-in for `numpy.random.default_rng`, whose methods run on randjit's kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._numpy_bits import DEFAULT_ENGINE, BitGenerator
from ._numpy_generator import Generator

__all__ = ["BitGenerator", "Generator", "default_rng"]


def default_rng(seed: Any = None, *, engine: str = DEFAULT_ENGINE) -> np.random.Generator:
    """A `numpy.random.Generator` whose values are the same on every machine and in every release.

    Args:
        seed: None for the system's entropy, an integer of any size, a sequence of them, a
            `SeedSequence`, or a randjit `Key`. A Generator is returned as it is. One of NumPy's
            bit generators, or a `RandomState`, gives four of its words as the seed.
        engine: One of `randjit.engines()`.
    """
    if isinstance(seed, np.random.Generator):
        return seed
    return Generator(seed if isinstance(seed, BitGenerator) else BitGenerator(seed, engine=engine))
