import subprocess
import sys

import pytest


@pytest.mark.parametrize("module", ["reins.supervisor.relay", "reins.supervisor.cli.status"])
def test_fast_starters_use_only_the_standard_library(module):
    probe = f"import sys; before = set(sys.modules); import reins.supervisor.cli.main, {module}; "
    probe += "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    assert subprocess.check_output([sys.executable, "-P", "-c", probe], text=True).split() == ["reins"]
