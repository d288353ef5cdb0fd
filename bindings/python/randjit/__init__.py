"""JIT-compiled random numbers, with the same bits on every device, shard and thread count.

    import randjit as rj

    rng = rj.Generator(42)
    weights = rj.normal(rng, (4096, 4096), std=0.02)
    rj.fill(weights, "uniform(-a, a)", rng, a=0.1)

`randjit.numpy.default_rng` stands in for NumPy's own.
`randjit.torch`, `randjit.jax` and `randjit.dask` import their framework on first use.
"""

import importlib
from typing import Any

from . import _catalogue, _core
from ._catalogue import compile_count, devices, distributions, engines
from ._choice import choice, shuffled
from ._device_generator import DeviceGenerator
from ._fill import Plan, fill, prepare, sample
from ._keys import Generator, Key, key
from ._reduce import Estimate, count, estimate, reduce
from ._tokens import sample_logits

__version__ = _core.version
__all__ = [
    "DeviceGenerator",
    "Estimate",
    "Generator",
    "Key",
    "Plan",
    "choice",
    "compile_count",
    "count",
    "devices",
    "distributions",
    "engines",
    "estimate",
    "fill",
    "key",
    "prepare",
    "reduce",
    "sample",
    "sample_logits",
    "shuffled",
]

# scripts/generate.py writes their types in __init__.pyi.
_samplers = {entry.name: _catalogue.sampler(entry) for entry in distributions()}
globals().update(_samplers)
__all__ += _samplers
_SUBMODULES = "compat", "dask", "jax", "numpy", "torch"


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
