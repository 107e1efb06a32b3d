"""Recovery time, many sessions at once, and memory over a long life."""

import shlex
import statistics
import time

import psutil
import trio

from reins.protocol.home.journal import older_half
from reins.supervisor.service.journal import HALF_BYTES_MAX
from tests.support.packages import chromium
from tests.support.processes import family, kill
from tests.support.service import eventually

from .player import open_player
from .world import open_world

GROWTH_MB_MAX = 10
PLAYWRIGHT_KEEPS_REQUESTS = 10_000  # for each session, whoever asks for them

SOAK_PAGES = {
    "/soak": "<button onclick='this.after(Math.random() + \" \")'>More</button>",
    "/collect": "<script>gc({type: 'major', execution: 'async', flavor: 'last-resort'})"
    ".then(() => document.write('Collected'))</script>",
    "/requests": "<script>Promise.all(Array.from({length: 500}, (_, n) => fetch(`/soak?${n}`).then((r) => r.text())))"
    ".then(() => document.write('Fetched'))</script>",
}


async def recovery(faults, repeats=11):
    times = []
    async with open_world(faults) as world:
        for _ in range(repeats):
            async with open_player(world) as player:
                await player.play()
                await eventually(lambda: world.reins.status()["warm"])
                kill(*player.pids("browser-provider"))
                started = time.monotonic()
                while not await player.call("navigate", url=world.new_page()[1]):
                    pass
                times.append(time.monotonic() - started)
    return f"median {statistics.median(times):.2f} s from a killed provider to the next page ({repeats} kills)"


async def crowd(faults, sessions=16, rounds=10):
    ready = []

    async def attend(world):
        async with open_player(world) as player:
            ready.append(player)
            await eventually(lambda: len(ready) == sessions, within_s=120)
            await player.recover(rounds=5)  # sixteen browsers starting at once can outlast a call
            started.append(player)
            await eventually(lambda: len(started) == sessions, within_s=300)
            for _ in range(rounds):
                if not await player.play():
                    faults.append(f"one of {sessions} sessions failed: {player.last_error}")

    started = []
    async with open_world(faults) as world, trio.open_nursery() as nursery:
        for _ in range(sessions):
            nursery.start_soon(attend, world)
    return f"{sessions} sessions at once, {rounds} rounds each"


def _megabytes(pids):
    return sum(psutil.Process(pid).memory_full_info().uss for pid in pids) / 2**20


async def soak(faults, steps=10_000, connects=200):
    """Memory is compared between the end of the first fifth and the end, with the page's garbage collected."""
    growth = {}

    async def nothing():
        pass

    async def measure(label, repeats, work, processes, collect=nothing):
        for number in range(repeats):
            if number == repeats // 5:
                await collect()
                before = {kind: _megabytes(pids()) for kind, pids in processes.items()}
            await work(number)
        await collect()
        for kind, pids in processes.items():
            growth[f"{kind} over {label}"] = (before[kind], _megabytes(pids()))

    async with open_world(faults) as world:
        world.site.routes |= SOAK_PAGES
        browser = world.reins.home.root.parent / "chromium"
        browser.write_text(f'#!/bin/sh\nexec {shlex.quote(chromium())} --js-flags=--expose-gc "$@"\n')
        browser.chmod(0o755)
        async with open_player(world, f"--executable-path={browser}", "--tool-call-timeout-ms=45000") as player:

            async def collect():
                await player.agent.ok("navigate", url=world.site.url("/collect"), expect="Collected")
                await trio.sleep(2)  # freed pages go back to the system a little later

            async def ten_steps(number):
                opened = await player.agent.ok("navigate", url=world.new_page()[1].replace("/?", "/soak?"))
                for _ in range(8):
                    await player.agent.ok("click", ref=opened.ref('button "More"'))
                await player.agent.ok("snapshot")

            own = ("relay", "mcp-front", "supervisor", "browser-provider", "playwright-driver")
            processes = {kind: lambda kind=kind: player.pids(kind) for kind in own}
            processes["browser"] = lambda: family(*player.pids("browser"))
            await ten_steps(0)
            keepers = [*player.pids("browser-provider"), *player.pids("playwright-driver")]
            fresh = _megabytes(keepers)
            for _ in range(PLAYWRIGHT_KEEPS_REQUESTS // 500):
                await player.agent.ok("navigate", url=world.site.url("/requests"), expect="Fetched")
            kept = _megabytes(keepers) - fresh
            await measure(f"{steps} steps", steps // 10, ten_steps, processes, collect)

        async def connect(number):
            async with open_player(world) as visitor:
                if number % 10 == 0 and not await visitor.play():
                    faults.append(f"connect {number} failed: {visitor.last_error}")

        shared = {
            "supervisor": lambda: [world.reins.status()["pid"]],
            "grant-broker": lambda: [world.reins.pid("grant-broker")],
        }
        await measure(f"{connects} connects", connects, connect, shared)
        journal = world.reins.home.journal
        journal_bytes = sum(path.stat().st_size for path in (journal, older_half(journal)) if path.exists())
    if journal_bytes > 2.01 * HALF_BYTES_MAX:
        faults.append(f"the journal grew to {journal_bytes} bytes")
    for what, (before, after) in growth.items():
        if after - before > max(GROWTH_MB_MAX, before / 4):
            faults.append(f"memory of {what} grew from {before:.0f} to {after:.0f} MB")
    sizes = "".join(f"\n  {what}: {before:.0f} → {after:.0f} MB" for what, (before, after) in growth.items())
    return f"journal {journal_bytes / 2**20:.1f} MiB; Playwright's full store of requests {kept:.0f} MB{sizes}"
