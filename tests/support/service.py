"""A private Reins home, with real MCP clients and the real command line on it."""

import base64
import io
import json
import os
import pty
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import trio
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from PIL import Image

from reins.actors.browser_provider import timing
from reins.protocol.home.paths import Home
from reins.supervisor.cli.status import read_status
from reins.supervisor.client import Control, is_running

from . import logs

REINS = str(Path(sys.executable).parent / "reins")
PATIENCE_S = 30
NAME_WAIT_S = 2  # the service can hear a client's name after the client has had its first answer

# A line of a reply, by the grammar in docs/browser.md: mark, role, name, ref, value, states.
_STRING = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf"(?:([-+~]) )?([a-z]+) ({_STRING})(?: \[ref=(\w+)\])?(?: = ({_STRING}))?((?: \S+)*)")


@dataclass
class Answer:
    text: str
    error: dict | None
    images: list

    @property
    def code(self):
        return self.error and self.error["code"]

    def ref(self, label):
        return ref_of(self.text, label)


def ref_of(text, label):
    """The ref on the first line that holds `label`, such as 'button "Pay"'."""
    for line in text.splitlines():
        if label in line and (found := re.search(r"\[ref=(\w+)\]", line[line.index(label) :])):
            return found[1]
    raise AssertionError(f"no ref for {label} in:\n{text}")


def picture_of(answer):
    return Image.open(io.BytesIO(base64.b64decode(answer.images[0].data))).convert("RGB")


class Agent:
    """An MCP client. Tool names may leave out `browser_`."""

    def __init__(self, client, name=None):
        self.client = client
        self.name = name

    async def call(self, tool, /, **arguments):
        has_family = tool.startswith(("browser_", "desktop_", "jev_")) or tool == "request_takeover"
        result = await self.client.call_tool(tool if has_family else f"browser_{tool}", arguments)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        images = [block for block in result.content if block.type == "image"]
        return Answer(text, json.loads(text) if result.is_error else None, images)

    async def ok(self, tool, /, **arguments):
        answer = await self.call(tool, **arguments)
        assert answer.error is None, f"{tool} {arguments}: {answer.text}"
        return answer

    async def fails(self, code, tool, /, **arguments):
        """The error's JSON, which must have this code."""
        answer = await self.call(tool, **arguments)
        assert answer.code == code, f"{tool} {arguments}: {answer.text}"
        return answer.error


class Reins:
    def __init__(self, root):
        self.home = Home(root)
        logs.watch(self.home.log)
        # An empty DISPLAY keeps tests off the developer's own desktop.
        self.environ = {"REINS_HOME": str(root), "DISPLAY": "", "WAYLAND_DISPLAY": ""}
        self._clients = 0
        self._left_over = set()

    @asynccontextmanager
    async def connect(self, *flags, env=None, cwd=None, **client_options):
        """A new session. `flags` are settings such as "--grants.script=allow"; `env` adds to a stripped environment."""
        self._clients += 1
        name = f"test-{self._clients}"
        server = StdioServerParameters(command=REINS, args=["mcp", *flags], env=self.environ | (env or {}), cwd=cwd)
        info = Implementation(name=name, version="1")
        async with Client(server, client_info=info, **client_options) as client:
            await client.list_tools()
            yield Agent(client, name)

    def run_at_start(self, source):
        """Run this Python in each process that starts from now on, before its own code."""
        folder = self.home.root.with_name("start")
        folder.mkdir(exist_ok=True)
        with (folder / "sitecustomize.py").open("a") as file:
            print(source, file=file)
        self.environ["PYTHONPATH"] = str(folder)

    def set_timing(self, **seconds):
        """Replace values of the provider's timing.py. The service must not have started yet."""
        assert all(hasattr(timing, name) for name in seconds)
        self.run_at_start(f"from reins.actors.browser_provider import timing; vars(timing).update({seconds!r})")

    def cli(self, *arguments, person=False, check=True, env=None, **options):
        """Run `reins …`. A person has a terminal on standard input."""
        ends = pty.openpty() if person else ()
        if person or "input" not in options:
            options["stdin"] = ends[1] if person else subprocess.DEVNULL
        try:
            environ = os.environ | self.environ | (env or {})
            ran = subprocess.run([REINS, *arguments], env=environ, capture_output=True, text=True, **options)
        finally:
            for end in ends:
                os.close(end)
        assert not check or ran.returncode == 0, ran.stdout + ran.stderr
        return ran

    def command(self, kind, **fields):
        """What the command line sends, without starting a process: `command("Allow", id=…, span="session")`."""
        control = Control(self.home)
        try:
            return control.request(kind, **fields)
        finally:
            control.close()

    def status(self):
        return read_status(self.home)

    def session(self, agent):
        deadline = time.monotonic() + NAME_WAIT_S
        while True:
            by_client = {each["client"]: each for each in self.status()["sessions"]}
            if agent.name in by_client or "" not in by_client or time.monotonic() > deadline:
                return by_client[agent.name]
            time.sleep(0.02)

    def pid(self, kind, agent=None):
        session = agent and self.session(agent)["id"]
        actors = self.status()["actors"]
        return next(
            each["pid"] for each in actors if (each["kind"], each["session"], each["spare"]) == (kind, session, False)
        )

    def overlook_requests(self):
        """What earlier tests left waiting is not this test's to answer."""
        if is_running(self.home):
            self._left_over = {each["id"] for each in self.status()["pending"]}

    def requests(self):
        return [each for each in self.status()["pending"] if each["id"] not in self._left_over]

    async def pending(self, grant=None):
        """Wait for a request to the person."""
        return await eventually(
            lambda: next((each for each in self.requests() if grant in (None, each["grant"])), None)
        )

    @asynccontextmanager
    async def answering(self, kind="Allow", grant=None, **fields):
        """Play the person for one request that the block causes."""

        async def answer():
            self.command(kind, id=(await self.pending(grant))["id"], **fields)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(answer)
            yield

    def stop(self):
        self.cli("service", "stop")
        logs.collect()


async def eventually(condition, within_s=PATIENCE_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {within_s} s"
        await trio.sleep(0.02)
    return value


@asynccontextmanager
async def in_flight(agent, tool, /, **arguments):
    """Run a call while the block runs. After the block, the yielded list holds its answer."""
    answers = []

    async def call():
        answers.append(await agent.call(tool, **arguments))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(call)
        yield answers
