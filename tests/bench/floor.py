"""The browser's own floor: each step over a bare DevTools pipe, with no MCP, no refs and no checks.

It knows what to wait for, sets fields by script and reads plain text, so it does less than any real server must.
"""

import base64
import itertools
import json
import subprocess
from contextlib import asynccontextmanager
from functools import partial

import trio

from reins.actors.browser_provider.backends.chromium import DISABLE_FEATURES
from tests.support.packages import chromium

from .contestant import IS_ROOT, VIEWPORT, Contestant
from .figures import FLOOR, Wrong

_FLAGS = "--headless --remote-debugging-pipe --no-first-run --disable-component-update"
_FLAGS += " --disable-back-forward-cache --disable-field-trial-config --disable-sync --password-store=basic"
_AIM = """(name, fields) => {
  for (const [key, value] of fields) {
    const [field] = document.getElementsByName(key);
    field[field.type === "checkbox" ? "checked" : "value"] = value;
  }
  const target = [...document.querySelectorAll("a, button")].find((one) => one.textContent.trim() === name);
  target.scrollIntoView({block: "nearest"});
  const box = target.getClientRects()[0];
  const leaves = target.matches("a, form:not([action='']) button");
  return [box.x + box.width / 2, box.y + box.height / 2, leaves];
}"""
_RESULT = """(wording) => new Promise((resolve) => {
  const look = () => result.textContent.includes(wording) && resolve(result.innerText);
  new MutationObserver(look).observe(result, {childList: true});
  look();
})"""
_AROUND = """(wanted) => {
  const text = document.body.textContent;
  return text.substr(text.indexOf(wanted) - 200, 400);
}"""


class Floor(Contestant):
    name = FLOOR

    @asynccontextmanager
    async def session(self):
        flags = [*_FLAGS.split(), f"--user-data-dir={self.folder}", DISABLE_FEATURES]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", chromium(), *flags, *["--no-sandbox"] * IS_ROOT]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        async with trio.open_nursery() as nursery:
            self._browser = await nursery.start(partial(trio.run_process, command, check=False, **pipes))
            self._pids = {self._browser.pid}
            self._numbers, self._unread, self._session = itertools.count(1), b"", {}
            target = await self._ask("Target.createTarget", url="about:blank")
            self._session = await self._ask("Target.attachToTarget", **target, flatten=True)
            await self._ask("Page.enable")
            size = dict(zip(("width", "height"), VIEWPORT, strict=True))
            await self._ask("Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=1, mobile=False)
            try:
                yield self
            finally:
                nursery.cancel_scope.cancel()

    async def open(self, url):
        await self._send("Page.navigate", url=url)
        return await self._arrive()

    goto = open

    async def act(self, fields, ref, wording):
        x, y, leaves = await self._run(_AIM, ref, [(field.name, field.value) for _, field in fields])
        for kind in ("mousePressed", "mouseReleased"):
            released = await self._send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        if leaves:
            return await self._arrive()
        await self._until("id", released)
        return await self._run(_RESULT, wording)

    async def read(self):
        return await self._run("() => document.body.innerText")

    async def find(self, text):
        return await self._run(_AROUND, text)

    async def screenshot(self):
        taken = await self._ask("Page.captureScreenshot", format="jpeg", quality=80, optimizeForSpeed=True)
        self.image = base64.b64decode(taken["data"])

    def ref_in(self, text, role, name):
        return name in text and name

    async def ref(self, role, name):
        return name

    async def _arrive(self):
        await self._until("method", "Page.domContentEventFired")
        return await self._run("() => document.body.innerText.slice(0, 10000)")

    async def _run(self, function, *values):
        expression = f"({function})(...{json.dumps(values)})"
        answer = await self._ask("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in answer:
            raise Wrong(answer["result"].get("description", "the script failed"))
        return answer["result"]["value"]

    async def _ask(self, method, **parameters):
        return (await self._until("id", await self._send(method, **parameters)))["result"]

    async def _send(self, method, **parameters):
        message = {"id": next(self._numbers), "method": method, "params": parameters, **self._session}
        await self._browser.stdin.send_all(json.dumps(message).encode() + b"\0")
        return message["id"]

    async def _until(self, key, value):
        while True:
            while b"\0" not in self._unread:
                if not (received := await self._browser.stdout.receive_some(2**20)):
                    raise Wrong("the browser has gone")
                self._unread += received
            line, _, self._unread = self._unread.partition(b"\0")
            if (message := json.loads(line)).get(key) == value:
                return message
