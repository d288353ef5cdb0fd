"""The package on the stand-in driver."""

import ctypes
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import randjit as rj
from helpers import assert_same, run_python
from stand_in import DEVICE, ORDINAL, STREAM, call, capture, counting, zeros

KEY = rj.key(42)


def test_listing_devices_leaves_cuda_to_forked_children():
    listed = run_python(f"""
import os
import randjit as rj

def child_can_draw():
    if (child := os.fork()) == 0:
        try:
            rj.uniform(rj.key(1), 1, device="{DEVICE}")
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0

print(rj.devices())
assert child_can_draw()
rj.uniform(rj.key(1), 1, device="{DEVICE}")
assert not child_can_draw()
""")
    assert listed.strip() == str(rj.devices())


@pytest.mark.parametrize("stream", [None, STREAM], ids=["waiting", "queued"])
def test_fill_takes_keys_and_parameters_from_the_host(stream):
    keys, mean, out = KEY.fold_in([5, 6]), [1.0, 2.0, 3.0], zeros(2, 3)
    rj.fill(out.view, "normal", keys, mean=mean, cuda_stream=stream)
    assert_same(out.read(), rj.normal(keys, (2, 3), mean=mean))


def test_a_plan_follows_its_arrays_on_the_host():
    std, out = np.ones(3), zeros(3)
    arguments = {"mean": [1.0, 2.0, 3.0], "std": std, "index": [9, 4, 9]}
    plan = rj.prepare("normal", device=DEVICE, cuda_stream=STREAM, **arguments)
    for scale, waits in (1, 0), (5, 1), (5, 0):
        std[1] = scale
        with counting() as did:
            plan.fill(out.view, KEY)
        assert (did["waits"], did["allocations"]) == (waits, 0)
        assert_same(out.read(), rj.normal(KEY, **arguments))


def test_each_replay_draws_what_a_further_call_would():
    eager = rj.Generator(7, calls=3)
    generator = rj.DeviceGenerator(eager, DEVICE)
    filled, planned = zeros(5), zeros(5)
    plan = rj.prepare("categorical", 5, "f32", weights=[1, 2, 3], device=DEVICE, cuda_stream=STREAM)

    def step(source=generator):
        rj.fill(filled.view, "uniform", source, cuda_stream=STREAM)
        plan.fill(planned.view, source)

    with pytest.raises(ValueError, match="DeviceGenerator"):
        capture(lambda: step(eager))
    step()
    replay = capture(step)
    for turn in range(4):
        assert_same(filled.read(), rj.uniform(eager, 5))
        assert_same(planned.read(), rj.categorical(eager, 5, [1, 2, 3], dtype="f32"))
        assert generator.read(STREAM).save() == eager.save()
        if turn == 1:
            generator.write(eager := rj.Generator(8), STREAM)
        replay()


def test_a_device_generator_stays_put_on_an_error():
    generator = rj.DeviceGenerator(7, DEVICE)
    with pytest.raises(ValueError, match="std is -1"):
        rj.normal(generator, std=[1.0, -1.0])
    with pytest.raises(ValueError, match=f"the generator is in memory on {DEVICE}"):
        rj.fill(np.empty(3), "normal", generator)
    assert_same(rj.uniform(generator, 5), rj.uniform(rj.Generator(7), 5))
    assert generator.read(STREAM).calls == 1


class _Tensor:
    """Exports by the rules of PyTorch's `Tensor.__dlpack__`."""

    current_device = 0

    def __init__(self):
        self.array, self._host = zeros(5), np.zeros(5, np.float32)

    def is_neg(self):
        return False

    def __dlpack_device__(self):
        return 2, ORDINAL

    def __dlpack__(self, stream, max_version):
        if _Tensor.current_device != ORDINAL or stream == 2:
            raise BufferError
        self.stream = stream
        capsule = self._host.__dlpack__(max_version=max_version)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        managed = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        address_and_device = (ctypes.c_uint64 * 2).from_address(managed + 32)
        address_and_device[:] = self.array.address.value, 2 | ORDINAL << 32
        return capsule


@contextmanager
def _current_device(ordinal):
    before, _Tensor.current_device = _Tensor.current_device, ordinal
    yield
    _Tensor.current_device = before


@pytest.mark.parametrize(("stream", "told"), [(None, 1), (2, 1), (STREAM, STREAM)], ids="abc")
def test_a_torch_tensor_on_another_gpu_and_any_stream(monkeypatch, stream, told):
    torch = SimpleNamespace(Tensor=_Tensor, cuda=SimpleNamespace(device=_current_device))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "torch.autograd.graph", SimpleNamespace(increment_version=id))
    tensor = rj.fill(_Tensor(), "uniform", KEY, cuda_stream=stream)
    assert (tensor.stream, _Tensor.current_device) == (told, 0)
    call("cuStreamSynchronize", None)
    assert_same(tensor.array.read(), rj.uniform(KEY, 5))
