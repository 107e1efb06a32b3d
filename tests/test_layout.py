import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = [path for folder in ("protocol", "supervisor", "actors") for path in sorted((ROOT / folder).rglob("*.py"))]
ACTORS = {path.name for path in (ROOT / "actors").iterdir() if (path / "__main__.py").exists()}


def imports_of(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ("reins", *package[: len(package) - node.level + 1]) if node.level else ()
            assert node.level or not node.module.startswith("reins"), f"{path} must import relatively"
            yield from ((*base, *(node.module or "").split("."), alias.name) for alias in node.names)


def may_import(path, name):
    layer, *rest = path.relative_to(ROOT).parts
    name = tuple(filter(None, name))
    if name[0] != "reins":
        return layer == "actors" or name[0] not in ("mcp", "playwright")
    if name[1] == "actors" and layer == "actors":
        return name[2] not in ACTORS or name[2] == rest[0]
    return name[1] in ("protocol", layer)


def test_layers_import_only_the_protocol():
    assert len(ACTORS) >= 3
    wrong = [(path, name) for path in SOURCES for name in imports_of(path) if not may_import(path, name)]
    assert wrong == []


@pytest.mark.parametrize("module", ["reins.supervisor.relay", "reins.supervisor.cli.status"])
def test_fast_starters_use_only_the_standard_library(module):
    probe = f"import sys; before = set(sys.modules); import reins.supervisor.cli.main, {module}; "
    probe += "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    assert subprocess.check_output([sys.executable, "-P", "-c", probe], text=True).split() == ["reins"]
