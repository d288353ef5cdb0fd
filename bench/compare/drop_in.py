"""`randjit.numpy.default_rng` beside NumPy's own, call for call."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import randjit.numpy
from race import Entrant, Run, race_row, repeated
from rows import Row, faster

LARGE = 2**18
Call = Callable[[Any, int], Any]

# A method's parameters, and how many times NumPy's speed it is to reach.
METHODS: dict[str, tuple[tuple[float, ...], float]] = {
    "random": ((), 2.5),
    "integers": ((0, 1000), 2.5),
    "normal": ((), 5),
    "gamma": ((2.5,), 4),
    "poisson": ((30,), 5),
    "exponential": ((), 1),
    "logseries": ((0.6,), 3),
    "power": ((3,), 3),
    "noncentral_chisquare": ((5, 2), 3),
    "noncentral_f": ((5, 10, 2), 3),
}


@cache
def weights(count: int) -> Any:
    return np.random.default_rng(0).dirichlet(np.ones(count))


@cache
def items(count: int) -> Any:
    return np.arange(count)


OTHERS: dict[str, tuple[int, Call, float]] = {
    "permutation": (2**20, lambda rng, n: rng.permutation(n), 2),
    "shuffle": (2**20, lambda rng, n: rng.shuffle(items(n)), 2),
    "permuted rows of 64": (
        LARGE,
        lambda rng, n: rng.permuted(items(n).reshape(-1, 64), axis=1),
        1,
    ),
    "choice of 1 in 256, weighted, without replacement": (
        LARGE,
        lambda rng, n: rng.choice(n, n // 256, False, weights(n)),
        2,
    ),
    "dirichlet of 4": (LARGE, lambda rng, n: rng.dirichlet([1, 2, 3, 4], n // 4), 1),
    "multivariate_hypergeometric of 4": (
        LARGE,
        lambda rng, n: rng.multivariate_hypergeometric([30, 20, 40, 10], 35, n // 4),
        3,
    ),
}


def row(table: str, name: str, count: int, bind: Callable[[Any, int], Any], times: float) -> Row:
    def make(module: Any, size: int) -> Run:
        return repeated(bind(module.default_rng(42), size))

    owners = {"randjit": randjit.numpy, "NumPy": np.random}
    columns = {
        owner: [Entrant(owner, "", partial(make, module), None)] for owner, module in owners.items()
    }
    check = faster("× NumPy", "randjit", "NumPy", times=times)
    return race_row(table, name, count, columns, check, per_call=count <= 16)


def method_call(method: str, rng: Any, count: int) -> Any:
    return partial(getattr(rng, method), *METHODS[method][0], size=None if count == 1 else count)


def other_call(name: str, rng: Any, count: int) -> Any:
    return partial(OTHERS[name][1], rng, count)


def rows() -> Iterator[Row]:
    for method, (params, times) in METHODS.items():
        name, bind = f"{method}({', '.join(map(str, params))})", partial(method_call, method)
        yield row("drop-in", name, LARGE, bind, times)
        if method in ("random", "integers", "normal", "gamma", "poisson"):
            yield from (row("drop-in-small", name, count, bind, 0.7) for count in (1, 16))
    for name, (count, _, times) in OTHERS.items():
        yield row("drop-in", name, count, partial(other_call, name), times)
