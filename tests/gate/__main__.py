"""Runs the tests and gives the verdict. `./dev test` installs and lints first."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field

import pytest

RERUNS_MAX = 3
SIDE_BY_SIDE = ("--numprocesses", "2", "--dist", "loadfile")


@dataclass
class Run:
    outcomes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # the report of each test that failed
    is_broken: bool = False  # pytest failed in a way that no test accounts for


def run_pytest(*commands):
    run = Run()
    for arguments in commands:
        with tempfile.NamedTemporaryFile("r") as record:
            own = ["-p", "tests.gate.plugin", f"--outcomes={record.name}"]
            status = subprocess.call([sys.executable, "-m", "pytest", *own, *arguments])
            rows = [json.loads(line) for line in record]
        reports = [row for row in rows if row[1] != "selected"]
        for test, outcome, details in reports:
            if outcome == "failed":
                run.failures[test] = run.failures.get(test, "") + details
            run.outcomes[test] = "failed" if test in run.failures else outcome
        has_failures = any(outcome == "failed" for _, outcome, _ in reports)
        run.is_broken |= status != (pytest.ExitCode.TESTS_FAILED if has_failures else pytest.ExitCode.OK)
        run.is_broken |= {row[0] for row in rows} != {report[0] for report in reports}
    return run


def whole_suite(with_slow):
    """A collection error would pass for a failed test under xdist, but not in the second command."""
    speed = "" if with_slow else " and not slow"
    return [["--quiet", "-m", f"not alone{speed}", *SIDE_BY_SIDE], ["--quiet", "-m", f"alone{speed}"]]


def rerun_failures(run):
    if len(run.failures) > RERUNS_MAX:
        print(f"\n{len(run.failures)} tests failed. Past {RERUNS_MAX}, none is run again.")
        return
    for test, first_failure in run.failures.items():
        print(f"\nRunning {test} once more, alone.")
        second = run_pytest(["--quiet", "-m", "", test])
        if second.outcomes == {test: "passed"} and not second.is_broken:
            run.outcomes[test] = "flaky"
            print(f"\n{test} passed the second time. That is a bug. Its first failure:\n{first_failure}")


def conclude(runs):
    """Whether all is well."""
    counts = Counter((outcome, test) for run in runs for test, outcome in run.outcomes.items())
    print()
    for (outcome, test), count in sorted(counts.items()):
        if outcome in ("failed", "flaky"):
            print(outcome.upper(), test, *([f"(in {count} of {len(runs)} runs)"] if len(runs) > 1 else []))
    if is_broken := any(run.is_broken for run in runs):
        print("FAILED: pytest did not run all of the tests; see above.")
    total = Counter(outcome for outcome, _ in counts.elements())
    print(f"{total['passed'] + total['flaky']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return not (is_broken or total["failed"])


def main():
    parser = argparse.ArgumentParser("./dev test", epilog="Other arguments go to pytest.", allow_abbrev=False)
    parser.add_argument("--all", action="store_true", help="include the slow tests")
    parser.add_argument("--repeat", type=int, metavar="N", help="run N times, and give no test a second try")
    options, chosen = parser.parse_known_args()
    if options.repeat is not None and options.repeat < 1:
        parser.error("--repeat needs a count of 1 or more")
    commands = [[*(["-m", ""] if options.all else []), *chosen]] if chosen else whole_suite(options.all)
    runs = []
    while len(runs) < (options.repeat or 1) and not any(run.is_broken for run in runs):
        if options.repeat:
            print(f"Run {len(runs) + 1} of {options.repeat}")
        runs.append(run_pytest(*commands))
    if not (chosen or options.repeat or runs[0].is_broken):
        rerun_failures(runs[0])
    return 0 if conclude(runs) else 1


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # or a log would have these lines after all of pytest's
    sys.exit(main())
