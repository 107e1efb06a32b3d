"""A pytest plugin: it adds the services' logs to each failure, and writes the outcomes down for the gate."""

import json
from pathlib import Path

import pytest

from tests.support import logs


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path, help="append each test's outcome to this file, as JSON lines")


def pytest_configure(config):
    if (path := config.getoption("outcomes")) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(path))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    logs.start_test()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections.append(("service log", logs.since_test_started()))
    return report


class _Recorder:
    def __init__(self, path):
        self._path = path

    def pytest_collection_finish(self, session):
        self.pytest_xdist_node_collection_finished([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids):
        self._write(*([test, "selected", ""] for test in ids))

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            sections = [f"--- {title} ---\n{text}" for title, text in report.sections]
            details = "\n".join([report.longreprtext, *sections]) if report.failed else ""
            self._write([report.nodeid, report.outcome, details])

    def _write(self, *rows):
        with self._path.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
