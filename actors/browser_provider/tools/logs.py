"""The network log and the console."""

import time
from collections.abc import Iterable

import trio
from playwright.async_api import Error, Request, Response

from ....protocol.errors import Refusal
from ....protocol.tools.developer import Console, NetworkLog
from ..access import admit
from ..bridge import wait
from ..excerpts import body_lines, header_lines, logged
from ..logs import Logged, has_failed, outcome_line
from ..reading import REPLY_BYTES
from ..step import Step, handles

URL_CHARS = 300
MESSAGE_CHARS = 1500
BODY_BYTES_MAX = 8 * 2**20
BODY_WAIT_S = 5

_SEVERITIES = {"debug": 0, "verbose": 0, "info": 1, "warning": 2, "error": 3, "assert": 3}


def _newest(lines: Iterable[str], total: int, limit: int, nothing: str) -> str:
    """`lines` come newest first, and are written out only as far as the reply holds them."""
    shown: list[str] = []
    size = 0
    for line in lines:
        size += len(line.encode(errors="replace")) + 1
        if len(shown) == limit or (shown and size > REPLY_BYTES):
            break
        shown.append(line)
    earlier = [f"… {total - len(shown)} earlier"] if total > len(shown) else []
    return "\n".join([*earlier, *reversed(shown)]) or f"! {nothing}"


def _start_of(since_ms: int | None) -> float:
    return 0 if since_ms is None else time.time() - since_ms / 1000


def _request_line(entry: Logged) -> str:
    request = entry.request
    took_ms = request.timing["responseEnd"]
    took = f" {took_ms:.0f}ms" if took_ms >= 0 else ""
    return f"#{entry.id} {outcome_line(request, URL_CHARS)} {request.resource_type}{took}"


@handles(NetworkLog, "aside")
async def network_log(step: Step, tool: NetworkLog) -> str:
    log = step.browser.logs.of[step.tab]
    if tool.id:
        entry = next((entry for entry in (*log.main, *log.assets) if entry.id == tool.id), None)
        if entry is None:
            raise Refusal("INVALID_ARGUMENT", f"Tab {step.tab.id} has no request #{tool.id}. List them without id.")
        await admit(step, entry.request.url)
        return "\n".join([_request_line(entry), *await _particulars(entry.request, tool.offset)])
    assets = [entry for entry in log.assets if tool.all or tool.filter or has_failed(entry.request)]
    start = _start_of(tool.since_ms)
    wanted = (tool.filter or "").lower()
    entries = [
        entry
        for entry in sorted([*log.main, *assets], reverse=True)
        if entry.at >= start and step.browser.fence.may_show(entry.request.url)
    ]
    # Matched against what is shown, or the filter could spell out what is hidden.
    lines = [line for line in map(_request_line, entries) if wanted in line.lower()] if wanted else None
    total = len(entries if lines is None else lines)
    return _newest(map(_request_line, entries) if lines is None else lines, total, tool.limit, "no requests")


async def _particulars(request: Request, offset: int) -> list[str]:
    response = request.existing_response
    lines = []
    if not offset:
        lines += header_lines("request header", request.headers.items())
        if sent := request.post_data_buffer:
            lines.append(f"request body {logged(sent.decode(errors='replace'), MESSAGE_CHARS)}")
        lines += header_lines("header", response.headers.items() if response else ())
    if response is None:
        return [*lines, "! there is no response" + " yet" * (not request.failure)]
    return [*lines, *await _body(response, offset)]


async def _body(response: Response, offset: int) -> list[str]:
    with trio.move_on_after(BODY_WAIT_S):
        try:
            content = await wait(response.body())
        except Error:
            return ["! the browser has no body for it: a redirect has none, and leaving a page drops them"]
        text = content[:BODY_BYTES_MAX].decode(errors="replace")
        return await body_lines(text, offset, len(content) <= BODY_BYTES_MAX, "give offset={} for more")
    return ["! the body is still arriving"]


@handles(Console, "aside")
async def console(step: Step, tool: Console) -> str:
    # Playwright keeps the last 200 by itself. Listening for each would slow every step on a talkative page.
    errors = step.browser.logs.of[step.tab].errors
    entries = [
        (at, "error", f"Uncaught {text}", "", 0) for at, text, url, _ in errors if step.browser.fence.may_show(url)
    ]
    for message in await wait(step.tab.page.console_messages(filter="all")):
        place = message.location
        entries.append((message.timestamp / 1000, message.type, message.text, place["url"], place["lineNumber"]))
    start = _start_of(tool.since_ms)
    entries = [
        entry
        for entry in sorted(entries, key=lambda entry: entry[0])[::-1]
        if entry[0] >= start and _SEVERITIES.get(entry[1], 1) >= _SEVERITIES[tool.level]
        if step.browser.fence.may_show(entry[3])
    ]
    lines = (
        f"{kind} {logged(text, MESSAGE_CHARS)}" + (f" at {logged(f'{url}:{line + 1}', URL_CHARS)}" if url else "")
        for _, kind, text, url, line in entries
    )
    return _newest(lines, len(entries), tool.limit, "no messages")
