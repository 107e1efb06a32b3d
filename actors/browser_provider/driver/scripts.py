"""Scripts in a page's own world: the agent's, and those that run in each new document."""

import json
from contextlib import AsyncExitStack, suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Page

from ....protocol.errors import Refusal
from ...runtime.rendering import quoted
from ..page.scripts import RESULT_FUNCTION
from .bridge import Sent, wait
from .errors import BrowserError, ContextGone, TargetLost

_OBJECTS = "reins-script"
_LEFT = "Reins: the page left"
_PARSED = "Reins: it parses"


class InitScript:
    """Runs in each new document until it is removed."""

    def __init__(self, of: BrowserContext | Page, source: str) -> None:
        async def add() -> None:
            await self._added.enter_async_context(await of.add_init_script(source))

        self._added = AsyncExitStack()
        self.adding = Sent(add())

    async def remove(self) -> None:
        with suppress(BrowserError):  # the tab or the browser has gone
            await self.adding.result()
            await wait(self._added.aclose())


def page_left() -> Refusal:
    return Refusal("NAVIGATION_RACE", "The page was replaced before the call began. Take a snapshot.")


async def evaluate(session: CDPSession, source: str, origin: str, await_promise: bool, chars_max: int) -> Any:
    """The start of the value as JSON text, and its whole length. The page can tamper with both."""
    try:
        value = await _run(session, source.strip(), origin)
        if value.get("subtype") == "null":  # an extension's debugger drops its value
            return "null", 4
        if value["type"] == "symbol" or "objectId" not in value:  # and the script may have left the page by now
            described = value.get("description", "undefined")
            text = json.dumps(value["value"], ensure_ascii=False) if "value" in value else described
            return text[:chars_max], len(text)
        arguments = [{"objectId": value["objectId"]}, {"value": await_promise}, {"value": chars_max}]
        call = {"objectId": value["objectId"], "functionDeclaration": RESULT_FUNCTION, "arguments": arguments}
        call |= {"awaitPromise": True, "returnByValue": True}
        return _value_of(await wait(session.send("Runtime.callFunctionOn", call)))["value"]
    except TargetLost:
        raise
    except ContextGone:
        message = "The page was replaced before the script gave its value. Take a snapshot."
        raise Refusal("NAVIGATION_RACE", message, "uncertain") from None
    finally:
        Sent(session.send("Runtime.releaseObjectGroup", {"objectGroup": _OBJECTS}))


async def _run(session: CDPSession, source: str, origin: str) -> Any:
    if source.startswith(("function", "async function", "{")) and source.endswith("}") and "};" not in source:
        forms = [f"({source}\n)", source]
    else:
        forms = [source, f"(async () => {{{source}\n}})()"]  # the second for a body that ends in `return`
    # A page cannot forge `location`, and a document that replaces this one at the last moment must not get the script.
    guard = f'if (location.origin !== "null" && location.origin !== {json.dumps(origin)}) throw "{_LEFT}";'

    def send(script: str) -> Sent[Any]:
        return Sent(session.send("Runtime.evaluate", {"expression": script, "replMode": True, "objectGroup": _OBJECTS}))

    for form in forms:
        # A running script can throw any error, so only a copy that cannot run tells whether the form parses.
        trial, running = send(f'throw "{_PARSED}";\n{form}'), send(f"{guard}\n{form}")
        if (thrown := _thrown_by(await trial.result())) == _PARSED:
            return _value_of(await running.result())
    raise Refusal("TOOL_ERROR", f"The script did not run: {quoted(thrown or '')}")


def _thrown_by(answer: Any) -> str | None:
    if failure := answer.get("exceptionDetails"):
        thrown = failure.get("exception", {})
        return str(thrown.get("description", thrown.get("value", failure["text"])))
    return None


def _value_of(answer: Any) -> Any:
    thrown = _thrown_by(answer)
    if thrown == _LEFT:
        raise page_left()
    if thrown is not None:
        raise Refusal("TOOL_ERROR", f"The script threw {quoted(thrown)}", "delivered")
    return answer["result"]
