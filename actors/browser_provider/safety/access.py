"""The grant check for a page. Every origin that a tool opens, acts on or reads as its main page passes here."""

from contextlib import suppress
from typing import Any

from ....protocol.errors import Refusal
from ....protocol.grants import Grant
from ....protocol.messages.worker import Approval
from ....protocol.urls import BLANK, Origin
from ..engine.world import World
from ..step import Step
from .fence import forbidden
from .policy import origin_in


async def admit(step: Step, url: str, grant: Grant = "browse", **particulars: Any) -> Approval:
    """`particulars` are fields of NeedGrant."""
    fence = step.browser.fence
    if origin := origin_in(url):
        if reason := fence.policy.forbids(origin):
            raise forbidden(origin, reason)
        await fence.locate(origin)
        if fence.policy.needs_site(origin) and not (grant == "browse" and await _is_signing_in(step, origin)):
            await fence.require_site(step.call, origin)
        await step.call.require("browse", str(origin))
        step.browser.visibility.note_admitted(step.tab, origin)
    if grant == "browse":
        return Approval()
    return await step.call.require(grant, str(origin or url), **particulars)


async def _is_signing_in(step: Step, origin: Origin) -> bool:
    """An approval covers the sign-in page that its origin redirects to, but not any page that it redirects to."""
    fence, tab = step.browser.fence, step.tab
    detour = fence.detours.get(tab)
    if not detour or detour.origin != origin or origin_in(tab.url) != origin:
        return False
    if not (detour.has_sign_in or tab.dialog or tab.navigation):
        with suppress(Refusal):
            detour.has_sign_in = await (await tab.world()).call("asksToSignIn")
    if detour.has_sign_in:
        await fence.require_site(step.call, detour.starter)
    return detour.has_sign_in


async def true_origin(world: World) -> str:
    """The origin whose rights a document has. A blank one has those of the page that opened it."""
    if origin := origin_in(await world.call("origin")) or origin_in(world.url or world.tab.url):
        return str(origin)
    return BLANK
