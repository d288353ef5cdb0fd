"""A pytest plugin that points NumPy's own tests of its Generator at another one.

With `--generator control` that is NumPy's again, on other streams. What fails then depends on exact
values or on a bit generator's insides.
"""

import json
from pathlib import Path

import numpy as np
import randjit.numpy as rjn

OUTCOMES = {}


def pytest_addoption(parser):
    parser.addoption("--generator", choices=["randjit", "control"])
    parser.addoption("--outcomes", type=Path)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow")
    config.addinivalue_line("markers", "thread_unsafe")
    if config.getoption("generator") == "randjit":
        bits, np.random.Generator, np.random.default_rng = (
            rjn.BitGenerator,
            rjn.Generator,
            rjn.default_rng,
        )
    else:
        bits = np.random.PCG64DXSM
    np.random.MT19937 = np.random.PCG64 = bits


def pytest_runtest_logreport(report):
    if report.when == "call":
        OUTCOMES[report.nodeid.partition("::")[2]] = report.outcome


def pytest_unconfigure(config):
    config.getoption("outcomes").write_text(json.dumps(OUTCOMES))
