"""The contenders that randjit_bench has: randjit's plans, MKL, Random123, <random> and stores."""

import program
import randjit as rj
from race import Entrant

DEFAULT_ENGINE = rj.engines()[0]


def entrants(subject: str, owner: str, way: str = "") -> list[Entrant]:
    """Those whose way starts with `way`."""
    start = f"{subject}/{owner}/"
    return [
        Entrant(owner, name.removeprefix(start), benchmark=name)
        for name in program.names()
        if name.startswith(start + way)
    ]


def subjects_of(owner: str) -> list[str]:
    parts = (name.split("/") for name in program.names())
    return list(dict.fromkeys(subject for subject, who, _ in parts if who == owner))


def one(subject: str, owner: str, way: str) -> list[Entrant]:
    return [Entrant(owner, way, benchmark=f"{subject}/{owner}/{way}")]


def ours(subject: str, engine: str = DEFAULT_ENGINE) -> list[Entrant]:
    return one(subject, "randjit cpu", engine)


def our_engines(subject: str) -> dict[str, list[Entrant]]:
    return {"randjit": ours(subject), "best engine": entrants(subject, "randjit cpu")}


def mkl(subject: str) -> dict[str, list[Entrant]]:
    return {"MKL Philox": entrants(subject, "MKL", "Philox"), "MKL best": entrants(subject, "MKL")}
