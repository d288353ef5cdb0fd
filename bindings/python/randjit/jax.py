"""JAX arrays, through XLA custom calls. Importing this registers them for the CPU and for CUDA."""

from ._jax_blocks import threefry2x32
from ._jax_prng import flat_pallas_philox_prng, native_prng, pallas_philox_prng
from ._jax_sample import sample
from ._jax_tokens import sample_logits

__all__ = [
    "flat_pallas_philox_prng",
    "native_prng",
    "pallas_philox_prng",
    "sample",
    "sample_logits",
    "threefry2x32",
]
