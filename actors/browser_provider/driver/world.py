"""The page script in one document, in an isolated world that the page cannot reach."""

import json
from typing import Any

from playwright.async_api import CDPSession

from ..page.scripts import EVENT_BINDING, SCRIPT, START, WORLD_NAME
from .bridge import Listeners, Sent
from .errors import ContextGone, DocumentGone

_WITH_SHADOW_ROOTS = {
    "serialization": "deep",
    "maxDepth": 2,
    "additionalParameters": {"includeShadowTree": "all", "maxNodeDepth": 0},
}


class IsolatedWorld:
    def __init__(self, session: CDPSession, frame_id: str) -> None:
        self.frame_id = frame_id
        self.is_gone = False
        self.on_gone = Listeners[[]]()  # when a command finds that out
        self._session = session
        self._context_id = 0
        self._api = ""

    def in_same_process(self, frame_id: str) -> "IsolatedWorld":
        return IsolatedWorld(self._session, frame_id)

    def shares_process_with(self, other: "IsolatedWorld") -> bool:
        return self._session is other._session

    def close(self) -> None:
        self.is_gone = True

    async def install(self) -> None:
        created = await self._send("Page.createIsolatedWorld", {"frameId": self.frame_id, "worldName": WORLD_NAME})
        self._context_id = created["executionContextId"]
        Sent(self._session.send("Runtime.addBinding", {"name": EVENT_BINDING, "executionContextName": WORLD_NAME}))
        # Documents that are older than the tab's session lack the script, and sending it takes 10 ms.
        for expression in (f"{START}?.()", f"{SCRIPT}{START}()"):
            answer = await self._send("Runtime.evaluate", {"expression": expression, "contextId": self._context_id})
            # Calls go to this object, not to the context: another process can reuse a context's number.
            if api := _result(answer).get("objectId"):
                self._api = api
                return

    async def frame_url(self) -> str:
        return _url_in((await self._send("Page.getFrameTree", {}))["frameTree"], self.frame_id)

    async def call(self, message: object) -> Any:
        """`call` of page/api.js. It takes and gives JSON text, as an extension's debugger drops nulls from objects."""
        return json.loads((await self._invoke("call", [{"value": json.dumps(message)}], returnByValue=True))["value"])

    async def frame_id_of(self, element_id: int) -> str | None:
        described = await self._send("DOM.describeNode", await self._element(element_id))
        frame_id: str | None = described["node"].get("frameId")
        return frame_id

    async def open_chooser(self, element_id: int) -> None:
        opening = {"functionDeclaration": "function () { this.showPicker(); }", "userGesture": True}
        await self._send("Runtime.callFunctionOn", opening | await self._element(element_id))

    async def adopt_closed_roots(self) -> bool:
        """Hand the script the closed shadow roots of the hosts that it suspects. Returns whether there were any."""
        hosts = await self._invoke("takeLikelyHosts", [], serializationOptions=_WITH_SHADOW_ROOTS)
        Sent(self._session.send("Runtime.releaseObject", {"objectId": hosts["objectId"]}))
        roots = [host.get("value", {}).get("shadowRoot") for host in hosts["deepSerializedValue"]["value"]]
        wanted = [
            {"backendNodeId": root["value"]["backendNodeId"], "executionContextId": self._context_id}
            for root in roots
            if root and root["value"].get("mode") == "closed"
        ]
        resolving = [Sent(self._session.send("DOM.resolveNode", node)) for node in wanted]
        objects = [{"objectId": (await self._answer(one))["object"]["objectId"]} for one in resolving]
        if objects:
            await self._invoke("adopt", objects)
        return bool(objects)

    async def _element(self, element_id: int) -> dict[str, Any]:
        return {"objectId": (await self._invoke("element", [{"value": element_id}]))["objectId"]}

    async def _invoke(self, name: str, arguments: list[dict[str, Any]], **options: Any) -> Any:
        function = f"function (...values) {{ return this.{name}(...values); }}"
        parameters = {"objectId": self._api, "functionDeclaration": function, "arguments": arguments}
        return _result(await self._send("Runtime.callFunctionOn", parameters | options | {"awaitPromise": True}))

    async def _send(self, method: str, parameters: dict[str, Any]) -> Any:
        if self.is_gone:
            raise DocumentGone
        return await self._answer(Sent(self._session.send(method, parameters)))

    async def _answer(self, sent: Sent[Any]) -> Any:
        try:
            return await sent.result()
        except ContextGone:
            self.on_gone.tell()
            raise DocumentGone from None


def _result(answer: Any) -> Any:
    if failure := answer.get("exceptionDetails"):
        raise RuntimeError(f"the page script failed: {failure.get('exception', {}).get('description', failure)}")
    return answer["result"]


def _url_in(tree: Any, frame_id: str) -> str:
    if tree["frame"]["id"] == frame_id:
        return str(tree["frame"]["url"])
    return next(filter(None, (_url_in(child, frame_id) for child in tree.get("childFrames", ()))), "")
