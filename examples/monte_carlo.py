"""A year's losses on a book of insurance policies, simulated many times over.

Each draw belongs to a policy and a scenario. A policy therefore has the same luck whichever others
are in the book and however the work is divided, and comparing two books leaves out most noise.
"""

import math
from typing import Any

import numpy as np
import randjit as rj
from numpy.typing import NDArray

SCENARIOS = 2000
# A claim comes with a chance that the year's weather scales. Its size is log-logistic, which is
# not built in, and the policy pays up to a limit.
LOSS = """
    u = uniform()
    size = median * (u / (1 - u)) ** (1 / 2)
    where(bernoulli(min(rate * weather, 1)), min(size, limit), 0)
"""


def losses(key: rj.Key, ids: NDArray[Any], medians: NDArray[Any], limit: float) -> NDArray[Any]:
    """A row for each policy, and a column for each scenario."""
    weather = rj.gamma(key.fold_in("weather"), SCENARIOS, alpha=4, scale=1 / 4)
    keys = key.fold_in("claims").fold_in(ids)
    params = {"median": medians[:, None], "rate": 0.05, "weather": weather, "limit": limit}
    return rj.sample(LOSS, keys, dtype="f64", **params)


def main() -> None:
    key = rj.key(42)
    ids = rj.bits(key.fold_in("ids"), 1000, dtype="u64")  # As hashes of policy numbers would be.
    medians = rj.uniform(key.fold_in("medians"), low=500, high=2000, index=ids)
    book = losses(key, ids, medians, limit=5000)

    totals = book.sum(axis=0)
    error = totals.std() / math.sqrt(SCENARIOS)
    exact = 0.05 * (medians * np.arctan(5000 / medians)).sum()
    print(f"mean loss {totals.mean():.0f} +- {error:.0f}, against {exact:.0f} in closed form")
    print(f"one year in 200 costs over {np.quantile(totals, 0.995):.0f}")
    assert abs(totals.mean() - exact) < 4 * error

    # Some of the policies, in another order, as another worker might get them.
    some = rj.permutation(key.fold_in("worker"), len(ids))[:100]
    assert np.array_equal(losses(key, ids[some], medians[some], limit=5000), book[some])

    # The same claims under a higher limit, so that every scenario costs at least as much.
    extra = losses(key, ids, medians, limit=6000).sum(axis=0) - totals
    print(f"a limit of 6000 adds {extra.mean():.0f} +- {extra.std() / math.sqrt(SCENARIOS):.0f}")
    assert extra.min() >= 0 and extra.mean() > 0


if __name__ == "__main__":
    main()
