"""randjit estimate."""

import json
import math

import pytest
from command import refuse, sample, succeed


def test_json_has_the_mean_and_error_of_the_samples():
    found = json.loads(succeed("estimate 'exp(normal(0, s))' -p s=0.5 --count 1e4 --seed 3 --json"))
    values = sample("'exp(normal(0, s))' -p s=0.5 --shape 10000 --seed 3 --dtype f64")
    assert found["mean"] == pytest.approx(values.mean(), rel=1e-13)
    assert found["sem"] == pytest.approx(values.std(ddof=1) / 100, rel=1e-13)


@pytest.mark.parametrize(("flag", "most_error"), [("", 0.01), ("--quasi", 0.001)])
def test_text_has_a_line_for_each_result(flag, most_error):
    text = "'inside = uniform()**2 + uniform()**2 < 1; 4 * inside, 1'"
    pi, one = succeed(f"estimate {text} --count 262144 {flag}").decode().splitlines()
    mean, sem = map(float, pi.split(" +- "))
    assert abs(mean - math.pi) < 4 * sem and sem < most_error
    assert one == "1 +- 0"


def test_a_loop_within_a_proposal_starts_afresh():
    two = {"expression": "s = 0\nfor t in range(2) { s += uniform() }\ns"}
    request = {"distribution": "propose(x=two(), accept=x > 1)", "families": {"two": two}}
    found = json.loads(succeed("estimate - --count 1e5 --json", json.dumps(request).encode()))
    assert abs(found["mean"] - 4 / 3) < 4 * found["sem"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("normal", "--count"),
        ("normal --count 1", "--count"),
        ("'gamma(2)' --count 100 --quasi", "no inverse CDF"),
        ("'normal(0, normal())' --count 100", "std is -"),
    ],
)
def test_bad_input_is_refused(arguments, reason):
    assert reason in refuse(f"estimate {arguments}")
