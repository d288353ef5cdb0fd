"""The Python package on a device, with no framework."""

import numpy as np
import randjit as rj

from . import expect
from .expect import KEY, SHAPE
from .frameworks import randjit_device
from .target import Target


def check_samples_come_back_to_the_host(target: Target) -> None:
    std = np.linspace(1, 2, SHAPE[1], dtype=np.float32)
    for dtype in ("f32", "bf16"):
        values = rj.normal(KEY, SHAPE, std=std, dtype=dtype, device=randjit_device(target))
        expect.same(dtype, values, expect.normal(std=std, dtype=dtype))


def check_a_device_generator_follows_the_hosts(target: Target) -> None:
    device, eager = randjit_device(target), rj.Generator(KEY)
    generator = rj.DeviceGenerator(eager, device)
    for _ in range(3):
        expect.same("a draw", rj.normal(generator, SHAPE, device=device), expect.normal(eager))


def check_an_invalid_element_raises(target: Target) -> None:
    device = randjit_device(target)
    with expect.error(ValueError, "std is -1.*element 1"):
        rj.normal(KEY, std=[1, -1, 1], device=device)
    expect.same("the next call", rj.normal(KEY, SHAPE, device=device), expect.normal())
