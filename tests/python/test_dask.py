"""Dask arrays, on threads and on a cluster of processes."""

import os
import signal
import time
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pytest
import randjit as rj
import randjit.dask as rjd
from distributed import Client, LocalCluster, get_worker
from helpers import ARRAY_CALLS, assert_names_are_as_recorded, assert_same

KEY = rj.key(42)


def test_public_names() -> None:
    assert_names_are_as_recorded(rjd)


@pytest.mark.parametrize("chunks", ["auto", (1, -1), (3, 5), ((0, 7, 1), (11, 1))])
@pytest.mark.parametrize(("spec", "params"), ARRAY_CALLS)
def test_chunks_do_not_change_values(spec: str, params: dict[str, Any], chunks: Any) -> None:
    drawn = rjd.sample(spec, KEY, (8, 12), chunks=chunks, **params)
    expected = rj.sample(spec, KEY, (8, 12), **params)
    assert drawn.dtype == expected.dtype
    assert_same(drawn.compute(), expected)


@pytest.mark.parametrize(
    ("shape", "arguments"),
    [
        ((), {}),
        ((0, 3), {}),
        (9, {"dtype": "bf16", "engine": "threefry2x32_20"}),
        ((4, 5), {"global_shape": (9, 9), "start": (5, 2)}),
    ],
)
def test_options(shape: Any, arguments: dict[str, Any]) -> None:
    drawn = rjd.sample("normal", KEY, shape, chunks=2, **arguments)
    assert_same(drawn.compute(), rj.normal(KEY, shape, **arguments))


def test_different_calls_share_no_tasks() -> None:
    generator = rj.Generator(KEY)
    first, second = (rjd.sample("normal", generator, 6, chunks=2) for _ in range(2))
    scaled = rjd.sample("normal", KEY, 6, chunks=2, std=2)
    one, two, doubled = da.compute(first, second, scaled)
    assert (one != two).all() and (doubled == 2 * one).all()
    assert rjd.sample("normal", KEY, 6, chunks=2).name == first.name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"std": -1}, "std is -1"),
        ({"std": da.ones(3)}, "broadcast"),
        ({"global_shape": 3}, "within"),
        ({"std": da.ones(4)[da.ones(4) > 0]}, "std .* known sizes"),
        ({"mean": np.full(4, 1.7e9), "std": 10}, "f64"),
        ({"key": np.zeros((3, 4), np.uint32)}, r"key is a batch of shape \(3,\)"),
        ({"key": np.zeros(4, np.int64)}, "four uint32"),
        ({"key": 42}, r"randjit.key\(seed\)"),
        ({"spec": "quantiles", "values": [0, 2, 1]}, r"values\[2\] is 1"),
        ({"spec": "dirichlet", "alpha": np.ones(4), "index": [7]}, r"key.fold_in\(ids\)"),
    ],
)
def test_bad_calls_fail_before_computing(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        rjd.sample(**{"spec": "normal", "key": KEY, "shape": 4, "chunks": 1, **arguments})


def test_a_slice_costs_only_its_chunks(monkeypatch: pytest.MonkeyPatch) -> None:
    sizes = []

    def counting(**arguments: Any) -> Any:
        sizes.append(np.prod(arguments["shape"]))
        return rj.sample(**arguments)

    monkeypatch.setattr("randjit._fill.sample", counting)
    shape = (10**5,) * 3
    part = rjd.sample("normal", KEY, shape, chunks=50)[-3:, 48:52, 70:75].compute()
    assert sizes == [50**3] * 2
    assert_same(part, rj.normal(KEY, (3, 4, 5), global_shape=shape, start=(10**5 - 3, 48, 70)))


def test_a_killed_worker_changes_nothing(tmp_path: Path) -> None:
    marker = tmp_path / "killed"

    def die_once_midway(chunk: Any) -> Any:
        time.sleep(0.02)
        if get_worker().state.executed_count >= 4:
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return chunk
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    drawn = rjd.sample("gamma", KEY, (640, 100), chunks=(20, -1), alpha=0.7)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        Client(cluster),
    ):
        values = drawn.map_blocks(die_once_midway, meta=drawn._meta).compute()
    assert marker.exists()
    assert_same(values, rj.gamma(KEY, (640, 100), alpha=0.7))


