"""How scripts/gpu-check records cases, with a program that does what each case's name says."""

import asyncio
import json
import os
import signal
import sys

import pytest
from gpu_check import worker
from gpu_check.jobs import Job
from gpu_check.results import Report, verdict
from gpu_check.run import run_stages
from gpu_check.stages import Setting, Stage, frameworks
from gpu_check.target import TARGETS

PROGRAM = """
for name; do
  [ $name = quits ] && exit 0
  echo "[ RUN      ] $name"
  echo "figures {\\"process\\": $$}"
  case $name in
    hangs) sleep 600 ;;
    stops) until grep -q passed "$REPORT"; do sleep 0.1; done; kill -TERM $PPID; sleep 600 ;;
    crashes) kill -KILL $$ ;;
    waits_for_the_file) until grep -q unfinished "$REPORT"; do sleep 0.1; done ;;
    skips) echo "no GPU"; echo "[  SKIPPED ] $name (0 ms)"; continue ;;
    faults) echo CUDA_ERROR_ILLEGAL_ADDRESS ;;
    is_blind) echo "Device not supported" ;;
    leaks) status=1 ;;
  esac
  case $name in
    fails | faults) echo "[  FAILED  ] $name, where GetParam() = 1 (0 ms)"; status=1 ;;
    *) echo "[       OK ] $name (0 ms)" ;;
  esac
done
exit ${status:-0}
"""


def stage(*jobs, share=1):
    def make(setting):
        environment = {"REPORT": str(setting.scratch / "out.json")}
        return [
            Job(
                job.split(),
                lambda names: ["sh", "-c", PROGRAM, "sh", *names],
                environment,
                "not sup",
            )
            for job in jobs
        ]

    return Stage(make, share)


@pytest.fixture
def run(tmp_path):
    def run(stages, only="", seconds=60, cores=1, others=()):
        report = Report(tmp_path / "out.json", {}, [*stages, *others])
        setting = Setting(TARGETS["reference"], tmp_path, cores)
        try:
            asyncio.run(run_stages(stages, setting, only, report, seconds))
        except asyncio.CancelledError:
            pass
        return json.loads(report.path.read_text()) | {"asked": report.status_of_what_was_asked()}

    return run


def statuses(results, name="a"):
    return {name: case["status"] for name, case in results["stages"][name]["cases"].items()}


def processes(results):
    return [case["figures"]["process"] for case in results["stages"]["a"]["cases"].values()]


def test_one_process_serves_many_cases(run):
    results = run({"a": stage("one two three")})
    assert (results["status"], results["asked"]) == ("passed", "passed")
    assert len(set(processes(results))) == 1


def test_a_time_out_keeps_results_and_leaves_later_stages_their_time(run):
    results = run({"a": stage("one hangs two", "three"), "b": stage("four", share=29)})
    wanted = {"one": "passed", "hangs": "unfinished", "two": "not run", "three": "not run"}
    assert statuses(results) == wanted
    assert [each["status"] for each in results["stages"].values()] == ["incomplete", "passed"]
    assert results["status"] == results["asked"] == "incomplete"
    with pytest.raises(ProcessLookupError):
        os.kill(results["stages"]["a"]["cases"]["hangs"]["figures"]["process"], signal.SIGCONT)


def test_the_file_is_written_while_a_case_runs_beside_another(run):
    results = run({"a": stage("waits_for_the_file", "one")}, cores=2)
    assert results["status"] == "passed"


def test_a_signal_keeps_results(run):
    results = run({"a": stage("one stops"), "b": stage("two")})
    assert statuses(results)["one"] == "passed"
    assert results["stages"]["b"]["status"] == "not run"
    assert results["asked"] == "incomplete"


@pytest.mark.parametrize(("name", "fresh"), [("fails", False), ("faults", True), ("crashes", True)])
def test_cases_after_a_failure_run_and_after_a_fault_in_a_fresh_process(run, name, fresh):
    results = run({"a": stage(f"one {name} two")})
    assert statuses(results) == {"one": "passed", name: "failed", "two": "passed"}
    assert results["status"] == "failed"
    assert len(set(processes(results))) == 1 + fresh


@pytest.mark.parametrize(
    ("cases", "status"),
    [
        ("skips", "not run"),
        ("one skips", "incomplete"),
        ("one is_blind", "not run"),
        ("one quits", "failed"),
        ("one leaks", "failed"),
        ("", "not run"),
    ],
)
def test_what_did_not_run_is_no_pass(run, cases, status):
    results = run({"a": stage(cases), "b": stage("two")})
    assert results["stages"]["a"]["status"] == status
    assert "passed" not in (results["status"], results["asked"])


def test_what_was_not_asked_for_is_no_pass(run):
    results = run({"a": stage("one two")}, only="one", others=["b"])
    assert statuses(results) == {"one": "passed", "two": "not run"}
    assert results["stages"]["b"]["status"] == "not run"
    assert (results["status"], results["asked"]) == ("incomplete", "passed")
    assert run({"a": stage("one")}, only="other")["asked"] == verdict([]) == "not run"


def test_a_package_for_another_python_is_reported(run):
    (case,) = run({"a": Stage(frameworks, 1)})["stages"]["a"]["cases"].values()
    assert case["status"] == "not run" and "RANDJIT_PYTHON" in case["output"]


@pytest.mark.parametrize(("missing", "ending"), [("torch", "SKIPPED"), ("randjit", "FAILED")])
def test_only_a_hosts_own_package_may_be_missing(monkeypatch, missing, ending):
    monkeypatch.setitem(sys.modules, missing, None)
    name = {"torch": "speed.torch", "randjit": "package.an_invalid_element_raises"}[missing]
    assert worker.run_case(name, TARGETS["reference"]) == ending
