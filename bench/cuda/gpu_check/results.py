"""What became of each case, and the verdicts that follow."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# Cases by name. Each has a "status", and may have an "output" and "figures".
Cases = dict[str, Json]

PASSED, FAILED, UNFINISHED, NOT_RUN = "passed", "failed", "unfinished", "not run"
INCOMPLETE = "incomplete"
NOT_ASKED = "it was not asked for"


def not_run(reason: str) -> Json:
    return {"status": NOT_RUN, "output": reason}


def verdict(statuses: Iterable[str]) -> str:
    """A pass needs something to have run, and all of it to have passed."""
    seen = set(statuses)
    if FAILED in seen:
        return FAILED
    if seen <= {NOT_RUN}:
        return NOT_RUN
    return PASSED if seen == {PASSED} else INCOMPLETE


def tally(cases: Cases) -> str:
    counts = Counter(case["status"] for case in cases.values())
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def troubles(cases: Cases, most: int = 8) -> Iterator[str]:
    """A line for each way in which cases did not pass, failures first."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, case in cases.items():
        if case["status"] != PASSED:
            ending = " ".join(case.get("output", "").split())[-240:]
            alike.setdefault((case["status"], ending), []).append(name)
    ways = sorted(alike.items(), key=lambda way: way[0][0] != FAILED)
    for (status, ending), names in ways[:most]:
        others = f" and {len(names) - 1} more" if names[1:] else ""
        yield f"{status}: {names[0]}{others}" + (f": {ending}" if ending else "")


class Report:
    """The JSON file, which is whole at every moment."""

    def __init__(self, path: Path, header: Json, stages: Iterable[str]) -> None:
        self.path = path
        self.header = header
        self.cases: dict[str, Cases] = {name: {} for name in stages}
        self.seconds = dict.fromkeys(self.cases, 0)

    def status(self, stage: str) -> str:
        return verdict(case["status"] for case in self.cases[stage].values())

    def status_of_all(self) -> str:
        return verdict(map(self.status, self.cases))

    def status_of_what_was_asked(self) -> str:
        every = [case for cases in self.cases.values() for case in cases.values()]
        return verdict(case["status"] for case in every if case.get("output") != NOT_ASKED)

    def save(self) -> None:
        stages = {
            name: {"status": self.status(name), "seconds": self.seconds[name], "cases": cases}
            for name, cases in self.cases.items()
        }
        whole = {"status": self.status_of_all(), "stages": stages}
        partial = self.path.with_name(self.path.name + ".partial")
        partial.write_text(json.dumps(self.header | whole, indent=1) + "\n")
        partial.replace(self.path)
