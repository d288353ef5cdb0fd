"""The device that each library uses for a target. In a rehearsal, a framework's is its CPU."""

from .target import Target
from .worker import NotRun


def randjit_device(target: Target) -> str:
    import randjit as rj

    if target.is_gpu:
        gpu = next(each for each in rj.devices() if each.name.startswith("cuda"))
        if not gpu.available:
            raise NotRun(gpu.description)
    return target.device


def torch_device(target: Target) -> str:
    import torch

    if target.is_gpu and not torch.cuda.is_available():
        raise NotRun(f"PyTorch {torch.__version__} sees no GPU")
    return "cuda" if target.is_gpu else "cpu"


def require_jax_device(target: Target) -> None:
    import jax

    if target.is_gpu and jax.default_backend() != "gpu":
        raise NotRun(f"JAX {jax.__version__} sees no GPU")
