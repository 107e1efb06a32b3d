"""Reins as a contestant. It is never told what to wait for: one call has to show the result."""

import re
from typing import ClassVar

from tests.support import service

from .contestant import Contestant, chromium
from .figures import REINS, check

PARTS_MAX = 500


class Reins(Contestant):
    name = REINS
    title = "Reins"
    WAYS: ClassVar = {"read": ("view", "snapshot")}

    def __init__(self, folder, home=None, flags=("--headless",)):
        super().__init__(folder)
        self.service = service.Reins(home or folder / "home")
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
        fill = {"name": "fill_form", "input": {"fields": [{"ref": at, "value": field.value} for at, field in fields]}}
        return self.saw(await self.call("browser_batch", actions=[fill, {"name": "click", "input": {"ref": ref}}]))

    async def read(self):
        tool = f"browser_{self.way}"
        parts = [await self.call(tool)]
        while more := re.search(r'^… more below.* cursor="(\w+)"', parts[-1], re.MULTILINE):
            check(len(parts) < PARTS_MAX, "the page never ends")
            parts.append(await self.call(tool, cursor=more[1]))
        return "\n".join(parts)

    async def find(self, text):
        return await self.call("browser_find", text=text)

    async def screenshot(self):
        await self.call("browser_screenshot")
