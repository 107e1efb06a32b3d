"""Waiting for a condition."""

from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
)
from ....protocol.tools.page import WaitFor
from ..engine.acting import report
from ..engine.quoting import address
from ..engine.reading import shows_text
from ..engine.settling import POLL_S, time_left
from ..engine.world import Gone
from ..step import Step, handles


@handles(WaitFor, "reads")
async def wait_for(step: Step, tool: WaitFor) -> list[Item]:
    tab = step.tab
    limit_s = time_left(step, tool.timeout_ms / 1000)
    started = trio.current_time()
    if tool.text or tool.text_gone or tool.ref_exists or tool.url_pattern or tool.request_pattern:
        while not (matched := await _match(step, tool)):
            if trio.current_time() - started >= limit_s:
                state = (
                    f"still waiting for {address(tab.navigation.url)}" if tab.navigation else f"at {address(tab.url)}"
                )
                raise Refusal(
                    "TIMEOUT", f"Nothing matched within {limit_s:.1f} s; the tab is {state}. Take a snapshot."
                )
            await trio.sleep(POLL_S)
    else:
        await trio.sleep(limit_s)
        matched = ""
    elapsed_ms = round((trio.current_time() - started) * 1000)
    step.remarks.add(f"{matched} matched after {elapsed_ms} ms" if matched else f"waited {elapsed_ms} ms")
    return await report(step)


async def _match(step: Step, tool: WaitFor) -> str:
    tab = step.tab
    if tab.navigation:
        return ""
    with suppress(Gone):
        # The page matches the patterns, since a runaway one can be stopped there and not here.
        world = await tab.world()
        if tool.url_pattern and await world.call("matches", pattern=tool.url_pattern, texts=[tab.url]):
            await world.call("parsed", ms=time_left(step, tool.timeout_ms / 1000) * 1000)
            return "urlPattern"
        if tool.request_pattern and await world.call(
            "matches", pattern=tool.request_pattern, texts=[*tab.traffic.finished]
        ):
            return "requestPattern"
    if tool.text and await shows_text(tab, tool.text):
        return "text"
    if tool.text_gone and not await shows_text(tab, tool.text_gone):
        return "textGone"
    if tool.ref_exists:
        world, element_id = step.element(tool.ref_exists)
        if await world.call("isShown", id=element_id):
            return "refExists"
    return ""
