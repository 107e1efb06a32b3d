"""Installs all that the tests need, so that none waits for a registry or for apt. `--all` covers the slow ones."""

import shutil
import sys

from reins.supervisor.cli.apt import AptError
from tests.support import packages, pins


def install(with_slow):
    if shutil.which("apt-get"):
        packages.apt(*pins.DEBIAN, *(pins.SLOW_DEBIAN if with_slow else ()))
    else:
        print("This is not Debian or Ubuntu. The desktop tests need what tests/support/pins.py lists.", file=sys.stderr)
    for specs in (*pins.NPM, *(pins.SLOW_NPM if with_slow else ())):
        packages.npm(*specs)
    packages.pypi(pins.MINIWOB)
    packages.wheels()


if __name__ == "__main__":
    try:
        install("--all" in sys.argv)
    except AptError as error:
        sys.exit(str(error))
