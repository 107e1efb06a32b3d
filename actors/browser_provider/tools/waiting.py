"""Waiting for a condition."""

from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item
from ....protocol.tools.page import WaitFor
from .. import timing
from ..driver.errors import DocumentGone
from ..engine.acting import report
from ..engine.call import BrowserCall
from ..engine.reading import shows_text
from ..policy.shown_text import address
from .handlers import handles


@handles(WaitFor, "reads")
async def wait_for(call: BrowserCall, tool: WaitFor) -> list[Item]:
    tab = call.tab
    limit_s = call.time_left(tool.timeout_ms / 1000)
    started = trio.current_time()
    if tool.text or tool.text_gone or tool.ref_exists or tool.url_pattern or tool.request_pattern:
        while not (matched := await _match(call, tool)):
            if trio.current_time() - started >= limit_s:
                state = (
                    f"still waiting for {address(tab.navigation.pending.url)}"
                    if tab.navigation.pending
                    else f"at {address(tab.url)}"
                )
                raise Refusal(
                    "TIMEOUT", f"Nothing matched within {limit_s:.1f} s; the tab is {state}. Take a snapshot."
                )
            await trio.sleep(timing.POLL_S)
    else:
        await trio.sleep(limit_s)
        matched = ""
    elapsed_ms = round((trio.current_time() - started) * 1000)
    call.remarks.add(f"{matched} matched after {elapsed_ms} ms" if matched else f"waited {elapsed_ms} ms")
    return await report(call)


async def _match(call: BrowserCall, tool: WaitFor) -> str:
    tab = call.tab
    if tab.navigation.pending:
        return ""
    with suppress(DocumentGone):
        # The page matches the patterns, since a runaway one can be stopped there and not here.
        document = await tab.documents.enter_main()
        if tool.url_pattern and await document.ask("matches", pattern=tool.url_pattern, texts=[tab.url]):
            await document.ask("parsed", ms=call.time_left(tool.timeout_ms / 1000) * 1000)
            return "urlPattern"
        if tool.request_pattern and await document.ask(
            "matches", pattern=tool.request_pattern, texts=[*tab.page.traffic.finished]
        ):
            return "requestPattern"
    if tool.text and await shows_text(tab, tool.text):
        return "text"
    if tool.text_gone and not await shows_text(tab, tool.text_gone):
        return "textGone"
    if tool.ref_exists:
        document, element_id = call.element(tool.ref_exists)
        if await document.ask("isShown", id=element_id):
            return "refExists"
    return ""
