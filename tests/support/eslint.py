"""Lint every JavaScript file in the checkout."""

import subprocess
import sys
from pathlib import Path

from .packages import NODE, node_environ, npm
from .pins import ESLINT

if __name__ == "__main__":
    modules = npm(*ESLINT)
    command = [NODE, modules / "eslint/bin/eslint.js", "--config", ".eslint.config.cjs", "--max-warnings", "0", "."]
    environ = node_environ() | {"NODE_PATH": str(modules)}
    sys.exit(subprocess.call(command, cwd=Path(__file__).parents[2], env=environ))
