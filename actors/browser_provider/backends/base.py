"""What every backend does. A subclass supplies `connect`, and overrides what differs for its kind of browser."""

from abc import ABC, abstractmethod
from contextlib import suppress

import trio
from playwright.async_api import BrowserContext, Page

from ....protocol.errors import Refusal
from ....protocol.messages.worker import Attach
from ....protocol.system.channel import Channel
from ...runtime.calls import Call
from .. import timing
from ..driver.bridge import Sent, wait
from ..driver.connection import Connection
from ..driver.errors import BrowserError
from ..driver.process import PlaywrightProcess
from ..policy.origins import Policy
from ..remarks import Remarks
from .proxy import MayConnect


class Backend(ABC):
    # Whether pages paint at full rate without help. In a real window they stop when it is hidden.
    always_paints = False
    # Whether it holds the person's logins, so that every origin needs the `site` grant.
    is_personal = False
    # Whether the whole browser is this session's, so that all of it can be guarded and not only its tabs.
    owns_browser = False
    # Whether it shows on the person's screen, where their keys can reach it.
    has_window = False
    # Whether going back to the answer to a form reads it from the cache. Otherwise the form is sent again.
    uses_cache = True
    # Whether its WebSockets, and its connections to all but loopback, go through `may_connect`.
    has_proxy = False

    def __init__(self, process: PlaywrightProcess, attach: Attach, channel: Channel, nursery: trio.Nursery) -> None:
        self.process = process
        self.nursery = nursery
        self.attach = attach
        self.settings = attach.session.settings
        self.channel = channel
        self.notices = Remarks()  # for the next reply
        self.policy = Policy(self.settings, self.is_personal)

    async def prepare(self, call: Call) -> None:  # noqa: B027
        """Before each `connect`. Unlike that it can be cancelled, so this is where to ask the person."""

    async def open(self, call: Call, may_connect: MayConnect) -> Connection:
        return Connection(await self.connect(call, may_connect), self.process, self.new_page, self.disconnect)

    @abstractmethod
    async def connect(self, call: Call, may_connect: MayConnect) -> BrowserContext:
        """Called on first use, and again after the context has closed. Each of its pages becomes a tab."""

    async def new_page(self, context: BrowserContext) -> Page:
        """A page whose process dies as it opens never arrives, so a slow one is given up for another."""

        async def close_on_arrival() -> None:
            with suppress(BrowserError):
                await wait((await first.result()).close())

        first = Sent(context.new_page())
        with trio.move_on_after(timing.NEW_PAGE_S):
            return await first.result()
        self.nursery.start_soon(close_on_arrival)
        return await wait(context.new_page())

    async def await_returning_tabs(self) -> None:  # noqa: B027
        """A tab was lost during a call. If it may be back at once, wait for it."""

    def loss_error(self) -> Refusal:
        """For a call during which the context closed."""
        return Refusal("ACTOR_CRASHED", "The browser closed or crashed. The next call starts a new one.")

    def loss_remark(self) -> str:
        """The remark for the first reply from the next connection."""
        return "the browser had closed, so its tabs are gone; this is a new one"

    async def disconnect(self, context: BrowserContext) -> None:
        await wait(context.close())

    def give_input(self, to_person: bool) -> None:  # noqa: B027
        """Whether its windows may take the person's keyboard."""

    async def save_logins(self) -> None:  # noqa: B027
        """After each action, before its reply."""

    async def keep_login(self, profile: str) -> None:
        raise Refusal("INVALID_ARGUMENT", f"Nothing was resumed: the {self.settings.backend} backend keeps no logins.")
