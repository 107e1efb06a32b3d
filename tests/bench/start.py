"""Starting a session, and what it then weighs. Contestants run alone here, so that they share no memory."""

import time
from collections import defaultdict
from contextlib import closing
from statistics import median

from .entry import PEER_NAMES, entered
from .figures import REINS, Figure, Wrong
from .pages import RaceSite
from .processes import pss_mb, quiet
from .rows import shows

ROWS = ("start-tools", "start-page", "tool-list", "memory")
REPEATS = 7


async def run(bench):
    samples = defaultdict(lambda: defaultdict(list))
    wrong = {}
    with closing(RaceSite()) as site:
        for kind in entered(bench):
            with closing(kind(bench.folder())) as who:
                for _ in range(bench.repeats(REPEATS)):
                    await who.ready()
                    await quiet(who.pids())
                    sample = await _sample(who, site)
                    if isinstance(sample, Wrong):
                        wrong[who.name] = str(sample)
                        break
                    for key, value in sample.items():
                        samples[key][who.name].append(value)

    def figure(table, key, label, unit, measure=None):
        values = {name: median(own) for name, own in samples[measure or key].items() if name not in wrong}
        return Figure(table, key, label, unit, values, wrong=wrong, details=dict(samples[measure or key]))

    to_tools = figure("Time", "start-tools", "Start to tool list", "ms").against(("playwright", "tuned"), 5)
    to_tools.target += " Playwright"
    for each in (
        to_tools,
        figure("Time", "start-page", "Start to first page", "ms").against(PEER_NAMES, 1),
        figure("Footprint", "tool-list", "Tool list", "KB").against(PEER_NAMES).at_most(21),
        figure("Footprint", "tool-list", "Tool list, browser tools", "KB", "browser-tools").at_most(14),
        figure("Footprint", "memory", "Memory of one session (PSS)", "MB").against(PEER_NAMES).at_most(650),
    ):
        if bench.wants(each.key):
            bench.add(each)


async def _sample(who, site):
    started = time.perf_counter()
    async with who.session():
        try:
            text = await who.open(site.url("/orders"))
            opened_at = time.perf_counter()
            shows(text, f"Batch {site.code}")
        except Wrong as wrong:
            return wrong
        await who.at_rest()
        await quiet(who.pids())
        sample = {
            "start-tools": (who.listed_at - started) * 1000,
            "start-page": (opened_at - started) * 1000,
            "tool-list": _kb(who.tools),
            "memory": pss_mb(who.pids()),
        }
    if who.name == REINS:
        sample["browser-tools"] = _kb(tool for tool in who.tools if tool.name.startswith("browser_"))
    return sample


def _kb(tools):
    return sum(len(tool.model_dump_json(by_alias=True, exclude_none=True).encode()) for tool in tools) / 1000
