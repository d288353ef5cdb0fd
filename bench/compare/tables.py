"""Results as lines for a terminal, and as the tables of the docs."""

from collections import Counter
from collections.abc import Sequence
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


def cells(row: Json, targets: bool = False) -> dict[str, str]:
    texts = {name: figure_text(figure) for name, figure in row["figures"].items()}
    checks = {name: c if targets else c | {"verdict": None} for name, c in row["checks"].items()}
    return texts | {name: check_text(check, texts.get(name)) for name, check in checks.items()}


def line(row: Json) -> str:
    return f"{row['id']}: " + " | ".join(
        f"{name} {text}" for name, text in cells(row, True).items()
    )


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


def score(rows: Sequence[Json]) -> str:
    counts = Counter(check["verdict"] for row in rows for check in row["checks"].values())
    parts = [f"{counts[verdict]} {verdict}" for verdict in ("met", "missed", "not measured")]
    return f"Targets: {', '.join(parts)}.\n"


def headline(rows: Sequence[Json]) -> str:
    chosen = [row for name in HEADLINE for row in rows if row["id"] == f"mkl/{name}/2^14"]
    header = ["", "Elements per ns", "× MKL's Philox", "Best engine", "× MKL's best engine"]

    def entries(row: Json) -> list[str]:
        texts = cells(row)
        columns = ("randjit", "× MKL Philox", "best engine", "best engine × MKL best")
        return [row["name"], *(texts[column] for column in columns)]

    return markdown(header, [entries(row) for row in chosen])
