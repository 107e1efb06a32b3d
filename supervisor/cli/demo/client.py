"""Runs the demo's task through a private service, and stops that service however the demo ends."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import AsyncIterator

import trio
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation

from ....protocol.system.desktop import has_display, with_desktop
from ....protocol.version import VERSION
from .railway import Railway
from .task import GOAL, Agent, Failed, book

# So that a person can follow a visible browser. Pauses are no part of a step's time.
PAUSE_S = 0.9
LAST_LOOK_S = 2


async def perform(server: StdioServerParameters, railway: Railway, is_visible: bool) -> str | None:
    """What went wrong, if anything."""
    started = time.perf_counter()
    async with Client(server, client_info=Implementation(name="reins demo", version=VERSION)) as client:
        try:
            tools = (await client.list_tools()).tools
            print(f"Started a service and `reins mcp` in {time.perf_counter() - started:.1f} s: {len(tools)} tools.\n")
            agent = Agent(client, PAUSE_S if is_visible else 0)
            ticket = await book(agent, railway.url)
        except (Failed, MCPError) as failure:
            return str(failure)
        if fault := railway.fault(ticket):
            return f"the site's server says that {fault}"
        booking = railway.bookings[0]
        print(f"{agent.steps} steps, one call each: {agent.total_ms:.0f} ms and {agent.total_bytes} bytes of replies.")
        print(f"Checked by the site's server: train {booking['train']}, seat {booking['seat']}, ticket {ticket}.")
        await trio.sleep(LAST_LOOK_S if is_visible else 0)
    return None


async def demonstrate(reins: str, flags: list[str], home: str) -> str | int | None:
    """The argument for `sys.exit`."""
    environ = {name: value for name, value in os.environ.items() if not name.startswith("REINS_")}
    environ["REINS_HOME"] = home
    is_visible = "--headless" not in flags and has_display(with_desktop(environ, os.getpid()))
    server = StdioServerParameters(command=reins, args=["mcp", *flags, f"--headless={not is_visible}"], env=environ)
    print(f"Task: {GOAL}.\nThe browser is {'visible' if is_visible else 'headless'}.", flush=True)
    outcome: str | int | None = None

    async def leave_on_signal(signals: AsyncIterator[int], scope: trio.CancelScope) -> None:
        nonlocal outcome
        outcome = 128 + await anext(signals)
        scope.cancel()

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals, Railway() as railway:
        threading.Thread(target=railway.serve_forever, daemon=True).start()
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(leave_on_signal, signals, nursery.cancel_scope)
                if problem := await perform(server, railway, is_visible):
                    outcome = f"reins: the demo failed: {problem}\nIt does not read your settings; see its --help."
                nursery.cancel_scope.cancel()
        except* MCPError:
            outcome = "reins: the demo failed: `reins mcp` did not start. Run `reins doctor`."
        except* BrokenPipeError:
            outcome = 128 + signal.SIGPIPE
        finally:
            subprocess.run([reins, "service", "stop"], env=environ, stdout=subprocess.DEVNULL, start_new_session=True)
    return outcome
