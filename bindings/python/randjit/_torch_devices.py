"""The devices whose memory our kernels reach. The others are served by way of the CPU."""

import torch


def is_foreign(device: torch.device) -> bool:
    # ROCm's devices are called cuda too.
    if device.type == "cuda":
        return torch.version.hip is not None
    return device.type not in ("cpu", "meta")


def working_device(device: torch.device) -> torch.device:
    """Where the kernel runs for an output on `device`, and so where keys and arrays belong."""
    return torch.device("cpu") if is_foreign(device) else device


def current_stream(device: torch.device) -> int | None:
    return torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else None


def is_stream_capturing() -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
