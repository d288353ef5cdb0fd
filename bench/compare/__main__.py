"""Races randjit against its peers, and rewrites the figures and charts of the docs."""

import argparse
import json
import os
import re
from pathlib import Path
from typing import Any

import runner
import tables
from program import BUILD
from rows import Effort

ROOT = Path(__file__).resolve().parents[2]
SMOKE = Effort(seconds=0, most_elements=2**16, processes=1)


def publish(results: dict[str, Any], root: Path) -> None:
    import publish as pages  # Only this needs Matplotlib.

    pages.publish(results, root)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="REGEX", help="run the rows whose names match, and leave the docs")
    add("--list", action="store_true", help="print the rows' names")
    add("--smoke", action="store_true", help="run rows briefly and small, and leave the docs")
    add("--json", type=Path, default=BUILD / "compare.json", help="where the results go")
    add("--publish", metavar="FOLDER", type=Path, help="only rewrite a checkout's docs from --json")
    arguments = parser.parse_args()
    if arguments.publish:
        results = json.loads(arguments.json.read_text())
        if {row["id"] for row in results["rows"]} != {row.id for row in runner.all_rows()}:
            parser.error(f"{arguments.json} does not hold every row; run without --only first")
        return publish(results, arguments.publish)

    try:
        rows = [row for row in runner.all_rows() if re.search(arguments.only or "", row.id)]
    except re.error as error:
        parser.error(f"--only is {arguments.only!r}, which is no regular expression: {error}")
    if not rows:
        parser.error(f"--only is {arguments.only!r}, which matches no row; see --list")
    if arguments.list:
        return print("\n".join(row.id for row in rows))

    # Otherwise a small row might time the interpreter.
    os.environ["RANDJIT_WAIT_FOR_COMPILER"] = "1"
    results = runner.run(rows, SMOKE if arguments.smoke else Effort())
    arguments.json.write_text(json.dumps(results, indent=1))
    print(f"\n{tables.score(results['rows'])}Results are in {arguments.json}")
    if arguments.only is None and not arguments.smoke:
        publish(results, ROOT)


if __name__ == "__main__":
    main()
