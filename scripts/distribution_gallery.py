"""Draws the manual's gallery: a histogram of each distribution against SciPy's density.

It needs the built package on PYTHONPATH, `randjit` on PATH, and the packages of the tests.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import randjit as rj
from numpy.typing import NDArray
from PIL import Image
from scipy import stats

DRAWS = 200_000
COLUMNS = 6

# Parameters, and the law of a draw or of its first component.
CASES: dict[str, tuple[dict[str, Any], Any]] = {
    "bits": ({}, stats.uniform(0, 2**32)),
    "uniform": ({}, stats.uniform()),
    "normal": ({}, stats.norm()),
    "exponential": ({}, stats.expon()),
    "lognormal": ({"std": 0.5}, stats.lognorm(0.5)),
    "truncated_normal": ({"low": -1, "high": 2}, stats.truncnorm(-1, 2)),
    "gamma": ({"alpha": 2.5}, stats.gamma(2.5)),
    "log_gamma": ({"alpha": 0.5}, stats.loggamma(0.5)),
    "beta": ({"alpha": 2, "beta": 5}, stats.beta(2, 5)),
    "chi_square": ({"df": 4}, stats.chi2(4)),
    "student_t": ({"df": 4}, stats.t(4)),
    "fisher_f": ({"df1": 5, "df2": 12}, stats.f(5, 12)),
    "cauchy": ({}, stats.cauchy()),
    "laplace": ({}, stats.laplace()),
    "logistic": ({}, stats.logistic()),
    "gumbel": ({}, stats.gumbel_r()),
    "weibull": ({"k": 1.5}, stats.weibull_min(1.5)),
    "pareto": ({"alpha": 3}, stats.pareto(3)),
    "rayleigh": ({}, stats.rayleigh()),
    "triangular": ({"low": 0, "mode": 1, "high": 4}, stats.triang(0.25, 0, 4)),
    "von_mises": ({"mean": 0, "kappa": 2}, stats.vonmises(2)),
    "inverse_gaussian": ({"mean": 1, "lam": 4}, stats.invgauss(0.25, scale=4)),
    "power": ({"alpha": 3}, stats.powerlaw(3)),
    "noncentral_chi_square": ({"df": 3, "nonc": 4}, stats.ncx2(3, 4)),
    "noncentral_f": ({"df1": 5, "df2": 12, "nonc": 4}, stats.ncf(5, 12, 4)),
    "bernoulli": ({"p": 0.3}, stats.bernoulli(0.3)),
    "integers": ({"low": 1, "high": 7}, stats.randint(1, 7)),
    "rademacher": ({}, stats.rv_discrete(values=([-1, 1], [0.5, 0.5]))),
    "poisson": ({"rate": 14}, stats.poisson(14)),
    "binomial": ({"n": 20, "p": 0.3}, stats.binom(20, 0.3)),
    "geometric": ({"p": 0.2}, stats.geom(0.2)),
    "negative_binomial": ({"n": 5, "p": 0.3}, stats.nbinom(5, 0.3)),
    "hypergeometric": ({"good": 60, "bad": 140, "draws": 50}, stats.hypergeom(200, 60, 50)),
    "zipf": ({"alpha": 2.5}, stats.zipf(2.5)),
    "logseries": ({"p": 0.8}, stats.logser(0.8)),
    "categorical": (
        {"weights": [3, 0, 5, 2]},
        stats.rv_discrete(values=([0, 2, 3], [0.3, 0.5, 0.2])),
    ),
    "dirichlet": ({"alpha": [3, 0.5, 2]}, stats.beta(3, 2.5)),
    "multinomial": ({"n": 30, "weights": [2, 1, 1]}, stats.binom(30, 0.5)),
    "multivariate_hypergeometric": (
        {"colors": [30, 20, 50], "draws": 40},
        stats.hypergeom(100, 30, 40),
    ),
    "multivariate_normal": ({"mean": 0, "cov": [[4, 1], [1, 1]]}, stats.norm(0, 2)),
    "permutation": ({}, stats.randint(0, 10)),
    "sobol": ({}, stats.uniform()),
}
LENGTHS = {
    "dirichlet": 3,
    "multinomial": 3,
    "multivariate_hypergeometric": 3,
    "multivariate_normal": 2,
    "permutation": 10,
}


def sample(name: str, params: dict[str, Any]) -> NDArray[np.float64]:
    request = {"distribution": name, "params": params, "shape": [DRAWS, LENGTHS.get(name, 1)]}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sample.npy"
        command = ["randjit", "sample", "-", "--out", str(path)]
        subprocess.run(command, input=json.dumps(request), text=True, check=True)
        return np.asarray(np.load(path)[:, 0], dtype=np.float64)


def plot(axes: Any, name: str) -> None:
    params, law = CASES[name]
    tail = 0.05 if name == "cauchy" else 0.003
    low, high = law.ppf([tail, 1 - tail])
    if hasattr(law, "pmf"):
        points = np.arange(low, high + 1)
        edges = np.arange(low - 0.5, high + 1)
        axes.plot(points, law.pmf(points), ".", color="#b2182b", markersize=4)
    else:
        points = np.linspace(low, high, 200)
        edges = np.linspace(low, high, 41)
        axes.plot(points, law.pdf(points), color="#b2182b", linewidth=1)
    counts, _ = np.histogram(sample(name, params), edges)
    axes.stairs(counts / DRAWS / np.diff(edges), edges, fill=True, color="#9ecae1")
    arguments = ", ".join(str(value) for value in params.values())
    axes.set_title(f"{name}\n{arguments}", fontsize=8)
    axes.set_yticks([])
    axes.tick_params(labelsize=7)
    axes.xaxis.get_offset_text().set_fontsize(7)
    axes.spines[["left", "right", "top"]].set_visible(False)


def main() -> None:
    names = [distribution.name for distribution in rj.distributions()]
    if missing := sorted(set(names) - set(CASES)):
        sys.exit(f"add {', '.join(missing)} to CASES")
    rows = -(-len(names) // COLUMNS)
    figure = plt.figure(figsize=(10, 1.35 * rows), layout="constrained")
    for number, name in enumerate(names, start=1):
        plot(figure.add_subplot(rows, COLUMNS, number), name)
    path = Path(__file__).resolve().parent.parent / "docs/reference/distributions.png"
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(32).save(path, optimize=True)


if __name__ == "__main__":
    main()
