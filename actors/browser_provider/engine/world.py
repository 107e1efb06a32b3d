"""Our script in one document, in an isolated world that the page cannot reach."""

import json
import re
from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import trio
from playwright.async_api import CDPSession, Error

from ....protocol.errors import Refusal
from ....protocol.observations import Line
from ...runtime.rendering import quoted, ref_mark, render
from ..bridge import start, wait
from ..page.scripts import EVENT_BINDING, SCRIPT, START, WORLD_NAME

if TYPE_CHECKING:
    from .tab import Tab

SHADOW_ROUNDS_MAX = 12  # closed shadow roots inside one another
EARLY_ANSWER_KEPT_S = 0.1

_GONE = re.compile("context|Could not find object|navigated or closed|No frame|has been closed|\\bSession|detached")
_WITH_SHADOW_ROOTS = {
    "serialization": "deep",
    "maxDepth": 2,
    "additionalParameters": {"includeShadowTree": "all", "maxNodeDepth": 0},
}


class Gone(Refusal):
    """The document was replaced or removed."""

    def __init__(self) -> None:
        super().__init__("STALE_REF", "The page was replaced during the call. Take a new snapshot.")


class Question(NamedTuple):
    """A call of one of the methods of page/api.js."""

    method: str
    request: dict[str, Any]


class _EarlyAnswer(NamedTuple):
    question: Question
    value: Any
    number: int
    lapses_at: float


class World:
    def __init__(self, tab: "Tab", session: CDPSession, frame_id: str, owner: "tuple[World, int] | None") -> None:
        self.tab = tab
        self.session = session
        self.frame_id = frame_id
        self.owner = owner  # the parent document, and the id of the frame's element in it
        self.url = ""  # as the browser reports it; kept for frames only
        self.refs: dict[int, str] = {}
        self.gone = False
        self._early: list[_EarlyAnswer] = []
        self._last_used = 0  # the page keeps an early diff until it hears that this number has reached it
        self._context_id = 0
        self._api = ""

    async def install(self) -> None:
        created = await self._send("Page.createIsolatedWorld", {"frameId": self.frame_id, "worldName": WORLD_NAME})
        self._context_id = created["executionContextId"]
        start(self.session.send("Runtime.addBinding", {"name": EVENT_BINDING, "executionContextName": WORLD_NAME}))
        # Documents that are older than the tab's session lack the script, and sending it takes 10 ms.
        for expression in (f"{START}?.()", f"{SCRIPT}{START}()"):
            answer = await self._send("Runtime.evaluate", {"expression": expression, "contextId": self._context_id})
            # Calls go to this object, not to the context: another process can reuse a context's number.
            if api := _result(answer).get("objectId"):
                self._api = api
                return

    def lineage(self) -> Iterator["World"]:
        """This document, then each one around it."""
        yield self
        if self.owner:
            yield from self.owner[0].lineage()

    def line(self, fields: list[Any]) -> Line:
        """From a line of page/lines.js."""
        role, name, element_id, value, states = fields
        return Line(role, name, self.tab.refs.name(self, element_id) if element_id else "", value, tuple(states))

    def sentence(self, parts: list[Any]) -> str:
        """From what `say` in page/dom.js makes."""
        return "".join(map(self._words, parts))

    def _words(self, part: Any) -> str:
        match part:
            case list():
                return render(self.line(part))
            case {"quote": text}:
                return quoted(text)
            case {"ref": element_id}:
                return ref_mark(self.tab.refs.name(self, element_id))
        return str(part)

    async def call(self, method: str, /, **request: Any) -> Any:
        """Run one of the methods of page/api.js."""
        return await self.ask(Question(method, request))

    async def ask(self, question: Question, *then: Question) -> Any:
        """`then` foretells the next calls. The page answers those that it can along with this one, and each then costs
        no round trip. An answer that is not asked for next, and at once, is dropped."""
        early, self._early = self._early, []
        if early and early[0].question == question and trio.current_time() < early[0].lapses_at and not self.gone:
            self._early, self._last_used = early[1:], early[0].number
            return early[0].value
        # As text, because an extension's debugger drops nulls from objects.
        arguments = [{"value": json.dumps([question, then, self._last_used])}]
        for rounds_left in range(SHADOW_ROUNDS_MAX, -1, -1):
            answer = json.loads((await self._invoke("call", arguments, returnByValue=True))["value"])
            if "code" in answer:
                raise Refusal(answer["code"], self.sentence(answer["said"]))
            found = "hosts" in answer and await self._adopt_closed_roots()
            if answer.get("hosts") == "before" or (answer.get("hosts") == "after" and found and rounds_left):
                continue
            lapses_at = trio.current_time() + EARLY_ANSWER_KEPT_S
            for foretold, (number, value) in zip(then, () if found else answer["early"], strict=False):
                self._early.append(_EarlyAnswer(foretold, value, number, lapses_at))
            return answer.get("value")
        raise Refusal("TIMEOUT", "The page keeps adding shadow roots. Try again.")

    def drop_early_answers(self) -> None:
        self._early.clear()

    async def handle(self, element_id: int) -> str:
        """The element as a CDP object id in this world, for `self.session`."""
        await self.call("isShown", id=element_id)  # refuses one that has left the page
        object_id: str = (await self._invoke("element", [{"value": element_id}]))["objectId"]
        return object_id

    async def frame_id_of(self, element_id: int) -> str | None:
        described = await self._send("DOM.describeNode", {"objectId": await self.handle(element_id)})
        frame_id: str | None = described["node"].get("frameId")
        return frame_id

    async def _adopt_closed_roots(self) -> bool:
        hosts = await self._invoke("takeLikelyHosts", [], serializationOptions=_WITH_SHADOW_ROOTS)
        start(self.session.send("Runtime.releaseObject", {"objectId": hosts["objectId"]}))
        roots = [host.get("value", {}).get("shadowRoot") for host in hosts["deepSerializedValue"]["value"]]
        wanted = [
            {"backendNodeId": root["value"]["backendNodeId"], "executionContextId": self._context_id}
            for root in roots
            if root and root["value"].get("mode") == "closed"
        ]
        resolving = [start(self.session.send("DOM.resolveNode", node)) for node in wanted]
        objects = [{"objectId": (await self._answer(one))["object"]["objectId"]} for one in resolving]
        if objects:
            await self._invoke("adopt", objects)
        return bool(objects)

    async def _invoke(self, name: str, arguments: list[dict[str, Any]], **options: Any) -> Any:
        function = f"function (...values) {{ return this.{name}(...values); }}"
        parameters = {"objectId": self._api, "functionDeclaration": function, "arguments": arguments}
        return _result(await self._send("Runtime.callFunctionOn", parameters | options | {"awaitPromise": True}))

    async def _send(self, method: str, parameters: dict[str, Any]) -> Any:
        if self.gone:
            raise Gone
        return await self._answer(self.session.send(method, parameters))

    async def _answer(self, sent: Awaitable[Any]) -> Any:
        try:
            return await wait(sent)
        except Error as error:
            if not _GONE.search(error.message):
                raise
            self.tab.drop_world(self)
            raise Gone from None


def _result(answer: Any) -> Any:
    if failure := answer.get("exceptionDetails"):
        raise RuntimeError(f"the page script failed: {failure.get('exception', {}).get('description', failure)}")
    return answer["result"]
