"""The device that each library uses for a target. In a rehearsal, a framework's is its CPU."""

from .target import Target
from .worker import NotRun


def randjit_device(target: Target) -> str:
    import randjit as rj

    try:
        rj.prepare("bits", 1, device=target.device)
    except RuntimeError as error:
        if any(each.available and each.name.startswith("cuda") for each in rj.devices()):
            raise
        raise NotRun(error) from error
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
