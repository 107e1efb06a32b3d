"""The real apt-get, with a root folder of its own whose only source is empty."""

import fcntl
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from reins.supervisor.cli import apt
from tests.support.backends import wait_for

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("apt-get"), reason="it needs root on Debian")
LOCKS = ("var/lib/apt/lists/lock", "var/lib/dpkg/lock-frontend", "var/cache/apt/archives/lock")


@pytest.fixture
def root(tmp_path, monkeypatch):
    for lock in LOCKS:
        (tmp_path / lock).with_name("partial").mkdir(parents=True)
    (tmp_path / "etc/apt").mkdir(parents=True)
    (tmp_path / "etc/apt/sources.list").touch()
    installed = "Package: present\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
    (tmp_path / "var/lib/dpkg/status").write_text(installed)
    (tmp_path / "apt.conf").write_text(f'Dir "{tmp_path}"; Dir::State::status "{tmp_path}/var/lib/dpkg/status";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(apt, "LOCK_RETRY_S", 0.05)
    return tmp_path


@pytest.mark.parametrize("lock", LOCKS)
def test_each_lock_is_waited_for(root, lock, capsys):
    with ThreadPoolExecutor() as threads, open(root / lock, "w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        installing = threads.submit(apt.install, "present")
        wait_for(lambda: installing.done() or "Another program is using apt" in capsys.readouterr().err)
        assert not installing.done()
    assert installing.result() is None


def test_a_failure_is_named_and_a_lock_is_not_waited_for_for_ever(root, monkeypatch):
    with pytest.raises(apt.AptError, match="Unable to locate package absent"):
        apt.install("absent")
    monkeypatch.setattr(apt, "LOCK_WAIT_S", 0)
    with open(root / LOCKS[1], "w") as held, pytest.raises(apt.AptError, match=f"held by process {os.getpid()}"):
        fcntl.lockf(held, fcntl.LOCK_EX)
        apt.install("present")
