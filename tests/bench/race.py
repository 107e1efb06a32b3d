"""Reins against its peers, step by step. They take turns, so a busy moment on the machine hits them all."""

import copy
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from statistics import median

from .entry import PEER_NAMES, entered
from .figures import FLOOR, REINS, Figure, Wrong, stopwatch
from .floor import Floor
from .pages import RaceSite
from .processes import quiet
from .rows import STEPS

ROWS = tuple(row.key for row in STEPS)
REPLY_KB_MAX = {"open-table": 12, "click-table": 0.5}
# To keep a run short: a way that has had its chance and is this much slower than the contestant's best is dropped,
HOPELESS = 1.15
CHANCE_MS = 600
# and unless --repeat is given, a way with two samples stops once they add up to this.
ENOUGH_MS = 3000


@dataclass
class Trial:
    """One contestant's samples for one way of doing a row."""

    way: str
    ms: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    bytes: list = field(default_factory=list)
    wrong: str = ""


async def run(bench):
    async with AsyncExitStack() as stack:
        site = stack.enter_context(closing(RaceSite()))
        contestants = [stack.enter_context(closing(kind(bench.folder()))) for kind in (*entered(bench), Floor)]
        for who in contestants:
            await who.ready()
            await stack.enter_async_context(who.session(*who.race_flags))
            await who.open(site.url("/orders"))
            await who.enter()
        for who in contestants:
            await who.at_rest()
        for row in STEPS:
            if bench.wants(row.key):
                for figure in figures(row, await race(row, contestants, site, bench.repeat)):
                    bench.add(figure)


async def race(row, contestants, site, repeats=None):
    """The trials of each contestant, by name."""
    trials = {who.name: [Trial(way) for way in who.ways(row.kind)] for who in contestants}
    lanes = []

    async def for_every_way(lane, work):
        try:
            await work()
        except Wrong as wrong:
            for trial in trials[lane.who.name]:
                trial.wrong = trial.wrong or str(wrong)

    for who in contestants:
        lane = copy.copy(row)
        lane.who, lane.site, who.way = who, site, ""
        lanes.append(lane)
        await for_every_way(lane, lane.begin)
    for _ in range(repeats or row.repeats):
        for lane in lanes:
            for trial in _still_running(trials[lane.who.name], may_stop_early=not repeats):
                await _sample(lane, trial, {pid for who in contestants for pid in who.pids()})
    for lane in lanes:
        if not all(trial.wrong for trial in trials[lane.who.name]):
            await for_every_way(lane, lane.end)
    return trials


def _still_running(trials, may_stop_early):
    right = [trial for trial in trials if not trial.wrong]
    best_ms = min((ms for trial in right for ms in trial.ms), default=0)
    for trial in right:
        is_hopeless = sum(trial.ms) > CHANCE_MS and min(trial.ms) > best_ms * HOPELESS
        has_enough = may_stop_early and len(trial.ms) >= 2 and sum(trial.ms) > ENOUGH_MS
        if not is_hopeless and not has_enough:
            yield trial


async def _sample(lane, trial, pids):
    who = lane.who
    try:
        who.way = ""
        await lane.before()
        await quiet(pids)
        lane.site.requests.clear()
        who.way, who.calls, who.bytes = trial.way, 0, 0
        with stopwatch(trial.ms):
            text = await lane.step()
        trial.calls.append(who.calls)
        trial.bytes.append(who.bytes)
        lane.check(text)
    except Wrong as wrong:
        trial.wrong = str(wrong)


def figures(row, trials):
    """Time, calls and size each come from the contestant's best way for that measure."""
    right = {name: [trial for trial in own if not trial.wrong] for name, own in trials.items()}

    def best(measure, scale=1):
        ranked = {name: own for name, own in right.items() if own and (measure == "ms" or name != FLOOR)}
        return {name: min(median(getattr(t, measure)) for t in own) / scale for name, own in ranked.items()}

    wrong = {
        name: problem
        for name, own in trials.items()
        if (problem := next((trial.wrong for trial in own if trial.wrong), "")) and (name == REINS or not right[name])
    }
    times = Figure("Time", row.key, row.label, "ms", best("ms"), wrong=wrong, details=trials)
    sizes = Figure("Reply size", row.key, row.label, "KB", best("bytes", 1000)).against(PEER_NAMES)
    if row.key in REPLY_KB_MAX:
        sizes.at_most(REPLY_KB_MAX[row.key])
    return times.against(PEER_NAMES, row.target), Figure("Calls", row.key, row.label, "", best("calls")), sizes
