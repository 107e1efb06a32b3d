"""Every browser tool on small and large outside pages, headless and visible."""

import base64
import re
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from statistics import median

from tests.support.backends import on_backend
from tests.support.desktop import Desktop

from .entry import entered
from .figures import Figure, Wrong, check, stopwatch
from .own import Reins
from .processes import quiet
from .rows import shows
from .survey_pages import KIT_CONTROLS, PAGES, survey_site

ROWS = ("survey-headless", "survey-visible")
REPEATS = 3
GRANTS = ("script", "cookies", "request", "upload", "download")


async def run(bench):
    # Only the default backend opens a window of its own.
    modes = ("headless", "visible") if bench.backend == "playwright" else ("headless",)
    for mode in modes if Reins in entered(bench) else ():
        if bench.wants(f"survey-{mode}"):
            await survey(bench, mode)


async def survey(bench, mode):
    with ExitStack() as stack:
        site = stack.enter_context(closing(survey_site()))
        display = stack.enter_context(Desktop()).environ if mode == "visible" else {}
        service = stack.enter_context(on_backend(bench.backend, bench.folder() / "home"))
        flags = [f"--headless={mode == 'headless'}", *(f"--grants.{grant}=allow" for grant in GRANTS)]
        who = Reins(bench.folder(), service, flags)
        who.environ |= display
        await who.ready()
        tours = [Tour(who, site, page) for page in PAGES]
        async with who.session(f"--download-dir={who.folder}"):
            await who.open("about:blank")
            await who.at_rest()
            for tour in tours:
                for _ in range(bench.repeats(REPEATS)):
                    with suppress(Wrong):  # it is on record, and the steps that needed it are left blank
                        await tour.walk()
    labels = dict.fromkeys(label for tour in tours for label in (*tour.samples, *tour.wrong))
    timed = {label.partition(",")[0] for label in labels}
    missed = {tool.name.removeprefix("browser_") for tool in who.tools if tool.name.startswith("browser_")} - timed
    for label in (*labels, *(f"{name} (not timed)" for name in sorted(missed))):
        wrong = {tour.page.name: tour.wrong[label] for tour in tours if label in tour.wrong}
        samples = {tour.page.name: tour.samples[label] for tour in tours if tour.samples[label]}
        values = {name: median(own) for name, own in samples.items() if name not in wrong}
        title = f"Tools, {bench.backend} backend, {mode}"
        bench.add(Figure(title, f"survey-{mode}", label, "ms", values, wrong=wrong, details=samples))


class Tour:
    def __init__(self, who, site, page):
        self.who = who
        self.site = site
        self.page = page
        self.samples = defaultdict(list)
        self.wrong = {}

    async def step(self, label, /, showing=None, telling=None, then=None, **arguments):
        """Time the tool that `label` starts with. The reply must show one text, and the server must be told another."""
        self.site.requests.clear()
        try:
            with stopwatch(self.samples[label]):
                text = await self.who.call(f"browser_{label.partition(',')[0]}", **arguments)
            shows(text, *filter(None, [showing]))
            told = [request.body.decode() for request in self.site.received("/kit")]
            check(telling is None or told.count(telling) == 1, f"the server was told {told}, not {telling}")
            check(then is None or then(text), f"the result is not as expected: {text[:200]}")
        except Wrong as wrong:
            self.wrong[label] = str(wrong)
            return ""
        return text

    async def walk(self):
        who, page, step = self.who, self.page, self.step
        await who.open("about:blank")
        await quiet(who.pids())
        await step("navigate", url=self.site.url(page.path), showing=page.opening)
        await quiet(who.pids())
        await step("snapshot", showing=page.opening)
        await step("view", showing=page.opening)
        await step("find", text=page.far, then=lambda text: re.search(rf'^\w+ ".*{page.far}', text, re.MULTILINE))
        await step("wait_for", text=page.far)
        await step("screenshot", then=lambda text: who.image)
        await step("screenshot, labels", labels=True, then=lambda text: who.image)
        await step("screenshot, full page", fullPage=True, then=lambda text: who.image)
        await self.use_kit(dict(re.findall(r'"Kit (\w+)" \[ref=(\w+)\]', await who.find("Kit "))))
        await step("scroll", dy=600)
        await step("tabs, list", action="list", showing=page.path)
        await self.click_own_control()
        await step("navigate, reload", action="reload")
        opened = await step("tabs, new", action="new", url=self.site.url(page.path), showing=page.opening)
        await step("tabs, close", action="close", tabId=int(re.match(r"tab (\d+)|", opened)[1] or 0), showing="closed")

    async def use_kit(self, kit):
        step = self.step
        if len(kit) != KIT_CONTROLS:
            self.wrong["find"] = f"it shows only these of the panel's controls: {list(kit)}"
            raise Wrong
        await step("click", ref=kit["button"], showing="Kit clicked", telling="click=1")
        await step("hover", ref=kit["hover"], telling="hover=1")
        await step("type", ref=kit["field"], text="twelve chars", submit=True, telling="field=twelve chars")
        await step("press_key", key="F2", telling="key=1")
        fields = [{"ref": kit["field"], "value": "other"}, {"ref": kit["note"], "value": "noted"}]
        await step("fill_form", fields=fields, showing='= "other"', telling="note=noted")
        await step("select", ref=kit["list"], values=["Two"], telling="list=Two")
        await step("drag", ref=kit["source"], toRef=kit["target"], telling="drop=1")
        await step("click, opening a dialog", ref=kit["dialog"], showing="Kit question")
        await step("dialog", accept=True, telling="dialog=true")
        file = {"name": "kit.txt", "data": base64.b64encode(b"kit content").decode()}
        await step("upload_file", ref=kit["file"], files=[file], telling="file=kit.txt")
        await step("click, starting a download", ref=kit["download"])
        await step("download", then=lambda text: self._take_download() == ["kit content"])
        clicks = [{"name": "click", "input": {"ref": kit[name]}} for name in ("note", "button")]
        await step("batch, two clicks", actions=clicks, telling="click=1")
        await step("inspect", ref=kit["note"], fields=["value"], showing="noted")
        await step("eval_js", expression="6 * 7000", showing="42000")
        await step("get_cookie", showing="crumb")
        await step("request", url="/kit", method="POST", body="request=1", telling="request=1")
        await step("network_log", showing="/kit")
        await step("console", showing="kit is ready")

    async def click_own_control(self):
        refs = re.findall(r"\[ref=(\w+)\]", await self.who.find(self.page.control))
        target = {"ref": refs[0]} if refs else {"text": self.page.control}
        await self.step("click, the page's own control", showing=self.page.effect, **target)

    def _take_download(self):
        files = list(self.who.folder.glob("kit*.txt"))
        contents = [file.read_text() for file in files]
        for file in files:
            file.unlink()
        return contents
