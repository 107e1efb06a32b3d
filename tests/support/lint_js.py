"""Lint every JavaScript file in the checkout, and type-check and link the scripts that run in pages."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .packages import NODE, node_environ, npm
from .pins import LINTERS

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "actors/browser_provider/page"


def tsc(*arguments, cwd):
    """The errors that it finds."""
    command = [NODE, npm(*LINTERS) / "typescript/bin/tsc", *arguments]
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
    if done.returncode and "error TS" not in done.stdout:
        sys.exit("tsc failed")
    return re.findall(r"^\S.*(?:\n .*)*", done.stdout, re.MULTILINE)


def type_errors(folder):
    # Only with this option is a misspelt property of an object literal an error. Its demands for annotations
    # (TS7000 to TS7099) are dropped.
    errors = [error for error in tsc("--noImplicitAny", cwd=folder) if not re.search(r"error TS70\d\d:", error)]
    # In JavaScript, tsc lets a call leave out any argument. So it counts them in a copy that it reads as TypeScript.
    with tempfile.TemporaryDirectory() as copy:
        for path in [*folder.rglob("*.js"), folder / "tsconfig.json"]:
            target = Path(copy, re.sub(r"\.js$", ".ts", str(path.relative_to(folder))))
            target.parent.mkdir(exist_ok=True)
            target.write_bytes(path.read_bytes())
        counts = [error.replace(".ts(", ".js(", 1) for error in tsc(cwd=copy) if re.search("error TS255[45]:", error)]
    return sorted({*errors, *counts})


if __name__ == "__main__":
    modules = npm(*LINTERS)
    command = [NODE, modules / "eslint/bin/eslint.js", "--config", ".eslint.config.cjs", "--max-warnings", "0", "."]
    failed = subprocess.call(command, cwd=ROOT, env=node_environ() | {"NODE_PATH": str(modules)})
    failed |= subprocess.call([sys.executable, PAGE / "scripts.py"])  # the linker refuses an import circle
    errors = [f"{PAGE.relative_to(ROOT)}/{error}" for error in type_errors(PAGE)]
    sys.exit("\n".join(errors) or failed)
