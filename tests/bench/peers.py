"""The peers, at pinned versions, with telemetry and update checks off."""

import contextlib
import json
import os
import platform
import re
import subprocess
import sys
from typing import ClassVar

from tests.support.packages import NODE, chromium, npm

from .contestant import IS_ROOT, VIEWPORT, Contestant

SIZE = "{}x{}".format(*VIEWPORT)
FORMATS = ("jpeg", "png")
NAME_TAIL = 20  # characters


class Peer(Contestant):
    package: ClassVar[str]

    def __init__(self, folder):
        super().__init__(folder)
        self.installed = npm(self.package) / self.package.rpartition("@")[0]


class Playwright(Peer):
    """As installed, an action replies with the changes, and saves a snapshot that the agent can read from a file."""

    name = "playwright"
    title = "Playwright MCP"
    package = "@playwright/mcp@0.0.88"
    WAYS: ClassVar = {"screenshot": FORMATS}

    def command(self):
        browser = ["--executable-path", chromium(), "--no-sandbox" if IS_ROOT else "--sandbox"]
        return [NODE, self.installed / "cli.js", "--headless", "--isolated", "--viewport-size", SIZE, *browser]

    async def goto(self, url):
        return await self.call("browser_navigate", url=url)

    async def open(self, url):
        return self.saw(await self._whole(await self.goto(url)))

    async def act(self, fields, ref, wording):
        entries = [{"target": at, "name": f.name, "type": f.role, "value": f.value} for at, f in fields]
        last = entries.pop() if "Enter" in self.way and entries and entries[-1]["type"] == "textbox" else None
        if entries:
            await self.call("browser_fill_form", fields=entries)
        if last:
            reply = await self.call("browser_type", target=last["target"], text=last["value"], submit=True)
        else:
            reply = await self.call("browser_click", target=ref)
        if "wait for text" in self.way:
            await self.call("browser_wait_for", text=wording)
        if self.way == "find":
            return await self.until(wording, "", lambda: self.find(wording))
        changes = reply.partition("### Snapshot changes")[2]
        return await self.until(wording, changes if wording in changes else await self._whole(reply), self.read)

    async def read(self):
        return await self.call("browser_snapshot")

    async def find(self, text):
        return await self.call("browser_find", text=text)

    async def screenshot(self):
        await self.call("browser_take_screenshot", type=self.way)

    def ref_in(self, text, role, name):
        """A name made of several children is left off its element's line, so go up from its last words."""
        if (ref := super().ref_in(text, role, name)) or len(name) <= NAME_TAIL or name[-NAME_TAIL:] not in text:
            return ref
        above = text.partition(name[-NAME_TAIL:])[0].rpartition(f"- {role} [")[2]
        return (found := re.match(self.REF, above)) and found[1]

    async def _whole(self, reply):
        if not (saved := re.search(r"\[Snapshot\]\((.+?)\)", reply)):
            return await self.read()
        content = (self.folder / saved[1]).read_bytes()
        self.count(len(content))
        return content.decode()


class TunedPlaywright(Playwright):
    name = "tuned"
    title = "Playwright MCP, tuned"
    WAYS: ClassVar = Playwright.WAYS | {
        "fetch": ("look again", "wait for text"),
        "form": ("look again", "wait for text", "Enter, look again"),
        "task": ("look again", "Enter, look again"),
        "known": ("find",),
    }

    def command(self):
        return [*super().command(), "--timeout-settle", "0", "--snapshot-mode", "none", "--codegen", "none"]


class DevTools(Peer):
    name = "devtools"
    title = "Chrome DevTools MCP"
    package = "chrome-devtools-mcp@1.13.0"
    WAYS: ClassVar = {"screenshot": FORMATS}
    REF = r"uid=(\w+)"

    def __init__(self, folder):
        super().__init__(folder)
        self.environ["CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS"] = "1"

    def command(self):
        script = json.loads((self.installed / "package.json").read_text())["bin"]["chrome-devtools-mcp"]
        browser = ["--executablePath", chromium(), *(["--chromeArg=--no-sandbox"] if IS_ROOT else [])]
        private = ["--no-usage-statistics", "--no-performance-crux", "--isolated"]
        return [NODE, self.installed / script, "--headless", "--viewport", SIZE, *private, *browser]

    async def call(self, tool, /, **arguments):
        return await super().call(tool, pageId=1, **arguments)

    async def goto(self, url):
        await self.call("navigate_page", url=url)

    async def open(self, url):
        await self.goto(url)
        return self.saw(await self.read())

    async def act(self, fields, ref, wording):
        if fields:
            await self.call("fill_form", elements=[{"uid": at, "value": field.value} for at, field in fields])
        return await self.until(wording, await self.call("click", uid=ref, includeSnapshot=True), self.read)

    async def read(self):
        return await self.call("take_snapshot")

    async def find(self, text):
        return await self.read()  # it has no search

    async def screenshot(self):
        await self.call("take_screenshot", format=self.way)


