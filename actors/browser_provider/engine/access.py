"""The grant check for a page. Every origin that a tool opens, acts on or reads as its main page passes here."""

from contextlib import suppress
from typing import Any

from ....protocol.errors import Refusal
from ....protocol.grants import Grant
from ....protocol.messages.worker import Approval
from ....protocol.urls import BLANK, Origin
from ..guard.network import forbidden
from ..policy.origins import origin_in
from .call import BrowserCall
from .document import Document


async def require_access(call: BrowserCall, url: str, grant: Grant = "browse", **fields: Any) -> Approval:
    """`fields` are NeedGrant's."""
    guard = call.browser.guard
    if origin := origin_in(url):
        if reason := guard.policy.forbids(origin):
            raise forbidden(origin, reason)
        await guard.locate(origin)
        if guard.policy.needs_site(origin):
            await guard.require_site(call, (grant == "browse" and await _signing_in_for(call, origin)) or origin)
        await call.require("browse", str(origin))
        call.browser.visibility.note_allowed(call.tab.page, origin)
    if grant == "browse":
        return Approval()
    return await call.require(grant, str(origin or url), **fields)


async def _signing_in_for(call: BrowserCall, origin: Origin) -> Origin | None:
    """The approved origin that has redirected the tab to this sign-in page, if that is what it is."""

    async def asks_to_sign_in() -> bool:
        with suppress(Refusal):
            return bool(await (await tab.documents.enter_main()).ask("asksToSignIn"))
        return False

    tab, sign_ins = call.tab, call.browser.guard.sign_ins
    if origin_in(tab.url) != origin:
        return None
    await sign_ins.examine(tab.page, origin, asks_to_sign_in)
    return sign_ins.starter(tab.page, origin)


async def true_origin(document: Document) -> str:
    """The origin whose rights a document has. A blank one has those of the page that opened it."""
    if origin := origin_in(await document.ask("origin")) or origin_in(document.url or document.page.url):
        return str(origin)
    return BLANK
