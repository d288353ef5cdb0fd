"""Times expressions beside their best NumPy and PyTorch forms: one thread, 2^24 elements.

Needs the randjit package and PyTorch. Forms take turns, and each keeps its least thread CPU time.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import randjit as rj
import torch

SIZE = 1 << 24
Form = Callable[[], object]

rng = np.random.Generator(np.random.SFC64(0))
out = np.ones(SIZE, np.float32)
counts = np.ones(SIZE, np.int64)
tensor = torch.from_numpy(out)
spare = torch.ones(SIZE)


def ours(spec: str, target: object = out, **params: object) -> Form:
    return lambda: rj.fill(target, spec, rj.key(0), threads=1, **params)


def numpy_clamp() -> None:
    rng.standard_normal(dtype=np.float32, out=out)
    np.multiply(out.clip(-2, 2, out=out), 0.5, out=out)


def numpy_outliers() -> None:
    # Laplace as an exponential with a random sign, and normals only where they are needed.
    rng.standard_exponential(dtype=np.float32, out=out)
    uniform = rng.random(dtype=np.float32, out=spare.numpy())
    chosen = np.flatnonzero(uniform < 0.1)
    np.copysign(out, np.subtract(uniform, 0.55, out=uniform), out=out)
    out[chosen] = rng.standard_normal(chosen.size, dtype=np.float32) * 2 + 5


def numpy_weibull() -> None:
    rng.random(dtype=np.float32, out=out)
    np.negative(np.log1p(np.negative(out, out=out), out=out), out=out)
    np.multiply(np.power(out, 1 / 1.5, out=out), 2, out=out)


def numpy_dropout() -> None:
    np.multiply(out, rng.random(dtype=np.float32, out=spare.numpy()) < 0.9, out=out)
    np.multiply(out, 1 / 0.9, out=out)


RACES: dict[str, dict[str, Form]] = {
    "clamp": {
        "randjit": ours("clamp(normal(0, sigma), -2 * sigma, 2 * sigma)", sigma=0.5),
        "numpy": numpy_clamp,
        "torch": lambda: tensor.normal_(0, 0.5).clamp_(-1, 1),
    },
    "outliers": {
        "randjit": ours("where(bernoulli(0.1), normal(5, 2), laplace(0, 1))"),
        "numpy": numpy_outliers,
    },
    "compound": {
        "randjit": ours("poisson(gamma(r, scale=theta))", counts, r=3, theta=2),
        "numpy": lambda: rng.negative_binomial(3, 1 / 3, SIZE),
    },
    "weibull": {
        "randjit": ours("scale * (-log1p(-uniform())) ** (1 / k)", scale=2, k=1.5),
        "numpy": numpy_weibull,
        "torch": lambda: tensor.uniform_().neg_().log1p_().neg_().pow_(1 / 1.5).mul_(2),
    },
    "dropout": {
        "randjit": ours("x * bernoulli(1 - p) / (1 - p)", x=out, p=0.1),
        "numpy": numpy_dropout,
        "torch": lambda: torch.nn.functional.dropout(tensor, 0.1, inplace=True),
        "torch, mask reused": lambda: tensor.mul_(spare.bernoulli_(0.9)).mul_(1 / 0.9),
    },
    "affine": {
        "normal(m, s)": ours("normal(m, s)", m=1, s=2),
        "normal() * s + m": ours("normal() * s + m", m=1, s=2),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", default=list(RACES), help=", ".join(RACES))
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for race in arguments.races:
        best = dict.fromkeys(RACES[race], np.inf)
        for _ in range(arguments.rounds):
            for name, form in RACES[race].items():
                start = time.thread_time()
                form()
                best[name] = min(best[name], time.thread_time() - start)
        first = next(iter(best.values()))
        for name, seconds in best.items():
            print(f"{race:9} {name:19} {seconds / SIZE * 1e9:7.3f} ns {seconds / first:6.2f} x")


if __name__ == "__main__":
    main()
