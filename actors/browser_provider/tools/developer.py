"""Scripts, cookies, requests and attributes."""

import json
from urllib.parse import urljoin

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Remark, Text, omitted
from ....protocol.tools.developer import REQUEST_BODY_CHARS_MAX, EvalJs, GetCookie, Inspect, Request
from ....protocol.urls import normalize_url, origin_of
from ...runtime.redaction import redactor
from ...runtime.rendering import one_line, quoted
from .. import timing
from ..driver.scripts import page_left
from ..engine.access import require_access, true_origin
from ..engine.acting import NO_CHANGE, begin, finish
from ..engine.call import BrowserCall
from ..engine.reading import REPLY_BYTES, fitting
from ..policy.shown_text import OVERLAP_CHARS, logged
from .excerpts import body_lines, header_lines
from .handlers import handles

RESPONSE_BYTES_MAX = 2**20
COOKIE_CHARS = 4096


@handles(EvalJs, "acts")
async def eval_js(call: BrowserCall, tool: EvalJs) -> list[Item]:
    document = await call.tab.documents.main()
    origin = await true_origin(document)
    await require_access(call, origin, "script", detail=tool.expression)
    await begin(call)
    limit_s = call.time_left(timing.SCRIPT_S)
    page = call.tab.page
    with call.sending():
        if document.is_gone:
            raise page_left()
        with trio.move_on_after(limit_s) as waiting:
            chars_max = REPLY_BYTES + OVERLAP_CHARS
            text, length = await page.commands.evaluate(tool.expression, origin, tool.await_promise, chars_max)
        if waiting.cancelled_caught:
            if not await page.answers(timing.REPLY_RESERVE_S / 2):  # a page takes its calls in order
                raise Refusal("TIMEOUT", "The page does not answer, and the script may still run.", "uncertain")
            raise Refusal("TIMEOUT", f"The script ran, but gave no value within {limit_s:.0f} s.", "delivered")
    # The page can tamper with how the value is written, so it is kept to one line here.
    value = Text(f"value {one_line(redactor.apply(str(text))[:REPLY_BYTES])}")
    more = omitted(length - REPLY_BYTES if isinstance(length, int) else 0, "more characters; return a smaller part")
    changes = await finish(call) if call.tab.shown.document else []
    return [value, *more, *([] if changes == [NO_CHANGE] else changes)]


@handles(GetCookie, "needs_no_page")
async def get_cookie(call: BrowserCall, tool: GetCookie) -> list[Item]:
    url = tool.url or call.tab.url
    if origin_of(url) is None:
        raise Refusal("INVALID_URL", "This tab shows no web page. Give a url.")
    await require_access(call, url, "cookies", detail=tool.name or "")
    lines = []
    for cookie in await call.tab.page.commands.cookies(url):
        if tool.name in (None, cookie["name"]):
            value = "" if cookie["httpOnly"] else f" = {quoted(cookie['value'], COOKIE_CHARS)}"
            flags = "".join(f" {flag}" for flag in ("httpOnly", "secure") if cookie.get(flag))
            place = f"domain={cookie['domain']} path={quoted(cookie['path'])}"
            lines.append(
                f"cookie {quoted(cookie['name'])}{value} {place} sameSite={cookie.get('sameSite', 'Lax')}{flags}"
            )
    return fitting([*map(Text, lines)], "more; ask for one by name") or [Remark("no cookies")]


@handles(Request, "reads")
async def request(call: BrowserCall, tool: Request) -> list[Item]:
    document = await call.tab.documents.main()
    origin = await true_origin(document)
    if origin_of(origin) is None:
        raise Refusal("CROSS_ORIGIN_DENIED", "This tab shows no web page. Navigate to the origin first.")
    try:
        url = normalize_url(urljoin(call.tab.url if call.tab.url.startswith(origin) else origin, tool.url.strip()))
    except ValueError as error:
        raise Refusal("INVALID_URL", f"That is not a URL: {error}.") from None
    if origin_of(url) != origin_of(origin):
        raise Refusal("CROSS_ORIGIN_DENIED", f"Requests go only to the tab's origin, {origin}. Navigate there first.")
    headers, body = _content_of(tool)
    detail = "\n".join([f"{tool.method} {url}", *(f"{name}: {value}" for name, value in headers.items()), body or ""])
    await require_access(call, url, "request", detail=detail.rstrip())
    limit_s = call.time_left(timing.REQUEST_S)
    sent = {"url": url, "method": tool.method, "headers": headers, "body": body}
    if document.is_gone:
        raise page_left()
    with call.sending():
        try:
            answer = await document.ask("request", **sent, ms=round(limit_s * 1000), bytesMax=RESPONSE_BYTES_MAX)
        except Refusal as refusal:
            refusal.outcome = "uncertain" if document.is_gone else "not_delivered"
            raise
        if answer.get("failure") == "TimeoutError":
            raise Refusal("TIMEOUT", f"The server did not answer in full within {limit_s:.0f} s.", "uncertain")
        if "failure" in answer:
            causes = "the server is down, it redirected to another origin, or the page's security policy forbids it"
            raise Refusal("TOOL_ERROR", f"The request failed: {causes}. browser_console has the cause.", "uncertain")
    redirected = f" at {logged(answer['url'], 500)}" if answer["url"] != url.partition("#")[0] else ""
    advice = "browser_network_log has the rest under this request's id"
    content = await body_lines(answer["text"], 0, answer["whole"], advice, as_sent=True)
    return [Text(f"status {answer['status']}{redirected}"), *header_lines("header", answer["headers"]), *content]


def _content_of(tool: Request) -> tuple[dict[str, str], str | None]:
    headers = {name.lower(): value for name, value in tool.headers.items()}
    if tool.json is None:
        return headers, tool.body or None
    value = tool.json
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):  # some clients send objects as text
        try:
            value = json.loads(value)
        except ValueError as error:
            raise Refusal("INVALID_ARGUMENT", f"json is not valid: {error}. To send it as it is, use body.") from None
    if len(body := json.dumps(value, ensure_ascii=False)) > REQUEST_BODY_CHARS_MAX:
        raise Refusal("INVALID_ARGUMENT", f"json is over the limit of {REQUEST_BODY_CHARS_MAX} characters.")
    return {"content-type": "application/json"} | headers, body


@handles(Inspect, "reads")
async def inspect(call: BrowserCall, tool: Inspect) -> list[Item]:
    document, element_id = call.element(tool.ref)
    values = await document.ask("inspect", id=element_id, fields=tool.fields)
    share = REPLY_BYTES // max(1, sum(len(value or "") > REPLY_BYTES // len(values) for value in values))
    lines: list[Item] = []
    for name, value in zip(tool.fields, values, strict=True):
        shown = "null" if value is None else quoted(redactor.apply(value[: share + OVERLAP_CHARS]), share)
        lines.append(Text(f"{quoted(name)} = {shown}" + (f" length={len(value)}" if len(value or "") > share else "")))
    return lines
