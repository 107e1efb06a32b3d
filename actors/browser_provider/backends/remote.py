"""A browser somewhere else: a Playwright server or a CDP endpoint. The session gets a context of its own in it."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext

from ....protocol.errors import Refusal
from ....protocol.urls import origin_of
from ...runtime.calls import Call
from .. import timing
from ..driver.bridge import wait
from ..driver.errors import BrowserError
from .base import Backend
from .proxy import MayConnect

ERROR_CHARS_MAX = 300

# With these the other protocol would fare no better.
_UNREACHABLE = re.compile(r"ECONN|ENOTFOUND|EAI_|EHOST|ENET|ETIMEDOUT|certificate|\b40[13] ")


class RemoteBrowser(Backend):
    async def connect(self, call: Call, may_connect: MayConnect) -> BrowserContext:
        browser = await self._reach(self.settings.endpoint or "")
        try:
            if browser.browser_type.name != "chromium":
                raise Refusal("TOOL_ERROR", f"The endpoint serves {browser.browser_type.name}; Reins needs Chromium.")
            # The network guard stands around each tab only. Routes add the context's cross-site frames and popups.
            workers: Literal["block", "allow"] = "block" if self.policy.has_lists else "allow"
            context = await wait(browser.new_context(viewport={"width": 1280, "height": 720}, service_workers=workers))
            if self.policy.has_lists:
                self.uses_cache = False  # Playwright turns it off along with a route
                await wait(context.route(self._is_forbidden, lambda route: route.abort("blockedbyclient")))
            return context
        except BrowserError as error:
            await wait(browser.close())
            raise self._failure("gave the session no context of its own", error) from None

    def _is_forbidden(self, url: str) -> bool:
        origin = origin_of(url)
        return bool(origin and self.policy.forbids(origin))

    async def _reach(self, endpoint: str) -> Browser:
        if origin_of(endpoint) is None:
            raise Refusal("INVALID_ARGUMENT", "The setting endpoint must be a ws, wss, http or https URL.")
        # Only trying tells the two apart. The likelier goes first, because a farm may charge for each connection.
        path = urlsplit(endpoint).path
        is_cdp = endpoint.lower().startswith("http") or "/devtools/" in path or "cdp" in path
        first, second = (self._over_cdp, self._as_playwright) if is_cdp else (self._as_playwright, self._over_cdp)
        try:
            return await first(endpoint)
        except BrowserError as error:
            failure = self._failure("cannot be used", error)
            if _UNREACHABLE.search(error.message):
                raise failure from None
        try:
            return await second(endpoint)
        except BrowserError:
            raise failure from None

    async def _as_playwright(self, endpoint: str) -> Browser:
        return await wait(self.process.chromium.connect(endpoint, timeout=timing.REMOTE_CONNECT_S * 1000))

    async def _over_cdp(self, endpoint: str) -> Browser:
        artifacts = Path(self.attach.temp_dir, "artifacts")
        connecting = self.process.chromium.connect_over_cdp(
            endpoint, no_defaults=True, artifacts_dir=artifacts, timeout=timing.REMOTE_CONNECT_S * 1000
        )
        return await wait(connecting)

    def _failure(self, problem: str, error: BrowserError) -> Refusal:
        """Only the origin is named: the rest of an endpoint is often a key."""
        said = re.sub(r"\b(?:ws|http)s?://\S+ ?", "", error.message.partition("Call log:")[0].partition(": ")[2])
        cause = " ".join(re.sub(r"[═║╔╗╚╝]", " ", said).split())[:ERROR_CHARS_MAX]
        where = origin_of(self.settings.endpoint or "")
        return Refusal("TOOL_ERROR", f"The endpoint at {where} {problem}: {cause}. Check the setting endpoint.")

    async def disconnect(self, context: BrowserContext) -> None:
        await super().disconnect(context)
        if context.browser:
            await wait(context.browser.close())  # ends the connection; a browser that was there before stays

    def loss_error(self) -> Refusal:
        return Refusal(
            "BRIDGE_DISCONNECT", "The connection to the remote browser was cut. The next call makes a new one."
        )