def lazy(arguments, chunks=2):
    """The same arguments, with each list or array as a Dask array."""
    return {
        name: da.from_array(np.asarray(value), chunks) if np.ndim(value) else value
        for name, value in arguments.items()
    }


# Each list is as long as the output's last axis, so that it could pass for a broadcast array.
LISTS = [
    ("quantiles", {"values": [0, 1, 2, 30, 40, 50]}),
    ("quantiles", {"values": np.arange(6.0) ** 2, "probabilities": [0, 0.1, 0.2, 0.5, 0.9, 1]}),
    ("histogram", {"edges": [0, 1, 2, 3, 5, 8, 13], "weights": np.array([1, 0, 2, 5, 1, 1])}),
    ("shift + histogram(e, w)", {"shift": np.arange(6.0), "e": [-1, 1], "w": [3]}),
    ("mixture(w, [normal(), 1, 2, 3, 4, 5])", {"w": [1, 2, 3, 0, 1, 1]}),
]


@pytest.mark.parametrize("shape", [6, (3, 6)])
@pytest.mark.parametrize(("spec", "params"), LISTS)
def test_lists_are_not_cut_by_chunk(spec, params, shape) -> None:
    expected = rj.sample(spec, KEY, shape, **params)
    assert_same(rjd.sample(spec, KEY, shape, chunks=3, **params).compute(), expected)
    assert_same(rjd.sample(spec, KEY, shape, chunks=3, **lazy(params)).compute(), expected)


@pytest.mark.parametrize(
    ("spec", "params", "shape"),
    [
        ("normal", {}, ()),
        ("poisson", {"rate": np.arange(6.0).reshape(2, 3)}, (2, 3)),
        ("normal", {"mean": np.ones((3, 1)), "index": np.arange(4)}, (3, 4)),
        ("categorical", {"logits": np.eye(3, 5)}, (3,)),
        ("dirichlet", {"alpha": np.ones((3, 5))}, (3, 5)),
        ("permutation", {"n": 5}, (5,)),
        ("quantiles", {"values": [0, 1, 5]}, ()),
    ],
)
def test_the_shape_follows_from_the_arguments(spec, params, shape) -> None:
    expected = rj.sample(spec, KEY, shape, **params)
    assert_same(rjd.sample(spec, KEY, chunks=2, **lazy(params)).compute(), expected)


def test_every_64_bit_id_has_its_own_draw() -> None:
    ids = [-1, 2**63, 2**63 + 1, 2**60, 5]
    words = np.array([each % 2**64 for each in ids], np.uint64)
    expected = rj.normal(KEY, index=words)
    assert len(set(expected)) == len(ids)
    for index in (ids, words, da.from_array(words.view(np.int64), 3)):
        assert_same(rjd.sample("normal", KEY, chunks=2, index=index).compute(), expected)


@pytest.mark.parametrize(
    ("spec", "params"), [("normal", {"mean": np.arange(3.0)}), ("dirichlet", {"alpha": [1, 2, 3]})]
)
def test_each_key_of_a_batch_fills_its_own_part(spec, params) -> None:
    ids = np.array([7, -7, 2**62, 0, 7])
    expected = [rj.sample(spec, KEY.fold_in(int(each)), (4, 3), **params) for each in ids]
    in_chunks = da.from_array(ids, 3).map_blocks(
        KEY.fold_in, new_axis=1, chunks=((3, 2), 4), meta=np.empty((0, 0), np.uint32)
    )
    for keys in (KEY.fold_in(ids), in_chunks):
        assert_same(rjd.sample(spec, keys, (5, 4, 3), chunks=2, **params).compute(), expected)


def test_names_differ_where_values_do() -> None:
    keys = [KEY, rj.key(43), KEY.fold_in(np.arange(2)), KEY.fold_in(np.arange(1, 3))]
    arrays = [rjd.sample("uniform", key, 2) for key in keys]
    changes = [
        {"low": 0.5},
        {"low": [0.5, 0.25]},
        {"high": [0.5, 0.25]},
        {"index": [2**40, 1]},
        {"index": [2**41, 1]},
        {"engine": "threefry2x32_20"},
        {"dtype": "f64"},
        {"global_shape": 9, "start": 4},
        {"global_shape": 9, "start": 5},
    ]
    arrays += [rjd.sample("uniform", KEY, 2, **change) for change in changes]
    assert len({array.name for array in arrays}) == len(arrays)


