"""Expressions from the command line: the guide's examples, --param, .npy files and the schema."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import refuse, sample, succeed
from jsonschema import Draft202012Validator

DOCS = Path(__file__).resolve().parents[2] / "docs"
GUIDE = (DOCS / "guides/expressions.md").read_text()


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def test_the_guides_examples_do_what_they_say() -> None:
    for request in blocks("json"):
        Path(request.split()[1]).write_text(request)
    checked = 0
    for line in "".join(blocks("sh")).splitlines():
        command, _, claim = line.removeprefix("randjit ").partition("  # ")
        if not claim:
            succeed(command)
            continue
        mean, std = map(float, re.findall(r"-?[\d.]+", claim))
        values = sample(command.removeprefix("sample ")).astype(np.float64)
        assert abs(values.mean() - mean) < 0.02 * std, line
        assert abs(values.std() - std) < 0.03 * std, line
        checked += 1
    assert checked >= 10


def test_an_exported_header_gives_the_fills_value() -> None:
    spec = "'clamp(normal(0, sigma), -2 * sigma, 2 * sigma)' --param sigma="
    Path("clipped.h").write_bytes(succeed(f"emit {spec}1 --target header"))
    head = '#define RANDJIT_NAMESPACE clipped\n#include "clipped.h"\n#include <stdio.h>\n'
    main = 'int main() { printf("%a", clipped::sample({42, 0}, 5, 0.25)); }'
    Path("main.cpp").write_text(head + main)
    subprocess.run(["c++", "main.cpp", "-o", "main"], check=True)
    printed = float.fromhex(subprocess.check_output(["./main"], text=True))
    assert printed == sample("'clamp(normal(0, 0.25), -0.5, 0.5)' --shape 6 --seed 42")[5]


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "|b1", "|u1", ">i2", "<i8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_parameters_keep_their_values(dtype: str, order: Any) -> None:
    array = np.arange(6).reshape(2, 3).astype(dtype, order=order)
    np.save("x.npy", array)
    values = sample("'x + 1' --param x=x.npy --shape 4,2,3 --device reference")
    assert np.array_equal(values, np.broadcast_to(array + 1.0, (4, 2, 3)))


def test_npy_variants_are_read() -> None:
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array(2.5), version=(2, 0))
    assert sample("x --param x=x.npy --shape 2 --device reference").tolist() == [2.5, 2.5]
    succeed("sample 'normal(3, 0)' --shape 2 --dtype bf16 --device reference --out half.npy")
    assert sample("x --param x=half.npy --shape 2 --device reference").tolist() == [3, 3]


def test_bad_parameters_name_their_cause() -> None:
    np.save("whole.npy", np.zeros(4))
    whole = Path("whole.npy").read_bytes()
    Path("cut.npy").write_bytes(whole[:-1])
    Path("head.npy").write_bytes(whole[:20])
    Path("huge.npy").write_bytes(
        whole.replace(b"(4,), }" + b" " * 18, b"(4611686018427387904,), }")
    )
    Path("text.npy").write_text("1,2,3,4,5,6,7,8")
    np.save("complex.npy", np.zeros(4, complex))
    np.save("record.npy", np.zeros(4, [("a", float)]))
    np.save("object.npy", np.zeros(4, object))
    for param, cause in {
        "x=cut.npy": "has 31 bytes of data",
        "x=head.npy": "ends inside its header",
        "x=huge.npy": "4611686018427387904",
        "x=text.npy": "does not start like a .npy file",
        "x=complex.npy": '"<c16"',
        "x=record.npy": "plain array",
        "x=object.npy": '"|O"',
        "x=absent.npy": "No such file",
        "x=0,5": "must be a number",
        "x=[1,2,3]": "x",
        "x": "NAME=VALUE",
        "x=1 --param x=2": "twice",
    }.items():
        assert cause in refuse(f"sample 'x + 1' --shape 4 --param {param}"), param


def test_the_schema_agrees_with_the_reader() -> None:
    schema = json.loads((DOCS / "request.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    good = json.loads(blocks("json")[0].partition("\n")[2]) | {"shape": [2], "$schema": "any"}
    changes: list[dict[str, Any]] = [{"seed": 2**64 - 1, "version": 1, "params": {"a": [1, "inf"]}}]
    changes += [{"global_shape": 1e6, "start": [3], "stream": "native"}]
    changes += [{"engine": name} for name in schema["properties"]["engine"]["enum"]]
    changes += [
        {"dtype": name, "distribution": "bernoulli", "params": {}}
        for name in schema["properties"]["dtype"]["enum"]
    ]
    for change in changes:
        validator.validate(good | change)
        succeed("sample - --device reference", json.dumps(good | change).encode())
    bad: list[dict[str, Any]] = [{"seed": -1}, {"version": 2}, {"shape": [1.5]}, {"sead": 1}]
    bad += [{"params": {"a": "1"}}, {"families": {"f": {"params": []}}}]
    for change in bad:
        assert not validator.is_valid(good | change)
        refuse("sample -", json.dumps(good | change).encode())

    fields = refuse("sample -", b'{"?": 1}').partition("choose from ")[2]
    assert set(fields.strip().split(", ")) <= set(schema["properties"])
