"""The other end of each backend, for real: Chromium with the extension, the Electron example, and remote servers."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

import trio
from trio_websocket import open_websocket_url

from reins.supervisor.client import Control

from .packages import NODE, chromium, node_environ
from .service import Reins

BACKENDS = ("playwright", "chrome", "electron", "remote", "remote-cdp")
PATIENCE_S = 60
QUIET_FLAGS = (
    "--no-sandbox",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    "--use-mock-keychain",
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {PATIENCE_S} s"
        time.sleep(0.02)
    return value


class Program(contextlib.ExitStack):
    """Processes with a short private folder. Leaving ends them and removes it."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="far"))
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)

    def spawn(self, *command, env=None, **options):
        environ = node_environ() | {"TMPDIR": str(self.folder)} | (env or {})
        process = self.enter_context(subprocess.Popen(command, env=environ, start_new_session=True, **options))
        self.callback(kill, process)
        return process


def kill(process):
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Chromium(Program):
    """A browser that Reins did not start. Its debugging port lets a test play the person."""

    def __init__(self, *flags, display=None):
        super().__init__()
        self.downloads = self.folder / "Downloads"
        self._flags = (*flags, *(() if display else ("--headless",)))
        self._display = display or {}
        (self.folder / "Default").mkdir()
        preferences = {"download": {"default_directory": str(self.downloads)}}
        (self.folder / "Default/Preferences").write_text(json.dumps(preferences))
        self.start()

    def start(self):
        announced = self.folder / "DevToolsActivePort"
        announced.unlink(missing_ok=True)
        own = (f"--user-data-dir={self.folder}", "--remote-debugging-port=0", "--window-size=1280,860")
        command = (chromium(), *QUIET_FLAGS, *own, *self._flags, "about:blank")
        self.process = self.spawn(*command, env=self._display, stderr=subprocess.DEVNULL)
        port, path = wait_for(lambda: announced.exists() and (found := announced.read_text().split())[1:] and found)
        self.http = f"http://127.0.0.1:{port}"
        self.endpoint = f"ws://127.0.0.1:{port}{path}"

    def targets(self, kind="page"):
        with urllib.request.urlopen(f"{self.http}/json/list") as listing:
            return [target for target in json.load(listing) if target["type"] == kind]

    def urls(self):
        return sorted(target["url"] for target in self.targets())

    async def send(self, method, target=None, **params):
        url = target["webSocketDebuggerUrl"] if target else self.endpoint
        async with open_websocket_url(url, max_message_size=2**26) as connection:
            await connection.send_message(json.dumps({"id": 1, "method": method, "params": params}))
            while "id" not in (answer := json.loads(await connection.get_message())):
                pass
        assert "error" not in answer, answer
        return answer["result"]

    async def evaluate(self, target, expression):
        answer = await self.send(
            "Runtime.evaluate", target, expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def click(self, target, selector, button="left", modifiers=0):
        """The person clicks, with input that is trusted and does not pass through Reins."""
        box = await self.evaluate(target, f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        press = {"x": box["x"] + 5, "y": box["y"] + 5, "button": button, "modifiers": modifiers, "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            await self.send("Input.dispatchMouseEvent", target, type=kind, **press)

    def target_at(self, url):
        return next((target for target in self.targets() if target["url"] == url), None)

    async def open(self, url, **options):
        """The person opens a tab."""
        made = (await self.send("Target.createTarget", url=url, **options))["targetId"]
        target = next(target for target in self.targets() if target["id"] == made)
        while not await self.evaluate(target, "location.href !== 'about:blank' && document.readyState === 'complete'"):
            await trio.sleep(0.02)
        return target


class OwnChrome(Chromium):
    """The person's browser, with the extension from the folder that `reins extension` filled."""

    def __init__(self, extension, **options):
        super().__init__(f"--load-extension={extension}", **options)

    def worker(self):
        return next((each for each in self.targets("service_worker") if each["url"].endswith("/worker.mjs")), None)

    async def in_extension(self, expression):
        while not await self.evaluate(wait_for(self.worker), "Boolean(globalThis.chrome?.action)"):  # still starting
            await trio.sleep(0.05)
        return await self.evaluate(wait_for(self.worker), expression)

    async def popup(self):
        """The popup's page, in a background tab, so that the tab in front is the one that it offers to share."""
        return await self.open(wait_for(self.worker)["url"].replace("worker.mjs", "popup.html"), background=True)


class ElectronApp(Program):
    """The example app under Node, with tests/support/electron.mjs in Electron's place."""

    def __init__(self, module, home):
        super().__init__()
        self.chromium = self.enter_context(Chromium())
        command = (NODE, "--import", Path(__file__).with_name("electron.mjs"), module / "electron/example/main.mjs")
        environ = {"CDP_ENDPOINT": self.chromium.endpoint, "REINS_HOME": str(home)}
        self.process = self.spawn(*command, env=environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def look(self, click=""):
        print(click, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class PlaywrightServer(Program):
    def __init__(self):
        super().__init__()
        port = free_port()
        command = (NODE, NODE.parent / "package/cli.js", "run-server", "--host=127.0.0.1", f"--port={port}", "--unsafe")
        self.process = self.spawn(*command, stdout=subprocess.PIPE)
        self.process.stdout.readline()
        # Without --unsafe a server starts only the browser that Playwright downloads.
        options = urllib.parse.quote(json.dumps({"executablePath": chromium()}))
        self.endpoint = f"ws://127.0.0.1:{port}/?launch-options={options}"


def pair(reins, *arguments):
    """Run `reins extension` for a free port, which the home's later sessions then use too."""
    reins.environ.setdefault("REINS_LINK_PORT", str(free_port()))
    return reins.cli("extension", *arguments)


def await_extension(reins):
    with contextlib.closing(Control.starting(reins.home)) as control:
        wait_for(lambda: control.request("AwaitHost", port=int(reins.environ["REINS_LINK_PORT"]), wait_s=5))


@contextlib.contextmanager
def far_end(backend, reins):
    """Start the other end of a backend, and make it the one that the home's sessions use."""
    if backend == "chrome":
        pair(reins, "--no-wait")
        program = OwnChrome(reins.home.extension)
    elif backend == "electron":
        pair(reins, "--electron", reins.home.root / "module")
        program = ElectronApp(reins.home.root / "module", reins.home.root)
    else:
        program = PlaywrightServer() if backend == "remote" else Chromium()
        reins.environ["REINS_ENDPOINT"] = program.endpoint
    reins.environ["REINS_BACKEND"] = backend.partition("-")[0]
    with program:
        if backend == "chrome":
            await_extension(reins)
        elif backend == "electron":
            wait_for(lambda: "Link: open" in program.look()["menu"])
        yield program


@contextlib.contextmanager
def on_backend(backend, root):
    """A private service whose sessions use this backend, and may use every site. `far` is the other end."""
    reins = Reins(root)
    with contextlib.ExitStack() as stack:
        stack.callback(reins.stop)
        if backend != "playwright":
            reins.far = stack.enter_context(far_end(backend, reins))
        if backend in ("chrome", "electron"):
            reins.environ["REINS_GRANTS_SITE"] = "allow"
        yield reins
