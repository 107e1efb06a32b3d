"""Scripts, cookies, requests and attributes."""

import json
import re
from collections.abc import Awaitable
from typing import Any
from urllib.parse import urljoin

import trio
from playwright.async_api import Error

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Remark,
    Text,
    omitted,
)
from ....protocol.tools.developer import REQUEST_BODY_CHARS_MAX, EvalJs, GetCookie, Inspect, Request
from ....protocol.urls import normalize_url, origin_of
from ...runtime.redaction import redactor
from ...runtime.rendering import one_line, quoted
from ..bridge import start, wait
from ..engine.acting import NO_CHANGE, begin, finish
from ..engine.reading import REPLY_BYTES, fitting, main_world
from ..engine.settling import REPLY_RESERVE_S, time_left
from ..page.scripts import RESULT_FUNCTION
from ..records.excerpts import OVERLAP_CHARS, body_lines, header_lines, logged
from ..safety.access import admit, true_origin
from ..step import Step, handles

SCRIPT_S = 15
REQUEST_S = 30
RESPONSE_BYTES_MAX = 2**20
COOKIE_CHARS = 4096

_OBJECTS = "reins-script"
_LEFT = "Reins: the page left"
_PARSED = "Reins: it parses"


@handles(EvalJs, "acts")
async def eval_js(step: Step, tool: EvalJs) -> list[Item]:
    world = await main_world(step.tab)
    origin = await true_origin(world)
    await admit(step, origin, "script", detail=tool.expression)
    await begin(step)
    limit_s = time_left(step, SCRIPT_S)
    try:
        with step.call.sending():
            if world.gone:
                raise _left()
            try:
                with trio.move_on_after(limit_s) as waiting:
                    text, length = await _evaluate(step, tool, origin)
            except Error as error:
                if step.tab.lost or not re.search("context|navigated", error.message):
                    raise
                message = "The page was replaced before the script gave its value. Take a snapshot."
                raise Refusal("NAVIGATION_RACE", message, "uncertain") from None
            if waiting.cancelled_caught:
                if not await step.tab.answers(REPLY_RESERVE_S / 2):  # a page takes its calls in order
                    raise Refusal("TIMEOUT", "The page does not answer, and the script may still run.", "uncertain")
                raise Refusal("TIMEOUT", f"The script ran, but gave no value within {limit_s:.0f} s.", "delivered")
    finally:
        start(step.tab.session.send("Runtime.releaseObjectGroup", {"objectGroup": _OBJECTS}))
    # The page can tamper with how the value is written, so it is kept to one line here.
    value = Text(f"value {one_line(redactor.apply(str(text))[:REPLY_BYTES])}")
    more = omitted(length - REPLY_BYTES if isinstance(length, int) else 0, "more characters; return a smaller part")
    changes = await finish(step) if step.tab.told else []
    return [value, *more, *([] if changes == [NO_CHANGE] else changes)]


async def _evaluate(step: Step, tool: EvalJs, origin: str) -> Any:
    source = tool.expression.strip()
    if source.startswith(("function", "async function", "{")) and source.endswith("}") and "};" not in source:
        forms = [f"({source}\n)", source]
    else:
        forms = [source, f"(async () => {{{source}\n}})()"]  # the second for a body that ends in `return`
    # A page cannot forge `location`, and a document that replaces this one at the last moment must not get the script.
    guard = f'if (location.origin !== "null" && location.origin !== {json.dumps(origin)}) throw "{_LEFT}";'

    def send(script: str) -> Awaitable[Any]:
        request = {"expression": script, "replMode": True, "objectGroup": _OBJECTS}
        return start(step.tab.session.send("Runtime.evaluate", request))

    for form in forms:
        # A running script can throw any error, so only a copy that cannot run tells whether the form parses.
        trial, running = send(f'throw "{_PARSED}";\n{form}'), send(f"{guard}\n{form}")
        if (thrown := _thrown_by(await wait(trial))) == _PARSED:
            break
    else:
        raise Refusal("TOOL_ERROR", f"The script did not run: {quoted(thrown or '')}")
    value = _value_of(await wait(running))
    if value.get("subtype") == "null":  # an extension's debugger drops its value
        return "null", 4
    if value["type"] == "symbol" or "objectId" not in value:  # and the script may have left the page by now
        text = (
            json.dumps(value["value"], ensure_ascii=False)
            if "value" in value
            else value.get("description", "undefined")
        )
        return text[: REPLY_BYTES + OVERLAP_CHARS], len(text)
    arguments = [{"objectId": value["objectId"]}, {"value": tool.await_promise}, {"value": REPLY_BYTES + OVERLAP_CHARS}]
    call = {"objectId": value["objectId"], "functionDeclaration": RESULT_FUNCTION, "arguments": arguments}
    answer = await step.tab.send("Runtime.callFunctionOn", call | {"awaitPromise": True, "returnByValue": True})
    return _value_of(answer)["value"]


