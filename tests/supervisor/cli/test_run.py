"""`reins run`."""

import json
import os
import pty
import subprocess
from contextlib import closing

import pytest

from reins.protocol.errors import Refusal
from reins.supervisor.cli.run_client import read_task
from tests.support.catalogue import editor
from tests.support.decision_model import DecisionModel
from tests.support.service import REINS

TASK = '{"goal": "Größe",\n "startUrl": "https://shop.test",\n "values": {"price": 1.50}}'


@pytest.fixture
def model():
    with closing(DecisionModel()) as served:
        yield served
    assert served.violations == []


def saved(tmp_path, content):
    path = tmp_path / "task.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_task_file_as_people_save_it(tmp_path, encoding):
    task = read_task(saved(tmp_path, TASK.replace("\n", "\r\n").encode(encoding)))
    assert task == {"goal": "Größe", "startUrl": "https://shop.test", "values": {"price": "1.50"}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TASK.encode("cp1252"), "Save it as UTF-8"),
        (TASK.replace("}}", "},}").encode(), "line 3"),
        (TASK.replace("values", "goal").encode(), "'goal' is given twice"),
        (TASK.replace("values", "Values").encode(), "unknown field `Values`"),
        (TASK.replace("startUrl", "starturl").encode(), '"startUrl", spelled so'),
        (b"[]", "one object"),
    ],
)
def test_a_bad_task_file_names_its_cause(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        read_task(saved(tmp_path, content))


def test_without_a_key_the_command_says_so(reins, model, tmp_path):
    path = saved(tmp_path, TASK.encode())
    ran = reins.cli("run", path, check=False, env=model.environ | {"TYPESAFE_API_KEY": ""})
    assert (ran.returncode, ran.stderr) == (2, "reins: Set TYPESAFE_API_KEY to your TypeSafe API key.\n")


@pytest.mark.slow
def test_a_dry_run_only_looks(reins, model, site, tmp_path):
    site.routes["/"] = "<form method=post action=/gone><button>Delete</button></form>"
    path = saved(tmp_path, {"goal": 'Click "Delete".', "startUrl": site.url()})
    ran = reins.cli("run", path, "--dry-run", "--headless", env=model.environ | {"REINS_GRANTS_DECIDE": "allow"})
    assert json.loads(ran.stdout)["status"] == "dry_run"
    assert """click button "Delete", with the person's approval""" in ran.stderr
    assert site.received("/gone") == []


def test_a_person_runs_a_task_and_answers_in_the_terminal(reins, model, site, tmp_path):
    task, wanted = editor(site, seed=3)
    keyboard, terminal = pty.openpty()
    command = [REINS, "run", saved(tmp_path, task), "--headless"]
    environ = os.environ | reins.environ | model.environ
    shown = []
    with subprocess.Popen(
        command, env=environ, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        for line in process.stderr:
            shown.append(line.strip())
            if line.startswith("Type a number"):
                assert model.bodies == []
                os.write(keyboard, b"3\n")
        result = json.load(process.stdout)
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, result["status"]) == (0, "done"), shown
    assert [request.form for request in site.received("/save")] == [wanted]
    assert 'step 5: click button "Save"' in shown
