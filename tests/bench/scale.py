"""At ten times the page size, does a step grow more than the browser's own work for it?"""

from contextlib import closing
from statistics import median

import trio
from playwright.sync_api import sync_playwright

from tests.support.packages import chromium

from .contestant import VIEWPORT
from .entry import entered
from .figures import REINS, Figure, check, stopwatch
from .own import Reins
from .pages import RaceSite
from .processes import quiet
from .race import race
from .rows import Click, Open

ROWS = ("scale",)
SIZES = (500, 5000)  # table rows
REPEATS = 9
SETTLE_MS = 200
ALONE = "browser alone"

_NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_CENTRE = """order => {
  const button = document.querySelector(`[data-order="${order}"]`);
  button.scrollIntoView({block: "center"});
  const box = button.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


async def run(bench):
    if Reins not in entered(bench):
        return
    repeats = bench.repeats(REPEATS)
    steps = {"Open and first snapshot": {}, "Click": {}}
    with closing(RaceSite()) as site, closing(Reins(bench.folder())) as who:
        await who.ready()
        async with who.session():
            await who.open(site.url("/orders"))
            await who.at_rest()
            for size in SIZES:
                rows = Open("", "", None, repeats, f"/orders?rows={size}"), Click("", "", None, repeats, "act", size)
                for by_size, row in zip(steps.values(), rows, strict=True):
                    (trial,) = (await race(row, [who], site, repeats))[REINS]
                    check(not trial.wrong, trial.wrong)
                    by_size[size] = {REINS: median(trial.ms)}
        await quiet(who.pids())
        for size, times in (await trio.to_thread.run_sync(browser_alone, site, repeats)).items():
            for by_size, samples in zip(steps.values(), times, strict=True):
                by_size[size][ALONE] = median(samples)
    for label, by_size in steps.items():
        for size, values in by_size.items():
            bench.add(Figure("Page size", "scale", f"{label}, {size} rows", "ms", values))
        small, large = by_size.values()
        growth = {name: large[name] / small[name] for name in small}
        is_met = growth[REINS] <= growth[ALONE]
        bench.add(Figure("Page size", "scale", f"{label}, growth", "×", growth, target="≤ the browser's", met=is_met))


def browser_alone(site, repeats):
    """The same steps with nothing read: load and lay out the page; scroll, click and draw a frame."""
    times = {size: ([], []) for size in SIZES}
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium()) as browser:
        page = browser.new_page(viewport=dict(zip(("width", "height"), VIEWPORT, strict=True)))
        cdp = page.context.new_cdp_session(page)

        def evaluate(expression):
            options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
            return cdp.send("Runtime.evaluate", options)["result"].get("value")

        for size, (opens, clicks) in times.items():
            for _ in range(repeats):
                page.goto(site.url("/shop"))
                page.wait_for_timeout(SETTLE_MS)
                with stopwatch(opens):
                    page.goto(site.url(f"/orders?rows={size}"), wait_until="domcontentloaded")
                    evaluate("document.body.offsetHeight")
            for count in range(repeats):
                page.wait_for_timeout(SETTLE_MS)
                with stopwatch(clicks):
                    page.mouse.click(*evaluate(f"({_CENTRE})({(size // 2 + count * 37) % size + 1})"))
                    evaluate(_NEXT_FRAME)
            check(evaluate("shipped.length") == repeats, "the bare browser missed a click")
    return times
