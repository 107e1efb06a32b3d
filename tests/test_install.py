"""`reins demo`, from the checkout and from fresh installs outside it."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from reins.protocol.home.paths import Home
from reins.supervisor.cli.demo.railway import Railway
from reins.supervisor.cli.status import read_status
from reins.supervisor.client import ServiceError
from tests.support.packages import QUIET, UV, wheels
from tests.support.processes import are_gone, family
from tests.support.service import REINS

ROOT = Path(__file__).parents[1]


def uv(*arguments):
    command = [UV, "--quiet", *arguments, "--no-index", "--find-links", wheels()]
    subprocess.run(command, env=os.environ | QUIET, check=True)


def install(requirement, folder):
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv/bin/python", requirement)
    return folder / "venv/bin/reins"


def run_demo(reins, folder, *flags, interrupt=None):
    """Run it beside settings that would break it, and see that it leaves nothing. Gives its status and output."""
    own_home = folder / "own-home"
    own_home.mkdir()
    (own_home / "config.toml").write_text('[grants]\nbrowse = "deny"\n')
    environ = os.environ | {
        "REINS_HOME": str(own_home),
        "REINS_BACKEND": "remote",
        "DISPLAY": "",
        "WAYLAND_DISPLAY": "",
    }
    environ.pop("PYTHONPATH", None)
    homes, pids = set(), set()
    with open(folder / "output", "w") as output:
        demo = subprocess.Popen([reins, "demo", *flags], cwd=folder, env=environ, stdout=output, stderr=output)
    while demo.poll() is None:
        with contextlib.suppress(psutil.Error, KeyError, OSError, ServiceError):
            homes |= {Path(child.environ()["REINS_HOME"]) for child in psutil.Process(demo.pid).children()} - {own_home}
            for home in homes:
                status = read_status(Home(home))
                pids |= family(demo.pid, status["pid"])
                if interrupt and any(session["running"] for session in status["sessions"]):
                    demo.send_signal(interrupt)
                    interrupt = None
        time.sleep(0.1)
    text = (folder / "output").read_text()
    assert homes and pids, text
    assert are_gone(pids, homes)
    assert os.listdir(own_home) == ["config.toml"]
    return demo.returncode, text


def assert_booked(status, text):
    assert status == 0, text
    assert len(re.findall(r"^\d\. .+ browser_\w+ +\d+ ms +\d+ bytes$", text, re.MULTILINE)) == 7
    ticket = re.search(r"Checked by the site's server: .* ticket (\w+)\.", text)[1]
    assert f'heading "Ticket {ticket}"' in text


def test_the_demo_runs_from_a_wheel_built_from_the_sdist(tmp_path):
    uv("build", "--sdist", "--out-dir", tmp_path, ROOT)
    uv("build", "--wheel", "--out-dir", tmp_path, next(tmp_path.glob("*.tar.gz")))
    assert_booked(*run_demo(install(next(tmp_path.glob("*.whl")), tmp_path), tmp_path))


@pytest.mark.slow
def test_the_demo_runs_from_a_git_url(tmp_path):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    assert_booked(*run_demo(install(f"git+{ROOT.as_uri()}@{commit}", tmp_path), tmp_path, "--headless"))


@pytest.mark.slow
def test_a_failed_demo_says_why(tmp_path):
    status, text = run_demo(REINS, tmp_path, "--executable-path", "/no/such/browser")
    assert status == 1
    assert "/no/such/browser is not a program" in text and "Traceback" not in text


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_leaves_nothing(tmp_path, number):
    status, text = run_demo(REINS, tmp_path, interrupt=number)
    assert status == 128 + number and "Traceback" not in text


def test_the_demos_server_accepts_only_the_right_booking():
    with Railway() as railway:
        railway.fares = {"R41": 50, "R43": 30}
        railway.seats = {"1A": True, "1B": True, "1D": False}
        right = {"from": "Oslo", "to": "Bergen", "train": "R43", "seat": "1A", "passenger": "Demo Passenger"}

        def fault(*bookings, ticket=railway.ticket):
            railway.bookings = list(bookings)
            return railway.fault(ticket)

        assert fault(right) is None
        assert fault() and fault(right, right) and fault(right, ticket="made up")
        for change in ({"train": "R41"}, {"seat": "1B"}, {"seat": "1D"}, {"to": "Oslo"}, {"passenger": "Demo"}):
            assert fault(right | change)
