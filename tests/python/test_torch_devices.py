"""Devices that we do not drive, and the generator that lives on a device."""

import pytest
import randjit as rj
import randjit.torch as rjt
import torch
from randjit._torch_devices import working_device

KEY = rj.key(42)
X = torch.linspace(1, 2, 12).reshape(3, 4)


@pytest.fixture(scope="module")
def foreign():
    """Its tensors have no memory that we could address."""
    pytest.importorskip("torch._lazy.ts_backend").init()
    return torch.device("lazy")


def test_a_rocm_device_is_not_taken_for_nvidias(monkeypatch):
    gpu = torch.device("cuda:1")
    monkeypatch.setattr(torch.version, "hip", None)
    assert working_device(gpu) == gpu
    monkeypatch.setattr(torch.version, "hip", "7.0")
    for device in gpu, torch.device("xpu"), torch.device("mps"):
        assert working_device(device).type == "cpu"


CALLS = [
    lambda x, key: rjt.fill_(x.clone(), "normal", key, mean=[1.0, 2.0, 3.0, 4.0], std=x),
    lambda x, key: rjt.dropout(x, 0.5, key),
    lambda x, key: rjt.stochastic_round(x, torch.bfloat16, key),
]


@pytest.mark.parametrize("call", CALLS)
def test_a_foreign_tensor_gets_the_cpus_bits(foreign, call):
    for key in KEY, KEY.fold_in([1, 2, 3]):
        result = call(X.to(foreign), key)
        assert result.device.type == foreign.type
        assert torch.equal(result.cpu(), call(X, key))


def test_a_foreign_model_gets_the_cpus_bits(foreign):
    expected = rjt.init_(torch.nn.Linear(3, 4), KEY)
    model = rjt.init_(torch.nn.Linear(3, 4, device=foreign), KEY)
    for got, wanted in zip(model.parameters(), expected.parameters(), strict=True):
        assert got.device.type == foreign.type
        assert torch.equal(got.cpu(), wanted)
    rjt.fill_(model.weight, "normal", KEY)
    assert model.weight.is_leaf
    assert torch.equal(model.weight.cpu(), rjt.fill_(expected.weight, "normal", KEY))


def test_a_foreign_key_needs_a_foreign_output(foreign):
    with pytest.raises(ValueError, match="key is on lazy"):
        rjt.dropout(X, 0.5, torch.zeros(4, dtype=torch.int32).to(foreign))


def test_a_device_generator_is_taken_in_a_capture(monkeypatch):
    eager, generator = rj.Generator(7), rj.DeviceGenerator(7, "cpu")
    expected = [call(X, eager) for call in CALLS]
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    with pytest.raises(ValueError, match="DeviceGenerator"):
        rjt.dropout(X, 0.5, eager)
    with pytest.raises(ValueError, match="p is 2"):
        rjt.dropout(X, 2, generator)
    for call, wanted in zip(CALLS, expected, strict=True):
        assert torch.equal(call(X, generator), wanted)
    assert generator.read().save() == eager.save()


def test_a_backward_pass_keeps_its_key_from_a_device_generator():
    generator, x = rj.DeviceGenerator(7, "cpu"), torch.ones(100, requires_grad=True)
    first, second = rjt.dropout(x, 0.5, generator), rjt.dropout(x, 0.5, generator)
    first.sum().backward()
    assert torch.equal(x.grad, first) and not torch.equal(first, second)
    slope = torch.func.grad(lambda x: rjt.dropout(x, 0.5, generator).sum())(x)
    assert torch.equal(slope, rjt.dropout(x, 0.5, rj.Generator(7, calls=2)))
