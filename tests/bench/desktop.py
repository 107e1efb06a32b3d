"""One desktop step, acting and then seeing its effect, against stock `cua-driver mcp`.

Both sides act in the background and read text only. Reins needs one call; Cua needs the action and then a read.
"""

import re
import time
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from statistics import median

import trio
from mcp import Client, StdioServerParameters

from reins.actors.desktop_driver.backends.cua.process import find_binary
from tests.support.desktop import Desktop
from tests.support.service import PATIENCE_S, Reins

from .figures import REINS, Figure, check

PEER = "stock cua-driver"
REPEATS = 3
REST_S = 0.2  # an agent never answers faster than this
# Only what keeps it off the network, and off the session's screen reader setting.
PEER_SWITCHES = {
    "DO_NOT_TRACK": "1",
    "CUA_DRIVER_RS_TELEMETRY_ENABLED": "0",
    "CUA_DRIVER_RS_UPDATE_CHECK": "0",
    "CUA_DRIVER_RS_A11Y_ADVERTISE_MODE": "is_enabled_only",
}


@dataclass
class Row:
    label: str
    command: tuple
    title: str
    targets: tuple = (None, None)  # for the direct driver, and through Cua
    types: bool = False


STEPS = {
    "desktop-click": Row("Click, GTK 3", ("galculator",), "galculator", (5, 2)),
    "desktop-click-gtk4": Row("Click, GTK 4", ("gnome-calculator",), "Calculator"),
    "desktop-type-qt": Row("Type, Qt", ("featherpad", "--standalone"), "Untitled", types=True),
}
ROWS = tuple(STEPS)


async def run(bench):
    with Desktop() as desktop, ExitStack() as stack:
        reins = Reins(bench.folder())
        stack.callback(reins.stop)
        for key, row in STEPS.items():
            if not bench.wants(key):
                continue
            players = {PEER: _stock(desktop), **{each: _ours(reins, desktop, each) for each in ("direct", "cua")}}
            samples = {
                name: await _time(desktop, row, player, bench.repeats(REPEATS)) for name, player in players.items()
            }
            for driver, label, target in zip(("direct", "cua"), ("direct", "through Cua"), row.targets, strict=True):
                details = {REINS: samples[driver], PEER: samples[PEER]}
                values = {name: median(own) for name, own in details.items()}
                figure = Figure("Desktop", key, f"{row.label} ({label})", "ms", values, details=details)
                bench.add(figure.against([PEER], target))


async def _time(desktop, row, player, repeats):
    """Each step enters one more digit, and must show all of them. The first is a warm-up."""
    process = desktop.open(*row.command, title=row.title)
    samples, digits = [], ""
    try:
        async with player as prepare:
            step = await prepare(process, row)
            for count in range(repeats + 1):
                digits += str(count % 9 + 1)
                await trio.sleep(REST_S)
                started = time.perf_counter()
                text = await step(digits[-1])
                samples.append((time.perf_counter() - started) * 1000)
                check(f'"{digits[:12]}' in text, f"{row.label}: the step does not show {digits}:\n{text}")
    finally:
        desktop.end(process)
    return samples[1:]


@asynccontextmanager
async def _ours(reins, desktop, driver):
    async def prepare(process, row):
        with trio.fail_after(PATIENCE_S):
            while "textbox" not in (shown := await agent.call("desktop_observe", window=process.window)).text:
                await trio.sleep(REST_S)

        async def step(digit):
            if row.types:
                return (await agent.ok("desktop_type", ref=shown.ref("textbox"), text=digit)).text
            return (await agent.ok("desktop_click", ref=shown.ref(f'button "{digit}"'))).text

        return step

    async with reins.connect(f"--desktop_driver={driver}", "--grants.app=allow", env=desktop.environ) as agent:
        yield prepare


def _element(row, digit):
    return r'\[(\d+)\] text "' if row.types else rf'\[(\d+)\] [\w ]*button "{digit}'


@asynccontextmanager
async def _stock(desktop):
    async def prepare(process, row):
        window = {"pid": process.pid, "window_id": process.window}

        async def read():
            options = {"include_screenshot": False, "max_elements": 600, "timeout_ms": 10_000}
            return (await client.call_tool("get_window_state", window | options)).structured_content

        with trio.fail_after(PATIENCE_S):
            while not re.search(_element(row, "1"), (state := await read()).get("tree_markdown", "")):
                await trio.sleep(REST_S)

        async def step(digit):
            nonlocal state
            index = re.search(_element(row, digit), state["tree_markdown"])
            target = window | {"element_token": f"{state['snapshot_id']}:{index[1]}"}
            await client.call_tool(*(("type_text", target | {"text": digit}) if row.types else ("click", target)))
            state = await read()
            return state["tree_markdown"]

        return step

    environ = {name: value for name, value in desktop.environ.items() if value} | PEER_SWITCHES
    async with Client(StdioServerParameters(command=str(find_binary()), args=["mcp"], env=environ)) as client:
        yield prepare