def _thrown_by(answer: Any) -> str | None:
    if failure := answer.get("exceptionDetails"):
        thrown = failure.get("exception", {})
        return str(thrown.get("description", thrown.get("value", failure["text"])))
    return None


def _value_of(answer: Any) -> Any:
    thrown = _thrown_by(answer)
    if thrown == _LEFT:
        raise _left()
    if thrown is not None:
        raise Refusal("TOOL_ERROR", f"The script threw {quoted(thrown)}", "delivered")
    return answer["result"]


def _left() -> Refusal:
    return Refusal("NAVIGATION_RACE", "The page was replaced before the call began. Take a snapshot.")


@handles(GetCookie, "aside")
async def get_cookie(step: Step, tool: GetCookie) -> list[Item]:
    url = tool.url or step.tab.url
    if origin_of(url) is None:
        raise Refusal("INVALID_URL", "This tab shows no web page. Give a url.")
    await admit(step, url, "cookies", detail=tool.name or "")
    lines = []
    for cookie in (await step.tab.send("Network.getCookies", {"urls": [url]}))["cookies"]:
        if tool.name in (None, cookie["name"]):
            value = "" if cookie["httpOnly"] else f" = {quoted(cookie['value'], COOKIE_CHARS)}"
            flags = "".join(f" {flag}" for flag in ("httpOnly", "secure") if cookie.get(flag))
            place = f"domain={cookie['domain']} path={quoted(cookie['path'])}"
            lines.append(
                f"cookie {quoted(cookie['name'])}{value} {place} sameSite={cookie.get('sameSite', 'Lax')}{flags}"
            )
    return fitting([*map(Text, lines)], "more; ask for one by name") or [Remark("no cookies")]


@handles(Request, "reads")
async def request(step: Step, tool: Request) -> list[Item]:
    world = await main_world(step.tab)
    origin = await true_origin(world)
    if origin_of(origin) is None:
        raise Refusal("CROSS_ORIGIN_DENIED", "This tab shows no web page. Navigate to the origin first.")
    try:
        url = normalize_url(urljoin(step.tab.url if step.tab.url.startswith(origin) else origin, tool.url.strip()))
    except ValueError as error:
        raise Refusal("INVALID_URL", f"That is not a URL: {error}.") from None
    if origin_of(url) != origin_of(origin):
        raise Refusal("CROSS_ORIGIN_DENIED", f"Requests go only to the tab's origin, {origin}. Navigate there first.")
    headers, body = _content_of(tool)
    detail = "\n".join([f"{tool.method} {url}", *(f"{name}: {value}" for name, value in headers.items()), body or ""])
    await admit(step, url, "request", detail=detail.rstrip())
    limit_s = time_left(step, REQUEST_S)
    sent = {"url": url, "method": tool.method, "headers": headers, "body": body}
    if world.gone:
        raise _left()
    with step.call.sending():
        try:
            answer = await world.call("request", **sent, ms=round(limit_s * 1000), bytesMax=RESPONSE_BYTES_MAX)
        except Refusal as refusal:
            refusal.outcome = "uncertain" if world.gone else "not_delivered"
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
async def inspect(step: Step, tool: Inspect) -> list[Item]:
    world, element_id = step.element(tool.ref)
    values = await world.call("inspect", id=element_id, fields=tool.fields)
    share = REPLY_BYTES // max(1, sum(len(value or "") > REPLY_BYTES // len(values) for value in values))
    lines: list[Item] = []
    for name, value in zip(tool.fields, values, strict=True):
        shown = "null" if value is None else quoted(redactor.apply(value[: share + OVERLAP_CHARS]), share)
        lines.append(Text(f"{quoted(name)} = {shown}" + (f" length={len(value)}" if len(value or "") > share else "")))
    return lines
