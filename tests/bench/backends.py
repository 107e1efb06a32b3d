"""What a step costs on each backend. They take turns, so that a busy moment hits them alike."""

from contextlib import AsyncExitStack, closing
from statistics import median

from tests.support.backends import BACKENDS, on_backend
from tests.support.packages import chromium
from tests.support.service import eventually
from tests.support.site import Site

from .figures import Figure, check, stopwatch

REPEATS = 25
WARM_UPS = 3
CLICK_TIMES_MAX = 1.5
PAGE = (
    "<p id=seen>0 clicks</p><button onclick='seen.textContent = parseInt(seen.textContent) + 1 + ` clicks`'>Go</button>"
)
LABELS = {"backend-open": "Open a small page", "backend-click": "Click", "backend-screenshot": "Screenshot"}
ROWS = tuple(LABELS)


async def run(bench):
    samples = {key: {backend: [] for backend in BACKENDS} for key in ROWS}
    async with AsyncExitStack() as stack:
        url = stack.enter_context(closing(Site())).page(PAGE)
        agents = {}
        for backend in BACKENDS:
            service = stack.enter_context(on_backend(backend, bench.folder()))
            flags = ("--headless", "--executable-path", chromium())
            agents[backend] = await stack.enter_async_context(service.connect(*flags))
            await agents[backend].ok("navigate", url=url)
            await eventually(lambda service=service: service.status()["warm"])
        for _ in range(WARM_UPS + bench.repeats(REPEATS)):
            for backend, agent in agents.items():
                with stopwatch(samples["backend-open"][backend]):
                    page = await agent.ok("navigate", url=url)
                with stopwatch(samples["backend-screenshot"][backend]):
                    check((await agent.ok("screenshot")).images, "no image came")
                with stopwatch(samples["backend-click"][backend]):
                    check("1 clicks" in (await agent.ok("click", ref=page.ref('"Go"'))).text, "the click did not show")
    for key in filter(bench.wants, ROWS):
        values = {backend: median(taken[WARM_UPS:]) for backend, taken in samples[key].items()}
        figure = Figure("Backends", key, LABELS[key], "ms", values, details=samples[key])
        if key == "backend-click":
            figure.target = f"≤ {CLICK_TIMES_MAX:g}× playwright"
            figure.met = max(values.values()) <= CLICK_TIMES_MAX * values["playwright"]
        bench.add(figure)
