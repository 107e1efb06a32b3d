"""Outside packages for tests and benchmarks, in the user's cache. A test finds them there and installs none."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import playwright

from reins.actors.browser_provider.backends.chromium import NO_CALLS_HOME, NOWHERE
from reins.supervisor.cli import apt as debian
from reins.supervisor.cli.doctor_browser import _find

from . import pins

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reins-dev"
MANUAL = Path("/usr/share/doc/python3/html")  # from python3-doc
CONSTRAINTS = Path(__file__).parents[1] / "constraints.txt"
UV = Path(sys.executable).parent / "uv"

# No telemetry, update checks or browser downloads from anything installed or run here.
QUIET = {
    "DO_NOT_TRACK": "1",
    "NO_UPDATE_NOTIFIER": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_DOWNLOAD": "1",
}

# Playwright ships a current Node, so the machine needs none.
NODE = Path(playwright.__file__).parent / "driver" / "node"


def node_environ():
    return os.environ | QUIET | {"PATH": f"{NODE.parent}{os.pathsep}{os.environ['PATH']}"}


@contextmanager
def _locked(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _once(kind, specs, install):
    name = f"{kind}-{hashlib.sha256(' '.join(specs).encode()).hexdigest()[:12]}"
    folder = CACHE / name
    with _locked(name):
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".installed").touch()
    return folder


def _forbid_in_tests(what):
    advice = "List it in tests/support/pins.py and run `./dev test`, with --all for a slow test."
    assert "PYTEST_VERSION" not in os.environ, f"A test may install nothing, but this one needs {what}. {advice}"


def _download(command, **options):
    _forbid_in_tests(shlex.join(map(str, command)))
    subprocess.run(command, env=node_environ(), check=True, stdout=subprocess.DEVNULL, **options)


def pypi(*specs):
    """The folder holding these Python distributions, without their dependencies."""
    command = [UV, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, *specs, "--target"]
    return _once("pypi", specs, lambda folder: _download([*command, folder]))


def wheels():
    """The folder from which Reins can be built and installed without a registry."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--requirement", CONSTRAINTS, "--dest"]
    return _once("wheels", [CONSTRAINTS.read_text(), sys.version], lambda folder: _download([*command, folder]))


def npm(*specs):
    """The node_modules folder holding these packages. Pin their versions. Install scripts do not run."""
    arguments = [f"--before={pins.NPM_AS_OF}", *specs]

    def install(folder):
        (folder / "package.json").write_text('{"private": true}')
        own = shutil.which("npm")
        client = [own] if own else [NODE, next(pypi(pins.NPM_CLIENT).rglob("npm-cli.js"))]
        options = ["--ignore-scripts", "--no-package-lock", "--loglevel=error"]
        _download([*client, "install", *options, *arguments], cwd=folder)

    return _once("npm", arguments, install) / "node_modules"


@functools.cache
def chromium():
    """A program that starts the browser so that it tells its maker nothing, whoever gives the other flags."""
    flags = shlex.join(["--disable-background-networking", f"--autofill-server-url={NOWHERE}", *NO_CALLS_HOME])
    script = f'#!/bin/sh\nexec {shlex.quote(_find(os.environ))} {flags} "$@"\n'

    def write(folder):
        (folder / "chromium").write_text(script)
        (folder / "chromium").chmod(0o755)

    return str(_once("browser", [script], write) / "chromium")


def browser_script(path, before="", flags=""):
    """Not `chromium`, whose own flags would cover for any that Reins forgot."""
    path.write_text(f'#!/bin/sh\n{before}\nexec "{_find(os.environ)}" "$@" {flags}\n')
    path.chmod(0o700)
    return path


def apt(*names):
    """Install the Debian packages that are missing."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *names]
    if subprocess.run(query, capture_output=True, text=True).stdout.split() != ["installed"] * len(names):
        _forbid_in_tests(names)
        print("Installing Debian packages …", file=sys.stderr)
        debian.install(*names)