def test_an_array_changed_later_does_not_change_the_values() -> None:
    mean, keys = np.zeros(4), KEY.fold_in(np.arange(4))
    expected, drawn = rj.normal(keys, 4), rjd.sample("normal", keys, 4, mean=mean)
    mean[:], keys[:] = 9, 0
    assert_same(drawn.compute(), expected)


@pytest.mark.parametrize("chunks", [1, 4])
@pytest.mark.parametrize(("spec", "name"), [("poisson", "rate"), ("categorical", "weights")])
def test_masked_chunks_are_refused(spec, name, chunks) -> None:
    masked = da.ma.masked_equal(da.from_array(np.array([1.0, 99, 2, 3]), chunks), 99)
    # Dask cannot always tell that chunks will be masked.
    undeclared = masked.map_blocks(lambda chunk: chunk, meta=np.empty(0))
    for value in (masked.compute(), masked, undeclared):
        with pytest.raises(ValueError, match=f"{name} has masked elements"):
            rjd.sample(spec, KEY, 4, chunks=2, **{name: value}).compute()


@pytest.mark.parametrize(
    ("spec", "params", "shape"),
    [
        ("normal", {}, (3,)),
        ("normal", {"mean": np.ones((3, 2))}, (3, 2)),
        ("categorical", {"logits": np.ones(5)}, (3,)),
        ("dirichlet", {"alpha": np.ones(5)}, (3, 5)),
        ("permutation", {"n": 5}, (3, 5)),
        ("permutation(5)", {}, (3, 5)),
    ],
)
def test_the_shape_follows_from_a_batch_of_keys(spec, params, shape) -> None:
    keys = KEY.fold_in(np.arange(3))
    expected = rj.sample(spec, keys, shape, **params)
    assert_same(rjd.sample(spec, keys, chunks=2, **params).compute(), expected)


@pytest.mark.parametrize(
    ("spec", "params"),
    [
        ("permutation", {}),
        ("Permutation( )  # of a row", {}),
        ("permutation(100)", {}),
        ("permutation", {"n": 100}),
        ("dirichlet", {"alpha": [1, 2, 3]}),
    ],
)
def test_an_index_into_draws_that_chunks_cut(spec, params) -> None:
    index = np.arange(12).reshape(2, 6)
    expected = rj.sample(spec, KEY, index=index, **params)
    assert_same(rjd.sample(spec, KEY, chunks=2, index=index, **params).compute(), expected)


@pytest.mark.parametrize(
    ("spec", "params", "message"),
    [
        ("poisson", {"rate": [1, 2, 3, -1.5]}, r"rate is -1.5.*element 3"),
        ("bernoulli", {"p": [0, 1, np.nan, 1]}, "p is nan.*element 2"),
        ("categorical", {"weights": [[1], [1], [1], [-2]]}, r"\[2:4\].*weights\[1, 0\] is -2"),
    ],
)
def test_an_invalid_element_fails_compute(spec, params, message) -> None:
    for arguments in (params, lazy(params, 3)):
        drawn = rjd.sample(spec, KEY, chunks=2, **arguments)
        with pytest.raises(ValueError, match=message):
            drawn.compute()


def test_the_default_dtype_is_judged_by_a_lazy_parameters_own_values() -> None:
    with pytest.raises(ValueError, match="f64"):
        rjd.sample("normal", KEY, mean=da.full(4, 1.7e9, chunks=2), std=10).compute()
    wide = rjd.sample("normal", KEY, mean=1.7e9, std=da.full(4, 10**6, chunks=2))
    assert_same(wide.compute(), rj.normal(KEY, 4, 1.7e9, 1e6))


def test_lazy_integers_stay_exact() -> None:
    times = 1_750_000_000_000_000_001 + np.arange(4)
    drawn = rjd.sample("t + integers(0, 50)", KEY, dtype="i64", t=da.from_array(times, 3))
    assert_same(drawn.compute(), times + rj.sample("0 + integers(0, 50)", KEY, 4))
