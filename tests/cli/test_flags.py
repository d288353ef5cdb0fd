"""Released commands and flags are still there."""

import re
from pathlib import Path

from command import succeed

RECORD = Path(__file__).resolve().parents[1] / "vectors" / "command_flags.txt"


def flags_of(command: str) -> list[str]:
    listed = re.findall(r"^  (-[-\w,]+)", succeed(f"{command} --help").decode(), re.MULTILINE)
    return [f"{command} {flag}".strip() for names in listed for flag in names.split(",")]


def test_the_flags_are_as_recorded() -> None:
    commands = re.findall(r"^  (\w+)", succeed("--help").decode(), re.MULTILINE)
    current = {flag for command in ["", *commands] for flag in flags_of(command)}
    recorded = set(RECORD.read_text().splitlines())
    assert not recorded - current, "released commands or flags have gone"
    assert not current - recorded, f"add to {RECORD}:\n" + "\n".join(sorted(current - recorded))
