"""Turns a run's JSON into the GPU table of the docs.

Usage: python -m gpu_check.table RESULTS PAGE
"""

import json
import re
import sys
from pathlib import Path

from .results import Cases, Json, tally

RIVALS = {"constant": "a constant fill", "curand": "cuRAND", "torch": "PyTorch", "jax": "JAX"}
# The least ratio of our speed to a rival's.
GOALS = {
    "bits.u32": {"constant": 0.95, "curand": 1.0},
    "uniform.f32": {"constant": 0.95, "curand": 1.0},
    "normal.f32": {"curand": 1.0, "torch": 1.2},
    "uniform.bf16": {"torch": 1.3},
    "normal.bf16": {"torch": 1.3},
    "bernoulli.bool": {"torch": 1.3},
}
LAUNCH_GOAL_MICROSECONDS = 1
PLACE = re.compile(r"(?<=<!-- gpu-check -->\n).*?(?=<!-- /gpu-check -->)", re.DOTALL)


def figures_of(cases: Cases, name: str) -> Json:
    figures: Json = cases.get(f"speed.{name}", {}).get("figures", {})
    return figures


def rival_seconds(cases: Cases, fill: str) -> dict[str, float | None]:
    ours = figures_of(cases, "randjit_and_curand")["seconds"]
    peers = {peer: figures_of(cases, peer).get("seconds", {}) for peer in ("torch", "jax")}
    # The roof is the faster constant fill, so that a slow one of ours flatters nothing.
    roof = min(ours["constant"]["randjit"], peers["torch"].get("constant", float("inf")))
    return {"constant": roof, "curand": ours[fill].get("curand")} | {
        peer: seconds.get(fill) for peer, seconds in peers.items()
    }


def ratio_cell(ours: float, theirs: float | None, goal: float | None) -> str:
    if theirs is None:
        return "not run" if goal else ""
    ratio = theirs / ours
    return f"{ratio:.2f}" + (f" ({goal}, {'met' if ratio >= goal else 'missed'})" if goal else "")


def speed_table(cases: Cases) -> list[str]:
    """Empty if nothing was timed."""
    figures = figures_of(cases, "randjit_and_curand")
    rows = []
    for fill, goals in GOALS.items():
        if ours := figures.get("seconds", {}).get(fill, {}).get("randjit"):
            theirs = rival_seconds(cases, fill)
            ratios = [ratio_cell(ours, theirs[rival], goals.get(rival)) for rival in RIVALS]
            rows.append([fill.replace(".", " "), f"{figures['bytes'] / ours / 1e9:.0f}", *ratios])
    if not rows:
        return []
    head = ["Fill", "GB/s", *(f"× {name}" for name in RIVALS.values())]
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    lines.insert(1, "|---" * len(head) + "|")
    if (seconds := figures.get("launch_overhead_seconds")) is not None:
        met = "met" if seconds * 1e6 < LAUNCH_GOAL_MICROSECONDS else "missed"
        goal = f"({LAUNCH_GOAL_MICROSECONDS}, {met})"
        lines += ["", f"A prepared launch adds {seconds * 1e6:.2f} µs to the driver's call {goal}."]
    return lines


def section(results: Json) -> str:
    stages = results["stages"]
    cases = stages["speed"]["cases"]
    figures = figures_of(cases, "randjit_and_curand")
    # The stand-in driver can also be put where `--device cuda` finds it.
    if results["ran_on"] != "cuda" or "stand-in" in figures.get("device", ""):
        raise ValueError("it is from a rehearsal, and only a GPU's figures go in the docs")
    table = speed_table(cases)
    if not table:
        raise ValueError("it holds no timings")
    setting = [figures["device"]]
    for peer in ("torch", "jax"):
        if version := figures_of(cases, peer).get("version"):
            setting.append(f"{RIVALS[peer]} {version}")
    lines = [
        f"Revision {results['revision']}, on {', '.join(setting)}.",
        f"Each fill is {figures['bytes'] / 2**20:g} MiB. A ratio above 1 means that randjit is "
        "faster, and its target is in brackets.",
        "",
        *table,
        "",
        "| Stage | Verdict | Cases |",
        "|---|---|---|",
    ]
    for name, stage in stages.items():
        counts = "" if "all" in stage["cases"] else tally(stage["cases"])
        lines.append(f"| {name} | {stage['status']} | {counts} |")
    return "\n".join(lines) + "\n"


def main(results: Path, page: Path) -> None:
    try:
        text = section(json.loads(results.read_text()))
    except (KeyError, TypeError):
        sys.exit(f"{results} is refused: gpu-check did not write it")
    except (OSError, ValueError) as error:
        sys.exit(f"{results} is refused: {error}")
    written, places = PLACE.subn(lambda _: text, page.read_text())
    if places != 1:
        sys.exit(f"{page} must have one place for the table")
    page.write_text(written)
    print(text, end="")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
