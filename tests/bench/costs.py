"""What the service itself costs: its hops, a stop, idling and memory."""

import json
import time
from contextlib import AsyncExitStack, closing, suppress
from statistics import median

import trio

from tests.support.processes import family
from tests.support.service import eventually
from tests.support.wire import open_wire

from .entry import entered
from .figures import REINS, Figure, Wrong, check, stopwatch
from .own import Reins
from .pages import RaceSite
from .peers import Playwright
from .processes import cpu_s, pss_mb, quiet

ROWS = ("hops", "stop-ack", "idle", "further-memory")
TABLE = "Service"
HOPS = 500
IDLE_AFTER_S = 45  # Node tidies its heap twice in its first 40 s
IDLE_SPAN_S = 20
FURTHER_SESSIONS = 2


async def run(bench):
    with closing(RaceSite()) as site:
        if Reins in entered(bench):
            with closing(Reins(bench.folder())) as who:
                await who.ready()
                for key, measure in (("idle", idle), ("hops", hops), ("stop-ack", stop)):
                    if bench.wants(key):
                        for label, unit, value, limit in await measure(who, site, bench):
                            figure = Figure(TABLE, key, label, unit, {REINS: value})
                            bench.add(figure.at_most(limit) if limit else figure)
        if bench.wants("further-memory"):
            kinds = [kind for kind in entered(bench) if kind in (Reins, Playwright)]
            values = {kind.name: await further_memory(kind, site, bench) for kind in kinds}
            figure = Figure(TABLE, "further-memory", "Memory of each further session (PSS)", "MB", values)
            bench.add(figure.against([Playwright.name], 1))


async def hops(who, site, bench):
    """Only the provider can tell that a ref is unknown, and it needs no browser work for that."""
    samples = []
    async with open_wire(who.service, "--headless") as wire:
        await wire.call("browser_navigate", url=site.url("/orders"))
        await who.at_rest()
        await quiet(who.pids())
        for _ in range(HOPS):
            with stopwatch(samples):
                result = await wire.call("browser_snapshot", ref="e999999")
    check(json.loads(result["content"][0]["text"])["code"] == "STALE_REF", f"the provider did not answer: {result}")
    return [("Relay to provider and back", "ms", median(samples), 2)]


async def stop(who, site, bench):
    samples = []

    async def linger():
        with suppress(Wrong):
            await who.call("browser_wait_for", text="Never shown", timeoutMs=300)

    async with who.session():
        await who.open(site.url("/orders"))
        for _ in range(bench.repeats(5)):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(linger)
                await eventually(lambda: any(session["running"] for session in who.service.status()["sessions"]))
                with stopwatch(samples):
                    who.service.command("Stop")
            refusal = await who.client.call_tool("browser_snapshot", {})
            check('"STOPPED"' in refusal.content[0].text, "a call got through after the stop")
            who.service.command("Resume")
    return [("Stop acknowledged, with a call running", "ms", median(samples), 50)]


async def idle(who, site, bench):
    async def percent():
        await who.at_rest()
        await trio.sleep(IDLE_AFTER_S)
        pids = family(*who.pids())
        started, before = time.monotonic(), cpu_s(pids)
        await trio.sleep(IDLE_SPAN_S)
        return 100 * (cpu_s(pids) - before) / (time.monotonic() - started)

    alone = await percent()
    async with who.session():
        await who.open(site.url("/orders"))
        with_page = await percent()
    unit = "% of a core"
    return [("Idle service", unit, alone, 0.5), ("Idle with a page open, browser included", unit, with_page, None)]


async def further_memory(kind, site, bench):
    sizes = []
    async with AsyncExitStack() as stack:
        first = stack.enter_context(closing(kind(bench.folder())))
        shared = [first.service] if kind is Reins else []
        await first.ready()
        pids = set()
        for who in (first, *(kind(bench.folder(), *shared) for _ in range(FURTHER_SESSIONS))):
            await stack.enter_async_context(who.session())
            await who.open(site.url("/orders"))
            await who.at_rest()
            pids |= who.pids()
            await quiet(pids)
            sizes.append(pss_mb(pids))
    return (sizes[-1] - sizes[0]) / FURTHER_SESSIONS
