"""Results as lines for a terminal, and as the tables of the docs."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rows import PER_ELEMENT, size_name

Json = dict[str, Any]
HEADLINE = (
    "bits u32",
    "uniform f32",
    "normal f32",
    "normal f64",
    "gamma(2.5) f32",
    "poisson(4) i32",
)
BLOCK = re.compile(r"(<!-- compare: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{value:.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"


def figure_text(figure: Json) -> str:
    if figure["value"] is None:
        return "skipped"
    if figure["unit"] == PER_ELEMENT:
        text = number(1 / figure["value"])
    else:
        text = f"{number(figure['value'])} {figure['unit']}"
    return f"{text}{'†' if figure['cut_to'] else ''} {figure['via']}".strip()


def check_text(check: Json, shown: str | None) -> str:
    """`shown` is the figure's own text, where the check is a limit on it."""
    text = shown or ("skipped" if check["value"] is None else number(check["value"]))
    if check["verdict"] is None:
        return text
    bound = f"≥ {check['at_least']:g}" if check["at_most"] is None else f"≤ {check['at_most']:g}"
    text = f"{text} ({bound} {check['verdict']})"
    return f"**{text}**" if check["verdict"] == "missed" else text


def cells(row: Json) -> dict[str, str]:
    texts = {name: figure_text(figure) for name, figure in row["figures"].items()}
    return texts | {name: check_text(c, texts.get(name)) for name, c in row["checks"].items()}


def line(row: Json) -> str:
    return f"{row['id']}: " + " | ".join(f"{name} {text}" for name, text in cells(row).items())


def markdown(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *body]
    return "".join(f"| {' | '.join(entries)} |\n" for entries in lines).replace("<", "&lt;")


def title(row: Json) -> str:
    return ", ".join([row["name"], *([size_name(row["elements"])] if row["elements"] else [])])


def table(rows: Sequence[Json]) -> str:
    names = dict.fromkeys(name for part in ("figures", "checks") for r in rows for name in r[part])
    body = [[title(row), *(cells(row).get(name, "") for name in names)] for row in rows]
    header = ["", *names]
    if len(names) > 10 and len(rows) < 4:
        header, *body = map(list, zip(header, *body, strict=True))
    figures = [figure for row in rows for figure in row["figures"].values()]
    reasons = dict.fromkeys(figure["via"] for figure in figures if figure["value"] is None)
    return markdown(header, body) + "".join(f"\nSkipped: {why}.\n" for why in reasons)


def missed(rows: Sequence[Json]) -> list[list[str]]:
    return [
        [row["table"], title(row), name, cells(row)[name].strip("*")]
        for row in rows
        for name, check in row["checks"].items()
        if check["verdict"] == "missed"
    ]


def score(rows: Sequence[Json]) -> str:
    counts = Counter(check["verdict"] for row in rows for check in row["checks"].values())
    parts = [f"{counts[verdict]} {verdict}" for verdict in ("met", "missed", "not measured")]
    return f"Targets: {', '.join(parts)}.\n"


def headline(rows: Sequence[Json]) -> str:
    chosen = [row for name in HEADLINE for row in rows if row["id"] == f"mkl/{name}/2^14"]
    header = ["", "Elements per ns", "× MKL's Philox", "Best engine", "× MKL's best engine"]

    def entries(row: Json) -> list[str]:
        ratios = {
            name: check_text(c | {"verdict": None}, None) for name, c in row["checks"].items()
        }
        rates = {name: figure_text(figure) for name, figure in row["figures"].items()}
        default = rates["randjit"], ratios["× MKL Philox"]
        return [row["name"], *default, rates["best engine"], ratios["best engine × MKL best"]]

    return markdown(header, [entries(row) for row in chosen])


def blocks(results: Json) -> dict[str, str]:
    rows = results["rows"]
    names = dict.fromkeys(row["table"] for row in rows)
    misses = missed(rows)
    summary = "\n" + markdown(["Table", "Row", "Column", "Figure"], misses) if misses else ""
    return {name: table([row for row in rows if row["table"] == name]) for name in names} | {
        "machine": "".join(f"- {name}: {fact}\n" for name, fact in results["machine"].items()),
        "missed": score(rows) + summary,
        "headline": headline(rows),
    }


def rewrite(page: Path, texts: dict[str, str]) -> set[str]:
    """Replaces what stands between each pair of markers, and returns the markers' names."""
    before = page.read_text()
    page.write_text(BLOCK.sub(lambda found: f"{found[1]}\n{texts[found[2]]}\n{found[3]}", before))
    return {found[2] for found in BLOCK.finditer(before)}
