"""Reductions on Dask have the bits of plain ones, whatever the chunks."""

import dask
import dask.array as da
import numpy as np
import pytest
import randjit as rj
import randjit.dask as rjd
from distributed import Client, LocalCluster
from helpers import assert_same

KEY = rj.key(9)
COUNT = 300_017
WALK = "s = 0\nfor t in range(5) { s += v[integers(0, 3)] * normal() }\ns * s"


@pytest.mark.parametrize("chunks", [1, 5000, 12_345, 100_000, "auto"])
def test_chunks_change_no_bit(chunks):
    for op in ("sum", "var", "argmin"):
        lazy = rjd.reduce(op, "normal", KEY, COUNT, chunks=chunks)
        assert lazy.compute() == rj.reduce(op, "normal", KEY, COUNT)
    edges = np.linspace(-1, 1, 9)
    lazy = rjd.count("normal", KEY, COUNT, edges, chunks=chunks)
    assert_same(lazy.compute(), rj.count("normal", KEY, COUNT, edges))


def test_axes_arrays_and_several_results():
    arguments = "mean", "x = normal(m); x, x > 0", KEY, (30_000, 3), 0
    lazy = rjd.reduce(*arguments, chunks=(7000, 3), m=[0, 1, 2])
    for found, expected in zip(
        dask.compute(*lazy), rj.reduce(*arguments, m=[0, 1, 2]), strict=True
    ):
        assert_same(found, expected)


def test_paths_are_sampled_in_chunks():
    text = "x = v[1]\nfor t in range(12) { x += normal(); yield x }"
    lazy = rjd.sample(text, KEY, (20, 12), (7, 5), v=np.arange(20))
    assert_same(lazy.compute(), rj.sample(text, KEY, (20, 12), v=np.arange(20)))
    assert_same(rjd.sample("sobol", KEY, (20, 12), (7, 5)).compute(), rj.sobol(KEY, (20, 12)))


def test_mistakes_are_found_before_any_task():
    with pytest.raises(ValueError, match="std is -1"):
        rjd.estimate("normal", KEY, 100, std=-1)
    with pytest.raises(ValueError, match="compute it first"):
        rjd.estimate("normal", KEY, 100, std=da.ones(100))


def test_two_worker_processes():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster):
        for quasi in (False, True):
            lazy = rjd.estimate(WALK, KEY, COUNT, quasi, chunks=9000, v=[1, 2, 3])
            assert lazy.compute() == rj.estimate(WALK, KEY, COUNT, quasi, v=[1, 2, 3])
        std = np.where(np.arange(COUNT) == 200_000, -1, 1)
        with pytest.raises(ValueError, match="element 200000"):
            rjd.reduce("sum", "normal", KEY, COUNT, chunks=50_000, std=std).compute()
