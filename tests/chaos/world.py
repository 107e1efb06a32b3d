"""A service under test, the person who answers its requests, and the checks that hold whatever was killed."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import psutil
import trio

from reins.protocol.system.processes import is_running
from reins.supervisor.client import ServiceError
from reins.supervisor.service.processes.resources import memory_dirs
from reins.supervisor.service.sockets import READER_CHECK_S
from tests.actors.desktop_driver import applications
from tests.support.backends import far_end
from tests.support.desktop import Desktop
from tests.support.processes import family
from tests.support.service import Reins
from tests.support.site import Site

LEAK_CHECKS = 40

# The request is synchronous, so a click that the browser has confirmed has been counted.
PAGE = """<title>Chaos</title><script>
function count(what) {
  const request = new XMLHttpRequest();
  request.open('POST', '/count' + location.search + '-' + what, false);
  request.send();
  return document.title = 'Counted';
}</script><button onclick="count('click')">Count</button>"""


class World:
    def __init__(self, folder):
        self.reins = Reins(Path(folder, "home"))
        self.reins.environ["PYTHONPATH"] = str(Path(__file__).parent / "tap")
        self.site = Site()
        self.site.routes["/"] = PAGE
        self.form = None  # the desktop application, where the scenario has one
        self.faults = []
        self.outcomes = {}  # by input, each with its reply
        self.stage = ""  # where a sweep has got to, for messages
        self._names = itertools.count()

    def new_page(self):
        name = str(next(self._names))
        return name, self.site.url(f"/?input={name}")

    async def status(self):
        """None while the service is down or frozen."""
        with trio.move_on_after(1), contextlib.suppress(ServiceError, OSError):
            return await trio.to_thread.run_sync(self.reins.status, abandon_on_cancel=True)
        return None

    async def play_the_person(self):
        while True:
            for request in ((await self.status()) or {}).get("pending", ()):
                span = "session" if request["grant"] != "script" or int(request["id"][1:], 16) % 4 == 0 else "once"
                with contextlib.suppress(ServiceError, OSError):
                    await trio.to_thread.run_sync(
                        lambda request=request, span=span: self.reins.command("Allow", id=request["id"], span=span),
                        abandon_on_cancel=True,
                    )
            await trio.sleep(0.05)

    def check_inputs(self):
        landed = [request.query["input"] for request in self.site.received("/count")]
        landed += filter(None, self.form.got("name")) if self.form else ()
        for name in {*landed, *self.outcomes}:
            count = landed.count(name)
            outcome, reply = self.outcomes.get(name, ("not_delivered", "never sent"))
            if count not in {"delivered": (1,), "not_delivered": (0,), "uncertain": (0, 1)}[outcome]:
                self.faults.append(f"input {name} was reported {outcome} and landed {count} time(s): {reply}")

    async def check_leaks(self):
        """With every client gone, only the service, its shared actors and its spares may be left."""
        for _ in range(LEAK_CHECKS):
            if not (leaks := self._leaks()):
                return
            await trio.sleep(READER_CHECK_S)  # or the descriptors of these very checks would add up
        for leak in leaks:
            self.faults.append(leak)

    def _leaks(self):
        home = self.reins.home
        status = self.reins.status()
        living = family(*(actor["pid"] for actor in status["actors"])) | {status["pid"]}
        folders = [*home.actors.iterdir(), *home.run.glob("t*")]
        # A channel and a process handle for each actor, beside what an empty service holds.
        descriptors = psutil.Process(status["pid"]).num_fds() - 2 * len(status["actors"])
        leaks = {
            "sessions": status["sessions"],
            "session actors, or the lease": [actor for actor in status["actors"] if actor["session"]],
            "grants or requests": [*status["grants"], *status["pending"]],
            "processes": [line for pid, line in _working_in(home.root) if pid not in living],
            "folders": folders if len(folders) > 2 * len(status["actors"]) else [],
            "folders in memory": memory_dirs(home),
            "descriptors": [descriptors] if descriptors > 14 else [],
        }
        return [f"leaked {what}: {found}" for what, found in leaks.items() if found]


def _working_in(folder):
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd().startswith(str(folder)) and is_running(process.pid):
                yield process.pid, " ".join(process.cmdline())[:120]


@contextlib.asynccontextmanager
async def open_world(faults, kind=None):
    """Whatever goes wrong in it is added to `faults`."""
    with tempfile.TemporaryDirectory(prefix="chaos") as folder, contextlib.ExitStack() as stage:
        world = World(folder)
        world.faults = faults
        await trio.to_thread.run_sync(world.reins.cli, "service", "start")
        if kind == "browser-link":
            await trio.to_thread.run_sync(stage.enter_context, far_end("chrome", world.reins))
            world.reins.environ["REINS_GRANTS_SITE"] = "allow"
        elif kind == "desktop-driver":
            desktop = await trio.to_thread.run_sync(stage.enter_context, Desktop())
            world.form = stage.enter_context(applications.Applications(desktop, Path(folder))).form()
            world.reins.environ |= desktop.environ | {"REINS_GRANTS_APP": "allow"}
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(world.play_the_person)
                yield world
                nursery.cancel_scope.cancel()
            await trio.to_thread.run_sync(world.reins.cli, "service", "start")
            await world.check_leaks()
            world.check_inputs()
            if "Traceback" in (log := world.reins.home.log.read_text()):
                faults.append(f"the log has a traceback:\n{log[log.index('Traceback') :][:3000]}")
        finally:
            world.reins.stop()
            world.site.close()
