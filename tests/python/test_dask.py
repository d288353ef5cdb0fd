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
from helpers import ARRAY_CALLS, assert_names_are_as_recorded, assert_same, run_guide

KEY = rj.key(42)


def test_public_names() -> None:
    assert_names_are_as_recorded(rjd)


def test_guide() -> None:
    run_guide("dask.md")


@pytest.mark.parametrize("chunks", ["auto", (1, -1), (3, 5), ((0, 7, 1), (11, 1))])
@pytest.mark.parametrize(("spec", "params"), ARRAY_CALLS)
def test_chunks_do_not_change_values(spec: str, params: dict[str, Any], chunks: Any) -> None:
    lazy = rjd.sample(spec, KEY, (8, 12), chunks=chunks, **params)
    expected = rj.sample(spec, KEY, (8, 12), **params)
    assert lazy.dtype == expected.dtype
    assert_same(lazy.compute(), expected)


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
    lazy = rjd.sample("normal", KEY, shape, chunks=2, **arguments)
    assert_same(lazy.compute(), rj.normal(KEY, shape, **arguments))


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
    ],
)
def test_bad_calls_fail_before_computing(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        rjd.sample("normal", KEY, 4, **arguments)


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

    lazy = rjd.sample("gamma", KEY, (640, 100), chunks=(20, -1), alpha=0.7)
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
        values = lazy.map_blocks(die_once_midway, meta=lazy._meta).compute()
    assert marker.exists()
    assert_same(values, rj.gamma(KEY, (640, 100), alpha=0.7))
