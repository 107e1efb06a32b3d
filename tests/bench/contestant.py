"""An MCP server in the race, driven the way an agent would drive it."""

import base64
import os
import re
import time
from contextlib import asynccontextmanager
from typing import ClassVar, NamedTuple

import psutil
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.packages import QUIET

from .figures import Wrong, check

VIEWPORT = (1280, 720)
CALL_DEADLINE_S = 90
LOOKS_MAX = 50
IS_ROOT = os.geteuid() == 0  # then Chromium has no sandbox, whoever starts it


class Field(NamedTuple):
    role: str
    name: str
    value: str


class Contestant:
    """A subclass gives the command and the steps: goto, open, act, read, find and screenshot.

    `WAYS` lists, for a kind of step, every reasonable way to do it with the server's own tools, scripts aside. The
    race sets `way` to each in turn, and the fastest counts.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    race_flags: ClassVar[tuple] = ()
    WAYS: ClassVar[dict] = {}
    REF: ClassVar[str] = r"ref=(\w+)"

    def __init__(self, folder):
        self.folder = folder
        self.environ = QUIET | {"HOME": str(folder), "TMPDIR": str(folder)}
        self.way = ""
        self.calls = 0
        self.bytes = 0
        self.tools = []
        self.image = b""
        self._seen = []
        self._pids = set()

    @classmethod
    def ways(cls, kind):
        return cls.WAYS.get(kind, ("",))

    def pids(self):
        return self._pids

    async def ready(self):
        """Untimed, before a session starts."""

    async def enter(self):
        """Untimed, before a session races."""

    async def at_rest(self):
        """Wait for what a session's start sets off in the background."""

    def close(self):
        """End whatever outlives a session."""

    @asynccontextmanager
    async def session(self, *flags):
        command, *arguments = map(str, self.command())
        server = StdioServerParameters(command=command, args=[*arguments, *flags], env=self.environ, cwd=self.folder)
        others = set(psutil.Process().children())
        with open(self.folder / "stderr.log", "a") as log:
            transport = stdio_client(server, log)
            async with Client(transport, mode="legacy", read_timeout_seconds=CALL_DEADLINE_S) as self.client:
                page = await self.client.list_tools()
                self.tools = list(page.tools)
                while page.next_cursor:
                    page = await self.client.list_tools(cursor=page.next_cursor)
                    self.tools += page.tools
                self.listed_at = time.perf_counter()
                self._pids = {child.pid for child in set(psutil.Process().children()) - others}
                yield self

    async def call(self, tool, /, **arguments):
        try:
            result = await self.client.call_tool(tool, arguments)
        except MCPError as error:
            raise Wrong(f"{tool}: {error}") from None
        text = "\n".join(block.text for block in result.content if block.type == "text")
        self.image = b"".join(base64.b64decode(block.data) for block in result.content if block.type == "image")
        self.count(len(text.encode()) + len(self.image))
        check(not result.is_error, f"{tool}: {text[:300]}")
        return text

    def count(self, size):
        self.calls += 1
        self.bytes += size

    def saw(self, text):
        """Keep a reply for its refs."""
        self._seen.append(text)
        return text

    def forget(self):
        self._seen.clear()

    async def until(self, wording, text, look):
        """Look again for as long as the step's result has not appeared."""
        for _ in range(LOOKS_MAX):
            if wording in text:
                break
            text = await look()
        return self.saw(text)

    def ref_in(self, text, role, name):
        at = text.find(f'{role} "{name}"')
        if at < 0:
            return None
        line = text[text.rfind("\n", 0, at) + 1 : at + 1000].partition("\n")[0]
        return (found := re.search(self.REF, line)) and found[1]

    async def ref(self, role, name):
        """From the replies so far; an element that they left out costs a search."""
        for text in reversed(self._seen):
            if ref := self.ref_in(text, role, name):
                return ref
        ref = self.ref_in(self.saw(await self.find(name)), role, name)
        check(ref, f'no reply shows {role} "{name}"')
        return ref
