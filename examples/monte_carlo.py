"""Prices Asian options in one kernel, with plain and with Sobol sampling.

python examples/monte_carlo.py             prints the prices, and checks them
python examples/monte_carlo.py errors.svg  also plots each method's error against its draws
"""

import sys
from math import erfc, exp, log, sqrt

import numpy as np
import randjit as rj

# The option on the geometric average has a closed form, so it shows that the simulation is right.
OPTIONS = """
s = s0; total = 0; logs = 0
for t in range(steps) {
  s *= exp((rate - vol**2 / 2) / steps + vol / sqrt(steps) * normal())
  total += s
  logs += log(s)
}
discount = exp(-rate)
discount * max(total / steps - strike, 0), discount * max(exp(logs / steps) - strike, 0)
"""
S0, RATE, VOL, STRIKE, STEPS = 100, 0.05, 0.2, 100, 12


def prices(key: rj.Key | rj.Generator, paths: int, quasi: bool) -> tuple[rj.Estimate, rj.Estimate]:
    """Of the options on the arithmetic and on the geometric average."""
    arithmetic, geometric = rj.estimate(
        OPTIONS, key, paths, quasi, s0=S0, rate=RATE, vol=VOL, strike=STRIKE, steps=STEPS
    )
    return arithmetic, geometric


def geometric_price() -> float:
    """Kemna and Vorst (1990): the average is lognormal."""
    mu = log(S0) + (RATE - VOL**2 / 2) * (STEPS + 1) / (2 * STEPS)
    sigma = VOL * sqrt((STEPS + 1) * (2 * STEPS + 1) / 6) / STEPS
    d = (mu - log(STRIKE)) / sigma
    above = [erfc(-z / sqrt(2)) / 2 for z in (d + sigma, d)]
    return exp(-RATE) * (exp(mu + sigma**2 / 2) * above[0] - STRIKE * above[1])


def plot_errors(rng: rj.Generator, path: str) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    counts = 2 ** np.arange(8, 23, 2)
    for name, quasi in (("Plain", False), ("Sobol", True)):
        runs = np.array([[prices(rng, int(n), quasi)[1] for _ in range(30)] for n in counts])
        errors = np.sqrt(((runs[..., 0] - geometric_price()) ** 2).mean(axis=1))
        (line,) = axes.loglog(counts, errors, marker="o", label=f"{name}: true error")
        stated = runs[..., 1].mean(axis=1)
        axes.loglog(counts, stated, "--", color=line.get_color(), label=f"{name}: stated error")
    axes.set(xlabel="Paths", ylabel="Error of the price, over 30 runs")
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "randjit"}):
        figure.savefig(path, metadata={"Date": None})


def main(arguments: list[str]) -> None:
    rng = rj.Generator(42)
    print(f"geometric, exactly  {geometric_price():.5f}")
    for name, quasi in (("plain", False), ("Sobol", True)):
        arithmetic, geometric = prices(rng, 2**20, quasi)
        print(f"geometric, {name}    {geometric.mean:.5f} +- {geometric.sem:.5f}")
        print(f"arithmetic, {name}   {arithmetic.mean:.5f} +- {arithmetic.sem:.5f}")
        assert abs(geometric.mean - geometric_price()) < 4 * geometric.sem
    for path in arguments:
        plot_errors(rng, path)


if __name__ == "__main__":
    main(sys.argv[1:])
