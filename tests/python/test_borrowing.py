"""Other libraries' memory: what may be written, and what a plan reads after it has changed."""

import numpy as np
import pyarrow
import pytest
import randjit as rj
import torch
from helpers import assert_same

KEY = rj.key(42)


def move_to_shared_memory(tensor):
    tensor.share_memory_().add_(1)


def replace_data(tensor):
    tensor.data = tensor + 1


@pytest.mark.parametrize("change", [move_to_shared_memory, replace_data])
@pytest.mark.parametrize(("spec", "name"), [("normal", "mean"), ("categorical", "weights")])
def test_a_plan_follows_a_tensor_whose_memory_moves(spec, name, change):
    tensor = torch.arange(100_000.0)
    plan = rj.prepare(spec, 100_000, **{name: tensor})
    change(tensor)
    expected = rj.sample(spec, KEY, 100_000, **{name: np.arange(1, 100_001, dtype=np.float32)})
    assert_same(plan.fill(np.empty_like(expected), KEY), expected)


@pytest.mark.parametrize(
    ("spec", "name"), [("categorical", "weights"), ("quantiles", "values"), ("dirichlet", "alpha")]
)
def test_a_plan_sees_changes_to_a_vector(spec, name):
    vector = np.array([0.0, 9, 1, 9, 2, 9])[::2]
    plan = rj.prepare(spec, (50, 3), **{name: vector})
    vector[2] = 50
    expected = rj.sample(spec, KEY, (50, 3), **{name: vector})
    assert_same(plan.fill(np.empty_like(expected), KEY), expected)


def test_a_frozen_plan_keeps_its_table():
    weights = np.array([1.0, 0])
    plan = rj.prepare("categorical", 9, weights=weights).frozen()
    weights[:] = 0, 1
    assert not plan.fill(np.ones(9, np.int64), KEY).any()


def test_memory_that_may_be_immutable_is_read_but_not_written():
    column = pyarrow.array([1.0, 2.0])
    with pytest.raises(ValueError, match="writable"):
        rj.fill(column, "normal", KEY)
    assert_same(rj.normal(KEY, mean=column), rj.normal(KEY, mean=[1.0, 2.0]))
    with pytest.raises(ValueError, match="read-only"):
        rj.fill(bytes(8), "bits", KEY)


@pytest.mark.parametrize("planned", [False, True])
def test_backward_notices_that_a_saved_tensor_was_filled(planned):
    weight, noise = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * noise).sum()
    rj.prepare("normal", 3).fill(noise, KEY) if planned else rj.fill(noise, "normal", KEY)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_negated_view_keeps_its_sign():
    view = torch.complex(torch.zeros(2), torch.tensor([1.0, 2.0])).conj().imag
    assert rj.normal(KEY, mean=view, std=0).tolist() == [-1, -2]
    with pytest.raises(ValueError, match="negated view"):
        rj.fill(view, "normal", KEY)
