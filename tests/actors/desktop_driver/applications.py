"""The applications that desktop tests open, and reading what replies say about them."""

import contextlib
import json
import re
from pathlib import Path

from tests.support.processes import kill
from tests.support.service import eventually

ALLOWED = [f"--grants.{grant}=allow" for grant in ("app", "foreground", "launch", "clipboard")]
UNICODE = "héllo Ñ 中文 😀 end"
FORM = Path(__file__).with_name("form_app.py")


def window_of(answer):
    return int(re.search(r"^window (\d+)", answer.text, re.MULTILINE)[1])


def cursor_of(answer):
    found = re.search(r'… more below: desktop_observe cursor="(\w+)"$', answer.text)
    return found and found[1]


async def pages(agent, **arguments):
    found = [await agent.ok("desktop_observe", **arguments)]
    while cursor := cursor_of(found[-1]):
        found.append(await agent.ok("desktop_observe", cursor=cursor))
    assert all(len(page.text.encode()) < 10_200 for page in found)
    return found


def quoted(role, answers):
    """The names of the lines with this role."""
    lines = [line for answer in answers for line in answer.text.split("\n") if line.startswith(f"{role} ")]
    return [json.JSONDecoder().raw_decode(line, len(role) + 1)[0] for line in lines]


class Form:
    """A running form_app.py, or an application that logs as it does, and what it recorded."""

    def __init__(self, process, log):
        self.pid, self.window, self._log = process.pid, process.window, log

    def got(self, what):
        lines = self._log.read_text().split("\n")[:-1]
        return [value for kind, value in map(json.loads, lines) if kind == what]

    async def last(self, what):
        return (await eventually(lambda: self.got(what)))[-1]


class Applications(contextlib.ExitStack):
    """Opens applications for one test, and closes them after it."""

    def __init__(self, desktop, folder):
        super().__init__()
        self._desktop = desktop
        self._folder = folder

    def __exit__(self, *error):
        super().__exit__(*error)
        self._desktop.wait_for(lambda: "0x" not in self._desktop.run("xprop", "-root", "_NET_CLIENT_LIST"))

    def open(self, *command, title, env=None):
        process = self._desktop.open(*map(str, command), title=title, env=env)
        self.callback(self._desktop.end, process)
        return process

    def logging(self, script, *arguments, title, env=None):
        """A script of this folder, which takes its log as its first argument."""
        log = self._folder / f"{title}.jsonl"
        log.touch()
        command = "/usr/bin/python3", Path(__file__).with_name(script), log, *arguments
        return Form(self.open(*command, title=f"^{title}$", env=env), log)

    def form(self, rows=12, env=None, title="Form"):
        return self.logging("form_app.py", rows, title, title=title, env=env)

    def changing(self):
        return self.logging("changing_app.py", title="Changing")

    def menus(self):
        return self.logging("menus_app.py", title="Menus")

    async def launch(self, agent, **arguments):
        answer = await agent.ok("desktop_launch", **arguments)
        self.callback(kill, int(self._desktop.run("xdotool", "getwindowpid", window_of(answer))))
        return answer
