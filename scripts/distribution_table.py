"""Rewrites the table in docs/distributions.md from `randjit list`.

Usage: distribution_table.py [--check]. `randjit` must be on PATH.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "distributions.md"
HEAD = "| Distribution | Parameters | Support | Dtype | Algorithm |\n|---|---|---|---|---|\n"
ENTRY = re.compile(
    r"^  (?P<signature>\w+\(.*\))\n"
    r" +gives (?P<support>.*); (?P<dtype>\w+) by default\n"
    r" +by (?P<algorithm>.*)\n"
    r"(?: +needs (?P<needs>.*)\n)?",
    re.MULTILINE,
)
ROW = "| `{signature}` | {needs} | {support} | {dtype} | {algorithm} |\n"


def families() -> list[dict[str, str]]:
    listing = subprocess.run(["randjit", "list"], capture_output=True, text=True, check=True).stdout
    section = listing.split("\n\n")[0] + "\n"
    if ENTRY.sub("", section) != "Distributions\n":
        sys.exit("`randjit list` has lines that this script cannot read")
    return [match.groupdict("") for match in ENTRY.finditer(section)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the table is stale")
    check = parser.parse_args().check
    page = PAGE.read_text()
    before, rest = page.split(HEAD)
    rows = "".join(ROW.format(**family) for family in families())
    fresh = before + HEAD + rows + re.sub(r"\A(\|.*\n)*", "", rest)
    if not check:
        PAGE.write_text(fresh)
    elif fresh != page:
        sys.exit(f"{PAGE.name} differs from the registry; run scripts/{Path(__file__).name}")


if __name__ == "__main__":
    main()
