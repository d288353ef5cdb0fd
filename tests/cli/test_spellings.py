"""Numbers and JSON as people and other programs write them."""

import json
import math

import numpy as np
import pytest
from command import refuse, sample, succeed


@pytest.mark.parametrize(
    ("written", "digits"),
    [
        ("sample bits --out - --shape 1e3", "sample bits --out - --shape 1000"),
        ("sample bits --out - --shape '(2.0, 2.50E+1)'", "sample bits --out - --shape 2,25"),
        (
            "sample bits --out - --shape 4 --global-shape 1e12 --start 0.5e12 --threads 1e0",
            "sample bits --out - --shape 4 --global-shape 1000000000000 --start 500000000000",
        ),
        (
            "stream --bytes 1e2 --mode seeds --ways 1e1 --seed 1.8446744073709551615e19",
            "stream --bytes 100 --mode seeds --ways 10 --seed 18446744073709551615",
        ),
    ],
)
def test_a_whole_number_may_be_written_as_a_float(written: str, digits: str) -> None:
    assert succeed(written) == succeed(digits)


@pytest.mark.parametrize(
    "text", ["1.5", "1.25e1", "1e-1", "2e19", "1e999", "1.000", "1.0.0", "e3", "1e", ".", "inf"]
)
def test_what_is_not_plainly_whole_is_refused(text: str) -> None:
    assert f'--seed is "{text}"' in refuse(f"sample bits --shape 1 --seed {text}")


@pytest.mark.parametrize(
    ("number", "spelling"), [(math.inf, '"inf"'), (-math.inf, '"-inf"'), (math.nan, '"nan"')]
)
def test_pythons_infinities_are_named_with_a_spelling_that_works(
    number: float, spelling: str
) -> None:
    request = json.dumps({"distribution": "x + normal()", "params": {"x": [number]}, "shape": 1})
    word = json.dumps(number)
    for written, message in [
        (word, refuse("sample -", request.encode())),
        (word, refuse(f"sample 'x + normal()' --shape 1 --param x=[{word}]")),
        (str(number), refuse(f"sample 'x + normal()' --shape 1 --param x=[{number}]")),
    ]:
        assert f"has no {written} (parse error at line 1" in message
        assert f"write {spelling}" in message
        assert "UTF-8" not in message
    np.testing.assert_equal(sample("-", request.replace(word, spelling).encode()), [number])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"distribution": "normal",}', "unexpected '}'"),
        (b'{"distribution": "Infinity" "shape": 1}', "unexpected string"),
        (b'{"dtype": None}', "write null"),
        (b"", "end of input"),
        ('{"distribution": "\u03c3"}'.encode("cp1253"), "UTF-8"),
        ("{}".encode("utf-16"), "UTF-8"),
        ("{}".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_the_encoding_is_blamed_only_when_it_is_the_cause(text: bytes, cause: str) -> None:
    message = refuse("sample -", text)
    assert cause in message
    assert ("UTF-8" in message) == (cause == "UTF-8")
