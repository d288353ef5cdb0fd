"""What a row of the comparison is, and how its figures are held against its targets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

PER_ELEMENT = "ns per element"


class Absent(Exception):
    """Something that this machine cannot measure. The message says why."""


@dataclass(frozen=True)
class Effort:
    """How long and how large the measurements may be."""

    seconds: float = 1
    """Scales every race's duration."""
    most_elements: int = 2**31
    processes: int = 3
    """How many fresh processes a compile or an import is timed in."""


@dataclass(frozen=True)
class Figure:
    """A cost, so less is better. It has no value if it could not be measured."""

    value: float | None
    unit: str = PER_ELEMENT
    via: str = ""
    """The engine or method that won, where there was a choice; or why there is no value."""
    cut_to: int | None = None
    """The elements that a slow peer was timed on, in place of the row's."""


Figures = dict[str, Figure]


@dataclass(frozen=True)
class Check:
    """The least cost among `over`, divided by the cost of `under` if there is one."""

    label: str
    over: tuple[str, ...]
    under: str | None = None
    at_least: float | None = None
    at_most: float | None = None

    def value(self, costs: dict[str, float]) -> float:
        return min(costs[name] for name in self.over) / (costs[self.under] if self.under else 1)

    def judge(self, figures: Figures) -> dict[str, Any]:
        """A target is not met against the best of several peers while one of them is absent."""
        costs = {name: f.value for name, f in figures.items() if f.value is not None}
        needed = {*self.over, *([self.under] if self.under else [])}
        value = self.value(costs) if needed <= costs.keys() else None
        if self.at_least is None and self.at_most is None:
            verdict = None
        elif value is None:
            verdict = "not measured"
        else:
            too_high = self.at_most is not None and value > self.at_most
            verdict = "missed" if too_high or value < (self.at_least or 0) else "met"
        bounds = {"at_least": self.at_least, "at_most": self.at_most}
        return {"value": value, **bounds, "verdict": verdict}


class Spread(Check):
    """The greatest cost among `over`, divided by the least."""

    def value(self, costs: dict[str, float]) -> float:
        return max(costs[name] for name in self.over) / super().value(costs)


def faster(label: str, ours: str, *rivals: str, times: float | None = None) -> Check:
    """How many times as fast `ours` is as the best of `rivals`."""
    return Check(label, rivals, ours, at_least=times)


def slower(label: str, ours: str, base: str, times: float | None = None) -> Check:
    """How many times as long `ours` takes as `base`."""
    return Check(label, (ours,), base, at_most=times)


def limit(column: str, most: float | None) -> Check:
    return Check(column, (column,), at_most=most)


@dataclass(frozen=True)
class Row:
    table: str
    name: str
    count: int | None
    measure: Callable[[Effort], Figures]
    checks: list[Check] = field(default_factory=list)
    all_cores: bool = False

    @property
    def id(self) -> str:
        return "/".join([self.table, self.name, *([size_name(self.count)] if self.count else [])])


def size_name(count: int) -> str:
    return str(count) if count < 64 else f"2^{count.bit_length() - 1}"
