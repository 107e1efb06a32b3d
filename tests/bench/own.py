"""Reins as a contestant. It is never told what to wait for: one call has to show the result."""

import re
from typing import ClassVar

from tests.support import service
from tests.support.packages import chromium

from .contestant import Contestant
from .figures import REINS, check

PARTS_MAX = 500
LONGEST_PART = 5000  # lines
SUBMITS = ("click", "Enter")


class Reins(Contestant):
    name = REINS
    title = "Reins"
    WAYS: ClassVar = {"form": SUBMITS, "task": SUBMITS}

    def __init__(self, folder, shared=None, flags=("--headless",)):
        super().__init__(folder)
        self.service = shared or service.Reins(folder / "home")
        self.environ |= self.service.environ
        self.flags = flags
        self._service_pid = None

    def command(self):
        return [service.REINS, "mcp", "--executable-path", chromium(), *self.flags]

    def pids(self):
        return {*super().pids(), self._service_pid} - {None}

    async def ready(self):
        self.service.cli("service", "start")
        await service.eventually(lambda: not self.service.status()["sessions"])
        self._service_pid = self.service.status()["pid"]

    async def at_rest(self):
        await service.eventually(lambda: self.service.status()["warm"])

    def close(self):
        self.service.stop()

    async def open(self, url):
        return self.saw(await self.call("browser_navigate", url=url))

    goto = open

    async def act(self, fields, ref, wording):
        if not fields:
            return self.saw(await self.call("browser_click", ref=ref))
        entries = [{"ref": at, "value": field.value} for at, field in fields]
        if self.way == "Enter":
            return self.saw(await self.call("browser_fill_form", fields=entries, submit=True))
        actions = [{"name": "fill_form", "input": {"fields": entries}}, {"name": "click", "input": {"ref": ref}}]
        return self.saw(await self.call("browser_batch", actions=actions))

    async def read(self):
        parts = [await self.call("browser_view", limit=LONGEST_PART)]
        while more := re.search(r'^… more below.* cursor="(\w+)"', parts[-1], re.MULTILINE):
            check(len(parts) < PARTS_MAX, "the page never ends")
            parts.append(await self.call("browser_view", cursor=more[1], limit=LONGEST_PART))
        return "\n".join(parts)

    async def find(self, text):
        return await self.call("browser_find", text=text)

    async def screenshot(self):
        await self.call("browser_screenshot")
