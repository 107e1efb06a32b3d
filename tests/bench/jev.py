"""The decision loop's own time per step: reading the page, building requests and checking, without model or action."""

import json
from contextlib import closing
from functools import partial
from statistics import median

from tests.support import catalogue
from tests.support.decision_model import DecisionModel
from tests.support.packages import chromium
from tests.support.service import Reins
from tests.support.site import Site

from .figures import REINS, Figure

REPEATS = 5
STEP_MS_MAX = 50


def _records(count, site, seed):
    task, wanted = catalogue.records(site, count, seed)
    return task, lambda: [request.query["n"] for request in site.received("/record")] == [wanted]


def _editor(site, seed):
    task, wanted = catalogue.editor(site, seed)
    return task, lambda: [request.form for request in site.received("/save")] == [wanted]


TASKS = {
    "jev-edit": ("Edit, confirm and save", _editor),
    "jev-180": ("One of 180 records", partial(_records, 180)),
    "jev-1000": ("One of 1,000 records", partial(_records, 1000)),
}
ROWS = tuple(TASKS)


async def run(bench):
    service = Reins(bench.folder() / "home")
    flags = ("--headless", "--executable-path", chromium(), "--grants.decide=allow")
    try:
        with closing(DecisionModel()) as model:
            async with service.connect(*flags, env=model.environ) as agent:
                await _sample(agent, model, _editor, "warm-up")
                for key, (label, make) in TASKS.items():
                    if bench.wants(key):
                        samples = [await _sample(agent, model, make, seed) for seed in range(bench.repeats(REPEATS))]
                        for figure in _figures(key, label, samples):
                            bench.add(figure)
    finally:
        service.stop()


async def _sample(agent, model, make, seed):
    model.reset()
    with closing(Site()) as site:
        task, is_right = make(site, seed)
        result = json.loads((await agent.ok("jev_run", **task)).text)
        await agent.ok("tabs", action="close", tabId=result["tabId"])
        if result["status"] != "done" or not is_right():
            return {"wrong": f"the server saw something else; the run said: {result['message']}"}
    timing, steps = result["timingMs"], result["steps"]
    return {
        REINS: (result["elapsedMs"] - timing["api"] - timing["execute"] - timing["wait"]) / steps,
        "of that, reading": timing["observe"] / steps,
        "opening and acting": timing["execute"] / steps,
        "stand-in model": timing["api"] / steps,
        "requests": result["requests"],
        "largest, bytes": max(map(len, model.bodies)),
        "all, bytes": sum(map(len, model.bodies)),
    }


def _figures(key, label, samples):
    wrong = next(({REINS: sample["wrong"]} for sample in samples if "wrong" in sample), {})
    medians = {} if wrong else {name: median(sample[name] for sample in samples) for name in samples[0]}
    sizes = {name: medians.pop(name) for name in ("requests", "largest, bytes", "all, bytes") if name in medians}
    details = {REINS: samples}
    yield Figure("Jev, per step", key, label, "ms", medians, wrong=wrong, details=details).at_most(STEP_MS_MAX)
    yield Figure("Jev, requests", key, label, "", sizes)
