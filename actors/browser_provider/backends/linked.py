"""The person's own Chrome, or the guests of an Electron app, reached through the browser-link."""

from contextlib import suppress
from pathlib import Path

import trio
from playwright.async_api import BrowserContext, CDPSession

from ....protocol.errors import Refusal
from ....protocol.messages.link import Ticket
from ....protocol.messages.provider import NeedLink
from ...runtime.calls import Call
from .. import timing
from ..driver.bridge import wait
from ..driver.errors import BrowserError
from .base import Backend
from .proxy import MayConnect

EVICTED = (
    "the browser cut a tab off from Reins, as it does for a link to another app, its own pages and other extensions' "
    "frames; the page is kept, and comes back under a new tab number once that has gone"
)


class LinkedBrowser(Backend):
    is_personal = True
    has_window = True
    _ticket: Ticket
    _returned: trio.Event
    _session: CDPSession | None = None

    async def prepare(self, call: Call) -> None:
        self._ticket = await self.channel.ask(NeedLink(), Ticket)

    async def connect(self, call: Call, may_connect: MayConnect) -> BrowserContext:
        # A URL cannot spell every path, but it can name a link in the working directory.
        shortcut = Path("link.sock")
        shortcut.unlink(missing_ok=True)
        shortcut.symlink_to(self._ticket.socket)
        downloads = Path(self.attach.temp_dir, "artifacts")
        try:
            browser = await wait(
                self.process.chromium.connect_over_cdp(
                    f"ws+unix:{shortcut}:/{self._ticket.token}",
                    no_defaults=True,
                    is_local=True,
                    artifacts_dir=downloads,
                    timeout=timing.LINK_CONNECT_S * 1000,
                )
            )
            session = self._session = await wait(browser.new_browser_cdp_session())
            session.on("Reins.evicted", self._on_evicted)
            await self._send_profile()
            claimed = await wait(session.send("Reins.claim", {"downloads": str(downloads)}))
        except BrowserError:
            raise self.loss_error() from None
        context = browser.contexts[0]
        self._returned = trio.Event()
        context.on("page", lambda _: self._returned.set())
        with trio.move_on_after(timing.LINKED_TABS_S):
            while len(context.pages) < claimed["tabs"]:
                await trio.sleep(timing.PAGE_POLL_S)
        return context

    def _on_evicted(self, _: object) -> None:
        self._returned = trio.Event()
        self.notices.add_once(EVICTED, "evicted")

    async def await_returning_tabs(self) -> None:
        if self.notices.of_kind("evicted"):
            with trio.move_on_after(timing.LINKED_TABS_S):
                await self._returned.wait()

    async def _send_profile(self) -> None:
        """What a host needs to know before it opens a tab."""

    async def disconnect(self, context: BrowserContext) -> None:
        """The link closes the tabs that the session opened, even if this process is killed."""
        if context.browser:
            await wait(context.browser.close())

    def loss_error(self) -> Refusal:
        message = (
            "The link to the browser was cut. The next call connects again, and finds the tabs that are still open."
        )
        return Refusal("BRIDGE_DISCONNECT", message)

    def loss_remark(self) -> str:
        return "the link to the browser had been cut; tabs that are still open have new numbers and refs"


class ElectronGuests(LinkedBrowser):
    _profile: str | None = None  # names the stored partition of guests that open from now on

    async def prepare(self, call: Call) -> None:
        if self.settings.profile and not self._profile:
            await call.require("keep_login", self.settings.profile)
            self._profile = self.settings.profile
        await super().prepare(call)

    async def keep_login(self, profile: str) -> None:
        if self.settings.grants.keep_login == "deny":
            raise Refusal("INVALID_ARGUMENT", 'Nothing was resumed: the setting grants.keep_login is "deny".')
        self._profile = profile
        with suppress(BrowserError):  # the next connection sends them anyway
            await self._send_profile()

    async def _send_profile(self) -> None:
        if self._session:
            await wait(self._session.send("Reins.setTerms", {"profile": self._profile}))
