"""The network log and the console."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import trio
from playwright.async_api import Error, Request, Response

from ....protocol.errors import Refusal
from ....protocol.grants import Grant
from ....protocol.observations import (
    Item,
    Remark,
    Text,
    omitted,
)
from ....protocol.tools.developer import Console, NetworkLog
from ....protocol.urls import without_query
from ..bridge import wait
from ..engine.reading import REPLY_BYTES
from ..records.excerpts import body_lines, header_lines, logged
from ..records.logs import Logged, has_failed, outcome_line
from ..safety.access import admit
from ..safety.credentials import without_credentials
from ..step import Step, handles

URL_CHARS = 300
MESSAGE_CHARS = 1500
BODY_BYTES_MAX = 8 * 2**20
BODY_WAIT_S = 5

_SEVERITIES = {"debug": 0, "verbose": 0, "info": 1, "warning": 2, "error": 3, "assert": 3}


def _newest(lines: Iterable[str], total: int, limit: int, nothing: str) -> list[Item]:
    """`lines` come newest first, and are written out only as far as the reply holds them."""
    shown: list[str] = []
    size = 0
    for line in lines:
        size += len(line.encode(errors="replace")) + 1
        if len(shown) == limit or (shown and size > REPLY_BYTES):
            break
        shown.append(line)
    return [*omitted(total - len(shown), "earlier"), *map(Text, reversed(shown))] or [Remark(nothing)]


def _start_of(since_ms: int | None) -> float:
    return 0 if since_ms is None else time.time() - since_ms / 1000


def _request_line(entry: Logged) -> str:
    request = entry.request
    took_ms = request.timing["responseEnd"]
    took = f" {took_ms:.0f}ms" if took_ms >= 0 else ""
    return f"#{entry.id} {outcome_line(request, URL_CHARS)} {request.resource_type}{took}"


@handles(NetworkLog, "aside")
async def network_log(step: Step, tool: NetworkLog) -> list[Item]:
    log = step.browser.logs.of[step.tab]
    if tool.id:
        entry = next((entry for entry in (*log.main, *log.assets) if entry.id == tool.id), None)
        if entry is None:
            raise Refusal("INVALID_ARGUMENT", f"Tab {step.tab.id} has no request #{tool.id}. List them without id.")
        await _admit_particulars(step, entry)
        is_left = step.tab.documents > entry.document + entry.request.is_navigation_request()
        return [Text(_request_line(entry)), *await _particulars(entry.request, tool.offset, is_left)]
    assets = [entry for entry in log.assets if tool.all or tool.filter or has_failed(entry.request)]
    start = _start_of(tool.since_ms)
    wanted = (tool.filter or "").lower()
    entries = [
        entry
        for entry in sorted([*log.main, *assets], reverse=True)
        if entry.at >= start and step.tab.may_show(entry.request.url)
    ]
    # Matched against what is shown, or the filter could spell out what is hidden.
    lines = [line for line in map(_request_line, entries) if wanted in line.lower()] if wanted else None
    total = len(entries if lines is None else lines)
    listing = _newest(map(_request_line, entries) if lines is None else lines, total, tool.limit, "no requests")
    hidden = sum(entry.at >= start for entry in log.assets) - sum(entry.at >= start for entry in assets)
    return listing + omitted(hidden, f"asset{'s' * (hidden > 1)} not listed; all=true adds them")


async def _admit_particulars(step: Step, entry: Logged) -> None:
    """With the person's logins they can hold what no page shows, as the answer to browser_request can."""
    request = entry.request
    grant: Grant = "request" if step.browser.fence.policy.holds_logins else "browse"
    place = without_query(request.url)
    detail = f"Read the headers and bodies of request #{entry.id} in tab {step.tab.id}: {request.method[:20]} {place}"
    await admit(step, place, grant, detail=without_credentials(detail[:MESSAGE_CHARS]))


async def _particulars(request: Request, offset: int, is_left: bool) -> list[Item]:
    response = request.existing_response
    lines: list[Item] = []
    if not offset:
        lines += header_lines("request header", request.headers.items())
        if sent := request.post_data_buffer:
            lines.append(Text(f"request body {logged(sent.decode(errors='replace'), MESSAGE_CHARS)}"))
        lines += header_lines("header", response.headers.items() if response else ())
    if response is None:
        return [*lines, Remark("there is no response" + " yet" * (not request.failure))]
    return [*lines, *await _body(response, offset, is_left)]


def _why_no_body(response: Response, is_left: bool) -> str:
    if response.request.redirected_to:
        return "a redirect has no body"
    if is_left:
        return "the browser dropped the body when the tab left that page"
    if failure := response.request.failure:
        return f"the body did not arrive whole ({failure})"
    return "the browser kept no body for it"


async def _body(response: Response, offset: int, is_left: bool) -> list[Item]:
    with trio.move_on_after(BODY_WAIT_S):
        try:
            content = await wait(response.body())
        except Error:
            return [Remark(_why_no_body(response, is_left))]
        text = content[:BODY_BYTES_MAX].decode(errors="replace")
        return await body_lines(text, offset, len(content) <= BODY_BYTES_MAX, "give offset={} for more")
    return [Remark("the body is still arriving")]


class _Said(NamedTuple):
    is_current: bool  # of the document that the tab shows now
    at: float
    kind: str
    text: str
    url: str = ""
    line: int = 0


async def _console_entries(step: Step) -> list[_Said]:
    tab, may_show = step.tab, step.tab.may_show
    entries = [
        _Said(error.document == tab.documents, error.at, "error", f"Uncaught {error.text}")
        for error in step.browser.logs.of[tab].errors
        if may_show(error.url)
    ]
    # Playwright keeps the last 200 by itself. Listening for each would slow every step on a talkative page.
    messages = await wait(tab.page.console_messages(filter="all"))
    current = await wait(tab.page.console_messages(filter="since-navigation"))
    seen = {(message.timestamp, message.text) for message in current}
    earlier = [message for message in messages if (message.timestamp, message.text) not in seen]
    for is_current, group in ((False, earlier), (True, current)):
        entries += [
            _Said(is_current, one.timestamp / 1000, one.type, one.text, one.location["url"], one.location["lineNumber"])
            for one in group
            if may_show(one.location["url"])
        ]
    return entries


def _console_line(entry: _Said) -> str:
    place = f" at {logged(f'{entry.url}:{entry.line + 1}', URL_CHARS)}" if entry.url else ""
    return f"{entry.kind} {logged(entry.text, MESSAGE_CHARS)}{place}{'' if entry.is_current else ' (earlier page)'}"


@handles(Console, "aside")
async def console(step: Step, tool: Console) -> list[Item]:
    start = _start_of(tool.since_ms)
    entries = [
        entry
        for entry in sorted(await _console_entries(step), key=lambda entry: (entry.is_current, entry.at))[::-1]
        if entry.at >= start and _SEVERITIES.get(entry.kind, 1) >= _SEVERITIES[tool.level]
    ]
    shown = [entry for entry in entries if tool.all or entry.is_current]
    listing = _newest(map(_console_line, shown), len(shown), tool.limit, "no messages")
    return omitted(len(entries) - len(shown), "from earlier pages; all=true adds them") + listing
