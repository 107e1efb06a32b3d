"""Killing and freezing processes: at every message of a scenario, and at random."""

import itertools
import random
import signal

import psutil
import trio

from reins.supervisor.client import ServiceError
from reins.supervisor.relay import RESTART_WAIT_S
from tests.support.processes import send

from .player import KINDS, OWN_KINDS, SHARED_KINDS, THAWED_KINDS, open_player, thaw_later
from .world import open_world

SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}
LANES = 6


async def sweep(faults, kinds=KINDS, ways=tuple(SIGNALS), stride=1):
    """Hit one kind of process at the supervisor's first message, then its second, until the scenario outruns it."""
    injected = []
    lanes = trio.CapacityLimiter(LANES)

    async def lane(kind, way):
        async with lanes, open_world(faults, kind) as world:
            for skip in itertools.count(0, stride):
                if not await _hit_at(world, kind, way, skip):
                    break
                injected.append((kind, way))
                if kind not in OWN_KINDS and skip % (6 * stride) == 5 * stride:
                    await trio.to_thread.run_sync(world.reins.stop)  # before the restart limit is reached
        print(f"  {way} {kind}: {injected.count((kind, way))} faults", flush=True)

    async with trio.open_nursery() as nursery:
        for way, kind in itertools.product(ways, kinds):
            nursery.start_soon(lane, kind, way)
    return f"{len(injected)} faults over {len(set(injected))} pairs of process and signal"


async def _hit_at(world, kind, way, skip):
    tap = world.reins.home.root / "tap"
    world.stage = f", around {way} {kind} at message {skip}"
    async with open_player(world) as player:
        if not await player.recover():  # several browsers starting at once can outlast a call
            world.faults.append(f"a new session did not work before {way} {kind} at {skip}: {player.last_error}")
            return False
        for given in world.reins.status()["grants"]:
            world.reins.command("Revoke", id=given["id"])
        pids = await trio.to_thread.run_sync(player.pids, kind)
        if kind in ("supervisor", "mcp-front"):  # a call's own limit starts only once these are back
            player.answer_limit_s += RESTART_WAIT_S
        tap.write_text(" ".join(map(str, (skip, int(SIGNALS[way]), *pids))))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_thaw_once_hit, tap, pids if kind in THAWED_KINDS else [])
            await player.play()
            was_hit = not tap.exists()
            tap.unlink(missing_ok=True)
        if not was_hit:
            return False
        if not await player.recover():
            world.faults.append(f"no recovery from {way} {kind} at message {skip}: {player.last_error}")
    return True


async def _thaw_once_hit(tap, pids):
    while pids and tap.exists():
        await trio.sleep(0.05)
    if pids:
        await thaw_later(pids)


class _Seat:
    """One of the storm's sessions. It may fail only between a fault aimed at it and its next whole round."""

    def __init__(self):
        self.player = None
        self.hits = []
        self.rounds = 0

    async def work(self, world):
        while True:
            try:
                async with open_player(world) as self.player:
                    await self._play_on(world)
            except* (StopIteration, KeyError, RuntimeError, psutil.Error) as errors:
                world.faults.append(f"a session could not start: {errors.exceptions}")
            self.player = None

    async def _play_on(self, world):
        failures = 0
        self.hits.append("starting")  # four browsers starting at once can outlast a call
        while True:
            hits_before = len(self.hits)
            if await self.player.play():
                failures = 0
                self.rounds += 1
                del self.hits[:hits_before]
            elif "times in 60 s" in (self.player.last_error or ""):
                await trio.sleep(1)
                return  # the restart limit, as designed: the person would start the client again
            elif not self.hits:
                world.faults.append(f"a session that was not hit failed: {self.player.last_error}")
            elif (failures := failures + 1) > 3 * len(self.hits):
                world.faults.append(f"no recovery from {self.hits}: {self.player.last_error}")
                return
            await trio.sleep(0.1)


async def storm(faults, seed, count, freeze_share=0.1):
    """Random faults among four working sessions. At least one of them is always left alone, as a witness."""
    chance = random.Random(seed)
    seats = [_Seat() for _ in range(4)]
    kinds = [*OWN_KINDS * 8, *SHARED_KINDS]
    injected = 0
    async with open_world(faults) as world, trio.open_nursery() as nursery:
        for seat in seats:
            nursery.start_soon(seat.work, world)
        while injected < count:
            kind, way = chance.choice(kinds), "freeze" if chance.random() < freeze_share else "kill"
            await trio.sleep(chance.uniform(0, 0.3))
            # A shared process is hit only while nobody is connecting, since a client gives up on a failed start.
            while len(calm := [seat for seat in seats if seat.rounds and not seat.hits]) < (
                4 if kind in SHARED_KINDS else 2
            ):
                await trio.sleep(0.05)
            target = chance.choice(calm)
            try:
                pids = await trio.to_thread.run_sync(target.player.pids, kind)
            except (StopIteration, KeyError, RuntimeError, ServiceError, psutil.Error):
                continue
            for seat in seats if kind in ("supervisor", "grant-broker") else [target]:
                seat.hits.append(f"{way} {kind}")
            send(SIGNALS[way], *pids)
            injected += 1
            if injected % 100 == 0:
                print(f"  {injected} faults", flush=True)
            if way == "freeze" and kind in THAWED_KINDS:
                await thaw_later(pids)
        while any(seat.hits for seat in seats):
            await trio.sleep(0.05)
        nursery.cancel_scope.cancel()
    return f"{injected} faults, seed {seed}, while four sessions finished {sum(seat.rounds for seat in seats)} rounds"
