"""Writes a run's page under bench/results/. Each processor has a page of its own."""

import re
from pathlib import Path

import charts
import tables
from tables import Json

# In the page's order. docs/evidence/performance.md says what each compares.
TITLES = {
    "mkl": "Against MKL",
    "vectors": "Multivariate normals",
    "floor": "Beyond the cache",
    "engines": "Engines",
    "small": "Sixteen elements",
    "frameworks": "Against NumPy, PyTorch, JAX, Random123 and `<random>`",
    "numpy": "Other distributions against NumPy",
    "drop-in": "The drop-in for NumPy",
    "drop-in-small": "Small calls of the drop-in",
    "training": "Training and serving",
    "tables": "Fresh tables",
    "pytorch": "PyTorch's initialisers",
    "randompack": "Against Randompack",
    "sizes": "Sizes on one thread",
    "all-cores": "Sizes on all cores",
    "threads": "Two threads",
    "scaling": "Up to 2^31 elements",
    "layouts": "Layouts",
    "strided": "Strided outputs against PyTorch",
    "compile": "Compiling",
    "first-call": "A first call",
    "expressions": "Expressions",
    "affine": "An expression beside a parameter",
    "monte-carlo": "Simulations",
    "sums": "Sums",
    "streams": "Other frameworks' streams",
    "calls": "Calls from Python",
    "allocation": "Allocation",
    "import": "Import",
    "gpu": "GPU",
}
CHARTS = {"mkl": ("headline", "in-memory"), "sizes": ("sizes",)}


def page(results: Json, name: str) -> str:
    facts = "".join(f"- {what}: {fact}\n" for what, fact in results["machine"].items())
    parts = [
        f"# {charts.processor(results)}\n",
        "One run of `scripts/compare`, by [this method](../../docs/evidence/performance.md).\n",
        facts,
    ]
    for table in sorted({row["table"] for row in results["rows"]}, key=list(TITLES).index):
        parts.append(f"## {TITLES[table]}\n")
        parts += [f"![{TITLES[table]}]({name}-{chart}.svg)\n" for chart in CHARTS.get(table, ())]
        parts.append(tables.table([row for row in results["rows"] if row["table"] == table]))
    return "\n".join(parts)


def replace_block(path: Path, marker: str, text: str) -> None:
    block = re.compile(rf"(<!-- compare: {marker} -->\n).*?(<!-- end -->)", re.DOTALL)
    path.write_text(block.sub(lambda found: f"{found[1]}\n{text}\n{found[2]}", path.read_text()))


def publish(results: Json, root: Path) -> None:
    name = "-".join(re.findall(r"[a-z0-9]+", charts.processor(results).lower()))
    folder = root / "bench/results"
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.md").write_text(page(results, name))
    charts.draw(results, folder / name)
    headings = {path: path.read_text().splitlines()[0] for path in sorted(folder.glob("*.md"))}
    links = "".join(
        f"- [{line[2:]}](../../bench/results/{path.name})\n" for path, line in headings.items()
    )
    replace_block(root / "docs/evidence/performance.md", "processors", links)
    # The README shows the one processor that its marker names.
    replace_block(root / "README.md", f"headline {name}", tables.headline(results["rows"]))
