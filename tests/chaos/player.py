"""An agent that plays one scenario over and over, and the processes of its session that can be hit."""

import contextlib
import signal

import psutil
import trio
from mcp.shared.exceptions import ConnectionClosedError

from reins.protocol.system.processes import is_running
from reins.supervisor.client import ServiceError
from tests.support.processes import browser_of, family, relays_of, renderers_of, send
from tests.support.service import eventually

CALL_LIMIT_S = 15
ANSWER_LIMIT_S = CALL_LIMIT_S + 5
THAW_AFTER_S = 2

OWN_KINDS = ("relay", "mcp-front", "browser-provider", "playwright-driver", "browser", "renderer")
SHARED_KINDS = ("supervisor", "grant-broker", "console")
# These need a stage of their own, so only the sweep hits them.
STAGED_KINDS = ("browser-link", "desktop-driver")
KINDS = OWN_KINDS + SHARED_KINDS + STAGED_KINDS
# Nothing supervises these two, so a freeze of theirs has to end by itself.
THAWED_KINDS = ("relay", "supervisor")


class Player:
    def __init__(self, world, agent, relay):
        self.world = world
        self.agent = agent
        self.relay = relay
        self.last_error = None
        self.answer_limit_s = ANSWER_LIMIT_S

    async def play(self):
        """Open a page, click, and run a script that the person must allow. Whether all three worked."""
        name, url = self.world.new_page()
        if self.world.form:
            return await self._play_on_the_desktop(name)
        opened = await self.call("navigate", url=url)
        if not opened:
            return False
        if "[ref=" not in opened.text:
            self.last_error = opened.text
            return False
        return bool(
            await self.call("click", f"{name}-click", ref=opened.ref('button "Count"'))
            and await self.call("eval_js", f"{name}-script", expression=f"count('script') // {name}")
        )

    async def _play_on_the_desktop(self, name):
        """The application logs each text that its field gets, which stands in for the page's server."""
        shown = await self.call("desktop_observe", window=self.world.form.window)
        return bool(shown and await self.call("desktop_type", name, ref=shown.ref('"Name"'), text=name, clear=True))

    async def call(self, tool, input_name=None, **arguments):
        self.world.outcomes[input_name] = ("uncertain", "no answer")  # until we are told better
        answer = None
        with trio.move_on_after(self.answer_limit_s):
            answer = await self.agent.call(tool, **arguments)
        if answer is None:
            self.world.faults.append(f"{tool} got no answer within {self.answer_limit_s} s{self.world.stage}")
            return None
        if input_name:
            self.world.outcomes[input_name] = (answer.error["outcome"] if answer.error else "delivered", answer.text)
        if answer.code == "INTERNAL":
            self.world.faults.append(f"{tool}: {answer.text}")
        if answer.error:
            self.last_error = f"{tool}: {answer.text}"
        return None if answer.error else answer

    async def recover(self, rounds=3):
        """A fault can cost the round that it hits, and a frozen process the next one too."""
        for _ in range(rounds):
            if await self.play():
                return True
        return False

    def pids(self, kind):
        reins = self.world.reins
        if kind == "relay":
            return [self.relay]
        if kind == "supervisor":
            return [reins.status()["pid"]]
        if kind == "console":
            with contextlib.suppress(ServiceError):  # the last one may still be frozen, and end while it is asked
                reins.command("OpenConsole")
            reins.command("OpenConsole")
        if kind in (*SHARED_KINDS, "browser-link"):
            return [reins.pid(kind)]
        if kind in ("mcp-front", "browser-provider", "desktop-driver"):
            return [reins.pid(kind, self.agent)]
        provider = reins.pid("browser-provider", self.agent)
        if kind == "playwright-driver":
            return [psutil.Process(provider).children()[0].pid]
        return renderers_of(provider) if kind == "renderer" else sorted(family(browser_of(provider)))


async def thaw_later(pids):
    with trio.CancelScope(shield=True):
        await trio.sleep(THAW_AFTER_S)
        send(signal.SIGCONT, *pids)


@contextlib.asynccontextmanager
async def open_player(world, *flags):
    """If its relay is killed, the block ends there, as a client's connection would."""
    name = f"player-{world.new_page()[0]}"
    limit = f"--tool-call-timeout-ms={CALL_LIMIT_S * 1000}"
    async with world.reins.connect(limit, *flags, env={"PLAYER": name}) as agent:
        relay = next(pid for pid in relays_of(world.reins) if psutil.Process(pid).environ().get("PLAYER") == name)
        try:
            yield Player(world, agent, relay)
        except* ConnectionClosedError:
            try:
                await eventually(lambda: not is_running(relay), within_s=5)
            except AssertionError:
                world.faults.append("a connection closed although its relay lives")
