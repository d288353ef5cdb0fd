"""The charts of the docs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from rows import size_name

Json = dict[str, Any]
AHEAD, BEHIND = "#2166ac", "#d6301d"
PANELS = {
    "× MKL Philox": "Default engine over MKL's Philox",
    "best engine × MKL best": "Best engine over MKL's best engine",
}
OUR_STYLES = {"randjit": "-", "best engine": "--"}


def processor(results: Json) -> str:
    name: str = results["machine"]["Processor"].rpartition(",")[0]
    return name


def ratio_bars(axes: Any, ratios: Sequence[float | None]) -> None:
    """Bars grow from 1 on a logarithmic axis, so a loss is as long as the equal win."""
    for place, ratio in enumerate(ratios):
        if ratio is None:
            axes.text(1, place, " skipped", va="center", size=8)
            continue
        axes.barh(place, ratio - 1, left=1, color=AHEAD if ratio >= 1 else BEHIND)
        side = "left" if ratio >= 1 else "right"
        axes.text(ratio, place, f" {ratio:.2f} ", va="center", ha=side, size=8)
    known = [ratio for ratio in ratios if ratio is not None]
    axes.set_xscale("log", base=2)
    axes.set_xlim(min([0.7, *known]) / 1.6, max([2, *known]) * 1.6)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(labelsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def against_mkl(results: Json, count: int) -> Figure:
    rows = [row for row in results["rows"] if (row["table"], row["elements"]) == ("mkl", count)]
    figure = Figure(figsize=(9, 1.2 + 0.19 * len(rows)), layout="constrained")
    for axes, (check, title) in zip(
        figure.subplots(1, 2, sharey=True), PANELS.items(), strict=True
    ):
        ratio_bars(axes, [row["checks"][check]["value"] for row in rows])
        axes.set_title(title, size=10)
        axes.set_yticks(range(len(rows)), [row["name"] for row in rows], size=8)
        axes.set_ylim(len(rows) - 0.4, -0.6)
    size = size_name(count)
    figure.suptitle(f"Speed on one thread, {size} elements: {processor(results)}", size=10)
    return figure


def rate_lines(axes: Any, rows: Sequence[Json]) -> None:
    for column in rows[0]["figures"]:
        figures = [(row["elements"], row["figures"][column]) for row in rows]
        # A peer that was cut short has no point at that size.
        points = [(count, 1 / f["value"]) for count, f in figures if f["value"] and not f["cut_to"]]
        style: Json = {"linewidth": 1}
        if column in OUR_STYLES:
            style = {"color": "black", "linewidth": 2, "linestyle": OUR_STYLES[column]}
        if points:
            label = "randjit, best engine" if column == "best engine" else column
            axes.plot(*zip(*points, strict=True), marker=".", label=label, **style)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_xticks([row["elements"] for row in rows])
    axes.grid(alpha=0.3)


def by_size(results: Json) -> Figure:
    figure = Figure(figsize=(9, 7), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for line, (table, threads) in enumerate((("sizes", "one thread"), ("all-cores", "all cores"))):
        for place, name in enumerate(("uniform f32", "normal f32")):
            rows = [row for row in results["rows"] if (row["table"], row["name"]) == (table, name)]
            rate_lines(grid[line, place], rows)
            grid[line, place].set_title(f"{name}, {threads}", size=10)
    figure.supxlabel("Elements", size=10)
    figure.supylabel("Elements per nanosecond", size=10)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def draw(results: Json, stem: Path) -> None:
    figures = {
        "headline": against_mkl(results, 2**14),
        "in-memory": against_mkl(results, 2**26),
        "sizes": by_size(results),
    }
    # Text stays text, and the same results give the same files.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "randjit"}):
        for name, figure in figures.items():
            figure.savefig(f"{stem}-{name}.svg", metadata={"Date": None})
