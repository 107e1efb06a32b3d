"""The gate itself, on small suites whose tests fail as often as they are told to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import packages

ROOT = Path(__file__).parents[2]
SUITE = """
import os, pathlib, pytest
from tests.support import logs

def attempt(name, failures):
    with open(name, "a") as runs:
        print(os.environ.get("PYTEST_XDIST_WORKER", "alone")[:2], file=runs)
    number = len(pathlib.Path(name).read_text().split())
    logs.watch(log := pathlib.Path(name + ".log"))
    with log.open("a") as file:
        print("logged by", name, number, file=file)
    assert number > failures, f"attempt {number} went wrong"

@pytest.mark.parametrize("index, failures", list(enumerate(FAILURES)))
def test_light(index, failures):
    attempt(f"light{index}", failures)

@pytest.mark.alone
def test_heavy():
    attempt("heavy", 0)
"""


@pytest.fixture
def gate(tmp_path):
    def run(failures, *arguments, extra=""):
        (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers =\n  alone\n  slow\n")
        (tmp_path / "test_suite.py").write_text(f"FAILURES = {failures}\n{SUITE}")
        (tmp_path / "test_extra.py").write_text(extra)
        environ = {"PYTHONPATH": str(ROOT), "PATH": os.environ["PATH"], "PYTEST_PLUGINS": "xdist.plugin"}
        environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the others take seconds to load
        command = [sys.executable, "-m", "tests.gate", *arguments]
        ran = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True)
        runs = {path.name: path.read_text().split() for path in tmp_path.glob("[lh]*") if not path.suffix}
        return ran.returncode, ran.stdout + ran.stderr, runs

    return run


def test_three_tests_get_a_second_try_alone_and_are_named_with_their_first_failure(gate):
    status, output, runs = gate([1, 1, 1, 0])
    assert status == 0
    assert runs == {"heavy": ["al"], "light3": ["gw"]} | {f"light{n}": ["gw", "al"] for n in range(3)}
    assert output.splitlines()[-4:] == [
        *(f"FLAKY test_suite.py::test_light[{n}-1]" for n in range(3)),
        "5 passed, 0 failed, 0 skipped",
    ]
    for n, report in enumerate(sorted(output.split("Running ")[1:])):
        assert "attempt 1 went wrong" in report
        assert [line for line in report.splitlines() if line.startswith("logged")] == [f"logged by light{n} 1"]


def test_a_second_failure_fails(gate):
    status, output, runs = gate([99, 1])
    assert (status, runs["light0"]) == (1, ["gw", "al"])
    assert "\nFAILED test_suite.py::test_light[0-99]\nFLAKY test_suite.py::test_light[1-1]\n" in output


def test_a_fourth_failed_test_fails_without_a_second_try(gate):
    status, output, runs = gate([1, 1, 1, 1])
    assert (status, "FLAKY" in output, {len(each) for each in runs.values()}) == (1, False, {1})


@pytest.mark.parametrize(
    "extra",
    [
        "import missing",
        "import os, pytest\n@pytest.mark.alone\ndef test_dies(): os._exit(1)",
        "import os, pytest\nfrom test_suite import attempt\npytestmark = pytest.mark.alone\n"
        "def test_flaky(): attempt('first', 1)\ndef test_dies(): os._exit(1)",
        "import os, pytest\ndef test_hides():\n  if os.environ.get('PYTEST_XDIST_WORKER'): 1 / 0\n  pytest.skip()",
    ],
    ids=["collection", "death", "death after a flaky test", "skipped the second time"],
)
def test_a_test_that_did_not_run_to_its_end_fails(gate, extra):
    status, output, _ = gate([0], extra=extra)
    assert (status, "FLAKY" in output) == (1, False)


def test_repeating_counts_failures_and_gives_no_second_try(gate):
    status, output, runs = gate([1], "--repeat", "3", "-k", "light")
    assert (status, runs) == (1, {"light0": ["al"] * 3})
    assert output.endswith("FAILED test_suite.py::test_light[0-1] (in 1 of 3 runs)\n2 passed, 1 failed, 0 skipped\n")


def test_a_test_installs_nothing():
    with pytest.raises(AssertionError, match=r"pins\.py"):
        packages.npm("not-listed@1.0.0")