class AgentBrowser(Peer):
    """Each call starts a process, so a batch is its quickest way; separate calls and deltas give smaller replies."""

    name = "agent-browser"
    title = "agent-browser"
    package = "agent-browser@0.41.2"
    race_flags = ("--tools", "core,debug")  # batch is not in the default list
    WAYS: ClassVar = {
        "open": ("batch", "calls"),
        "act": ("batch", "batch, delta", "calls"),
        "fetch": ("batch", "batch, wait for text", "batch, wait for text, delta", "calls, wait for text"),
        "form": ("batch", "batch, wait for text", "batch, Enter", "calls, wait for text"),
        "task": ("batch", "batch, wait for text", "calls, wait for text"),
        "known": ("batch, find",),
        "read": ("read", "get text"),
        "outline": ("read",),
        "find": ("read", "find"),
        "screenshot": FORMATS,
    }

    def __init__(self, folder):
        super().__init__(folder)
        machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
        self.binary = self.installed / "bin" / f"agent-browser-{sys.platform}-{machine}"
        self.binary.chmod(0o755)  # as its own launcher does
        self.environ |= {
            "AGENT_BROWSER_NO_VERSION_CHECK": "1",
            "AGENT_BROWSER_EXECUTABLE_PATH": chromium(),
            "AGENT_BROWSER_SOCKET_DIR": str(folder),
            "AGENT_BROWSER_IDLE_TIMEOUT_MS": "900000",
        }

    def command(self):
        return [self.binary, "mcp"]

    def pids(self):
        with contextlib.suppress(FileNotFoundError):
            return {*super().pids(), int((self.folder / "default.pid").read_text())}
        return super().pids()

    async def ready(self):
        self.close()

    async def enter(self):
        await self._batch([["set", "viewport", *map(str, VIEWPORT)]])

    def close(self):
        if (self.folder / "default.pid").exists():
            environ = self.environ | {"PATH": os.environ["PATH"]}
            subprocess.run([self.binary, "close"], env=environ, cwd=self.folder, capture_output=True, check=True)

    async def call(self, tool, /, **arguments):
        return await super().call(f"agent_browser_{tool}", **arguments)

    async def goto(self, url):
        await self.call("open", url=url)

    async def open(self, url):
        if "batch" in self.way:
            return self.saw(await self._batch([["open", url], ["snapshot", "--compact"]]))
        await self.goto(url)
        return self.saw(await self._snapshot())

    async def act(self, fields, ref, wording):
        verbs = {"textbox": "fill", "combobox": "select", "checkbox": "check"}
        steps = [
            [verbs[field.role], f"@{at}", *([] if field.role == "checkbox" else [field.value])] for at, field in fields
        ]
        steps.append(["press", "Enter"] if fields and "Enter" in self.way else ["click", f"@{ref}"])
        if "wait for text" in self.way:
            steps.append(["wait", "--text", wording])
        if "batch" not in self.way:
            for step in steps:
                await self._alone(*step)
            return await self.until(wording, await self._snapshot(), self._snapshot)
        look = ["snapshot", "--compact", *(["--delta"] if "delta" in self.way else [])]
        if "find" in self.way:
            look = ["find", "text", wording, "text"]
        return await self.until(wording, await self._batch([*steps, look]), lambda: self._batch([look]))

    async def read(self):
        return await (self.call("read") if self.way == "read" else self.call("get_text", selector="body"))

    async def find(self, text):
        if self.way == "find":
            return await self._batch([["find", "text", text, "text"]])
        return await (self.call("read", filter=text) if self.way == "read" else self._snapshot())

    async def screenshot(self):
        await self.call("screenshot", format=self.way)

    async def _snapshot(self):
        return await self.call("snapshot", interactive=False, compact=True)

    async def _alone(self, verb, target, value=None):
        if verb == "wait":
            return await self.call("wait_for_text", text=value)
        values = {"fill": {"text": value}, "select": {"values": [value]}}
        return await self.call(verb, selector=target, **values.get(verb, {}))

    async def _batch(self, commands):
        """What the last command shows."""
        result = json.loads(await self.call("batch", commands=commands, bail=True))[-1]["result"]
        shown = result.get("snapshot", result.get("text", ""))
        if isinstance(shown, dict):
            return shown.get("tree") or "\n".join(shown.get("treeChange", {}).get("lines", ()))
        return shown


PEERS = (Playwright, TunedPlaywright, DevTools, AgentBrowser)
